"""The options for reading annotations."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from ..errors import InputError

CHOICES = {
    "format": (
        "columns",
        "ontonotes",
        "json",
        "python",
        "conllu",
        "iob",
        "brat",
        "webanno",
        "pubtator",
    ),
    "offsets": ("characters", "utf-16", "without-cr", "inclusive"),
    "misaligned": ("skip", "split", "expand"),
    "empty_documents": ("keep", "drop"),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The reading options of `reliable-ner convert`, by the same names. None means: detect it."""

    format: str | None = None
    encoding: str | None = None
    token_column: int | str | None = None
    tag_column: int | str | None = None
    sentence_column: int | str | None = None
    document_column: int | str | None = None
    tag_names: Sequence[str] = ()
    sentences_per_document: int | None = None
    offsets: str | None = None
    misaligned: str | None = None
    keep_labels: Sequence[str] = ()
    rename_labels: Mapping[str, str] = field(default_factory=dict)
    annotated_labels: Sequence[str] = ()
    nested: bool = False
    genre: str | None = None
    empty_documents: str | None = None
    accept_predictions: bool = False
    strict: bool = False

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                option = f"--{name.replace('_', '-')} {getattr(self, name)}"
                raise InputError(f"{option}: choose one of {', '.join(choices)}.")
        for name in ("tag_names", "keep_labels", "annotated_labels", "rename_labels"):
            if isinstance(getattr(self, name), str):
                kind = "dict" if name == "rename_labels" else "list"
                raise InputError(
                    f"{name} must be a {kind}, not the string {getattr(self, name)!r}."
                )
        # Labels are compared in one Unicode form, however they were typed.
        normal = partial(unicodedata.normalize, "NFC")
        renames = {normal(str(old)): normal(new) for old, new in self.rename_labels.items()}
        object.__setattr__(self, "rename_labels", renames)
        object.__setattr__(self, "tag_names", list(self.tag_names or ()))
        for name in ("keep_labels", "annotated_labels"):
            labels = dict.fromkeys(map(normal, getattr(self, name) or ()))
            object.__setattr__(self, name, list(labels))
        for old, new in self.rename_labels.items():
            if new in ("", "O"):
                raise InputError(
                    f"--rename-labels {old}={new}: to drop a label, leave it out of --keep-labels."
                )
        if (self.sentences_per_document or 0) < 0:
            raise InputError("--sentences-per-document: give 1 or more, or 0 for whole files.")
