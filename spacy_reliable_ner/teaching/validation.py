"""Training the models of a plan, and scoring and calibrating on what they did not learn."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import Config

from ..annotating.folds import Part
from ..core.pipeline.fitting import fit, quiet_about_data
from ..core.pipeline.lookup import tagger_of
from ..core.pipeline.schedules import fit_schedule
from ..evaluation.calibrate import TEMPERATURES, fit_calibration, outcomes
from ..evaluation.gold import gold_key
from ..evaluation.matching import Matching, match
from ..evaluation.prediction import Mode, joined_docs, output_key, timed_predict
from ..evaluation.scores import summarize
from ..evaluation.significance import f1_interval, paired_test, passage_counts
from .planning import Plan

_SAMPLE_WORDS = 20_000  # of a model's training data, to see how sure it is of that
# A temperature that is fitted on a few documents is unreliable, so an encoder's is averaged with a
# prior, which weighs as much as PRIOR_ENTITIES held-out entities. The prior lies between the best
# temperatures on two development sets, 2.0 and 2.4.
ENCODER_TEMPERATURE, PRIOR_ENTITIES = 2.2, 150


def train_runs(config: Config, plan: Plan) -> tuple[Language, list[Language], Language | None]:
    """The model to deliver, the model of each split, and that of half the data."""
    steps = config.interpolate()["training"]["max_steps"]
    vocab: Vocab | bool = True

    def trained(docs: list[Doc], share: float, description: str) -> Language:
        nonlocal vocab  # They share their word vectors.
        own = fit_schedule(config, sum(map(len, docs)), math.ceil(steps * share))
        nlp = fit(own, docs, description, vocab=vocab)
        vocab = nlp.vocab
        return nlp

    with quiet_about_data():
        nlp = fit(config, plan.train, "Training")
        models = [
            nlp
            if split.train is plan.train
            else trained(split.train, plan.share(split.train), f"Fold {number}")
            for number, split in enumerate(plan.splits, start=1)
        ]
        half = [part.reference for part in plan.half]
        return nlp, models, trained(half, plan.half_share, "Half of the data") if half else None


def score_and_calibrate(
    nlp: Language, models: list[Language], half: Language | None, plan: Plan
) -> tuple[dict[str, Any], list[Matching]]:
    """Calibrate `nlp` on all that the splits' `models` did not learn, and report on that."""
    held_out = [[part.reference for part in split.held_out] for split in plan.splits]
    pairs = list(zip(models, held_out, strict=True))
    calibration = fit_calibration([each for pair in pairs for each in outcomes(*pair)])
    for model in filter(None, (*models, half)):
        calibration.apply(tagger_of(model))
    temperature = calibration.temperature
    if nlp not in models:
        learnt = [(model, split.train) for model, split in zip(models, plan.splits, strict=True)]
        temperature = carried_temperature(temperature, learnt, nlp, plan.train)
    if plan.encoder:
        weight = PRIOR_ENTITIES / (PRIOR_ENTITIES + calibration.entities)
        temperature *= (ENCODER_TEMPERATURE / temperature) ** weight
    calibration._replace(temperature=temperature).apply(tagger_of(nlp))

    runs = [timed_predict(model, docs, Mode()) for model, docs in pairs]
    gold, predicted = list(itertools.chain(*held_out)), [doc for docs, _ in runs for doc in docs]
    keys = gold_key(gold, output_key(nlp)), output_key(nlp)
    gain = None
    if half:
        learnt_by_half = {id(part.span.doc) for part in plan.half}
        unseen = [n for n, doc in enumerate(gold) if id(doc) not in learnt_by_half]
        docs = [gold[n] for n in unseen]
        answers = [predicted[n] for n in unseen], timed_predict(half, docs, Mode())[0]
        test = paired_test(*(passage_counts(match(docs, each, *keys)) for each in answers))
        gain = {key: test[key] for key in ("difference", "interval")}
    if len(plan.splits) > 1:
        parts = [part for split in plan.splits for part in split.held_out]
        gold, predicted = plan.train, _whole_docs(parts, predicted)
    matchings = match(gold, predicted, *keys)
    return {
        **summarize(matchings, plan.splits[0].train if len(models) == 1 else None, keys[0]),
        "interval": f1_interval(passage_counts(matchings)),
        "gain_from_doubling": gain,
        "mode": asdict(Mode()),
        "held_out": plan.held_out,
        "speed": sum(map(len, gold)) / sum(seconds for _, seconds in runs),
    }, matchings


def carried_temperature(
    fitted: float, models: Sequence[tuple[Language, list[Doc]]], nlp: Language, docs: list[Doc]
) -> float:
    """The temperature for `nlp`, which learnt `docs`, from the one that was `fitted` for other
    models, each with its training data. A model of more data has scores of another scale.

    This finds the temperature at which `nlp` has the same mean confidence on its training data as
    the other models have on theirs. On three development sets, that corrects `fitted` about twice
    as much as is needed, so the result is the geometric mean of the two temperatures.
    """
    own, *others = (
        [row for row, _ in outcomes(model, first_words(learnt, _SAMPLE_WORDS))]
        for model, learnt in [(nlp, docs), *models]
    )
    if not own or not (theirs := [row[-1] for rows in others for row in rows]):
        return fitted
    gaps = np.abs(np.mean(own, axis=0)[:-1] - np.mean(theirs))
    return math.sqrt(fitted * TEMPERATURES[gaps.argmin()])


def first_words(docs: list[Doc], words: int) -> list[Doc]:
    """The first Docs that have so many words together."""
    return docs[: 1 + sum(total < words for total in itertools.accumulate(map(len, docs)))]


def _whole_docs(parts: list[Part], predicted: list[Doc]) -> list[Doc]:
    """Join the parts' predictions, so that the report places each error in the user's document."""
    order = sorted(range(len(parts)), key=lambda n: (parts[n].number, parts[n].span.start))
    groups = itertools.groupby(order, lambda n: parts[n].number)
    return [joined_docs([predicted[n] for n in group]) for _, group in groups]
