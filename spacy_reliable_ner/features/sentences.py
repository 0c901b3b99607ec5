"""Sentence boundaries for Docs that have none, and windows over overlong sentences."""

from typing import NamedTuple

import numpy as np
from spacy.pipeline import Sentencizer

_STOPS = frozenset(Sentencizer.default_punct_chars)
_CLOSERS = frozenset(")]}\"'”’»）」』")


def split(
    words: list[str],
    word_ids: np.ndarray,
    spaced: np.ndarray,
    new_paragraph: np.ndarray,
    doc_of: np.ndarray,
) -> np.ndarray:
    """Whether each token starts a sentence.

    A sentence ends at a blank line, and after final punctuation with any closing
    quotes or brackets attached to it. A full stop after an initial ends nothing.
    `spaced` and `new_paragraph` say what whitespace stands before each token.
    """
    flags = np.array(
        [(w[0] in _STOPS and w[-1] in _STOPS, w in _CLOSERS, len(w) == 1) for w in words]
    )
    initial = np.zeros(len(words), dtype=bool)
    initial[flags[:, 2]] = [words[i].isupper() for i in np.flatnonzero(flags[:, 2])]
    stop = flags[word_ids, 0]
    same_doc = np.diff(doc_of, prepend=-1) == 0
    stop[1:] &= ~(initial[word_ids[:-1]] & same_doc[1:])
    closer = flags[word_ids, 1] & ~spaced & same_doc
    last_other = np.maximum.accumulate(np.where(closer, 0, np.arange(len(word_ids))))
    starts = new_paragraph.copy()
    starts[1:] |= stop[last_other[:-1]] & ~stop[1:] & ~closer[1:]
    return starts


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
