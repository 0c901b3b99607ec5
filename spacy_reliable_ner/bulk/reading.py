"""Streaming records from text, mail, documents, JSON and tables, in files, folders or a pipe."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from itertools import chain, islice, starmap
from pathlib import Path
from typing import Any

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..errors import InputError
from ..io import text
from ..io.documents import decode_html, html_text, pdf_text, word_text
from ..io.files import STANDARD_STREAM, is_special, open_bytes, plain_suffix, printable, walk
from ..io.json_values import json_problem, read_json_document, read_json_lines
from ..io.mail import is_mail, mail_text, read_mail, split_messages, unread_parts
from ..io.tables import HEAD_ROWS, TABLE_SUFFIXES, name_cells, read_table
from ..io.text import Numbered
from .driver import say
from .texts import AnyRecord, BadRecord, TextRecord


class InputFormat(StrEnum):
    """How a file is cut into documents."""

    AUTO = "auto"
    TEXT = "text"  # a file is one document
    LINES = "lines"  # each line of text is one document
    JSONL = "jsonl"
    JSON = "json"
    DOCBIN = "docbin"
    TABLE = "table"  # each row under the header is one document
    MAIL = "mail"  # a message or an mbox
    HTML = "html"
    WORD = "word"
    PDF = "pdf"


class NoTextColumn(InputError):
    """Unlike a bad row, this stops the job."""


_PLAIN_FORMATS = {
    ".txt": InputFormat.TEXT,
    ".jsonl": InputFormat.JSONL,
    ".ndjson": InputFormat.JSONL,
    ".spacy": InputFormat.DOCBIN,
    **dict.fromkeys(TABLE_SUFFIXES, InputFormat.TABLE),
}
_FORMATS = {
    **_PLAIN_FORMATS,
    **dict.fromkeys((".md", ".markdown"), InputFormat.TEXT),
    **dict.fromkeys((".eml", ".mbox"), InputFormat.MAIL),
    **dict.fromkeys((".html", ".htm"), InputFormat.HTML),
    ".json": InputFormat.JSON,
    ".docx": InputFormat.WORD,
    ".pdf": InputFormat.PDF,
}
_JSON_START = re.compile(r'\s*(?:\{|\["|\[\{|\[[ \t]*(?:[\r\n]|\Z))')


def read_texts(source: str | Path, **options: Any) -> Iterator[TextRecord]:
    """Stream the documents of anything that `tag` reads, each with its `id` and `text`.

    The options are those of `read_records`. A record that cannot be read raises InputError.
    """
    for record in read_records(source, **options):
        if isinstance(record, BadRecord):
            raise InputError(f"{record}.")
        yield record


def read_records(
    source: str | Path,
    *,
    input_format: InputFormat = InputFormat.AUTO,
    encoding: str = "utf-8",
    text_key: str = "text",
    plain_only: bool = False,
) -> Iterator[AnyRecord]:
    """Yield the records of a file, a folder or standard input ("-"), in order.

    A record that cannot be read comes as a BadRecord, and reading goes on.
    plain_only: know only text, JSON Lines, tables and DocBins, to resume a job that began so.
    """
    text.check_encoding(encoding)
    is_standard, source = str(source) == STANDARD_STREAM, Path(source)
    for path in [source] if is_standard else list_files(source, input_format, plain_only)[0]:
        name = path.name if path == source else path.relative_to(source).as_posix()
        location, name = ("stdin", "stdin") if is_standard else (printable(path), printable(name))
        chosen = format_of(path, plain_only) if input_format == InputFormat.AUTO else input_format
        try:
            if chosen == InputFormat.TABLE:
                yield from _read_rows(read_table(path, encoding), location, name, text_key)
                continue
            with open_bytes(path) as stream:
                if chosen == InputFormat.AUTO and not plain_only:
                    chosen = _format_by_content(stream) or chosen
                if chosen == InputFormat.DOCBIN:
                    yield from read_docbin(stream.read(), location, name)
                else:
                    yield from _read_stream(stream, location, name, chosen, encoding, text_key)
        except NoTextColumn:
            raise
        except (OSError, InputError, UnicodeError) as error:
            yield unreadable(location, error)


def list_files(
    source: Path, input_format: InputFormat, plain_only: bool = False, all_tables: bool = False
) -> tuple[list[Path], list[Path]]:
    """Return the files to read, in order, and those that are passed over.

    all_tables: also read a table that lies beside texts, though it is more likely their catalogue.
    """
    if not source.exists():
        raise InputError(f"The input {source} does not exist. Give a file, a folder, or -.")
    if not source.is_dir():
        return [source], []
    formats = {path: format_of(path, plain_only) for path in walk(source, special=True)}
    skipped = {InputFormat.AUTO} if input_format == InputFormat.AUTO else set()
    if skipped and not all_tables and {*formats.values()} - {*skipped, InputFormat.TABLE}:
        skipped.add(InputFormat.TABLE)
    others = {path: None for path, kind in formats.items() if kind in skipped or is_special(path)}
    if len(others) == len(formats):
        raise InputError(
            f"The folder {source} holds no {', '.join(_FORMATS)} file. "
            "To read files with other names, give --input-format."
        )
    return [path for path in formats if path not in others], list(others)


def name_passed_over(source: str | Path, input_format: InputFormat) -> None:
    """Refuse a missing input, and say how many files of a folder will not be read."""
    if str(source) != STANDARD_STREAM and (others := list_files(Path(source), input_format)[1]):
        say(
            f"Files passed over for their suffix: {len(others):,}, such as {others[0]}. "
            "To read them, give --input-format."
        )


def format_by_name(path: Path) -> InputFormat:
    """The format that a file's suffix names, or AUTO."""
    return _FORMATS.get(plain_suffix(path), InputFormat.AUTO)


