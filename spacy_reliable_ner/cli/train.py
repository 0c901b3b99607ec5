"""`reliable-ner train`."""

from pathlib import Path
from typing import Annotated

import typer

from ..evaluation.rendering import as_text
from ..teaching.recipe import train
from .options import StartOption, VectorsOption, WordPiecesOption
from .pipelines import use_gpu


def train_command(
    data: Annotated[Path, typer.Argument(help="Annotations: anything that `convert` reads.")],
    output_dir: Annotated[
        Path, typer.Argument(help="The folder for model-best, config.cfg and report.html.")
    ],
    lang: Annotated[str, typer.Option(help="spaCy's code for the language, such as nl.")],
    dev: Annotated[
        Path | None, typer.Option(help="Annotations to score on. Default: held out from DATA.")
    ] = None,
    vectors: VectorsOption = None,
    word_pieces: WordPiecesOption = None,
    start_from: StartOption = None,
    text: Annotated[
        Path | None, typer.Option(help="Unlabelled text: anything that `tag` reads.")
    ] = None,
    teacher: Annotated[
        str | None,
        typer.Option(metavar="NAME_OR_PATH", help="A teacher for --text, as for `distill`."),
    ] = None,
    gpu_id: Annotated[int, typer.Option(min=-1, help="The GPU to use, or -1 for the CPU.")] = -1,
) -> None:
    """Train, calibrate and score a pipeline."""
    use_gpu(gpu_id)
    report = train(
        data,
        output_dir,
        lang=lang,
        dev=dev,
        vectors=vectors,
        word_pieces=word_pieces,
        start_from=start_from,
        text=text,
        teacher=teacher,
    )
    typer.echo(as_text(report, only=["labels", "errors"]))
    typer.echo(f"\nWrote {output_dir / 'model-best'}, and beside it config.cfg and report.html")
