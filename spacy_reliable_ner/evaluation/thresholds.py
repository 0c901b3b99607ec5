"""Fitting thresholds to a wanted precision or recall.

All labels share the cheapest threshold at which the lower bound of the whole data reaches the
target. A label gets a stricter one only while even its own upper bound falls short. Neither
depends on the other, so a higher target never gives a laxer threshold.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc

from ..core.pipeline.component import ReliableNER
from ..core.pipeline.lookup import tagger_of
from ..core.runtime.thresholds import Thresholds
from ..errors import InputError
from .breakdowns import precision_recall_f1
from .calibrate import annotated_inputs
from .matching import Entities, Matching, entity_of, match
from .sections import Section, percent

Z = 1.645  # The true share is above the lower bound 19 times in 20, and so below the upper.
# The thresholds that each goal tries, from the cheapest to the strictest.
STEPS = {
    "precision": np.append(0.0, 1 / (1 + np.exp(-np.linspace(-2, 7, 73)))),
    "recall": np.geomspace(0.5, 0.001, 55),
}


class Trial(NamedTuple):
    """A prediction, for precision; or a gold entity, for recall."""

    label: str
    name: str
    level: float  # the highest threshold that keeps the prediction, or covers the gold entity
    correct: bool = True


def check_targets(precision: float | None, recall: float | None) -> tuple[str, float]:
    """Refuse anything but one share between 0 and 1. Returns its name and its value."""
    given = [pair for pair in (("precision", precision), ("recall", recall)) if pair[1] is not None]
    if len(given) != 1:
        raise InputError("Give either a precision or a recall. One threshold cannot serve both.")
    goal, target = given[0]
    if not target or not 0 < target < 1:
        raise InputError(f"The target is {target}. Give a share below 1, such as 0.95.")
    return goal, target


def fit_thresholds(
    nlp: Language,
    name: str,
    gold: Sequence[Doc],
    *,
    precision: float | None = None,
    recall: float | None = None,
) -> dict[str, Any]:
    """Give the component the thresholds that reach the target on new text like `gold`.

    precision: drop entities, until this share of them is right.
    recall: add entities, until they wholly cover this share of the gold ones.
    Returns the `goal`, the `target`, the `thresholds`, and `measure` `before` and `after`.
    """
    goal, target = check_targets(precision, recall)
    ner = tagger_of(nlp, name)
    if recall:  # A threshold would drop the entities that are added for the recall.
        ner.threshold = 0.0
    ner.predictor = replace(ner.predictor, thresholds=None)
    matchings = tagged(nlp, ner, gold)
    trials = [trial for own in trials_by_doc(nlp, ner, matchings, goal) for trial in own]
    least = choose(trials, ner.labels, goal, target)
    ner.predictor = replace(ner.predictor, thresholds=Thresholds(least, adding=goal == "recall"))
    before, after = measure(matchings, goal), measure(tagged(nlp, ner, gold), goal)
    return {"goal": goal, "target": target, "thresholds": least, "before": before, "after": after}


def tagged(nlp: Language, ner: ReliableNER, gold: Sequence[Doc]) -> list[Matching]:
    """The gold beside what the pipeline has found once `ner` has run."""
    docs, spans_key = annotated_inputs(nlp, ner, gold)
    return match(gold, list(ner.pipe(docs)), spans_key, ner.spans_key)


def trials_by_doc(
    nlp: Language, ner: ReliableNER, matchings: Sequence[Matching], goal: str
) -> Iterator[list[Trial]]:
    """Each document's predictions, if the goal is precision, or else its gold entities."""
    if goal == "precision":
        yield from (_trials(matching, goal) for matching in matchings)
        return
    docs = annotated_inputs(nlp, ner, [each.doc for each in matchings])[0]
    for matching, found in zip(matchings, ner.candidates(docs, STEPS[goal][-1]), strict=True):
        probabilities = {entity_of(span): probability for span, probability in found}
        spans, trials = Entities(probabilities), []
        for entity in matching.gold:
            levels = (
                max(
                    (probabilities[s] for s in spans.touching(entity) if s.start <= n < s.end),
                    default=0.0,
                )
                for n in matching.bare(entity)
            )
            trials.append(Trial(entity.label, matching.name(entity), min(levels, default=1.0)))
        yield trials