def format_of(path: Path, plain_only: bool = False) -> InputFormat:
    """A file's format, or AUTO. Mail and PDF are known by their content too."""
    if plain_only:
        return _PLAIN_FORMATS.get(plain_suffix(path), InputFormat.AUTO)
    named = format_by_name(path)
    if named in (InputFormat.AUTO, InputFormat.TEXT) and path.is_file():
        with suppress(OSError, InputError), open_bytes(path) as stream:  # Reading reports these.
            return _format_by_content(stream) or named
    return named


def decode_file(stream: Any, kind: InputFormat, encoding: str) -> tuple[InputFormat, Iterable]:
    """Cut any file but a table or a DocBin into numbered values. A whole file has the number 0.

    Also return what the values are: the bytes of MAIL, or HTML, TEXT, LINES, JSONL or JSON.
    """
    if kind == InputFormat.MAIL:
        return kind, starmap(Numbered, enumerate(split_messages(stream), 1))
    if kind == InputFormat.HTML:
        return kind, [Numbered(0, decode_html(stream.read(), encoding))]
    if kind in (InputFormat.WORD, InputFormat.PDF):
        extract = pdf_text if kind == InputFormat.PDF else word_text
        return InputFormat.TEXT, [Numbered(0, extract(stream.read()))]
    lines = text.read_lines(text.decode(stream, encoding))
    if kind == InputFormat.AUTO:
        start = []
        for line in lines:
            start.append(line)
            if line.value.strip():
                break
        lines = chain(start, lines)
        if not start or _JSON_START.match(start[-1].value):
            return InputFormat.JSONL, read_json_document(lines)
    if kind in (InputFormat.JSON, InputFormat.JSONL):
        return kind, (read_json_document if kind == InputFormat.JSON else read_json_lines)(lines)
    return (kind, lines) if kind == InputFormat.LINES else (InputFormat.TEXT, [_join(lines)])


def unreadable(location: str, error: Exception) -> BadRecord:
    """The report of a file whose reading failed."""
    return BadRecord(location, f"cannot be read to its end ({printable(error)})")


def row_unit(path: str | Path) -> str:
    """What the numbers of a table's rows count."""
    return "row" if plain_suffix(path) in (".xlsx", ".parquet") else "line"


def _format_by_content(stream: io.BufferedReader) -> InputFormat | None:
    if (start := stream.peek(8192)).startswith(b"%PDF-"):
        return InputFormat.PDF
    return InputFormat.MAIL if is_mail(start) else None


def _join(lines: Iterable[Numbered]) -> Numbered:
    whole = io.StringIO(newline="")
    for line in lines:
        whole.write(line.value)
        if whole.tell() > text.MAX_CHARACTERS:
            remedy = "If each line is a document, give --input-format lines"
            return Numbered(0, None, f"{text.too_long()}. {remedy}")
        if line.problem:
            return line
    return Numbered(0, whole.getvalue())


