"""Running a Hugging Face model over Docs: word pieces, windows of sentences, and batches."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .tokens import Tokens

WINDOW = 128  # word pieces
MAX_WORD_PIECES = 8  # the rest of a URL or a hash tells nothing more, and takes time
_MAX_PADDING = 48  # word pieces, which cost about as much as another call of the model

Row = Sequence[list[int]]  # the pieces of each word of a window


@dataclass
class WordPieces:
    """The words of some Docs, without whitespace tokens."""

    ids: list[list[int]]  # one list a word
    doc_starts: np.ndarray  # (docs + 1,)
    sentence_starts: np.ndarray  # (sentences + 1,)

    def windows(self, limit: int) -> list[tuple[int, int]]:
        """The start and end of each run of a Doc's words that has at most `limit` pieces.

        Whole sentences are packed together, so that context costs no second reading.
        Only a sentence that is too long for a window of its own is cut.
        """
        offsets = np.cumsum([0, *map(len, self.ids)])
        found = []
        for start, stop in zip(self.doc_starts, self.doc_starts[1:], strict=False):
            while start < stop:
                end = np.searchsorted(offsets, offsets[start] + limit, side="right") - 1
                end = min(max(end, start + 1), stop)
                whole = self.sentence_starts[
                    np.searchsorted(self.sentence_starts, end, "right") - 1
                ]
                end = whole if whole > start else end
                found.append((int(start), int(end)))
                start = end
        return found


def by_size(sizes: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Batches of the numbers of windows of about one size, with at most `budget` pieces once
    they are padded."""
    batch: list[int] = []
    for number in sorted(range(len(sizes)), key=sizes.__getitem__):
        padding = sum(sizes[number] - sizes[each] for each in batch)
        if batch and (padding > _MAX_PADDING or sizes[number] * (len(batch) + 1) > budget):
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch


def quick_precision(device: torch.device, wanted: bool = True) -> AbstractContextManager:
    """bfloat16 on a device that multiplies it natively. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16) if wanted and native else nullcontext()


class PieceReader:
    """Turns Docs into one tokenizer's input."""

    def __init__(self, tokenizer: Any, config: Any) -> None:
        self.tokenizer, self.unknown = tokenizer, [tokenizer.unk_token_id or 0]
        marked = tokenizer("a", return_special_tokens_mask=True)
        word = np.flatnonzero(np.equal(marked["special_tokens_mask"], 0))
        self.before = marked["input_ids"][: word[0]]
        self.after = marked["input_ids"][word[-1] + 1 :]
        self._lead = len(word)
        # A model with relative positions has no limit, or gives it as -1.
        limits = tokenizer.model_max_length, getattr(config, "max_position_embeddings", None)
        # RoBERTa does not use its first two positions.
        spare = len(self.before + self.after) + 2
        self.limit = min([WINDOW, *(each - spare for each in limits if each and each > 0)])

    def read(self, tokens: Tokens) -> WordPieces:
        """Each word is read after another, so that it has the pieces that it has in running text.
        Not every tokenizer obeys `add_prefix_space`."""
        ids = []
        if tokens.words:
            ids = self.tokenizer(
                [f"a {word}" for word in tokens.words],
                add_special_tokens=False,
                split_special_tokens=True,
                verbose=False,
            )["input_ids"]
        ids = [each[self._lead :][:MAX_WORD_PIECES] or self.unknown for each in ids]
        return WordPieces(
            [ids[number] for number in tokens.word_ids.tolist()],
            tokens.doc_starts,
            tokens.sentence_starts,
        )

    def marked(self, row: Row) -> list[int]:
        return [*self.before, *(number for word in row for number in word), *self.after]

    def edges(self, row: Row) -> np.ndarray:
        """(words, 2) the places of each word's first and last piece in its marked row."""
        bounds = np.cumsum([len(self.before), *map(len, row)])
        return np.stack([bounds[:-1], bounds[1:] - 1], axis=1)

    def padded(self, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
        """The (rows, pieces) ids and attention mask."""
        flat = list(map(self.marked, rows))
        mask = np.arange(max(map(len, flat))) < np.array([[len(row)] for row in flat])
        ids = np.full(mask.shape, self.tokenizer.pad_token_id or 0)
        ids[mask] = np.concatenate(flat)
        return ids, mask.astype(ids.dtype)

    def run(self, model: Any, output: str, rows: Sequence[Row]) -> list[torch.Tensor]:
        """That output of the model for each row, as (marked pieces, width) in float32."""
        sizes = [len(self.marked(row)) for row in rows]
        results: dict[int, torch.Tensor] = {}
        for batch in by_size(sizes, 8 * WINDOW):
            arrays = self.padded([rows[number] for number in batch])
            ids, mask = (torch.from_numpy(array).to(model.device) for array in arrays)
            values = model(input_ids=ids, attention_mask=mask, return_dict=True)[output].float()
            results.update(zip(batch, values, strict=True))
        return [results[number][:size] for number, size in enumerate(sizes)]
