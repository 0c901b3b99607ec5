"""Giving each suspect its probability of being a real mistake.

How much a model's doubt means depends on how good the model is, and so on the corpus. So mistakes
are planted in copies of the annotation, and a logistic regression learns to tell the suspects that
they cause from the corpus's own. The held-out probabilities serve for every copy, since no model
saw the labels that it judges.
"""

import random
from collections.abc import Sequence

import numpy as np

from ..evaluation.breakdowns import ERROR_KINDS
from ..evaluation.concordance import Concordance
from ..evaluation.disagreements import Row, make_row
from ..evaluation.matching import Annotation
from .folds import Guesses
from .planting import plant
from .suspects import Suspect, evidence, find_suspects

FOLDED_BELOW = 0.1
_PLANTED, _MOST_COPIES, _ROUNDS, _FOLDS = 400, 200, 3, 4
_CUTS = (0.05, 0.25, 0.5, 0.75)  # quantiles of the planted mistakes


def rank(annotations: Sequence[Annotation], guesses: Sequence[Guesses]) -> list[Row]:
    """A row for each suspect. Likely inconsistencies come first, and then the rest by score."""
    concordance = Concordance(annotations)
    if not (suspects := find_suspects(concordance, guesses)):
        return []
    own = [_describe(concordance, guesses, suspect) for suspect in suspects]
    scores = _probabilities(own, _planted(annotations, guesses, suspects))
    rows = []
    for suspect, score in zip(suspects, scores, strict=True):
        row = make_row(concordance, *suspect[:3], suspect.kind, score)
        rows.append(row | {"inconsistent": suspect.inconsistent, "folded": score < FOLDED_BELOW})
    return sorted(rows, key=lambda r: (not (r["inconsistent"] and r["score"] >= 0.5), -r["score"]))


def _describe(concordance: Concordance, guesses: Sequence[Guesses], suspect: Suspect) -> np.ndarray:
    """A flag for each kind, the evidence, and a weaker copy of that for its own kind alone."""
    shared = np.array(evidence(concordance, guesses[suspect.doc], suspect))
    kind = np.array([suspect.kind == each for each in ERROR_KINDS])
    return np.concatenate([kind, shared, np.outer(kind, shared / 2).ravel()])


def _planted(
    annotations: Sequence[Annotation], guesses: Sequence[Guesses], own: Sequence[Suspect]
) -> list[np.ndarray]:
    """The features of the new suspects that planted mistakes cause."""
    labels = sorted({entity.label for each in annotations for entity in each.gold})
    known, rng = {(suspect.doc, suspect.place) for suspect in own}, random.Random(0)
    features: list[np.ndarray] = []
    for _ in range(_MOST_COPIES):
        copies, places = zip(*(plant(each, labels, rng) for each in annotations), strict=True)
        concordance = Concordance(copies)
        features += [
            _describe(concordance, guesses, each)
            for each in find_suspects(concordance, guesses)
            if places[each.doc].touching(each.place) and (each.doc, each.place) not in known
        ]
        if len(features) >= _PLANTED:
            break
    return features


def _probabilities(own: list[np.ndarray], planted: list[np.ndarray]) -> list[float]:
    """How likely each of the corpus's own suspects is to be a mistake, given their features."""
    if not planted:
        return [0.5] * len(own)
    features = np.array([*own, *planted])
    is_planted = np.arange(len(features)) >= len(own)
    kinds, weights = features.T[: len(ERROR_KINDS)] > 0, np.ones(len(features))
    for _ in range(_ROUNDS):
        odds = _held_out_odds(features, is_planted, weights)
        count = sum(_count(odds[kind & ~is_planted], odds[kind & is_planted]) for kind in kinds)
        scores = _scale(odds[~is_planted], min(count + 0.5, 0.9 * len(own)))
        # The corpus's real mistakes are no examples of false alarms.
        weights[~is_planted] = 1 - scores
    return scores.tolist()


def _held_out_odds(features: np.ndarray, is_planted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Log odds of being planted. A regression that had seen a suspect would explain it away."""
    from sklearn.linear_model import LogisticRegression

    odds, folds = np.zeros(len(features)), np.arange(len(features)) % _FOLDS
    for held_out in (folds == number for number in range(_FOLDS)):
        seen = np.where(held_out, 1e-6, weights)  # Not 0, so that both classes always remain.
        model = LogisticRegression(max_iter=500).fit(features, is_planted, sample_weight=seen)
        found = model.decision_function(features)
        odds[held_out] = found[held_out] - np.median(found[is_planted])
    return odds


def _scale(odds: np.ndarray, total: float) -> np.ndarray:
    """Probabilities from log odds, which are shifted so that they add up to `total`."""
    from scipy.optimize import brentq
    from scipy.special import expit

    return expit(odds + brentq(lambda shift: expit(odds + shift).sum() - total, -100, 100))


def _count(own: np.ndarray, planted: np.ndarray) -> float:
    """Estimate how many of the corpus's suspects of one kind are mistakes, from their log odds.

    If 6 of them rank with the top half of the planted mistakes, it has 12 at most. Of several such
    cuts, the one with the lowest upper bound has the fewest false alarms.
    """
    if not len(planted):
        return 0.0
    cuts = np.quantile(planted, _CUTS) - 1e-9
    found, shares = (own[:, None] > cuts).sum(axis=0), (planted[:, None] > cuts).mean(axis=0)
    best = np.argmin((found + 1 + np.sqrt(found)) / shares)
    return found[best] / shares[best]
