"""Faster versions of what spaCy computes for a new word, with the same results."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from string import ascii_lowercase, ascii_uppercase, digits

from spacy.lang import lex_attrs
from spacy.vocab import Vocab

_LETTERS = "[A-Za-zÀ-ÖØ-öø-ſ]+"
_HYPHENATED = f"{_LETTERS}(?:-{_LETTERS})+"
# Kinds of word that the rules may leave whole, each with templates for the words that test it.
_KINDS = {
    "[A-Za-z][a-z]*": ("{}", "{}abcdefgh", "Abcdefgh{}", "abcdefgh{}abcdefgh"),
    _LETTERS: ("{}", "{}abcdefgh", "Abcdefgh{}", "abcdefgh{}abcdefgh", "{}ABC", "ABC{}"),
    _HYPHENATED: ("{}-abc", "Abc-{}", "ABC-{}-Abc"),
    "[0-9]+": ("{}", "{}123", "123{}"),
}
_SHAPES = str.maketrans(ascii_lowercase + ascii_uppercase + digits, "x" * 26 + "X" * 26 + "0" * 10)
_shape = lru_cache(4096)(lex_attrs.word_shape)


def never_cut(patterns: Sequence[str], is_cut: Callable[[str], bool]) -> re.Pattern[str]:
    """A pattern for the words that the language's slow affix rules never cut.

    Some rules cut letters, as Indonesian does the prefix Rp. So each run of letters or digits in
    the rules' patterns is tried at the start, in the middle and at the end of a word.
    """
    runs = {*re.findall(f"{_LETTERS}|[0-9]+", " ".join(patterns)), *"aAéÉłŁ1"}
    is_cut, safe = lru_cache(None)(is_cut), []
    for kind, frames in _KINDS.items():
        tried = (frame.format(run) for run in runs for frame in frames)
        # What cuts a word also cuts it beside a hyphen.
        if not any(map(is_cut, filter(re.compile(kind).fullmatch, tried))):
            safe += [kind] * (kind != _HYPHENATED or _LETTERS in safe)
    return re.compile("|".join(safe) or "(?!)")


def _word_shape(text: str) -> str:
    if text.isascii() and len(text) < 100:
        return _shape(text.translate(_SHAPES))
    return lex_attrs.word_shape(text)


def _like_url(text: str) -> bool:
    return ("." in text or ":" in text) and lex_attrs.like_url(text)


def _like_email(text: str) -> bool:
    return "@" in text and lex_attrs.like_email(text)


_GETTERS: dict[Callable, Callable] = {
    lex_attrs.lower: str.lower,
    lex_attrs.prefix: itemgetter(0),
    lex_attrs.suffix: itemgetter(slice(-3, None)),
    lex_attrs.word_shape: _word_shape,
    lex_attrs.like_url: _like_url,
    lex_attrs.like_email: _like_email,
    **{
        getattr(lex_attrs, f"is_{kind}"): getattr(str, f"is{kind}")
        for kind in ("alpha", "ascii", "digit", "lower", "space", "title", "upper")
    },
}


def quicken_attributes(vocab: Vocab) -> None:
    """Give this vocabulary faster functions for the lexical attributes that it has not changed."""
    getters = vocab.lex_attr_getters  # type: ignore[attr-defined]
    getters.update({name: _GETTERS[own] for name, own in getters.items() if own in _GETTERS})
