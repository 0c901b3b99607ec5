"""The folder that holds an unfinished job: an SQLite database, with a transaction a chunk."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import InputError
from .fingerprints import UNFINISHED, digest_records
from .tasks import TaggedChunk
from .texts import AnyRecord, BadRecord

_DATABASE = "journal-2.sqlite"  # The number is the format's.
_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS job (fingerprint TEXT);
CREATE TABLE IF NOT EXISTS chunks (digest TEXT, size INTEGER, entities INTEGER, problems TEXT);
CREATE TABLE IF NOT EXISTS outputs (data BLOB);
COMMIT;
"""


class Journal:
    """The saved chunks of one job, and the fingerprint of what they depend on."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database

    def fingerprint(self) -> dict[str, Any] | None:
        """What the saved work depends on, or None if there is none."""
        row = self._database.execute("SELECT fingerprint FROM job").fetchone()
        return row and json.loads(row[0])

    def check(self, saved: dict[str, Any], current: dict[str, Any]) -> None:
        """Refuse to resume if a part of the current fingerprint differs from the saved one."""
        changed = [key for key in current if saved.get(key) != current[key]]
        if changed:
            raise refusal(self.folder, f"{' and '.join(changed)} changed since it began")

    def append(self, fingerprint: dict[str, Any], chunk: TaggedChunk | None = None) -> None:
        """Claim the folder for this job, and save a chunk of it whole or not at all."""
        with self._database as database:
            database.execute(
                "REPLACE INTO job (rowid, fingerprint) VALUES (1, ?)", [json.dumps(fingerprint)]
            )
            if chunk is not None:
                row = chunk.digest, chunk.size, chunk.entity_count, json.dumps(chunk.problems)
                database.execute("INSERT INTO chunks VALUES (?, ?, ?, ?)", row)
                database.executemany("INSERT INTO outputs VALUES (?)", zip(chunk.outputs))

    def replay(self, records: Iterator[AnyRecord]) -> Iterator[TaggedChunk]:
        """Take the records that are done from the input. Yield their chunks, without outputs."""
        for digest, size, entities, problems in self._select("*", "chunks"):
            chunk, reports = list(islice(records, size)), json.loads(problems)
            if digest not in map(digest_records, (chunk, as_reported(chunk, reports))):
                raise refusal(self.folder, "the input changed since it began")
            yield TaggedChunk(digest, size, entities, reports, [])

    def outputs(self) -> Iterator[bytes]:
        """Stream the saved output of each record, in order."""
        return (data for (data,) in self._select("data", "outputs"))

    def forget(self) -> None:
        """Make the folder count as holding no job."""
        with self._database as database:
            for table in ("job", "chunks", "outputs"):
                database.execute(f"DELETE FROM {table}")

    def _select(self, columns: str, table: str) -> Iterable[Any]:
        return self._database.execute(f"SELECT {columns} FROM {table} ORDER BY rowid")


def as_reported(records: Iterable[AnyRecord], reports: list[str]) -> Iterator[AnyRecord]:
    """The records, with the reasons that the release which began the job gave for the bad ones."""
    remaining = iter(reports)
    for record in records:
        if isinstance(record, BadRecord):
            start = f"{record.location}: "
            report = next((report for report in remaining if report.startswith(start)), "")
            record = BadRecord(record.location, report.removeprefix(start))
        yield record


def refusal(folder: Path, cause: str) -> InputError:
    """The error for saved work that cannot be resumed."""
    return InputError(
        f"Cannot resume the interrupted run in {folder}: {cause}. "
        "Repeat the first command as it was, or give --restart to discard that work."
    )


@contextmanager
def open_journal(output: Path, restart: bool = False) -> Iterator[Journal]:
    """Lock the output's journal. It is removed at the end, unless it holds work to resume."""
    folder = output.with_name(output.name + UNFINISHED)
    folder.mkdir(parents=True, exist_ok=True)
    names = set(os.listdir(folder))
    if names and not names & {_DATABASE, "reliable-ner.lock", "progress.json"}:  # or format 1's
        raise InputError(f"{folder} is in the way. Move it, or choose another output.")
    empty = False
    try:
        if restart and names:
            _discard(folder)
        with closing(sqlite3.connect(folder / _DATABASE, timeout=0)) as database:
            database.executescript(_SCHEMA)
            journal = Journal(folder, database)
            try:
                yield journal
            finally:
                empty = journal.fingerprint() is None and not (folder / "progress.json").exists()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"Another run is writing {output}. Wait for it, or stop it.") from None
        if isinstance(error, sqlite3.OperationalError):  # such as a full disk
            raise InputError(f"Cannot save the work in {folder}: {error}.") from error
        raise refusal(folder, f"its journal is damaged ({error})") from error
    finally:
        if empty:
            shutil.rmtree(folder, ignore_errors=True)


def _discard(folder: Path) -> None:
    """Empty the folder, even of a damaged journal, unless another run holds it."""
    try:
        with closing(sqlite3.connect(folder / _DATABASE, timeout=0)) as database:
            database.execute("BEGIN EXCLUSIVE")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise
    shutil.rmtree(folder)
    folder.mkdir()
