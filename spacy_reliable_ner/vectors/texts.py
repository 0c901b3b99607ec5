"""Streaming the text of a corpus: plain text, JSON Lines or a Wikipedia dump."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from tqdm import tqdm

from ..errors import InputError
from .formats import UTF16_MARKS, Format
from .streams import open_stream

# Some corpora are one endless line, so plain text is read in pieces of this many characters.
_PIECE_LENGTH = 100_000
_SURROGATE = re.compile("[\ud800-\udfff]")
# What gensim's filter leaves: bold and italic quotes, heading marks and list bullets.
_WIKI_MARKUP = re.compile(r"'{2,}|={2,}|^[*#:;]+", re.MULTILINE)


def read_texts(
    path: Path,
    format: Format,
    *,
    encoding: str = "utf-8",
    text_key: str = "text",
    progress: tqdm | None = None,
) -> Iterator[str]:
    """Yield the lines or paragraphs of one corpus file."""
    with open_stream(path, progress) as stream:
        if format is Format.WIKIPEDIA:
            yield from _read_wikipedia(stream, path)
            return
        if stream.peek(2).startswith(UTF16_MARKS):
            encoding = "utf-16"
        # Bad bytes become surrogates, so that the error can name their line.
        with io.TextIOWrapper(stream, encoding=encoding, errors="surrogateescape") as file:
            try:
                if format is Format.JSONL:
                    yield from _read_json_lines(file, path, text_key)
                else:
                    yield from _read_plain_text(file, path)
            except UnicodeError as error:
                raise InputError(f"{path}: {error}. Set --encoding.") from error


def _decoded(text: str, file: io.TextIOWrapper, path: Path, line_number: int) -> str:
    if _SURROGATE.search(text):
        raise InputError(
            f"{path}, line {line_number}, is not valid {file.encoding}. "
            "Name the file's encoding, for example --encoding latin-1."
        )
    return text.removeprefix("\ufeff")


def _read_plain_text(file: io.TextIOWrapper, path: Path) -> Iterator[str]:
    line_number = 1
    unfinished_word = ""
    while piece := file.readline(_PIECE_LENGTH):
        text = unfinished_word + _decoded(piece, file, path, line_number)
        unfinished_word = ""
        if piece.endswith("\n"):
            line_number += 1
        elif len(piece) == _PIECE_LENGTH and " " in piece:
            text, _, unfinished_word = text.rpartition(" ")
        yield text
    if unfinished_word:
        yield unfinished_word


def _read_json_lines(file: io.TextIOWrapper, path: Path, text_key: str) -> Iterator[str]:
    for line_number, line in enumerate(file, 1):
        line = _decoded(line, file, path, line_number)
        if not line.strip():
            continue
        place = f"{path}, line {line_number}"
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{place}, is not JSON ({error}). JSON Lines has one whole object on each line. "
                "For plain text, add --format text."
            ) from error
        text = record.get(text_key) if isinstance(record, dict) else None
        if not isinstance(text, str):
            raise InputError(
                f"{place}, is not an object with a string under '{text_key}'. "
                "Name the field that holds the text with --text-key."
            )
        if _SURROGATE.search(text):
            raise InputError(f"{place}, has half of a surrogate pair. Mend or remove the record.")
        yield from text.split("\n")


def _is_article(page: Element, *, namespace: str, **_: Any) -> bool:
    return page.find(f"{{{namespace}}}redirect") is None


def _read_wikipedia(stream: io.BufferedReader, path: Path) -> Iterator[str]:
    from gensim.corpora.wikicorpus import extract_pages, filter_wiki

    try:
        for _, markup, _ in extract_pages(stream, ("0",), _is_article):
            text = _WIKI_MARKUP.sub("", filter_wiki(markup))
            yield from _SURROGATE.sub("", text).split("\n")
    except (ParseError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path} is not a whole MediaWiki XML dump ({error}). "
            "Use a pages-articles file, and check that its download finished."
        ) from error
