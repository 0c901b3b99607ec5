"""Tables and JSON, where the name of a column or a field says what it holds."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from itertools import chain, groupby, islice
from typing import Any, TypeVar

from ..io.json_values import json_problem, without_conflicts
from ..io.tables import HEAD_ROWS
from ..io.text import Numbered
from .editing import HARMLESS, IDENTIFIER, PERSON, Editor, Labelled

Cell = TypeVar("Cell")

SECRET_WORDS = (
    r"pass(?:word|wort|wd|code|[ _-]?phrase)|wachtwoord|kennwort|mot de passe|contrase[nñ]a"
    r"|(?<![a-z])(?:pwd?|pin(?:[ _-]?code)?|cv[vc]|senha|secret(?=[\"']?\s?[:=]|$)"
    r"|token(?=[\"']?\s?[:=]|$))|(?:api|access|secret|private)[ _-]?(?:key|token)"
    r"|(?:access|alarm|door|entry|gate|security|verification)[ _-]?code"
)
# Searched in this order in a name's words. A space is optional, and a last "s" or digit too.
_NAMED = {
    "SECRET": SECRET_WORDS.replace("[ _-]?", " "),
    "EMAIL": "e mail|e mail address|mail address|correo|courriel",
    "URL": "url|href|website|homepage",
    "PHONE": "(?:tele|cell|mobile)? phone(?: number| no)?|tel|mobile|fax|msisdn"
    "|telefoo?no?(?: nummer)?",
    "USER": "user name|login|screen name|handle|gebruikers naam|benutzer name",
    "BIRTH": "birth(?: date| day| year| place)?|date of birth|dob|born|geboorte datum|geburts datum"
    "|naissance|nacimiento",
    "IBAN": "iban",
    "ID": "ssn|social security|passport|bsn|nino|mrn|ip(?: address)?|mac address|licen[cs]e plate"
    "|(?:national|tax|patient) id|(?:account|card|licen[cs]e) (?:number|no)",
    "POSTCODE": "post(?:al)? code|zip(?: code)?|plz|postleitzahl|code postal|codigo postal",
    "ADDRESS": "(?:street )?addr(?:ess(?:es)?)?|street|house (?:number|no)|adres(?:se)?|straat"
    "|strasse|anschrift|direccion|lat|latitude|lon|lng|longitude",
    PERSON: "(?:first|last|given|family|middle|full|maiden|sur|fore|nick|display|f|l)? name"
    "|initials|(?:voor|achter)? naam|(?:vor|nach) name|(?:pre)?nom|nombre|apellido",
}
_PATTERNS = {
    label: re.compile(rf"\b(?:{words.replace(' ', ' ?')})s?\b") for label, words in _NAMED.items()
}
# "phone_type" holds no phone number, and "file_name" no person.
_ABOUT = re.compile(
    r"\b(?:type|kind|count|status|verified|valid|at)$|mail (?:body|text|subject|content)"
    r"|\b(?:file|product|item|host|event|field|column|table|project|category|company) names?\b"
    r"|^(?:is|has) |\blast login"
)
_WHO = re.compile(r"(?:author|sender|recipient|owner|assignee|customer|patient|contact|user)s?")
_DATA_CELL = re.compile(r"@\w|://|(?:\d\W{0,2}){7}")
_CELL = re.compile(r"(?:^|(?<=[|\t]))[^|\t]*")  # between Markdown's bars, or tabs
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


@lru_cache(1 << 12)
def plain_name(name: str) -> str:
    """A column's name in any case style, as lower-case words: "first name" for "firstName"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.casefold().translate({233: "e", 243: "o"})))


@lru_cache(1 << 12)
def column_label(name: str, is_leaf: bool = True) -> str | None:
    """The label of what a column or field of this name holds, if that is personal.

    A field such as "customer" holds a name only where it has no fields of its own.
    """
    words = plain_name(name)
    if _ABOUT.search(words) or words.count(" ") > 7:
        return None
    if is_leaf and _WHO.fullmatch(words.removeprefix("data ")):
        return PERSON
    return next((label for label, pattern in _PATTERNS.items() if pattern.search(words)), None)


def with_columns(rows: Iterator[Numbered]) -> Iterator[tuple[Numbered, Sequence[str] | None]]:
    """Each row with the names of its columns, or with None for the header and any title above it.

    The header is the row with the most telling names, down to the first of the fullest rows.
    If that row looks like data, there is no header and the columns have only their numbers.
    In a form, each row has a name and then its value.
    """
    head = list(islice(rows, HEAD_ROWS))
    filled = [[str(cell) for cell in row.value or () if cell not in (None, "")] for row in head]
    widest = max(filled, key=len, default=[])
    last = filled.index(widest) if head else 0
    last += 2 * (len(widest) == 1 and filled[last + 1 : last + 2] == [[]])  # one column, a title
    known = [sum(map(bool, map(column_label, cells))) for cells in filled[: last + 1]]
    sizes = zip(map(len, filled), known, strict=False)
    ranks = [(size > 1, named, size >= len(widest) - 1, size > 0) for size, named in sizes]
    header = ranks.index(max(ranks)) if ranks else 0
    for row in (row for row in head[: header + 1] if row.problem):
        yield (
            row._replace(problem=f"{row.problem}. Without its header, the table is left out"),
            None,
        )
        return
    names = ["" if cell is None else str(cell) for cell in head[header].value or ()] if head else []
    if known[header] < 2 and len(widest) == 2 and _is_form(filled) and head[0].number:
        for row in chain(head, rows):
            name, *_ = [cell for cell in row.value or () if cell not in (None, "")] or [""]
            yield row, ["" if cell is name else str(name) for cell in row.value or ()]
        return
    is_data = any(_DATA_CELL.search(name) for name in names)
    if is_data and known[header] < 2 and head[header].number:  # Parquet's header is row 0.
        header, names = header - 1, []
    for number, row in enumerate(chain(head, rows)):
        yield row, names if number > header else None


