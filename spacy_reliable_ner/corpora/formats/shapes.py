"""Choosing the reader for a file's records, by their keys and values."""

from collections.abc import Sequence

from ..documents import Document
from ..source import Source
from .cells import typed_rows
from .columns import read_token_rows
from .label_studio import is_label_studio, read_label_studio
from .records import Record, are_tokens, is_flat
from .spans import are_span_rows, read_span_rows, read_texts
from .token_lists import find_token_keys, read_token_lists

# Formats that are not read, by a key of their own.
_REFUSED = {
    "paragraphs": "spaCy 2's training JSON. `spacy convert` makes a .spacy file of it",
    "%FEATURE_STRUCTURES": "UIMA CAS JSON. In INCEpTION, export WebAnno TSV 3 instead",
    "doc_key": "DyGIE's or SciERC's JSON, with a list of sentences in each record. Write a "
    "record for each sentence",
}


def read_records(source: Source, records: Sequence[Record]) -> Sequence[Document]:
    """Read records as Label Studio's tasks, token lists, token rows, span rows or texts."""
    if not records:
        return []
    line, first = records[0]
    for key, what in _REFUSED.items():
        if key in first and not first.keys() & {"text", "tokens"}:
            raise source.error(line, f"this is {what}.")
    if is_label_studio(records):
        return read_label_studio(source, records)
    if keys := find_token_keys(source, records):
        return read_token_lists(source, records, *keys)
    if is_flat(records) and are_tokens(records):
        table = [(line, [fields.get(key) for key in first]) for line, fields in records]
        return read_token_rows(source, typed_rows(source, [(0, list(first)), *table]))
    return (read_span_rows if are_span_rows(source, records) else read_texts)(source, records)
