"""A run from input to output.

The input is read once to find names, on any engine. It is read again to count the hits in each
column, to learn the names of the whole run, and to write. So the journal needs only offsets, and a
name that is first found in the last file is hidden in the first.
"""

import json
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, BinaryIO

from spacy.language import Language

from ..bulk.chunks import CHUNK_SIZE, cut_chunks
from ..bulk.driver import ChunkMapper, PipelineSource, publishing, run_task, say
from ..bulk.fingerprints import digest_files
from ..bulk.journal import Journal, open_journal
from ..bulk.local_engine import LocalEngine
from ..bulk.reading import InputFormat
from ..bulk.texts import AnyRecord, BadRecord, TextRecord
from ..errors import InputError
from ..io.files import STANDARD_STREAM, printable
from ..io.text import check_encoding
from .columns import rewrite_text
from .editing import Editor, Labelled
from .files import Rewritable, SourceFile
from .finding import Findings, FindTask
from .key import Key, read_key, write_key
from .names import RunNames
from .places import as_path, check_kind, check_outputs, list_sources, seal
from .review import Review
from .rules import Marked, Rules, frequent_columns
from .validators import require_presidio

_COMMAND = "redact 2"  # Raise the number when saved findings would no longer fit or suffice.


@dataclass
class Redaction:
    """What a run did. Its reports quote the input's names for files and columns."""

    documents: int = 0
    hidden: int = 0
    bad_records: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # attachments, and files of other kinds
    dropped_headers: Counter[str] = field(default_factory=Counter)
    hidden_columns: dict[str, set[str]] = field(default_factory=dict)  # by file
    encoded: Counter[str] = field(default_factory=Counter)  # blocks replaced unread, by file


def redact(
    nlp: Language | PipelineSource,
    source: str | Path,
    output: str | Path,
    *,
    labels: Collection[str] | None = None,
    hide: Iterable[str] = (),
    keep: Iterable[str] = (),
    hide_columns: Iterable[str] = (),
    keep_columns: Iterable[str] = (),
    key: str | Path | None = None,
    review: str | Path | None = None,
    input_format: str = "auto",
    encoding: str = "utf-8",
    restart: bool = False,
    engine: ChunkMapper | None = None,
    standard_output: BinaryIO | None = None,
) -> Redaction:
    """Write a file or folder again with stand-ins for its names, numbers and addresses.

    `hide` and `keep` are terms, and `hide_columns` and `keep_columns` name columns or JSON fields.
    """
    require_presidio()
    check_encoding(encoding)
    rules = Rules(hide, keep, hide_columns, keep_columns)
    pipeline = nlp if isinstance(nlp, PipelineSource) else _in_memory(nlp)
    key, review = (None if path is None else Path(path) for path in (key, review))
    with ExitStack() as stack:
        private = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        source, is_piped = as_path(source, private), str(output) == STANDARD_STREAM
        if is_piped and source.is_dir():
            raise InputError("A folder cannot go to standard output. Name an output folder.")
        files, others = list_sources(source, InputFormat(input_format), encoding)
        output = private / f"stdout{files[0].suffix}" if is_piped else Path(output)
        check = partial(check_outputs, source, output, key, review, pipeline.code)
        check()
        read_key(key)
        if not source.is_dir():
            check_kind(files[0], output)
        journal = stack.enter_context(open_journal(output.resolve(), restart))
        digest = partial(digest_files, [file.path for file in files], source)
        fingerprint = {
            "the command": _COMMAND,
            "the input": digest(),
            "the model": pipeline.digest(),
            "--labels": None if labels is None else sorted(labels),
            "--input-format": input_format,
            "--encoding": encoding,
        }
        if (journal.fingerprint() or {}).get("the command") == "redact":
            say("An earlier release began this run, and hid less. Its texts are searched again.")
            journal.forget()
        task = partial(FindTask, pipeline.load, labels)
        run_task(task, engine or LocalEngine(1), _records(files), CHUNK_SIZE, journal, fingerprint)

        old_key, writer = read_key(key), _Writer(files, journal, rules, read_key(key))
        writer.done.left_out += [f"{printable(path)}: a file of no known kind" for path in others]
        with publishing(journal, output.resolve()) as finished:
            writer.write(finished, in_folder=source.is_dir(), reviewing=review is not None)
            check()  # again, since the work took time
            if digest() != fingerprint["the input"]:
                raise _changed(source)
            if key is not None:
                if read_key(key) != old_key:
                    raise InputError(
                        f"Another run changed {key}. Run this again: its work is kept."
                    )
                write_key(key, writer.names.key)
            if review is not None:
                writer.review.write(review)
        if is_piped and output.exists():
            with output.open("rb") as written:
                shutil.copyfileobj(written, standard_output or sys.stdout.buffer)
        return writer.done


def redact_texts(
    nlp: Language,
    texts: Iterable[str],
    *,
    labels: Collection[str] | None = None,
    hide: Iterable[str] = (),
    keep: Iterable[str] = (),
) -> list[str]:
    """Redact texts in memory, as the documents of one run."""
    require_presidio()
    if isinstance(texts, str):
        raise InputError("redact_texts takes a list of texts. Give [text].")
    texts = list(texts)
    spans = stand_ins(FindTask(lambda: nlp, labels), texts, Rules(hide, keep), rewrite_text)
    return list(map(rewrite_text, texts, map(Editor, spans)))


