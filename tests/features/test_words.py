"""Signals, vectors and counts."""

import math

import numpy as np
import pytest
import spacy
from spacy.vectors import Vectors

from spacy_reliable_ner.core.words.characters import Characters
from spacy_reliable_ner.core.words.signals import reliability_signals
from spacy_reliable_ner.core.words.vectors import VectorTable
from tests.conftest import fit, marked, sample_examples, tiny_pipeline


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
    found = table.find(["the", "The", "HARNWICK", "harbour", "port", "unknown"])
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
    got = table.find(["Zennock"]).vectors[0]
    np.testing.assert_allclose(got, nlp.vocab["Zennock"].vector * table.scale, rtol=1e-5)
    examples = sample_examples(tiny_pipeline(nlp))[:4]
    fit(nlp, examples, 12, batch_size=1).to_disk(tmp_path)
    text = examples[0].text
    assert spacy.load(tmp_path)(text).to_json() == nlp(text).to_json() and nlp(text).ents


def test_the_signals_reach_the_gates_only_if_they_are_on():
    def gates(signals, count):
        nlp = tiny_pipeline(model={"signals": signals, "label_counts": False, "table_rows": 0})
        examples = [marked(nlp, "[Ann PER] sang " + "word " * count + ". Then no more.")]
        spacy.util.fix_random_seed(0)
        nlp.initialize(lambda: examples)
        with pytest.warns(UserWarning, match="not been trained"):
            return nlp.get_pipe("reliable_ner").inspect(nlp.make_doc("word word"))[1]["gates"]

    rare, common = gates(True, 1), gates(True, 60)
    assert all(rare[name] != common[name] for name in rare) and len(rare) == 6
    assert gates(False, 1) == gates(False, 60)
