"""The lattice's loops over tokens, compiled by numba.

A name may cross a guessed boundary, so a whole document is one chain, and NumPy would spend its
time between the steps. The chain starts and ends at O, across a hard gap.

emissions: (tokens, tags). gaps: (tokens,). `sources`, `bounds` and `scores` are those of `Moves`,
and `factors` are its scores exponentiated. The shared state's number is `tags`.
Plain loops stand in for array methods, which take numba seconds to compile.
"""

from typing import Any

import numba
import numpy as np

from .compiling import compiled
from .tags import BEGIN, END, FLOOR, HARD, INSIDE, OUTSIDE, SINGLE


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


@numba.njit(forceinline=True)
def _reaching(
    before: np.ndarray, sources: np.ndarray, first: int, stop: int, factors: np.ndarray, gap: int
) -> float:
    total = 0.0
    for move in range(first, stop):
        total += before[sources[move]] * factors[gap, move]
    return total


@compiled
def forward_backward(
    emissions: np.ndarray,
    gaps: np.ndarray,
    sources: np.ndarray,
    bounds: np.ndarray,
    factors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scaled sums over exponentiated scores, and each token's scale.

    The emissions are divided by the scales in place.
    """
    count, tags = emissions.shape
    forward, backward, scales = np.empty((count, tags)), np.empty((count, tags)), np.empty(count)
    states = np.zeros(tags + 1)
    states[OUTSIDE] = 1
    for n in range(count):
        gap, scale = gaps[n], 0.0
        if gaps[(n + 1) % count] == HARD:
            for b in range(1, tags, 4):
                emissions[n, b + BEGIN] = emissions[n, b + INSIDE] = 0
        states[tags] = _reaching(states, sources, bounds[tags], bounds[tags + 1], factors, gap)
        for b in range(tags):
            total = _reaching(states, sources, bounds[b], bounds[b + 1], factors, gap)
            forward[n, b] = total
            scale += total * emissions[n, b]
        scales[n] = scale
        for b in range(tags):
            emissions[n, b] /= scale
            states[b] = forward[n, b] = forward[n, b] * emissions[n, b]
    for n in range(count - 1, -1, -1):
        gap = gaps[(n + 1) % count]
        for a in range(tags + 1):
            states[a] = 0
        for b in range(1 if gap == HARD else tags + 1):  # O comes first.
            if gap == HARD:
                after: Any = 1.0
            else:
                after = emissions[n + 1, b] * backward[n + 1, b] if b < tags else states[tags]
            if after:
                for move in range(bounds[b], bounds[b + 1]):
                    states[sources[move]] += after * factors[gap, move]
        for a in range(tags):
            backward[n, a] = states[a]
    return forward, backward, scales


@numba.njit(forceinline=True)
def _best_source(
    best: np.ndarray,
    n: int,
    sources: np.ndarray,
    first: int,
    stop: int,
    scores: np.ndarray,
    gap: int,
) -> tuple[float, Any]:
    peak, source = -np.inf, np.uint64(OUTSIDE)
    for move in range(first, stop):
        score = best[n, sources[move]] + scores[gap, move]
        if score > peak:
            peak, source = score, sources[move]
    return peak, np.int64(source)


@compiled
def viterbi(
    emissions: np.ndarray,
    gaps: np.ndarray,
    sources: np.ndarray,
    bounds: np.ndarray,
    scores: np.ndarray,
) -> np.ndarray:
    """The best path's tags."""
    count, tags = emissions.shape
    best = np.empty((count + 1, tags + 1))  # Row n has the states before token n.
    for a in range(tags):
        best[0, a] = 0.0 if a == OUTSIDE else -np.inf
    for n in range(count):
        gap, peak = gaps[n], -np.inf
        best[n, tags] = _best_source(best, n, sources, bounds[tags], bounds[-1], scores, gap)[0]
        for b in range(tags):
            score = _best_source(best, n, sources, bounds[b], bounds[b + 1], scores, gap)[0]
            best[n + 1, b] = score = score + emissions[n, b]
            peak = max(peak, score)
        for b in range(tags):
            best[n + 1, b] -= peak
    path, n, state = np.zeros(count, dtype=np.int64), count, OUTSIDE
    while n:
        gap = gaps[n % count]
        state = _best_source(best, n, sources, bounds[state], bounds[state + 1], scores, gap)[1]
        if state < tags:
            n -= 1
            path[n] = state
    return path


@compiled
def spans_of(path: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The starts, ends and labels of a well-formed path's spans."""
    found, count = np.empty((3, len(path)), np.int64), 0
    for n, tag in enumerate(path):
        place = (tag - 1) % 4
        if tag != OUTSIDE and place in (BEGIN, SINGLE):
            found[0, count], found[2, count] = n, (tag - 1) // 4
        if tag != OUTSIDE and place >= END:
            found[1, count], count = n + 1, count + 1
    return found[0, :count], found[1, :count], found[2, :count]


@compiled
def span_probabilities(
    starts: np.ndarray,
    ends: np.ndarray,
    labels: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    emissions: np.ndarray,
    gaps: np.ndarray,
    bounds: np.ndarray,
    factors: np.ndarray,
) -> np.ndarray:
    """From the results of `forward_backward`. A tag inside a name has two moves: from B, from I."""
    results = np.empty(len(starts))
    for span in range(len(starts)):
        start, last, first_tag = starts[span], ends[span] - 1, 1 + 4 * labels[span]
        tag = first_tag + (SINGLE if start == last else BEGIN)
        mass = forward[start, tag]
        for n in range(start + 1, last + 1):
            tag = first_tag + (END if n == last else INSIDE)
            mass *= factors[gaps[n], np.int64(bounds[tag]) + (n > start + 1)] * emissions[n, tag]
        results[span] = min(mass * backward[last, tag], 1.0)
    return results


@compiled
def count_moves(
    leaving: np.ndarray,
    arriving: np.ndarray,
    gaps: np.ndarray,
    sources: np.ndarray,
    bounds: np.ndarray,
    factors: np.ndarray,
) -> np.ndarray:
    """(gaps, moves): over the steps that make each move, the sum of the step's factors times the
    `leaving` of the tag before it and the `arriving` of the tag after it."""
    count, tags = leaving.shape
    counts, states = np.zeros(factors.shape), np.zeros(tags + 1)
    for n in range(1, count):
        gap, shared = gaps[n], 0.0
        for a in range(tags):
            states[a] = leaving[n - 1, a]
        states[tags] = _reaching(states, sources, bounds[tags], bounds[tags + 1], factors, gap)
        for b in range(tags + 1):
            after = arriving[n, b] if b < tags else shared
            if after:
                for move in range(bounds[b], bounds[b + 1]):
                    counts[gap, move] += states[sources[move]] * after * factors[gap, move]
                    if np.int64(sources[move]) == tags:
                        shared += after * factors[gap, move]
    return counts
