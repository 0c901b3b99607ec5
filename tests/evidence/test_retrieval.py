"""Which mentions a token is given, against brute force."""

import random
from collections import Counter

import numpy as np
import pytest
import spacy

from spacy_reliable_ner.core.evidence.document import document_support, group
from spacy_reliable_ner.core.evidence.index import (
    MENTION,
    CorpusIndex,
    Passage,
    Scheme,
    combine,
    look_up,
)
from spacy_reliable_ner.core.evidence.topics import fit_topics
from spacy_reliable_ner.core.text.tokens import flatten

pytestmark = pytest.mark.corpus_attention


@pytest.mark.parametrize("seed", range(20))
def test_document_mentions(seed):
    rng = np.random.default_rng(seed)
    size, limit = int(rng.integers(0, 80)), int(rng.integers(1, 6))
    keys, sentences = rng.integers(5, size=size), np.sort(rng.integers(20, size=size))
    docs = sentences // 12
    groups, in_full = group(np.arange(size), keys, docs, sentences), rng.random(size) < 0.2
    support = document_support(groups, limit, in_full[groups.mention_tokens])
    got = {token: row[row >= 0].tolist() for token, row in zip(*support, strict=True)}
    for token in range(size):
        firsts = {}
        for other in np.flatnonzero((keys == keys[token]) & (docs == docs[token])):
            firsts.setdefault(sentences[other], other)
        order = list(firsts.values())
        own, chosen = firsts[sentences[token]], set(got.get(token, []))
        assert len(chosen) == len(got.get(token, [])) == min(limit, len(order) - 1)
        telling = {order[0], *[other for other in order if in_full[other]][:1]} - {own}
        assert len(chosen & telling) == min(limit, len(telling))
        place = order.index(own)
        assert chosen - telling <= set(order[max(place - limit, 0) : place + limit + 1]) - {own}


def test_a_surname_sees_its_full_name_from_afar(trained):
    text = (
        "Drummock left. " * 3 + "They met Ilsa Drummock there. " + "Mayor said Drummock won. " * 9
    )
    last = trained(text).ents[-1]
    rows = [row for row in last._.supporting_sentences if row["level"] == "document"]
    assert last.text == "Drummock"
    assert {"Drummock left.", "They met Ilsa Drummock there."} <= {row["text"] for row in rows}


def random_mentions(rng, size):
    mentions = np.zeros(size, dtype=MENTION)
    mentions["key"] = rng.integers(8, size=size)
    mentions["document"] = rng.integers(9, size=size)
    mentions["cluster"] = mentions["document"] % 3
    mentions["priority"] = rng.permutation(size)
    return mentions


def index_of(mentions, cap=1000):
    mentions = mentions.copy()
    mentions["passage"] = np.arange(len(mentions))
    passages = [Passage(str(priority), "", b"") for priority in mentions["priority"]]
    states = mentions["priority"][:, None].astype("float32")
    return combine([CorpusIndex(Scheme("exact", "", 4, cap), mentions, passages, states, "stamp")])


@pytest.mark.parametrize("seed", range(10))
def test_any_sharding_keeps_the_same_mentions(seed):
    rng = np.random.default_rng(seed)
    mentions, cap = random_mentions(rng, 150), int(rng.integers(20, 120))
    seen, expected = Counter(), []
    for mention in sorted(mentions, key=lambda mention: mention["priority"]):
        seen[cell := (mention["key"], mention["cluster"])] += 1
        expected += [mention["priority"]] * (seen[cell] <= 4)
    shards = [*np.array_split(rng.permutation(mentions), 4), mentions[:30]]
    merged = index_of(shards[0], cap)
    for shard in shards[1:]:
        merged = index_of(shard, cap).merge(merged)
    kept = merged.mentions["priority"].tolist()
    assert sorted(kept) == expected[:cap]
    assert merged.states[:, 0].tolist() == kept
    assert [int(merged.passages[n].text) for n in merged.mentions["passage"]] == kept


@pytest.mark.parametrize("other_topics", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_corpus_mentions(seed, other_topics):
    rng = np.random.default_rng(seed)
    index = index_of(random_mentions(rng, 70))
    keys, documents = rng.integers(10, size=(2, 30)).astype(np.uint64)
    places = np.array([rng.permutation(3) for _ in keys])
    found = look_up(index, keys, documents, places, limit=5, other_topics=other_topics)
    for key, document, place, rows in zip(keys, documents, places, found, strict=True):
        usable = sorted(
            (place[m["cluster"]], m["priority"], row)
            for row, m in enumerate(index.mentions)
            if m["key"] == key and m["document"] != document
        )
        expected = [row for rank, _, row in usable if other_topics or rank == 0][:5]
        assert rows.tolist() == expected + [-1] * (5 - len(expected))


def test_topics_separate_themes_whatever_the_batch():
    rng, nlp = random.Random(0), spacy.blank("en")
    themes = [[stem + "x" * n for n in range(40)] for stem in ("goal", "bank")]
    docs = [nlp(" ".join(rng.choices(themes[n % 2], k=20))) for n in range(26)]
    topics = fit_topics([flatten(docs[:9]), flatten(docs[9:])], 20)
    places = topics.rank(flatten([*docs, nlp(""), nlp("unheard")]))
    assert places.shape == (28, 2)
    clusters = places.argmin(axis=1)[:26]
    assert len(set(clusters[::2])) == len(set(clusters[1::2])) == 1 and clusters[0] != clusters[1]
    assert [topics.rank(flatten([doc]))[0].tolist() for doc in docs] == places[:26].tolist()
