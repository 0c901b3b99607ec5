"""`reliable-ner distill`."""

from pathlib import Path
from typing import Annotated

import typer

from ..bulk.reading import InputFormat
from ..corpora.options import ReadOptions
from ..teaching.distilling import MAX_WORDS, distill
from .options import (
    EncodingOption,
    FormatOption,
    GpuOption,
    TextKeyOption,
    parse_renames,
    reads_annotations,
)
from .pipelines import use_gpu


@reads_annotations(without=["rename_labels"])
def distill_command(
    config: Annotated[Path, typer.Argument(help="The student's config, from init-config.")],
    output_dir: Annotated[Path, typer.Argument(help="The folder for model-best and the stages.")],
    text: Annotated[str, typer.Option(help="Unlabelled text: anything that `tag` reads.")],
    train: Annotated[Path | None, typer.Option(help="Annotations to learn from.")] = None,
    dev: Annotated[Path | None, typer.Option(help="Annotations to score and calibrate on.")] = None,
    teacher: Annotated[
        str | None,
        typer.Option(
            metavar="NAME_OR_PATH",
            help="A Hugging Face encoder or token classifier, or a spaCy pipeline. "
            "Default: three models that are trained on --train.",
        ),
    ] = None,
    rename_labels: Annotated[
        str | None,
        typer.Option(metavar="OLD=NEW,...", help="Rename the teacher's labels. OLD= drops one."),
    ] = None,
    max_words: Annotated[
        int, typer.Option(min=1, help="Of a larger text, label a random sample of this size.")
    ] = MAX_WORDS,
    steps: Annotated[
        int | None, typer.Option(min=1, help="The student's steps. Default: fitted to the text.")
    ] = None,
    input_format: FormatOption = InputFormat.AUTO,
    encoding: EncodingOption = "utf-8",
    text_key: TextKeyOption = "text",
    gpu_id: GpuOption = -1,
    *,
    reading: ReadOptions,
) -> None:
    """Train a fast tagger on text that a teacher labels.

    The same command resumes an interrupted run.
    """
    use_gpu(gpu_id)
    report = distill(
        config,
        output_dir,
        text=text,
        train=train,
        dev=dev,
        teacher=teacher,
        rename_labels=parse_renames(rename_labels),
        max_words=max_words,
        steps=steps,
        input_format=input_format,
        encoding=encoding,
        text_key=text_key,
        reading=reading,
    )
    if report["teacher"] is None:
        typer.echo("With no --dev, this is agreement with the teacher on held-out text:")
    else:
        typer.echo("On the development data:")
    for name in ("teacher", "student"):
        if scores := report[name]:
            p, r, f = (100 * scores[key] for key in "prf")
            line = f"  {name}  precision {p:5.1f}  recall {r:5.1f}  F1 {f:5.1f}"
            speed = report["words_a_second"][name]
            typer.echo(line if speed is None else f"{line}  {speed:7,} words a second")
    typer.echo(f"Wrote {output_dir / 'model-best'}")
    if report["words_a_second"]["teacher"] is not None:
        typer.echo(f"The teacher is a pipeline too: {output_dir / 'teacher'}")
