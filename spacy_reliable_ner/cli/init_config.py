"""`reliable-ner init-config`."""

import shlex
from collections import deque
from pathlib import Path
from typing import Annotated

import typer

from ..core.pipeline.presets import PRESETS, make_config
from ..core.words.term_lists import read_term_file
from ..corpora.options import ReadOptions
from ..errors import InputError
from ..io.atomic import atomic_path
from ..io.outputs import check_files
from ..teaching.inputs import check_sources
from .options import StartOption, VectorsOption, WordPiecesOption, read_data, reads_annotations


@reads_annotations()
def init_config_command(
    output: Annotated[Path, typer.Argument(help="The config file to write.", dir_okay=False)],
    lang: Annotated[str, typer.Option(help="spaCy's code for the language, such as nl.")],
    vectors: VectorsOption = None,
    word_pieces: WordPiecesOption = None,
    start_from: StartOption = None,
    preset: Annotated[str, typer.Option(help=f"One of {', '.join(PRESETS)}.")] = "default",
    encoder: Annotated[
        str | None,
        typer.Option(help="The transformer preset's Hugging Face model. Default: by language."),
    ] = None,
    train: Annotated[
        Path | None, typer.Option(help="The training annotations, to fit the schedule to.")
    ] = None,
    terms: Annotated[
        Path | None, typer.Option(help="A term list: lines, a table or entity_ruler patterns.")
    ] = None,
    text: Annotated[
        Path | None, typer.Option(help="Unlabelled text to index as evidence, as `tag` reads it.")
    ] = None,
    nested: Annotated[
        bool, typer.Option("--nested", help='Learn and write the spans of doc.spans["sc"].')
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
    *,
    reading: ReadOptions,
) -> None:
    """Write a config for `reliable-ner train --config` or `spacy train`."""
    check_files(output, inputs=[terms, text, train])
    if output.exists() and not force:
        raise InputError(f"{output} exists. Pass --force to replace it.")
    check_sources(vectors, word_pieces, start_from, text)
    if terms is not None:
        deque(read_term_file(terms), 0)  # A bad list is refused now, not when training starts.
    words = None if train is None else sum(map(len, read_data(train, lang, reading)))
    config = make_config(
        lang,
        preset=preset,
        vectors=vectors or None,
        words=words,
        terms=None if terms is None else str(terms),
        text=None if text is None else str(text),
        nested=nested,
        word_pieces=word_pieces,
        start_from=start_from,
        encoder=encoder,
    )
    with atomic_path(output) as scratch:
        config.to_disk(scratch, interpolate=False)
    if words is not None and (steps := config["training"]["max_steps"]):
        typer.echo(f"For {words:,} words, training takes at most {steps:,} steps.")
    converted = train if train and train.suffix == ".spacy" else None
    ours = ["reliable-ner", "train", train or "DATA", "training", "--config", output]
    spacys = ["spacy", "train", output, "--output", "training"]
    spacys += ["--paths.train", converted or "train.spacy", "--paths.dev", "dev.spacy"]
    typer.echo(f"Wrote {output}. Train with:\n  {shlex.join(map(str, ours))}")
    typer.echo(f"or, on files from `reliable-ner convert`:\n  {shlex.join(map(str, spacys))}")
