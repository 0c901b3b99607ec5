"""Windows over overlong sentences."""

from typing import NamedTuple

import numpy as np


class Windows(NamedTuple):
    """What the LSTMs read. A window reads `starts:ends` and tags `own[n]:own[n + 1]`."""

    starts: np.ndarray
    ends: np.ndarray
    own: np.ndarray

    def of_tokens(self, tokens: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.own, tokens, side="right") - 1


def make_windows(sentence_starts: np.ndarray, max_length: int) -> Windows:
    """One window a sentence, or several overlapping ones if it is over `max_length`."""
    margin = max_length // 8
    lengths = np.diff(sentence_starts)
    pieces = np.where(lengths > max_length, -(-lengths // (max_length - 2 * margin)), 1)
    sentence = np.repeat(np.arange(len(lengths)), pieces)
    piece = np.arange(len(sentence)) - (np.cumsum(pieces) - pieces)[sentence]
    first = sentence_starts[sentence]
    own = np.append(first + piece * lengths[sentence] // pieces[sentence], sentence_starts[-1])
    starts = np.maximum(own[:-1] - margin, first)
    return Windows(starts, np.minimum(own[1:] + margin, sentence_starts[sentence + 1]), own)
