"""Where a Doc's text stands in the file that it was read from."""

from bisect import bisect_right
from operator import itemgetter
from typing import Any

from spacy.tokens import Doc, Span

from .documents import Document, TextDocument, TokenDocument

# Exports copy only string keys of the user data, so this one stays behind.
ORIGIN_KEY: Any = ("reliable_ner", "origin")


def note_origin(doc: Doc, file: str, document: Document) -> None:
    """Store the file, and each character offset from which the text is on another line."""
    places: list[tuple[int, int]] = []
    if isinstance(document, TextDocument):
        places.append((0, document.line))
        for span in document.entities:  # Some formats give each entity a line.
            places += [(span.start, span.line), (span.end, document.line)]
    elif isinstance(document, TokenDocument):
        rows = (zip(each.words, each.lines, strict=True) for each in document.sentences)
        lines = (line for row in rows for word, line in row if word.strip())
        places += zip((token.idx for token in doc if token.text.strip()), lines, strict=False)
    places.sort(key=itemgetter(0))
    changes = [now for n, now in enumerate(places) if not n or now[1] != places[n - 1][1]]
    doc.user_data[ORIGIN_KEY] = file, tuple(changes)


def move_origin(span: Span, excerpt: Doc) -> None:
    """Give a Doc that was made of `span` its part of the origin."""
    file, places = span.doc.user_data.get(ORIGIN_KEY, (None, ()))
    first, last = (
        bisect_right(places, n, key=itemgetter(0)) for n in (span.start_char, span.end_char)
    )
    own = places[max(first - 1, 0) : last]
    excerpt.user_data[ORIGIN_KEY] = file, tuple((n - span.start_char, line) for n, line in own)


def locate(doc: Doc, offset: int) -> tuple[str | None, int | None]:
    """The file and the line of a character, if they are known."""
    file, places = doc.user_data.get(ORIGIN_KEY, (None, ()))
    number = bisect_right(places, offset, key=itemgetter(0))
    return (file, places[number - 1][1]) if number else (None, None)
