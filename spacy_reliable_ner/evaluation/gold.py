"""Reading annotated Docs."""

from collections.abc import Sequence
from pathlib import Path

from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ..corpora.building import SPANS_KEY
from ..corpora.docbins import read_docs
from ..errors import InputError


def read_gold(path: str | Path) -> list[Doc]:
    """Read a DocBin, or all the .spacy files under a folder.

    The Docs get a vocabulary of their own, so that reading leaves the pipeline as it was.
    """
    docs = list(read_docs(Path(path), Vocab()))
    if not any(len(doc) for doc in docs):
        raise InputError(f"{path} holds no text. Give a .spacy file, or a folder of them.")
    return check_annotated(docs, path)


def check_annotated(docs: list[Doc], path: str | Path) -> list[Doc]:
    """Return the Docs that were read from `path`, or refuse them if none says where names are."""
    if not any(_has_entities(doc) or any(doc.spans.values()) for doc in docs):
        raise InputError(
            f"No document in {path} has entity annotation. "
            "Set doc.ents before saving, or make the file with `reliable-ner convert`."
        )
    return docs


def spans_of(doc: Doc, spans_key: str | None) -> list[Span]:
    """That span group if the Doc has it, and else its entities."""
    return list(doc.spans[spans_key] if spans_key and spans_key in doc.spans else doc.ents)


def gold_key(gold: Sequence[Doc], *wanted: str | None) -> str | None:
    """The span group that holds the annotation, or None for `doc.ents`.

    It is the first `wanted` one that the data has. Data with no `doc.ents` gives its own.
    """
    groups = {key for doc in gold for key in doc.spans}
    if not any(map(_has_entities, gold)) and groups.isdisjoint(wanted):
        if len(groups) > 1 and SPANS_KEY not in groups:
            raise InputError(
                f"The data has no doc.ents, and several span groups: {', '.join(sorted(groups))}. "
                f"Put the entities in doc.spans[{SPANS_KEY!r}]."
            )
        wanted = (SPANS_KEY, *groups)
    return next((key for key in wanted if key in groups), None)


def _has_entities(doc: Doc) -> bool:
    return bool(len(doc)) and doc.has_annotation("ENT_IOB")
