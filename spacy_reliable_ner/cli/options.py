"""The options of the commands that read unlabelled text, or choose what to train from."""

from typing import Annotated

import typer

from ..bulk.reading import InputFormat

FormatOption = Annotated[
    InputFormat, typer.Option(help="text: each file is a document. lines: each line is a document.")
]
EncodingOption = Annotated[str, typer.Option(help="The input's encoding.")]
TextKeyOption = Annotated[str, typer.Option(help="The field or column with the text.")]
VectorsOption = Annotated[
    str | None, typer.Option(help="A pipeline with word vectors: package name or folder.")
]
WordPiecesOption = Annotated[
    str | None,
    typer.Option(
        metavar="ENCODER", help="A Hugging Face model, whose embeddings join the vectors."
    ),
]
StartOption = Annotated[
    str | None,
    typer.Option(metavar="PIPELINE", help="First learn what this tagger finds in --text."),
]
