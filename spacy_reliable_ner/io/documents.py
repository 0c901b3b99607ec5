"""The text of HTML pages, Word files and PDF files."""

import logging
import re
from html.parser import HTMLParser
from io import BytesIO
from itertools import groupby
from typing import NamedTuple

from ..errors import InputError
from .files import blaming
from .text import decode_labelled

_INLINE = (
    "a abbr b big cite code del em font i ins mark s small span strike strong sub sup tt u wbr"
)
_BLOCK = (
    "address article blockquote body caption center col colgroup dd div dl dt figcaption figure "
    "footer h1 h2 h3 h4 h5 h6 head header hr html img li main nav ol p pre section table tbody td "
    "tfoot th thead title tr ul"
)
_GAPS = dict.fromkeys(_INLINE.split(), "") | dict.fromkeys(_BLOCK.split(), "\n\n") | {"br": "\n"}
_CHARSET = re.compile(rb"<meta\s[^<>]*charset=[\"']?([\w-]+)", re.IGNORECASE)


class HtmlTag(NamedTuple):
    """A tag of text or layout. An end tag has None for its attributes."""

    name: str
    attributes: list[tuple[str, str | None]] | None


class HtmlText(NamedTuple):
    """Text between tags, and the white space that those tags put before it on the screen."""

    gap: str
    text: str


def decode_html(data: bytes, encoding: str, charset: str | None = None) -> str:
    """Decode a page by the charset that came with it, or else the one that it declares."""
    declared = _CHARSET.search(data[:4096])
    return decode_labelled(data, charset or (declared[1].decode() if declared else None), encoding)


def parse_html(html: str) -> list[HtmlTag | HtmlText]:
    """A page without its scripts, style sheets, comments and unknown tags."""
    parser = _Parser()
    parser.feed(html)
    parser.close()
    return parser.parts


def html_text(html: str) -> str:
    """The text that a browser shows, with a blank line between blocks."""
    texts = (part for part in parse_html(html) if isinstance(part, HtmlText))
    text = "".join(part.gap + re.sub(r"\s+", " ", part.text) for part in texts)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.strip, text.split("\n")))).strip()


def word_text(data: bytes) -> str:
    """The text of a .docx file, with its headers, footers and notes. A table's row is a line,
    with tabs between its cells."""
    from docx2python import docx2python

    with blaming("it"), docx2python(BytesIO(data), duplicate_merged_cells=False) as document:
        # docx2python gives running text as a table of one cell, and a cell as its paragraphs.
        rows = [row for table in document.document for row in table]
    blocks = []
    for is_table, run in groupby(rows, lambda row: len(row) > 1):
        if is_table:
            blocks.append("\n".join("\t".join(map(_one_line, row)) for row in run))
        else:
            blocks += [paragraph for row in run for cell in row for paragraph in cell]
    return "\n\n".join(blocks)


def _one_line(paragraphs: list[str]) -> str:
    lines = filter(None, (" ".join(each.split()) for each in paragraphs))
    return " ".join(line if line.endswith(":") else f"{line};" for line in lines).removesuffix(";")


def pdf_text(data: bytes) -> str:
    """The text of a PDF file. One with no text, such as a scan, raises InputError."""
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # It warns of every fault that it mends.
    with blaming("it"):
        reader = PdfReader(BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise InputError("it needs a password. Save a copy without one")
        pages = [page.extract_text().strip() for page in reader.pages]
    if not any(pages):
        raise InputError("it has no text. If it is a scan, run OCR on it first")
    shown = (page or f"(Page {number} has no text.)" for number, page in enumerate(pages, 1))
    return "\n\n".join(shown).encode(errors="replace").decode() + "\n"


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[HtmlTag | HtmlText] = []
        self._gap, self._in_code = "\n\n", False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._in_code = tag in ("script", "style")
        self._add(HtmlTag(tag, attrs))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add(HtmlTag(tag, attrs))

    def handle_endtag(self, tag: str) -> None:
        self._in_code = False
        self._add(HtmlTag(tag, None))

    def handle_data(self, data: str) -> None:
        if not self._in_code:
            self.parts.append(HtmlText(self._gap, data))
            self._gap = ""

    def _add(self, tag: HtmlTag) -> None:
        if tag.name in _GAPS:
            self._gap = max(self._gap, _GAPS[tag.name], key=len)
            self.parts.append(tag)
        elif not self._gap:  # An unknown tag may part two words.
            self.parts.append(HtmlText("", " "))
