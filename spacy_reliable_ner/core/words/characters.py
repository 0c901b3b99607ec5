"""Words as windows of character ids, and as spelling features."""

import functools
from collections import Counter
from collections.abc import Mapping

import numpy as np

from .inputs import CHAR_ROWS
from .vectors import search

MAX_CHARS = 24  # a longer word keeps its first and last twelve
_PAD, _WORD_START, _WORD_END = "\0", "\1", "\2"
_OWN_ROWS = 1328  # Latin, Greek and Cyrillic characters each have a row
MAX_ALPHABET = 8000

_LOWER, _UPPER, _DIGIT, _CASELESS, _HYPHEN = 1, 2, 4, 8, 16


@functools.lru_cache(maxsize=1 << 14)
def _kind(character: str) -> int:
    return (
        _LOWER * character.islower()
        | _UPPER * character.isupper()
        | _DIGIT * character.isdigit()
        | _CASELESS * (character.isalpha() and character.lower() == character.upper())
        | _HYPHEN * (character == "-")
    )


_KINDS = np.array([_kind(chr(point)) for point in range(_OWN_ROWS)], dtype=np.uint8)


def _shape(first: int, later: int) -> list[int]:
    """See `Characters.shapes`. From the kinds of the first character and of the rest."""
    anywhere = [(first | later) & kind for kind in (_LOWER, _DIGIT, _CASELESS, _HYPHEN)]
    return [first & _UPPER, later & _UPPER, *anywhere, first | later | _HYPHEN == _HYPHEN]


_SHAPES = np.array([[_shape(first, later) for later in range(32)] for first in range(32)], bool)


def find_alphabet(counts: Mapping[str, int]) -> np.ndarray:
    """The sorted code points beyond Cyrillic that get rows of their own: the corpus's commonest.
    One that it has only once is left to the shared rows, so that training shows those in use."""
    met: Counter[int] = Counter()
    for word, count in counts.items():
        met.update({point: count for point in map(ord, word) if point >= _OWN_ROWS})
    return np.array(sorted(p for p, count in met.most_common(MAX_ALPHABET) if count > 1), np.int64)


class Characters:
    """The characters of one or more words, end to end, each between two markers."""

    def __init__(self, words: list[str], window: int) -> None:
        half = MAX_CHARS // 2
        clipped = [w if len(w) <= MAX_CHARS else w[:half] + w[-half:] for w in words]
        gap = _WORD_END + _PAD * max(window - 2, 0)
        text = _WORD_START + (gap + _WORD_START).join(clipped) + gap
        self.points = np.frombuffer(text.encode("utf-32-le"), dtype="<u4").astype(np.int64)
        self.lengths = np.fromiter(map(len, clipped), dtype=np.int64, count=len(words))
        strides = self.lengths + 1 + len(gap)
        self.starts = strides.cumsum() - strides
        self.window = window

    def windows(self, alphabet: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A window from the start marker and from each character, and each word's first."""
        shared = _OWN_ROWS + self.points % (CHAR_ROWS - _OWN_ROWS)
        ids = np.where(self.points < _OWN_ROWS, self.points, shared)
        if len(alphabet):
            places, own = search(alphabet, self.points)
            ids[own] = CHAR_ROWS + places[own]
        counts = self.lengths + 1
        offsets = counts.cumsum() - counts
        firsts = (self.starts - offsets).repeat(counts)
        return ids[(firsts + np.arange(len(firsts)))[:, None] + np.arange(self.window)], offsets

    def shapes(self) -> np.ndarray:
        """(words, 7) booleans: capital first, capital later, any lower case, any digit,
        any letter of a caseless script, any hyphen, and no letter or digit at all."""
        kinds = _KINDS[np.minimum(self.points, _OWN_ROWS - 1)]
        for place in (self.points >= _OWN_ROWS).nonzero()[0].tolist():
            kinds[place] = _kind(chr(self.points[place]))
        first = kinds[self.starts + 1]
        kinds[self.starts + 1] = 0
        return _SHAPES[first, np.bitwise_or.reduceat(kinds, self.starts)]
