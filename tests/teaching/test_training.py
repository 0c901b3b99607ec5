import itertools
import json
import shlex

import numpy as np
import pytest
import spacy
from spacy.cli.package import package
from spacy.tokens import DocBin

from spacy_reliable_ner.core.pipeline.presets import apply_settings, make_config
from spacy_reliable_ner.core.transformers import quantising
from spacy_reliable_ner.corpora import read_corpus
from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.evaluation import evaluate
from spacy_reliable_ner.evaluation.calibrate import Calibration, calibrate
from spacy_reliable_ner.teaching import distilling, planning, train, training, validation
from spacy_reliable_ner.teaching.planning import plan_runs
from tests.conftest import ROOT, TINY_MODEL, predictor_of, set_temperature
from tests.release.support import run

pytestmark = pytest.mark.filterwarnings("ignore:The development set", "ignore:All or nearly all")
DATA, DEV = (ROOT / "assets" / "sample" / f"{split}.jsonl" for split in ("dev", "test"))
PEOPLE = ["Anna", "Boris", "Carla", "Dmitri", "Elena", "Farid", "Greta", "Hugo", "Irene", "Jonas"]
THINGS = ["Paris", "Monday", "Excel", "Rome", "Friday", "Linux", "Berlin", "June", "Zoom", "Oslo"]


def tiny_config(*arguments, steps=30, **options):
    config = make_config(*arguments, **options)
    settings = {"training.max_steps": steps, "training.batcher.size": 150, "topics": 2}
    settings |= {"training.optimizer.learn_rate": 0.03}
    if options.get("preset") == "transformer":
        settings |= {"training.optimizer.learn_rate": 0.003, "learn_rate_scale": 10.0}
    apply_settings(config, settings | {f"model.{key}": value for key, value in TINY_MODEL.items()})
    return config


@pytest.fixture
def columns(tmp_path, monkeypatch):
    """Ten sentences with a person, and then ten with a capitalised word that is no entity."""
    monkeypatch.setattr(training, "make_config", tiny_config)
    rows = [f"I O\nspoke O\nto O\n{name} B-PER\ntoday O\n. O\n" for name in PEOPLE]
    rows += [f"We O\nhad O\ntrouble O\nwith O\n{name} O\nagain O\n. O\n" for name in THINGS]
    (tmp_path / "a.conll").write_text("\n".join(rows))
    return tmp_path / "a.conll"


@pytest.fixture
def runs(monkeypatch, trained_path):
    """The texts and steps of each training, which gives a stock pipeline at once. Its clock
    moves a second whenever it is read."""
    seen = []

    def fit(config, docs, description, vocab=True):
        seen.append(([doc.text for doc in docs], config["training"]["max_steps"]))
        set_temperature(nlp := spacy.load(trained_path, vocab=vocab), 3.0)  # far too unsure
        return nlp

    monkeypatch.setattr(validation, "fit", fit)
    monkeypatch.setattr(planning, "start_fitting", lambda *_: (None, range(6)))
    monkeypatch.setattr(planning, "monotonic", itertools.count().__next__)
    return seen


def packaged(pipeline, folder):
    """The pipeline as its package loads it, and the package's model card."""
    (folder := folder / "packages").mkdir()
    package(pipeline, folder, name="mine", version="1.0.0", create_sdist=False)
    folder /= "en_mine-1.0.0"
    return spacy.load(folder / "en_mine" / folder.name), (folder / "README.md").read_text("utf-8")


def people(nlp):
    texts = ["I spoke to Hugo today.", *(f"We had trouble with {n} again." for n in THINGS[:2])]
    return [[ent.text for ent in doc.ents] for doc in nlp.pipe(texts)]


def mentions(folder, text):
    return [path for path in folder.rglob("*.*") if str(text).encode() in path.read_bytes()]


