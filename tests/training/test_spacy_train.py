"""The component under spaCy's own commands and training options."""

import io
import json
import re

import pytest
import spacy
from spacy.cli import app as spacy_app
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from typer.testing import CliRunner

from spacy_reliable_ner.cli import app
from spacy_reliable_ner.core.evidence.store import EvidenceStore
from spacy_reliable_ner.core.pipeline.presets import PRESETS
from tests.conftest import (
    ROOT,
    attending_pipeline,
    fit,
    predictor_of,
    sample_examples,
    trainer_of,
    weights_of,
)

pytestmark = pytest.mark.corpus_attention


def progress(nlp):
    return trainer_of(nlp).state


@pytest.mark.parametrize("preset", PRESETS)
def test_the_files_in_configs_are_the_presets(preset, tmp_path):
    if preset == "transformer":
        pytest.importorskip("spacy_transformers")
    arguments = ["init-config", str(tmp_path / "c.cfg"), "--lang", "en", "--preset", preset]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    written = spacy.util.load_config(tmp_path / "c.cfg")
    assert written == spacy.util.load_config(ROOT / "configs" / f"{preset}.cfg")
    assert "--force" in str(CliRunner().invoke(app, arguments).exception)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--lang", "zz"], "no language 'zz'"),
        (["--lang", "en", "--preset", "big"], "Choose from default"),
        (["--lang", "en", "--vectors", "glove.txt"], "reliable-ner vectors"),
    ],
)
def test_init_config_errors(options, message, tmp_path):
    result = CliRunner().invoke(app, ["init-config", str(tmp_path / "c.cfg"), *options])
    assert message in str(result.exception) and not list(tmp_path.iterdir())


@pytest.mark.parametrize("preset", ["default", "fast", "lin2019", "zhang2018"])
def test_each_preset_trains(configure, spacy_train, preset):
    config = configure({"training.max_steps": 40, "training.eval_frequency": 40}, preset)
    examples = sample_examples(untrained := init_nlp(config))[:12]

    def loss(nlp):
        spacy.util.fix_random_seed(0)
        return nlp.update(examples, sgd=False)["reliable_ner"]

    nlp = spacy_train(config)
    assert progress(nlp).steps == 41 and predictor_of(nlp).network.second_phase
    assert loss(nlp) < 0.8 * loss(untrained)
    # Every part has trained: Adam moves each weight that gets a gradient by about its rate.
    start, end = weights_of(untrained), weights_of(nlp)
    still = {name for name in end if (end[name] - start[name]).abs().max() < 0.003}
    # The corpus marks no sentences, and has no vectors to project.
    assert still <= {
        "side.boundary.weight",
        "side.boundary.bias",
        "encoder.words.projection.weight",
    }
    assert nlp.get_pipe("reliable_ner").labels == ("LOC", "ORG", "PER")


def test_patience_cannot_end_training_in_the_first_phase(configure, spacy_train):
    changes = {
        "training.patience": 6,
        "training.score_weights": {"ents_f": 1.0},
        "training.max_steps": 0,
        "training.optimizer.learn_rate": 0.0,
        "components.reliable_ner.first_phase_epochs": 1000,
    }
    nlp = spacy_train(configure(changes))
    assert progress(nlp).steps == 7 and progress(nlp).first_phase_steps == 3
    assert predictor_of(nlp).network.second_phase


def test_stock_reader_with_accumulation_and_annotating(configure, spacy_train, monkeypatch):
    encodings, encode = [], EvidenceStore._encode

    def counting(store, index, rows):
        encodings.append(len(rows) == len(index))
        return encode(store, index, rows)

    monkeypatch.setattr(EvidenceStore, "_encode", counting)
    changes = {
        "components.reliable_ner.model.corpus_vote": 0.0,
        "corpora.train": {"@readers": "spacy.Corpus.v1", "path": "${paths.train}"},
        "nlp.pipeline": ["sentencizer", "reliable_ner"],
        "components.sentencizer": {"factory": "sentencizer"},
        "training.annotating_components": ["sentencizer", "reliable_ner"],
        "training.accumulate_gradient": 2,
        "training.max_steps": 20,
        "training.eval_frequency": 20,
    }
    assert progress(spacy_train(configure(changes))).steps == 21
    assert sum(encodings) <= 4


def test_a_stream_teaches_what_initialize_did_not_see(configure, spacy_train):
    @spacy.registry.readers("test_stream.v1")
    def stream():
        def read(nlp):
            old, new = sample_examples(nlp)[:1], sample_examples(nlp, "test")
            yield from old * 100
            while True:
                yield from new

        return read

    changes = {
        "corpora.train": {"@readers": "test_stream.v1"},
        "training.max_epochs": -1,
        "training.batcher.size": 3000,
        "components.reliable_ner.model.corpus_vote": 0.0,
    }
    nlp = spacy_train(configure(changes))
    row = nlp.get_pipe("reliable_ner").inspect(nlp.make_doc("Voltmarrow"))[0]
    texts = [token.text for e in sample_examples(nlp, "test") for token in e.reference]
    assert row["train_count"] == texts.count("Voltmarrow") and row["gates"]["corpus"] is not None


