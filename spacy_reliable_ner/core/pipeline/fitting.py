"""Training a config from Python: the one loop behind `train`, `distill` and `audit`."""

import itertools
import logging
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spacy import util
from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.tokens import Doc
from spacy.training import Example
from spacy.training.loop import train_while_improving
from spacy.vocab import Vocab
from thinc.api import Config, get_current_ops, set_gpu_allocator
from tqdm import tqdm

from ...errors import InputError
from .component import ReliableNER
from .lookup import find_taggers


def read_config(config: Config | str | Path) -> tuple[Config, Language, ReliableNER]:
    """A user's config with its defaults filled in, its untrained pipeline, and its one tagger."""
    name = "The config" if isinstance(config, Config) else str(config)
    try:
        loaded = config if isinstance(config, Config) else util.load_config(config)
        nlp = util.load_model_from_config(loaded, auto_fill=True)
    except InputError:
        raise
    except Exception as error:  # The parser and each registered function have their own.
        raise InputError(
            f"{name} is no training config. Write one with `reliable-ner init-config`. "
            f"spaCy says: {error}"
        ) from error
    taggers = list(find_taggers(nlp).values())
    if len(taggers) != 1:
        raise InputError(f"{name} has {len(taggers)} reliable_ner components. Give it one.")
    if taggers[0].name in (sourced := util.get_sourced_components(loaded)):
        raise InputError(
            f"{name} takes its reliable_ner from a trained pipeline, which may have learnt the "
            "data that it would be judged on. Give the component a factory, as `reliable-ner "
            "init-config` does."
        )
    filled = nlp.config.copy()
    filled["components"].update(sourced)  # A pipeline's own config forgets its sources.
    return filled, nlp, taggers[0]


def initialized(
    config: Config,
    examples: Callable[[Language], Iterable[Example]],
    vocab: Vocab | bool = True,
) -> Language:
    """A new pipeline, initialised as `spacy train` does it: with the config's seed and GPU
    allocator, and but for its frozen or sourced components."""
    training = config.interpolate()["training"]
    if training["gpu_allocator"] and get_current_ops().name == "cupy":
        set_gpu_allocator(training["gpu_allocator"])
    nlp = util.load_model_from_config(config, vocab=vocab, auto_fill=True)
    util.fix_random_seed(training["seed"] or 0)
    skipped = {*training["frozen_components"], *util.get_sourced_components(config)}
    with nlp.select_pipes(disable=list(skipped)):
        nlp.initialize(lambda: examples(nlp))
    return nlp


def train_steps(
    nlp: Language, epochs: Iterable[list[Example]], description: str | None, done: int = 0
) -> Iterator[int]:
    """Train up to the config's `max_steps`, and yield each step's number, from `done` + 1.

    A terminal shows a progress bar, if there is a `description`. Whenever the config's
    `eval_frequency` is due, and at the end, the pipeline has the optimizer's averaged weights.
    """
    section = nlp.config.interpolate()["training"]
    training: dict[str, Any] = util.registry.resolve(section, schema=ConfigSchemaTraining)
    optimizer, steps = training["optimizer"], training["max_steps"]
    for _ in range(done):
        optimizer.step_schedules()
    updates = train_while_improving(
        nlp,
        optimizer,
        ((n, batch) for n, epoch in enumerate(epochs) for batch in training["batcher"](epoch)),
        lambda: (0.0, {}),
        dropout=training["dropout"],
        eval_frequency=steps,
        accumulate_gradient=training["accumulate_gradient"],
        patience=0,
        max_steps=0,
        exclude=training["frozen_components"],
        annotating_components=training["annotating_components"],
        before_update=training["before_update"],
    )
    hidden = None if description else True  # None hides the bar where it is redirected.
    for step in tqdm(range(done + 1, steps + 1), description, steps, initial=done, disable=hidden):
        next(updates)
        if step % training["eval_frequency"] and step < steps or not optimizer.averages:
            yield step
            continue
        with nlp.use_params(optimizer.averages):
            yield step
            averaged = nlp.to_bytes(exclude=["vocab"]) if step == steps else None
        if averaged:
            nlp.from_bytes(averaged, exclude=["vocab"])


def start_fitting(
    config: Config,
    docs: Sequence[Doc],
    description: str | None,
    *,
    vocab: Vocab | bool = True,
    make_input: Callable[[Vocab, Doc], Doc] | None = None,
) -> tuple[Language, Iterator[int]]:
    """An initialised pipeline, and the `train_steps` that teach it the annotated Docs.

    It learns from their raw text, unless `make_input` makes another unlabelled Doc of each.
    """
    examples: list[Example] = []

    def make_examples(nlp: Language) -> list[Example]:
        nlp.max_length = max(nlp.max_length, *(len(doc.text) for doc in docs))
        for doc in docs[len(examples) :]:
            given = make_input(nlp.vocab, doc) if make_input else nlp.make_doc(doc.text)
            examples.append(Example(given, doc))
        return examples

    nlp = initialized(config, make_examples, vocab)
    rng = random.Random(config.interpolate()["training"]["seed"] or 0)
    epochs = (rng.sample(examples, len(examples)) for _ in itertools.count())
    return nlp, train_steps(nlp, epochs, description)


def fit(config: Config, docs: Sequence[Doc], description: str | None, **options: Any) -> Language:
    """Train a new pipeline for all of the config's `max_steps`. See `start_fitting`."""
    nlp, steps = start_fitting(config, docs, description, **options)
    for _ in steps:
        pass
    return nlp


@contextmanager
def quiet_about_data() -> Iterator[None]:
    """Hide what the component logs about its training data, for further runs on the same data."""
    logger = logging.getLogger("spacy.reliable_ner")
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before
