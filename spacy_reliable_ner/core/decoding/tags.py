"""The BIOES tag set: tag 0 is O, and label `n` owns the four tags from `1 + 4n`."""

import numpy as np

OUTSIDE = 0
BEGIN, INSIDE, END, SINGLE = range(4)
# What lies before a token: nothing, a guessed sentence boundary, the end of a short line, or
# a boundary that was given. A name pays to cross each.
WITHIN, GUESSED, LINE, HARD = range(4)
JOIN_COSTS = (0.0, 2.0, 8.0, np.inf)
# A possible tag counts as at least exp(-150) times the token's best, so that a path
# which the constraints force can never underflow to probability zero.
FLOOR = -150.0


def count_tags(labels: int) -> int:
    """O, and four tags for each label."""
    return 1 + 4 * labels


def tag_of(label: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """The tags of tokens inside entities, given whether each is first and last in its own."""
    return 1 + 4 * label + np.where(first, np.where(last, SINGLE, BEGIN), INSIDE + last)


def label_of(tag: np.ndarray) -> np.ndarray:
    """The label of each tag, and -1 for O."""
    return (tag - 1) // 4


def may_start(tag: np.ndarray) -> np.ndarray:
    """Whether a tag needs no entity to be open before it. O counts as a single."""
    return ((tag - 1) % 4 == BEGIN) | ((tag - 1) % 4 == SINGLE)


def may_end(tag: np.ndarray) -> np.ndarray:
    """Whether a tag leaves no entity open."""
    return (tag - 1) % 4 >= END
