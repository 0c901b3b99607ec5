"""Finding the places where a corpus may be wrong, and the evidence about each."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..evaluation.breakdowns import kind_of
from ..evaluation.concordance import Concordance
from ..evaluation.matching import Annotation, Entities, Entity, overlapping
from .folds import LEAST, Guesses


class Suspect(NamedTuple):
    """An entity that may be wrong, or missing."""

    doc: int
    given: Entity | None
    suggested: Entity | None
    # The held-out model's probability that the annotation is right here.
    probability: float
    # The same words are marked otherwise at least as often, which needs no model to see.
    inconsistent: bool = False

    @property
    def place(self) -> Entity:
        """The given entity, or else the suggested one."""
        place = self.given or self.suggested
        assert place is not None
        return place

    @property
    def kind(self) -> str:
        """The kind of mistake, such as "missed", if the suggestion is right."""
        return kind_of(self.suggested, self.given)


def find_suspects(concordance: Concordance, guesses: Sequence[Guesses]) -> list[Suspect]:
    """Where the model doubts the annotation, and where the annotation contradicts itself."""
    found = {}
    for doc, annotation in enumerate(concordance.annotations):
        for doubt in _doubts(annotation, guesses[doc]):
            suspect = Suspect(doc, *doubt)
            found[doc, suspect.place[:2], suspect.given] = suspect
    for suspect in _inconsistencies(concordance, guesses):
        key = suspect.doc, suspect.place[:2], suspect.given
        found[key] = suspect._replace(probability=found.get(key, suspect).probability)
    return list(found.values())


def _inconsistencies(concordance: Concordance, guesses: Sequence[Guesses]) -> Iterator[Suspect]:
    """The mentions of a name that do not have its commonest label. No label counts as one."""
    names = {
        annotation.name(entity): (doc, entity)
        for doc, annotation in enumerate(concordance.annotations)
        for entity in annotation.gold
    }
    for example in names.values():
        marks = concordance.marks(*example)
        ranked = sorted(marks, key=lambda label: -len(marks[label]))
        for label, usual in ((each, ranked[each == ranked[0]]) for each in ranked if ranked[1:]):
            for doc, start, end in marks[label] if len(marks[usual]) >= len(marks[label]) else ():
                given, suggested = (Entity(start, end, k) if k else None for k in (label, usual))
                guess = guesses[doc].get(Entity(start, end, label or str(usual)), 0.0)
                yield Suspect(doc, given, suggested, guess if given else 1 - guess, True)


def _doubts(
    annotation: Annotation, guesses: Guesses
) -> Iterator[tuple[Entity | None, Entity | None, float]]:
    """Each given and suggested entity where the given is probably wrong, and its probability."""
    gold = annotation.gold
    rivals = Entities(filter(annotation.can_judge, guesses.keys() - gold))
    raised: list[Entity] = []
    for given in gold:
        if (probability := guesses.get(given, 0.0)) < 0.5:
            others = rivals.touching(given)
            best = max(others, key=guesses.__getitem__, default=None)
            nothing = 1 - probability - sum(guesses[each] for each in others)
            suggested = best if best and guesses[best] > nothing else None
            raised += [suggested] if suggested else []
            yield given, suggested, probability

    def named(entity: Entity) -> float:
        """The probability that the annotation lacks some entity here."""
        words = overlapping(annotation.words, entity)
        return min(max(sum(guesses[e] for e in rivals.touching(word)) for word in words), 1)

    taken = {word for entity in raised for word in overlapping(annotation.words, entity)}
    for rival in sorted(rivals, key=guesses.__getitem__, reverse=True):
        words, around = overlapping(annotation.words, rival), gold.touching(rival)
        # In a span group a name may be missing inside another, or around it.
        clashes = any(guesses.get(e, 0.0) + guesses[rival] < 1.5 for e in around)
        if around and (clashes or not annotation.grouped) or not taken.isdisjoint(words):
            continue
        if (probability := 1 - named(rival)) < 0.5:
            taken.update(words)
            yield None, rival, probability


def evidence(concordance: Concordance, guesses: Guesses, suspect: Suspect) -> list[float]:
    """The numbers by which a suspect is judged. `guesses` are those of its document."""
    doc, given, suggested, probability, inconsistent = suspect
    annotation = concordance.annotations[doc]
    votes = []
    for marked in (suggested, given):
        place = marked or suspect.place
        others = concordance.marks(doc, place).get(marked.label if marked else None, [])
        others = [other for other in others if other != (doc, *place[:2])]
        votes += [len(others), sum(other.doc == doc for other in others)]
    old, new = (set(overlapping(annotation.words, e) if e else ()) for e in (given, suggested))
    return [
        _log_odds(probability),
        _log_odds(guesses.get(suggested, 0.0)) if suggested else 0.0,
        inconsistent,
        *map(math.log1p, votes),
        math.log(len(old or new)),
        len(old ^ new) == 1,
        bool(old - new) and not any(word.text[0].isupper() for word in old - new),
    ]


def _log_odds(probability: float) -> float:
    """Scaled to about the size of the other evidence."""
    probability = min(max(probability, LEAST), 1 - LEAST)
    return math.log(probability / (1 - probability)) / 3
