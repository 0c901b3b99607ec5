"""Writing CSV, TSV, .xlsx and Parquet files, in which text stays text."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from ..errors import InputError

# A spreadsheet would run this, if it came from CSV. A number with a sign is harmless.
_FORMULA = re.compile(r"(?![-+]\d[\d.,]*(e[-+]?\d+)?\Z)(\s*[-+=@]|[\t\r])", re.IGNORECASE)
# XML cannot hold these, so a workbook writes them as _x000B_.
_NOT_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS, _CELL_INTEGER = 1_048_576, 16_384, 32_767, 10**15


def write_table(
    path: Path,
    read: Callable[[], Iterable[dict[str, Any]]],
    last: Sequence[str] = (),
) -> None:
    """Write rows of JSON data in the format of the suffix. `read` is called several times.

    The columns are all the rows' keys. Those in `last` come last, even if there are no rows.
    """
    keys = dict.fromkeys(chain.from_iterable(read()))
    names = [*(name for name in keys if name not in last), *last]
    write_cells(path, lambda: chain([names], ([_cell(r.get(n)) for n in names] for r in read())))


def write_cells(
    path: Path,
    read: Callable[[], Iterator[list[Any]]],
    *,
    delimiter: str | None = None,
    types: Sequence[Any] = (),
    verbatim: bool = False,
) -> None:
    """Write rows of cells, the header first. `read` may be called several times.

    types: Arrow types for Parquet's columns. A column whose cells do not fit becomes text.
    verbatim: the cells came from CSV, so none is marked as text that was not marked there.
    """
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        _write_parquet(path, read, types)
    elif suffix == ".xlsx":
        _write_workbook(path, read())
    else:  # Without the byte-order mark, Excel does not read UTF-8.
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else delimiter or ",")
            writer.writerows(read() if verbatim else (map(_inert, row) for row in read()))


def _cell(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, list | dict) or isinstance(value, int) and abs(value) >= 2**63:
        return _as_text(value)
    return value


def _as_text(value: Any) -> Any:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value)


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _write_parquet(path: Path, read: Callable[[], Iterator[list]], types: Sequence[Any]) -> None:
    import pyarrow
    from pyarrow import parquet

    text, width = pyarrow.string(), max(map(len, read()), default=0)

    def batches() -> Iterator[list[list]]:
        rows = islice(read(), 1, None)
        while batch := list(islice(rows, 20_000)):
            yield [list(column[1:]) for column in zip_longest(range(width), *batch)]

    def type_of(cells: list, wanted: Any) -> Any:
        try:
            array = pyarrow.array(cells, wanted)
        except (pyarrow.ArrowException, OverflowError, TypeError):
            return text
        return array.type if wanted is None or repr(array.to_pylist()) == repr(cells) else text

    found: list[set] = [{kind} - {None} for _, kind in zip_longest(range(width), types)]
    for columns in batches():
        for kinds, cells, wanted in zip_longest(found, columns, types):
            kinds.add(type_of(cells, wanted))
    fields = []
    for number, (kinds, name) in enumerate(zip_longest(found, next(read(), ())), 1):
        kinds -= {pyarrow.null(), pyarrow.int64() if pyarrow.float64() in kinds else None}
        fields.append((str(name or number), kinds.pop() if len(kinds) == 1 else text))
    with parquet.ParquetWriter(path, schema := pyarrow.schema(fields)) as writer:
        for columns in batches():
            pairs = zip(columns, schema.types, strict=True)
            columns = [list(map(_as_text, cells)) if t == text else cells for cells, t in pairs]
            writer.write_table(pyarrow.table(columns, schema=schema))


def _write_workbook(path: Path, rows: Iterable[list[Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def refuse(excess: str) -> InputError:
        sheet.close()
        return InputError(f"{path.name} would have {excess}. Write .csv or .parquet instead.")

    def to_cell(value: Any) -> Any:
        if isinstance(value, list | dict | bytes) or getattr(value, "tzinfo", None):
            value = _as_text(value)
        if not (isinstance(value, str) or isinstance(value, int) and abs(value) >= _CELL_INTEGER):
            return value
        text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
        if len(text) > _CELL_CHARACTERS:
            raise refuse(f"a cell over a workbook's limit of {_CELL_CHARACTERS:,} characters")
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # openpyxl takes "=..." for a formula, and "#N/A" for an error.
        return cell

    for number, row in enumerate(rows, 1):
        if number > _SHEET_ROWS or len(row) > _SHEET_COLUMNS:
            raise refuse("more rows or columns than a workbook holds")
        sheet.append(list(map(to_cell, row)))
    book.save(path)
