"""Telling a corpus from a file of vectors, by content."""

import codecs
import re
from enum import StrEnum
from pathlib import Path

from ..bulk.reading import format_of
from ..errors import InputError
from ..io.files import open_bytes, plain_suffix


class SourceFormat(StrEnum):
    """The kinds of corpus and of vector file that `reliable-ner vectors` reads."""

    TEXT = "text"
    JSONL = "jsonl"
    DOCUMENTS = "documents"  # such as mail, HTML, Word and PDF
    WIKIPEDIA = "wikipedia"
    WORD2VEC = "word2vec"
    WORD2VEC_BINARY = "word2vec-binary"
    GLOVE = "glove"
    FASTTEXT_BINARY = "fasttext-binary"
    FLORET = "floret"
    GENSIM = "gensim"

    @property
    def is_corpus(self) -> bool:
        """Whether it is text to train on, and not vectors."""
        return self in ("text", "jsonl", "documents", "wikipedia")


WORD2VEC_HEADER = re.compile(rb"\s*(\d+)\s+(\d+)\s*")
FLORET_HEADER = re.compile(rb"(\d+) (\d+) (\d+) (\d+) (\d+) (\d+) (\S+) (\S+)\s*")

_HEAD_BYTES = 1 << 18
_FASTTEXT_SIGNATURE = (793712314).to_bytes(4, "little")
_PICKLE_SIGNATURE = re.compile(rb"\x80[\x02-\x05]")
_NUMBER = re.compile(rb"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|-?inf", re.IGNORECASE)
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_PLAIN_TABLES = (".csv", ".tsv")  # Their words are counted whichever column they are in.
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}


def detect_format(path: Path) -> SourceFormat:
    """The format of a file, from its first bytes. Raises if it is in doubt, or a pickle."""
    with open_bytes(path) as stream:
        head = stream.read(_HEAD_BYTES)
    if head.startswith(_FASTTEXT_SIGNATURE):
        return SourceFormat.FASTTEXT_BINARY
    if _PICKLE_SIGNATURE.match(head):
        raise InputError(
            f"{path} is a Python pickle, and loading a pickle can run any code. If it is a gensim "
            "file that you trust, add --format gensim."
        )
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        head = head.decode("utf-16", "ignore").encode()
    head = head.removeprefix(codecs.BOM_UTF8).lstrip()
    first, _, rest = head.partition(b"\n")
    second = rest.partition(b"\n")[0]
    if header := WORD2VEC_HEADER.fullmatch(first):
        return _word2vec_format(path, int(header[2]), second, rest)
    if (header := FLORET_HEADER.fullmatch(first)) and count_numbers(second) > 1:
        return SourceFormat.FLORET
    if _is_vector_row(first) and (not second.strip() or _is_vector_row(second)):
        return SourceFormat.GLOVE
    if re.match(rb"(<\?xml[^>]*>\s*)?<mediawiki", head):
        return SourceFormat.WIKIPEDIA
    if format_of(path) not in ("auto", "text", "jsonl") and plain_suffix(path) not in _PLAIN_TABLES:
        return SourceFormat.DOCUMENTS
    if re.match(rb'\{\s*"', head) or _JSON_SUFFIXES.intersection(path.suffixes):
        return SourceFormat.JSONL
    if b"\x00" in head:
        raise InputError(
            f"{path} is neither text nor a known kind of vectors file. If it is an archive, "
            f"unpack it. Otherwise name its format with --format: {', '.join(SourceFormat)}."
        )
    return SourceFormat.TEXT


def _word2vec_format(path: Path, width: int, first_row: bytes, body: bytes) -> SourceFormat:
    numbers = count_numbers(first_row)
    if numbers == width:
        return SourceFormat.WORD2VEC
    if _CONTROL_BYTE.search(body):
        return SourceFormat.WORD2VEC_BINARY
    if numbers > 1:
        return SourceFormat.WORD2VEC  # Its reader names the row that disagrees with the header.
    raise InputError(
        f"{path}, line 1, looks like the header of word2vec vectors, but line 2 is no vector. "
        "Say what the file is: --format text, word2vec or word2vec-binary."
    )


def count_numbers(line: bytes) -> int:
    """How many numbers end the line, after its first field."""
    count = 0
    for field in reversed(line.split()[1:]):
        if not _NUMBER.fullmatch(field):
            break
        count += 1
    return count


def _is_vector_row(line: bytes) -> bool:
    """Whether numbers follow a word. After several words they must be decimals, unlike a score."""
    numbers, fields = count_numbers(line), line.split()
    return numbers > 1 and (numbers == len(fields) - 1 or b"." in b"".join(fields[-numbers:]))
