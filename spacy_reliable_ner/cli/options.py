"""The options of the commands that read unlabelled text."""

from typing import Annotated

import typer

from ..bulk.reading import InputFormat

FormatOption = Annotated[
    InputFormat, typer.Option(help="text: each file is a document. lines: each line is a document.")
]
EncodingOption = Annotated[str, typer.Option(help="The input's encoding.")]
TextKeyOption = Annotated[str, typer.Option(help="The field or column with the text.")]
