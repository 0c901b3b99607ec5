"""Tagged records as predictions for an annotation tool."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..corpora.writing import write_corpus
from .writing import TaggedRecord, encode_doc

_GROUP = "reliable_ner_export"
_LABELS: Any = ("reliable_ner", "labels")  # Unlike a string, this key of user data is not exported.


def encode_for_export(tagged: TaggedRecord) -> bytes:
    """Return a DocBin of this one Doc, with its entities and labels for `write_export`."""
    tagged.doc.spans[_GROUP] = tagged.entities
    tagged.doc.user_data[_LABELS] = tagged.labels
    return encode_doc(tagged)


def write_export(encoded: Iterable[bytes], target: Path, tool: str) -> None:
    """Write Docs from `encode_for_export`. Label Studio's config goes beside the target."""
    docs = _decode(encoded)
    first = list(islice(docs, 1))
    labels: Sequence[str] = first[0].user_data[_LABELS] if first else ()
    write_corpus(chain(first, docs), target, tool, spans_key=_GROUP, labels=labels)


def export_lines(encoded: Iterable[bytes], tool: str) -> bytes:
    """A part of the export, for standard output."""
    with tempfile.TemporaryDirectory() as folder:
        write_export(encoded, Path(folder, "lines"), tool)
        return Path(folder, "lines").read_bytes()


def _decode(encoded: Iterable[bytes]) -> Iterator[Doc]:
    for data in encoded:  # One vocabulary for all would grow with the collection.
        yield from DocBin(store_user_data=True).from_bytes(data).get_docs(Vocab())
