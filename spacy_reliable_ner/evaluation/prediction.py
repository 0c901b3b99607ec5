"""Running a pipeline on the text of gold Docs, without showing it their labels."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import islice

from spacy.language import Language
from spacy.pipeline import SpanCategorizer
from spacy.tokens import Doc, Span

from ..core.pipeline.lookup import entity_setters, find_taggers, until
from ..errors import InputError


@dataclass(frozen=True, kw_only=True)
class Mode:
    """What the pipeline is given. The default is each document's raw text, alone."""

    gold_segmentation: bool = False
    """Gold tokens and sentences instead of raw text."""
    collection: bool = False
    """The whole data set, unlabelled, as corpus-level evidence."""
    lower_case: bool = False
    """The text in lower case."""
    by_sentence: bool = False
    """Each gold sentence as a Doc of its own."""


def predict(nlp: Language, gold: Sequence[Doc], mode: Mode | None = None) -> list[Doc]:
    """Return one predicted Doc for each gold Doc, with the same character offsets."""
    return timed_predict(nlp, gold, mode or Mode())[0]


def timed_predict(nlp: Language, gold: Sequence[Doc], mode: Mode) -> tuple[list[Doc], float]:
    """Like `predict`, and also return the seconds spent on tokenising, indexing and tagging."""
    if mode.collection and not find_taggers(nlp):
        raise InputError(
            "Only a reliable_ner component can use the collection as evidence, "
            "and this pipeline has none. Leave out --collection."
        )
    parts = [_parts(nlp, doc, number, mode) for number, doc in enumerate(gold, start=1)]

    def inputs() -> Iterator[Doc]:
        return (_unlabelled(nlp, span, mode) for spans in parts for span in spans)

    started = time.perf_counter()
    with collection_as_evidence(nlp, inputs) if mode.collection else nullcontext():
        tagged = list(nlp.pipe(inputs()))
    seconds = time.perf_counter() - started

    expected = sum(map(len, parts))
    if len(tagged) != expected:
        raise InputError(
            f"The pipeline returned {len(tagged)} Docs for {expected}. "
            "Remove the error handler that drops the others, to see what went wrong."
        )
    remaining = iter(tagged)
    return [joined_docs(list(islice(remaining, len(spans)))) for spans in parts], seconds


def output_key(nlp: Language) -> str | None:
    """The span group that the pipeline's names go to, or None for `doc.ents`."""
    if taggers := find_taggers(nlp).values():
        return next((tagger.spans_key for tagger in taggers if tagger.spans_key), None)
    if entity_setters(nlp):
        return None
    return next((pipe.key for _, pipe in nlp.pipeline if isinstance(pipe, SpanCategorizer)), None)


@contextmanager
def collection_as_evidence(nlp: Language, new_docs: Callable[[], Iterable[Doc]]) -> Iterator[None]:
    """Give each tagger the collection, as the components before it annotate it."""
    with ExitStack() as stack:
        for name, tagger in find_taggers(nlp).items():
            stack.enter_context(tagger.use_corpus(until(nlp, name, new_docs())))
        yield


def lower(text: str) -> str:
    """Lower-case without moving any offset: `"İ".lower()` is two characters long."""
    return text.replace("İ", "i").lower()


def _parts(nlp: Language, doc: Doc, number: int, mode: Mode) -> list[Span]:
    spans = [doc[:]]
    if mode.by_sentence and len(doc):
        if not doc.has_annotation("SENT_START"):
            raise InputError(
                f"Document {number} has no gold sentence boundaries. Leave out --by-sentence, "
                "or make the data with `reliable-ner convert`, which keeps sentences."
            )
        spans = list(doc.sents)
    if not mode.gold_segmentation:
        longest = max(len(span.text_with_ws) for span in spans)
        check_length(nlp, number, longest, "Split the document, or use --gold-segmentation.")
    return spans


def check_length(nlp: Language, number: int, characters: int, remedy: str) -> None:
    """Refuse a document that is longer than the pipeline's `max_length`."""
    if characters > nlp.max_length:
        raise InputError(
            f"Document {number} has {characters:,} characters, and the pipeline's max_length "
            f"is {nlp.max_length:,}. {remedy}"
        )


def _unlabelled(nlp: Language, span: Span, mode: Mode) -> Doc:
    recase = lower if mode.lower_case else str
    if mode.gold_segmentation:
        doc = Doc(
            nlp.vocab,
            words=[recase(token.text) for token in span],
            spaces=[bool(token.whitespace_) for token in span],
            sent_starts=[token.is_sent_start for token in span],
        )
    else:
        doc = nlp.make_doc(recase(span.text_with_ws))
    if "id" in span.doc.user_data:
        doc.user_data["id"] = span.doc.user_data["id"]
    return doc


def joined_docs(docs: list[Doc]) -> Doc:
    """Put a document's parts together again, with their token and span extensions."""
    if len(docs) == 1:
        return docs[0]
    for doc in docs:
        # Doc.from_docs warns about each value that has no offset to move.
        doc.user_data = {key: value for key, value in doc.user_data.items() if _has_offset(key)}
    # spaCy's type stub lacks `exclude`.
    return Doc.from_docs(docs, ensure_whitespace=False, exclude=["tensor"])  # type: ignore[call-arg]


def _has_offset(key: object) -> bool:
    return isinstance(key, tuple) and len(key) == 4 and key[0] == "._." and key[2] is not None
