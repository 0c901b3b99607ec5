"""The legal moves from one token's tag to the next one's."""

from functools import cache
from typing import NamedTuple

import numpy as np

from .neighbours import following
from .tags import BEGIN, INSIDE, JOIN_COSTS, OUTSIDE, WITHIN, label_of, may_end, may_start


class Moves(NamedTuple):
    """In the order of their targets. The states are the tags and then the shared state, which lies
    between two tokens."""

    sources: np.ndarray  # (moves,)
    targets: np.ndarray
    bounds: np.ndarray  # (states + 1,) each target's moves
    scores: np.ndarray  # (gaps, moves)

    def plus(self, learnt: np.ndarray) -> "Moves":
        """The same moves, with these (gaps, moves) scores added."""
        return self._replace(scores=self.scores + learnt)


@cache
def legal_moves(tags: int, shared: bool = True) -> Moves:
    """With the scores that they have before anything is learnt.

    With `shared`, a name that ends where another starts moves into the shared state and out of it.
    That makes 12 moves a label. Otherwise each such pair of tags has a move of its own.
    """
    every = np.arange(tags)
    ends, starts, inner = every[may_end(every)], every[may_start(every)], every[~may_start(every)]
    pairs = [(1 + 4 * label_of(inner) + place, inner) for place in (BEGIN, INSIDE)]
    if shared:
        pairs += [(ends, OUTSIDE), (OUTSIDE, starts[1:]), (ends[1:], tags), (tags, starts[1:])]
    else:
        pairs += [(ends[:, None], starts)]
    both = np.hstack([np.reshape(np.broadcast_arrays(*pair), (2, -1)) for pair in pairs])
    sources, targets = both[:, np.lexsort(both)]
    scores = np.where(may_start(targets), 0.0, -np.array(JOIN_COSTS)[:, None])
    bounds = targets.searchsorted(np.arange(tags + 2))
    # numba checks a signed index for being negative at each use.
    return Moves(sources.astype(np.uint64), targets, bounds.astype(np.uint64), scores)


@cache
def weight_layout(tags: int, shared: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where a CRF's learnt weights apply. It has (tags, 2) edges, for a sentence's start and end,
    and transitions. Those are (from, to) or, with the `shared` state, six moves of each tag: from
    O, from that state, to O, to that state, to its label's I and to its label's E.

    Returns the (`edge_kinds`, tags, 2) edges that count, each legal move's place in the flattened
    transitions, and the (gaps, moves) transitions that count.
    """
    every, moves = np.arange(tags), legal_moves(tags, shared)
    kinds = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])[:, None]
    at_edges = kinds * np.stack([may_start(every), may_end(every)], axis=1)
    sources, targets = moves.sources.astype(np.int64), moves.targets
    cells = sources * tags + targets
    if shared:
        ways = sources == OUTSIDE, sources == tags, targets == OUTSIDE, targets == tags
        columns = np.select(ways, range(4), 4 + may_end(targets))
        cells = np.where(columns < 2, targets, sources) * 6 + columns
    joins = ~may_start(targets)
    at_gaps = np.stack([np.ones_like(joins), joins, joins, np.zeros_like(joins)])
    return at_edges.astype(np.float32), cells, at_gaps.astype(np.float32)


def edge_kinds(gaps: np.ndarray) -> np.ndarray:
    """For each token, 1 if there is a gap before it, plus 2 if there is one after it."""
    return (edged := gaps != WITHIN) + 2 * following(edged, True)
