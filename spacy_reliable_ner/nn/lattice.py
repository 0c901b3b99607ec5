"""Forward-backward and Viterbi over packed sentences.

These run in NumPy and float64 whatever the network's device. They are long chains
of tiny steps, which a GPU would spend on launching kernels; the scores cross to the
host once a batch.
"""

from typing import NamedTuple

import numpy as np

from .packing import Packing

# A possible tag counts as at least exp(-150) times the token's best, so that a path
# which the constraints force can never underflow to probability zero.
_FLOOR = -150.0
_VITERBI_CELLS = 1 << 16  # candidates compared at once, sized for the processor's cache


class Sums(NamedTuple):
    """Scaled forward-backward sums, packed. `forward * backward` is a tag's marginal."""

    forward: np.ndarray  # (elements, lattices, tags), normalised over tags
    backward: np.ndarray  # (elements, lattices, tags)
    emissions: np.ndarray  # (elements, lattices, tags) exponentiated, over the normaliser
    log_partition: np.ndarray  # (lattices,) summed over the sentences


def forward_backward(scores: np.ndarray, transitions: np.ndarray, packing: Packing) -> Sums:
    """scores: (elements, lattices, tags). transitions: (from, to). -inf is impossible."""
    count, lattices, tags = scores.shape
    peak = scores.max(axis=2, keepdims=True)
    emissions = np.exp(np.maximum(scores - peak, _FLOOR))
    emissions *= scores > -np.inf
    emissions = emissions.reshape(-1, tags)
    moves = np.exp(transitions)
    offsets = [offset * lattices for offset in packing.offsets]

    forward = emissions.copy()
    totals = np.empty((count * lattices, 1))
    ones = np.ones((tags, 1))
    before = 0
    for start, end in zip(offsets, offsets[1:], strict=False):
        step = forward[start:end]
        if start:
            step *= forward[before : before + end - start] @ moves
        step /= np.matmul(step, ones, out=totals[start:end])
        before = start
    emissions /= totals

    backward = np.ones_like(forward)
    for before, start, end in zip(offsets[-3::-1], offsets[-2:0:-1], offsets[:1:-1], strict=True):
        backward[before : before + end - start] = (
            emissions[start:end] * backward[start:end]
        ) @ moves.T
    log_partition = (np.log(totals).reshape(count, lattices) + peak[:, :, 0]).sum(axis=0)
    shape = scores.shape
    return Sums(
        forward.reshape(shape), backward.reshape(shape), emissions.reshape(shape), log_partition
    )


def expected_moves(
    sums: Sums, transitions: np.ndarray, packing: Packing, weights: np.ndarray
) -> np.ndarray:
    """The expected count of each transition, (from, to), weighted over the lattices."""
    first, tags = packing.offsets[1], len(transitions)
    leaving = sums.forward[packing.previous[first:]] * weights[:, None]
    arriving = sums.emissions[first:] * sums.backward[first:]
    return np.exp(transitions) * (leaving.reshape(-1, tags).T @ arriving.reshape(-1, tags))


def viterbi(scores: np.ndarray, transitions: np.ndarray, packing: Packing) -> np.ndarray:
    """The best tag of each packed element. scores: (elements, tags)."""
    offsets = packing.offsets
    best = np.array(scores.T, order="C")
    block = max(1, _VITERBI_CELLS // transitions.size)
    moves = transitions[:, :, None]
    for before, start, end in zip(offsets, offsets[1:], offsets[2:], strict=False):
        for done in range(0, end - start, block):
            stop = min(done + block, end - start)
            candidates = best[:, None, before + done : before + stop] + moves
            best[:, start + done : start + stop] += candidates.max(axis=0)
    path = np.empty(len(scores), dtype=np.int64)
    after = len(scores)
    for start, end in zip(offsets[-2::-1], offsets[:0:-1], strict=True):
        step = best[:, start:end]
        step[:, : after - end] += transitions[:, path[end:after]]
        path[start:end] = step.argmax(axis=0)
        after = end
    return path
