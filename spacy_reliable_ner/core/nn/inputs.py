"""What the network reads and returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from ..words.inputs import Words

T = TypeVar("T")


class Packed(NamedTuple):
    """A chunk's sentence windows, packed for both reading directions."""

    offsets: list[int]  # see `Packing`
    source: Tensor  # (2, elements) the chunk's token at each packed element
    previous: Tensor  # (elements,) see `Packing`
    home: Tensor  # (own tokens, 2) each token's row among the 2 * elements states

    @property
    def own_tokens(self) -> Tensor:
        """The tokens that the chunk tags, counted from its start."""
        return self.source[0][self.home[:, 0]]


class Mentions(NamedTuple):
    """The tokens of a chunk that have evidence at one level."""

    queries: Tensor  # (queries,) counted from the chunk's start
    rows: Tensor  # (queries, mentions) the mentions' rows in that level's states
    mask: Tensor  # (queries, mentions) true for a real mention; never all false


class Marks(NamedTuple):
    """The distinct pairs of a word and the features of its place in a chunk."""

    words: Tensor  # (pairs,)
    values: Tensor  # (pairs, marks) see `Shape.marks`
    ids: Tensor  # (the chunk's tokens,)


class Chunk(NamedTuple):
    """A run of the batch's tokens that fits the token budget.

    Where a chunk cuts an overlong sentence, `start:end` also covers the margin
    that its windows read but that a neighbouring chunk tags.
    """

    start: int
    end: int
    word_ids: Tensor  # (end - start,)
    marks: Marks
    packing: Packed
    document: Mentions | None = None  # rows are tokens of the batch
    corpus: Mentions | None = None  # rows are those of `Batch.corpus_states`


@dataclass(frozen=True)
class Batch:
    """Whole documents, flattened, with whitespace tokens left out."""

    chunks: list[Chunk]
    words: Iterable[Words]  # one a chunk; a stream, so that a long document's are never all held
    corpus_states: Tensor | None = None  # (mentions, state width)
    tok2vec: Tensor | None = None  # (tokens, tok2vec width)


class Output(NamedTuple):
    """What the network gives for a batch."""

    scores: Tensor  # (phases, layers, tokens, tags): the final ones, then in training the first's
    weights: dict[str, list[Tensor]]  # by level, (queries, mentions) for each chunk with any
    gates: dict[str, Tensor]  # by name, (tokens,) mean values; filled when tracing
    guesses: dict[str, Tensor]  # in training, those of the `SideTasks`
    hidden: Tensor  # (tokens, 2 * hidden width) the sentence encoder's states


def move(value: T, device: torch.device) -> T:
    """Put every tensor inside `value` on `device`."""
    if isinstance(value, Tensor):
        return value.to(device, non_blocking=device.type == "cuda")  # type: ignore[return-value]
    if isinstance(value, tuple) and device.type != "cpu":
        return type(value)(*(move(item, device) for item in value))
    return value


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """The array as a tensor on this device."""
    return move(torch.from_numpy(array), device)


def to_host(tensors: Sequence[Tensor]) -> list[np.ndarray]:
    """In one transfer, since the host waits for the device at each."""
    joined = torch.cat([tensor.flatten() for tensor in tensors]).cpu()
    parts = joined.split([tensor.numel() for tensor in tensors])
    return [part.view(tensor.shape).numpy() for part, tensor in zip(parts, tensors, strict=True)]
