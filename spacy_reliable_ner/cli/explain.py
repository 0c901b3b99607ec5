"""`reliable-ner explain`."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer
from spacy.language import Language
from spacy.tokens import Doc

from ..bulk.reading import InputFormat, name_passed_over, read_texts
from ..bulk.texts import TextRecord
from ..core.pipeline.lookup import find_taggers, tagger_of
from ..errors import InputError
from ..evaluation.prediction import collection_as_evidence
from ..explanation.tracing import explain
from ..io.atomic import atomic_path
from ..io.outputs import check_files
from .options import EncodingOption, FormatOption, GpuOption, TextKeyOption
from .pipelines import load_pipeline


def explain_command(
    model: Annotated[str, typer.Argument(help="A pipeline with reliable_ner: folder or name.")],
    source: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT", help="Text, JSON Lines, a DocBin, a folder of them, or - for stdin."
        ),
    ],
    output: Annotated[Path, typer.Argument(help="The .html page to write.")],
    max_docs: Annotated[int, typer.Option(min=1, help="Show at most this many documents.")] = 20,
    collection: Annotated[
        bool, typer.Option("--collection", help="Use the whole input as corpus-level evidence.")
    ] = False,
    component: Annotated[
        str | None, typer.Option(help="Whose gates to show, if there are several taggers.")
    ] = None,
    input_format: FormatOption = InputFormat.AUTO,
    encoding: EncodingOption = "utf-8",
    text_key: TextKeyOption = "text",
    gpu_id: GpuOption = -1,
) -> None:
    """Write a page that shows each entity's confidence, evidence and gates."""
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write the page to {output}. Give a file name that ends in .html.")
    check_files(output, inputs=[source])
    name_passed_over(source, input_format)
    records = read_texts(source, input_format=input_format, encoding=encoding, text_key=text_key)
    first = list(islice(records, max_docs + 1))
    if not first:
        raise InputError(f"{source} holds no documents. Give text, JSON Lines or a DocBin.")
    nlp = load_pipeline(model, gpu_id)
    component = tagger_of(nlp, component).name
    docs = list(_docs(nlp, first[:max_docs]))
    with _as_evidence(nlp, chain(first, records)) if collection else nullcontext():
        explanation = explain(nlp, docs, component=component)

    if len(first) > max_docs:
        explanation.data["note"] = f"The input goes on after document {max_docs:,}."
        typer.echo(f"{explanation.data['note']} Raise --max-docs to show more.", err=True)
    with atomic_path(output) as scratch:
        scratch.write_text(explanation.html, encoding="utf-8")
    entities = sum(len(document["entities"]) for document in explanation.data["documents"])
    typer.echo(f"Wrote {output} (documents: {len(docs):,}, entities: {entities:,})")


def _as_evidence(nlp: Language, records: Iterable[TextRecord]) -> AbstractContextManager[None]:
    if len(find_taggers(nlp)) > 1:
        records = list(records)  # Each tagger reads them, and a pipe can be read only once.
    return collection_as_evidence(nlp, lambda: _docs(nlp, records))


def _docs(nlp: Language, records: Iterable[TextRecord]) -> Iterator[Doc]:
    for record in records:
        try:
            doc = record.make_doc(nlp)
        except ValueError as error:
            raise InputError(f"{record.location}: {error}.") from error
        yield doc
