"""Setting predicted entities beside gold ones, by character offsets."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple, TypeVar

from spacy.tokens import Doc, Span

from ..errors import InputError
from .prediction import lower


class Entity(NamedTuple):
    start: int
    end: int
    label: str


class Word(NamedTuple):
    start: int
    end: int
    text: str


Located = TypeVar("Located", Entity, Word)


def overlapping(items: Sequence[Located], entity: Entity) -> Sequence[Located]:
    """Those of the sorted, disjoint `items` that share a character with `entity`."""
    first = bisect_right(items, entity.start, key=attrgetter("end"))
    return items[first : bisect_left(items, entity.end, key=attrgetter("start"))]


def name_of(text: str) -> str:
    """A name's spelling, whatever whitespace stands between its words."""
    return " ".join(text.split())


class Matching:
    """One document's gold entities, and the predictions that can be judged against them."""

    def __init__(self, gold: Doc, predicted: Doc) -> None:
        self.text = gold.text
        self.words = [Word(token.idx, token.idx + len(token), token.text) for token in gold]
        self.gold = [_entity(span) for span in gold.ents]
        unknown = [word for word, token in zip(self.words, gold, strict=True) if not token.ent_iob]
        spans = {_entity(span): span for span in predicted.ents}
        self.predicted = [entity for entity in spans if not overlapping(unknown, entity)]
        self.not_counted = len(spans) - len(self.predicted)
        self.correct = set(self.gold) & set(self.predicted)
        self.confidences: dict[Entity, float] = {}
        if Span.has_extension("ner_confidence"):
            for entity in self.predicted:
                if (confidence := spans[entity]._.ner_confidence) is not None:
                    self.confidences[entity] = float(confidence)

    def name(self, entity: Entity) -> str:
        return name_of(self.text[entity.start : entity.end])

    def counts(self) -> tuple[int, int, int]:
        correct = len(self.correct)
        return correct, len(self.predicted) - correct, len(self.gold) - correct


def match(gold: Sequence[Doc], predicted: Sequence[Doc]) -> list[Matching]:
    if len(gold) != len(predicted):
        raise InputError(
            f"There are {len(gold)} gold Docs and {len(predicted)} predicted ones. "
            "Give one predicted Doc for each gold Doc, in the same order."
        )
    matchings = []
    for number, (gold_doc, predicted_doc) in enumerate(zip(gold, predicted, strict=True), start=1):
        matching = Matching(gold_doc, predicted_doc)
        if _comparable(matching.text) != _comparable(predicted_doc.text):
            raise InputError(
                f"The predicted text of document {number} differs from its gold text, so their "
                "offsets cannot be compared. Keep the Docs in order; and if the pipeline's "
                "tokenizer changes text, use --gold-segmentation."
            )
        matchings.append(matching)
    return matchings


def document_counts(gold: Sequence[Doc], predicted: Sequence[Doc]) -> list[tuple[int, int, int]]:
    """Each document's true positives, false positives and false negatives."""
    return [matching.counts() for matching in match(gold, predicted)]


def _entity(span: Span) -> Entity:
    return Entity(span.start_char, span.end_char, span.label_)


def _comparable(text: str) -> str:
    # A capital sigma has two lower cases, and which one it gets depends on where text is cut.
    return lower(text).replace("ς", "σ").rstrip()
