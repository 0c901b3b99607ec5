"""Which models `train` trains on which data, and how long that takes."""

import itertools
import math
import statistics
from time import monotonic
from typing import NamedTuple

from spacy.tokens import Doc
from thinc.api import Config

from ..annotating.folds import FOLDS, Part, divide, others
from ..bulk.driver import say
from ..core.pipeline.fitting import start_fitting
from ..core.pipeline.schedules import fit_schedule, steps_for
from ..core.words.hub import HubModel
from ..errors import InputError
from .model_card import hub_models

ENOUGH_ENTITIES = 3000  # A tenth of them gives a temperature, and F1 to about 2 points.
_TIMED_STEPS = 6
_FEWEST_STEPS, _LEAST_SHARE = 200, 1 / 6  # With less than both, a model may find no entity.
_MARGIN = 1.25  # on the time of the steps, for scoring, calibrating and saving


class Split(NamedTuple):
    """Data for a model to learn, and other data to score it on."""

    train: list[Doc]
    held_out: list[Part]


class Plan(NamedTuple):
    """The data of each model. A split whose `train` is the plan's scores the delivered model."""

    train: list[Doc]  # for the delivered model
    splits: list[Split]
    half: list[Part]  # of the first split's training data, to learn whether more would help
    held_out: str  # what is scored, in words
    encoder: bool

    @property
    def half_share(self) -> float:
        """The `share` for the model of `half`. A small model needs about as many steps for half
        the data, and with fewer, its lack of training would pass for a lack of labels."""
        docs, whole = [part.reference for part in self.half], self.splits[0].train
        if self.encoder or not docs:
            return self.share(docs)
        needed = [steps_for(sum(map(len, each))) for each in (docs, whole)]
        return self.share(whole) * needed[0] / needed[1]

    def share(self, docs: list[Doc]) -> float:
        """The share of the delivered model's steps for a model of `docs`: as many epochs, but
        half as many in cross-validation, whose models only score and calibrate."""
        epochs = 0.5 if len(self.splits) > 1 and docs is not self.train else 1
        return epochs * sum(map(len, docs)) / sum(map(len, self.train))


def plan_runs(docs: list[Doc], dev: list[Doc], *, encoder: bool, teacher: bool) -> Plan:
    """Score on `dev`, by cross-validation, or on one fold if that is enough or more are slow."""
    large = sum(len(doc.ents) for doc in docs) >= ENOUGH_ENTITIES
    if dev:
        splits = [Split(docs, [Part(n, doc[:], doc) for n, doc in enumerate(dev)])]
        held_out = "the development data"
    else:
        folds = divide(docs, count := 10 if large else 5 if teacher else FOLDS)
        splits = [Split(others(folds, fold), fold) for fold in folds]
        held_out = (
            f"each of {count} folds, from a model that was trained briefly on the others. The "
            "pipeline itself has learnt more, and is likely to score higher"
        )
        if large or teacher or encoder:
            splits, held_out = [_most_typical(splits)], f"one part in {count} of the data"
            if encoder:
                held_out += ", from a model that was trained on the rest"
            else:
                docs = splits[0].train
    try:
        half = [] if teacher else divide(splits[0].train, 2)[0]
    except InputError:  # There is a single sentence.
        half = []
    return Plan(docs, splits, half, held_out, encoder)


def _most_typical(splits: list[Split]) -> Split:
    """Folds have as many words as each other, but one may have too few entities to score on."""
    counts = [sum(len(part.reference.ents) for part in split.held_out) for split in splits]
    gaps = [abs(count - statistics.mean(counts)) for count in counts]
    return splits[gaps.index(min(gaps))]


def with_time_estimate(config: Config, plan: Plan, minutes: float | None) -> Config:
    """Time a few steps, and say how long the plan will take. Returns the config, with fewer
    steps if they would take more than `minutes`."""
    words, steps = sum(map(len, plan.train)), config.interpolate()["training"]["max_steps"]
    runs = [1, *(plan.share(each.train) for each in plan.splits if each.train is not plan.train)]
    runs += [plan.half_share] if plan.half else []
    if pretrains := config["initialize"]["after_init"]:
        say("Pretraining first. An estimate of the time follows.")
    started = monotonic()
    _, trial = start_fitting(fit_schedule(config, words, _TIMED_STEPS), plan.train, None)
    ticks = [monotonic(), *(monotonic() for _ in trial)]
    step = statistics.median(end - start for start, end in itertools.pairwise(ticks))
    # Every model is initialised as this one was, but pretraining is done only once.
    set_up = 0 if pretrains else (ticks[0] - started) * len(runs)
    fixed, each = ticks[-1] - started + set_up, _MARGIN * step * sum(runs)
    if minutes and fixed + each * steps > 60 * minutes:
        fewest = min(_FEWEST_STEPS, math.ceil(steps * _LEAST_SHARE))
        if (fitting := int((60 * minutes - fixed) / each)) < fewest:
            least = math.ceil((fixed + each * fewest) / 6) / 10
            raise InputError(f"--minutes {minutes:g} is too short. Give at least {least:g}.")
        say(f"The full schedule has {steps:,} steps, of which {fitting:,} fit into --minutes.")
        config, steps = fit_schedule(config, words, fitting), fitting
    say(
        f"Training {len(runs)} models of up to {steps:,} steps on {words:,} words will take "
        f"about {max((fixed + each * steps) / 60, 0.1):.1f} minutes."
    )
    return config


def announce_downloads(config: Config) -> None:
    """Say which Hugging Face models the config will download, before it does."""
    for name in filter(None, hub_models(config).values()):
        if (size := HubModel(name).download_size()) != 0:
            say(f"Downloading {name}{f' ({size / 1e6:,.0f} MB)' if size else ''}.")
