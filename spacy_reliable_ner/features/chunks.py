"""Cutting a batch into chunks that fit the token budget."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from ..nn.inputs import Chunk, Layout, Words
from ..nn.packing import pack
from .windows import Windows


def make_chunks(
    word_ids: np.ndarray, windows: Windows, budget: int, describe: Callable[[np.ndarray], Words]
) -> Iterator[Chunk]:
    """Chunks of about equal size. `describe` gives the features of some distinct word ids."""
    count = -(-len(word_ids) // budget)
    cuts = np.unique(np.searchsorted(windows.own, np.linspace(0, len(word_ids), count + 1)))
    for first, stop in zip(cuts, cuts[1:], strict=False):
        start, end = int(windows.starts[first]), int(windows.ends[stop - 1])
        distinct, local_ids = np.unique(word_ids[start:end], return_inverse=True)
        local = Windows(
            windows.starts[first:stop] - start,
            windows.ends[first:stop] - start,
            windows.own[first : stop + 1] - start,
        )
        yield Chunk(start, end, describe(distinct), torch.from_numpy(local_ids), make_layout(local))


def make_layout(windows: Windows) -> Layout:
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
    return Layout(packing.offsets, *tensors)