def _is_form(rows: list[list[str]]) -> bool:
    """Whether most rows of two cells begin with a colon's label, or with a personal field's name.
    The first row alone shows nothing without its colon, since it may be a header."""
    firsts = [cells[0].strip("* ") for cells in rows if len(cells) == 2]
    labelled = [first.endswith(":") for first in firsts]
    return all(labelled) or sum(map(_is_personal_name, firsts)) > max(len(firsts) / 2, 1)


def _is_personal_name(name: str) -> bool:
    return any(pattern.fullmatch(plain_name(name)) for pattern in _PATTERNS.values())


def named_cells(table: list[list[tuple[Cell, str]]]) -> Iterator[tuple[Cell, str]]:
    """For a table within a page, given as rows of (cell, its text): each cell with its column's
    name. A title, an indented line or a page's layout, with one text in a row, is no table."""
    texts = [[text if re.search(r"\w", text) else "" for _, text in row] for row in table]
    if any(sum(map(bool, cells)) > 1 for cells in texts):
        rows = (Numbered(n, cells) for n, cells in enumerate(texts, 1) if len(cells) > 1)
        for row, names in with_columns(rows):
            cells = zip(table[row.number - 1], row.value, names or (), strict=False)
            yield from ((cell, name.strip("*: ")) for (cell, _), own, name in cells if own and name)


def cells_in_text(text: str) -> Iterator[Labelled]:
    """The offsets and column of each cell, where consecutive lines have bars or tabs."""
    lines = re.finditer(r".+\n?|\n", text) if _has_cells(text) else ()
    for is_table, run in groupby(lines, lambda line: _has_cells(line[0])):
        if is_table:
            rows = [[_trimmed(line.start(), c) for c in _CELL.finditer(line[0])] for line in run]
            yield from ((*cell, name) for cell, name in named_cells(rows))


def _has_cells(text: str) -> bool:
    return "|" in text or "\t" in text


def _trimmed(offset: int, cell: re.Match[str]) -> tuple[tuple[int, int], str]:
    start = offset + cell.end() - len(cell[0].lstrip())
    return (start, start + len(cell[0].strip())), cell[0].strip()


def rewrite_row(cells: list[Any], names: Sequence[str] | None, editor: Editor) -> list[Any]:
    """Edit each cell of a row from `with_columns`."""
    if names is None:
        return [_rewrite_name(cell, editor) for cell in cells]
    columns = (n < len(names) and names[n].strip() or str(n + 1) for n in range(len(cells)))
    return [rewrite_value(c, editor, (name,)) for c, name in zip(cells, columns, strict=True)]


def rewrite_value(value: Any, editor: Editor, path: tuple[str, ...] = ()) -> Any:
    """Edit a cell or a JSON value, at any depth. What needs no stand-in keeps its type."""
    if isinstance(value, dict):
        new: dict[str, Any] = {}
        for name, item in value.items():
            key = _rewrite_name(name, editor)
            key = f"{key} ({len(new) + 1})" if key in new else key
            new[key] = rewrite_value(item, editor, (*path, name))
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
    if isinstance(value, str) and (inner := _parse_json(value)) is not None:
        edited = rewrite_value(inner, editor, path)
        return value if edited == inner else json.dumps(edited, ensure_ascii=False)
    is_whole = isinstance(value, float) and value.is_integer()  # perhaps a phone's number
    text = str(int(value) if is_whole else value)
    is_harmless = isinstance(value, float) and not is_whole or _is_harmless(text.strip(), path)
    label = HARMLESS if is_harmless else None
    hidden = editor.edit(text, label, path=path, cells=cells_in_text(text))
    return value if hidden == text else hidden


def _rewrite_name(name: Any, editor: Editor) -> Any:
    """The model takes many a column's name for a person's, so it has no say in the usual ones."""
    if not isinstance(name, str):
        return rewrite_value(name, editor)
    is_usual = name.islower() and " " not in name or name.upper() == "ID" or _is_personal_name(name)
    return editor.edit(name, IDENTIFIER if is_usual else None)


def _parse_json(text: str) -> dict | list | None:
    if text.lstrip().startswith(("{", '["', "[{", "[\n")):
        with suppress(ValueError, RecursionError):
            value = json.loads(text, object_pairs_hook=without_conflicts)
            return None if json_problem(value) else value
    return None


def _is_harmless(text: str, path: tuple[str, ...]) -> bool:
    name = plain_name(path[-1]) if path else ""
    return bool(_SHORT_NUMBER.fullmatch(text)) or any(
        re.fullmatch(form, text) and re.search(rf"\b{words}", name)
        for words, form in _HARMLESS_IF_NAMED
    )
