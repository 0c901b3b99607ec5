"""What is known of a word out of context, and how the network is told."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from thinc.api import get_array_module, xp2torch

from ..nn.inputs import Words
from ..nn.sizes import NetworkSettings
from .characters import Characters
from .lexicon import Lexicon, lower_form
from .piece_table import PieceTable
from .signals import reliability_signals
from .terms import Terms
from .vectors import Found, VectorTable


class WordFacts(NamedTuple):
    """Arrays with one row a word. Training alters them before the network reads them."""

    words: list[str]
    counts: np.ndarray  # (words, 2, tags) in training: as written, and in any case
    rows: np.ndarray  # (words, 2) in the lexicon
    found: Found
    disguised: np.ndarray | None = None  # picked by name dropout

    def of(self, ids: np.ndarray) -> "WordFacts":
        if len(ids) == len(self.words):  # They are distinct and sorted.
            return self
        found = Found(*(array[get_array_module(array).asarray(ids)] for array in self.found))
        disguised = None if self.disguised is None else self.disguised[ids]
        words = [self.words[n] for n in ids.tolist()]
        return WordFacts(words, self.counts[ids], self.rows[ids], found, disguised)


@dataclass(frozen=True)
class WordResources:
    settings: NetworkSettings
    lexicon: Lexicon
    vectors: VectorTable | None
    terms: Terms
    names: Terms  # those that fine-tuning remembers
    alphabet: np.ndarray  # see `find_alphabet`
    pieces: PieceTable | None = None

    def look_up(self, words: list[str]) -> WordFacts:
        rows, size = self.lexicon.find_both(words), len(words)
        if self.vectors is not None:
            found = self.vectors.find(words)
        else:
            found = Found(np.zeros((size, 0), "f"), np.zeros(size), np.zeros((size, 5), "f"))
        if self.pieces is not None:
            xp = get_array_module(found.vectors)
            joined = xp.hstack([found.vectors, xp.asarray(self.pieces.find(words))])
            found = found._replace(vectors=joined)
        return WordFacts(words, self.lexicon.counts[rows], rows, found)

    def kinds(self, facts: WordFacts) -> np.ndarray:
        """(words, 2): whether each needs evidence, and whether it is capitalised."""
        capitalised = [word[0].isupper() for word in facts.words]
        return np.array([self.need_evidence(facts.words, facts.counts[:, 0]), capitalised]).T

    def need_evidence(self, words: list[str], counts: np.ndarray) -> np.ndarray:
        """Which words, with these (words, tags) counts, attend and are kept as evidence."""
        if not self.settings.skip_common_words:
            return np.ones(len(words), dtype=bool)
        lettered = [w[0].isalpha() or any(map(str.isalpha, w)) for w in words]
        return ~self.lexicon.common(words, counts) & lettered

    def allot_table_rows(self, words: list[str], limit: int) -> None:
        forms = words if self.settings.tune_vectors else map(lower_form, words)
        self.lexicon.allot_table_rows(forms, limit, self.settings.table_min_count)

    def features(self, facts: WordFacts) -> Words:
        characters = Characters(facts.words, max(self.settings.char_filter_widths))
        vectors, vector_counts, vector_features = facts.found
        totals = facts.counts.sum(axis=2)
        form = int(not self.settings.tune_vectors)
        table_rows = self.lexicon.table_rows[facts.rows[:, form]]
        table_rows *= totals[:, form] >= self.settings.table_min_count
        shares = facts.counts.transpose(0, 2, 1).astype(np.float32, order="C")
        shares *= (2 / (totals[:, None] + 0.5)).astype(np.float32)
        windows, offsets = characters.windows(self.alphabet)
        spelling = np.concatenate([characters.shapes(), vector_features], axis=1, dtype=np.float32)
        return Words(
            char_windows=torch.from_numpy(windows),
            char_offsets=torch.from_numpy(offsets),
            vectors=torch.from_numpy(vectors)
            if isinstance(vectors, np.ndarray)
            else xp2torch(vectors),
            table_rows=torch.from_numpy(table_rows.astype(np.int64)),
            signals=torch.from_numpy(reliability_signals(vector_counts, totals[:, 0])),
            spelling=torch.from_numpy(spelling),
            label_shares=torch.from_numpy(shares),
            disguised=None if facts.disguised is None else torch.from_numpy(facts.disguised),
        )
