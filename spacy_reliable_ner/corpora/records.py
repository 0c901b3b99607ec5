"""JSON and JSON Lines as records, each with the line that it starts on."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .source import LINE_END, Source, quote

MAX_RECORD_LENGTH = 50_000_000
MAX_NESTING = 100
_GAP = re.compile(r"[ \t\r\n]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class Record(NamedTuple):
    line: int
    fields: dict[str, Any]


def read_records(source: Source) -> list[Record]:
    """Read one object, an array of them, or any number of either in a row."""
    records = []
    for line, value in _Scanner(source).values():
        if isinstance(value, list) and len(value) == 2 and isinstance(value[1], dict):
            value = {"text": value[0], **value[1]}  # spaCy 2's [text, {"entities": ...}]
        if not isinstance(value, dict):
            raise source.error(
                line,
                f'expected an object such as {{"text": ..., "spans": ...}}, found {quote(value)}. '
                "If this is not JSON, give --format columns.",
            )
        records.append(Record(line, value))
    return records


def is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


class _Scanner:
    """Steps through the outermost values, because `json` gives no positions."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.position = 0
        self.line = 1
        self.decoder = json.JSONDecoder(object_pairs_hook=self._to_dict, strict=False)

    def values(self) -> Iterator[tuple[int, Any]]:
        while self._peek():
            if self._peek() != "[" or re.match(r'\[\s*"', self._ahead()):
                yield self._value()
                continue
            self.position += 1
            while self._peek() != "]":
                yield self._value()
                if self._peek() == ",":
                    self.position += 1
                elif self._peek() != "]":
                    raise self._invalid(self.line, "Expecting ',' or ']'")
            self.position += 1

    def _ahead(self) -> str:
        return self.text[self.position : self.position + 100]

    def _advance(self, position: int) -> None:
        self.line += len(LINE_END.findall(self.text, self.position, position))
        self.position = position

    def _peek(self) -> str:
        if gap := _GAP.match(self.text, self.position):
            self._advance(gap.end())
        return self.text[self.position : self.position + 1]

    def _value(self) -> tuple[int, Any]:
        start, line = self.position, self.line
        too_deep = f"the record is nested more than {MAX_NESTING} levels deep, which is the limit."
        try:
            value, end = self.decoder.raw_decode(self.text, start)
        except RecursionError:
            raise self.source.error(line, too_deep) from None
        except json.JSONDecodeError as error:
            self._advance(error.pos)
            where = f" on line {self.line}" if self.line != line else ""
            raise self._invalid(line, f"{error.msg.removesuffix(' at')}{where}") from None
        except ValueError as error:
            raise self._invalid(line, str(error)) from None
        if end - start > MAX_RECORD_LENGTH:
            raise self.source.error(
                line, f"the record is over the limit of {MAX_RECORD_LENGTH:,} characters. Split it."
            )
        if _is_too_deep(value):
            raise self.source.error(line, too_deep)
        if _SURROGATE.search(self.text, start, end):
            value = self._without_surrogates(value)
        self._advance(end)
        return line, value

    def _without_surrogates(self, value: Any) -> Any:
        text, count = re.subn("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False))
        if count:
            self.source.repair(self.line, "half of an emoji (a lone surrogate)", "read as U+FFFD")
        return json.loads(text)

    def _to_dict(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        for key, value in pairs if len(fields) < len(pairs) else ():
            if fields[key] != value:
                raise ValueError(f"the key {quote(key)} has two values")
        return fields

    def _invalid(self, line: int, cause: str) -> Exception:
        return self.source.error(
            line,
            f"the record is not valid JSON ({cause}). Correct it, or export the file again. "
            "If this is not JSON, give --format columns.",
        )


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        children = (
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        )
        level = [child for child in children if isinstance(child, dict | list)]
        if not level:
            return False
    return True
