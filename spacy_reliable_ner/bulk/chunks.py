"""Cutting records into chunks, the unit of work and of resuming.

A model's floats can differ in their last digits with what shares a batch. The cuts depend on
the records alone, so every engine and worker count makes the same batches and the same output.
"""

import hashlib
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .records import BadRecord, Record

MAX_CHUNK_RECORDS = 1000
# Other fields do not count towards the chunk size, but they take memory too.
MAX_CHUNK_FIELD_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class Chunk:
    records: list[Record | BadRecord]
    digest: str  # of the records in this chunk and in all earlier ones


def cut_chunks(records: Iterable[Record | BadRecord], size: int) -> Iterator[Chunk]:
    """Yield runs of records, each ending with the one that brings its text to `size` characters."""
    digest = hashlib.sha256()
    waiting: list[Record | BadRecord] = []
    text_length = fields_length = 0
    for record in records:
        content = repr(record)
        digest.update(content.encode("utf-8"))
        waiting.append(record)
        fields_length += len(content)
        text_length += len(record.text) if isinstance(record, Record) else 0
        if (
            text_length >= size
            or len(waiting) >= MAX_CHUNK_RECORDS
            or fields_length >= MAX_CHUNK_FIELD_CHARACTERS
        ):
            yield Chunk(waiting, digest.hexdigest())
            waiting, text_length, fields_length = [], 0, 0
    if waiting:
        yield Chunk(waiting, digest.hexdigest())


def spool_chunks(chunks: Iterable[Chunk], path: Path) -> str:
    """Keep a stream in a private scratch file, so it can be read again. Return its digest."""
    digest = ""
    with path.open("wb") as file:
        for chunk in chunks:
            pickle.dump(chunk, file)
            digest = chunk.digest
    return digest


def read_spool(path: Path) -> Iterator[Chunk]:
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)
