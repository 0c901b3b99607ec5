"""A tagging job from input to output, the same for every engine."""

import os
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from spacy.language import Language
from tqdm import tqdm

from ..errors import InputError
from .chunks import Chunk, cut_chunks, read_spool, spool_chunks
from .fingerprints import digest_files
from .formats import check_replaceable, write_docbin
from .journal import Journal, Progress, open_journal
from .reading import STANDARD_STREAM, InputFormat, check_encoding, list_files, read_records
from .tasks import Indexes, IndexTask, TagTask

ChunkReader = Callable[[], Iterator[Chunk]]


class Engine(Protocol):
    reads_in_this_process: bool

    def map(self, task: Callable[[Chunk], Any], read: ChunkReader) -> Generator[Any, None, None]:
        """Yield the task's result for each chunk, in order."""


@dataclass(frozen=True)
class Job:
    load: Callable[[], Language]
    digest_model: Callable[[], str]
    source: str
    output: str
    input_format: InputFormat
    encoding: str
    text_key: str
    chunk_size: int
    collection: bool
    evidence: bool
    shard_size: int | None
    restart: bool

    @property
    def writes_docbin(self) -> bool:
        return Path(self.output).suffix == ".spacy"

    @property
    def reads_stream(self) -> bool:
        """Whether the input can be read only once, like standard input or a named pipe."""
        path = Path(self.source)
        return self.source == STANDARD_STREAM or not (path.is_file() or path.is_dir())

    def read_chunks(self) -> Iterator[Chunk]:
        records = read_records(
            self.source,
            input_format=self.input_format,
            encoding=self.encoding,
            text_key=self.text_key,
        )
        return cut_chunks(records, self.chunk_size)

    def check(self) -> None:
        """Refuse an unusable input or output, and name the files that will be passed over."""
        check_encoding(self.encoding)
        if self.text_key == "ents":
            raise InputError("--text-key ents: the entities go in that field. Rename it.")
        if self.source != STANDARD_STREAM:
            others = list_files(Path(self.source), self.input_format)[1]
            if others:
                _say(
                    f"Passing over {len(others):,} file(s) of unknown type, such as {others[0]}. "
                    "To read every file, give --input-format."
                )
        if self.shard_size is not None and not self.writes_docbin:
            raise InputError("--shard-size needs an output whose name ends in .spacy.")
        if self.output == STANDARD_STREAM:
            return
        output = Path(self.output)
        if output.suffix not in (".jsonl", ".ndjson", ".spacy"):
            raise InputError(f"The output {output} must end in .jsonl or .spacy, or be -.")
        if self.source != STANDARD_STREAM:
            source = Path(self.source).resolve()
            if output.resolve().is_relative_to(source) or source.is_relative_to(output.resolve()):
                raise InputError(f"The output {output} overlaps the input. Write it elsewhere.")
        check_replaceable(output, sharded=self.shard_size is not None)


def run_job(job: Job, engine: Engine, standard_output: BinaryIO) -> Progress:
    """Tag the input, reporting on standard error, and return the totals."""
    with ExitStack() as stack:
        read: ChunkReader = job.read_chunks
        stream_digest = None
        journal = None
        if job.output != STANDARD_STREAM:
            journal = stack.enter_context(open_journal(Path(job.output).resolve()))
        if job.reads_stream and (job.collection or not engine.reads_in_this_process):
            spool = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "chunks"
            stream_digest = spool_chunks(read(), spool)
            read = partial(read_spool, spool)
        if journal is not None:
            journal.start(_fingerprint(job, stream_digest), job.restart)
        indexes = _index_collection(job, engine, read, journal) if job.collection else {}

        progress = Progress() if journal is None else journal.progress
        if journal is not None and progress.chunks:
            read = _resume(job, read, journal, spooled=stream_digest is not None)
        task = TagTask(job.load, indexes, evidence=job.evidence, docbin=job.writes_docbin)
        done = progress.records + progress.bad_records
        with closing(engine.map(task, read)) as results, _bar("Tagging", "records", done) as bar:
            for tagged in results:
                if journal is None:
                    standard_output.write(tagged.output)
                    standard_output.flush()
                    progress.add(tagged)
                else:
                    journal.append(tagged)
                for bad_record in tagged.bad_records:
                    _say(str(bad_record))
                bar.update(tagged.record_count + len(tagged.bad_records))
        if journal is not None:
            _publish(job, journal)
        return progress