def _read_stream(
    stream: Any, location: str, name: str, kind: InputFormat, encoding: str, text_key: str
) -> Iterator[AnyRecord]:
    kind, values = decode_file(stream, kind, encoding)
    for number, value, problem in values:
        unit = "message" if kind == InputFormat.MAIL else "line"
        place = f"{location}, {unit} {number}" if number else location
        own_id = {"id": f"{name}:{number}" if number else name}
        if problem:
            yield BadRecord(place, problem)
        elif kind == InputFormat.JSONL and number:
            yield _json_record(value, place, text_key)
        elif kind in (InputFormat.JSON, InputFormat.JSONL):
            yield from _read_json_value(value, place, name, text_key)
        elif kind == InputFormat.MAIL:
            fields = {**own_id, "text": mail_text(mail := read_mail(value, encoding))}
            left_out = list(map(printable, unread_parts(mail)))
            yield TextRecord(place, {**fields, "left_out": left_out} if left_out else fields)
        elif kind != InputFormat.LINES:
            shown = html_text(value) if kind == InputFormat.HTML else value
            yield TextRecord(place, {**own_id, "text": shown})
        elif value.strip():
            yield TextRecord(place, {**own_id, "text": value.rstrip("\r\n")})


def _read_json_value(value: Any, place: str, name: str, text_key: str) -> Iterator[AnyRecord]:
    """Each object that has the text field. With none, all the strings are one document."""
    items = value if isinstance(value, list) else [value]
    if text_key != "text" or any(isinstance(item, dict) and text_key in item for item in items):
        for number, item in enumerate(items, 1):
            yield _json_record(item, f"{place}, item {number}" if items[1:2] else place, text_key)
    else:
        yield TextRecord(place, {"id": name, "text": "\n\n".join(_strings(value))})


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
    elif isinstance(value, str):
        yield value


def _json_record(row: Any, place: str, text_key: str) -> AnyRecord:
    problem = _row_problem(row, text_key)
    return BadRecord(place, problem) if problem else TextRecord(place, row, text_key)


def _row_problem(row: Any, text_key: str) -> str | None:
    if not isinstance(row, dict):
        return 'is not a JSON object. Write one {"text": ...} on each line'
    if text_key not in row:
        return f'has no "{text_key}" field. Name the field with --text-key'
    return None if isinstance(row[text_key], str) else f'has a "{text_key}" that is not a string'


def _read_rows(
    rows: Iterator[Numbered], location: str, name: str, text_key: str
) -> Iterator[AnyRecord]:
    head = list(islice((row for row in rows if row.problem or any(row.value)), HEAD_ROWS))
    if not head:
        return
    header, text_key = _find_text_column(head, location, text_key)
    for number, cells, problem in name_cells(chain(head[header:], rows)):
        place = f"{location}, {row_unit(name)} {number}"
        if problem:
            yield BadRecord(place, problem)
            continue
        fields = json.loads(json.dumps(cells, default=str))  # Dates become text, for example.
        fields[text_key] = "" if fields[text_key] is None else str(fields[text_key])
        fields = fields if "id" in fields else {"id": f"{name}:{number}"} | fields
        yield TextRecord(place, fields, text_key)


def _find_text_column(head: list[Numbered], location: str, text_key: str) -> tuple[int, str]:
    """Which of the first rows is the header, below any title, and how it spells the column."""
    rows = [[str(c).strip() for c in row.value or () if c not in (None, "")] for row in head]
    widest = max(rows, key=len)
    for number, names in enumerate(rows[: rows.index(widest) + 1 if widest[1:] else None]):
        if problem := head[number].problem:
            raise NoTextColumn(f"The header of {location} {problem}.")
        for name in [text_key] * (text_key in names) + names:
            if name.casefold() == text_key.casefold():
                return number, name
    raise NoTextColumn(
        f'{location} has no column "{text_key}". Name the one with the text with --text-key. '
        f"Its header has: {', '.join(next((row for row in rows if row[1:]), rows[0]))[:300]}"
    )


def read_docbin(data: bytes, location: str, name: str) -> Iterator[AnyRecord]:
    """Yield each Doc of a DocBin, without its entities."""
    number = 0
    try:
        for doc in DocBin().from_bytes(data).get_docs(Vocab()):
            number += 1
            _remove_entities(doc)
            fields = {"id": f"{name}:{number}"}
            for key, value in doc.user_data.items():
                if isinstance(key, str) and not json_problem(value):
                    fields[key] = value
            fields["text"] = doc.text
            # Unlike Doc.to_bytes, this gives the same bytes in every process.
            doc_bytes = DocBin(docs=[doc], store_user_data=True).to_bytes()
            yield TextRecord(f"{location}, document {number}", fields, doc_bytes=doc_bytes)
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
