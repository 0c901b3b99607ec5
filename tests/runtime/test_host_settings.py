"""torch settings that the host program has made for its own models."""

from contextlib import contextmanager, nullcontext
from functools import partial

import pytest
import spacy
import torch

from tests.conftest import (
    confidences,
    fit,
    sample_examples,
    tiny_pipeline,
    weights_of,
)


@contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
        assert torch.get_default_dtype() == dtype
    finally:
        torch.set_default_dtype(torch.float32)


SETTINGS = {
    "float64": partial(default_dtype, torch.float64),
    "bfloat16": partial(default_dtype, torch.bfloat16),
    "autocast": partial(torch.autocast, "cpu"),
}


@pytest.mark.parametrize("name", SETTINGS)
def test_loading_tagging_and_fine_tuning_give_the_same(name, trained_path, test_texts):
    results = []
    for setting in (nullcontext, SETTINGS[name]):
        with setting():
            nlp = spacy.load(trained_path)
            before = confidences(nlp, test_texts[:2])
            gates = nlp.get_pipe("reliable_ner").inspect(nlp.make_doc("Ann sang"))
            fit(nlp, sample_examples(nlp)[:2], 1, optimizer=nlp.resume_training())
            results.append((before, gates, confidences(nlp, test_texts[:2])))
    assert results[0] == results[1] and results[0][0] != results[0][2]


@pytest.mark.parametrize("name", SETTINGS)
def test_a_new_network_with_a_tok2vec_layer_is_float32(name):
    embed = {"width": 8, "attrs": ["ORTH"], "rows": [50], "include_static_vectors": False}
    with SETTINGS[name]():
        nlp = tiny_pipeline(
            model={"tok2vec": {"@architectures": "spacy.MultiHashEmbed.v2", **embed}}
        )
        fit(nlp, sample_examples(nlp)[:2], 1).get_pipe("reliable_ner").add_label("NEW")
        scored = nlp.get_pipe("reliable_ner").run([nlp.make_doc("Ann sang")])
    assert scored.scores.dtype == "float32"
    assert {each.dtype for each in weights_of(nlp).values()} == {torch.float32}
