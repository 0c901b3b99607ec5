"""`reliable-ner convert`: annotated files to spaCy's training format, or to another tool's."""

import math
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer
from spacy.tokens import DocBin

from ..corpora.batches import EXPORT_FORMATS, check_export, config_path
from ..corpora.corpus import list_files, read_annotations
from ..corpora.options import ReadOptions
from ..corpora.source import Report
from ..corpora.splits import documents_wanted, split_documents
from ..corpora.summary import describe_size, summarize
from ..corpora.writing import confidence, write_corpus
from ..errors import InputError
from ..io.atomic import atomic_path
from ..io.files import STANDARD_STREAM
from ..io.outputs import check_files
from .options import reads_annotations

Text = str | None


@reads_annotations()
def convert_command(
    input_path: Annotated[
        Path, typer.Argument(metavar="INPUT", help="An annotated file, or a folder of them.")
    ],
    output: Annotated[
        Path, typer.Argument(metavar="OUTPUT", help="The .spacy file to write, or see --to.")
    ],
    lang: Annotated[str, typer.Option(help="The language's code, such as en or nl.")],
    to: Annotated[
        Text,
        typer.Option(metavar="FORMAT", help=f"Write for a tool: {', '.join(EXPORT_FORMATS)}."),
    ] = None,
    split: Annotated[
        Text,
        typer.Option(
            metavar="80,10,10",
            help="Divide the documents into OUTPUT.train.spacy, .dev.spacy and .test.spacy.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed for --split.")] = 0,
    *,
    reading: ReadOptions,
) -> None:
    """Convert annotated files to a .spacy file, or with --to for an annotation tool."""
    if to is None and (output.suffix != ".spacy" or output.is_dir()):
        raise InputError(f"{output}: OUTPUT must be a file whose name ends in .spacy.")
    if to is not None:
        # brat keeps a document in two files, and either stands for both.
        pair = [input_path.with_suffix(end) for end in (".txt", ".ann") if input_path.is_file()]
        check_export(output, to, inputs=[input_path, *pair * all(map(Path.exists, pair))])
        if split is not None:
            raise InputError("--split makes .spacy files. Convert each of those with --to.")
    shares = _parse_shares(split) if split is not None else None
    if to is not None:
        return _export(input_path, output, lang, to, reading)
    paths = {name: output.with_suffix(f".{name}.spacy") for name in shares or ()}
    # A .spacy file is not read beside other annotations, so the output may lie among those.
    check_files(*paths.values() or [output], inputs=list_files(input_path, Report()))
    docs, report = read_annotations(
        input_path, lang, reading, documents_wanted(shares) if shares else 0
    )
    files = {output: docs}
    if shares:
        parts = split_documents(docs, shares, seed)
        files = {paths[name]: part for name, part in parts.items()}
    with ExitStack() as stack:  # Nothing is moved into place until every part is written.
        for path, part in files.items():
            doc_bin = DocBin(store_user_data=True, docs=part)
            doc_bin.to_disk(stack.enter_context(atomic_path(path)))
    for line in summarize(docs, report):
        typer.echo(line)
    for path, part in files.items():
        typer.echo(f"Wrote {path}: {describe_size(part)}" if shares else f"Wrote {path}")


def _export(source: Path, output: Path, lang: str, to: str, options: ReadOptions) -> None:
    docs, report = read_annotations(source, lang, options)
    spans = (span for doc in docs for span in chain(doc.ents, *doc.spans.values()))
    gold = options.accept_predictions or all(confidence(span) is None for span in spans)
    if not gold:
        report.warnings.append("Written as predictions, since the entities have confidences.")
    write_corpus(docs, output, to, gold=gold)
    written = f"{output} and {config_path(output)}" if to == "label-studio" else output
    for line in (*summarize(docs, report), f"Wrote {written}"):
        typer.echo(line, err=str(output) == STANDARD_STREAM)


def _parse_shares(text: str) -> dict[str, float]:
    try:
        shares = [float(item) for item in text.split(",")]
    except ValueError:
        shares = []
    adds_up = any(math.isclose(sum(shares), whole, rel_tol=0.011) for whole in (1, 100))
    if len(shares) not in (2, 3) or min(shares) < 0 or not adds_up:
        raise InputError(
            f"--split {text}: give the shares of train, dev and test, adding up to 100, "
            "as in 80,10,10 or 90,10."
        )
    named = zip(("train", "dev", "test"), shares, strict=False)
    return {name: share for name, share in named if share}
