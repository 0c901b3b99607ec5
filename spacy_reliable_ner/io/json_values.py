"""Reading the values of JSON Lines and JSON files, each with its line."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, TextIO

from . import text
from .text import LINE_END, SURROGATE, UNDECODED, Numbered

MAX_NESTING = 100
_GAP = re.compile(r"[ \t\r\n\ufeff]*")
_ITEM_GAP = re.compile(r"[ \t\r\n,]*")
_OPEN, _CLOSE = re.compile(r'\[(?!\s*")'), re.compile(r"\]")
_TOO_DEEP = f"is nested more than {MAX_NESTING} levels deep, which is the limit"


def read_json_lines(lines: Iterable[Numbered]) -> Iterator[Numbered]:
    """Parse each line of `read_lines` that is not blank. A bad line spoils only itself."""
    for number, line, problem in lines:
        if problem:
            yield Numbered(number, None, problem)
        elif line.strip():
            try:
                # Joined files leave byte-order marks at the start of inner lines.
                value = json.loads(line.removeprefix("\ufeff").rstrip("\r\n"))
            except (ValueError, RecursionError) as error:
                yield Numbered(number, None, _invalid(error, number, number))
            else:
                yield Numbered(number, value, json_problem(value))


def read_json_document(lines: Iterator[Numbered]) -> Iterator[Numbered]:
    """Parse JSON Lines, or else the one value that the lines spell together, as line 0."""
    first = next((line for line in lines if line.value.strip()), None)
    rest: Iterable[Numbered] = chain([first] if first else [], lines)
    if first and not first.value.rstrip().endswith("}") and next(read_json_lines([first])).problem:
        rest = list(rest)
        problem = next((line.problem for line in rest if line.problem), None)
        joined = Numbered(0, "".join(line.value for line in rest), problem)
        if first.value.strip() in ("{", "[") or not next(read_json_lines([joined])).problem:
            rest = [joined]
    return read_json_lines(rest)


def json_problem(value: Any) -> str | None:
    """Say why a value could not be written as JSON in UTF-8, if it could not."""
    level, half = [value], None
    for depth in range(MAX_NESTING + 1):
        below: list[Any] = []
        for item in level:
            if isinstance(item, str):
                half = half or SURROGATE.search(item)
            elif depth == MAX_NESTING and isinstance(item, dict | list | tuple):
                return _TOO_DEEP
            elif isinstance(item, dict) and all(isinstance(key, str) for key in item):
                below += [*item, *item.values()]
            elif isinstance(item, list | tuple):
                below += item
            elif not isinstance(item, int | float | None):
                return "is not JSON data"
        if not (level := below):
            break
    return f"holds the lone surrogate \\u{ord(half[0]):x}, half a character" if half else None


def read_json(file: TextIO) -> Iterator[Numbered]:
    """Yield the values of a file however it is laid out: an array, or any number of values.

    An outermost array gives its items, unless it begins with a string: ["text", {...}] is one
    value. A syntax error is the last thing yielded, and has no value.
    """
    content, position, line, inside = file.read(), 0, 1, False
    decoder = json.JSONDecoder(object_pairs_hook=without_conflicts, strict=False)
    while gap := (_ITEM_GAP if inside else _GAP).match(content, position):
        start, line = gap.end(), line + len(LINE_END.findall(content, position, gap.end()))
        if start == len(content) and not inside:
            return
        if (_CLOSE if inside else _OPEN).match(content, start):
            inside, position = not inside, start + 1
            continue
        try:
            value, position = decoder.raw_decode(content, start)
        except (ValueError, RecursionError) as error:
            yield Numbered(line, None, _invalid(error, line, getattr(error, "lineno", line)))
            return
        problem = text.too_long() if position - start > text.MAX_CHARACTERS else json_problem(value)
        is_undecoded = UNDECODED.search(content, start, position)
        yield Numbered(line, value, text.badly_encoded(file) if is_undecoded else problem)
        line += len(LINE_END.findall(content, start, position))


def without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A hook for `json` that refuses a key with two values."""
    fields = dict(pairs)
    for key, value in pairs if len(fields) < len(pairs) else ():
        if fields[key] != value:
            raise ValueError(f"the key {key[:50]!r} has two values")
    return fields


def _invalid(error: Exception, first: int, last: int) -> str:
    if isinstance(error, RecursionError):
        return f"cannot be read as JSON: it {_TOO_DEEP}"
    if isinstance(error, json.JSONDecodeError):
        where = f" on line {last}" if last != first else ""
        return f"is not valid JSON ({error.msg.removesuffix(' at')}{where})"
    return f"is not valid JSON ({error})"
