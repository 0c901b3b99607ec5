"""The manual's fine-tuning loop, on a saved pipeline of every preset."""

from statistics import median

import pytest
import spacy
from thinc.api import Adam, warmup_linear

from spacy_reliable_ner.core.pipeline.presets import PRESETS, make_config
from spacy_reliable_ner.core.training.warm_up import skip_stalled_warm_up
from tests.conftest import TINY_MODEL, marked
from tests.teaching.conftest import save_bert


@pytest.mark.filterwarnings("ignore:All or nearly all training Docs")
@pytest.mark.parametrize("preset", PRESETS)
def test_the_loop_lowers_the_loss(preset, tmp_path):
    encoder = str(save_bert(tmp_path / "bert")) if preset == "transformer" else None
    config = make_config("en", preset=preset, encoder=encoder)
    config["components"]["reliable_ner"]["model"].update(TINY_MODEL)
    nlp = spacy.util.load_model_from_config(config)
    examples = [marked(nlp, "[Ada Quill PER] met [Bram PER] in [Ghent LOC].")]
    nlp.initialize(lambda: examples)
    nlp.to_disk(tmp_path / "model")
    nlp = spacy.load(tmp_path / "model")
    before = encoder and nlp.get_pipe("transformer").model.to_bytes()
    optimizer = nlp.resume_training()
    losses = [nlp.update(examples, sgd=optimizer, drop=0.35)["reliable_ner"] for _ in range(25)]
    # Single steps stand out: made-up lines of codes add tokens, and the first phase has less loss.
    assert median(losses[-5:]) < 0.9 * median(losses[:5])
    assert not encoder or nlp.get_pipe("transformer").model.to_bytes() != before


@pytest.mark.parametrize("stepped", [True, False])
def test_only_a_warm_up_that_nobody_steps_is_skipped(stepped):
    optimizer, rates = Adam(warmup_linear(1.0, 4, 104)), []
    for _ in range(4):
        for tagger in range(2):
            skip_stalled_warm_up(optimizer, tagger)
        rates.append(optimizer.learn_rate)
        if stepped:
            optimizer.step_schedules()
    assert rates == ([0, 0.25, 0.5, 0.75] if stepped else [0, 0.99, 0.99, 0.99])
