"""What training examples say about their predicted tokens, as spans."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc
from spacy.training import Example

from ...errors import InputError
from ..decoding.constraints import UNKNOWN, tags_of
from ..decoding.spans import Spans, assign_layers, expand
from ..decoding.tags import HARD, OUTSIDE
from ..text.annotations import Alignment
from ..text.tokens import IOB_BEGIN, IOB_MISSING, Tokens, flatten
from ..words.lexicon import Lexicon
from .pieces import whole_of

# The span group of a teacher's guesses. Its attrs are "scores", and perhaps "layers".
TEACHER_KEY = "reliable_ner_teacher"
ANNOTATED_LABELS = "annotated_labels"  # in `user_data`: the only labels that a Doc is annotated for


class Gold(NamedTuple):
    """A batch's reference annotation, carried over to the predicted tokens."""

    tokens: Tokens  # the predicted ones
    names: list[str]  # the labels of the spans
    spans: Spans  # their labels count in `names`
    fits: np.ndarray  # (spans,) its edges are those of predicted tokens
    missing: np.ndarray  # (tokens,) nothing is known of it, beyond its spans
    sentences: np.ndarray  # (tokens,) 1 where the reference starts one, 0 not, -1 if it has none
    annotated: list[Sequence[str] | None]  # one a Doc
    grouped: np.ndarray  # (docs,) its spans come from a span group, so inner ones are annotated
    taught: np.ndarray  # (docs,) its spans are a teacher's

    @property
    def has_spans(self) -> np.ndarray:
        """Whether each Doc has an entity."""
        starts = self.spans.starts[self.spans.starts < len(self.tokens)]
        return np.bincount(self.tokens.doc_of[starts], minlength=len(self.tokens.texts)) > 0

    def texts_of(self, spans: Spans) -> list[str]:
        """Each span's words, joined by spaces."""
        words = [self.tokens.words[n] for n in self.tokens.word_ids.tolist()]
        return [" ".join(words[start:end]) for start, end in zip(*spans[:2], strict=True)]

    def usable(self, gaps: np.ndarray, layers: int) -> np.ndarray:
        """Which spans a lattice with these gaps and layers can hold."""
        inner = self.spans._replace(starts=self.spans.starts + 1)
        return self.fits & ~inner.touching(gaps == HARD) & (self.spans.layers < layers)

    def numbered(self, labels: Sequence[str]) -> Spans:
        """The spans, with their labels numbered as in `labels`."""
        numbers = np.array([labels.index(name) for name in self.names], dtype=np.int64)
        return self.spans._replace(labels=numbers[self.spans.labels])

    def open_labels(self, labels: Sequence[str]) -> np.ndarray:
        """(docs, labels): whether the Doc may hold names of the label that it does not mark."""
        rows = [[own is not None and n not in own for n in labels] for own in self.annotated]
        return np.array(rows, dtype=bool)

    def tags(self, labels: Sequence[str], gaps: np.ndarray, layers: int) -> np.ndarray:
        """(layers, tokens). UNKNOWN for missing annotation, a teacher's, and spans of no use."""
        doc_of, usable = self.tokens.doc_of, self.usable(gaps, layers)
        unknown = np.tile(self.missing | self.taught[doc_of], (layers, 1))
        unknown[1:] |= ~self.grouped[doc_of]
        lost = self.spans.take(~usable & (self.spans.layers < layers))
        span, token = expand(lost.starts, lost.ends)
        unknown[lost.layers[span], token] = True
        usable &= ~self.taught[doc_of[self.spans.starts]]
        return tags_of(self.numbered(labels).take(usable), unknown)

    def counted_tags(self, labels: Sequence[str], gaps: np.ndarray, lexicon: Lexicon) -> np.ndarray:
        """The tags for the label counts. Where a Doc leaves labels open, a word that looks like a
        name, or has been in one, is not known to be O."""
        tags, tokens = self.tags(labels, gaps, 1)[0], self.tokens
        partial = np.array([own is not None for own in self.annotated])
        if partial.any():
            named = lexicon.counts[lexicon.find(tokens.words), 1:].sum(axis=1) > 0
            doubtful = named | [word[0].isupper() for word in tokens.words]
            partial &= self.open_labels(labels).any(axis=1)
            tags[partial[tokens.doc_of] & doubtful[tokens.word_ids] & (tags == OUTSIDE)] = UNKNOWN
        return tags


