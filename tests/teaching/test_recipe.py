import numpy as np
import pytest
import spacy
from spacy.tokens import DocBin

from spacy_reliable_ner.corpora import read_corpus
from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.evaluation import evaluate
from spacy_reliable_ner.evaluation.calibrate import calibrate
from spacy_reliable_ner.pipeline.presets import apply_settings, make_config
from spacy_reliable_ner.teaching import distilling, recipe
from tests.conftest import ROOT, TINY_MODEL, predictor_of, set_temperature
from tests.release.support import run

DATA, DEV = (ROOT / "assets" / "sample" / f"{split}.jsonl" for split in ("dev", "test"))


def tiny_config(*arguments, steps=30, **options):
    config = make_config(*arguments, **options)
    settings = {"training.max_steps": steps, "training.batcher.size": 150, "topics": 2}
    settings |= {"training.optimizer.learn_rate": 0.03}
    apply_settings(config, settings | {f"model.{key}": value for key, value in TINY_MODEL.items()})
    return config


@pytest.fixture
def lessons(monkeypatch, trained_path):
    """The texts of each training, which gives a stock pipeline at once."""
    seen = []

    def fit(config, docs, description, vocab=True):
        seen.append([doc.text for doc in docs])
        set_temperature(nlp := spacy.load(trained_path, vocab=vocab), 3.0)  # far too unsure
        return nlp

    monkeypatch.setattr(recipe, "fit", fit)
    return seen


def test_a_file_becomes_a_pipeline_with_its_score(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(recipe, "make_config", tiny_config)
    source = spacy.blank("en")
    source.vocab.set_vector("the", np.ones(40, "f"))
    source.to_disk(vectors := tmp_path_factory.mktemp("vectors"))
    options = "--lang", "en", "--dev", DEV, "--text", DATA, "--vectors", vectors
    printed = run("train", DATA, tmp_path, *options).output
    nlp = spacy.load(tmp_path / "model-best")
    assert (
        not nlp.vocab.vectors.size and predictor_of(nlp).words.vectors.find(["the"]).vectors.any()
    )
    report = evaluate(nlp, read_corpus(DEV, "en"))
    page = (tmp_path / "report.html").read_text("utf-8")
    assert report["ents_f"] > 0.3 and f"{100 * report['ents_f']:.2f}" in printed
    assert f"calibration error {report['calibration']['ece']:.4f}" in page
    assert page.count("<mark>") == sum(error["count"] for error in report["errors"].values())
    assert spacy.util.load_config(tmp_path / "config.cfg") == nlp.config


def test_little_data_is_all_learnt_and_all_scored(tmp_path, lessons, monkeypatch):
    """One long Doc, which the folds must cut and the report put together again."""
    docs = read_corpus(DATA, "en")
    whole = spacy.tokens.Doc.from_docs(docs, exclude=["user_data"])
    DocBin(docs=[whole]).to_disk(data := tmp_path / "one.spacy")
    judged, parts = [], []
    predict = recipe.timed_predict

    def watched(nlp, gold, mode):
        judged.append([doc.text for doc in gold])
        parts.extend(gold)
        return predict(nlp, gold, mode)

    monkeypatch.setattr(recipe, "timed_predict", watched)
    report = recipe.train(data, tmp_path / "out", lang="en")
    assert lessons[0] == [whole.text] and len(lessons) == 5
    for learnt, held in zip(lessons[1:], judged, strict=True):
        assert set(learnt).isdisjoint(held) and len("".join(learnt + held)) == len(whole.text)
    assert report["counts"]["tp"] + report["counts"]["fn"] == len(whole.ents)
    assert report["ents_f"] > 0.6
    # All five models are one here, so the saved one needs about the temperature that the folds
    # fit. It reads its data as one Doc and they read it in parts, which may move it by a step.
    saved = spacy.load(tmp_path / "out" / "model-best")
    fitted = calibrate(spacy.load(tmp_path / "out" / "model-best"), "reliable_ner", parts)
    assert predictor_of(saved).temperature == pytest.approx(fitted.temperature, rel=0.06)


def test_enough_data_holds_a_tenth_out(tmp_path, lessons, monkeypatch):
    monkeypatch.setattr(recipe, "ENOUGH_ENTITIES", 100)
    report = recipe.train(DATA.with_name("train.jsonl"), tmp_path, lang="en")
    [learnt] = lessons
    assert len(learnt) + report["data"]["documents"] == 78 and 68 <= len(learnt) <= 72


def test_a_second_run_replaces_the_first_but_no_edited_config(tmp_path, lessons):
    for _ in range(2):
        recipe.train(DATA, tmp_path, lang="en", dev=DEV)
    config = tmp_path / "config.cfg"
    config.write_text(config.read_text().replace("seed = 0", "seed = 1"))
    with pytest.raises(InputError, match="config.cfg would be replaced"):
        recipe.train(DATA, tmp_path, lang="en", dev=DEV)
    assert len(lessons) == 2


@pytest.mark.filterwarnings("ignore:The development set has only")
def test_a_teacher(tmp_path, trained_path, monkeypatch):
    monkeypatch.setattr(recipe, "make_config", tiny_config)
    monkeypatch.setattr(recipe, "distill", lambda *a, **k: distilling.distill(*a, **k, steps=60))
    report = recipe.train(DATA, tmp_path, lang="en", text=DEV, teacher=trained_path)
    assert report["ents_f"] > 0.3 and report["held_out"] == "one part in 5 of the data"
    assert spacy.load(tmp_path / "model-best").config["paths"]["train"] is None
    shown = f"{trained_path}: F1 {100 * report['teacher']['f']:.2f}"
    assert shown in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"teacher": "bert"}, "Give it with --text"),
        ({"teacher": "bert", "start_from": "a", "text": DEV}, "Give one of them"),
        ({"start_from": "absent", "text": DEV}, "Cannot load --start-from"),
        ({"text": "-"}, "not -"),
        ({"vectors": "absent"}, "neither an installed pipeline"),
        ({"lang": "english"}, "english"),
        ({"data": "absent.conll"}, "absent.conll"),
        ({"data": "short.conll"}, "too little text"),
    ],
)
def test_bad_input_is_refused_before_training(tmp_path, monkeypatch, lessons, changes, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "short.conll").write_text("Ada B-PER\nsang O\n")
    with pytest.raises(InputError, match=message):
        recipe.train(**{"data": DATA, "output_dir": "out", "lang": "en"} | changes)
    assert not lessons and not (tmp_path / "out").exists()
