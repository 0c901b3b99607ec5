"""`reliable-ner train`."""

from pathlib import Path
from typing import Annotated

import typer

from ..corpora.options import ReadOptions
from ..evaluation.rendering import as_text
from ..teaching.training import BEST, train
from .options import GpuOption, StartOption, VectorsOption, WordPiecesOption, reads_annotations
from .pipelines import use_gpu


@reads_annotations()
def train_command(
    data: Annotated[Path, typer.Argument(help="Annotations: anything that `convert` reads.")],
    output_dir: Annotated[
        Path, typer.Argument(help="The folder for model-best, config.cfg and report.html.")
    ],
    lang: Annotated[
        str | None,
        typer.Option(help="spaCy's code for the language, such as nl. Needed without --config."),
    ] = None,
    dev: Annotated[
        Path | None, typer.Option(help="Annotations to score on. Default: held out from DATA.")
    ] = None,
    optimize: Annotated[
        str | None,
        typer.Option(
            metavar="efficiency|accuracy",
            help="A small, fast model (the default), or a fine-tuned transformer encoder.",
        ),
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The Hugging Face model to fine-tune. Default: by language."
        ),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="Shorten the training to about this many minutes.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="Train this config, such as an edited config.cfg.")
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
    gpu_id: GpuOption = -1,
    *,
    reading: ReadOptions,
) -> None:
    """Train, calibrate and score a pipeline."""
    use_gpu(gpu_id)
    report = train(
        data,
        output_dir,
        lang=lang,
        dev=dev,
        optimize=optimize,
        encoder=encoder,
        minutes=minutes,
        config=config,
        vectors=vectors,
        word_pieces=word_pieces,
        start_from=start_from,
        text=text,
        teacher=teacher,
        reading=reading,
    )
    typer.echo(as_text(report, only=["labels"]))
    typer.echo(f"\nWrote {output_dir / BEST} and {output_dir / 'report.html'}")
