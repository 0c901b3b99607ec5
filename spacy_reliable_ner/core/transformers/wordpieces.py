"""Docs as the input of a Hugging Face model: word pieces, windows of sentences, and batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..text.tokens import Tokens

WINDOW = 128  # word pieces
MAX_WORD_PIECES = 8  # the rest of a URL or a hash tells nothing more, and takes time
_MAX_PADDING = 48  # word pieces, which cost about as much as another call of the model

Row = Sequence[list[int]]  # the pieces of each word of a window


@dataclass
class WordPieces:
    """The word pieces of some Docs, without whitespace tokens."""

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
    """Group windows of similar size, by their indices, into batches of at most `budget` pieces,
    padding included."""
    batch: list[int] = []
    for number in sorted(range(len(sizes)), key=sizes.__getitem__):
        padding = sum(sizes[number] - sizes[each] for each in batch)
        if batch and (padding > _MAX_PADDING or sizes[number] * (len(batch) + 1) > budget):
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch


@dataclass
class PieceReader:
    """Turns Docs into the input of one model."""

    encode: Callable[[list[str]], list[list[int]]]  # each text's pieces, with no special ones
    before: list[int]  # the special pieces that open a window
    after: list[int]
    unknown: list[int]  # stands for a word that has no pieces
    limit: int  # of a window's other pieces

    @classmethod
    def of(cls, tokenizer: Any, config: Any) -> "PieceReader":
        """The reader for a tokenizer and a model config of the transformers library."""
        marked = tokenizer("a", return_special_tokens_mask=True)
        word = np.flatnonzero(np.equal(marked["special_tokens_mask"], 0))
        before, after = marked["input_ids"][: word[0]], marked["input_ids"][word[-1] + 1 :]
        # A model with relative positions has no limit, or gives it as -1.
        limits = tokenizer.model_max_length, getattr(config, "max_position_embeddings", None)
        spare = len(before + after) + 2  # RoBERTa does not use its first two positions.
        limit = min([WINDOW, *(each - spare for each in limits if each and each > 0)])
        return cls(partial(_encode, tokenizer), before, after, [tokenizer.unk_token_id or 0], limit)

    def read(self, tokens: Tokens) -> WordPieces:
        """Cut each word into the pieces that it has in running text."""
        # Not every tokenizer obeys `add_prefix_space`, so each word is encoded after another.
        lead, *ids = self.encode(["a", *(f"a {word}" for word in tokens.words)])
        ids = [each[len(lead) :][:MAX_WORD_PIECES] or self.unknown for each in ids]
        return WordPieces(
            [ids[number] for number in tokens.word_ids.tolist()],
            tokens.doc_starts,
            tokens.sentence_starts,
        )

    def marked(self, row: Row) -> list[int]:
        """A window's pieces between the special ones, as the model reads them."""
        return [*self.before, *(number for word in row for number in word), *self.after]

    def edges(self, row: Row) -> np.ndarray:
        """(words, 2) the places of each word's first and last piece in its marked row."""
        bounds = np.cumsum([len(self.before), *map(len, row)])
        return np.stack([bounds[:-1], bounds[1:] - 1], axis=1)

    def padded(self, rows: Sequence[Row], padding: int) -> tuple[np.ndarray, np.ndarray]:
        """The (rows, pieces) ids, filled up with the id `padding`, and their attention mask."""
        flat = list(map(self.marked, rows))
        mask = np.arange(max(map(len, flat))) < np.array([[len(row)] for row in flat])
        ids = np.full(mask.shape, padding)
        ids[mask] = np.concatenate(flat)
        return ids, mask.astype(ids.dtype)


def _encode(tokenizer: Any, texts: list[str]) -> list[list[int]]:
    options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
    return tokenizer(texts, **options)["input_ids"]
