"""Streaming the text of a corpus: plain text, a Wikipedia dump, or whatever else `tag` reads."""

import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from ..bulk.reading import InputFormat, read_texts
from ..errors import InputError
from ..io.files import open_bytes
from ..io.text import SURROGATE, badly_encoded, open_text
from .formats import SourceFormat

# Some corpora are one endless line, so plain text is read in pieces of this many characters.
_PIECE_LENGTH = 100_000
# What gensim's filter leaves: bold and italic quotes, heading marks and list bullets.
_WIKI_MARKUP = re.compile(r"'{2,}|={2,}|^[*#:;]+", re.MULTILINE)


def read_paragraphs(
    path: Path,
    format: SourceFormat,
    *,
    encoding: str = "utf-8",
    text_key: str = "text",
    progress: Callable[[int], Any] | None = None,
) -> Iterator[str]:
    """Yield the lines or paragraphs of one corpus file."""
    if format is SourceFormat.WIKIPEDIA:
        with open_bytes(path, progress) as stream:
            yield from _read_wikipedia(stream, path)
    elif format is SourceFormat.TEXT:
        with open_text(path, encoding, progress) as file:
            yield from _read_plain_text(file, path)
    else:
        kind = InputFormat.JSONL if format is SourceFormat.JSONL else InputFormat.AUTO
        for record in read_texts(path, input_format=kind, encoding=encoding, text_key=text_key):
            yield from record.text.split("\n")
        if progress:
            progress(path.stat().st_size)


def _read_plain_text(file: io.TextIOWrapper, path: Path) -> Iterator[str]:
    file.reconfigure(newline=None, errors=file.errors)
    line_number = 1
    unfinished_word = ""
    while piece := file.readline(_PIECE_LENGTH):
        if SURROGATE.search(piece):
            raise InputError(f"{path}, line {line_number}, {badly_encoded(file)}.")
        text, unfinished_word = unfinished_word + piece.removeprefix("\ufeff"), ""
        if piece.endswith("\n"):
            line_number += 1
        elif len(piece) == _PIECE_LENGTH and " " in piece:
            text, _, unfinished_word = text.rpartition(" ")
        yield text
    if unfinished_word:
        yield unfinished_word


def _is_article(page: Element, *, namespace: str, **_: Any) -> bool:
    return page.find(f"{{{namespace}}}redirect") is None


def _read_wikipedia(stream: io.BufferedReader, path: Path) -> Iterator[str]:
    from gensim.corpora.wikicorpus import extract_pages, filter_wiki

    try:
        for _, markup, _ in extract_pages(stream, ("0",), _is_article):
            text = _WIKI_MARKUP.sub("", filter_wiki(markup))
            yield from SURROGATE.sub("", text).split("\n")
    except (ParseError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path} is not a whole MediaWiki XML dump ({error}). "
            "Use a pages-articles file, and check that its download finished."
        ) from error
