"""`reliable-ner evaluate`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.pipeline.lookup import find_taggers
from ..corpora.options import ReadOptions
from ..errors import InputError
from ..evaluation import Mode, paired_test
from ..evaluation.disagreements import ROW_FILES, check_row_file, rows_of_errors, write_rows
from ..evaluation.gold import check_annotated, gold_key
from ..evaluation.prediction import output_key
from ..evaluation.rendering import as_page, as_text
from ..evaluation.scores import assess
from ..io.atomic import atomic_path
from ..io.outputs import check_files
from .options import GpuOption, read_data, reads_annotations
from .pipelines import load_pipeline


@reads_annotations()
def evaluate_command(
    model: Annotated[str, typer.Argument(help="Any pipeline that sets entities: folder or name.")],
    data: Annotated[Path, typer.Argument(help="Annotations: anything that `convert` reads.")],
    output: Annotated[
        Path | None, typer.Option(help="Write this .json file, and an .html page beside it.")
    ] = None,
    errors: Annotated[
        Path | None,
        typer.Option(help=f"Write every error to {ROW_FILES}. Default: beside --output."),
    ] = None,
    train: Annotated[
        Path | None, typer.Option(help="The training data, for unseen names and word frequencies.")
    ] = None,
    gold_segmentation: Annotated[
        bool, typer.Option("--gold-segmentation", help="Gold tokens and sentences, not raw text.")
    ] = False,
    collection: Annotated[
        bool, typer.Option("--collection", help="Use the data, unlabelled, as corpus evidence.")
    ] = False,
    lower_case: Annotated[
        bool, typer.Option("--lower-case", help="Give the pipeline the text in lower case.")
    ] = False,
    by_sentence: Annotated[
        bool, typer.Option("--by-sentence", help="Give each gold sentence as a Doc of its own.")
    ] = False,
    compare: Annotated[
        str | None, typer.Option(help="A second pipeline, for a paired significance test.")
    ] = None,
    compare_by_sentence: Annotated[
        bool,
        typer.Option("--compare-by-sentence", help="--by-sentence for the second pipeline only."),
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Seed of the significance test.")] = 0,
    gpu_id: GpuOption = -1,
    *,
    reading: ReadOptions,
) -> None:
    """Score a pipeline's entities, and show where it goes wrong."""
    if output is not None and output.suffix.lower() != ".json":
        raise InputError(f"--output {output}: give a name that ends in .json, such as report.json.")
    page = output and output.with_suffix(".html")
    if errors := errors or output and output.with_suffix(".errors.jsonl"):
        check_row_file(errors)
    check_files(output, page, errors, inputs=[data, train])
    if compare_by_sentence and compare is None:
        raise InputError("--compare-by-sentence needs a second pipeline. Name it with --compare.")
    nlp = load_pipeline(model, gpu_id)
    gold, training = (
        check_annotated(read_data(path, str(nlp.lang), reading), path) if path else []
        for path in (data, train)
    )
    other_nlp = None if compare is None else load_pipeline(compare, gpu_id)

    mode = Mode(
        gold_segmentation=gold_segmentation,
        collection=collection,
        lower_case=lower_case,
        by_sentence=by_sentence,
    )
    other_mode = replace(
        mode,
        collection=collection and other_nlp is not None and bool(find_taggers(other_nlp)),
        by_sentence=by_sentence or compare_by_sentence,
    )
    if other_mode.collection and not find_taggers(nlp):
        mode = replace(mode, collection=False)

    spans_key = gold_key(
        gold, output_key(nlp), None if other_nlp is None else output_key(other_nlp)
    )
    scores, matchings = assess(nlp, gold, mode, training or None, spans_key)
    report: dict[str, Any] = {"model": model, **scores}
    report["data"]["path"] = str(data)
    report["comparison"] = None
    if other_nlp is not None:
        other = {
            "model": compare,
            **assess(other_nlp, gold, other_mode, training or None, spans_key)[0],
        }
        test = paired_test(report["document_counts"], other["document_counts"], seed=seed)
        report["comparison"] = {**test, "other": other}

    typer.echo(as_text(report))
    rows = rows_of_errors(matchings) if errors else []
    if output and page:
        with atomic_path(output) as json_scratch, atomic_path(page) as page_scratch:
            json_scratch.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
            page_scratch.write_text(as_page(report, rows), encoding="utf-8")
        typer.echo(f"\nWrote {output} and {page}")
    if errors is not None:
        write_rows(rows, errors, f"Errors of {model} on {data}")
        typer.echo(f"Wrote {len(rows):,} errors to {errors}")
