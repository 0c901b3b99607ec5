"""Streaming the rows of CSV, TSV, .xlsx, Parquet and Arrow files."""

import csv
import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

from . import text
from .files import ZIP_SIGNATURE, blaming, open_bytes, plain_suffix
from .text import Numbered, decode, read_lines

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
# Excel names the delimiter in a first line of its own.
DELIMITER_HINT = re.compile(r'"?sep=([\t,;|])"?\s*')
HEAD_ROWS = 20  # The header is among these first rows, below any title.
# A control character follows Parquet's signature, which tells it from a word such as the gene's.
_COLUMNAR = (b"PAR1\x15", b"PAR1\x00", b"\xff\xff\xff\xff")


def read_table(path: str | Path, encoding: str | None = None) -> Iterator[Numbered]:
    """Yield each row of a table as a list of cells, the header and empty rows included.

    Cells of CSV and TSV are strings. Those of .xlsx and Parquet keep their types, and are None
    where empty. Rows are numbered by line, or as the spreadsheet shows them; Parquet's header
    is row 0.
    """
    with open_bytes(path) as stream:
        rows = read_binary_table(stream, path)
        delimiter = "\t" if plain_suffix(path) == ".tsv" else None
        yield from rows or read_csv(read_lines(decode(stream, encoding)), delimiter)


def name_cells(rows: Iterable[Numbered]) -> Iterator[Numbered]:
    """Turn the rows under the header into dicts, and leave out empty rows.

    A column with no name, or with an earlier column's, gets its number: "3", "text (3)".
    """
    names: list[str] = []
    for number, cells, problem in rows:
        if problem:
            yield Numbered(number, None, problem)
        elif all(cell is None or not str(cell).strip() for cell in cells):
            continue
        elif not names:
            for column, cell in enumerate(cells, 1):
                name = str(column) if cell in (None, "") else str(cell).strip()
                names.append(f"{name} ({column})" if name in names else name)
        elif any(cell not in (None, "") for cell in cells[len(names) :]):
            problem = f"has {len(cells)} cells under a header of {len(names)}"
            yield Numbered(number, None, f"{problem}. Quote any cell that holds the delimiter")
        else:
            yield Numbered(
                number, dict.fromkeys(names) | dict(zip(names, cells, strict=False)), None
            )


def read_csv(
    lines: Iterable[Numbered], delimiter: str | None = None, *, skip_spaces: bool = False
) -> Iterator[Numbered]:
    """Split the lines of `read_lines`. The delimiter is by default the header's commonest."""
    lines = iter(lines)
    head, header, delimiter = _read_header(lines, delimiter)
    # A header such as "id, text" shows that the space is no part of a cell.
    skip_spaces = skip_spaces or header.count(f"{delimiter} ") == header.count(delimiter) > 0
    taken: list[Numbered] = []

    def feed() -> Iterator[str]:
        for line in chain(head, lines):
            taken.append(line)
            yield line.value

    csv.field_size_limit(max(csv.field_size_limit(), text.MAX_CHARACTERS))
    reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=skip_spaces, strict=True)
    while True:
        taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if delimiter == "\t":  # Many programs write tabs with no quoting at all.
                yield from (t._replace(value=t.value.rstrip("\r\n").split("\t")) for t in taken)
                continue
            remedy = 'A quotation mark inside a quoted cell must be doubled, as in """"'
            yield Numbered(taken[0].number, None, f"is not valid CSV ({error}). {remedy}")
        else:
            problem = next((line.problem for line in taken if line.problem), None)
            yield Numbered(taken[0].number, cells, problem)


def delimiter_of(path: str | Path, encoding: str | None = None) -> str | None:
    """The one that `read_table` finds in a .csv file."""
    if plain_suffix(path) != ".csv":
        return None
    with open_bytes(path) as stream:
        return _read_header(read_lines(decode(stream, encoding)), None)[2]


