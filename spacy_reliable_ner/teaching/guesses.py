"""A teacher's labels: weighted spans on a Doc."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from spacy.tokens import Doc, Span, SpanGroup

from ..core.training.gold import TEACHER_KEY

MAX_LAYERS = 4
LEAST = 0.02  # Less likely spans are not kept.
LIKELY = 0.4  # F1 gains from any guess that is right more often than half of F1.


class Guess(NamedTuple):
    """A span that may be an entity. A name inside another is in a deeper layer."""

    start: int  # tokens
    end: int
    label: str
    layer: int
    probability: float


class Teacher(Protocol):
    """Whatever labels text for a student."""

    def label(self, texts: Sequence[str]) -> list[Doc]:
        """One Doc a text, with its guesses set by `with_guesses`."""


def with_guesses(doc: Doc, guesses: Iterable[Guess]) -> Doc:
    """A copy of the Doc's tokens with these guesses. Those of the same span add up."""
    totals: dict[tuple[int, int, str, int], float] = defaultdict(float)
    for guess in guesses:
        totals[guess[:4]] += guess.probability
    kept = [Guess(*key, min(total, 1.0)) for key, total in sorted(totals.items()) if total >= LEAST]
    bare = Doc(doc.vocab, [token.text for token in doc], [bool(t.whitespace_) for t in doc])
    attrs = {
        "scores": [round(guess.probability, 4) for guess in kept],
        "layers": [guess.layer for guess in kept],
    }
    spans = [Span(bare, guess.start, guess.end, guess.label) for guess in kept]
    bare.spans[TEACHER_KEY] = SpanGroup(bare, name=TEACHER_KEY, attrs=attrs, spans=spans)
    return bare


def guesses_of(doc: Doc) -> list[Guess]:
    """The guesses that `with_guesses` stored on this Doc."""
    group = doc.spans[TEACHER_KEY]
    rows = zip(group, group.attrs["layers"], group.attrs["scores"], strict=True)
    return [Guess(span.start, span.end, span.label_, layer, score) for span, layer, score in rows]


def for_student(opinions: Iterable[tuple[Doc, Mapping[str, str]]], *, nested: bool) -> Doc:
    """Merge several teachers' guesses for one text. Each Doc comes with a mapping from the labels
    that its teacher is to teach to the student's. Where two see a name, the later one prevails.

    Unless `nested`, inner names are left out.
    """
    docs, names = zip(*opinions, strict=True)
    base, kept = docs[-1], []
    claimed = np.zeros((MAX_LAYERS, len(base)))
    for doc, own in zip(docs[::-1], names[::-1], strict=True):
        free = 1 - claimed
        for start, end, label, layer, probability in guesses_of(doc):
            theirs = doc[start:end]
            span = base.char_span(theirs.start_char, theirs.end_char, alignment_mode="expand")
            if span and label in own and (nested or not layer):
                probability *= float(free[layer, span.start : span.end].min())
                claimed[layer, span.start : span.end] += probability
                kept.append(Guess(span.start, span.end, own[label], layer, probability))
    return with_guesses(base, kept)


def best_spans(doc: Doc) -> list[Span]:
    """The teacher's answer: its likely spans, which do not overlap within a layer."""
    taken: set[tuple[int, int]] = set()
    chosen = set()
    for guess in sorted(guesses_of(doc), key=lambda each: -each.probability):
        cells = {(guess.layer, token) for token in range(guess.start, guess.end)}
        if guess.probability >= LIKELY and not cells & taken:
            taken |= cells
            chosen.add(guess[:3])
    return [Span(doc, *each) for each in sorted(chosen)]
