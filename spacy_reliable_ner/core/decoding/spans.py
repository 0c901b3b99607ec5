"""Labelled spans of a batch's tokens, and their arrangement in layers."""

from typing import NamedTuple

import numpy as np

from .neighbours import changes


class Spans(NamedTuple):
    """Arrays with one value a span. The spans of one tagging overlap only across layers."""

    starts: np.ndarray
    ends: np.ndarray
    labels: np.ndarray
    layers: np.ndarray
    probabilities: np.ndarray

    def take(self, which: np.ndarray) -> "Spans":
        """The spans that an index or a mask selects."""
        return Spans(*[column[which] for column in self])

    def reaching(self, least: float) -> "Spans":
        """The spans of at least this probability."""
        enough = self.probabilities >= least
        return self if enough.all() else self.take(enough)

    def touching(self, marked: np.ndarray) -> np.ndarray:
        """Whether each span has any of the `marked` tokens."""
        before = np.concatenate([[0], marked.cumsum()])
        return before[self.ends] > before[self.starts]

    def covered(self, tokens: int) -> np.ndarray:
        """Whether each token is in a span."""
        inside = np.zeros(tokens, dtype=bool)
        inside[expand(self.starts, self.ends)[1]] = True
        return inside

    def distinct(self) -> "Spans":
        """In reading order, outer first. A span that several layers found is kept once."""
        spans = self.take(np.lexsort((-self.probabilities, self.labels, -self.ends, self.starts)))
        return spans.take(changes(spans.starts) | changes(spans.ends) | changes(spans.labels))


def certain(starts: np.ndarray, ends: np.ndarray, labels: np.ndarray) -> Spans:
    """Spans of the first layer, with probability 1."""
    return Spans(starts, ends, labels, np.zeros_like(starts), np.ones(len(starts)))


def joined(*parts: Spans) -> Spans:
    """The spans of all the parts, in the order given."""
    return Spans(*map(np.concatenate, zip(*parts, strict=True)))


NO_SPANS = certain(*np.zeros((3, 0), dtype=np.int64))


def expand(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every value of the ranges `starts[n]:ends[n]`, as the arrays (n, value)."""
    lengths = ends - starts
    owner = np.arange(len(starts)).repeat(lengths)
    return owner, np.arange(len(owner)) + (ends - lengths.cumsum())[owner]


def assign_layers(starts: np.ndarray, ends: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Put each span, longest first, in the first layer where it overlaps nothing.

    Layer 0 is then the outermost spans. Of spans with one extent the lowest rank goes first.
    """
    layers = np.zeros(len(starts), dtype=np.int64)
    taken = np.zeros(ends.max(initial=0), dtype=np.uint64)  # a bit for each layer
    for n in np.lexsort((ranks, starts, starts - ends)).tolist():
        extent = taken[starts[n] : ends[n]]
        used = int(np.bitwise_or.reduce(extent))
        layers[n] = layer = (~used & (used + 1)).bit_length() - 1
        extent |= np.uint64(1 << min(layer, 63))
    return layers
