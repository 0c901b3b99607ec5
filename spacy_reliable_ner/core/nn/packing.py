"""Sequences of unequal length, laid out step by step with no padding."""

from typing import NamedTuple

import numpy as np


class Packing(NamedTuple):
    """Every sequence's first element, then every second one, and so on, longest first.

    Step `t` is the slice `offsets[t]:offsets[t + 1]`, and continues the first
    sequences of step `t - 1`.
    """

    offsets: list[int]
    sequence: np.ndarray  # (elements,) which sequence each packed element is from
    step: np.ndarray  # (elements,) its place in that sequence
    previous: np.ndarray  # (elements,) the packed element before it, or `elements` if none


def pack(lengths: np.ndarray) -> Packing:
    """Pack one or more sequences, none of them empty."""
    order = np.argsort(-lengths, kind="stable")
    sizes = np.cumsum(np.bincount(lengths)[::-1])[::-1][1:]
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    step = np.repeat(np.arange(len(sizes)), sizes)
    rank = np.arange(offsets[-1]) - offsets[step]
    previous = np.where(step > 0, offsets[step - 1] + rank, offsets[-1])
    return Packing(offsets.tolist(), order[rank], step, previous)