def stand_ins(
    task: FindTask,
    texts: list[str],
    rules: Rules | None = None,
    rewrite: Callable[[str, Editor], str] = lambda text, editor: editor.edit(text),
) -> list[list[Labelled]]:
    """Each text's stand-ins, at the offsets of what `rewrite` passes through an editor."""
    editors, rules = [Editor() for _ in texts], rules or Rules()
    for text, editor in zip(texts, editors, strict=True):
        rewrite(text, editor)
    records = (TextRecord("", {"text": editor.text}) for editor in editors)
    outputs = (data for chunk in cut_chunks(records, CHUNK_SIZE) for data in task(chunk).outputs)
    documents = []
    for number, (editor, output) in enumerate(zip(editors, outputs, strict=True), 1):
        if isinstance(found := json.loads(output), str):
            raise InputError(f"Text {number} {found}.")
        documents.append(rules.mark(editor, Findings(*found), {}))
    return list(map(RunNames(documents, {}).stand_ins, documents))


def _in_memory(nlp: Language) -> PipelineSource:
    return PipelineSource(lambda: nlp, lambda: sha256(nlp.to_bytes(exclude=["vocab"])).hexdigest())


def _collect(file: SourceFile, document: Rewritable | BadRecord) -> Editor | BadRecord:
    if isinstance(document, BadRecord):
        return document
    try:
        document.rewrite(editor := Editor())
        editor.text.encode()
    except Exception as error:  # The parsers of mail and HTML raise all kinds on broken input.
        reason = f"cannot be read ({type(error).__name__}: {printable(error)})"
        return BadRecord(printable(file.path) + document.place, reason)
    return editor


def _records(files: list[SourceFile]) -> Iterator[AnyRecord]:
    """They have no locations, so that a job resumes from any working folder."""
    for found in (_collect(file, document) for file in files for document in file.documents()):
        yield (
            TextRecord("", {"text": found.text}) if isinstance(found, Editor) else BadRecord("", "")
        )


def _with_findings(file: SourceFile, outputs: Iterator[bytes]) -> Iterator[tuple[Any, Any, Any]]:
    """Each document with its collected text and its findings. A bad one is a BadRecord alone."""
    for document in file.documents():
        editor, found = _collect(file, document), json.loads(next(outputs, b"[-1]"))
        if isinstance(editor, BadRecord) or isinstance(document, BadRecord):
            yield editor, None, None
        elif isinstance(found, str):
            yield BadRecord(printable(file.path) + document.place, found), None, None
        elif found[0] == len(editor.text):
            yield document, editor, Findings(*found)
        else:
            raise _changed(file.path)


def _changed(path: Path) -> InputError:
    return InputError(f"{printable(path)} changed during the run. Run it again with --restart.")


class _Writer:
    """Learns the columns and the names of a whole run, and then writes its files."""

    def __init__(self, files: list[SourceFile], journal: Journal, rules: Rules, key: Key) -> None:
        self.done, self.review = Redaction(), Review()
        self._journal, self._rules = journal, rules
        self._taken: Counter[str] = Counter()  # the names of the files that are written
        outputs = journal.outputs()
        self._columns = {
            file: frequent_columns(each[1:] for each in _with_findings(file, outputs) if each[1])
            for file in files
        }
        outputs = journal.outputs()
        documents = (marked for file in files for _, marked in self._marked(file, outputs))
        self.names = RunNames(filter(None, documents), key)
        rules.check_columns()

    def write(self, output: Path, in_folder: bool, reviewing: bool) -> None:
        """Write the one file as `output`, or all of them into that folder."""
        outputs = self._journal.outputs()
        for file in self._columns:
            documents = self._marked(file, outputs)
            title, name = next(documents), Path(output.name)
            if in_folder:
                name = self._new_name(file, *title)
            target = output / name if in_folder else output
            target.parent.mkdir(parents=True, exist_ok=True)
            good, bad = self.done.documents, len(self.done.bad_records)
            file.write(self._rewrite(file, documents, name if reviewing else None), target)
            if self.done.documents == good and self.done.bad_records[bad:]:
                target.unlink()  # An empty file would pass for a redacted one.
        if in_folder:
            seal(output)

    def _marked(self, file: SourceFile, outputs: Iterator[bytes]) -> Iterator[tuple[Any, Any]]:
        for document, editor, findings in _with_findings(file, outputs):
            yield document, editor and self._rules.mark(editor, findings, self._columns[file])

    def _new_name(self, file: SourceFile, title: Rewritable, marked: Marked | None) -> Path:
        stem = title.rewrite(Editor(self.names.stand_ins(marked, True))) if marked else "unnamed"
        self._taken[place := f"{stem}{file.suffix}".casefold()] += 1
        while (count := self._taken[place]) > 1:
            stem = f"{stem} ({count})"
            self._taken[place := f"{stem}{file.suffix}".casefold()] += 1
        return Path(f"{stem}{file.suffix}")

    def _rewrite(self, file: SourceFile, documents: Iterator, reviewed: Path | None) -> Iterator:
        done, path = self.done, printable(file.path)
        for document, marked in documents:
            if not marked:
                done.bad_records.append(str(document))
                continue
            spans = self.names.stand_ins(marked)
            yield document.rewrite(editor := Editor(spans))
            if reviewed:
                self.review.add(printable(reviewed) + document.place, marked, spans)
            done.documents += 1
            done.hidden += len(spans)
            done.left_out += [f"{path}{document.place}: {printable(p)}" for p in editor.left_out]
            done.dropped_headers.update(editor.dropped_headers)
            done.encoded.update(path for *_, label in marked.hidden if label == "DATA")
            if marked.columns:
                done.hidden_columns.setdefault(path, set()).update(marked.columns)
