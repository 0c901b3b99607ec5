"""`reliable-ner redact`: replace names, numbers and addresses by stand-ins."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from ..bulk.reading import InputFormat
from ..errors import InputError
from ..io.files import STANDARD_STREAM
from ..io.outputs import check_place
from ..io.text import open_text, read_lines
from ..redacting import redact
from ..redacting.job import Redaction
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
from .options import EncodingOption, FormatOption


def redact_command(
    model: ModelArgument,
    source: Annotated[
        str, typer.Argument(metavar="INPUT", help="A file that tag reads, a folder of them, or -.")
    ],
    output: Annotated[str, typer.Argument(help="A file or folder like the input, or -.")],
    labels: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="The labels to hide. Default: all but CARDINAL, ORDINAL, PERCENT and QUANTITY.",
        ),
    ] = None,
    hide: Annotated[
        list[Path] | None, typer.Option(help="A file of terms to hide, one a line. Repeatable.")
    ] = None,
    keep: Annotated[
        list[Path] | None, typer.Option(help="A file of terms to leave in, one a line. Repeatable.")
    ] = None,
    hide_column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A column or JSON field to hide whole. Repeatable."),
    ] = None,
    keep_column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A column or JSON field to leave as it is. Repeatable."),
    ] = None,
    key: Annotated[
        Path | None,
        typer.Option(help="A file of what each stand-in stands for, to write or to carry on."),
    ] = None,
    review: Annotated[
        Path | None, typer.Option(help="Write a page of the doubtful words that were left in.")
    ] = None,
    input_format: FormatOption = InputFormat.AUTO,
    encoding: EncodingOption = "utf-8",
    restart: RestartOption = False,
    engine: EngineOption = EngineName.LOCAL,
    n_process: ProcessesOption = 1,
    workers: WorkersOption = None,
    ray_address: RayAddressOption = None,
    gpu_id: EngineGpuOption = -1,
    code: CodeOption = None,
) -> None:
    """Pseudonymise files: replace names, numbers and addresses by stand-ins such as [PER-3].

    The same command resumes an interrupted run. The exit status is 3 if a file, an attachment or
    a record was left out.
    """
    if output != STANDARD_STREAM:
        check_place(output, inputs=[*(hide or ()), *(keep or ())])
    choice = EngineChoice(engine, n_process, workers, ray_address, gpu_id)
    pipeline, standard_output = locate_pipeline(model, gpu_id, code), sys.stdout.buffer
    with choice.running() as runner:
        done = redact(
            pipeline,
            source,
            output,
            labels=None if labels is None else [label.strip() for label in labels.split(",")],
            hide=_read_terms(hide),
            keep=_read_terms(keep),
            hide_columns=hide_column or (),
            keep_columns=keep_column or (),
            key=key,
            review=review,
            input_format=input_format,
            encoding=encoding,
            restart=restart,
            engine=runner,
            standard_output=standard_output,
        )
    typer.echo("\n".join(_report(done, output)), err=True)
    if done.bad_records or done.left_out:
        raise typer.Exit(BAD_RECORDS_STATUS)


def _read_terms(paths: list[Path] | None) -> Iterator[str]:
    for path in paths or ():
        with open_text(path) as file:
            for number, line, problem in read_lines(file):
                if problem:
                    raise InputError(f"{path}, line {number}, is not UTF-8. Save it as UTF-8.")
                yield line.strip()


def _report(done: Redaction, output: str) -> Iterator[str]:
    for path, columns in done.hidden_columns.items():
        yield f"Columns hidden whole in {path}: {', '.join(sorted(columns))}."
    for path, count in done.encoded.items():
        yield f"Blocks of encoded data replaced unread in {path}: {count:,}."
    yield from (f"Left out: {part}" for part in (*done.left_out, *done.bad_records))
    if done.dropped_headers:
        yield f"Headers left out: {', '.join(sorted(done.dropped_headers))}."
    target = "standard output" if output == STANDARD_STREAM else output
    yield (
        f"Wrote {target if done.documents or not done.bad_records else 'no document'}. "
        f"Documents: {done.documents:,}. Spans hidden: {done.hidden:,}. "
        f"Parts and files left out: {len(done.left_out):,}. "
        f"Bad records, left out: {len(done.bad_records):,}."
    )
