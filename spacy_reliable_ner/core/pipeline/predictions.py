"""What the component predicts for a batch, and writing that onto its Docs."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from spacy import attrs
from spacy.tokens import Doc, Span, SpanGroup

from ..decoding.spans import Spans, assign_layers
from ..evidence.citations import Citations
from ..runtime.predictor import Scored
from ..text.annotations import preset_tokens
from ..text.tokens import IOB_BEGIN, IOB_INSIDE, IOB_MISSING, IOB_OUTSIDE, Tokens
from .extensions import write_records


class Predictions(NamedTuple):
    """What `ReliableNER.predict` hands to `set_annotations`."""

    tokens: Tokens
    spans: Spans  # in reading order; those that are not preset
    labels: Sequence[str]
    citations: Citations
    spans_key: str | None
    sets_ents: bool


def annotate(docs: list[Doc], predictions: Predictions, component: str) -> None:
    """Preset entities and blocked tokens are left exactly as they are."""
    tokens, spans, labels, citations, spans_key, sets_ents = predictions
    write_records(docs, component, tokens, spans, labels, citations)
    if spans_key is not None:
        for doc, pairs in zip(docs, by_doc(docs, tokens, spans, labels), strict=True):
            own, scores = [span for span, _ in pairs], [score for _, score in pairs]
            doc.spans[spans_key] = SpanGroup(
                doc, name=spans_key, attrs={"scores": scores}, spans=own
            )
        spans = spans.take(~spans.touching(preset_tokens(tokens)))
        spans = spans.take(assign_layers(spans.starts, spans.ends, spans.layers) == 0)
    if sets_ents:
        _set_ents(docs, tokens, spans, labels)


def by_doc(
    docs: list[Doc], tokens: Tokens, spans: Spans, labels: Sequence[str]
) -> list[list[tuple[Span, float]]]:
    """Each Doc's spans, with their probabilities."""
    owners = tokens.doc_of[spans.starts]
    starts, lasts = tokens.positions[[spans.starts, spans.ends - 1]] - tokens.doc_offsets[owners]
    found: list[list[tuple[Span, float]]] = [[] for _ in docs]
    columns = (each.tolist() for each in (owners, starts, lasts, spans.labels, spans.probabilities))
    for doc, start, last, label, probability in zip(*columns, strict=True):
        found[doc].append((Span(docs[doc], start, last + 1, labels[label]), probability))
    return found


def find_candidates(
    batches: Iterable[list[Doc]],
    run: Callable[[list[Doc]], Scored | None],
    least: float,
    labels: Sequence[str],
) -> list[list[tuple[Span, float]]]:
    """Each Doc's spans of at least this probability. `run` scores one batch."""
    found: list[list[tuple[Span, float]]] = []
    for batch in batches:
        if (scored := run(batch)) is None:
            found += [[] for _ in batch]
        else:
            found += by_doc(batch, scored.tokens, scored.candidates(least), labels)
    return found


def _set_ents(docs: list[Doc], tokens: Tokens, spans: Spans, labels: Sequence[str]) -> None:
    columns: Any = tokens.entity_columns.copy()
    iob, types = columns.T
    columns[iob == IOB_MISSING] = IOB_OUTSIDE, 0
    for strings in {id(doc.vocab): doc.vocab.strings for doc in docs}.values():
        keys = [strings.add(label) for label in labels]
    firsts, lasts = tokens.positions[spans.starts], tokens.positions[spans.ends - 1]
    for first, last, label in zip(
        firsts.tolist(), lasts.tolist(), spans.labels.tolist(), strict=True
    ):
        iob[first : last + 1], types[first : last + 1] = IOB_INSIDE, keys[label]
    iob[firsts] = IOB_BEGIN
    for doc, start in zip(docs, tokens.doc_offsets.tolist(), strict=False):
        if len(doc):
            doc.from_array([attrs.ENT_IOB, attrs.ENT_TYPE], columns[start : start + len(doc)])
