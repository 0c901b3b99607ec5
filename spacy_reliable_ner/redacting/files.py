"""The kinds of file: their documents, and writing the redacted ones back."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..bulk.chunks import read_spool, write_spool
from ..bulk.reading import (
    InputFormat,
    decode_file,
    format_by_name,
    read_docbin,
    row_unit,
    unreadable,
)
from ..bulk.texts import BadRecord
from ..bulk.writing import json_line, write_docbin, write_rows
from ..errors import InputError
from ..io.files import open_bytes, plain_suffix, printable
from ..io.json_values import json_problem
from ..io.mail import is_mbox
from ..io.table_writing import write_cells
from ..io.tables import delimiter_of, read_column_types, read_table
from .columns import rewrite_row, rewrite_text, rewrite_value
from .editing import IDENTIFIER, Editor
from .headers import with_columns
from .mail import rewrite_mail
from .markup import rewrite_html

AS_TEXT = (InputFormat.WORD, InputFormat.PDF)  # These come back as .txt.


class Rewritable(NamedTuple):
    """A document. `rewrite` passes all its text through an editor, and returns the new one."""

    place: str  # within its file, as in ", line 3"
    rewrite: Callable[[Editor], Any]


@dataclass(frozen=True)
class SourceFile:
    """One file of the input."""

    path: Path
    name: Path  # within the input
    kind: InputFormat
    encoding: str

    @property
    def suffix(self) -> str:
        """That of the redacted file. An unknown one may be a surname, and counts as the name."""
        if self.kind in AS_TEXT:
            return ".txt"
        if format_by_name(self.name) == InputFormat.AUTO:
            return ".csv" * (self.kind == InputFormat.TABLE)
        return self._unpacked_name.suffix

    def documents(self) -> Iterator[Rewritable | BadRecord]:
        """The file's name comes first, as a document of its own."""
        yield Rewritable(", its name", self._rewrite_name)
        try:
            for place, problem, rewrite in self._read():
                location = printable(self.path) + place
                yield BadRecord(location, problem) if problem else Rewritable(place, rewrite)
        except (OSError, InputError, UnicodeError) as error:
            yield unreadable(printable(self.path), error)

    def write(self, documents: Iterator[Any], target: Path) -> None:
        """Join the results of `rewrite` into a file."""
        if self.kind == InputFormat.DOCBIN:
            write_docbin(documents, target, None)
        elif self.kind == InputFormat.TABLE:
            options: dict[str, Any] = {"verbatim": row_unit(self.path) == "line"}
            with suppress(OSError, InputError, UnicodeError):  # Reading reports these.
                options["delimiter"] = delimiter_of(self.path, self.encoding)
                options["types"] = read_column_types(self.path)
            with tempfile.TemporaryDirectory(dir=target.parent) as folder:
                write_spool(documents, spool := Path(folder, "rows"))
                write_cells(target, partial(read_spool, spool), **options)
        else:
            write_rows(documents, target)

    @property
    def _unpacked_name(self) -> Path:
        is_packed = plain_suffix(self.name) != self.name.suffix.lower()
        return self.name.with_suffix("") if is_packed else self.name

    def _rewrite_name(self, editor: Editor) -> Path:
        name, parts = self._unpacked_name, []
        for part in (
            name if format_by_name(name) == InputFormat.AUTO else name.with_suffix("")
        ).parts:
            part = part if part == printable(part) else os.fsencode(part).decode("latin-1")
            parts.append(re.sub(r"[/\\]", "_", editor.edit(part, IDENTIFIER)))
            editor.edit(re.sub(r"[_.-]|(?<=[a-z])(?=[A-Z])", " ", re.sub(r"\d", "", part)))
        return Path(*parts)

    def _read(self) -> Iterator[tuple[str, str | None, Callable]]:
        """Each document's place, the problem that it has, and the function that rewrites it."""
        if self.kind == InputFormat.TABLE:
            for row, names in with_columns(read_table(self.path, self.encoding)):
                place = f", {row_unit(self.path)} {row.number}"
                yield place, row.problem, partial(rewrite_row, row.value, names)
            return
        with open_bytes(self.path) as stream:
            if self.kind == InputFormat.DOCBIN:
                for doc in read_docbin(stream.read(), "", ""):
                    yield doc.location, getattr(doc, "reason", None), partial(_rewrite_doc, doc)
                return
            start = stream.peek(1024)
            in_mbox = is_mbox(start) or plain_suffix(self.path) == ".mbox"
            line_end = "\r\n" if start.partition(b"\n")[0].endswith(b"\r") else "\n"
            kind, values = decode_file(stream, self.kind, self.encoding)
            for number, value, problem in values:
                if kind == InputFormat.MAIL:
                    rewrite = partial(rewrite_mail, value, self.encoding, in_mbox, line_end)
                    yield f", message {number}" * in_mbox, None, rewrite
                else:
                    place = f", line {number}" * bool(number)
                    yield place, problem, partial(_rewrite, kind, value, None if number else 2)


def _rewrite(kind: InputFormat, value: Any, indent: int | None, editor: Editor) -> bytes:
    if kind in (InputFormat.JSON, InputFormat.JSONL):
        return json_line(rewrite_value(value, editor), indent)
    return (rewrite_html if kind == InputFormat.HTML else rewrite_text)(value, editor).encode()


def _rewrite_doc(record: Any, editor: Editor) -> bytes:
    """Only tokens, sentences and JSON user data are kept: a lemma would give a name away."""
    [doc] = DocBin().from_bytes(record.doc_bytes).get_docs(Vocab())
    pieces = [(editor.edit(token.text_with_ws, gap=""), token) for token in doc]
    words: list[str] = []
    spaces: list[bool] = []
    starts: list[Any] = []
    for piece, token in pieces:
        if piece == " " and token.text != " " and words and not spaces[-1]:
            spaces[-1] = True  # after the last token of a name
        elif piece:
            spaces.append(len(piece) > 1 and piece.endswith(" ") and bool(token.whitespace_))
            words.append(piece[:-1] if spaces[-1] else piece)
            starts.append(token.is_sent_start)
    new = Doc(Vocab(), words, spaces, sent_starts=starts)
    plain = {k: v for k, v in doc.user_data.items() if isinstance(k, str) and not json_problem(v)}
    new.user_data.update(rewrite_value(plain, editor))
    return DocBin(docs=[new], store_user_data=True).to_bytes()