def read_gold(examples: Sequence[Example], match: str, spans_key: str | None) -> Gold:
    """Align the examples' entities, or the spans of `spans_key`, with their predicted tokens."""
    references = [example.reference for example in examples]
    theirs = flatten(references)
    tokens = flatten([example.predicted for example in examples], match)
    ids = [b if a is None else a for a, b in zip(tokens.given_ids, theirs.given_ids, strict=True)]
    parts = {n: whole.fingerprint for n, whole in enumerate(map(whole_of, examples)) if whole}
    tokens, alignment = replace(tokens, given_ids=ids, parts_of=parts), Alignment(tokens, theirs)

    keys = [_group_key(doc, spans_key) for doc in references]
    grouped = np.array([key is not None for key in keys])
    names, spans = _read_spans(references, keys, theirs)
    starts, ends, fits = alignment.carry(spans.starts, spans.ends)

    # A Doc that was annotated in a span group alone has no entity tags at all.
    tagged = ~grouped | [doc.has_annotation("ENT_IOB") for doc in references]
    iob, types = theirs.entity_columns[theirs.positions].T
    blocked = (iob == IOB_BEGIN) & (types == 0)
    blank = np.flatnonzero(blocked | (iob == IOB_MISSING) & tagged[theirs.doc_of])
    missing = np.zeros(len(tokens), dtype=bool)
    missing[expand(*alignment.carry(blank, blank + 1)[:2])[1]] = True

    sentences = np.where(theirs.unsplit[tokens.doc_of], -1, 0)
    given = np.flatnonzero(theirs.given & ~theirs.unsplit[theirs.doc_of])
    openers = alignment.carry(given, given + 1)[0]
    sentences[openers[openers < len(tokens)]] = 1
    return Gold(
        tokens=tokens,
        names=names,
        spans=spans._replace(starts=starts, ends=ends),
        fits=fits,
        missing=missing,
        sentences=sentences,
        annotated=[_annotated_labels(doc) for doc in references],
        grouped=grouped,
        taught=np.array([key == TEACHER_KEY for key in keys]),
    )


def _group_key(doc: Doc, spans_key: str | None) -> str | None:
    """The span group to learn from, or None for `doc.ents`."""
    return next((key for key in (TEACHER_KEY, spans_key) if key in doc.spans), None)


def _read_spans(docs: list[Doc], keys: list[str | None], tokens: Tokens) -> tuple[list[str], Spans]:
    rows = [
        (start + offset, end + offset, *rest)
        for doc, key, offset in zip(docs, keys, tokens.doc_offsets.tolist(), strict=False)
        for start, end, *rest in _spans_of(doc, key)
    ]
    starts, ends, labels, layers, scores = zip(*rows, strict=True) if rows else [()] * 5
    names, numbers = np.unique(labels, return_inverse=True)
    first, stop = np.searchsorted(tokens.positions, [starts, ends])
    spans = Spans(first, stop, numbers, np.array(layers, int), np.array(scores))
    return names.tolist(), spans.take(first < stop)


def _spans_of(doc: Doc, key: str | None) -> list[tuple[int, int, str, int, float]]:
    """Each span's start, end, label, layer and probability."""
    if key is None:
        return [(ent.start, ent.end, ent.label_, 0, 1.0) for ent in doc.ents]
    spans = [(span.start, span.end, span.label_) for span in doc.spans[key]]
    if not all(label for _, _, label in spans):
        raise InputError(
            f"A span of doc.spans[{key!r}] has no label, in the Doc that starts {doc[:10].text!r}. "
            "Give every span a label."
        )
    if key == TEACHER_KEY:
        attrs = doc.spans[key].attrs
        layers, scores = attrs.get("layers", [0] * len(spans)), attrs["scores"]
    else:
        outer = {(ent.start, ent.end, ent.label_) for ent in doc.ents}
        spans = sorted(set(spans), key=lambda span: (span not in outer, span))
        starts, ends = np.array([span[:2] for span in spans], dtype=int).reshape(-1, 2).T
        layers, scores = assign_layers(starts, ends, np.arange(len(spans))), [1.0] * len(spans)
    return [(*span, *rest) for span, *rest in zip(spans, layers, scores, strict=True)]


def _annotated_labels(doc: Doc) -> Sequence[str] | None:
    labels = doc.user_data.get(ANNOTATED_LABELS)
    if labels is None:
        return None
    if not isinstance(labels, list | tuple) or not all(isinstance(each, str) for each in labels):
        raise InputError(
            f"doc.user_data[{ANNOTATED_LABELS!r}] is {labels!r}. Set it to a list of labels."
        )
    if others := sorted({ent.label_ for ent in doc.ents} - set(labels)):
        raise InputError(
            f"The Doc that starts {doc[:10].text!r} has entities of {', '.join(others)}, but its "
            f"user_data[{ANNOTATED_LABELS!r}] is {list(labels)}. Add those labels to the list."
        )
    return labels
