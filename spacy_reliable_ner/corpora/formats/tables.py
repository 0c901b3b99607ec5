"""Tables, with either a record or a token in each row."""

import ast
import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, islice
from typing import Any

from ...io.tables import name_cells, read_csv
from ...io.text import Numbered, read_lines
from ..documents import Document
from ..source import SAMPLE_ROWS, Source, most
from ..tags import parse_tag
from .cells import split_rows
from .columns import read_token_rows
from .keys import START, TEXT, TOKENS, find_keys
from .label_studio import is_label_studio
from .records import Record, are_tokens
from .shapes import read_records
from .spans import are_span_rows

_MARKUP = re.compile(r"\A<\?xml|<([\w:]+)[^<>]*>[^<>]+</\1>|\[[^\][\n]+\]\(\w+\)|<START[:>].*<END>")
_TAG = re.compile(r"(^|[\s,;|\"])(O|[BI]-\w+)([\s,;|\"]|$)")
# NumPy prints a list without commas, and Python would join its strings into one.
_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+"""
_NUMPY_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM})\s+)+(?:{_ITEM})\s*\]")


def read(source: Source) -> Sequence[Document]:
    """Read the rows as records if they hold lists or spans, and else as tokens."""
    for delimiter in "\t,;|" if source.table is None else " ":
        sample = _name_rows(source, islice(_rows(source, delimiter), SAMPLE_ROWS))
        if _are_records(source, _parse_cells(source, [row for row in sample if not row.problem])):
            rows = list(_name_rows(source, _rows(source, delimiter)))
            return read_records(source, _parse_cells(source, rows))
    if _MARKUP.search(source.head) and not most(map(_TAG.search, re.findall(".+", source.head))):
        raise source.error(
            None,
            "this is XML, or text with inline markup such as OpenNLP's, which cannot be read. "
            "Export the annotations as CoNLL columns, WebAnno TSV, brat, or JSON with offsets.",
        )
    return read_token_rows(source, *split_rows(source))


def _rows(source: Source, delimiter: str) -> Iterable[Numbered]:
    if source.table is not None:
        return source.table
    return read_csv(read_lines(io.StringIO(source.text, newline="")), delimiter)


def _name_rows(source: Source, rows: Iterable[Numbered]) -> Iterator[Numbered]:
    """The rows under the first that names a text or an offset, or is Label Studio's header."""

    def is_header(row: Numbered) -> bool:
        names = [str(cell).strip() for cell in row.value or () if cell not in (None, "")]
        known = (*TEXT, *TOKENS, *START, "annotationid")
        return len(names) > 1 and bool(find_keys(names, known, source.options.token_column))

    return name_cells(dropwhile(lambda row: not is_header(row), rows))


def _are_records(source: Source, records: Sequence[Record]) -> bool:
    if not records or are_tokens(records):
        return False
    lists = [[cell for cell in fields.values() if isinstance(cell, list)] for _, fields in records]
    # A list of spans may be left out where it is empty. A stray "[1, 2]" is only a token.
    has_spans = any(isinstance(item, list | dict) for row in lists for c in row for item in c)
    return most(lists) or has_spans or is_label_studio(records) or are_span_rows(source, records)


def _parse_cells(source: Source, rows: Sequence[Numbered]) -> list[Record]:
    """Read the lists that are written in cells."""
    for number, _, problem in rows:
        if problem:
            raise source.error(number, f"this row {problem}.")
    records = [Record(number, fields) for number, fields, _ in rows]
    keys = list(records[0].fields) if records else []
    for key in keys:
        cells = [fields[key] for _, fields in records]
        # A text may look like a list, such as "[1]". It is one only if all the others are.
        if key in find_keys(keys, TEXT, source.options.token_column):
            if not all(isinstance(_literal(cell), list) for cell in cells):
                continue
        elif most(map(_holds_tags, cells[:SAMPLE_ROWS])):
            cells = [re.findall(r"[^\s,]+", str(cell or "")) for cell in cells]
        for (_, fields), cell in zip(records, cells, strict=True):
            fields[key] = None if cell == "" else _literal(cell)
    return records


def _holds_tags(cell: Any) -> bool:
    """Whether a cell is like "B-PER I-PER O", "1,2,0" or "PER PER O"."""
    tags = re.findall(r"[^\s,]+", cell) if isinstance(cell, str) else []
    is_bare = "O" in tags and all(tag.isupper() for tag in tags)
    return len(tags) > 1 and (is_bare or all(parse_tag(tag) or tag.isdecimal() for tag in tags))


def _literal(cell: Any) -> Any:
    """A list or object that was written into a cell, or else the cell."""
    if not isinstance(cell, str) or (text := cell.strip())[:1] + text[-1:] not in ("[]", "{}"):
        return cell
    if _NUMPY_LIST.fullmatch(text):
        text = f"[{','.join(re.findall(_ITEM, text))}]"
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    faults = ValueError, SyntaxError, TypeError, RecursionError, MemoryError
    with suppress(*faults), warnings.catch_warnings(action="ignore"):
        return json.loads(json.dumps(ast.literal_eval(text)))
    return cell
