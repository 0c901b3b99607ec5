"""What a reader of the rendered text would not see: Markdown, HTML, footnote marks and invisible
characters. The tokenizer makes tokens of these, and the tagger reads past them."""

import html
import re
from collections.abc import Sequence

import numpy as np

# Only HTML's own elements count, since <jan> and <person name="Jan"/> hold names.
_INLINE = (
    "a abbr b bdi big cite code del dfn em font i ins kbd mark nobr o:p q s samp small span strike "
    "strong sub sup time tt u var wbr"
)
_BLOCKS = (
    "address article aside blockquote body br button caption center col colgroup dd details div "
    "dl dt figcaption figure footer form h[1-6] head header hr html iframe img input label li link "
    "main meta nav ol option p pre script section select style summary table tbody td textarea "
    "tfoot th thead title tr ul"
)
_ATTRIBUTE = r"""\s+[\w:-]+=(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+)"""
# A word with no value comes only after one with a value, or "a <b and c> d" would be a tag.
_ATTRIBUTES = rf"(?:{_ATTRIBUTE}(?:{_ATTRIBUTE}|\s+[a-z-]+)*)?\s*/?"
_BLOCK_TAG, _INLINE_TAG = (
    rf"</?(?i:{names.replace(' ', '|')}){_ATTRIBUTES}>" for names in (_BLOCKS, _INLINE)
)
_LINK_END = r"""\]\((?:[^\s()\[\]]|\([^\s()]*\))*(?:\ "[^"\n]*")?\)"""
SPACED_MARKUP = f"{_BLOCK_TAG}|{_INLINE_TAG}|{_LINK_END}"  # Each starts with < or ].
# No pattern reads on past the next place where it could start, so a search takes linear time.
MARKUP = rf"""
    (?P<block>{_BLOCK_TAG})
  | <sup>\[?\d{{1,3}}\]?</sup> | {_INLINE_TAG}
  | !?\[(?=(?:[^\[\]]|\[[^\[\]]*\])*{_LINK_END}) | {_LINK_END}
  | \[(?:\d{{1,3}}(?:[,–-]\d{{1,3}})*|\^[\w-]+)\]               # footnotes
  | (?:(?<=[^\W\d]{{3}})|(?<=[^\w\s]))[⁰¹²³⁴-⁹†‡]+              # but not km²
  | (?<![\w*])[*_]+(?=[^\s*_]) | (?<=[^\s*_])[*_]+(?![\w*])     # emphasis at a word's edge
  | (?<=[^\s*])\*\*+ | (?<=[^\s~])~~(?!~) | (?<!~)~~(?=[^\s~])
"""
_MARKUP = re.compile(rf"(?=[<!\[\]*_~⁰¹²³⁴-⁹†‡])(?:{MARKUP})", re.VERBOSE)
_SIGNS = "<[]*_~⁰¹²³⁴⁵⁶⁷⁸⁹†‡"
# Joiners are spelling in the scripts after Cyrillic, and in emoji.
ENCODED = re.compile(
    r"[\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
    r"|[\u200c\u200d](?<![^\0-\u052f\u2000-\u206f].)|&#?\w{1,8};"
)


def decode(match: re.Match[str]) -> str:
    """The character that a match of `ENCODED` displays, if any. An unknown reference stays."""
    shown = html.unescape(match[0])
    if len(shown) > 1:
        return match[0]
    return "" if ENCODED.match(shown) else shown


def as_shown(
    spellings: list[str],
    ids: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    texts: Sequence[str],
    doc_offsets: Sequence[int],
) -> tuple[list[str], np.ndarray]:
    """Respell a batch's tokens as a reader sees them, and return new `spellings` and `ids`.

    A token of markup becomes a space, or a blank line if it is a tag that ends a block or a cell.
    A token that is only partly markup, as other tokenizers make, stays.

    spellings: the distinct words. ids, starts, ends: each token's word and place in its text.
    doc_offsets: (texts + 1,) where each text's tokens begin.
    """
    joined = " ".join(spellings)
    marked = any(sign in joined for sign in _SIGNS)
    if not marked and not ENCODED.search(joined):
        return spellings, ids
    shown = [word if word.isalnum() else ENCODED.sub(decode, word) or " " for word in spellings]
    shown += [" ", "\n\n"]
    ids = ids.copy()
    for text, first, last in zip(texts, doc_offsets, doc_offsets[1:], strict=False):
        if any(sign in text for sign in _SIGNS):
            for match in _MARKUP.finditer(text):
                begin = first + starts[first:last].searchsorted(match.start())
                end = first + ends[first:last].searchsorted(match.end(), "right")
                ids[begin:end] = len(spellings) + (match.lastgroup == "block")
    used = np.bincount(ids, minlength=len(shown)).tolist()
    numbers: dict[str, int] = {}
    renumbered = [
        numbers.setdefault(word, len(numbers)) if count else 0
        for word, count in zip(shown, used, strict=True)
    ]
    return list(numbers), np.array(renumbered)[ids]
