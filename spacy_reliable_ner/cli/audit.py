"""`reliable-ner audit`."""

from pathlib import Path
from typing import Annotated

import typer

from ..annotating import audit, for_review
from ..core.pipeline.fitting import read_config
from ..corpora.batches import EXPORT_FORMATS, check_batch, check_export
from ..corpora.building import SPANS_KEY
from ..corpora.options import ReadOptions
from ..corpora.writing import write_corpus
from ..evaluation.disagreements import ROW_FILES, check_row_file, write_rows
from ..io.outputs import check_files
from .options import read_data, reads_annotations


@reads_annotations()
def audit_command(
    data: Annotated[Path, typer.Argument(help="Annotations: anything that `convert` reads.")],
    config: Annotated[Path, typer.Option(help="A training config, from init-config.")],
    output: Annotated[Path, typer.Option(help=f"The rows, as {ROW_FILES}; or see --to.")],
    dev: Annotated[
        Path | None, typer.Option(help="Development data, to check for shared text.")
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="|".join(EXPORT_FORMATS),
            help="Write the corpus for an annotation tool instead, the most suspect first.",
        ),
    ] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Rank the likely mistakes in a labelled corpus."""
    if to is None:
        check_row_file(output)
        check_files(output, inputs=[config, data, dev])
    else:
        check_export(output, to, inputs=[config, data, dev])
        check_batch(output, gold=True)
    lang = str(read_config(config)[1].lang)
    docs = read_data(data, lang, reading)
    rows, notes, spans_key = audit(docs, config, dev=read_data(dev, lang, reading) if dev else ())
    if to is None:
        write_rows(rows, output, f"Likely mistakes in {data}", notes)
    else:
        write_corpus(
            for_review(docs, rows), output, to, gold=True, spans_key=spans_key or SPANS_KEY
        )
    summary = f"Wrote {output} (rows: {len(rows):,})"
    typer.echo("\n".join([*notes, summary]), err=str(output) == "-")
