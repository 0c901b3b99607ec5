"""Sentence boundaries for Docs that have none."""

import re
from typing import NamedTuple

import numpy as np
from spacy.pipeline import Sentencizer

from ..decoding.neighbours import changes, following, preceding

_STOPS = frozenset(Sentencizer.default_punct_chars)
_CLOSERS = frozenset(")]}\"'”’»）」』")
_CELL_MARKS = frozenset(",;|")
_ABBREVIATION = re.compile(r"[A-Z][A-Za-z]|(?=[A-Z])(?i:[b-df-hj-np-tv-xz]+)")  # Av, Mrs, PVT
# Hard wrapping breaks no line before this share of the longest one, or of the usual width.
SHORT_LINE_SHARE, USUAL_WIDTH = 0.4, 80


class Text(NamedTuple):
    """What the splitter reads. Arrays have one value a token."""

    words: list[str]  # the distinct spellings
    word_ids: np.ndarray
    doc_of: np.ndarray
    char_starts: np.ndarray  # in the token's own Doc
    char_ends: np.ndarray
    newlines: np.ndarray  # in the whitespace between the token and the one before it


def split(text: Text, unsplit: np.ndarray) -> np.ndarray:
    """Whether each token starts a sentence, in the Docs that `unsplit` marks.

    A sentence ends at a blank line, after a short line, and after final punctuation with any
    closing quotes or brackets that are attached to it.
    """
    stop = np.array([w[0] in _STOPS and w[-1] in _STOPS for w in text.words], bool)[text.word_ids]
    if not (stop[:-1].any() or text.newlines.any()) or not unsplit.any():
        return np.zeros(len(stop), dtype=bool)
    same_doc = ~changes(text.doc_of)
    attached = same_doc & (text.char_starts == preceding(text.char_ends))
    closer = np.array([w in _CLOSERS for w in text.words])[text.word_ids]
    stop[_abbreviating(text, stop, same_doc, attached)] = False
    closer &= attached
    last_other = np.maximum.accumulate(np.where(closer, 0, np.arange(len(closer))))
    starts = after_short_line(text, lists=False)
    starts[1:] |= stop[last_other[:-1]] & ~stop[1:] & ~closer[1:]
    return starts & unsplit[text.doc_of]


def _abbreviating(
    text: Text, stop: np.ndarray, same_doc: np.ndarray, attached: np.ndarray
) -> list[int]:
    """The full stops that end no sentence: after an initial, with no space on either side, or
    between a likely abbreviation and a capitalised word. In text that is already tokenised, where
    most full stops follow a space, only those end a sentence."""
    words, word_ids, doc_of = text[:3]
    if "." not in words or not stop[:-1].any():
        return []
    dots = np.flatnonzero(stop & same_doc & (word_ids == words.index(".")))
    tokenised = np.bincount(doc_of[dots], np.where(attached[dots], -1, 1)) > 0
    dots = dots[dots + 1 < len(stop)]
    found, doubtful = [], []
    for dot in dots[same_doc[dots + 1]].tolist():
        before, after = words[word_ids[dot - 1]], words[word_ids[dot + 1]]
        initial = len(before) == 1 and before.isupper()
        within = attached[dot] and (
            tokenised[doc_of[dot]] or (attached[dot + 1] and after[0].isalnum())
        )
        if initial or within:
            found.append(dot)
        elif after[0].isupper() and _ABBREVIATION.fullmatch(before):
            doubtful.append((dot, after.lower()))
    if doubtful:  # A word that the document also has in lower case opens a sentence.
        numbers = {word: number for number, word in enumerate(words)}
        places, lower_ids = np.array([(dot, numbers.get(word, -1)) for dot, word in doubtful]).T
        docs = doc_of[-1] + 1
        opening = np.isin(lower_ids * docs + doc_of[places], word_ids * docs + doc_of)
        found += places[~opening].tolist()
    return found


def row_starts(text: Text, tabs: np.ndarray) -> np.ndarray:
    """Whether each token starts a row of a table, or the line after one.

    A row is a line with a tab between two tokens, which `tabs` marks. Or it has as many marks as
    its neighbours: one neighbour if the marks have no space after them, and else two.
    """
    starts = np.zeros(len(tabs), dtype=bool)
    if not text.newlines.any():
        return starts
    firsts = np.flatnonzero((text.newlines > 0) | changes(text.doc_of))
    is_mark = np.array([word in _CELL_MARKS for word in text.words])[text.word_ids]
    is_word = np.array([word[0].isalnum() for word in text.words])[text.word_ids]
    attached = text.char_ends == following(text.char_starts)
    tight = is_mark & attached & following(is_word | attached)  # not before a closing quote
    tabbed, marks, tights = np.add.reduceat(np.stack([tabs, is_mark, tight]), firsts, 1, int)
    alike = (marks == preceding(marks)) & ~changes(text.doc_of[firsts])
    rows = (tabbed > 0) | (tights > 0) & (alike | following(alike))
    middle = (marks > 1) & alike & following(alike)
    rows |= middle | preceding(middle) | following(middle)
    starts[firsts] = rows | preceding(rows)
    return starts


def after_short_line(text: Text, *, lists: bool) -> np.ndarray:
    """Whether each token follows a blank line, or a line on which it would easily have fitted.

    With `lists`, three short lines in a row count even if the document has no longer one.
    """
    after = text.newlines > 1
    if not text.newlines.any():
        return after
    firsts = np.flatnonzero((text.newlines > 0) | changes(text.doc_of))
    lasts = np.append(firsts[1:], len(after)) - 1
    docs, line_starts = text.doc_of[firsts], text.char_starts[firsts]
    longest = np.zeros(docs[-1] + 1, dtype=int)
    np.maximum.at(longest, docs, text.char_ends[lasts] - line_starts)
    needed = (text.char_ends[firsts[1:]] - line_starts[:-1]) / SHORT_LINE_SHARE
    short = np.pad((needed < USUAL_WIDTH) & (docs[1:] == docs[:-1]), 1)
    after[firsts[1:]] |= short[1:-1] & (
        (needed < longest[docs[1:]]) | lists & (short[:-2] | short[2:])
    )
    return after
