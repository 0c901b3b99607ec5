"""The corpus reader for `spacy train`, which keeps documents whole."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from spacy import attrs, registry
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..errors import InputError
from .docbins import read_docs


@registry.readers("spacy_reliable_ner.Corpus.v1")
def create_reader(
    path: str | Path | None,
    gold_segmentation: bool = False,
    limit: int = 0,
    augmenter: Callable | None = None,
) -> Callable[[Language], Iterator[Example]]:
    """Read a .spacy file, or a folder of them.

    gold_segmentation: keep the annotated tokens and sentences, as the papers do,
        instead of starting from the raw text.
    limit: read only this many documents, if not 0.
    """

    def read(nlp: Language) -> Iterator[Example]:
        if path is None:
            raise InputError(
                "No corpus path is set. Pass --paths.train and --paths.dev a .spacy file made by "
                "`reliable-ner convert`."
            )
        for reference in islice(filter(len, read_docs(Path(path), nlp.vocab)), limit or None):
            # The limit guards the memory of spaCy's own models, and scoring checks it too.
            nlp.max_length = max(nlp.max_length, len(text := reference.text))
            predicted = _segmented(reference) if gold_segmentation else nlp.make_doc(text)
            example = Example(predicted, reference)
            yield from augmenter(nlp, example) if augmenter else (example,)

    return read


def _segmented(reference: Doc) -> Doc:
    spaces = reference.to_array(attrs.SPACY).astype(bool).tolist()
    words = [token.text for token in reference]
    starts = [token.is_sent_start for token in reference]
    return Doc(reference.vocab, words=words, spaces=spaces, sent_starts=list(starts))
