"""Each value's neighbours. On a sentence, `np.roll` and `np.diff` take ten times as long."""

import numpy as np


def preceding(values: np.ndarray, first: object = 0) -> np.ndarray:
    """The value before each, with `first` before the first."""
    moved = np.empty_like(values)
    moved[:1], moved[1:] = first, values[:-1]
    return moved


def following(values: np.ndarray, last: object = 0) -> np.ndarray:
    """The value after each, with `last` after the last."""
    moved = np.empty_like(values)
    moved[:-1], moved[-1:] = values[1:], last
    return moved


def changes(values: np.ndarray) -> np.ndarray:
    """Whether each value starts a run of equal ones."""
    changed = np.empty(len(values), dtype=bool)
    changed[:1], changed[1:] = True, values[1:] != values[:-1]
    return changed