def test_efficiency_from_a_column_file_with_true_negatives_to_a_package(columns, tmp_path):
    source = spacy.blank("en")
    source.vocab.set_vector("the", np.ones(40, "f"))
    source.meta.update(name="words", author="Ada")
    source.to_disk(tmp_path / "vectors")
    options = "--lang", "en", "--vectors", tmp_path / "vectors"
    result = run("train", columns, tmp_path / "out", *options)
    nlp, card = packaged(tmp_path / "out" / "model-best", tmp_path)
    assert people(nlp) == [["Hugo"], [], []]
    assert (
        not nlp.vocab.vectors.size and predictor_of(nlp).words.vectors.find(["the"]).vectors.any()
    )
    score = 100 * nlp.meta["performance"]["ents_f"]
    assert result.stdout.startswith(f"F1 is {score:.1f} ") and f"{score:.2f}" in card
    assert "tokens: 130, entities: 10" in result.stdout and "--optimize accuracy" in result.stdout
    assert "will take about" in result.stderr and "\r" not in result.stderr
    assert "en_words 0.0.0 (word vectors) (Ada)" in card
    assert not mentions(tmp_path / "out" / "model-best", tmp_path)


@pytest.mark.skipif(not spacy.util.is_package("onnxruntime"), reason="needs the extra")
def test_accuracy_from_a_column_file_to_an_8_bit_package(columns, encoder, tmp_path, monkeypatch):
    learnt, fit, out = [], validation.fit, tmp_path / "out"

    def watched(config, docs, *arguments, **options):
        learnt.append(sum(map(len, docs)))
        return fit(config, docs, *arguments, **options)

    monkeypatch.setattr(validation, "fit", watched)
    printed = run("train", columns, out, "--lang", "en", "--encoder", encoder).stdout
    assert learnt[0] == 130 and len(learnt) == 3 and "has an 8-bit encoder" in printed
    (small, card), large = packaged(out / "model-best", tmp_path), spacy.load(out / "model-float32")
    assert people(small) == people(large) == [["Hugo"], [], []]
    assert "transformer" in large.pipe_names and "transformer" not in small.pipe_names
    assert predictor_of(small).temperature == predictor_of(large).temperature
    assert "A local model (encoder)" in card and "ENTS_F" in card
    assert mentions(out, encoder) == [out / "config.cfg"]

    monkeypatch.setattr(quantising, "quantise_pipeline", lambda *_: small)
    monkeypatch.setattr(quantising, "disagreement", lambda *_: 0.2)
    assert training._in_8_bits(large, [], notes := []) is large and "is float32" in notes[0]


def test_little_data_is_all_learnt_and_all_scored(tmp_path, runs):
    """One long Doc, which the folds must cut and the report put together again."""
    whole = spacy.tokens.Doc.from_docs(read_corpus(DATA, "en"), exclude=["user_data"])
    DocBin(docs=[whole]).to_disk(data := tmp_path / "one.spacy")
    report = train(data, tmp_path / "out", lang="en")
    (everything, _), *folds, (half, _) = runs
    assert everything == [whole.text] and len(folds) == 4
    parts = {text for learnt, _ in folds for text in learnt}
    assert len("".join(parts)) == len(whole.text)
    assert all(sum(text in learnt for learnt, _ in folds) == 3 for text in parts)
    assert len("".join(half)) == pytest.approx(len("".join(folds[0][0])) / 2, rel=0.2)
    assert report["counts"]["tp"] + report["counts"]["fn"] == len(whole.ents)
    assert report["interval"][0] < report["ents_f"] < report["interval"][1]
    assert report["ents_f"] > 0.6 and report["gain_from_doubling"]["difference"] == 0


