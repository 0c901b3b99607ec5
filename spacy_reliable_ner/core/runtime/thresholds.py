"""Trading precision against recall, with a least probability for each label."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..decoding.spans import Spans, certain, expand


class Thresholds(NamedTuple):
    """The least probability of each label's entities, as `calibrate` fits it."""

    least: Mapping[str, float]
    adding: bool  # Spans that reach it join the best path. Otherwise those below it are dropped.

    def passing(self, spans: Spans, labels: Sequence[str]) -> Spans:
        """A label that came later has no threshold, and so its best path."""
        least = np.array([self.least.get(label, 2.0 * self.adding) for label in labels])
        return spans.take(spans.probabilities >= least[spans.labels])


def beyond(best: Spans, candidates: Spans, tokens: int) -> Spans:
    """Spans that cover what `candidates` do and `best` does not, without overlapping.

    Each token goes to its most probable candidate, so one that overlaps a better one is cut.
    """
    candidates = candidates.take(np.argsort(candidates.probabilities, kind="stable"))
    owners = np.full(tokens + 1, -1)
    span, token = expand(candidates.starts, candidates.ends)
    np.maximum.at(owners, token, span)
    owners[:-1][best.covered(tokens)] = -1
    edges = np.flatnonzero(np.diff(owners, prepend=-1))
    named = owners[edges[:-1]] >= 0
    starts, ends = edges[:-1][named], edges[1:][named]
    return certain(starts, ends, candidates.labels[owners[starts]])
