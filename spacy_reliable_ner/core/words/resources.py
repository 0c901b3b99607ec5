"""What is known of a word out of context, and how the network is told."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from thinc.api import get_array_module

from ..sizes import NetworkSettings
from .characters import Characters
from .inputs import Words
from .lexicon import Lexicon, lower_form
from .names import NameWeights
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
        """The facts of these words alone."""
        if len(ids) == len(self.words):  # They are distinct and sorted.
            return self
        found = Found(*(array[get_array_module(array).asarray(ids)] for array in self.found))
        disguised = None if self.disguised is None else self.disguised[ids]
        words = [self.words[n] for n in ids.tolist()]
        return WordFacts(words, self.counts[ids], self.rows[ids], found, disguised)


@dataclass(frozen=True)
class WordResources:
    """All the tables in which a word is looked up."""

    settings: NetworkSettings
    lexicon: Lexicon
    vectors: VectorTable | None
    terms: Terms
    names: NameWeights
    alphabet: np.ndarray  # see `find_alphabet`
    pieces: PieceTable | None = None

    def look_up(self, words: list[str]) -> WordFacts:
        """Each word's training counts, vector and word pieces."""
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
        """Give trained embeddings to the common ones of these words, up to `limit` in all."""
        forms = words if self.settings.tune_vectors else map(lower_form, words)
        self.lexicon.allot_table_rows(forms, limit, self.settings.table_min_count)

    def features(self, facts: WordFacts) -> Words:
        """What the network reads of these words."""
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
        signals, rows = (
            reliability_signals(vector_counts, totals[:, 0]),
            table_rows.astype(np.int64),
        )
        return Words(windows, offsets, vectors, rows, signals, spelling, shares, facts.disguised)