@pytest.mark.parametrize("scale", [1, 2])
def test_the_folds_temperature_goes_half_way_to_the_delivered_models_scale(
    tmp_path, runs, monkeypatch, trained, scale
):
    """All the models are one, but the first has scores that are `scale` times as large. Twelve of
    the temperatures make a doubling."""
    models, fit, outcomes = [], validation.fit, validation.outcomes

    def scaled(model, docs):
        shift = 12 * (scale - 1) * (model is models[0])
        rows = outcomes(model, docs)
        return [(np.pad(row, (shift, 0), "edge")[: len(row)], right) for row, right in rows]

    monkeypatch.setattr(
        validation, "fit", lambda *a, **k: models.append(fit(*a, **k)) or models[-1]
    )
    monkeypatch.setattr(validation, "outcomes", scaled)
    train(DATA, tmp_path, lang="en")
    fitted = calibrate(trained, "reliable_ner", read_corpus(DATA, "en")).temperature
    saved = predictor_of(spacy.load(tmp_path / "model-best")).temperature
    assert saved == pytest.approx(fitted * scale**0.5)


@pytest.mark.parametrize("entities, expected", [(1, 2.2), (150, 1.1), (100_000, 0.55)])
def test_an_encoders_temperature_follows_the_held_out_data_as_far_as_there_is_any(
    trained_path, monkeypatch, entities, expected
):
    docs, nlp = read_corpus(DATA, "en")[:4], spacy.load(trained_path)
    fitted = Calibration(0.55, 0.25, entities, 0.0, 0.0)
    monkeypatch.setattr(validation, "fit_calibration", lambda _: fitted)
    plan = plan_runs(docs[:2], docs[2:], encoder=True, teacher=False)
    validation.score_and_calibrate(nlp, [nlp], None, plan)
    assert predictor_of(nlp).temperature == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("counts", list(itertools.permutations([0, 1, 4, 9])))
def test_a_single_held_out_part_has_a_usual_number_of_entities(counts):
    nlp, docs = spacy.blank("en"), []
    for count in counts:
        docs.append(doc := nlp(f"w{count} " * 10))
        doc.ents = [spacy.tokens.Span(doc, n, n + 1, "PER") for n in range(count)]
    [split] = plan_runs(docs, [], encoder=True, teacher=False).splits
    assert [len(part.reference.ents) for part in split.held_out] == [4]


def test_enough_data_holds_a_tenth_out(tmp_path, runs, monkeypatch):
    monkeypatch.setattr(planning, "ENOUGH_ENTITIES", 100)
    report = train(DATA.with_name("train.jsonl"), tmp_path, lang="en")
    (learnt, _), _ = runs
    assert len(learnt) + report["data"]["documents"] == 78 and 68 <= len(learnt) <= 72


def test_the_report_is_true_and_its_verdict_names_what_is_wrong(tmp_path, runs):
    rows = [json.loads(line) for line in DEV.read_text("utf-8").splitlines()]
    rows[0]["spans"][0]["label"], rows[1]["answer"] = "<SHIP>", "reject"
    (dev := tmp_path / "my dev.jsonl").write_text("\n".join(map(json.dumps, rows)))
    out, options = tmp_path / "out", ("--lang", "en", "--empty-documents", "keep")
    run("train", DATA, out, *options, "--dev", DEV)
    assert "+0.0 since the last run here." in run("train", DATA, out, *options, "--dev", DEV).stdout
    before = evaluate(spacy.load(out / "model-best"), read_corpus(DEV, "en"))["ents_f"]
    lines = run("train", DATA, out, *options, "--dev", dev).stdout.splitlines()
    with pytest.warns(UserWarning, match="left out"):
        report = evaluate(spacy.load(out / "model-best"), read_corpus(dev, "en"))
    change = f"The last run here had {100 * before:.1f} on other data"
    assert lines[0].startswith(f"F1 is {100 * report['ents_f']:.1f} ") and change in lines[0]
    assert "Never learnt, as only the held-out data has them: <SHIP> (1)." in lines
    assert any(line.startswith("More labels would add little") for line in lines)
    advice = next(line for line in lines if line.startswith("Next")).partition(" && ")[2]
    expected = [
        DATA,
        out,
        "--lang",
        "en",
        "--dev",
        dev,
        "--vectors",
        "en_core_web_lg",
        *options[2:],
    ]
    assert shlex.split(advice)[2:] == list(map(str, expected))
    page = (out / "report.html").read_text("utf-8")
    assert "In --dev: Documents left out" in page and "<SHIP>" not in page
    assert page.index("F1 is") < page.index(f"error {report['calibration']['ece']:.4f}")
    assert page.count("<mark>") == sum(error["count"] for error in report["errors"].values())


