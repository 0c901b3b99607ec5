"""Where else a name occurs in annotated documents, and how it is marked there."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from spacy.tokens import Doc

from ..core.text.tokens import flatten
from .matching import Annotation, Entity, overlapping

_CONTEXT = 300  # characters on each side, so that text with no full stop gives no endless row


class Occurrence(NamedTuple):
    """A document's number, and character offsets in it."""

    doc: int
    start: int
    end: int


Marks = dict[str | None, list[Occurrence]]


def sentence_starts(doc: Doc) -> list[int]:
    """The first token of each sentence: the Doc's own, or else the built-in splitter's."""
    if not doc.text.strip():
        return []
    tokens = flatten([doc])
    return tokens.positions[tokens.sentence_starts[:-1]].tolist()


class Concordance:
    """An index of the words of annotated documents."""

    def __init__(self, annotations: Sequence[Annotation]) -> None:
        self.annotations = annotations
        self._words = [[w for w in each.words if w.text.strip()] for each in annotations]
        self._places: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for doc, words in enumerate(self._words):
            for position, word in enumerate(words):
                self._places[word.text].append((doc, position))
        self._marks, self._bounds = cache(self._find), cache(self._sentence_bounds)

    def marks(self, doc: int, entity: Entity) -> Marks:
        """All occurrences of the entity's words, its own too, by their label or else None.

        Those that are only part of an entity are left out, and so are unannotated ones.
        """
        words = tuple(word.text for word in overlapping(self._words[doc], entity))
        return self._marks(words, entity.label) if words else {}

    def sentence(self, doc: int, start: int, end: int) -> tuple[int, str]:
        """The offset and the text of the sentences that hold these characters."""
        bounds, text = self._bounds(doc), self.annotations[doc].text
        first = max(bounds[bisect_right(bounds, start) - 1], start - _CONTEXT)
        stop = min(bounds[bisect_right(bounds, end - 1)], end + _CONTEXT)
        return first, text[first:end] + text[end:stop].rstrip()

    def _sentence_bounds(self, doc: int) -> list[int]:
        own = self.annotations[doc]
        return [0, *(own.words[i].start for i in sentence_starts(own.doc)), len(own.text) + 1]

    def _find(self, words: tuple[str, ...], label: str) -> Marks:
        rarest = min(range(len(words)), key=lambda n: len(self._places[words[n]]))
        marks: Marks = {}
        for doc, position in self._places[words[rarest]]:
            there = self._words[doc][max(position - rarest, 0) : position - rarest + len(words)]
            if tuple(word.text for word in there) != words:
                continue
            annotation, place = self.annotations[doc], Entity(there[0].start, there[-1].end, label)
            touched = annotation.gold.touching(place)
            labels: list[str | None] = [each.label for each in touched if each[:2] == place[:2]]
            if not touched and annotation.can_judge(place):
                labels = [None]
            for each in [label] if label in labels else labels:
                marks.setdefault(each, []).append(Occurrence(doc, *place[:2]))
        return marks
