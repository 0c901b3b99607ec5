"""Passing each cell of a table, and each value of JSON, through an editor under its name."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any

from ..io.json_values import json_problem, without_conflicts
from .editing import HARMLESS, IDENTIFIER, Editor
from .fields import is_field, is_personal_field, plain_name
from .headers import names_within_page

_CELL_EDGE = re.compile(r"((?<!\\)\||\t)")
_PADDED = re.compile(r"([\s>]*)(.*\S|)(\s*)", re.DOTALL)
# Over the kinds of lines: rows (r) with only rules (-) between them, or with only blank lines.
_TABLE = re.compile(r"r(?:-*r)+|r(?: +r(?!-*r))*")
_SHORT_NUMBER = re.compile(
    r"-?(?:\d{1,6}|[1-9]?\d\.\d+(?:[eE]-?\d+)?|[1-9]\d{0,2}(?:\d{3}|(?:[,.]\d{3})*)[.,]\d\d)"
)
_HARMLESS_IF_NAMED = [
    (r"(?:id|no|nr|number|key|ref|code|ticket|order|case)$", r"[A-Z]{0,5}[_#-]?\d{1,6}"),
    (
        r"(?:(?:date)?time|timestamp|date|epoch|ts|at$|created|updated|modified|expires)\b",
        r"(?:[12]\d{9}(?:\d{3}){0,3}|[6-9]\d{8}|(?:19|20)\d\d[01]\d[0-3]\d)(?:\.\d+)?",
    ),
    (
        r"(?:amount|price|total|cost|balance|salary|revenue|quantity|count|size|bytes)\b(?! [in])",
        r"-?\d{1,12}(?:[.,]\d+)?",
    ),
]


def rewrite_row(cells: list[Any], names: Sequence[str] | None, editor: Editor) -> list[Any]:
    """Edit each cell of a row from `with_columns`."""
    if names is None:
        return [_rewrite_name(cell, editor) for cell in cells]
    columns = (n < len(names) and names[n].strip() or str(n + 1) for n in range(len(cells)))
    return [rewrite_value(c, editor, (name,)) for c, name in zip(cells, columns, strict=True)]


def rewrite_text(text: str, editor: Editor, path: tuple[str, ...] = ()) -> str:
    """Edit a text. Where lines with bars or tabs make a table, each cell is edited alone."""
    lines = text.split("\n") if _CELL_EDGE.search(text) else []
    parts, done = [], 0
    for found in _TABLE.finditer("".join(map(_kind_of_line, lines))):
        rows = [_CELL_EDGE.split(line) for line in lines[slice(*found.span())]]
        cells = [[cell.strip(" >\r") for cell in row[::2]] for row in rows]
        names = names_within_page(cells)
        # Without names, the bars or tabs may as well part the digits of one number.
        if any(sum(bool(re.search(r"[^\W\d]", name)) for name in row or ()) for row in names):
            if done < found.start():
                parts.append(edit_cell("\n".join(lines[done : found.start()]), editor, path))
            parts += (_rewrite_line(*each, editor, path) for each in zip(rows, names, strict=True))
            done = found.end()
    if not parts or done < len(lines):
        parts.append(edit_cell("\n".join(lines[done:]) if parts else text, editor, path))
    return "\n".join(parts)


def _kind_of_line(line: str) -> str:
    if re.search(r"\w", line):
        return "r" if _CELL_EDGE.search(line) else "t"
    return "-" if line.strip(" >\r") else " "


def _rewrite_line(
    parts: list[str], names: Sequence[str] | None, editor: Editor, path: tuple[str, ...]
) -> str:
    """parts: a line's cells, with the bar or tab between each two."""
    for number, cell in enumerate(parts[::2]):
        before, text, after = next(_PADDED.finditer(cell)).groups()
        if text:
            own = (*path, names[number]) if names and names[number] else path
            text = edit_cell(text, editor, own) if names or path else _rewrite_name(text, editor)
        parts[2 * number] = before + text + after
    return "".join(parts)


def edit_cell(text: str, editor: Editor, path: tuple[str, ...], gap: str = "\n\n") -> str:
    """Edit one text under its name. In a column, a short id, a time or an amount may stay."""
    name, value = plain_name(path[-1]) if path else "", text.strip()
    is_harmless = _SHORT_NUMBER.fullmatch(value) or any(
        re.fullmatch(form, value) and re.search(rf"\b{words}", name)
        for words, form in _HARMLESS_IF_NAMED
    )
    return editor.edit(text, HARMLESS if is_harmless and path else None, gap, path)


def rewrite_value(value: Any, editor: Editor, path: tuple[str, ...] = ()) -> Any:
    """Edit a cell or a JSON value, at any depth. What needs no stand-in keeps its type."""
    if isinstance(value, dict):
        new: dict[str, Any] = {}
        # A form may be stored as {"name": "surname", "value": "Mokoena"}.
        named = (key for key in ("name", "key", "label", "field") if is_field(str(value.get(key))))
        own = next(named, None) if "value" in value else None
        for name, item in value.items():
            key = _rewrite_name(name, editor)
            key = f"{key} ({len(new) + 1})" if key in new else key
            field = value[own] if own and name == "value" else name
            new[key] = rewrite_value(item, editor, path if name == own else (*path, field))
        return new
    if isinstance(value, list | tuple):
        return type(value)(rewrite_value(item, editor, path) for item in value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, bytes):
        with suppress(UnicodeError):
            if "".join(value.decode().split()).isprintable():
                return rewrite_value(value.decode(), editor, path).encode()
        hidden = editor.edit(digest := sha256(value).hexdigest(), "DATA", path=path)
        return value if hidden == digest else hidden.encode()
    if isinstance(value, str) and (parsed := _parse_json(value)) is not None:
        edited = rewrite_value(parsed, editor, path)
        return value if edited == parsed else json.dumps(edited, ensure_ascii=False)
    is_whole = isinstance(value, float) and value.is_integer()  # perhaps a phone's number
    text = str(int(value) if is_whole else value)
    if isinstance(value, float) and not is_whole:
        hidden = editor.edit(text, HARMLESS, path=path)
    else:
        hidden = rewrite_text(text, editor, path)
    return value if hidden == text else hidden


def _rewrite_name(name: Any, editor: Editor) -> Any:
    """The model takes many a column's name for a person's, so it has no say in the usual ones."""
    if not isinstance(name, str):
        return rewrite_value(name, editor)
    is_usual = name.islower() and " " not in name or name.upper() == "ID" or _is_bare_field(name)
    return editor.edit(name, IDENTIFIER if is_usual else None)


def _is_bare_field(name: str) -> bool:
    return "(" not in name and is_personal_field(name)  # A remark in brackets may name someone.


def _parse_json(text: str) -> dict | list | None:
    if text.lstrip().startswith(("{", '["', "[{", "[\n")):
        with suppress(ValueError, RecursionError):
            value = json.loads(text, object_pairs_hook=without_conflicts)
            return None if json_problem(value) else value
    return None
