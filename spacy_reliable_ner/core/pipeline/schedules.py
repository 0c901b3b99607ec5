"""Fitting a config's number of steps and its learning rate to the size of a corpus."""

import math

from thinc.api import Config

from ..transformers import preset as transformer

REFERENCE_WORDS, REFERENCE_STEPS = 200_000, 6000  # A corpus of so many words gets so many steps.
_BATCH_WORDS, _FEWEST_STEPS = 400, 600
_SMALL_WORDS, _SMALL_LONGEST_WHOLE = 12_500, 600


def steps_for(words: int, reference_steps: int = REFERENCE_STEPS) -> float:
    """The steps that a tagger needs. They grow with the square root of the corpus's words."""
    return max(reference_steps * math.sqrt(words / REFERENCE_WORDS), _FEWEST_STEPS)


def fit_schedule(
    config: Config,
    words: int,
    steps: int | None = None,
    *,
    reference_steps: int = REFERENCE_STEPS,
) -> Config:
    """A copy of the config that trains on so many words, for `steps` or as long as they need.

    The learning rate falls as far as before, over the new steps. A config that counts epochs gets
    the steps that those take.
    `reference_steps` is what the config needs for `REFERENCE_WORDS`.
    """
    config, given = config.copy(), config.interpolate()["training"]
    training = config["training"]
    batcher, rate = training["batcher"], training["optimizer"]["learn_rate"]
    epochs = 0 if steps else max(given["max_epochs"], 0)
    if not (steps or epochs) and transformer.has_encoder(config):
        batcher["size"], steps = transformer.batch_size_and_steps(words)
    if words < _SMALL_WORDS and batcher["@batchers"].endswith("batch_by_pieces.v1"):
        # Whole documents would make every step several times as long as a batch.
        batcher["longest_whole"] = _SMALL_LONGEST_WHOLE

    length: float
    if epochs:
        size = batcher["size"] if isinstance(batcher.get("size"), int) else _BATCH_WORDS
        length = steps = math.ceil(epochs * words / size)
        every = math.ceil(steps / epochs)
    else:
        length = steps or steps_for(words, reference_steps)
        # A small corpus has a small development set, which should have few checkpoints to
        # choose from. Scoring an encoder can take as long as training it.
        evaluations = min(max(round(length / 500), 3), 20)
        evaluations = 2 if transformer.has_encoder(config) else evaluations
        every = math.ceil(length / evaluations) if steps else 50 * round(length / evaluations / 50)
        steps = steps or every * evaluations
        training["max_epochs"] = 0
        if training["patience"]:
            training["patience"] = every * max(evaluations // 2, 3)
    training.update(max_steps=steps, eval_frequency=every)

    old = given["optimizer"]["learn_rate"]
    if isinstance(rate, dict) and "compound" in rate:
        old_length = given["max_steps"] or REFERENCE_STEPS
        rate["compound"] = round(old["compound"] ** (old_length / length), 7)
    elif isinstance(rate, dict) and "warmup_steps" in rate:
        warmup = steps * old["warmup_steps"] // max(old["total_steps"], 1)
        rate.update(warmup_steps=warmup, total_steps=steps)
    return config
