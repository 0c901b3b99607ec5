"""The lines of a token-a-row file as cells, whatever separates them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date, time
from itertools import islice
from typing import Any, NamedTuple

from ...io.tables import DELIMITER_HINT, read_csv
from ...io.text import Numbered
from ..source import SAMPLE_ROWS, Source, most
from ..tags import parse_tag

DELIMITERS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars", " ": "spaces"}


class Row(NamedTuple):
    """A line of the file, and its cells."""

    line: int
    # Empty for a blank row. Empty cells at the end are left off.
    cells: list[str]
    text: str

    def get(self, column: int | None) -> str:
        """The cell in that column, or an empty string."""
        if column is None or not -len(self.cells) <= column < len(self.cells):
            return ""
        return self.cells[column]


def split_on_spaces(line: str) -> list[str]:
    """Split at spaces and tabs only."""
    return re.findall(r"[^ \t]+", line)  # Other whitespace may be a token.


def split_rows(source: Source) -> tuple[list[Row], str]:
    """Return the file's rows and its delimiter."""
    if source.table is not None:
        return typed_rows(source, [row[:2] for row in source.table]), ""
    lines = [line if line.strip() else "" for _, line in source.lines()]
    if hint := DELIMITER_HINT.fullmatch(lines[0]):
        lines[0] = ""
    delimiter = hint[1] if hint else _find_delimiter(lines)
    if delimiter not in " \t" or _is_quoted(lines, delimiter):
        numbered = (Numbered(n, line.rstrip(" \t") + "\n") for n, line in enumerate(lines, 1))
        table = []
        for number, cells, problem in read_csv(numbered, delimiter, skip_spaces=True):
            if problem:
                raise source.error(number, f"this row {problem}.")
            table.append((number, cells))
    else:
        table = [
            (number, line.split("\t") if delimiter == "\t" in line else split_on_spaces(line))
            for number, line in enumerate(lines, 1)
        ]
    return [Row(number, _trim(cells), lines[number - 1]) for number, cells in table], delimiter


def typed_rows(source: Source, table: Iterable[tuple[int, Sequence[Any]]]) -> list[Row]:
    """Rows whose cells have types, as text."""
    rows = []
    for number, values in table:
        cells = []
        for value in values:
            if isinstance(value, float) and (value.is_integer() or value != value):
                value = int(value) if value == value else None
            if isinstance(value, bool | date | time):
                source.repair(number, f"the spreadsheet made {value} of a cell", "read so")
            cells.append("" if value is None else str(value))
        rows.append(Row(number, _trim(cells), "\t".join(cells)))
    return rows


def close_gaps(rows: list[Row]) -> list[Row]:
    """Drop empty cells if they come from lining columns up with several tabs."""
    closed = [row._replace(cells=list(filter(None, row.cells))) for row in rows]

    def evenness(rows: list[Row]) -> int:
        return max(Counter(len(row.cells) for row in rows if row.cells).values(), default=0)

    return max(rows, closed, key=evenness)


def _find_delimiter(lines: Sequence[str]) -> str:
    """Tabs if most lines have them, or else what sets a tag apart, or else the commonest."""
    rows = list(islice((line for line in lines if line and line[:2] != "# "), SAMPLE_ROWS))
    sample = [line.strip(" \t") for line in rows]
    if most("\t" in line for line in sample):
        # Names may hold spaces. If ordinary words all hold as many, it is "word POS<tab>O".
        gaps = [line.split("\t")[0].strip().count(" ") for line in sample if line[-2:] == "\tO"]
        return " " if len(gaps) > 1 and min(gaps) == max(gaps) > 0 else "\t"
    for delimiter in ",; |":
        split = (line.split(delimiter) if delimiter in line else [] for line in sample)
        if most(any(parse_tag(cell.strip(' \t"')) for cell in cells) for cells in split):
            return delimiter
    return max(DELIMITERS, key=lambda delimiter: sum(delimiter in line for line in rows))


def _is_quoted(lines: Sequence[str], delimiter: str) -> bool:
    """CoNLL has no quoting, and a lone " is a token there. A CSV writer quotes that token."""
    rows = [line for line in lines if '"' in line and not line.startswith("# ")]
    cells = [c for row in rows for c in re.findall(rf'"(?:[^"]|"")+"|[^{delimiter}]+', row)]
    quoted = [cell for cell in cells if cell.startswith('"')]
    if not all(re.fullmatch(r'"(?!\s)([^"]|"")*"', cell) for cell in quoted):
        return False
    needed = any(cell in ('""""', '","', '"O"') or delimiter in cell for cell in quoted)
    return needed or most(line.startswith('"') for line in lines if line)


def _trim(cells: Sequence[str]) -> list[str]:
    trimmed = [cell.strip(" \t") for cell in cells]
    while trimmed and not trimmed[-1]:
        trimmed.pop()
    return trimmed
