"""What the index stores of a voter: its tag probabilities or, for a lean network, its likeliest
labels and then their probabilities. O counts as a label, and comes first."""

import numpy as np

from ..decoding.tags import count_tags
from ..sizes import Shape

LIKELIEST = 8


def ballot_width(shape: Shape) -> int:
    """How many numbers the index stores for each voter."""
    return shape.layers * (2 * LIKELIEST if shape.lean else count_tags(shape.labels))


def ballots(probabilities: np.ndarray, shape: Shape) -> np.ndarray:
    """What the index stores of (voters, tags * layers) probabilities."""
    if not shape.lean:
        return probabilities
    shares = _by_label(probabilities, shape)
    labels = np.argpartition(-shares, LIKELIEST, axis=1)[:, :LIKELIEST]
    both = np.hstack([labels, np.take_along_axis(shares, labels, axis=1)], dtype=np.float32)
    return both.reshape(-1, ballot_width(shape))


def tally(cast: np.ndarray, weights: np.ndarray, shape: Shape) -> np.ndarray:
    """(queries, 1 + labels, layers), from (queries, voters, width) ballots and their weights."""
    if not shape.lean:
        return _by_label(np.einsum("qm,qmt->qt", weights, cast), shape)
    labels, shares = np.split(cast.reshape(*weights.shape, 2 * LIKELIEST, shape.layers), 2, axis=2)
    totals = np.zeros((len(cast), 1 + shape.labels, shape.layers), dtype=np.float32)
    cells = np.arange(len(cast))[:, None, None, None], labels.astype(int), np.arange(shape.layers)
    np.add.at(totals, cells, shares * weights[..., None, None])
    return totals


def _by_label(probabilities: np.ndarray, shape: Shape) -> np.ndarray:
    by_tag = probabilities.reshape(-1, count_tags(shape.labels), shape.layers)
    names = sum(by_tag[:, place::4] for place in range(1, 5))
    return np.hstack([by_tag[:, :1], names])
