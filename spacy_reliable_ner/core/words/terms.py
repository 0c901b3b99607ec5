"""A term list, and finding its terms in text.

A term is kept as a hash of its lower-cased pieces: runs of letters, runs of digits and single other
characters. So it needs no tokenizer, and matches any run of whole tokens with the same pieces.
A short term in capitals keeps its case, or the disease AS would match every "as".
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from spacy.strings import hash_string  # type: ignore[attr-defined]

from ..decoding.spans import NO_SPANS, Spans, certain

UNLABELLED = -1
ACRONYM_LETTERS = 4
MAX_TOKENS = 16  # a longer run of tokens matches nothing
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff"  # a character is a piece
_PIECES = re.compile(rf"[^\W\d_{_UNSPACED}]+|\d+|\S")
_BASE, _MODULUS = 0x9E3779B97F4A7C15, 1 << 64
_INVERSE = pow(_BASE, -1, _MODULUS)


class Terms(NamedTuple):
    """A term list as sorted hashes. Make one with `make_terms`."""

    keys: np.ndarray  # (terms,) sorted hashes
    labels: np.ndarray  # (terms,) UNLABELLED for a term with no label, or with several
    sieve: np.ndarray  # whether any key has these top bits; it spares most binary searches
    cased: bool  # Terms match only as they are written.

    def extended(self, texts: Sequence[str], labels: Sequence[int]) -> "Terms":
        """With more terms. A term that is given again takes its new label."""
        keys, inverse = np.unique(self._hashes(texts), return_inverse=True)
        numbers, chosen = np.array(labels, dtype=np.int16), np.zeros(len(keys), dtype=np.int16)
        chosen[inverse] = numbers
        chosen[inverse[chosen[inverse] != numbers]] = UNLABELLED
        keys, firsts = np.unique(np.append(keys, self.keys), return_index=True)
        return make_terms(keys, np.append(chosen, self.labels)[firsts], self.cased)

    def _hashes(self, texts: Iterable[str]) -> np.ndarray:
        return hash_terms(texts, acronyms=True, cased=self.cased)[0]

    def find(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of `hashes` are terms, and their labels."""
        maybe = np.flatnonzero(self.sieve[_top_bits(hashes, len(self.sieve))])
        places = np.minimum(np.searchsorted(self.keys, hashes[maybe]), len(self.keys) - 1)
        found = self.keys[places] == hashes[maybe]
        return maybe[found], self.labels[places[found]].astype(np.int64)

    def match(self, words: list[str], word_ids: np.ndarray, walls: np.ndarray) -> Spans:
        """The leftmost longest terms that cross none of the gaps that `walls` marks."""
        if not len(self.keys):
            return NO_SPANS
        hashes, sizes = (column[word_ids] for column in hash_terms(words, cased=self.cased))
        offsets = np.cumsum(sizes) - sizes
        powers = np.cumprod(np.full((2, sizes.sum()), [[_BASE], [_INVERSE]], np.uint64), axis=1)
        sums = np.cumsum(np.append(np.uint64(0), hashes * powers[0, offsets]))
        unshift, part = powers[1, offsets], np.cumsum(walls)
        lengths, labels = np.zeros((2, len(word_ids)), dtype=np.int64)
        for length in range(1, min(MAX_TOKENS, len(word_ids)) + 1):
            starts, found = self.find(
                (sums[length:] - sums[:-length]) * unshift[: len(sums) - length]
            )
            whole = part[starts] == part[starts + length - 1]
            lengths[starts[whole]], labels[starts[whole]] = length, found[whole]
        capitals = np.flatnonzero(np.array(list(map(_is_acronym, words)))[word_ids] & (lengths < 2))
        starts, found = self.find(self._hashes(words[n] for n in word_ids[capitals]))
        lengths[capitals[starts]], labels[capitals[starts]] = 1, found
        chosen, free = [], 0
        for start in np.flatnonzero(lengths).tolist():
            if start >= free:
                chosen.append(start)
                free = start + lengths[start]
        starts = np.array(chosen, dtype=np.int64)
        return certain(starts, starts + lengths[starts], labels[starts])


def make_terms(keys: np.ndarray, labels: np.ndarray, cased: bool = False) -> Terms:
    """A term list of these sorted hashes and their labels."""
    sieve = np.zeros(16 << len(keys).bit_length(), dtype=bool)
    sieve[_top_bits(keys, len(sieve))] = True
    return Terms(keys, labels, sieve, cased)


def hash_terms(
    texts: Iterable[str], acronyms: bool = False, cased: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Each text's hash, the sum of its pieces' hashes times powers of a base, and its pieces."""
    hashes, sizes = [], []
    for text in texts:
        text = text if cased or acronyms and _is_acronym(text) else text.lower()
        pieces, total = _PIECES.findall(text.replace("’", "'")), 0
        for piece in reversed(pieces):
            total = (total * _BASE + hash_string(piece)) % _MODULUS
        hashes.append(total)
        sizes.append(len(pieces))
    return np.array(hashes, dtype=np.uint64), np.array(sizes, dtype=np.int64)


def _is_acronym(text: str) -> bool:
    return len(text) <= ACRONYM_LETTERS and text.isupper() and text.isalpha()


def _top_bits(hashes: np.ndarray, size: int) -> np.ndarray:
    return (hashes >> np.uint64(65 - size.bit_length())).view(np.int64)


NO_TERMS = make_terms(np.zeros(0, dtype=np.uint64), np.zeros(0, dtype=np.int16))
