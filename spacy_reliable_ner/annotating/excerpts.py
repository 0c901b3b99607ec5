"""Cutting Docs into runs of whole sentences."""

from collections.abc import Iterable
from itertools import chain

from spacy.tokens import Doc, Span
from spacy.vocab import Vocab

from ..core.training.gold import ANNOTATED_LABELS
from ..corpora.origins import move_origin


def cut(doc: Doc, starts: Iterable[int], size: int) -> list[Span]:
    """Runs of about `size` tokens or more, that begin at some of the `starts`."""
    bounds = [0]
    for start in starts:
        if start - bounds[-1] >= size and len(doc) - start >= size / 2:
            bounds.append(start)
    return [doc[start:end] for start, end in zip(bounds, [*bounds[1:], len(doc)], strict=True)]


def inside_spans(doc: Doc) -> set[int]:
    """The tokens that go on with an entity or a span of a group."""
    return {i for s in chain(doc.ents, *doc.spans.values()) for i in range(s.start + 1, s.end)}


def excerpt(span: Span) -> Doc:
    """A Doc of the span, with its annotation."""
    doc, offset = span.as_doc(), span.start
    doc.user_data.update({k: v for k, v in span.doc.user_data.items() if k == ANNOTATED_LABELS})
    move_origin(span, doc)
    for key, group in span.doc.spans.items():
        own = (each for each in group if offset <= each.start and each.end <= span.end)
        doc.spans[key] = [Span(doc, s.start - offset, s.end - offset, s.label) for s in own]
    return doc


def unlabelled(vocab: Vocab, doc: Doc) -> Doc:
    """Its tokens, and the sentence boundaries that divide none of its spans."""
    inside = inside_spans(doc)
    starts = [token.is_sent_start and token.i not in inside for token in doc]
    words, spaces = [token.text for token in doc], [bool(token.whitespace_) for token in doc]
    return Doc(vocab, words, spaces, sent_starts=list(starts))