@pytest.mark.parametrize("frozen", [True, False])
def test_sourced(configure, spacy_train, trained, trained_path, frozen):
    changes = {
        "components.reliable_ner": {"source": str(trained_path)},
        "initialize.components": {},
        "training.frozen_components": ["reliable_ner"] * frozen,
        "training.annotating_components": ["reliable_ner"] * frozen,
    }
    result = spacy_train(configure(changes)).get_pipe("reliable_ner")
    assert (result.to_bytes() == trained.get_pipe("reliable_ner").to_bytes()) == frozen
    assert len(result.predictor.store.index) >= len(predictor_of(trained).store.index)


def test_spacy_commands(configure, spacy_train, corpus, trained_path, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(spacy_app, list(map(str, arguments)))
        assert result.exit_code == 0, result.output
        return result.output

    configure().to_disk(config := tmp_path / "config.cfg", interpolate=False)
    assert "Config is valid" in run("debug", "config", config)
    shown = run("debug", "model", config, "reliable_ner", "-P2", "-P3", "-ATTR")
    assert "'pytorch'" in shown and "attr dropout_rate" in shown and "model looks good" in shown
    assert len(set(re.findall(r"-?\d\.\d{4,}", shown.partition("STEP 3")[2]))) > 50
    run("init", "labels", config, tmp_path / "labels")
    labels = tmp_path / "labels" / "reliable_ner.json"
    labels.write_text(json.dumps([*json.loads(labels.read_text()), "SHIP"]))
    reader = {"@readers": "spacy.read_labels.v1", "path": str(labels)}
    nlp = spacy_train(configure({"initialize.components.reliable_ner.labels": reader}))
    assert nlp.get_pipe("reliable_ner").labels == ("LOC", "ORG", "PER", "SHIP")
    outputs = "--output", tmp_path / "scores.json"
    run("benchmark", "accuracy", trained_path, corpus, *outputs)
    assert json.loads((tmp_path / "scores.json").read_text())["ents_f"] > 0.7


def test_lemmas_that_arrive_only_with_updates():
    nlp = attending_pipeline(match="lemma", first_phase_steps=0)
    examples = sample_examples(nlp)[:4]
    optimizer = nlp.initialize(lambda: examples)
    assert not len(predictor_of(nlp).store.index)
    for token in (token for example in examples for token in example.predicted):
        token.lemma = token.lower
    fit(nlp, examples, 1, optimizer=optimizer).to_bytes()
    assert len(predictor_of(nlp).store.index) > 100


def test_a_checkpoint_of_the_first_phase_is_never_the_best(configure, spacy_train, tmp_path):
    scores = iter([0.1, 0.9, 0.5, 0.4])
    spacy.registry.scorers.register(
        "test_scripted.v1", func=lambda: lambda _, **__: {"ents_f": next(scores)}
    )
    changes = {
        "components.reliable_ner.scorer": {"@scorers": "test_scripted.v1"},
        "components.reliable_ner.first_phase_epochs": 100,
        "training.max_steps": 6,
        "training.eval_frequency": 2,
    }
    with pytest.warns(UserWarning, match=r"development set has only \d+ entities"):
        spacy_train(configure(changes))
    best = spacy.load(tmp_path / "output" / "model-best")
    assert best.meta["performance"]["ents_f"] == 0.5 and predictor_of(best).network.second_phase


def test_init_config_reads_the_corpus(corpus, tmp_path):
    arguments = ["init-config", str(tmp_path / "c.cfg"), "--lang", "en", "--train", str(corpus)]
    assert "at most 600 steps" in CliRunner().invoke(app, arguments).output
    assert spacy.util.load_config(tmp_path / "c.cfg")["training"]["max_steps"] == 600


def test_a_log_shows_the_time_left(configure, monkeypatch):
    monkeypatch.setattr("spacy_reliable_ner.core.pipeline.loop._REPORT_SECONDS", 0)
    train(init_nlp(configure()), stdout=io.StringIO(), stderr=(log := io.StringIO()))
    assert re.search(r"Step 3 of 8, at most \d\d:\d\d left", log.getvalue())


def test_patience_that_ends_before_the_first_evaluation_is_warned_of():
    nlp = attending_pipeline()
    nlp.config["training"].update(patience=100, eval_frequency=200)
    with pytest.warns(UserWarning, match="patience is below eval_frequency"):
        nlp.initialize(lambda: sample_examples(nlp)[:1])
