"""A module for each format: `matches(source)` recognises a file, and `read(source)` reads it."""

from collections.abc import Sequence

from ..documents import Document
from ..source import Source
from . import (
    brat,
    conllu,
    exported_conll,
    json_records,
    ontonotes,
    pubtator,
    python_lists,
    tables,
    tagged_lines,
    webanno,
)

# The first that matches reads the file.
FORMATS = {
    "brat": brat,
    "ontonotes": ontonotes,
    "webanno": webanno,
    "pubtator": pubtator,
    "python": python_lists,
    "json": json_records,
    "conllu": conllu,
    "iob": tagged_lines,
}


def read_documents(source: Source) -> Sequence[Document]:
    """Read a file in the format that the options name, or else in the detected one."""
    if source.table is not None:
        return tables.read(source)
    if not source.text.strip() and not brat.matches(source):
        source.report.warnings.append(f"{source.path} is empty.")
        return []
    if exported_conll.matches(source):
        return exported_conll.read(source)
    # The errors of the table reader say best what a file of no known format lacks.
    name = source.options.format or next((n for n in FORMATS if FORMATS[n].matches(source)), "")
    return FORMATS.get(name, tables).read(source)
