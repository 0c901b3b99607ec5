"""Which spans of a document are hidden: its findings, whole columns, and the user's lists."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ..errors import InputError
from .editing import (
    HARMLESS,
    IDENTIFIER,
    PERSON,
    Editor,
    Labelled,
    merge,
    outside,
    overlapping,
    uncovered,
)
from .fields import column_label, plain_name
from .finding import Findings
from .spellings import Name, Spelling, SpellingIndex, words_of
from .view import PlainView

_NAME_WORDS = 6  # A longer cell is hidden, but its words are not searched for as a name's.


class Marked(NamedTuple):
    """A document with its spans, before other occurrences of its names are searched for."""

    view: PlainView
    findings: Findings
    hidden: list[Labelled]
    certain: set[int]  # the starts of the spans that a header or a column vouches for
    kept: list[Labelled]  # Nothing within one of these is hidden, except for a term.
    terms: list[tuple[int, int, Name]]
    columns: list[str]  # those that are hidden whole


class Rules:
    """The user's corrections: terms and columns to hide, and to keep. Hiding wins."""

    def __init__(
        self,
        hide: Iterable[str] = (),
        keep: Iterable[str] = (),
        hide_columns: Iterable[str] = (),
        keep_columns: Iterable[str] = (),
    ) -> None:
        if any(isinstance(each, str) for each in (hide, keep, hide_columns, keep_columns)):
            raise InputError("The terms and columns to hide or keep are lists. Give [name].")
        self._hide, self._keep = _index_terms(hide), _index_terms(keep)
        self._hide_columns = {plain_name(name): name for name in hide_columns}
        self._keep_columns = {plain_name(name): name for name in keep_columns}
        self._unseen = self._hide_columns | self._keep_columns

    def mark(self, document: Editor, findings: Findings, frequent: dict[str, str]) -> Marked:
        """frequent: the result of `frequent_columns` for the document's file."""
        view, columns = PlainView(document.text), []
        kept = view.search(self._keep.search)
        given: list[Labelled] = []
        identifiers: list[Labelled] = []
        cells = []
        by_label = {HARMLESS: kept, IDENTIFIER: identifiers}
        for start, end, label, path in document.pieces:
            names = [plain_name(name) for name in path]
            is_asked = any(name in self._hide_columns for name in names)
            for name in names:
                self._unseen.pop(name, None)
            whole = _path_label(path, label) or (frequent.get(path[-1]) if path else None)
            if not is_asked and any(name in self._keep_columns for name in names):
                kept.append((start, end, ""))
            elif whole or is_asked:
                is_prose = whole == PERSON and len(view.source[start:end].split()) > _NAME_WORDS
                cells.append((start, end, "FIELD" if is_prose else whole or "FIELD"))
                columns.append(path[-1])
            elif label:
                by_label.get(label, given).append((start, end, label))
        # Of two spans in the same place, the earlier one here gives the label.
        numbers = [span for span in findings.shapes if span[2] == "NUMBER"]
        found = [*given, *(span for span in findings.shapes if span[2] != "NUMBER"), *cells]
        found += [*numbers, *outside(findings.names, identifiers)]
        kept = merge(kept)
        hidden = [
            (start, end, findings.person if label == PERSON else label)
            for start, end, label in merge(outside(found, kept))
        ]
        certain = {span[0] for span in (*given, *cells)}
        return Marked(
            view, findings, hidden, certain, kept, view.search(self._hide.search), columns
        )

    def check_columns(self) -> None:
        """Once all documents are marked, refuse a column that none had: it may be mistyped."""
        for name in self._unseen.values():
            raise InputError(
                f'The input has no column or field "{name}" with anything in it. Correct '
                "--hide-column or --keep-column, and run this again: the work is kept."
            )


def frequent_columns(documents: Iterable[tuple[Editor, Findings]]) -> dict[str, str]:
    """The columns of one file in which most cells are a name or a shape, each with its label."""
    sizes: Counter[str] = Counter()
    hits: dict[str, Counter[str]] = defaultdict(Counter)
    for document, findings in documents:
        text, found = document.text, merge([*findings.shapes, *findings.names])
        for start, end, label, path in (piece for piece in document.pieces if piece.path):
            sizes[path[-1]] += 1
            spans = () if label == HARMLESS else overlapping(found, start, end)
            rest = " ".join(text[a:b] for a, b in uncovered(spans, start, end)).split()
            # With a lower-case word or much else beside the name, the cell is prose.
            if spans and 2 * len("".join(rest)) <= end - start and not any(map(str.islower, rest)):
                hits[path[-1]][spans[0][2]] += 1
    return {
        name: labels.most_common(1)[0][0]
        for name, labels in hits.items()
        if labels.total() > max(sizes[name] / 2, 1)
    }


def _path_label(path: tuple[str, ...], label: str | None) -> str | None:
    """By the field's own name, or else by that of a field around it, such as "address"."""
    if not path:
        return None
    own = column_label(path[-1])
    if label == HARMLESS and (own == PERSON or plain_name(path[-1]).split()[-1:] == ["id"]):
        return None  # A short number under "customer" or "address_id" is an id.
    return own or next(filter(None, (column_label(name, False) for name in path[-2::-1])), None)


def _index_terms(terms: Iterable[str]) -> SpellingIndex:
    spellings = []
    for term in filter(str.strip, terms):
        if not (words := words_of(PlainView(term).text)):
            raise InputError(f"The term {term!r} has no letter or digit. Take it off the list.")
        spellings.append(Spelling("".join(words), len(words) > 1, Name("TERM", tuple(words))))
    return SpellingIndex(spellings)