@pytest.mark.parametrize("with_dev", [False, True])
def test_the_model_of_half_the_data_trains_as_long_as_the_one_that_it_is_compared_with(with_dev):
    docs = read_corpus(DATA, "en")[:12]  # So little data gets the fewest steps, as does its half.
    plan = plan_runs(docs, docs[:2] * with_dev, encoder=False, teacher=False)
    assert plan.half_share == plan.share(plan.splits[0].train) > 0.3


def test_an_edited_config_is_trained_and_never_replaced(tmp_path, runs):
    train(DATA, tmp_path, lang="en", dev=DEV)
    config = tmp_path / "config.cfg"
    config.write_text(edited := config.read_text().replace("max_steps = 600", "max_steps = 77"))
    with pytest.raises(InputError, match="config.cfg would be replaced"):
        train(DATA, tmp_path, lang="en", dev=DEV)
    with pytest.raises(InputError, match="--lang is nl, but"):
        train(DATA, tmp_path, lang="nl", config=config)
    train(DATA, tmp_path, dev=DEV, config=config)
    assert [steps for _, steps in runs[::2]] == [600, 77] and config.read_text() == edited


@pytest.mark.parametrize("steps, epochs, expected", [(50, 8, 20), (15, 8, 15), (0, 0, 600)])
def test_a_config_stops_at_the_first_of_its_limits(steps, epochs, expected):
    config = make_config("en")
    config["training"].update(max_steps=steps, max_epochs=epochs)
    assert training._with_steps(config, 1000)["training"]["max_steps"] == expected


def test_all_the_runs_fit_into_the_minutes(tmp_path, runs):
    train(DATA, tmp_path, lang="en", minutes=10)
    assert 400 < sum(steps for _, steps in runs) < 600
    assert spacy.util.load_config(tmp_path / "config.cfg")["training"]["max_steps"] == runs[0][1]


def test_a_teacher(tmp_path, trained_path, monkeypatch):
    monkeypatch.setattr(training, "make_config", tiny_config)
    monkeypatch.setattr(training, "distill", lambda *a, **k: distilling.distill(*a, **k, steps=60))
    report = train(DATA, tmp_path, lang="en", text=DEV, teacher=trained_path)
    assert report["ents_f"] > 0.3 and report["held_out"] == "one part in 5 of the data"
    assert not mentions(tmp_path / "model-best", ROOT)
    shown = f"{trained_path}: F1 {100 * report['teacher']['f']:.2f}"
    assert shown in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"teacher": "bert"}, "Give it with --text"),
        ({"teacher": "bert", "start_from": "a", "text": DEV}, "Give one of them"),
        ({"config": "a.cfg", "vectors": "v"}, "--config cannot be combined with --vectors"),
        ({"config": "short.conll"}, "is no training config"),
        ({"optimize": "speed"}, "choose efficiency or accuracy"),
        ({"optimize": "efficiency", "encoder": "bert"}, "Only --optimize accuracy"),
        ({"minutes": float("nan")}, "a number above 0"),
        ({"minutes": 5}, "too short. Give at least"),
        ({"start_from": "absent", "text": DEV}, "Cannot load --start-from"),
        ({"text": "-"}, "not -"),
        ({"vectors": "absent"}, "neither an installed pipeline"),
        ({"lang": "english"}, "english"),
        ({"lang": None}, "--lang en"),
        ({"data": "absent.conll"}, "absent.conll"),
        ({"data": "short.conll"}, "too little text"),
    ],
)
def test_bad_input_is_refused_before_training(tmp_path, monkeypatch, runs, changes, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "short.conll").write_text("Ada B-PER\nsang O\n")
    with pytest.raises(InputError, match=message):
        train(**{"data": DATA, "output_dir": "out", "lang": "en"} | changes)
    assert not runs and not (tmp_path / "out").exists()
