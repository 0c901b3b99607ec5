"""Documents to spaCy Docs."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from operator import add

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import get_words_and_spaces

from .alignment import align_documents
from .documents import Document, LabelledSpan, Sentence, TextDocument, TokenDocument
from .origins import note_origin
from .overlaps import ChosenSpans, choose_spans
from .source import Source, quote
from .spacing import find_spaces

SPANS_KEY = "sc"


def build_docs(source: Source, nlp: Language, documents: Sequence[Document]) -> list[Doc]:
    """Make a Doc of each document, with its entities, unknown tokens and user data."""
    texts = [document for document in documents if isinstance(document, TextDocument)]
    aligned = iter(align_documents(source, nlp, texts))
    docs = []
    for document in documents:
        if isinstance(document, TokenDocument):
            doc, chosen = _join(source, nlp, document)
        else:
            doc, chosen = next(aligned)
        missing = {i for span in chosen.lost for i in range(span.start, span.end)}
        missing -= {i for span in chosen.flat for i in range(span.start, span.end)}
        doc.set_ents(
            _spans(doc, chosen.flat),
            missing=[doc[i : i + 1] for i in missing],
            default="missing" if document.partial else "outside",
        )
        if source.options.nested:
            doc.spans[SPANS_KEY] = _spans(doc, chosen.every)
        doc.user_data["id"] = document.id
        if document.genre:
            doc.user_data["genre"] = document.genre
        if document.note:
            doc.user_data.update(document.note.user_data)
        if labels := source.options.annotated_labels:
            doc.user_data["annotated_labels"] = list(labels)
        note_origin(doc, source.name, document)
        docs.append(doc)
    return docs


def _spans(doc: Doc, spans: Iterable[LabelledSpan]) -> list[Span]:
    return [Span(doc, span.start, span.end, span.label) for span in spans]


def _join(source: Source, nlp: Language, document: TokenDocument) -> tuple[Doc, ChosenSpans]:
    words: list[str] = []
    starts: list = []
    spans: list[LabelledSpan] = []
    unknown: list[LabelledSpan] = []
    spaces: list[bool] = []
    usual, is_spaced = find_spaces(document.sentences)
    for sentence, gaps in zip(document.sentences, usual, strict=True):
        tokens, gaps = _respace(source, sentence) if document.note else (sentence.words, gaps)
        # Spacing can add tokens of whitespace, which have no row in the file.
        place = [
            i for i, token in enumerate(tokens, len(words)) if token.strip() or not sentence.spaced
        ]
        for found, moved in ((sentence.entities, spans), (sentence.unknown, unknown)):
            moved += [s._replace(start=place[s.start], end=place[s.end - 1] + 1) for s in found]
        starts += [i == 0 for i in range(len(tokens))]
        words += tokens
        spaces += gaps
    if nlp.lang == "vi" and not document.note:  # Its corpora write a word's spaces as underscores.
        words = [re.sub(r"(?<=[^\W_])_(?=[^\W_])", " ", word) for word in words]
    offsets = list(accumulate(map(add, map(len, words), spaces), initial=0))
    chosen = choose_spans(
        source,
        spans,
        lambda span: f"{span.label} {quote(' '.join(words[span.start : span.end]))}",
        lambda start, end: offsets[end] - spaces[end - 1] - offsets[start],
    )
    # Without `spaces`, spaCy's own corpus reader keeps these tokens instead of making its own.
    if document.note:
        is_spaced = any(sentence.spaced for sentence in document.sentences)
    has_sentences = document.note.has_sentences if document.note else document.has_sentences
    doc = Doc(
        nlp.vocab,
        words,
        spaces if is_spaced else None,
        sent_starts=starts if has_sentences else None,
    )
    return doc, chosen._replace(lost=chosen.lost + unknown)


def _respace(source: Source, sentence: Sentence) -> tuple[list[str], list[bool]]:
    if sentence.spaced:
        try:
            return get_words_and_spaces(sentence.words, sentence.spaced)
        except ValueError:
            source.repair(
                sentence.lines[0], "the tokens differ from the text above", "kept the tokens"
            )
            sentence.spaced = " ".join(sentence.words) + " "
    return sentence.words, [True] * len(sentence.words)
