"""Cutting records into chunks, the unit of work and of saving.

A model's floats can differ in their last digits with what shares a batch. The cuts depend on
the records alone, so every engine and worker count makes the same batches and the same output.
"""

import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .texts import AnyRecord, TextRecord

CHUNK_SIZE = 100_000  # characters
MAX_CHUNK_RECORDS = 1000
# Other fields do not count towards the chunk size, but they take memory too.
MAX_CHUNK_FIELD_CHARACTERS = 10_000_000


def cut_chunks(records: Iterable[AnyRecord], size: int) -> Iterator[list[AnyRecord]]:
    """Yield runs of records, each ending with the one that brings its text to `size` characters."""
    waiting: list[AnyRecord] = []
    text_length = fields_length = 0
    for record in records:
        waiting.append(record)
        fields_length += len(repr(record))
        text_length += len(record.text) if isinstance(record, TextRecord) else 0
        if (
            text_length >= size
            or len(waiting) >= MAX_CHUNK_RECORDS
            or fields_length >= MAX_CHUNK_FIELD_CHARACTERS
        ):
            yield waiting
            waiting, text_length, fields_length = [], 0, 0
    if waiting:
        yield waiting


def write_spool(records: Iterable[Any], path: Path) -> None:
    """Keep a stream in a private scratch file, so it can be read again."""
    with path.open("wb") as file:
        for record in records:
            pickle.dump(record, file)


def read_spool(path: Path) -> Iterator[Any]:
    """Stream what `write_spool` kept."""
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)
