"""Everything that the network is told about a word, with the noise of training."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from thinc.api import get_array_module, xp2torch

from ..nn.inputs import CAPITAL_FIRST, CASELESS, Words
from ..nn.settings import NetworkSettings
from .characters import Characters
from .lexicon import Lexicon, is_common, lower_form
from .signals import reliability_signals
from .vectors import Counts, Found, VectorTable

# Name dropout picks a word at its full rate if it is capitalised and rare.
LOWER_CASE_SHARE, HALF_RATE_COUNT = 0.25, 50
# The share of picked words that also lose their pretrained vector.
VECTOR_DROPOUT = 0.5


class Noise(NamedTuple):
    """How a training batch is made to look like unseen text."""

    leave_out: np.ndarray | None  # (words,) fingerprint of the document that the word is in
    name_dropout: float
    draws: np.ndarray  # (words,) uniform; the lowest are picked

    def of(self, words: np.ndarray) -> "Noise":
        leave_out = None if self.leave_out is None else self.leave_out[words]
        return Noise(leave_out, self.name_dropout, self.draws[words])

    @property
    def may_lose_vector(self) -> np.ndarray:
        return self.draws < self.name_dropout * VECTOR_DROPOUT


@dataclass
class WordFeatures:
    settings: NetworkSettings
    lexicon: Lexicon
    vectors: VectorTable | None
    true_counts: Counts | None
    ranked: bool  # the vectors are in order of frequency

    def needs_evidence(self, words: list[str], noise: Noise | None = None) -> np.ndarray:
        """Which words attend to their other mentions, and are kept as evidence."""
        if not self.settings.skip_common_words:
            return np.ones(len(words), dtype=bool)
        wanted = ~is_common(self._tag_counts(self.lexicon.find(words), noise))
        for n in np.flatnonzero(wanted).tolist():
            if not words[n][0].isalpha():
                wanted[n] = any(map(str.isalpha, words[n]))
        return wanted

    def counts(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each word's count in the vectors' corpus and in the training data."""
        return self.find(words).counts, self.lexicon.counts[self.lexicon.find(words)].sum(axis=1)

    def __call__(
        self, words: list[str], *, noise: Noise | None = None, as_unseen: bool = False
    ) -> Words:
        """`as_unseen` hides all that training recorded about the words that are not common."""
        lexicon = self.lexicon
        rows = np.stack([lexicon.find(words), lexicon.find(list(map(lower_form, words)))], axis=1)
        counts = np.stack([self._tag_counts(column, noise) for column in rows.T], axis=1)
        characters = Characters(words, max(self.settings.char_filter_widths))
        shapes = characters.shapes()
        found = self.find(words)
        vectors, vector_counts, vector_features = found

        disguised = None
        if as_unseen:
            counts[~is_common(counts[:, 0])] = 0
        elif noise is not None and noise.name_dropout:
            name_like = shapes[:, CAPITAL_FIRST] | shapes[:, CASELESS]
            rate = noise.name_dropout * np.where(name_like, 1, LOWER_CASE_SHARE)
            rate /= 1 + counts[:, 0].sum(axis=1) / HALF_RATE_COUNT
            disguised = (noise.draws < rate) & ~is_common(counts[:, 0])
            counts[disguised] = 0
            lost = disguised & (noise.draws < rate * VECTOR_DROPOUT)
            vectors, vector_counts, vector_features = _spoil(found, lost, name_like)

        totals = counts.sum(axis=2)
        in_table = totals[:, 1] >= self.settings.table_min_count
        shares = counts.transpose(0, 2, 1).astype(np.float32, order="C")
        shares *= (2 / (totals[:, None] + 0.5)).astype(np.float32)
        windows, offsets = characters.windows()
        return Words(
            char_windows=torch.from_numpy(windows),
            char_offsets=torch.from_numpy(offsets),
            vectors=xp2torch(vectors) if vectors.size else torch.zeros(len(words), 0),
            table_rows=torch.from_numpy((lexicon.table_rows[rows[:, 1]] * in_table).astype(int)),
            signals=torch.from_numpy(reliability_signals(vector_counts, totals[:, 0])),
            spelling=torch.from_numpy(np.hstack([shapes, vector_features], dtype=np.float32)),
            label_shares=torch.from_numpy(shares),
            disguised=None if disguised is None else torch.from_numpy(disguised),
        )

    def _tag_counts(self, rows: np.ndarray, noise: Noise | None) -> np.ndarray:
        if noise is None or noise.leave_out is None:
            return self.lexicon.counts[rows]
        return self.lexicon.counts_without(rows, noise.leave_out)

    def find(self, words: list[str]) -> Found:
        if self.vectors is not None:
            return self.vectors.find(words, self.true_counts, self.ranked)
        size = len(words)
        return Found(np.zeros((size, 0), "float32"), np.zeros(size), np.zeros((size, 5), "float32"))


def _spoil(found: Found, lost: np.ndarray, name_like: np.ndarray) -> Found:
    """Take the vectors of the `lost` words away. A name with a borrowed vector gets another
    name's instead, since that is how borrowing goes wrong on unseen names."""
    borrowers = name_like & (found.features[:, 3] > 0)
    swapped = lost & borrowers
    source = np.arange(len(lost))
    if swapped.any():
        source[swapped] = np.random.choice(np.flatnonzero(borrowers), swapped.sum())
    kept = ~lost | swapped
    xp = get_array_module(found.vectors)
    vectors = found.vectors[xp.asarray(source)] * xp.asarray(kept[:, None])
    return Found(vectors, found.counts * kept, found.features * kept[:, None])
