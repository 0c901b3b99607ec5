"""`reliable-ner tag`: tag a collection of any size."""

import sys
from typing import Annotated

import typer

from ..bulk.chunks import CHUNK_SIZE
from ..bulk.job import TagJob, run_job
from ..bulk.reading import InputFormat
from ..corpora.batches import EXPORT_FORMATS
from ..io.files import STANDARD_STREAM
from .engines import (
    BAD_RECORDS_STATUS,
    CodeOption,
    EngineChoice,
    EngineGpuOption,
    EngineName,
    EngineOption,
    ModelArgument,
    ProcessesOption,
    RayAddressOption,
    RestartOption,
    WorkersOption,
    locate_pipeline,
)
from .options import EncodingOption, FormatOption, TextKeyOption


def tag_command(
    model: ModelArgument,
    source: Annotated[
        str,
        typer.Argument(
            metavar="INPUT",
            help="Text, mail, HTML, Word, PDF, JSON, a table or a DocBin; a folder of them; or -.",
        ),
    ],
    output: Annotated[
        str, typer.Argument(help="A .jsonl, .spacy, .csv, .tsv, .xlsx or .parquet name, or -.")
    ],
    collection: Annotated[
        bool,
        typer.Option("--collection", help="Make two passes: the input is its own corpus evidence."),
    ] = False,
    evidence: Annotated[
        bool, typer.Option("--evidence", help="Write each entity's supporting sentences.")
    ] = False,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="|".join(EXPORT_FORMATS), help="Write predictions for an annotation tool."
        ),
    ] = None,
    input_format: FormatOption = InputFormat.AUTO,
    encoding: EncodingOption = "utf-8",
    text_key: TextKeyOption = "text",
    shard_size: Annotated[
        int | None,
        typer.Option(min=1, help="Make OUTPUT.spacy a folder of DocBins of this many documents."),
    ] = None,
    chunk_size: Annotated[
        int, typer.Option(min=1, help="Characters of text to tag and save at a time.")
    ] = CHUNK_SIZE,
    restart: RestartOption = False,
    engine: EngineOption = EngineName.LOCAL,
    n_process: ProcessesOption = 1,
    workers: WorkersOption = None,
    ray_address: RayAddressOption = None,
    gpu_id: EngineGpuOption = -1,
    code: CodeOption = None,
) -> None:
    """Tag the entities in a collection.

    The same command resumes an interrupted run. The exit status is 3 if some records were bad.
    """
    choice = EngineChoice(engine, n_process, workers, ray_address, gpu_id)
    job = TagJob(
        pipeline=locate_pipeline(model, gpu_id, code),
        source=source,
        output=output,
        input_format=input_format,
        encoding=encoding,
        text_key=text_key,
        chunk_size=chunk_size,
        collection=collection,
        evidence=evidence,
        shard_size=shard_size,
        restart=restart,
        tool=to,
    )
    job.check()
    standard_output = sys.stdout.buffer
    with choice.running() as runner:
        totals = run_job(job, runner, standard_output)
    target = "standard output" if output == STANDARD_STREAM else output
    typer.echo(
        f"Wrote {target}. Records tagged: {totals.records:,}. Entities: {totals.entities:,}. "
        f"Bad records, left out: {totals.bad_records:,}.",
        err=True,
    )
    if totals.bad_records:
        raise typer.Exit(BAD_RECORDS_STATUS)
