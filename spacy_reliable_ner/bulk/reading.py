"""Streaming records from text, JSON Lines and DocBin files, folders and standard input."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..errors import InputError
from .records import BadRecord, Record

STANDARD_STREAM = "-"
MAX_RECORD_CHARACTERS = 50_000_000
MAX_NESTING = 100


class InputFormat(StrEnum):
    AUTO = "auto"
    TEXT = "text"  # a file is one document
    LINES = "lines"  # each line of text is one document
    JSONL = "jsonl"
    DOCBIN = "docbin"


_FORMATS = {
    ".txt": InputFormat.TEXT,
    ".jsonl": InputFormat.JSONL,
    ".ndjson": InputFormat.JSONL,
    ".spacy": InputFormat.DOCBIN,
}
_DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_BYTE_ORDER_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
    (codecs.BOM_UTF8,): "utf-8-sig",
}
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNDECODED = re.compile("[\0\ud800-\udfff]")
_TOO_LONG = f"is over the limit of {MAX_RECORD_CHARACTERS:,} characters for one record"

# Undecodable bytes become a surrogate, which no valid text holds, and so spoil one record only.
_MARK_ERRORS = "spacy_reliable_ner.mark"
codecs.register_error(_MARK_ERRORS, lambda error: ("\udcff", error.end))


def read_records(
    source: str | Path,
    *,
    input_format: InputFormat = InputFormat.AUTO,
    encoding: str = "utf-8",
    text_key: str = "text",
) -> Iterator[Record | BadRecord]:
    """Yield the records of a file, a folder or standard input ("-"), in order.

    A record that cannot be read comes as a BadRecord, and reading goes on.
    """
    check_encoding(encoding)
    if str(source) == STANDARD_STREAM:
        stream = sys.stdin.buffer
        yield from _read_stream(stream, "stdin", "stdin", input_format, encoding, text_key)
        return
    source = Path(source)
    for path in list_files(source, input_format)[0]:
        name = path.relative_to(source).as_posix() if source.is_dir() else path.name
        location, name = _printable(str(path)), _printable(name)
        chosen = _format_by_name(path) if input_format is InputFormat.AUTO else input_format
        try:
            with _DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb") as file:
                yield from _read_stream(file, location, name, chosen, encoding, text_key)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            yield BadRecord(location, f"cannot be read to its end ({error})")


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except LookupError as error:
        raise InputError(
            f"--encoding {encoding} is not a text encoding. Use one such as utf-8 or cp1252."
        ) from error


def list_files(source: Path, input_format: InputFormat) -> tuple[list[Path], list[Path]]:
    """Return the files to read, in order, and those passed over for their unknown suffix."""
    if not source.exists():
        raise InputError(f"The input {source} does not exist. Give a file, a folder, or -.")
    if not source.is_dir():
        return [source], []
    wanted: list[Path] = []
    others: list[Path] = []
    for path in _walk(source, frozenset()):
        known = input_format is not InputFormat.AUTO or _format_by_name(path) != InputFormat.AUTO
        (wanted if known else others).append(path)
    if not wanted:
        raise InputError(
            f"The folder {source} holds no {', '.join(_FORMATS)} file. "
            "To read files with other names, give --input-format."
        )
    return wanted, others


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    """Yield the files that are not hidden. Links are followed, except in a circle."""
    if folder.resolve() in ancestors:
        return
    for name in sorted(os.listdir(folder)):
        if name.startswith("."):
            continue
        if (folder / name).is_dir():
            yield from _walk(folder / name, ancestors | {folder.resolve()})
        else:
            yield folder / name


def _format_by_name(path: Path) -> InputFormat:
    if path.suffix.lower() in _DECOMPRESSORS:
        path = path.with_suffix("")
    return _FORMATS.get(path.suffix.lower(), InputFormat.AUTO)


def _printable(name: str) -> str:
    return name.encode("utf-8", "backslashreplace").decode("utf-8")


def _read_stream(
    stream: Any, location: str, name: str, input_format: InputFormat, encoding: str, text_key: str
) -> Iterator[Record | BadRecord]:
    if input_format is InputFormat.DOCBIN:
        yield from _read_docbin(stream.read(), location, name)
        return
    with ExitStack() as stack:  # Detach the wrappers: they would close standard input.
        if not hasattr(stream, "peek"):
            stream = io.BufferedReader(stream)
            stack.callback(_detach, stream)
        head = stream.peek(4)
        encoding = next((n for m, n in _BYTE_ORDER_MARKS.items() if head.startswith(m)), encoding)
        text = io.TextIOWrapper(stream, encoding, _MARK_ERRORS, newline="")
        stack.callback(_detach, text)
        try:
            yield from _read_lines(_lines(text), location, name, input_format, encoding, text_key)
        except UnicodeError as error:
            yield BadRecord(location, f"is not {encoding} ({error}). Give its --encoding")


def _detach(wrapper: io.BufferedReader | io.TextIOWrapper) -> None:
    if not wrapper.closed:
        wrapper.detach()


def _lines(text: TextIO) -> Iterator[tuple[int, str]]:
    """Yield numbered lines. One over the limit is cut just past it, and the rest is skipped."""
    number = 0
    while line := text.readline(MAX_RECORD_CHARACTERS + 1):
        number += 1
        yield number, line
        while len(line) > MAX_RECORD_CHARACTERS and not line.endswith(("\n", "\r")):
            line = text.readline(MAX_RECORD_CHARACTERS + 1)


def _read_lines(
    lines: Iterator[tuple[int, str]],
    location: str,
    name: str,
    input_format: InputFormat,
    encoding: str,
    text_key: str,
) -> Iterator[Record | BadRecord]:
    if input_format is InputFormat.AUTO:
        start = []
        for number, line in lines:
            start.append((number, line))
            if line.strip():
                break
        if not start:
            return
        is_json = start[-1][1].lstrip().startswith(("{", '["', "[{")) or start[-1][1].strip() == "["
        input_format = InputFormat.JSONL if is_json else InputFormat.TEXT
        lines = chain(start, lines)
    if input_format is InputFormat.TEXT:
        yield _read_document(lines, location, name, encoding)
        return
    for number, line in lines:
        place = f"{location}, line {number}"
        if len(line) > MAX_RECORD_CHARACTERS:
            yield BadRecord(place, _TOO_LONG)
        elif _UNDECODED.search(line):
            yield _badly_encoded(place, encoding)
        elif not line.strip():
            continue
        elif input_format is InputFormat.LINES:
            yield Record(place, {"id": f"{name}:{number}", "text": line.rstrip("\r\n")})
        else:
            yield _parse_row(line, place, text_key)


def _badly_encoded(location: str, encoding: str) -> BadRecord:
    return BadRecord(location, f"is not {encoding.removesuffix('-sig')} text. Give its --encoding")


def _read_document(
    lines: Iterable[tuple[int, str]], location: str, name: str, encoding: str
) -> Record | BadRecord:
    text = io.StringIO(newline="")
    for number, line in lines:
        if _UNDECODED.search(line):
            return _badly_encoded(f"{location}, line {number}", encoding)
        text.write(line)
        if text.tell() > MAX_RECORD_CHARACTERS:
            remedy = "If each line is a document, give --input-format lines"
            return BadRecord(location, f"{_TOO_LONG}. {remedy}")
    return Record(location, {"id": name, "text": text.getvalue()})


def _parse_row(line: str, location: str, text_key: str) -> Record | BadRecord:
    # Joined files leave byte order marks at the start of inner lines.
    line = line.removeprefix("\ufeff").rstrip("\r\n")
    try:
        row = json.loads(line)
    except json.JSONDecodeError as error:
        return BadRecord(location, f"is not valid JSON ({error.msg}: column {error.colno})")
    except (ValueError, RecursionError) as error:
        return BadRecord(location, f"cannot be read as JSON ({error})")
    if not isinstance(row, dict):
        return BadRecord(location, 'is not a JSON object. Write one {"text": ...} on each line')
    if text_key not in row:
        return BadRecord(location, f'has no "{text_key}" field. Name the field with --text-key')
    if not isinstance(row[text_key], str):
        return BadRecord(location, f'has a "{text_key}" that is not a string')
    if problem := _json_problem(row):
        return BadRecord(location, problem)
    return Record(location, row, text_key=text_key)


def _json_problem(value: Any, depth: int = 0) -> str | None:
    """Say why a value could not be written as JSON in UTF-8, if it could not."""
    if isinstance(value, str):
        found = _SURROGATE.search(value)
        return f"holds the lone surrogate \\u{ord(found[0]):x}, half a character" if found else None
    if value is None or isinstance(value, int | float):
        return None
    if depth >= MAX_NESTING:
        return f"is nested more than {MAX_NESTING} levels deep"
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        value = [*value, *value.values()]
    if not isinstance(value, list | tuple):
        return "is not JSON data"
    return next(filter(None, (_json_problem(item, depth + 1) for item in value)), None)


def _read_docbin(data: bytes, location: str, name: str) -> Iterator[Record | BadRecord]:
    number = 0
    try:
        for doc in DocBin().from_bytes(data).get_docs(Vocab()):
            number += 1
            _remove_entities(doc)
            fields = {"id": f"{name}:{number}"}
            for key, value in doc.user_data.items():
                if isinstance(key, str) and not _json_problem(value):
                    fields[key] = value
            fields["text"] = doc.text
            # Unlike Doc.to_bytes, this gives the same bytes in every process.
            doc_bytes = DocBin(docs=[doc], store_user_data=True).to_bytes()
            yield Record(f"{location}, document {number}", fields, doc_bytes=doc_bytes)
    except Exception as error:  # Damage shows as an error of any type, from any depth of spaCy.
        place = f"{location}, from document {number + 1} on" if number else location
        yield BadRecord(place, f"is not a readable DocBin ({type(error).__name__}: {error})")


def _remove_entities(doc: Doc) -> None:
    """Left in place, they would be kept by the pipeline and pass for its predictions."""
    for token in doc:
        token.ent_id = token.ent_kb_id = 0
    doc.set_ents([], default="missing")
    for key in list(doc.user_data):  # The confidence and evidence of an earlier run.
        if isinstance(key, tuple) and len(key) == 4 and str(key[1]).startswith("reliable_ner_"):
            del doc.user_data[key]
