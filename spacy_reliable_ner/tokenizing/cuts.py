"""Where a run of text with no space is cut before its language's rules see it."""

import re
from collections.abc import Iterator

from .markup import MARKUP

# spaCy's rules take time quadratic in a piece's length, and no word is as long as this.
LONGEST_PIECE = 80

_CAPITAL = "[A-ZÀ-ÖØ-ÞΑ-ΩЀ-Я]"
# Each match is a token. As in MARKUP, a search takes linear time.
_TOKEN = re.compile(
    rf"""
    \b(?:[a-z]{{2,10}}://|www\.)[^\s"<>\[\]|;,*]*[\w/=\#]       # a link
  | (?<![\w.+-])[^\W_][\w.+-]*@[\w-]+(?:\.[^\W_][\w-]*)+        # an address
  | (?=[\W_⁰¹²³⁴-⁹]) (?:
        {MARKUP}
      | (?<![\w@])@\w+(?:\.\w+)*                                # a handle
      | \\[nrt](?![a-z])                                        # an escape, as in JSON
      | ;+ | \|+ | =+ | \\+ | ["<>(){{}}\[\]]                   # what parts fields and values
      | (?<!\d)(?:,+|:+) | ,+(?![\d,]) | :+(?![\d:])            # but not 3,5 or 12:30
      | (?<=\w{{2}}[^\W\d])/+ | /(?=[^\W\d]\w{{2}})             # but not 1/2 or km/h
      | _(?={_CAPITAL}(?!{_CAPITAL})\w)                         # Jan_Jansen, but not user_id
    )
    """,
    re.VERBOSE,
)
_RUN = re.compile(r"\w+|([^\w ])\1*")

# A start, an end, and whether the piece is a token as it stands or goes to the language's rules.
Piece = tuple[int, int, bool]


def cut(chunk: str, start: int = 0, end: int | None = None) -> Iterator[Piece]:
    """Cut a run of text, or a part of it, at markup and between fields."""
    end = len(chunk) if end is None else end
    for match in _TOKEN.finditer(chunk, start, end):
        yield from _bounded(chunk, start, match.start())
        yield match.start(), (start := match.end()), True
    yield from _bounded(chunk, start, end)


def _bounded(chunk: str, start: int, end: int) -> Iterator[Piece]:
    if end - start > LONGEST_PIECE:
        yield from ((*run.span(), True) for run in _RUN.finditer(chunk, start, end))
    elif start < end:
        yield start, end, False
