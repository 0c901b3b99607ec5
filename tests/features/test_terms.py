"""Term lists: matching against brute force, the files, and what a tagger makes of them."""

import json
import random

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc

from spacy_reliable_ner.core.text.tokens import flatten
from spacy_reliable_ner.core.words.term_lists import read_terms, with_terms
from spacy_reliable_ner.core.words.terms import NO_TERMS
from tests.conftest import fit, marked, tiny_pipeline
from tests.training.test_real_data import invented, names

LABELS = ["DISEASE", "DRUG"]
nlp = spacy.blank("en")


def matches(terms, *docs):
    tokens = flatten(docs)
    found = terms.match(tokens.words, tokens.word_ids, tokens.given)
    return list(zip(*(column.tolist() for column in found[:3]), strict=True))


@pytest.mark.parametrize("seed", range(15))
def test_the_leftmost_longest_terms_match(seed):
    rng, vocabulary = random.Random(seed), ["a", "b", "ab", "-", "7"]
    table = {
        tuple(rng.choices(vocabulary, k=rng.randint(1, 4))): rng.randrange(2) for _ in range(9)
    }
    terms = with_terms(NO_TERMS, [(" ".join(t), LABELS[n]) for t, n in table.items()], LABELS)
    texts, expected, offset = (
        [rng.choices(vocabulary, k=rng.randint(1, 30)) for _ in range(3)],
        [],
        0,
    )
    for words in texts:
        start = 0
        while start < len(words):
            ends = [n for n in range(start + 1, len(words) + 1) if tuple(words[start:n]) in table]
            expected += [
                (offset + start, offset + n, table[tuple(words[start:n])]) for n in ends[-1:]
            ]
            start = max(ends, default=start + 1)
        offset += len(words)
    docs = [Doc(nlp.vocab, [rng.choice([w, w.upper()]) for w in words]) for words in texts]
    assert matches(terms, *docs) == expected


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("non-Hodgkin lymphoma", ["Non", "-", "Hodgkin", "lymphoma"]),
        ("non - Hodgkin", ["non-Hodgkin"]),
        ("Alzheimer's", ["Alzheimer", "’s"]),
        ("青石镇", ["青石", "镇"]),
    ],
)
def test_a_term_matches_however_it_is_tokenised(term, words):
    terms = with_terms(NO_TERMS, [(term, None)], LABELS)
    assert matches(terms, Doc(nlp.vocab, ["x", *words, "y"])) == [(1, 1 + len(words), -1)]


def test_a_short_term_in_capitals_keeps_its_case():
    terms = with_terms(NO_TERMS, [("AS", "DISEASE"), ("ASPIRIN", "DRUG"), ("flu", None)], LABELS)
    assert matches(terms, nlp("AS as aspirin FLU")) == [(0, 1, 0), (2, 3, 1), (3, 4, -1)]


PATTERNS = [
    {"label": "DISEASE", "pattern": [{"LOWER": "sjögren"}, {"LOWER": "syndrome"}]},
    {"label": "DRUG", "pattern": "aspirin", "id": "1"},
]
FILES = {
    "tabs.txt": "Sjögren syndrome\tDISEASE\n\n aspirin \tdrug",
    "spaces.txt": "\ufeffSjögren syndrome DISEASE\r\naspirin, DRUG\r\n",
    "bare.csv": "Sjögren syndrome,DISEASE\naspirin,DRUG\n",
    "wide.csv": "\nId;Label;Term\n1;DISEASE;Sjögren syndrome\n2;DRUG;aspirin\n;;\n",
    "patterns.jsonl": "\n".join(map(json.dumps, PATTERNS)),
    "patterns.json": json.dumps(PATTERNS),
}


@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name].encode())
    terms = read_terms(tmp_path / name, LABELS)
    assert matches(terms, nlp("Aspirin for Sjögren syndrome")) == [(0, 1, 1), (2, 4, 0)]
    assert len(terms.keys) == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"\n", "has no terms"),
        ("a.txt", b"flu\nSj\xf6gren", "line 2.*Save it as UTF-8"),
        ("a.txt", b"flu\tILLNESS", "'ILLNESS'.*one of DISEASE, DRUG"),
        ("a.csv", b"1,flu,DISEASE", "line 1.*name its columns"),
        ("a.jsonl", b'{"label": "DRUG", "pattern": [{"IS_DIGIT": true}]}', "line 1.*entity_ruler"),
    ],
)
def test_bad_files(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_terms(tmp_path / name, LABELS)


def trained_with(terms, texts, tmp_path):
    (path := tmp_path / "terms.txt").write_text("\n".join(terms))
    model = {"char_filters": 0, "word_gate": "none", "document_mentions": 0, "corpus_mentions": 0}
    tagger = tiny_pipeline(model=model)
    tagger.config["initialize"]["components"]["reliable_ner"] = {"terms": str(path)}
    return fit(tagger, [marked(tagger, text) for text in texts], 8, batch_size=20)


def test_added_terms_take_effect_keep_a_confidence_and_are_saved(tmp_path):
    rng = random.Random(0)
    words = [invented(rng).lower() for _ in range(400)]
    texts = [f"She has [{w} DISEASE] now." for w in words[:150]] + [
        f"She has {w} now." for w in words[150:]
    ]
    tagger = trained_with(words[:110], texts, tmp_path)
    assert not tagger("She has zorbitis now.").ents
    tagger.get_pipe("reliable_ner").add_terms([("Zorbitis", None)])
    tagger.to_disk(tmp_path / "model")
    doc = (loaded := spacy.load(tmp_path / "model"))("She has zorbitis now.")
    assert names(doc) == [("zorbitis", "DISEASE")] and 0.5 < doc.ents[0]._.ner_confidence < 1
    rows = loaded.get_pipe("reliable_ner").inspect(doc)
    assert [row.get("term") for row in rows[1:3]] == [None, {"text": "zorbitis", "label": None}]


def test_a_list_of_the_training_names_teaches_no_blind_trust(tmp_path):
    rng = random.Random(0)
    words = [invented(rng).lower() for _ in range(300)]
    texts = [f"She has [{w} DISEASE] now." for w in words[:225]] + [
        f"She has {w} now." for w in words[225:]
    ]
    assert names(trained_with(words[:225], texts, tmp_path)("She has zorbitis now.")) == [
        ("zorbitis", "DISEASE")
    ]


def test_terms_for_a_tagger_that_was_trained_with_none(trained):
    ner, text = trained.get_pipe("reliable_ner"), "They sailed to Quorvex at dawn."
    (before,) = names(trained(text))
    label = "PER" if before[1] != "PER" else "ORG"
    ner.add_terms([("quorvex", label)])
    assert names(trained(text)) == [("Quorvex", label)]
    for bad, message in ((["flu"], "a pair"), ([("flu", "DISEASE")], "one of LOC, ORG, PER")):
        with pytest.raises(ValueError, match=message):
            ner.add_terms(bad)
    assert np.size(ner.predictor.words.terms.keys) == 1
