"""Digests that tell whether an input or a pipeline is still the same."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from spacy.util import get_package_path, is_package

UNFINISHED = ".unfinished"  # ends the name of a journal's folder


def digest_records(records: Iterable[object]) -> str:
    """Digest the records' contents and their order."""
    digest = hashlib.sha256()
    for record in records:
        digest.update(repr(record).encode())
    return digest.hexdigest()


def digest_files(paths: Iterable[Path], root: Path) -> str:
    """Digest the files' contents, and their names within `root`."""
    digest = hashlib.sha256()
    for path in paths:
        digest.update(os.fsencode(path.relative_to(root)) + b"\0")
        try:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError:  # Whatever reads the file reports it.
            digest.update(b"unreadable")
    return digest.hexdigest()


def digest_model(model: str) -> str:
    """Digest a pipeline's files, found as `spacy.load` finds them."""
    root = get_package_path(model) if is_package(model) else Path(model)
    paths = [
        path
        for path in sorted(root.rglob("*"))
        if path.is_file() and path.parent.name != "__pycache__" and path.parent.suffix != UNFINISHED
    ]
    return digest_files(paths, root)
