"""`reliable-ner calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.pipeline.lookup import find_taggers
from ..core.pipeline.privacy import without_text
from ..corpora.options import ReadOptions
from ..errors import InputError
from ..evaluation.calibrate import calibrate
from ..evaluation.gold import check_annotated
from ..evaluation.rendering import as_table
from ..evaluation.thresholds import as_section, check_targets, fit_thresholds
from ..io.outputs import check_pipeline_folder, save_pipeline
from .options import GpuOption, read_data, reads_annotations
from .pipelines import load_pipeline


@reads_annotations()
def calibrate_command(
    model: Annotated[str, typer.Argument(help="A trained pipeline: folder or package name.")],
    data: Annotated[Path, typer.Argument(help="Annotations that it was not trained on.")],
    output: Annotated[Path, typer.Argument(help="The folder for the calibrated pipeline.")],
    precision: Annotated[
        float | None, typer.Option(help="Drop entities until this share of them is right.")
    ] = None,
    recall: Annotated[
        float | None, typer.Option(help="Add entities until they cover this share of the names.")
    ] = None,
    gpu_id: GpuOption = -1,
    *,
    reading: ReadOptions,
) -> None:
    """Make the confidence match how often the entities are right. Fit thresholds, if asked."""
    if wanted := precision is not None or recall is not None:
        check_targets(precision, recall)
    check_pipeline_folder(output, "tagger", inputs=[model, data])
    nlp = load_pipeline(model, gpu_id)
    gold = check_annotated(read_data(data, str(nlp.lang), reading), data)
    if not (taggers := find_taggers(nlp)):
        raise InputError(f"{model} has no reliable_ner component to calibrate.")
    for name, ner in taggers.items():
        if ner.predictor.thresholds and not wanted:
            typer.echo(
                f"{name}: removed its thresholds. Give --precision or --recall for new ones."
            )
        result = calibrate(nlp, name, gold)
        typer.echo(
            f"{name}: temperature {result.temperature:.2f}. Expected calibration error on these "
            f"{result.entities} entities: {result.error_before:.3f} before, "
            f"{result.error_after:.3f} after."
        )
        if wanted:
            fitted = fit_thresholds(nlp, name, gold, precision=precision, recall=recall)
            typer.echo(f"\n{as_table(as_section(fitted))}\n")
        if ner.threshold:
            typer.echo(f"{name}: drops entities below a confidence of {ner.threshold}.")
    save_pipeline(without_text(nlp), output, "tagger")
    typer.echo(f"Wrote {output}")
