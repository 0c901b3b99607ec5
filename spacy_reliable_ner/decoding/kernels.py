"""The lattice's loops over tokens, compiled by numba.

A name may cross a guessed boundary, so a whole document is one chain, and NumPy would spend its
time between the steps. The chain starts and ends at O, across a hard gap.

emissions: (tokens, tags). gaps: (tokens,). moves: (gaps, from, to).
Plain loops stand in for array methods, which take numba seconds to compile.
"""

import numpy as np

from .compiling import compiled
from .tags import FLOOR, HARD, OUTSIDE


@compiled
def below_peaks(scores: np.ndarray, temperature: float) -> tuple[np.ndarray, np.ndarray]:
    """Each score less its token's highest, over the temperature; and those highest scores."""
    lowered, peaks = np.empty(scores.shape), np.full(len(scores), -np.inf)
    for n in range(len(scores)):
        for tag in range(scores.shape[1]):
            peaks[n] = max(peaks[n], scores[n, tag])
        for tag in range(scores.shape[1]):
            value = (scores[n, tag] - peaks[n]) / temperature
            lowered[n, tag] = max(value, FLOOR) if value > -np.inf else value
    return lowered, peaks


@compiled
def forward_backward(
    emissions: np.ndarray, gaps: np.ndarray, moves: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scaled sums over exponentiated scores, and each token's scale.

    The emissions are divided by the scales in place.
    """
    count, tags = emissions.shape
    forward, backward, scales = np.zeros((count, tags)), np.zeros((count, tags)), np.zeros(count)
    for n in range(count):
        for a in range(tags):
            before = forward[n - 1, a] if n else 1.0 * (a == OUTSIDE)
            if before:
                for b in range(tags):
                    forward[n, b] += before * moves[gaps[n], a, b]
        for b in range(tags):
            if gaps[(n + 1) % count] == HARD and not moves[HARD, b, OUTSIDE]:
                emissions[n, b] = 0
            scales[n] += forward[n, b] * emissions[n, b]
        for b in range(tags):
            emissions[n, b] /= scales[n]
            forward[n, b] *= emissions[n, b]
    reverse = np.empty(moves.shape)
    for gap in range(len(moves)):
        for a in range(tags):
            for b in range(tags):
                reverse[gap, b, a] = moves[gap, a, b]
    for n in range(count - 1, -1, -1):
        gap = gaps[(n + 1) % count]
        for b in range(tags):
            after = (
                1.0 * (b == OUTSIDE) if gap == HARD else emissions[n + 1, b] * backward[n + 1, b]
            )
            if after:
                for a in range(tags):
                    backward[n, a] += after * reverse[gap, b, a]
    return forward, backward, scales


@compiled
def viterbi(emissions: np.ndarray, gaps: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The best path's tags."""
    count, tags = emissions.shape
    best, peak = np.full((count, tags), -np.inf), 0.0
    for n in range(count):
        for a in range(tags):
            before = best[n - 1, a] - peak if n else 0.0 if a == OUTSIDE else -np.inf
            if before > -np.inf:
                for b in range(tags):
                    best[n, b] = max(best[n, b], before + moves[gaps[n], a, b])
        peak = -np.inf
        for b in range(tags):
            best[n, b] += emissions[n, b]
            peak = max(peak, best[n, b])
    path = np.zeros(count, dtype=np.int64)
    after = OUTSIDE
    for n in range(count - 1, -1, -1):
        peak = -np.inf
        for a in range(tags):
            score = best[n, a] + moves[gaps[(n + 1) % count], a, after]
            if score > peak:
                peak, path[n] = score, a
        after = path[n]
    return path


@compiled
def pair_sums(leaving: np.ndarray, arriving: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """(gaps, from, to): the sum of each token's `arriving` times the `leaving` before it."""
    count, tags = leaving.shape
    sums = np.zeros((HARD + 1, tags, tags))
    for n in range(1, count):
        for a in range(tags):
            if leaving[n - 1, a]:
                for b in range(tags):
                    sums[gaps[n], a, b] += leaving[n - 1, a] * arriving[n, b]
    return sums
