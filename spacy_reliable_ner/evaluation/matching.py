"""Setting predicted entities beside gold ones, by character offsets."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from spacy.tokens import Doc, Span

from ..core.training.gold import ANNOTATED_LABELS
from ..errors import InputError
from .gold import spans_of
from .prediction import lower


class Entity(NamedTuple):
    """A labelled span, by character offsets."""

    start: int
    end: int
    label: str


class Word(NamedTuple):
    """A gold token, by character offsets."""

    start: int
    end: int
    text: str


class Entities(list[Entity]):
    """Distinct entities in reading order. They may overlap."""

    def __init__(self, entities: Iterable[Entity]) -> None:
        super().__init__(sorted(set(entities)))
        self._longest = max((end - start for start, end, _ in self), default=0)

    def touching(self, other: Entity | Word) -> list[Entity]:
        """The entities that share a character with `other`."""
        first = bisect_right(self, other.start - self._longest, key=attrgetter("start"))
        near = self[first : bisect_left(self, other.end, key=attrgetter("start"))]
        return [entity for entity in near if entity.end > other.start]

    def encloses(self, inner: Entity) -> bool:
        """Whether `inner` lies inside a longer one."""
        return any(
            outer.start <= inner.start and inner.end <= outer.end and outer[:2] != inner[:2]
            for outer in self.touching(inner)
        )


def overlapping(words: Sequence[Word], entity: Entity) -> Sequence[Word]:
    """Those of the sorted `words` that share a character with `entity`."""
    first = bisect_right(words, entity.start, key=attrgetter("end"))
    return words[first : bisect_left(words, entity.end, key=attrgetter("start"))]


def name_of(text: str) -> str:
    """A name's spelling, whatever whitespace stands between its words."""
    return " ".join(text.split())


def doc_id(doc: Doc, index: int) -> str:
    """The Doc's own id, or else its number from 1."""
    given = doc.user_data.get("id")
    return str(index + 1 if given is None else given)


class Annotation:
    """One document's gold entities, and how much of it was annotated."""

    def __init__(self, doc: Doc, spans_key: str | None = None) -> None:
        self.doc, self.text = doc, doc.text
        self.words = [Word(token.idx, token.idx + len(token), token.text) for token in doc]
        self.gold = Entities(map(entity_of, spans_of(doc, spans_key)))
        self.grouped = spans_key is not None and spans_key in doc.spans
        # A Doc that was annotated in a span group alone has no entity tags at all.
        tagged = not self.grouped or doc.has_annotation("ENT_IOB")
        self._unknown = [
            w for w, t in zip(self.words, doc, strict=True) if tagged and not t.ent_iob
        ]
        self._labels = doc.user_data.get(ANNOTATED_LABELS)
        if not isinstance(self._labels, list | tuple | None):
            raise InputError(
                f"doc.user_data[{ANNOTATED_LABELS!r}] is {self._labels!r}. "
                "Set it to a list of labels."
            )

    def has(self, entity: Entity) -> bool:
        """Whether this is one of the gold entities."""
        return entity in self.gold.touching(entity)

    def can_judge(self, entity: Entity) -> bool:
        """Whether the annotation says if this is an entity."""
        known = self._labels is None or entity.label in self._labels
        return known and not overlapping(self._unknown, entity) or self.has(entity)

    def judged(self, predicted: Entities) -> Entities:
        """The predictions that are known to be right or wrong. `doc.ents` cannot say whether a
        name lies inside one of its entities."""
        return Entities(
            entity
            for entity in filter(self.can_judge, predicted)
            if self.grouped or not predicted.encloses(entity) or self.has(entity)
        )

    def name(self, entity: Entity) -> str:
        """The entity's text, with its whitespace normalised."""
        return name_of(self.text[entity.start : entity.end])


class Matching(Annotation):
    """A document's annotation, with the predictions that can be judged against it."""

    def __init__(self, gold: Doc, predicted: Doc, gold_key: str | None, key: str | None) -> None:
        super().__init__(gold, gold_key)
        confidences = _confidences(predicted, key)
        self.offered = Entities(confidences)
        self.predicted = self.judged(self.offered)
        self.not_counted = len(self.offered) - len(self.predicted)
        self.correct = set(self.gold) & set(self.predicted)
        self.confidences = {
            entity: float(confidence)
            for entity in self.predicted
            if (confidence := confidences[entity]) is not None
        }

    def bare(self, entity: Entity) -> list[int]:
        """The offsets of the entity's characters that no prediction of any label covers, but for
        whitespace and punctuation."""
        hidden = {n for start, end, _ in self.offered.touching(entity) for n in range(start, end)}
        return [n for n in range(*entity[:2]) if n not in hidden and _is_telling(self.text[n])]

    def counts(self) -> tuple[int, int, int]:
        """The true positives, false positives and false negatives."""
        correct = len(self.correct)
        return correct, len(self.predicted) - correct, len(self.gold) - correct


def match(
    gold: Sequence[Doc], predicted: Sequence[Doc], gold_key: str | None, key: str | None
) -> list[Matching]:
    """Pair each gold Doc with its prediction. Each key names a span group, or None `doc.ents`."""
    if len(gold) != len(predicted):
        raise InputError(
            f"There are {len(gold)} gold Docs and {len(predicted)} predicted ones. "
            "Give one predicted Doc for each gold Doc, in the same order."
        )
    matchings = []
    for number, (gold_doc, predicted_doc) in enumerate(zip(gold, predicted, strict=True), start=1):
        matching = Matching(gold_doc, predicted_doc, gold_key, key)
        if _comparable(matching.text) != _comparable(predicted_doc.text):
            raise InputError(
                f"The predicted text of document {number} differs from its gold text, so their "
                "offsets cannot be compared. Keep the Docs in order; and if the pipeline's "
                "tokenizer changes text, use --gold-segmentation."
            )
        matchings.append(matching)
    return matchings


def document_counts(
    gold: Sequence[Doc], predicted: Sequence[Doc], *, spans_key: str | None = None
) -> list[tuple[int, int, int]]:
    """Each document's true positives, false positives and false negatives."""
    return [matching.counts() for matching in match(gold, predicted, spans_key, spans_key)]


def entity_of(span: Span) -> Entity:
    """A span's character offsets and label."""
    return Entity(span.start_char, span.end_char, span.label_)


def _confidences(doc: Doc, spans_key: str | None) -> dict[Entity, float | None]:
    """`span._.ner_confidence`, or else the group's scores, which is where `spancat` has them."""
    spans, ours = spans_of(doc, spans_key), Span.has_extension("ner_confidence")
    values = [span._.ner_confidence if ours else None for span in spans]
    scores = doc.spans[spans_key].attrs.get("scores", ()) if spans_key in doc.spans else ()
    if len(scores) == len(spans) and all(value is None for value in values):
        values = list(scores)
    return dict(zip(map(entity_of, spans), values, strict=True))


def _is_telling(character: str) -> bool:
    return not character.isspace() and not unicodedata.category(character).startswith("P")


def _comparable(text: str) -> str:
    # A capital sigma has two lower cases, and which one it gets depends on where text is cut.
    return lower(text).replace("ς", "σ").rstrip()
