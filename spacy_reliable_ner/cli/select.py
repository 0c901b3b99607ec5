"""`reliable-ner select`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from spacy.tokens import DocBin
from tqdm import tqdm

from ..annotating.selection import find_tagger, select
from ..bulk.reading import InputFormat, name_passed_over, read_texts
from ..corpora.batches import EXPORT_FORMATS, check_batch, check_export
from ..corpora.building import SPANS_KEY
from ..corpora.corpus import read_annotations
from ..corpora.options import ReadOptions
from ..corpora.writing import write_corpus
from ..errors import InputError
from ..io.atomic import atomic_path
from ..io.outputs import check_files
from .options import EncodingOption, FormatOption, GpuOption, TextKeyOption, reads_annotations
from .pipelines import load_pipeline

_BY_SUFFIX = {".json": "label-studio", ".jsonl": "prodigy", ".conll": "conll", ".spacy": None}


@reads_annotations()
def select_command(
    model: Annotated[
        str, typer.Argument(help="A reliable_ner pipeline, or a Hugging Face token classifier.")
    ],
    source: Annotated[
        Path, typer.Argument(metavar="TEXT", help="Unlabelled text: anything that `tag` reads.")
    ],
    output: Annotated[
        Path, typer.Argument(help="The file for the passages and their predictions.")
    ],
    n: Annotated[int, typer.Option("--n", min=1, help="How many passages.")] = 200,
    exclude: Annotated[
        list[Path] | None, typer.Option(help="Annotations whose text to leave out. Repeatable.")
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(metavar="|".join(EXPORT_FORMATS), help="By default, OUTPUT's suffix decides."),
    ] = None,
    input_format: FormatOption = InputFormat.AUTO,
    encoding: EncodingOption = "utf-8",
    text_key: TextKeyOption = "text",
    gpu_id: GpuOption = -1,
    *,
    reading: ReadOptions,
) -> None:
    """Pick the passages that are most worth annotating."""
    exclude = exclude or []
    if to is None and (output.suffix not in _BY_SUFFIX or output.is_dir()):
        raise InputError(f"{output}: give --to, or a file that ends in {', '.join(_BY_SUFFIX)}.")
    if to := to or _BY_SUFFIX[output.suffix]:
        check_export(output, to, inputs=[source, *exclude])
    else:
        check_files(output, inputs=[source, *exclude])
    check_batch(output)
    name_passed_over(source, input_format)
    nlp = load_pipeline(model, gpu_id)
    records = read_texts(source, input_format=input_format, encoding=encoding, text_key=text_key)
    # Text that is still with the annotators is left out too.
    lang, reading = str(nlp.lang), replace(reading, accept_predictions=True)
    excluded = [doc for path in exclude for doc in read_annotations(path, lang, reading)[0]]
    with tqdm(records, "Reading", unit=" documents", disable=None) as progress:
        docs = select(nlp, progress, n, exclude=excluded)
    if not docs:
        raise InputError(f"{source} has no text{' beyond --exclude' * bool(exclude)}. Give more.")
    if to is None:
        with atomic_path(output) as scratch:
            DocBin(docs=docs, store_user_data=True).to_disk(scratch)
    else:
        ner = find_tagger(nlp)
        write_corpus(docs, output, to, spans_key=ner.spans_key or SPANS_KEY, labels=ner.labels)
    short = " The text has no more." * (len(docs) < n)
    typer.echo(
        f"Wrote {output} (passages: {len(docs):,}, tokens: {sum(map(len, docs)):,}).{short}",
        err=str(output) == "-",
    )
