"""Bytes to text, and text to numbered lines."""

import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from ..errors import InputError
from .files import open_bytes

# The most characters in one line or record, so that a wrong file cannot fill the memory.
MAX_CHARACTERS = 50_000_000
# Windows writes "\r\r\n" when a program adds its own "\r" in text mode.
LINE_END = re.compile(r"\r{0,2}\n|\r")
SURROGATE = re.compile("[\ud800-\udfff]")
# What shows that text was read in the wrong encoding, or is not text.
UNDECODED = re.compile("[\0\ud800-\udfff]")
_BREAKS = ("\n\n", "\r\n\r\n", "\n", ". ", "。", " ")


class Numbered(NamedTuple):
    """A line, record or row, and the line or row that it starts on, from 1.

    If it could not be read, `problem` completes "FILE, line N ..." with the cause and remedy.
    The caller stops there or goes on.
    """

    number: int
    value: Any
    problem: str | None = None


def check_encoding(encoding: str | None) -> None:
    """Refuse an --encoding that Python does not know as a text encoding."""
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(
            f"--encoding {encoding} is not a text encoding. Use one such as utf-8 or cp1252."
        ) from None


def encoding_of(start: bytes, given: str | None = None) -> str:
    """The encoding that a byte-order mark names, or else the one given, or else Unicode."""
    check_encoding(given)
    found: str = json.detect_encoding(start[:4])  # Despite its home, this knows nothing of JSON.
    return given if given and found not in ("utf-8-sig", "utf-16", "utf-32") else found


def decode(stream: io.BufferedReader, encoding: str | None = None) -> io.TextIOWrapper:
    """Wrap a stream as text, with its line ends as they are and bad bytes as `UNDECODED`."""
    name = encoding_of(stream.peek(4), encoding)
    return io.TextIOWrapper(stream, name, "surrogateescape", newline="")


def decode_labelled(data: bytes, charset: str | None, encoding: str) -> str:
    """Decode mail or a web page, whose charset's name means what it does in a browser.

    A byte order mark overrides the charset, and so does UTF-8 beyond ASCII, which no other text
    is by chance. `encoding` serves where the charset is missing or wrong.
    """
    import webencodings

    known = webencodings.lookup(charset or "")
    stated = known.codec_info.name if known and known.name != "replacement" else charset
    for name in filter(None, [stated if data.isascii() else "utf-8", stated, encoding]):
        with suppress(LookupError, ValueError):
            if not UNDECODED.search(text := data.decode(encoding_of(data, name))):
                return text
    raise InputError(f"it is not {charset or encoding} text. Give its --encoding")


@contextmanager
def open_text(
    path: str | Path, encoding: str | None = None, progress: Callable[[int], Any] | None = None
) -> Iterator[io.TextIOWrapper]:
    """`open_bytes`, then `decode`."""
    with open_bytes(path, progress) as stream:
        file = decode(stream, encoding)
        try:
            yield file
        except UnicodeError:  # Only UTF-16 and UTF-32 can have bytes that no surrogate stands for.
            raise InputError(f"{path} {badly_encoded(file)}.") from None


def cut_text(text: str, size: int) -> Iterator[tuple[int, str]]:
    """Parts of up to `size` characters, each with its offset. A part ends at the strongest break
    in its second half."""
    start = 0
    while start < len(text):
        if (end := start + size) < len(text):
            places = ((text.rfind(mark, end - size // 2, end), mark) for mark in _BREAKS)
            end = next((place + len(mark) for place, mark in places if place >= 0), end)
        yield start, text[start:end]
        start = end


def too_long() -> str:
    """The `problem` of a record that is over the limit."""
    return f"is over the limit of {MAX_CHARACTERS:,} characters for one record"


def badly_encoded(file: TextIO) -> str:
    """The `problem` of a line that is not in the file's encoding."""
    return f"is not {(file.encoding or 'utf-8').removesuffix('-sig')} text. Give its --encoding"


def read_lines(file: TextIO) -> Iterator[Numbered]:
    """Yield every line with its line end. One that is too long or undecoded has a problem."""
    number = 0
    while line := file.readline(MAX_CHARACTERS + 1):
        number += 1
        if len(line) <= MAX_CHARACTERS:
            yield Numbered(number, line, badly_encoded(file) if UNDECODED.search(line) else None)
            continue
        yield Numbered(number, line, too_long())
        while line and not line.endswith(("\n", "\r")):
            line = file.readline(MAX_CHARACTERS)
