"""The reader that gives `spacy train` unlabelled text to index."""

from collections.abc import Callable, Iterator
from pathlib import Path

from spacy import registry
from spacy.language import Language
from spacy.tokens import Doc

from ..bulk.reading import InputFormat, read_texts
from ..errors import InputError
from .sampling import MAX_WORDS, sample


@registry.readers("spacy_reliable_ner.Text.v1")
def create_text_reader(
    path: str | Path,
    max_words: int = MAX_WORDS,
    input_format: InputFormat = InputFormat.AUTO,
    encoding: str = "utf-8",
    text_key: str = "text",
) -> Callable[[Language], Iterator[Doc]]:
    """Read a sample of anything that `tag` reads."""

    def read(nlp: Language) -> Iterator[Doc]:
        records = read_texts(
            path, input_format=InputFormat(input_format), encoding=encoding, text_key=text_key
        )
        if not (passages := sample((record.text for record in records), max(max_words, 1), ())):
            raise InputError(f"{path} holds no text. Give other text under [paths].")
        return map(nlp.make_doc, passages)

    return read
