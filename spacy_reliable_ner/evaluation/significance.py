"""How far chance could move an F1, or the difference between two taggers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from .matching import Matching

TRIALS_AT_ONCE = 500
_PASSAGES = 30  # A bootstrap needs about this many units, however few the documents are.


def paired_test(
    counts: Sequence[Sequence[int]],
    other_counts: Sequence[Sequence[int]],
    *,
    trials: int = 10_000,
    seed: int = 0,
) -> dict[str, Any]:
    """Compare two lists of (tp, fp, fn), which describe the same documents in the same order.

    `p_value` comes from a two-sided approximate randomisation test, which swaps the taggers'
    results on each document with probability 1/2. `interval` is the 95% paired bootstrap
    interval of `difference`, the first F1 less the other. Documents are the unit of both,
    because errors within a document are not independent.
    """
    if trials < 1:
        raise InputError(f"trials is {trials}. Give 1 or more.")
    # Documents with equal counts are interchangeable, so each kind needs only one draw.
    kinds, sizes = np.unique(_paired(counts, other_counts), axis=0, return_counts=True)
    totals = sizes @ kinds
    observed = float(_difference(totals))
    swap = np.roll(kinds, 3, axis=1) - kinds

    random = np.random.default_rng(seed)
    as_extreme, resampled = 0, []
    for done in range(0, trials, TRIALS_AT_ONCE):
        batch = min(TRIALS_AT_ONCE, trials - done)
        swapped = random.binomial(sizes, 0.5, size=(batch, len(sizes)))
        shuffled = _difference(totals + swapped @ swap)
        as_extreme += int((np.abs(shuffled) >= abs(observed) - 1e-12).sum())
        drawn = random.multinomial(sizes.sum(), sizes / sizes.sum(), size=batch)
        resampled.append(_difference(drawn @ kinds))
    return {
        "f": float(_f1(totals[:3])),
        "other_f": float(_f1(totals[3:])),
        "difference": observed,
        "p_value": (as_extreme + 1) / (trials + 1),
        "interval": np.quantile(np.concatenate(resampled), [0.025, 0.975]).tolist(),
        "documents": len(counts),
        "trials": trials,
        "seed": seed,
    }


def f1_interval(counts: Sequence[Sequence[int]]) -> list[float]:
    """The 95% bootstrap interval of the F1 of these (tp, fp, fn)."""
    return paired_test(counts, [(0, 0, tp + fn) for tp, _, fn in counts])["interval"]


def passage_counts(matchings: Sequence[Matching]) -> list[list[int]]:
    """The (tp, fp, fn) of each document, or of each passage of one that is much of the data."""
    size = sum(len(matching.text) for matching in matchings) // _PASSAGES + 1
    counts = []
    for matching in matchings:
        own = np.zeros((len(matching.text) // size + 1, 3), dtype=int)
        for entity in {*matching.gold, *matching.predicted}:
            kind = 0 if entity in matching.correct else 2 if matching.has(entity) else 1
            own[entity.start // size, kind] += 1
        counts += own.tolist()
    return counts


def _paired(counts: Sequence[Sequence[int]], other: Sequence[Sequence[int]]) -> np.ndarray:
    """Both taggers' counts side by side, (documents, 6)."""
    if len(counts) != len(other) or not len(counts):
        raise InputError(
            f"The counts cover {len(counts)} and {len(other)} documents. "
            "Score both taggers on the same documents, at least one."
        )
    for number, (first, second) in enumerate(zip(counts, other, strict=True), start=1):
        if any(len(row) != 3 or any(n < 0 or n != int(n) for n in row) for row in (first, second)):
            raise InputError(
                f"Document {number} has the counts {first} and {second}. "
                "Give three whole numbers for each: (tp, fp, fn)."
            )
        if first[0] + first[2] != second[0] + second[2]:
            raise InputError(
                f"Document {number} has {first[0] + first[2]} gold entities in one list and "
                f"{second[0] + second[2]} in the other. Score both taggers on the same "
                "documents in the same order, and give (tp, fp, fn)."
            )
    return np.hstack([counts, other]).astype(np.int64)


def _f1(counts: np.ndarray) -> np.ndarray:
    tp = counts[..., 0]
    return 2 * tp / np.maximum(tp + counts.sum(axis=-1), 1)


def _difference(totals: np.ndarray) -> np.ndarray:
    return _f1(totals[..., :3]) - _f1(totals[..., 3:])
