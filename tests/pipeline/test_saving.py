"""A saved pipeline loads whole, or is refused with the cause."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import spacy
from spacy.vectors import Vectors

from spacy_reliable_ner import CorpusIndex
from spacy_reliable_ner.core.pipeline import saving
from tests.conftest import ROOT, fit, sample_examples, tiny_pipeline

FIXTURE = ROOT / "tests" / "fixtures" / "format-1"


@pytest.fixture
def path(trained_path, tmp_path):
    return shutil.copytree(trained_path, tmp_path / "model")


def scores(nlp, texts):
    return [(e.text, e.label_, e._.ner_confidence) for doc in nlp.pipe(texts) for e in doc.ents]


def test_a_second_save_changes_nothing(trained, trained_path, test_texts, tmp_path):
    trained.to_disk(tmp_path)
    file = Path("reliable_ner", "model.bin")
    assert (tmp_path / file).read_bytes() == (trained_path / file).read_bytes()
    assert scores(pickle.loads(pickle.dumps(trained)), test_texts) == scores(trained, test_texts)


def test_loading_runs_no_pickle(trained_path, monkeypatch):
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    assert spacy.load(trained_path)("said Ilsa Drummock").ents


@pytest.mark.parametrize("keep", [0, 5, 30, 1000, -1])
def test_truncated(path, keep):
    file = path / "reliable_ner" / "model.bin"
    file.write_bytes(file.read_bytes()[:keep])
    with pytest.raises(ValueError, match="model.bin is truncated or damaged"):
        spacy.load(path)


def test_missing_file(path):
    (path / "reliable_ner" / "model.bin").unlink()
    with pytest.raises(ValueError, match="model.bin is missing"):
        spacy.load(path)


def test_newer_format(trained, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(saving, "MIGRATIONS", (*saving.MIGRATIONS, dict))
        trained.to_disk(path)
    with pytest.raises(ValueError, match="newer format.*Upgrade"):
        spacy.load(path)


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [("model.hidden_width", 7, "do not fit the model settings"), ("match", "exact", "match =")],
)
def test_a_config_that_does_not_fit(path, setting, value, message):
    with pytest.raises(ValueError, match=message):
        spacy.load(path, config={f"components.reliable_ner.{setting}": value})


def test_the_wrong_kind_of_file(path):
    with pytest.raises(ValueError, match="holds a reliable_ner component, not the index"):
        CorpusIndex.from_disk(path / "reliable_ner" / "model.bin")
    with pytest.raises(ValueError, match="is not a saved reliable_ner index"):
        CorpusIndex.from_disk(path / "meta.json")


def with_vectors(seed):
    nlp = spacy.blank("en")
    data = np.random.default_rng(seed).normal(size=(2, 4)).astype("float32")
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=data, keys=["the", "of"])
    return nlp


def test_other_vectors(tmp_path):
    nlp = tiny_pipeline(with_vectors(0))
    fit(nlp, sample_examples(nlp)[:4], 1).to_disk(tmp_path)
    for other in (with_vectors(1), spacy.blank("en")):
        other.add_pipe("reliable_ner", source=nlp)
        with pytest.raises(ValueError, match="trained with other word vectors"):
            other("Hello")
        with pytest.raises(ValueError, match="trained with other word vectors"):
            other.to_disk(tmp_path / "other")
            spacy.load(tmp_path / "other")


def test_a_pipeline_that_lacks_the_vectors_is_refused_at_saving(tmp_path):
    nlp, other = tiny_pipeline(with_vectors(0)), spacy.blank("en")
    other.add_pipe("reliable_ner", source=fit(nlp, sample_examples(nlp)[:1], 1))
    with pytest.raises(ValueError, match=r"than this pipeline has \(none\)"):
        other.to_disk(tmp_path)
    assert not (tmp_path / "reliable_ner").exists()


def test_vectors_edited_in_place_stop_the_save():
    nlp = tiny_pipeline(with_vectors(0))
    fit(nlp, sample_examples(nlp)[:4], 1).vocab.set_vector("the", np.ones(4, "float32"))
    with pytest.raises(ValueError, match="trained with other word vectors"):
        nlp.to_bytes()


def test_settings_assigned_as_attributes_are_saved(trained, path):
    ner = trained.get_pipe("reliable_ner")
    ner.threshold, ner.record_evidence, ner.save_sentences = np.float32(0.5), False, False
    trained.to_disk(path)
    spacy.load(path).to_disk(path)
    ner = spacy.load(path).get_pipe("reliable_ner")
    assert (ner.threshold, ner.record_evidence, ner.save_sentences) == (0.5, False, False)
    assert tiny_pipeline().from_bytes(trained.to_bytes()).get_pipe("reliable_ner").threshold == 0.5
    for value in (0.9, 0.0):
        overridden = spacy.load(path, config={"components.reliable_ner.threshold": value})
        assert overridden.get_pipe("reliable_ner").threshold == value


def test_a_model_without_vectors_ignores_a_pipelines(trained, test_texts):
    other = with_vectors(0)
    other.add_pipe("reliable_ner", source=trained)
    assert scores(other, test_texts) == scores(trained, test_texts)


def test_an_interrupted_save_leaves_the_old_component(trained, path, test_texts, monkeypatch):
    expected = scores(trained, test_texts)
    fit(trained, sample_examples(trained)[:4], 1, optimizer=trained.resume_training())

    def write_half(file, data):
        with file.open("wb") as stream:
            stream.write(data[: len(data) // 2])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "write_bytes", write_half)
        trained.to_disk(path)
    assert scores(spacy.load(path), test_texts) == expected
    assert [file.name for file in (path / "reliable_ner").iterdir()] == ["model.bin"]


def test_an_uninitialised_component_saves_its_labels(tmp_path):
    nlp = tiny_pipeline()
    nlp.get_pipe("reliable_ner").add_label("SHIP")
    nlp.to_disk(tmp_path)
    assert spacy.load(tmp_path).get_pipe("reliable_ner").labels == ("SHIP",)


def test_format_1_still_opens():
    """Never write these files again: they stand for what users have stored."""
    nlp = spacy.load(FIXTURE / "pipeline")
    expected = json.loads((FIXTURE / "expected.json").read_text("utf-8"))
    stored = list(spacy.tokens.DocBin().from_disk(FIXTURE / "docs.spacy").get_docs(nlp.vocab))
    with nlp.get_pipe("reliable_ner").use_corpus(CorpusIndex.from_disk(FIXTURE / "test.index")):
        tagged = list(nlp.pipe(doc.text for doc in stored))
    for docs in (stored, tagged):
        ents = [ent for doc in docs for ent in doc.ents]
        assert [[ent.text, ent.label_] for ent in ents] == expected["entities"]
        assert [e._.ner_confidence for e in ents] == pytest.approx(expected["confidence"], abs=1e-3)
        assert [len(e._.supporting_sentences) for e in ents] == expected["supporting_sentences"]
    fit(nlp, sample_examples(nlp)[:4], 1, optimizer=nlp.resume_training())
