"""Checks that a file for an annotation tool overwrites neither an input nor somebody's work."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path

from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..errors import InputError
from ..io.files import STANDARD_STREAM
from ..io.outputs import Named, check_files, check_place
from .building import SPANS_KEY
from .corpus import read_corpus
from .docbins import read_docs
from .notes import fingerprint

EXPORT_FORMATS = ("label-studio", "doccano", "prodigy", "brat", "conll")


def check_export(path: str | Path, format: str, *, inputs: Iterable[Named] = ()) -> None:
    """Check that `write_corpus` may write each file of this format."""
    check_target(path, format)
    if format == "brat":
        check_place(path, inputs=inputs)
    else:
        beside = config_path(path) if format == "label-studio" else None
        check_files(path, beside, inputs=inputs)


def check_target(path: str | Path, format: str) -> None:
    """Refuse a format that is unknown, or that cannot be written under this name."""
    path = Path(path)
    if format not in EXPORT_FORMATS:
        raise InputError(f"--to {format}: choose one of {', '.join(EXPORT_FORMATS)}.")
    if str(path) == STANDARD_STREAM:
        if format in ("label-studio", "brat"):
            raise InputError(f"--to {format} writes several files. Give a path, not -.")
    elif format == "brat":
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            # brat saves in place, so what is there may be somebody's work.
            raise InputError(f"{path} exists. --to brat needs a new or empty folder.")
    elif path.is_dir() or path.suffix == ".spacy":
        raise InputError(f"{path}: --to {format} needs the name of a file, other than .spacy.")
    elif format == "label-studio" and path.suffix != ".json":
        raise InputError(f"{path}: Label Studio imports tasks only from a name that ends in .json.")


def config_path(path: str | Path) -> Path:
    """The labelling config that goes beside a file for Label Studio."""
    return Path(path).with_suffix(".config.xml")


def check_batch(path: str | Path, *, gold: bool = False) -> None:
    """Refuse to replace an earlier batch that somebody may have annotated.

    gold: the batch is a corpus to correct, so the earlier one has annotations from the start.
    """
    path = Path(path)
    if path.is_file() and path.stat().st_size and not _is_untouched(path, gold):
        raise InputError(
            f"{path} may hold finished annotations, which a new batch would replace. "
            "Give the batch another name."
        )


def _is_untouched(path: Path, gold: bool) -> bool:
    if path.suffix == ".spacy":
        return all(map(_is_selected, read_docs(path, Vocab())))
    if not (finished := _read(path, accept_predictions=False)):
        return bool(_read(path, accept_predictions=True))
    written = set(re.findall(rb"\b[0-9a-f]{12}\b", path.read_bytes()))  # in the documents' notes
    return gold and all(_fingerprint(doc).encode() in written for doc in finished)


def _is_selected(doc: Doc) -> bool:
    """`select` gives each passage its source, and each entity a confidence."""
    scored = {key[2:] for key in doc.user_data if isinstance(key, tuple)}
    return "source" in doc.user_data and all((e.start_char, e.end_char) in scored for e in doc.ents)


def _fingerprint(doc: Doc) -> str:
    spans = doc.spans[SPANS_KEY]
    return fingerprint(doc.text, [(span.start_char, span.end_char, span.label_) for span in spans])


def _read(path: Path, accept_predictions: bool) -> list[Doc]:
    options = {"nested": True, "misaligned": "split", "accept_predictions": accept_predictions}
    try:
        with warnings.catch_warnings(action="ignore"):
            return read_corpus(path, "xx", empty_documents="keep", **options)
    except InputError:
        return []
