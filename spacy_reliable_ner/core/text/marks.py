"""Features of a token's place in its text, as one code a token. See `Shape.marks`."""

import numpy as np

from ..decoding.constraints import tagged
from ..decoding.neighbours import changes
from ..decoding.spans import Spans
from ..decoding.tags import GUESSED, HARD, LINE
from ..sizes import N_LAYOUT_MARKS, Shape
from .tokens import Tokens

MARK_VALUE = 2.0  # Few inputs are marks, so each gets a large value.
_GAP_BITS = 2 * (np.arange(HARD + 1) == LINE) + 4 * (np.arange(HARD + 1) == GUESSED)
_BITS = np.arange(2**N_LAYOUT_MARKS)[:, None] >> np.arange(N_LAYOUT_MARKS) & 1
_LAYOUT_VALUES = (MARK_VALUE * _BITS).astype(np.float32)


def mark_codes(
    tokens: Tokens,
    gaps: np.ndarray,
    words: list[str],
    word_ids: np.ndarray,
    terms: Spans,
    shape: Shape,
) -> np.ndarray:
    """The layout's bits, and above them the tag of each token in a term."""
    codes = layout_codes(tokens, gaps, words, word_ids) if shape.layout else 0 * word_ids
    if shape.terms:
        _, token, tag = tagged(terms._replace(labels=terms.labels + 1))
        codes[token] |= tag << N_LAYOUT_MARKS
    return codes


def layout_codes(
    tokens: Tokens, gaps: np.ndarray, words: list[str], word_ids: np.ndarray
) -> np.ndarray:
    """A bit for each of: a line break, a short line's end and a guessed boundary, before and
    after the token; a Doc with no sentences; and no lower or no upper case in its sentence or Doc.
    """
    lacks = np.array([(word == word.upper()) + 2 * (word == word.lower()) for word in words])
    codes = (tokens.newlines > 0) + _GAP_BITS[gaps]
    codes[:-1] += 8 * codes[1:]
    for shift, bounds in ((7, tokens.sentence_starts), (9, tokens.doc_starts)):
        starts = bounds[changes(bounds)]
        lacking = np.bitwise_and.reduceat(lacks[word_ids], starts[:-1])
        codes += (lacking << shift).repeat(starts[1:] - starts[:-1])
    return codes + 64 * tokens.unsplit[tokens.doc_of]


def mark_values(codes: np.ndarray, shape: Shape) -> np.ndarray:
    """(codes, shape.marks)"""
    values = _LAYOUT_VALUES[:, : N_LAYOUT_MARKS * shape.layout].take(codes % len(_LAYOUT_VALUES), 0)
    if not shape.terms:
        return values
    tags = codes[:, None] >> N_LAYOUT_MARKS == 1 + np.arange(shape.marks - values.shape[1])
    return np.hstack([values, np.float32(MARK_VALUE) * tags])
