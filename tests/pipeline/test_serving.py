"""Tagging in a service: batches, odd input, other components, threads and processes."""

import os
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
import torch
from spacy.tokens import Doc, Span

from tests.conftest import (
    ROOT,
    fit,
    marked,
    sample_examples,
    tiny_pipeline,
    trainer_of,
)


def outcome(doc):
    rows = doc._.supporting_sentences
    exact = (
        [(e.start, e.end, e.label_) for e in doc.ents],
        sorted((r["token_start"], r["level"], r["text"], r["start"]) for r in rows),
    )
    rows = sorted(rows, key=lambda r: (r["token_start"], r["level"], r["text"], r["start"]))
    return exact, [e._.ner_confidence for e in doc.ents] + [r["weight"] for r in rows]


def assert_same(docs, expected):
    for doc, other in zip(docs, expected, strict=True):
        assert outcome(doc)[0] == outcome(other)[0]
        assert outcome(doc)[1] == pytest.approx(outcome(other)[1], abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_same_alone_and_in_any_batch(trained, test_texts, seed):
    rng = random.Random(seed)
    texts = rng.sample([*test_texts, "", "Harnwick", " \n", test_texts[0]], 12)
    assert_same(trained.pipe(texts, batch_size=rng.randint(2, 12)), map(trained, texts))


@pytest.mark.parametrize("budget", [1, 50, 333])
def test_the_token_budget_changes_nothing(trained, trained_path, test_texts, budget):
    small = spacy.load(trained_path, config={"components.reliable_ner.token_budget": budget})
    texts = [" ".join(test_texts[:3]), " ".join(test_texts[:3]).replace(".", ",").replace("\n", "")]
    assert_same(small.pipe(texts), trained.pipe(texts))
    ours, theirs = (
        nlp.get_pipe("reliable_ner").inspect(nlp.make_doc(texts[1])) for nlp in (small, trained)
    )
    for token, other in zip(ours, theirs, strict=True):
        assert token["gates"] == pytest.approx(other["gates"], abs=1e-4)


def test_an_endless_sentence_is_tagged_to_its_end(trained):
    doc = trained("said Ilsa Drummock and then " * 600)
    assert [ent.text for ent in doc.ents] == ["Ilsa Drummock"] * 600


@pytest.mark.parametrize(
    "word",
    ["x" * 300_000, "🙂👩‍👩‍👧", "ᚠᚢᚦ", "東京都", "\0\1\2", "İSTANBUL", "ß", "ORTH", "\u200b"],
    ids=lambda word: ascii(word[:8]),
)
def test_odd_words(trained, word):
    words = ["Mayor", "Ilsa", "Drummock", "said", "that", word, "is", "shut", ".", word]
    assert "Ilsa Drummock" in [ent.text for ent in trained(Doc(trained.vocab, words)).ents]


def test_a_language_without_spaces():
    nlp = tiny_pipeline(spacy.blank("zh"))
    text = "王小林住在青石镇。他喜欢青石镇。"
    gold = [(0, 3, "PER"), (5, 8, "LOC"), (12, 15, "LOC")]
    fit(nlp, [spacy.training.Example.from_dict(nlp.make_doc(text), {"entities": gold})], 80)
    assert [(e.start_char, e.end_char, e.label_) for e in nlp(text).ents] == gold
    assert nlp(text)._.supporting_sentences[0]["text"] == "他喜欢青石镇。"


@pytest.mark.parametrize("seed", range(10))
def test_any_preset_is_kept_exactly(trained, test_texts, seed):
    rng = random.Random(seed)
    doc = trained.make_doc(test_texts[seed])
    starts = range(rng.randrange(9), len(doc) - 9, 9)
    spans = [
        Span(
            doc, n, n + rng.randint(1, 9), rng.choice(["PER", "NEW"]), kb_id=f"Q{n}", span_id=f"{n}"
        )
        for n in starts
    ]
    doc.set_ents(spans[::2], blocked=spans[1::4], default="missing")
    before = doc.to_array(["ENT_IOB", "ENT_TYPE", "ENT_KB_ID", "ENT_ID"])
    after = trained(doc).to_array(["ENT_IOB", "ENT_TYPE", "ENT_KB_ID", "ENT_ID"])
    assert (after[before[:, 0] != 0] == before[before[:, 0] != 0]).all()
    kept = [ent for ent in doc.ents if ent.kb_id_]
    assert [(e.start, e.end) for e in kept] == [(s.start, s.end) for s in spans[::2]]
    assert all((ent._.ner_confidence is None) == bool(ent.kb_id_) for ent in doc.ents)
    assert not any(e[0].is_space or e[-1].is_space for e in doc.ents if not e.kb_id_)


def test_blocked_whitespace_inside_a_name_stays_blocked(trained):
    text = "Mayor Ilsa\nDrummock said so."
    assert trained(text).ents[0].text == "Ilsa\nDrummock"
    doc = trained.make_doc(text)
    doc.set_ents([], blocked=[doc[2:3]], default="missing")
    assert (trained(doc)[2].ent_iob_, doc[2].ent_type_) == ("B", "")


def test_twice_in_one_pipeline(trained_path, trained, test_texts, tmp_path):
    nlp = spacy.load(trained_path, config={"components.reliable_ner.threshold": 0.9})
    nlp.add_pipe("reliable_ner", name="second", source=trained)
    nlp.to_disk(tmp_path)
    doc = spacy.load(tmp_path)(" ".join(test_texts[:5]))
    authors = {value[0] for key, value in doc.user_data.items() if key[3] is not None}
    assert authors == {"reliable_ner", "second"}
    assert all(ent._.ner_confidence for ent in doc.ents) and doc._.supporting_sentences


@pytest.mark.parametrize("first", [True, False])
def test_beside_spacys_ner(trained, trained_path, first):
    other = spacy.blank("en")
    other.add_pipe("ner")
    example = marked(other, "It opens in [March DATE] . said Ilsa Drummock.")
    fit(other, [example], 20)
    trained.add_pipe("ner", source=other, first=first or None)
    found = {(e.text, e.label_) for e in trained(example.text).ents}
    earlier = other if first else spacy.load(trained_path)
    assert {(e.text, e.label_) for e in earlier(example.text).ents} < found


def test_one_bad_doc_does_not_take_its_batch(trained, test_texts):
    class Unprintable:
        def __str__(self):
            raise RuntimeError("no id")

    docs, failed = list(map(trained.make_doc, [" ".join(test_texts)] * 3)), []
    docs[1].user_data["id"] = Unprintable()
    trained.set_error_handler(lambda name, pipe, bad, error: failed.extend(bad))
    assert list(trained.pipe(docs)) == [docs[0], docs[2]] and failed == [docs[1]]
    assert docs[0].ents[0]._.ner_confidence > 0
    assert trained(docs[1]) is docs[1] and not docs[1].ents


def test_threads(trained, trained_path, test_texts):
    expected = list(trained.pipe(test_texts * 2))
    with ThreadPoolExecutor(4) as pool:
        assert_same(pool.map(spacy.load(trained_path), test_texts * 2), expected)


PROCESSES = """
import multiprocessing, sys, spacy, torch
from tests.pipeline.test_serving import assert_same
from tests.conftest import read_sample

nlp = spacy.load(sys.argv[1])
texts = [row["text"] for row in read_sample("test")]
torch.set_num_threads(2)
torch.rand(600, 600).tanh().mm(torch.rand(600, 600))
with nlp.get_pipe("reliable_ner").use_corpus(map(nlp.make_doc, texts)):
    expected = list(nlp.pipe(texts))
    for method in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
        multiprocessing.set_start_method(method, force=True)
        assert_same(list(nlp.pipe(texts, n_process=2, batch_size=5)), expected)
"""


def test_processes_after_the_parent_used_threads(trained_path):
    environment = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    command = [sys.executable, "-c", PROCESSES, str(trained_path)]
    subprocess.run(command, cwd=ROOT, env=environment, check=True, timeout=400)


def test_an_untrained_component_says_so():
    nlp = tiny_pipeline()
    with pytest.raises(ValueError, match="spacy train"):
        nlp("Hello")
    nlp.initialize()
    with pytest.warns(UserWarning, match="has not been trained"):
        assert not nlp("Hello Harnwick").ents


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 80}, "threshold is 80. Set it to a number from 0 to 1"),
        ({"match": "stem"}, "one of exact, lower, norm, lemma"),
        ({"token_budget": "100"}, "token_budget is '100'"),
        ({"model": {"word_gate": "lin"}}, "model.word_gate"),
        ({"model": {"char_filters": 0}}, "when char_filters is 0"),
        ({"model": {"document_mentions": -1}}, "model.document_mentions is -1"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        tiny_pipeline(**settings)


def test_inspect(attending_path):
    trained = spacy.load(attending_path)
    doc = trained.make_doc("Pellmouth won.\n\nThe Zzyzx left Pellmouth.")
    rows = trained.get_pipe("reliable_ner").inspect(doc)
    assert [(row["i"], row["text"]) for row in rows] == [
        (t.i, t.text) for t in doc if not t.is_space
    ]
    training = [t.text for example in sample_examples(trained) for t in example.reference]
    assert [row["train_count"] for row in rows] == [training.count(row["text"]) for row in rows]
    assert len(rows[0]["gates"]) == 8 and all(0 < gate < 1 for gate in rows[0]["gates"].values())
    assert rows[4]["gates"]["document"] is rows[4]["gates"]["corpus"] is None and not doc.ents


def test_the_hosts_threads_are_not_used_and_are_put_back(trained, test_texts):
    seen = set()
    trainer_of(trained).network.output.register_forward_hook(
        lambda *_: seen.add(torch.get_num_threads())
    )

    def request(text):
        return trained(text) and torch.get_num_threads()

    torch.set_num_threads(3)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(request, test_texts)) == {3}
        trained.update(sample_examples(trained)[:2])
        assert seen == {1} and torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(1)


def test_the_manuals_service_keeps_the_vocabulary_flat(trained_path, trained, test_texts):
    page = (ROOT / "docs" / "how-to" / "deploy.md").read_text("utf-8")
    (recipe,) = (code for code in re.findall(r"```python\n(.*?)```", page, re.S) if "zone" in code)
    exec(recipe.replace("training/model-best", trained_path.as_posix()), service := {})
    service["tag"](test_texts[0])
    size = len(service["nlp"].vocab.strings)
    texts = [f"{test_texts[n % 9]} Then Qx{n}z left." for n in range(60)]
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(service["tag"], texts))
    assert len(service["nlp"].vocab.strings) == size
    expected = [[ent.text for ent in doc.ents] for doc in trained.pipe(texts)]
    assert [[row["text"] for row in answer] for answer in answers] == expected
