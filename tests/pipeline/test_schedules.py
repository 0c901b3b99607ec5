import math

import pytest
import spacy

from spacy_reliable_ner.core.pipeline import fitting
from spacy_reliable_ner.core.pipeline.presets import apply_settings, make_config
from spacy_reliable_ner.core.pipeline.schedules import fit_schedule
from tests.conftest import TINY_MODEL, sample_examples

DEFAULT = make_config("en")


@pytest.mark.parametrize(
    "words, steps, every",
    [(50, 600, 200), (4500, 900, 300), (202_931, 6000, 500), (5e6, 30000, 1500)],
)
def test_the_steps_fit_the_corpus(words, steps, every):
    training = fit_schedule(DEFAULT, int(words))["training"]
    assert (training["max_steps"], training["eval_frequency"]) == (steps, every)
    assert training["batcher"]["longest_whole"] == (600 if words < 10_000 else 2500)


@pytest.mark.parametrize("steps", [7, 333, 40_000])
def test_the_rate_falls_as_far_over_any_steps_however_often_it_is_fitted(steps):
    training = fit_schedule(fit_schedule(DEFAULT, 1000), 1000, steps)["training"]
    assert training["max_steps"] == steps and DEFAULT["training"]["max_steps"] == 6000
    fall = training["optimizer"]["learn_rate"]["compound"] ** steps
    assert fall == pytest.approx(math.exp(-1.8), rel=0.01)


def test_a_warm_up_keeps_its_share_of_the_steps():
    rate = {"@schedules": "warmup_linear.v1", "initial_rate": 0.1, "warmup_steps": 600}
    config = DEFAULT.copy()
    config["training"]["optimizer"]["learn_rate"] = {**rate, "total_steps": "${training.max_steps}"}
    fitted = fit_schedule(config, 1000, 50)["training"]["optimizer"]["learn_rate"]
    assert (fitted["warmup_steps"], fitted["total_steps"]) == (5, 50)


@pytest.mark.parametrize("device, expected", [("cupy", ["pytorch"]), ("numpy", [])])
def test_the_configs_allocator_is_applied_on_a_gpu(monkeypatch, device, expected):
    monkeypatch.setattr(fitting, "get_current_ops", lambda: type("Ops", (), {"name": device}))
    monkeypatch.setattr(fitting, "set_gpu_allocator", (applied := []).append)
    config = DEFAULT.copy()
    apply_settings(config, {"system.gpu_allocator": "pytorch"})
    apply_settings(config, {f"model.{key}": value for key, value in TINY_MODEL.items()})
    fitting.initialized(config, lambda nlp: sample_examples(nlp, "dev")[:2])
    assert applied == expected


def test_a_sourced_component_keeps_its_source(tmp_path):
    source = spacy.blank("en")
    source.add_pipe("entity_ruler").add_patterns([{"label": "SHIP", "pattern": "Petrel"}])
    source.to_disk(tmp_path)
    config = DEFAULT.copy()
    apply_settings(config, {f"model.{key}": value for key, value in TINY_MODEL.items()})
    config["components"]["entity_ruler"] = {"source": str(tmp_path)}
    config["nlp"]["pipeline"] = ["entity_ruler", "reliable_ner"]
    filled, _, _ = fitting.read_config(config)
    nlp = fitting.initialized(filled, lambda nlp: sample_examples(nlp, "dev")[:2])
    assert nlp.get_pipe("entity_ruler").labels == ("SHIP",)
