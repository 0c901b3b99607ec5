"""The thinc model around the network, and its optimizer steps."""

import copy
import re

import numpy as np
import pytest
import spacy
import torch
from thinc.api import SGD, Adam, Linear, PyTorchShim, RAdam

from spacy_reliable_ner.core.pipeline.presets import make_config
from spacy_reliable_ner.errors import InputError
from tests.conftest import (
    ROOT,
    TINY_MODEL,
    confidences,
    fit,
    marked,
    predictor_of,
    sample_examples,
    set_network,
    tiny_pipeline,
    trainer_of,
    weights_of,
)


def model_of(nlp):
    return nlp.get_pipe("reliable_ner").model


def shim_of(nlp):
    (shim,) = (shim for node in model_of(nlp).walk() for shim in node.shims)
    return shim


def weights(network):
    return copy.deepcopy(network.state_dict())


def test_add_pipe_builds_the_default_preset():
    nlp = spacy.blank("en")
    nlp.add_pipe("reliable_ner")
    assert nlp.config["components"] == make_config("en")["components"]


def test_the_bytes_of_the_model_are_its_weights(trained, test_texts):
    assert isinstance(shim_of(trained), PyTorchShim)
    saved, before = model_of(trained).to_bytes(), confidences(trained, test_texts[:3])
    assert len(saved) > 4 * sum(each.numel() for each in shim_of(trained).network.parameters())
    assert model_of(tiny_pipeline()).from_bytes(saved).to_bytes() == saved
    for value in shim_of(trained).network.parameters():
        value.grad = torch.ones_like(value)
    model_of(trained).finish_update(Adam(0.1))
    assert model_of(trained).to_bytes() != saved
    model_of(trained).from_bytes(saved)
    assert confidences(trained, test_texts[:3]) == pytest.approx(before, abs=1e-3)


def test_the_model_scores_plain_docs_and_learns_from_their_gradient(trained):
    model, docs = model_of(trained), [trained.make_doc("Mayor Ilsa  left"), trained.make_doc("Go")]
    scores = model.predict(docs)
    assert [each.shape for each in scores] == [(4, 13), (1, 13)] and not scores[0][2].any()
    _, backprop = model.begin_update(docs)
    backprop([np.eye(13, dtype="f")[[0] * len(doc)] for doc in docs])  # less O
    model.finish_update(SGD(0.05))
    assert model.predict(docs)[1][0, 0] < scores[1][0, 0] - 0.01


def test_use_params_swaps_the_weights_that_tag(trained, test_texts):
    before, shim = confidences(trained, test_texts[:3]), shim_of(trained)
    outside = np.eye(13, dtype="f")[0] * 100
    with trained.use_params({(shim.id, "output.bias"): outside}):
        assert confidences(trained, test_texts[:3]) == {}
    assert confidences(trained, test_texts[:3]) == pytest.approx(before, abs=1e-3)


def test_an_optimizers_averages_are_the_weights_that_tag(trained):
    fit(trained, sample_examples(trained)[:8], 2, optimizer=(adam := Adam(use_averages=True)))
    live, tagging = weights(shim_of(trained).network), weights_of(trained)
    assert not torch.equal(live["output.weight"], tagging["output.weight"])
    with trained.use_params(adam.averages):
        torch.testing.assert_close(weights(shim_of(trained).network), tagging)
    torch.testing.assert_close(weights(shim_of(trained).network), live)


def step(nlp, optimizer, gradient):
    layer = shim_of(nlp).network.output
    layer.weight.grad = torch.tensor(gradient)
    model_of(nlp).finish_update(optimizer)
    return layer.weight.detach().numpy().copy()


@pytest.mark.parametrize("make", [Adam, RAdam, SGD])
def test_steps_equal_thincs_and_each_optimizer_has_its_own_moments(trained_path, make):
    nlp = spacy.load(trained_path, config={"components.reliable_ner.learn_rate_scale": 2.0})
    expected = shim_of(nlp).network.output.weight.detach().numpy().copy()
    pairs = [(make(0.01, L2=0.02), make(0.01, L2=0.02)) for _ in range(2)]
    gradients = np.random.default_rng(0).normal(size=(12, *expected.shape)).astype("f") / 100
    for n, gradient in enumerate(gradients):
        ours, theirs = pairs[n // 4 % 2]
        found = step(nlp, ours, gradient)
        expected = theirs((0, "weight"), expected, gradient.copy(), lr_scale=2.0)[0]
    # torch decays the weights before its step, and thinc after.
    np.testing.assert_allclose(found, expected, atol=5e-4)


def test_a_new_label_keeps_the_live_weights_their_gradient_and_their_moments():
    def run(grows):
        nlp = tiny_pipeline(model={"corpus_mentions": 0})
        examples = sample_examples(nlp)[:8]
        fit(nlp, examples, 3).update(examples[:2], sgd=False)
        if grows:
            nlp.get_pipe("reliable_ner").add_label("SHIP")
        nlp.get_pipe("reliable_ner").finish_update(nlp._optimizer)
        return weights(trainer_of(nlp).network), weights_of(nlp)

    for plain, grown in zip(run(False), run(True), strict=True):
        assert len(grown["output.bias"]) == len(plain["output.bias"]) + 4
        for name, value in plain.items():
            torch.testing.assert_close(grown[name][tuple(map(slice, value.shape))], value)


def test_the_architecture_in_the_manual_trains_tags_and_loads(test_texts, tmp_path):
    page = (ROOT / "docs" / "reference" / "python.md").read_text("utf-8")
    exec(re.search(r"```python\n([^`]*build_model[^`]*)```", page)[1], {})
    nlp = spacy.blank("en")
    model = {"@architectures": "my.DeeperTagger.v1", "hidden_width": TINY_MODEL["hidden_width"]}
    nlp.add_pipe("reliable_ner", config={"model": model, "first_phase_steps": 5})
    fit(nlp, sample_examples(nlp)[:24], 5).to_disk(tmp_path)
    found = confidences(nlp, test_texts[:3])
    assert len(found) > 10 and confidences(loaded := spacy.load(tmp_path), test_texts[:3]) == found
    set_network(loaded, {"extra.weight": np.zeros((48, 48), "f")})
    assert confidences(loaded, test_texts[:3]) != found
    loaded.update([marked(loaded, "The [Petrel SHIP] sank.")])
    assert type(predictor_of(loaded).network.module).__name__ == "DeeperTagger"


def test_another_kind_of_model_is_refused():
    spacy.registry.architectures.register("test.Linear.v1", func=lambda: Linear(2, 2))
    with pytest.raises(InputError, match="build_model"):
        spacy.blank("en").add_pipe(
            "reliable_ner", config={"model": {"@architectures": "test.Linear.v1"}}
        )


def test_the_error_before_initialising_spares_the_other_components():
    with pytest.raises(InputError, match=r"ner\.initialize\(.*nlp=nlp\)"):
        tiny_pipeline()("Hello")


@pytest.mark.parametrize("spans_key", [None, "names"])
def test_a_second_run_keeps_the_confidence_and_the_evidence(trained, test_texts, spans_key):
    ner = trained.get_pipe("reliable_ner")
    ner.spans_key = spans_key
    doc = trained(test_texts[0])
    before = doc._.ner_confidence, doc._.supporting_sentences, len(doc.user_data)
    assert all(before) and ner(doc) is doc
    assert (doc._.ner_confidence, doc._.supporting_sentences, len(doc.user_data)) == before
