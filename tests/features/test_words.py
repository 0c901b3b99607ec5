"""Signals, vectors, counts and name dropout."""

import math
from dataclasses import replace

import numpy as np
import pytest
import spacy
from spacy.training import Example
from spacy.vectors import Vectors

from spacy_reliable_ner.features.characters import Characters
from spacy_reliable_ner.features.signals import reliability_signals
from spacy_reliable_ner.features.vectors import VectorTable
from spacy_reliable_ner.features.words import Noise
from spacy_reliable_ner.training.examples import read_examples
from tests.conftest import fit, sample_examples, tiny_pipeline


@pytest.mark.parametrize(("f_e", "f_n"), [(0, 0), (4, 5), (5, 9), (100, 50), (10**6, 49)])
def test_signals(f_e, f_n):
    expected = [math.tanh(0.001 * f_e), math.tanh(0.01 * f_n)]
    expected += [f_e < t for t in (5, 10, 100, 1000, 10000)] + [f_n < t for t in (5, 10, 50)]
    got = reliability_signals(np.array([f_e]), np.array([f_n]))[0]
    assert got.tolist() == pytest.approx(list(map(float, expected)))


def test_spelling():
    shapes = Characters(["Ab", "aB", "3-0", "東京", "—", "Ἀθ"], 4).shapes()
    assert ["".join(map(str, row)) for row in shapes.astype(int)] == [
        *("1010000", "0110000", "0001010", "0000100", "0000001", "1010000")
    ]


def vector_pipeline(words=("the", "Harnwick", "harbour")):
    nlp = spacy.blank("en")
    data = np.random.default_rng(0).normal(size=(len(words), 6)).astype("float32")
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=data, keys=list(words))
    return nlp


def test_lookup_by_casing_and_borrowed_vectors():
    vectors = vector_pipeline().vocab.vectors
    vectors.add("port", row=2)
    table = VectorTable(vectors)
    found = table.find(["the", "The", "HARNWICK", "harbour", "port", "unknown"], None)
    expected = np.vstack([vectors.data[[0, 0, 1, 2, 2]], np.zeros(6)]) * table.scale
    np.testing.assert_allclose(found.vectors, expected, rtol=1e-5)
    the, _, harnwick, harbour, port, unknown = found.counts
    assert the > harnwick > harbour > 1000 > 100 > port > unknown == 0


def vector_count(nlp, word):
    return nlp.get_pipe("reliable_ner").inspect(nlp.make_doc(word))[0]["vector_count"]


def test_counts_come_with_the_vectors(tmp_path, caplog):
    source = vector_pipeline()
    source.vocab.lookups.add_table("reliable_ner_counts", {"the": 900, "Harnwick": 7})
    source.to_disk(tmp_path / "vectors")
    nlp = tiny_pipeline()
    nlp.config["paths"]["vectors"] = str(tmp_path / "vectors")
    fit(nlp, sample_examples(nlp)[:4], 1).to_disk(tmp_path / "model")
    assert (
        "true counts stored with" in caplog.text and "training words have a vector" in caplog.text
    )
    loaded = spacy.load(tmp_path / "model")
    assert [vector_count(loaded, word) for word in ("The", "Harnwick", "zzz")] == [900, 7, 0]


def test_vectors_out_of_order_are_all_trusted_alike(caplog):
    nlp = tiny_pipeline(vector_pipeline([*map(str, range(20_000, 40_000)), "the", "a", "of"]))
    fit(nlp, sample_examples(nlp)[:8], 1)
    assert "not in order of frequency" in caplog.text
    nlp = tiny_pipeline().from_bytes(nlp.to_bytes())
    assert [vector_count(nlp, word) for word in ("20000", "the", "zzz")] == [99, 99, 0]


def test_counts_file(tmp_path):
    nlp, path = tiny_pipeline(vector_pipeline()), tmp_path / "counts.txt"
    nlp.config["initialize"]["components"]["reliable_ner"] = {"counts": str(path)}
    path.write_text("the 12\n\nharbour\t3\n")
    assert vector_count(fit(nlp, sample_examples(nlp)[:4], 1), "harbour") == 3
    path.write_text("the 12\n3 harbour\n")
    with pytest.raises(ValueError, match="counts.txt, line 2"):
        nlp.initialize()


