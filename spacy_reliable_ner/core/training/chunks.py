"""Cutting a batch into chunks that fit the token budget."""

from collections.abc import Iterator

import numpy as np
import torch

from ..nn.inputs import Chunk, Marks, Packed
from ..nn.packing import pack
from ..sizes import Shape
from ..text.marks import mark_values
from ..text.windows import Windows


def make_chunks(
    word_ids: np.ndarray, codes: np.ndarray, windows: Windows, shape: Shape, budget: int
) -> Iterator[tuple[Chunk, np.ndarray]]:
    """Chunks of about equal size, each with the ids of its distinct words."""
    for read, local in windows.runs(budget):
        distinct, local_ids = np.unique(word_ids[read], return_inverse=True)
        pairs, ids = np.unique(local_ids << 32 | codes[read], return_inverse=True)
        marks = pairs >> 32, mark_values(pairs & 0xFFFFFFFF, shape), ids
        tensors = torch.from_numpy(local_ids), Marks(*map(torch.from_numpy, marks))
        yield Chunk(read.start, read.stop, *tensors, pack_windows(local)), distinct


def pack_windows(windows: Windows) -> Packed:
    """Lay the windows out step by step, for both directions of an LSTM."""
    packing = pack(windows.ends - windows.starts)
    window = packing.sequence
    source = np.stack(
        [windows.starts[window] + packing.step, windows.ends[window] - 1 - packing.step]
    )
    home = np.empty((windows.own[-1] - windows.own[0], 2), dtype=np.int64)
    for direction, tokens in enumerate(source):
        owned = np.flatnonzero((tokens >= windows.own[window]) & (tokens < windows.own[window + 1]))
        home[tokens[owned] - windows.own[0], direction] = owned + direction * len(window)
    tensors = map(torch.from_numpy, (source, packing.previous, home))
    return Packed(packing.offsets, *tensors)