def _fingerprint(job: Job, stream_digest: str | None) -> dict[str, Any]:
    """All that the output depends on. The engine and its workers are no part of it."""
    source = Path(job.source)
    if not job.reads_stream:
        content = digest_files(list_files(source, job.input_format)[0], source) + source.name
    else:
        # Without --collection, only the part already tagged matters, and `_resume` checks that.
        content = stream_digest if job.collection and stream_digest else "stream"
    return {
        "the input": content,
        "the model": job.digest_model(),
        "the installed software": [version(name) for name in ("spacy-reliable-ner", "spacy")],
        "--input-format": job.input_format.value,
        "--encoding": job.encoding,
        "--text-key": job.text_key,
        "--chunk-size": job.chunk_size,
        "--collection": job.collection,
        "--evidence": job.evidence,
    }


def _resume(job: Job, read: ChunkReader, journal: Journal, spooled: bool) -> ChunkReader:
    """Return a reader of the chunks that are still to be tagged."""
    progress = journal.progress
    remaining: ChunkReader = partial(_skip, read, progress.chunks)
    if job.reads_stream:
        chunks = read()
        last = deque(islice(chunks, progress.chunks), maxlen=1)
        if not last or last[0].digest != progress.digest:
            raise journal.refusal("the input changed since it began")
        if not spooled:
            remaining = partial(iter, chunks)
    _say(f"Resuming after {progress.records + progress.bad_records:,} records.")
    for problem in journal.problems():
        _say(problem)
    return remaining


def _skip(read: ChunkReader, count: int) -> Iterator[Chunk]:
    return islice(read(), count, None)


def _index_collection(
    job: Job, engine: Engine, read: ChunkReader, journal: Journal | None
) -> Indexes:
    if journal is not None and (indexes := journal.load_indexes()):
        return indexes
    with (
        closing(engine.map(IndexTask(job.load), read)) as shards,
        _bar("Indexing", "chunks", shards=shards) as counted,
    ):
        indexes = _merge_shards(counted)
    if journal is not None and indexes:
        journal.save_indexes(indexes)
    return indexes


def _merge_shards(shards: Iterable[Indexes]) -> Indexes:
    """Merge parts of like size, so that a large index is not copied once for every shard.

    Each waiting part is under half the size of the one before, which bounds their memory.
    """
    parts: list[Indexes] = []

    def size(part: Indexes) -> int:
        return sum(map(len, part.values()))

    def merge_last_two() -> None:
        later, earlier = parts.pop(), parts.pop()
        parts.append({name: index.merge(later[name]) for name, index in earlier.items()})

    for shard in shards:
        parts.append(shard)
        while len(parts) > 1 and 2 * size(parts[-1]) >= size(parts[-2]):
            merge_last_two()
    while len(parts) > 1:
        merge_last_two()
    return parts[0] if parts else {}


def _publish(job: Job, journal: Journal) -> None:
    output = Path(job.output).resolve()
    finished = journal.output_path
    finished.touch()
    if job.writes_docbin:
        finished = Path(tempfile.mkdtemp(dir=journal.folder)) / output.name
        write_docbin(journal.output_path, finished, job.shard_size)
    check_replaceable(output, sharded=job.shard_size is not None)
    # Killed between these steps, the job starts over. It never appends to a finished output.
    journal.forget()
    if output.is_dir():
        os.replace(output, journal.folder / "replaced")
    os.replace(finished, output)


def _bar(title: str, unit: str, initial: int = 0, shards: Iterable[Indexes] | None = None) -> tqdm:
    # A log file gets a line now and then, not ten a second.
    interval = 0.2 if sys.stderr.isatty() else 30.0
    return tqdm(shards, title, unit=f" {unit}", initial=initial, mininterval=interval)


def _say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
