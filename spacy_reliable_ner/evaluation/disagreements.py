"""A disagreement between annotation and model as a row that can be found again."""

import heapq
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy.tokens import Doc

from ..corpora.origins import locate
from ..errors import InputError
from ..io.atomic import atomic_path
from ..io.table_writing import write_table
from .breakdowns import kind_of, mistakes
from .concordance import Concordance
from .matching import Entity, Matching, doc_id, match
from .rendering import render

Row = dict[str, Any]

_SUFFIXES = (".jsonl", ".html", ".csv", ".tsv", ".xlsx", ".parquet")
ROW_FILES = f"a {', '.join(_SUFFIXES[:-1])} or {_SUFFIXES[-1]} file"
MENTIONS_SHOWN = 5
_BREAKS = {n: f"\\u{n:04x}" for n in (0x85, 0x2028, 0x2029)}  # `splitlines` breaks at these too.
_COLUMNS = (
    *("doc_id", "start", "end", "text", "given", "suggested", "score", "kind"),
    *("suggested_start", "suggested_end", "suggested_text", "sentence", "sentence_start"),
    *("doc", "disagreeing", "mentions", "file", "line"),
)


def error_rows(
    gold: Sequence[Doc], predicted: Sequence[Doc], *, spans_key: str | None = None
) -> list[Row]:
    """Every error that `report` counts, the most confident first."""
    return rows_of_errors(match(gold, predicted, spans_key, spans_key))


def rows_of_errors(matchings: Sequence[Matching]) -> list[Row]:
    """A row for each error in these documents, the most confident first."""
    concordance, rows = Concordance(matchings), []
    for doc, matching in enumerate(matchings):
        for gold, predicted in mistakes(matching):
            score = matching.confidences.get(predicted) if predicted else None
            rows.append(
                make_row(concordance, doc, gold, predicted, kind_of(gold, predicted), score)
            )
    return sorted(rows, key=lambda row: -(row["score"] or 0))


def make_row(
    concordance: Concordance,
    doc: int,
    given: Entity | None,
    suggested: Entity | None,
    kind: str,
    score: float | None,
) -> Row:
    """One disagreement as a row, placed at the given entity if there is one. The keys are in
    docs/reference/formats.md."""
    spans, text = [each for each in (given, suggested) if each], concordance.annotations[doc].text
    place, label = spans[0], given.label if given else None
    marks = {k: found for k, found in concordance.marks(doc, place).items() if k != label}
    if suggested and suggested[:2] != place[:2]:
        as_suggested = concordance.marks(doc, suggested).get(suggested.label, [])
        marks[suggested.label] = [*marks.get(suggested.label, []), *as_suggested]
    others = [(at, k) for k, found in marks.items() for at in found if at != (doc, *place[:2])]
    nearest = heapq.nsmallest(
        MENTIONS_SHOWN, others, lambda m: (m[0].doc != doc, abs(m[0].start - place.start))
    )
    offset, sentence = concordance.sentence(
        doc, min(each.start for each in spans), max(each.end for each in spans)
    )
    file, line = locate(concordance.annotations[doc].doc, place.start)
    return {
        "doc_id": doc_id(concordance.annotations[doc].doc, doc),
        "start": place.start,
        "end": place.end,
        "text": text[place.start : place.end],
        "given": label,
        "suggested": suggested and suggested.label,
        "score": score,
        "kind": kind,
        "suggested_start": suggested and suggested.start,
        "suggested_end": suggested and suggested.end,
        "suggested_text": suggested and text[suggested.start : suggested.end],
        "sentence": sentence,
        "sentence_start": offset,
        "doc": doc,
        "disagreeing": len(others),
        "mentions": [
            {
                "doc_id": doc_id(concordance.annotations[at.doc].doc, at.doc),
                "start": at.start,
                "end": at.end,
                "label": mark,
                "sentence": concordance.sentence(*at)[1],
            }
            for at, mark in nearest
        ],
        "file": file,
        "line": line,
    }


def check_row_file(path: Path) -> None:
    """Refuse a file whose suffix `write_rows` does not know."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"Cannot write rows to {path}. Name {ROW_FILES}.")


def write_rows(rows: Sequence[Row], path: Path, title: str, notes: Sequence[str] = ()) -> None:
    """Write the kind of file that the suffix names. Only a page has the title and the notes."""
    check_row_file(path)
    with atomic_path(path) as scratch:
        if path.suffix.lower() == ".jsonl":
            with scratch.open("w", encoding="utf-8", newline="") as file:
                lines = (json.dumps(row, ensure_ascii=False).translate(_BREAKS) for row in rows)
                file.writelines(f"{line}\n" for line in lines)
        elif path.suffix.lower() == ".html":
            page = render(title, rows, facts=[("Note", note) for note in notes])
            scratch.write_text(page, encoding="utf-8")
        else:
            write_table(scratch, lambda: rows, _COLUMNS)
