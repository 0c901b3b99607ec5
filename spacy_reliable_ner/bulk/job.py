"""A tagging job from input to output, the same for every engine."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, unquote

from ..core.evidence.index import CorpusIndex
from ..corpora.batches import check_batch, check_export
from ..errors import InputError
from ..io.atomic import atomic_path
from ..io.files import STANDARD_STREAM
from ..io.outputs import check_files, check_place
from ..io.tables import TABLE_SUFFIXES
from ..io.text import check_encoding
from .chunks import cut_chunks, read_spool, write_spool
from .driver import ChunkMapper, PipelineSource, progress_bar, publishing, run_task, say
from .exporting import encode_for_export, export_lines, write_export
from .fingerprints import digest_files, digest_records
from .journal import Journal, open_journal
from .migrations import FORMAT_1_STATE, migrate_journal_1_to_2
from .reading import InputFormat, list_files, name_passed_over, read_records
from .tasks import Indexes, IndexTask, TaggedChunk, TagTask
from .texts import AnyRecord
from .writing import (
    Encoder,
    check_shards,
    encode_doc,
    encode_entities,
    encode_row,
    write_docbin,
    write_entities,
    write_rows,
)

RecordReader = Callable[[], Iterator[AnyRecord]]
_READER = "the kinds of file that are read"


@dataclass
class JobTotals:
    """What a job has tagged so far."""

    records: int = 0
    entities: int = 0
    bad_records: int = 0

    def add(self, chunk: TaggedChunk) -> None:
        """Count the chunk, and report its bad records."""
        self.records += chunk.size - len(chunk.problems)
        self.entities += chunk.entity_count
        self.bad_records += len(chunk.problems)
        for problem in chunk.problems:
            say(problem)


@dataclass(frozen=True)
class TagJob:
    """The arguments and options of `tag`."""

    pipeline: PipelineSource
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
    tool: str | None  # the annotation tool to write for
    plain_only: bool = False  # It began under a release that read no mail or documents.

    @property
    def writes_docbin(self) -> bool:
        """Whether the output is a DocBin, or a folder of them."""
        return Path(self.output).suffix == ".spacy"

    @property
    def writes_table(self) -> bool:
        """Whether the output is a table of entities."""
        return Path(self.output).suffix.lower() in TABLE_SUFFIXES

    @property
    def encoder(self) -> Encoder:
        """What turns a tagged record into bytes for this output."""
        if self.tool:
            return encode_for_export
        if self.writes_docbin:
            return encode_doc
        return encode_entities if self.writes_table else encode_row

    @property
    def reads_stream(self) -> bool:
        """Whether the input can be read only once, like standard input or a named pipe."""
        path = Path(self.source)
        return self.source == STANDARD_STREAM or not (path.is_file() or path.is_dir())

    def read(self) -> Iterator[AnyRecord]:
        """Stream the input from its start."""
        return read_records(
            self.source,
            input_format=self.input_format,
            encoding=self.encoding,
            text_key=self.text_key,
            plain_only=self.plain_only,
        )

    def check(self) -> None:
        """Refuse an unusable input or output, and name the files that will be passed over."""
        check_encoding(self.encoding)
        if self.text_key == "ents":
            raise InputError("--text-key ents: the entities go in that field. Rename it.")
        name_passed_over(self.source, self.input_format)
        if self.shard_size is not None and not self.writes_docbin:
            raise InputError("--shard-size needs an output whose name ends in .spacy.")
        if self.tool is not None and (self.evidence or self.shard_size or self.writes_table):
            raise InputError(
                f"--to {self.tool} cannot be combined with --evidence, --shard-size or an "
                "output that is named like a table."
            )
        self.check_output()
        if self.output == STANDARD_STREAM:
            return
        output = Path(self.output)
        if not (self.tool or self.writes_table or output.suffix in (".jsonl", ".ndjson", ".spacy")):
            suffixes = ", ".join((".jsonl", ".spacy", *TABLE_SUFFIXES))
            raise InputError(f"The output {output} must be -, or end in one of {suffixes}.")

    def check_output(self) -> None:
        """Refuse an output that would destroy something."""
        inputs = [self.source, self.pipeline.code]
        if self.tool is not None:
            check_export(self.output, self.tool, inputs=inputs)
            check_batch(self.output)
        elif self.shard_size is not None:
            check_place(self.output, inputs=inputs)
            check_shards(Path(self.output))
        else:
            check_files(self.output, inputs=inputs)


def run_job(job: TagJob, engine: ChunkMapper, standard_output: BinaryIO) -> JobTotals:
    """Tag the input, reporting on standard error, and return the totals."""
    with ExitStack() as stack:
        journal, totals, is_format_1 = None, JobTotals(), False
        if job.output != STANDARD_STREAM:
            journal = stack.enter_context(open_journal(Path(job.output).resolve(), job.restart))
            saved = journal.fingerprint()
            is_format_1 = not saved and (journal.folder / FORMAT_1_STATE).exists()
            if is_format_1 or saved and not saved.get(_READER):
                job = replace(job, plain_only=True)
        read: RecordReader = job.read
        if job.reads_stream and (job.collection or is_format_1):
            spool = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "records"
            write_spool(read(), spool)
            read = partial(read_spool, spool)
        fingerprint = _fingerprint(job, read) if journal else {}
        if journal and is_format_1:
            migrate_journal_1_to_2(journal, fingerprint, read())

        def make_task() -> TagTask:
            indexes = _index_collection(job, engine, read, journal) if job.collection else {}
            if journal and indexes:
                journal.append(fingerprint)
            return TagTask(job.pipeline.load, indexes, evidence=job.evidence, encode=job.encoder)

        def on_chunk(tagged: TaggedChunk) -> None:
            if not journal:
                lines = [export_lines(tagged.outputs, job.tool)] if job.tool else tagged.outputs
                standard_output.writelines(lines)
                standard_output.flush()
            totals.add(tagged)

        run_task(make_task, engine, read(), job.chunk_size, journal, fingerprint, on_chunk)
        if journal:
            _publish(job, journal)
        return totals


def _fingerprint(job: TagJob, read: RecordReader) -> dict[str, Any]:
    """All that the output depends on. The engine and its workers are no part of it."""
    source = Path(job.source)
    if not job.reads_stream:
        files = list_files(source, job.input_format, job.plain_only)[0]
        content = digest_files(files, source) + source.name
    else:
        # Without --collection, only the part already tagged matters, and the journal checks that.
        content = "stream" + (digest_records(read()) if job.collection else "")
    return {
        "the input": content,
        "the model": job.pipeline.digest(),
        "--input-format": job.input_format.value,
        "--encoding": job.encoding,
        "--text-key": job.text_key,
        "--chunk-size": job.chunk_size,
        "--collection": job.collection,
        "--evidence": job.evidence,
        "--to": bool(job.tool) or None,  # The journal holds the same for every tool.
        _READER: None if job.plain_only else 2,
    }


def _index_collection(
    job: TagJob, engine: ChunkMapper, read: RecordReader, journal: Journal | None
) -> Indexes:
    if journal and journal.fingerprint():
        with suppress(OSError, InputError):  # What is missing or damaged is built again.
            paths = (journal.folder / "indexes").iterdir()
            return {unquote(path.name): CorpusIndex.from_disk(path) for path in paths}
    chunks = cut_chunks(read(), job.chunk_size)
    with (
        closing(engine.map(IndexTask(job.pipeline.load), chunks)) as shards,
        progress_bar("Indexing", "chunks", items=shards) as counted,
    ):
        indexes = _merge_shards(counted)
    if journal and indexes:
        with atomic_path(journal.folder / "indexes") as folder:
            for name, index in indexes.items():
                index.to_disk(folder / quote(name, safe=""))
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


def _publish(job: TagJob, journal: Journal) -> None:
    with publishing(journal, Path(job.output).resolve()) as finished:
        if job.tool:
            write_export(journal.outputs(), finished, job.tool)
        elif job.writes_docbin:
            write_docbin(journal.outputs(), finished, job.shard_size)
        elif job.writes_table:
            write_entities(journal.outputs, finished)
        else:
            write_rows(journal.outputs(), finished)
        job.check_output()  # again, since the work took time
