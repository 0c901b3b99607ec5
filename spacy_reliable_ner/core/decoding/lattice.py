"""Every well-formed tagging of a batch, with its probability.

It runs on the host in float64, whatever the network's device.
"""

from functools import cache, cached_property
from types import ModuleType
from typing import NamedTuple

import numpy as np

from .moves import Moves, legal_moves
from .spans import NO_SPANS, Spans, joined
from .tags import (
    BEGIN,
    END,
    HARD,
    INSIDE,
    SINGLE,
    may_end,
)


class _Sums(NamedTuple):
    forward: np.ndarray  # normalised over tags; times `backward`, it is the marginal
    backward: np.ndarray
    emissions: np.ndarray  # exponentiated, over the token's normaliser
    scales: np.ndarray  # each token's normaliser, once its peak is taken off
    peaks: np.ndarray  # each token's highest score


class Lattice:
    """A linear-chain CRF over BIOES tags. Each layer is a chain of its own.

    scores: (tokens, tags) or (layers, tokens, tags).
    gaps: (tokens,) what lies before each token; see `tags.HARD`. The first is always hard.
    moves: with their scores. By default, nothing has been learnt of them.
    allowed: booleans that broadcast to `scores`. Gold labels, missing labels, labels that a
        corpus does not annotate, preset entities and blocked tokens all take this one form.
    temperature: divides every path's score, so it cannot change the best path.
    """

    def __init__(
        self,
        scores: np.ndarray,
        gaps: np.ndarray,
        moves: Moves | None = None,
        allowed: np.ndarray | bool = True,
        temperature: float = 1.0,
    ) -> None:
        self._shape, self._tokens, tags = scores.shape, len(gaps), scores.shape[-1]
        if not np.asarray(allowed).all():
            scores = np.where(allowed, scores, -np.inf)
        self._scores = np.ascontiguousarray(scores, dtype=np.float32).reshape(-1, tags)
        self._gaps = _chained(gaps, len(self._scores))
        self._moves, self._temperature = moves or legal_moves(tags), temperature
        self._graph = self._gaps, self._moves.sources, self._moves.bounds

    def best(self) -> Spans:
        """The spans of the best path, by layer and then in reading order."""
        path = _kernels().viterbi(self._scores, *self._graph, self._moves.scores)
        starts, ends, labels = _kernels().spans_of(path)
        return self._spans(starts, ends, labels, self._probabilities(starts, ends, labels))

    def probabilities(self, spans: Spans) -> np.ndarray:
        """Each span's exact probability: the share of all paths that have it, with its label."""
        offsets, labels = spans.layers * self._tokens, spans.labels.astype(np.int64)
        return self._probabilities(spans.starts + offsets, spans.ends + offsets, labels)

    def _probabilities(
        self, starts: np.ndarray, ends: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        if not len(starts):
            return np.zeros(0)
        graph = self._gaps, self._moves.bounds, self._factors
        return _kernels().span_probabilities(starts, ends, labels, *self._sums[:3], *graph)

    def candidates(self, least: float) -> Spans:
        """Every span whose probability is at least `least`, which is above 0. They may overlap."""
        forward, backward = self._sums[:2]
        singles = forward[:, 1 + SINGLE :: 4] * backward[:, 1 + SINGLE :: 4]
        starts, labels = np.nonzero(singles >= least)
        found = [NO_SPANS, self._spans(starts, starts + 1, labels, singles[starts, labels])]
        starts, labels = np.nonzero(
            forward[:, 1 + BEGIN :: 4] * backward[:, 1 + BEGIN :: 4] >= least
        )
        rows, tags = starts, 1 + 4 * labels + BEGIN
        mass = forward[rows, tags]
        while len(starts):
            rows, closing, inside = rows + 1, 1 + 4 * labels + END, 1 + 4 * labels + INSIDE
            whole = mass * self._step(tags, rows, closing) * backward[rows, closing]
            found.append(self._spans(starts, rows + 1, labels, whole).take(whole >= least))
            mass = mass * self._step(tags, rows, inside)
            alive = mass * backward[rows, inside] >= least
            starts, labels, rows, tags, mass = (
                a[alive] for a in (starts, labels, rows, inside, mass)
            )
        return joined(*found)

    def marginals(self) -> np.ndarray:
        """Each tag's probability at each token, shaped like the scores."""
        return (self._sums.forward * self._sums.backward).reshape(self._shape)

    def log_normalisers(self) -> np.ndarray:
        """One a token and layer. Between two hard gaps they sum to log Z."""
        logs = np.log(self._sums.scales) + self._sums.peaks / self._temperature
        return logs.reshape(self._shape[:-1])

    def expected_moves(self, weights: np.ndarray) -> np.ndarray:
        """(gaps, moves): how often each move is made, with a weight for each token."""
        sums = self._sums
        arriving = sums.emissions * sums.backward * np.resize(weights, len(self._gaps))[:, None]
        return _kernels().count_moves(sums.forward, arriving, *self._graph, self._factors)

    @cached_property
    def _factors(self) -> np.ndarray:
        return np.exp(self._moves.scores / self._temperature)

    @cached_property
    def _sums(self) -> _Sums:
        emissions, peaks = _kernels().below_peaks(self._scores, self._temperature)
        np.exp(emissions, out=emissions)
        forward, backward, scales = _kernels().forward_backward(
            emissions, *self._graph, self._factors
        )
        return _Sums(forward, backward, emissions, scales, peaks)

    def _step(self, before: np.ndarray, rows: np.ndarray, tags: np.ndarray) -> np.ndarray:
        """The factor of going on inside a name. Its tags are reached from B, and then from I."""
        moves = self._moves.bounds[tags] + (before % 4 == 1 + INSIDE)
        return self._factors[self._gaps[rows], moves] * self._sums.emissions[rows, tags]

    def _spans(
        self, starts: np.ndarray, ends: np.ndarray, labels: np.ndarray, probabilities: np.ndarray
    ) -> Spans:
        layers, places = np.divmod(starts, max(self._tokens, 1))
        return Spans(places, places + ends - starts, labels, layers, np.minimum(probabilities, 1))


def implied_moves(
    marginals: np.ndarray, gaps: np.ndarray, moves: Moves, weights: np.ndarray
) -> np.ndarray:
    """`expected_moves` of the chain with these marginals that assumes the least beyond them."""
    flat, tags = marginals.reshape(-1, marginals.shape[-1]), np.arange(marginals.shape[-1])
    before = np.roll(flat, 1, axis=0)
    reaching = np.empty_like(flat)
    reaching[:] = before[:, may_end(tags)].sum(axis=1, keepdims=True)
    unfinished = before[:, 1 + BEGIN :: 4] + before[:, 1 + INSIDE :: 4]
    reaching[:, 1 + INSIDE :: 4] = reaching[:, 1 + END :: 4] = unfinished
    arriving = flat / np.maximum(reaching, 1e-12) * np.resize(weights, len(flat))[:, None]
    graph = _chained(gaps, len(flat)), moves.sources, moves.bounds
    return _kernels().count_moves(flat, arriving, *graph, np.ones(moves.scores.shape))


def _chained(gaps: np.ndarray, length: int) -> np.ndarray:
    """The gaps of all the layers, end to end."""
    chained = gaps.astype(np.uint8)[None].repeat(length // max(len(gaps), 1), axis=0).ravel()
    chained[:: max(len(gaps), 1)] = HARD
    return chained


@cache
def _kernels() -> ModuleType:
    from . import kernels  # numba is slow to import, and spaCy imports every plugin.

    return kernels
