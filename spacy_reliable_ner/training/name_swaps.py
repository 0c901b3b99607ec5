"""Swapping a name for another of its label, so that a small corpus has each in more contexts
(Dai and Adel 2020)."""

import random
from collections import defaultdict
from dataclasses import replace

import numpy as np

from ..features.tokens import Tokens
from .gold import Gold

SHARE = 0.3  # of a Doc's distinct names
MAX_NAMES = 1000  # of each label and length

Name = tuple[str, ...]


class NameSwaps:
    """It draws on the names that training has met. One of the same length moves no other token."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, int], list[Name]] = defaultdict(list)

    def swapped(self, gold: Gold) -> Tokens:
        """The new names' words come after the batch's own, even where they are the same."""
        tokens, spans = gold.tokens, gold.spans
        inner = spans.take(spans.layers > 0).covered(len(tokens))
        spans = spans.take(
            gold.fits & ~gold.taught[tokens.doc_of[spans.starts]] & ~spans.touching(inner)
        )
        words, ids = tokens.words.copy(), tokens.word_ids.copy()
        chosen: dict[tuple[int, int, Name], np.ndarray] = {}
        for start, end, label in zip(*(column.tolist() for column in spans[:3]), strict=True):
            name = tuple(words[n] for n in ids[start:end])
            known = self._names[gold.names[label], len(name)]
            if len(known) < MAX_NAMES and name not in known:
                known.append(name)
            if (key := (tokens.doc_of.item(start), label, name)) not in chosen:
                chosen[key] = ids[start:end]
                if random.random() < SHARE and (other := random.choice(known)) != name:
                    chosen[key] = len(words) + np.arange(len(other))
                    words += other
            ids[start:end] = chosen[key]
        return replace(tokens, words=words, word_ids=ids)
