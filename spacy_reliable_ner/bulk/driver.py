"""Running a task over all the records of a job, on any engine, so that it can be resumed."""

import os
import sys
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from spacy.language import Language
from tqdm import tqdm

from ..io.atomic import atomic_path
from .chunks import cut_chunks
from .journal import Journal
from .tasks import TaggedChunk
from .texts import AnyRecord


class ChunkMapper(Protocol):
    """An engine: what runs a task on one or more workers."""

    def map(self, task: Callable, chunks: Iterable) -> Generator[Any, None, None]:
        """Yield the task's result for each chunk, in order."""


class PipelineSource(NamedTuple):
    """How each worker gets the pipeline, and how a resumed job knows that it is the same."""

    load: Callable[[], Language]  # picklable, for the workers
    digest: Callable[[], str]
    code: Path | None = None  # the file that `load` imports


def run_task(
    make_task: Callable[[], Callable],
    engine: ChunkMapper,
    records: Iterator[AnyRecord],
    chunk_size: int,
    journal: Journal | None,
    fingerprint: dict[str, Any],
    on_chunk: Callable[[TaggedChunk], None] = lambda chunk: None,
) -> None:
    """Skip the records that the journal has, and save the task's result for each chunk of the rest.

    `on_chunk` gets every chunk in order, those of an earlier run without their outputs.
    """
    done = 0
    if journal:
        journal.check(journal.fingerprint() or fingerprint, fingerprint)
        for chunk in journal.replay(records):
            done += chunk.size
            on_chunk(chunk)
    if done:
        say(f"Resuming after {done:,} records.")
    results = engine.map(make_task(), cut_chunks(records, chunk_size))
    with closing(results), progress_bar("Tagging", "records", done) as bar:
        for chunk in results:
            if journal:
                journal.append(fingerprint, chunk)
            on_chunk(chunk)
            bar.update(chunk.size)


@contextmanager
def publishing(journal: Journal, output: Path) -> Iterator[Path]:
    """Yield a scratch path. If the block succeeds, it becomes the output and the job ends.

    Whatever the block writes beside that path goes beside the output.
    """
    with tempfile.TemporaryDirectory(dir=journal.folder) as folder:
        yield Path(folder, output.name)
        for path in filter(Path.is_file, Path(folder).rglob("*")):
            with path.open("ab") as file:  # It must be on the disk before the journal goes.
                os.fsync(file.fileno())
        for name in os.listdir(folder):
            with atomic_path(output.with_name(name)) as scratch:
                os.replace(Path(folder, name), scratch)
    journal.forget()


def progress_bar(title: str, unit: str, initial: int = 0, items: Iterable | None = None) -> tqdm:
    """A progress bar on standard error, if that is a terminal."""
    return tqdm(items, title, unit=f" {unit}", initial=initial, disable=None)


def say(message: str) -> None:
    """Print to standard error, above any progress bar."""
    tqdm.write(message, file=sys.stderr)
