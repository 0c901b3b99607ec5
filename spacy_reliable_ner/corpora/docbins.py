"""Reading the Docs of .spacy files."""

from collections.abc import Iterator
from pathlib import Path

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..errors import InputError

_REMEDY = "Give a .spacy file made by `reliable-ner convert`, or a folder of them."


def read_docs(path: Path, vocab: Vocab) -> Iterator[Doc]:
    """The Docs of a DocBin, or of all the .spacy files under a folder, in order of name."""
    if not path.exists():
        raise InputError(f"{path} does not exist. {_REMEDY}")
    files = sorted(path.rglob("*.spacy")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"There is no .spacy file in {path}. {_REMEDY}")
    for file in files:
        try:
            yield from DocBin().from_disk(file).get_docs(vocab)
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}. {_REMEDY}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} is not a spaCy DocBin, or is damaged. {_REMEDY}") from error


def has_entities(doc: Doc) -> bool:
    """Whether the Doc has an entity, in `doc.ents` or in a span group."""
    return bool(doc.ents) or any(doc.spans.values())
