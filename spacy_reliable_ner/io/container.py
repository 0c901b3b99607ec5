"""The container of everything that is saved: msgpack, with a version and a checksum.

A file is the magic bytes, the format version, the SHA-256 of the rest, and the rest. Each kind
of file has its list of migrations, of which the first leads from format 1 to format 2.
"""

import hashlib
import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import srsly

from ..errors import InputError
from .atomic import atomic_path

Migrations = Sequence[Callable[[dict[str, Any]], dict[str, Any]]]

_MAGIC = b"RELIABLE-NER"
_HEADER = struct.Struct(f"<{len(_MAGIC)}sI32s")


def pack(kind: str, data: dict[str, Any], migrations: Migrations = ()) -> bytes:
    """The data in the newest format of its kind."""
    body = srsly.msgpack_dumps({"kind": kind, "data": data})
    return _HEADER.pack(_MAGIC, 1 + len(migrations), hashlib.sha256(body).digest()) + body


def unpack(blob: bytes, kind: str, source: object, migrations: Migrations = ()) -> dict[str, Any]:
    """The data, checked and migrated. `source` names where the bytes came from, for messages."""
    damaged = f"{source} is truncated or damaged. Restore it from a copy, or save it again."
    if not _MAGIC.startswith(blob[: len(_MAGIC)]):
        raise InputError(f"{source} is not a saved reliable_ner {kind}, or its start is damaged.")
    if len(blob) < _HEADER.size:
        raise InputError(damaged)
    _, version, checksum = _HEADER.unpack_from(blob)
    body = memoryview(blob)[_HEADER.size :]
    if hashlib.sha256(body).digest() != checksum:
        raise InputError(damaged)
    content = srsly.msgpack_loads(body)
    if content["kind"] != kind:
        raise InputError(f"{source} holds a reliable_ner {content['kind']}, not the {kind}.")
    if version > 1 + len(migrations):
        raise InputError(
            f"{source} has the newer format {version}, and this release reads up to format "
            f"{1 + len(migrations)}. Upgrade spacy-reliable-ner."
        )
    data = content["data"]
    for migrate in migrations[version - 1 :]:
        data = migrate(data)
    return data


def write_file(path: Path, kind: str, data: dict[str, Any], migrations: Migrations = ()) -> None:
    """Pack the data into a file, whole or not at all."""
    with atomic_path(path) as scratch:
        scratch.write_bytes(pack(kind, data, migrations))


def read_file(path: Path, kind: str, migrations: Migrations = ()) -> dict[str, Any]:
    """Unpack a file that `write_file` wrote."""
    if not path.is_file():
        raise InputError(
            f"The reliable_ner {kind} file {path} is missing. Check the path, and that the "
            "whole of what was saved has been copied."
        )
    return unpack(path.read_bytes(), kind, path, migrations)