def test_floret_vectors(tmp_path):
    nlp = spacy.blank("en")
    data = np.random.default_rng(0).normal(size=(50, 6)).astype("float32")
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=data, mode="floret", minn=3, maxn=4)
    table = VectorTable(nlp.vocab.vectors)
    got = table.find(["Zennock"], None).vectors[0]
    np.testing.assert_allclose(got, nlp.vocab["Zennock"].vector * table.scale, rtol=1e-5)
    examples = sample_examples(tiny_pipeline(nlp))[:4]
    fit(nlp, examples, 12, batch_size=1).to_disk(tmp_path)
    text = examples[0].text
    assert spacy.load(tmp_path)(text).to_json() == nlp(text).to_json() and nlp(text).ents


@pytest.fixture
def counted():
    nlp = tiny_pipeline(vector_pipeline())
    texts = ["Harnwick won and Harnwick sang", "Harnwick lost", "the " * 12]
    examples = [
        Example.from_dict(nlp.make_doc(text), {"entities": [(0, 8, "ORG")] * (text[0] == "H")})
        for text in texts
    ]
    nlp.initialize(lambda: examples)
    return nlp, examples, nlp.get_pipe("reliable_ner")._engine.features(nlp.vocab.vectors)


def train_count(words):
    return (words.signals[:, 1].atanh() * 100).round().tolist()


def test_a_document_is_left_out_of_its_own_counts(counted):
    _, examples, features = counted
    first, second, _ = read_examples(examples, "exact")[0].fingerprints
    words = ["Harnwick", "Harnwick", "won", "won"]
    assert train_count(features(words)) == [3, 3, 1, 1]
    left_out = features(
        words, noise=Noise(np.array([first, second, first, second]), 0.0, np.ones(4))
    )
    assert train_count(left_out) == [1, 2, 0, 1]
    assert features(words).table_rows[0] > 0 and left_out.table_rows[0] == 0
    assert left_out.label_shares[0, 0].sum() == 0 < left_out.label_shares[1, 0].sum()


def test_name_dropout_makes_names_look_unseen(counted):
    np.random.seed(0)
    words = counted[2](
        ["Harnwick"] * 500 + ["the"] * 100, noise=Noise(None, 0.6, np.random.random(600))
    )
    picked = words.disguised
    assert 0.5 < picked[:500].float().mean() < 0.65 and not picked[500:].any()
    assert not words.label_shares[picked].any() and not words.table_rows[picked].any()
    assert words.label_shares[~picked].flatten(1).any(dim=1).all()
    assert 0.3 < words.vectors[picked].any(dim=1).float().mean() < 0.7


def test_name_dropout_swaps_borrowed_vectors(counted):
    nlp, np_random = counted[0], np.random.RandomState(0)
    for row, word in enumerate(["Aa", "Bb"]):
        nlp.vocab.vectors.add(word, row=row)
    features = replace(counted[2], vectors=VectorTable(nlp.vocab.vectors))
    words = ["Aa", "Bb"] * 300
    clean = features(words).vectors
    noisy = features(words, noise=Noise(None, 1.0, np_random.random(600))).vectors
    assert {tuple(row) for row in noisy.tolist()} == {tuple(row) for row in clean.tolist()}
    assert 0.15 < (noisy != clean).any(dim=1).float().mean() < 0.35


def test_a_document_counts_once_and_relabelling_replaces_it(counted):
    nlp, examples, features = counted
    nlp.update(examples)
    lowered = nlp.make_doc(examples[0].text.lower())
    nlp.update([Example.from_dict(lowered, {"entities": [(0, 8, "ORG")]})])
    nlp.update([Example.from_dict(nlp.make_doc("Harnwick lost"), {"entities": []})])
    lexicon = features.lexicon
    assert lexicon.counts[lexicon.find(["Harnwick"])].tolist() == [[2, 0, 0, 0, 1]]