def choose(
    trials: Sequence[Trial], labels: Sequence[str], goal: str, target: float
) -> dict[str, float]:
    """Each label's threshold. A target that is out of reach gets the one that comes nearest."""

    def first(shares: np.ndarray) -> int:
        return int(np.argmax(shares >= min(target, shares.max())))

    if not (trials := [trial for trial in trials if trial.label in labels]):
        raise InputError(
            f"The data has nothing to fit a {goal} on for any of the labels {', '.join(labels)}. "
            "Give labelled development data."
        )
    shares, names = _curve(trials, goal)
    shared, least = max(first(shares), first(wilson(shares, names)[0])), {}
    for label in labels:
        own = _curve([trial for trial in trials if trial.label == label], goal)
        least[label] = float(STEPS[goal][max(shared, first(wilson(*own)[1]))])
    return least


def wilson(share: Any, names: Any) -> tuple[Any, Any]:
    """Wilson's 90% interval of a share. The mentions of one name count as one trial."""
    centre, reach = names * share + Z**2 / 2, Z * np.sqrt(names * share * (1 - share) + Z**2 / 4)
    return (centre - reach) / (names + Z**2), (centre + reach) / (names + Z**2)


def measure(matchings: Sequence[Matching], goal: str) -> dict[str | None, dict[str, Any]]:
    """By label, and as None for all: `p`, `r`, `f`, `covered`, and the goal's `bounds`."""
    trials = {each: [t for m in matchings for t in _trials(m, each)] for each in STEPS}
    result = {}
    for label in {None, *(trial.label for own in trials.values() for trial in own)}:
        own = {each: [t for t in trials[each] if label in (None, t.label)] for each in STEPS}
        right = {each: sum(trial.correct for trial in own[each]) for each in STEPS}
        shares = {each: right[each] / max(len(own[each]), 1) for each in STEPS}
        tp, names = right["precision"], len({trial.name for trial in own[goal]})
        result[label] = {
            **precision_recall_f1(tp, len(own["precision"]) - tp, len(own["recall"]) - tp),
            "covered": shares["recall"],
            "bounds": tuple(map(float, wilson(shares[goal], names))),
            "names": names,
        }
    return result


def as_section(fitted: dict[str, Any]) -> Section:
    """The result of `fit_thresholds` as a table."""
    goal, target, rows = fitted["goal"], fitted["target"], []
    keys = {"Precision": "p", "Recall": "r"} | ({"Covered": "covered"} if goal == "recall" else {})
    for label in [*fitted["thresholds"], None]:
        before, after = (fitted[when].get(label, {}) for when in ("before", "after"))
        low, high = after.get("bounds", (0.0, 1.0))
        rows.append(
            [label or "(all)", f"{fitted['thresholds'][label]:.4f}" if label else ""]
            + [f"{percent(before.get(key))} > {percent(after.get(key))}" for key in keys.values()]
            + [f"{100 * low:.1f} to {100 * high:.1f}", f"{after.get('names', 0):,}"]
        )
    what = "precision" if goal == "precision" else "covered share"
    note = f"Before > after, on this data. The range is a 90% interval of the {what}."
    if goal == "recall":
        note += " A name is covered if entities of any label leave nothing of it to read."
    if fitted["after"][None]["bounds"][0] < target - 1e-9:
        note += (
            " NOT ASSURED: the model or the data falls short. It takes "
            f"{math.ceil(Z**2 * target / (1 - target))} distinct names with no error among them, "
            "and several times as many with a few."
        )
    header = ["Label", "Threshold", *keys, "Range", "Names"]
    return Section(f"Thresholds for a {goal} of {percent(target)}%", note, header, rows)


def _trials(matching: Matching, goal: str) -> list[Trial]:
    """As the pipeline stands. No threshold drops another component's entity."""
    if goal == "recall":
        return [Trial(e.label, matching.name(e), 1.0, not matching.bare(e)) for e in matching.gold]
    return [
        Trial(e.label, matching.name(e), matching.confidences.get(e, 1.0), e in matching.correct)
        for e in matching.predicted
    ]


def _curve(trials: Sequence[Trial], goal: str) -> tuple[np.ndarray, np.ndarray]:
    """At each step, the share that meets the goal, and the distinct names that it is a share of."""
    reached = np.array([trial.level for trial in trials]) >= STEPS[goal][:, None]
    counted = reached | (goal == "recall")
    good = reached & np.array([trial.correct for trial in trials], dtype=bool)
    ids = np.unique([trial.name for trial in trials], return_inverse=True)[1]
    names = np.array([len(np.unique(ids[row])) for row in counted])
    return good.sum(axis=1) / np.maximum(counted.sum(axis=1), 1), names