def _read_header(
    lines: Iterator[Numbered], delimiter: str | None
) -> tuple[list[Numbered], str, str]:
    """The lines that were taken, the header without its quoted cells, and the delimiter."""
    head = list(islice(lines, HEAD_ROWS))
    first = next((n for n, line in enumerate(head) if line.value.strip()), 0)
    if head and (hint := DELIMITER_HINT.fullmatch(head[first].value)):
        return head[first + 1 :], "", hint[1]
    unquoted = re.sub(r'"[^"]*"', "", "".join(line.value for line in head))
    rows = [row for row in text.LINE_END.split(unquoted) if row.strip()] or [""]
    marks = [delimiter or max(",\t;|", key=row.count) for row in rows]
    # A title has no delimiter, or none that the next row has too.
    pairs = enumerate(zip(marks, pairwise(rows), strict=False))
    header = next((n for n, (mark, both) in pairs if all(mark in row for row in both)), 0)
    return head, rows[header], marks[header]


def read_binary_table(stream: io.BufferedReader, path: str | Path) -> Iterator[Numbered] | None:
    """The rows of a workbook, Parquet or Arrow file, or None if the stream holds none of them."""
    if stream.peek(4).startswith(ZIP_SIGNATURE):
        return _read_workbook(stream, path)
    return _read_batches(stream, path) if stream.peek(5).startswith(_COLUMNAR) else None


def read_column_types(path: Path) -> list[Any]:
    """The Arrow type of each column of a Parquet or Arrow file. Other tables have none."""
    with open_bytes(path) as stream, blaming(path):
        return _open_batches(stream)[0].types if stream.peek(5).startswith(_COLUMNAR) else []


def read_class_names(path: Path, column: str) -> list[str]:
    """The names of a column's integers, if Hugging Face stored them in the file or beside it."""
    with open_bytes(path) as stream:
        is_columnar = stream.peek(5).startswith(_COLUMNAR)
        stored = (_open_batches(stream)[0].metadata or {}) if is_columnar else {}
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        if b"huggingface" in stored:
            info = json.loads(stored[b"huggingface"])["info"]
        else:
            info = json.loads(path.with_name("dataset_info.json").read_bytes())
        feature = info["features"][column]
        return [
            *map(str, (feature[0] if isinstance(feature, list) else feature["feature"])["names"])
        ]
    return []


def _read_workbook(stream: io.BufferedReader, path: str | Path) -> Iterator[Numbered]:
    import openpyxl

    with blaming(path):
        with warnings.catch_warnings(action="ignore"):  # of styles, which are not read
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        sheets = []
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state them wrongly.
            filled = any(cell is not None for row in sheet.values for cell in row)
            sheets += [sheet] * (filled and sheet.sheet_state == "visible")
        number = 0
        for number, row in enumerate(sheets[0].values if sheets else (), 1):
            yield Numbered(number, [_unescape(cell) for cell in row])
    if sheets[1:]:
        others = ", ".join(repr(sheet.title) for sheet in sheets[1:])
        problem = f"is followed by further sheets ({others}). Save each as a file of its own"
        yield Numbered(number, None, problem)


def _unescape(cell: object) -> object:
    """Excel writes a carriage return as _x000D_, which openpyxl leaves."""
    return cell.replace("_x000D_", "\r") if isinstance(cell, str) else cell


def _open_batches(stream: io.BufferedReader) -> tuple[Any, Iterable[Any]]:
    """The schema and the batches of a Parquet file or an Arrow stream."""
    from pyarrow import ipc, parquet

    if not stream.peek(4).startswith(b"PAR1"):
        return (reader := ipc.open_stream(stream)).schema, reader
    file = parquet.ParquetFile(stream if stream.seekable() else io.BytesIO(stream.read()))
    return file.schema_arrow, file.iter_batches(batch_size=256, use_threads=False)


def _read_batches(stream: io.BufferedReader, path: str | Path) -> Iterator[Numbered]:
    with blaming(path):
        schema, batches = _open_batches(stream)
        yield Numbered(0, schema.names)
        rows = (zip(*(c.to_pylist() for c in batch.columns), strict=True) for batch in batches)
        for number, row in enumerate(chain.from_iterable(rows), 1):
            yield Numbered(number, list(row))
