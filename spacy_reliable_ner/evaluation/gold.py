"""Reading annotated Docs."""

from pathlib import Path

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..errors import InputError


def read_gold(path: str | Path) -> list[Doc]:
    """Read a DocBin, or all the .spacy files under a folder.

    The Docs get a vocabulary of their own, so that reading leaves the pipeline as it was.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a .spacy file, or a folder of them.")
    vocab = Vocab()
    docs: list[Doc] = []
    for file in sorted(path.rglob("*.spacy")) if path.is_dir() else [path]:
        try:
            docs.extend(DocBin().from_disk(file).get_docs(vocab))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{file} is not a spaCy DocBin, or is damaged. "
                "Make one from annotated data with `reliable-ner convert`."
            ) from error
    if not any(len(doc) for doc in docs):
        raise InputError(f"{path} holds no text. Give a .spacy file, or a folder of them.")
    if not any(len(doc) and doc.has_annotation("ENT_IOB") for doc in docs):
        raise InputError(
            f"No document in {path} has entity annotation. "
            "Set doc.ents before saving, or make the file with `reliable-ner convert`."
        )
    return docs
