"""Windows over overlong sentences."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np


class Windows(NamedTuple):
    """What the LSTMs read. A window reads `starts:ends` and tags `own[n]:own[n + 1]`."""

    starts: np.ndarray
    ends: np.ndarray
    own: np.ndarray

    def of_tokens(self, tokens: np.ndarray) -> np.ndarray:
        """The window that tags each of these tokens."""
        return self.own.searchsorted(tokens, side="right") - 1

    def runs(self, budget: int) -> Iterator[tuple[slice, "Windows"]]:
        """Runs of about equal size: the tokens that each reads, and its windows among those."""
        if self.own[-1] <= budget:
            yield slice(0, int(self.own[-1])), self
            return
        count = -(-self.own[-1] // budget)
        cuts = self.own.searchsorted(np.arange(count + 1) * self.own[-1] // count)
        for first, stop in pairwise(sorted(set(cuts.tolist()))):
            start, end = int(self.starts[first]), int(self.ends[stop - 1])
            parts = self.starts[first:stop], self.ends[first:stop], self.own[first : stop + 1]
            yield slice(start, end), Windows(*(part - start for part in parts))


def make_windows(sentence_starts: np.ndarray, max_length: int) -> Windows:
    """One window a sentence, or several overlapping ones if it is over `max_length`."""
    margin = max_length // 8
    lengths = sentence_starts[1:] - sentence_starts[:-1]
    if lengths.max(initial=0) <= max_length:
        return Windows(sentence_starts[:-1], sentence_starts[1:], sentence_starts)
    pieces = np.where(lengths > max_length, -(-lengths // (max_length - 2 * margin)), 1)
    sentence = np.repeat(np.arange(len(lengths)), pieces)
    piece = np.arange(len(sentence)) - (np.cumsum(pieces) - pieces)[sentence]
    first = sentence_starts[sentence]
    own = np.append(first + piece * lengths[sentence] // pieces[sentence], sentence_starts[-1])
    starts = np.maximum(own[:-1] - margin, first)
    return Windows(starts, np.minimum(own[1:] + margin, sentence_starts[sentence + 1]), own)
