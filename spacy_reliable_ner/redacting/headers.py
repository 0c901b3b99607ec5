"""Finding the name of each cell of a table: in the header above it, or in a form beside it."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, islice, zip_longest
from typing import Any

from ..io.tables import HEAD_ROWS
from ..io.text import Numbered
from .fields import SHAPELESS, column_label, is_field, is_personal_field

_DATA_CELL = re.compile(r"@\w|://|(?:\d\W{0,2}){7}|^\d+[.)]$")


def with_columns(rows: Iterator[Numbered]) -> Iterator[tuple[Numbered, Sequence[str] | None]]:
    """Each row with the names of its cells, or with None for a header and any title above it.

    If the header looks like data, or the table is a form, the columns have no names.
    """
    head = list(islice(rows, HEAD_ROWS))
    filled = [list(filter(None, _texts(row.value))) for row in head]
    header = _find_header(filled)
    for row in (row for row in head[: header + 1] if row.problem):
        problem = f"{row.problem}. Without its header, the table is left out"
        yield row._replace(problem=problem), None
        return
    names, is_form = _texts(head[header].value) if head else [], False
    if head and head[header].number:  # Parquet's header is row 0, and beyond doubt.
        is_form = _is_form(filled[header:])
        if is_form or any(map(_DATA_CELL.search, names)) and _count_personal(names) < 2:
            header, names = header - 1, []
    # What may be either a table or a form is hidden as both.
    later = (cells[0] for cells in filled[header + 1 :] if cells)
    in_doubt = len(names) == 2 and _is_form([names]) and any(map(is_personal_field, later))
    cells: list[str] = []
    for number, row in enumerate(chain(head, rows)):
        follows_gap, cells = not any(cells), _texts(row.value)
        if number > header and not is_form and _is_further_header(cells):
            # With no gap above, it may be a row of data, so a personal column stays one.
            pairs = zip_longest([] if follows_gap else names, cells, fillvalue="")
            header, names = number, [old if column_label(old) else new for old, new in pairs]
        if number > header:
            yield row, _cell_names(cells, names, is_form)
        else:
            yield row, ["", names[0]] if in_doubt and cells == names else None


def names_within_page(table: list[list[str]]) -> list[Sequence[str] | None]:
    """`with_columns` for a table within a page. A row of one cell in a wider table, such as a title
    or the body of a page's layout, has no names. Nor has one column, unless its header is personal.
    """
    table = [[cell if re.search(r"\w", cell) else "" for cell in row] for row in table]
    is_wide = any(sum(map(bool, row)) > 1 for row in table)
    first = next(filter(None, chain(*table)), "")
    rows = (Numbered(n, row) for n, row in enumerate(table, 1) if len(row) > is_wide)
    is_table = is_wide or is_personal_field(first) and column_label(first, False)
    found = {row.number: names for row, names in with_columns(rows)} if is_table else {}
    return [found.get(number) for number in range(1, len(table) + 1)]


def _texts(cells: Sequence[Any] | None) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in cells or ()]


def _count_personal(cells: list[str]) -> int:
    return sum(map(bool, map(column_label, cells)))


def _find_header(rows: list[list[str]]) -> int:
    """The row with the most personal fields, down to the first of the fullest rows."""
    widest = max(rows, key=len, default=[])
    last = rows.index(widest) if rows else 0
    last += 2 * (len(widest) == 1 and rows[last + 1 : last + 2] == [[]])  # one column, a title
    if _is_form(rows[: last + 1]) and _is_form(rows):
        return next(number for number, cells in enumerate(rows) if cells[1:])
    ranks = [
        (len(cells) > 1, _count_personal(cells), len(cells) >= len(widest) - 1, len(cells) > 0)
        for cells in rows[: last + 1]
    ]
    return ranks.index(max(ranks)) if ranks else 0


def _is_form(rows: list[list[str]]) -> bool:
    """Whether the first row and most others have a field's name and then a value."""
    rows = [cells for cells in dropwhile(lambda cells: len(cells) < 2, rows) if cells]
    if len(rows) == 1 and len(rows[0]) > 2:  # It is a header with no rows, unless it has colons.
        return rows[0][0].endswith(":")
    fitting = [is_field(cells[0]) and not any(map(is_field, cells[1:2])) for cells in rows]
    return bool(fitting) and fitting[0] and 2 * sum(fitting) > len(fitting)


def _is_further_header(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return len(filled) > 1 and all(map(is_field, filled)) and any(map(is_personal_field, filled))


def _cell_names(cells: list[str], header: list[str], is_form: bool) -> list[str]:
    """A personal column names its cells. In any other, a field's name to the left does."""
    if len(cells) != len(header) and sum(map(bool, cells)) == sum(map(bool, header)):
        remaining = filter(None, header)  # Tabs that line columns up make empty cells.
        header = [cell and next(remaining) for cell in cells]
    names: list[str] = []
    beside, is_first = "", True
    for cell, above in zip(cells, chain(header, [""] * len(cells)), strict=False):
        # In a form, a further field may follow a value.
        if (is_first or is_form and (cell.endswith(":") or names[-1])) and is_field(cell):
            beside = cell if is_form or column_label(cell, False) in SHAPELESS else ""
            names.append(above)
        else:
            names.append(cell and (above if column_label(above) or not beside else beside))
        is_first &= not cell
    return [name.strip("*: ") for name in names]
