"""Fitting the temperature of a tagger's confidence on held-out data."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..core.pipeline.component import ReliableNER
from ..core.pipeline.lookup import tagger_of, until
from ..core.pipeline.predictions import by_doc
from ..errors import InputError
from .breakdowns import calibration_error
from .gold import gold_key
from .matching import Annotation, Entities, entity_of
from .prediction import check_length

TEMPERATURES = 2 ** np.linspace(-1, 2, 37)
# F1 gains from dropping an entity that is right less often than half of the F1.
THRESHOLD = 0.25

# A prediction's confidence at each temperature, and whether it is right.
Outcome = tuple[np.ndarray, bool]


class Calibration(NamedTuple):
    """A fitted temperature and threshold, and the calibration error without and with them."""

    temperature: float
    threshold: float
    entities: int
    error_before: float
    error_after: float

    def apply(self, ner: ReliableNER) -> None:
        """Set them, but keep a `threshold` that the component has. Thresholds that were fitted
        for a precision or a recall are removed, since they hold for one temperature only."""
        ner.predictor = replace(ner.predictor, temperature=self.temperature, thresholds=None)
        ner.threshold = ner.threshold or self.threshold


def calibrate(nlp: Language, name: str, gold_docs: Iterable[Doc]) -> Calibration:
    """Give the component the temperature with the least calibration error on raw text, and a
    `threshold` that drops its least likely entities.

    Every path's score is divided by the temperature, so the best path stays the same
    and the confidence stays an exact probability of the CRF.
    """
    calibration = fit_calibration(list(outcomes(nlp, list(gold_docs), name)))
    calibration.apply(tagger_of(nlp, name))
    return calibration


def outcomes(nlp: Language, gold: Sequence[Doc], name: str | None = None) -> Iterator[Outcome]:
    """The outcome of each prediction that can be judged. The present temperature comes last."""
    ner = tagger_of(nlp, name)
    docs, spans_key = annotated_inputs(nlp, ner, gold)
    annotations = (Annotation(doc, spans_key) for doc in gold)
    temperatures = [*TEMPERATURES, ner.predictor.temperature]
    for batch in ner.batches(docs):
        own = [next(annotations) for _ in batch]
        if (scored := ner.run(batch)) is None:
            continue
        best = scored.best()
        table = [scored._replace(temperature=each).confidences(best) for each in temperatures]
        rows = iter(np.transpose(table))
        found = by_doc(batch, scored.tokens, best, ner.label_data)
        for annotation, spans in zip(own, found, strict=True):
            confidences = {entity_of(span): next(rows) for span, _ in spans}
            for entity in annotation.judged(Entities(confidences)):
                yield confidences[entity], annotation.has(entity)


def fit_calibration(held_out: Sequence[Outcome]) -> Calibration:
    """The calibration of one model, or of several that were trained alike."""
    if not held_out:
        raise InputError(
            "The model predicts no entity in the held-out data, so there is nothing to calibrate "
            "on. Give it more labelled data, or more time to train."
        )
    table, correct = map(np.array, zip(*held_out, strict=True))
    *errors, before = (calibration_error(column, correct) for column in table.T)
    # The binned error is jagged, so each temperature is judged with its neighbours.
    best = int(np.convolve(np.pad(errors, 2, "edge"), np.ones(5), "valid").argmin())
    threshold = round(min(THRESHOLD, float(correct.mean()) / 2), 2)
    return Calibration(float(TEMPERATURES[best]), threshold, len(correct), before, errors[best])


def annotated_inputs(
    nlp: Language, ner: ReliableNER, gold: Sequence[Doc]
) -> tuple[Iterator[Doc], str | None]:
    """The gold's raw text as `ner` would get it, and the span group to judge it by."""
    for number, doc in enumerate(gold, start=1):
        check_length(nlp, number, len(doc.text), "Split the document.")
    name = next(name for name, pipe in nlp.pipeline if pipe is ner)
    return until(nlp, name, (doc.text for doc in gold)), gold_key(gold, ner.spans_key)
