"""A document as pieces of text, which are first collected and later replaced.

Each format has one function that rebuilds a document and passes all its text through an `Editor`.
It runs once with no spans, to collect the text, and again with the spans to replace.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Labelled = tuple[int, int, str]  # start, end, and a label or a stand-in
# Three special labels for a whole piece.
PERSON = "<person>"  # whatever the pipeline calls people
IDENTIFIER = "<identifier>"  # such as "first_name", in which the model's findings do not count
HARMLESS = "<harmless>"  # such as a short id, which stays unless its column is hidden
_LINE_BREAK = re.compile(r"[\r\n]")


class Piece(NamedTuple):
    """A part of a document that has a label, or lies in a column or a path of nested fields."""

    start: int
    end: int
    label: str | None
    path: tuple[str, ...]


class Editor:
    """Joins pieces into one text. spans: stand-ins at its offsets, in order and apart."""

    def __init__(self, spans: Sequence[Labelled] | None = None) -> None:
        self.is_collecting = spans is None  # Whatever is rebuilt now will be thrown away.
        self.pieces: list[Piece] = []
        self.left_out: list[str] = []  # descriptions of what could not be read
        self.dropped_headers: list[str] = []
        self._spans, self._length = spans or (), 0
        self._parts: list[str] = []

    @property
    def text(self) -> str:
        """All the pieces so far."""
        return "".join(self._parts)

    def edit(
        self, piece: str, label: str | None = None, gap: str = "\n\n", path: tuple[str, ...] = ()
    ) -> str:
        """Return the piece with its stand-ins.

        label: hide the whole piece as this. gap: what the model reads before the piece.
        """
        gap = gap if self._parts else ""
        start = self._length + len(gap)
        self._parts += gap, piece
        self._length = start + len(piece)
        if (label or path) and piece.strip():
            first = self._length - len(piece.lstrip())
            self.pieces.append(Piece(first, first + len(piece.strip()), label, path))
        return substitute(piece, self._spans, start, joined=not gap)


def substitute(piece: str, spans: Sequence[Labelled], offset: int = 0, joined: bool = False) -> str:
    """Put stand-ins into the piece that begins at `offset`, and keep its line breaks.

    joined: a span that began before the piece already has its stand-in there.
    """
    parts: list[str] = []
    position = 0
    for start, end, stand_in in overlapping(spans, offset, offset + len(piece)) if piece else ():
        start, end, continued = max(start - offset, 0), end - offset, joined and start < offset
        parts += piece[position:start], "" if continued else f"[{stand_in}]"
        parts += _LINE_BREAK.findall(piece, start, end)
        position = end
    return "".join(parts) + piece[position:]


def overlapping(spans: Sequence[tuple], start: int, end: int) -> Sequence[tuple]:
    """Those of some merged spans that lie at least partly between the offsets."""
    first = bisect_right(spans, start, key=lambda span: span[1])
    return spans[first : bisect_right(spans, end - 1, first, key=lambda span: span[0])]


def uncovered(spans: Sequence[tuple], start: int, end: int) -> list[tuple[int, int]]:
    """The stretches between the offsets that some merged spans leave."""
    edges = [start, *(edge for span in overlapping(spans, start, end) for edge in span[:2]), end]
    return [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]


def outside(spans: Iterable[tuple], covers: Sequence[tuple]) -> list[tuple]:
    """The spans that do not lie wholly within one of some merged covers."""
    return [
        span
        for span in spans
        if not any(a <= span[0] and span[1] <= b for a, b, _ in overlapping(covers, *span[:2]))
    ]


def merge(spans: Iterable[tuple]) -> list[tuple]:
    """Unite the spans that overlap, under the value of the one that starts first and is longest."""
    merged: list[tuple] = []
    for start, end, value in sorted(spans, key=lambda span: (span[0], -span[1])):
        if merged and start < merged[-1][1]:
            start, last, value = merged.pop()
            end = max(last, end)
        merged.append((start, end, value))
    return merged
