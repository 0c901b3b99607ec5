"""Reading annotated Docs."""

from pathlib import Path

from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..corpora.docbins import read_docs
from ..errors import InputError


def read_gold(path: str | Path) -> list[Doc]:
    """Read a DocBin, or all the .spacy files under a folder.

    The Docs get a vocabulary of their own, so that reading leaves the pipeline as it was.
    """
    docs = list(read_docs(Path(path), Vocab()))
    if not any(len(doc) for doc in docs):
        raise InputError(f"{path} holds no text. Give a .spacy file, or a folder of them.")
    if not any(len(doc) and doc.has_annotation("ENT_IOB") for doc in docs):
        raise InputError(
            f"No document in {path} has entity annotation. "
            "Set doc.ents before saving, or make the file with `reliable-ner convert`."
        )
    return docs
