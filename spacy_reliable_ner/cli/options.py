"""The options that several commands share, each declared once."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from spacy.tokens import Doc

from ..bulk.reading import InputFormat
from ..corpora.corpus import read_annotations
from ..corpora.options import CHOICES, ReadOptions
from ..errors import InputError

FormatOption = Annotated[
    InputFormat, typer.Option(help="How to read the text. With lines, each line is a document.")
]
EncodingOption = Annotated[str, typer.Option(help="The input's encoding.")]
TextKeyOption = Annotated[str, typer.Option(help="The field or column with the text.")]
GpuOption = Annotated[int, typer.Option(min=-1, help="The GPU to use, or -1 for the CPU.")]
VectorsOption = Annotated[
    str | None, typer.Option(help="A pipeline with word vectors: package name or folder.")
]
WordPiecesOption = Annotated[
    str | None,
    typer.Option(
        metavar="ENCODER", help="A Hugging Face model whose input embeddings to use as features."
    ),
]
StartOption = Annotated[
    str | None,
    typer.Option(metavar="PIPELINE", help="Pretrain on what this pipeline finds in --text."),
]


def _text(help: str, metavar: str = "TEXT") -> tuple[Any, None]:
    return Annotated[str | None, typer.Option(help=help, metavar=metavar)], None


def _flag(name: str, help: str) -> tuple[Any, bool]:
    return Annotated[bool, typer.Option(name, help=help)], False


# The type and default of the option for each field of ReadOptions.
_READING = {
    "keep_labels": _text("Keep these labels, and make the others O.", "PER,ORG"),
    "rename_labels": _text("Rename labels, before --keep-labels.", "OLD=NEW,..."),
    "annotated_labels": _text("The only labels that the annotators looked for.", "A,B"),
    "nested": _flag("--nested", "Keep overlapping spans too, in the span group sc."),
    "genre": _text("Keep the documents of one genre."),
    "empty_documents": _text(
        "Documents without entities are true negatives (keep), or were never annotated (drop).",
        "keep|drop",
    ),
    "accept_predictions": _flag(
        "--accept-predictions", "Count suggestions that nobody changed as reviewed."
    ),
    "sentences_per_document": (
        Annotated[
            int | None,
            typer.Option(
                help="Group this many sentences, if no documents are marked. "
                "0 keeps each file whole. Default: 30."
            ),
        ],
        None,
    ),
    "token_column": _text("The column of tokens or text: a number from 1, a header or a JSON key."),
    "tag_column": _text("The column of tags or spans: a number (-1 is the last), header or key."),
    "sentence_column": _text("The column of sentence ids."),
    "document_column": _text("The column of document ids."),
    "tag_names": _text("The names of integer tags, from 0.", "O,B-PER,..."),
    "format": _text(f"The annotations' format: {', '.join(CHOICES['format'])}.", "NAME"),
    "encoding": _text("The files' encoding if it is not Unicode, such as cp1252."),
    "offsets": _text("What the offsets of spans count.", "|".join(CHOICES["offsets"])),
    "misaligned": _text("For spans that cut through a word. Default: skip.", "skip|split|expand"),
    "strict": _flag("--strict", "Stop instead of repairing or skipping any annotation."),
}


def reads_annotations(*, without: Collection[str] = ()) -> Callable[[Callable], Callable]:
    """Give a command the reading options, which it receives as `reading: ReadOptions`.

    An option that the command declares itself, such as `encoding`, reaches both its own parameter
    and `reading`. One named in `without` means something else there, and stays out of `reading`.
    """

    def decorate(command: Callable) -> Callable:
        own = dict(inspect.signature(command).parameters)
        del own["reading"]
        names = [name for name in _READING if name not in without]

        @wraps(command)
        def run(**values: Any) -> None:
            given = [n for n in names if n not in own or values[n] != own[n].default]
            reading = _parse_reading({name: values[name] for name in given})
            command(**{name: values[name] for name in own}, reading=reading)

        kind = inspect.Parameter.KEYWORD_ONLY
        added = [
            inspect.Parameter(name, kind, annotation=_READING[name][0], default=_READING[name][1])
            for name in names
            if name not in own
        ]
        parameters = [*own.values(), *added]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _parse_reading(values: dict[str, Any]) -> ReadOptions:
    for name in ("keep_labels", "annotated_labels", "tag_names"):
        values[name] = _parse_list(values.get(name))
    values["rename_labels"] = parse_renames(values.get("rename_labels"))
    values["genre"] = values.get("genre") or None
    return ReadOptions(**values)


def _parse_list(text: str | None) -> list[str]:
    """Split at commas. A list pasted from Python keeps its brackets and quotation marks."""
    items = (item.strip(" '\"") for item in (text or "").strip("[] ").split(","))
    return [item for item in items if item]


def parse_renames(text: str | None) -> dict[str, str]:
    """Read OLD=NEW,OLD=NEW as a dict."""
    renames: dict[str, str] = {}
    for item in _parse_list(text):
        old, equals, new = (part.strip() for part in item.partition("="))
        if not (old and equals) or renames.setdefault(old, new) != new:
            raise InputError(
                f"--rename-labels {text}: give each label one new name, as in PERSON=PER,GPE=LOC."
            )
    return renames


def read_data(path: Path, lang: str, reading: ReadOptions) -> list[Doc]:
    """Read a command's annotations, and print what was repaired or left out."""
    docs, report = read_annotations(path, lang, reading)
    for notice in report.notices():
        typer.echo(notice, err=True)
    return docs
