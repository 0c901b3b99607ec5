"""The objects of JSON, the literals of Python and the rows under a header, as flat records."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..source import Source, most, quote
from ..tags import UNKNOWN, parse_tag
from .keys import TEXT, TOKENS, Given, find_keys, find_value

# Where a file that is one object keeps its records.
_CONTAINERS = ("annotations", "examples", "data", "documents", "records", "rows")


class Record(NamedTuple):
    """An example's fields, and the line on which it starts."""

    line: int
    fields: dict[str, Any]


def unwrap(source: Source, line: int, value: Any) -> Iterator[Record]:
    """Yield the records that a value holds."""
    match value:
        case {"columns": list(names), "data": list(rows)} if all(isinstance(r, list) for r in rows):
            inner = [dict(zip(map(str, names), row, strict=False)) for row in rows]
        case dict() if (items := _contents(value)) is not None:
            inner = [item for item in items if item is not None]  # NER Annotator leaves nulls.
        case dict():
            yield Record(line, value)
            return
        case [str(text), dict(fields)]:  # spaCy 2
            inner = [{"text": text, **fields}]
        case [str(text), list(labels)]:
            inner = [{"text": text, "labels": labels}]
        case [[str(), *_] as tokens, list(labels)]:
            inner = [{"tokens": tokens, "labels": labels}]
        case [{"text": str(), "ner": str()}, *_] if is_list_of_objects(value):  # Stanza
            inner = [{key: [token.get(key) for token in value] for key in ("text", "ner")}]
        case _:
            example = '{"text": ..., "spans": ...}'
            raise source.error(line, f"expected an object such as {example}, found {quote(value)}.")
    for item in inner:
        yield from unwrap(source, line, item)


def _contents(fields: dict[str, Any]) -> list[Any] | None:
    """The records of an object that is a whole table or corpus, and not itself a record."""
    parts, words = list(fields.values()), find_value(fields, TOKENS + TEXT)
    if parts and all(isinstance(part, dict) and part for part in parts):
        if all(key.isdecimal() for key in fields):  # pandas, by index
            return parts
        if words and parts[1:] and all(part.keys() == words.keys() for part in parts):  # by column
            rows = list(words)
            if rows == sorted(rows):  # Sorting an object's keys puts "10" before "2".
                rows.sort(key=lambda row: len(row) if row.isdecimal() else 0)
            return [{name: column[row] for name, column in fields.items()} for row in rows]
    match words:
        case [list(), *_] if all(isinstance(p, list) and len(p) == len(words) for p in parts):
            if find_keys(fields, TOKENS):  # a list for each column
                return [dict(zip(fields, row, strict=True)) for row in zip(*parts, strict=True)]
        case str() | dict():
            return None
    for items in (fields[key] for key in find_keys(fields, _CONTAINERS)):
        for item in items if isinstance(items, list) and not find_keys(fields, TOKENS) else ():
            match item:
                case [str(), dict()]:
                    return items
                case dict() if find_keys(item, TEXT + TOKENS):
                    return items
    return None


def is_list_of_objects(value: Any) -> bool:
    """Whether a value is a list of dicts."""
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def is_flat(records: Sequence[Record]) -> bool:
    """Whether no field holds a list or a dict."""
    return not any(isinstance(v, list | dict) for _, fields in records for v in fields.values())


def are_tokens(records: Sequence[Record]) -> bool:
    """Whether each record is one token, with its tag."""
    return most(
        any(
            isinstance(cell, str) and cell != UNKNOWN and parse_tag(cell)
            for cell in fields.values()
        )
        for _, fields in records
    )


def describe(fields: Mapping[str, Any], *names: str, given: Given = None) -> str | None:
    """Find an id or a genre in a record, or in the places where tools keep metadata."""
    for holder in (fields, fields.get("meta"), fields.get("data")):
        value = find_value(holder, names, given) if isinstance(holder, dict) else None
        if isinstance(value, str | int | float):
            return str(value).strip()
    return None


def find_id(source: Source, line: int, fields: Mapping[str, Any], *names: str) -> str | None:
    """The record's document id, under --document-column or one of `names`."""
    given = source.options.document_column
    name = describe(fields, *names, given=given)
    if given and name is None:
        raise source.error(line, f"--document-column {given}: the record has no such key.")
    return name
