"""JSON and JSON Lines."""

import io
import json
import re
from collections.abc import Sequence

from ...io.json_values import read_json
from ...io.text import SURROGATE
from ..documents import Document
from ..source import Source
from .records import Record, unwrap
from .shapes import read_records

# A token may be a bracket too, so a key, a string or a closing bracket must follow.
_START = re.compile(r'(\[\s*)*(\{\s*("|\}\s*[\]{,]|\}\s*$)|\[\s*("|\]\s*$))|\[{100}')


def matches(source: Source) -> bool:
    """Whether the suffix or the first characters are those of JSON."""
    return source.suffix in (".json", ".jsonl", ".ndjson") or bool(_START.match(source.head))


def read(source: Source) -> Sequence[Document]:
    """Read the file's values as records."""
    records: list[Record] = []
    for line, value, problem in read_json(io.StringIO(source.text, newline="")):
        if problem and "lone surrogate" in problem:
            source.repair(line, "half of an emoji (a lone surrogate)", "read as U+FFFD")
            value = json.loads(SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
        elif problem:
            raise source.error(line, f"the record {problem}. Correct it, or export the file again.")
        records += unwrap(source, line, value)
    return read_records(source, records)
