"""Planting mistakes in a copy of the annotation, to learn what mistakes look like in a corpus."""

import copy
import random
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from ..evaluation.matching import Annotation, Entities, Entity, overlapping

SHARE = 0.1  # of the entities. More would spoil the other mentions, which are evidence.


def plant(
    annotation: Annotation, labels: Sequence[str], rng: random.Random
) -> tuple[Annotation, Entities]:
    """A copy with wrong labels and boundaries, missed and spurious entities, and their places."""
    gold: set[Any] = set(annotation.gold)
    places = []
    for old in (entity for entity in annotation.gold if rng.random() < SHARE):
        removed, added = _mistake(annotation, old, labels, rng)
        others = annotation.gold.touching(added) if added else []
        if added == removed or (added and added[:2] != old[:2] and set(others) - {removed}):
            continue
        gold.discard(removed)
        gold.update([added] if added else [])
        both = [each for each in (removed, added) if each]
        places.append(Entity(min(e.start for e in both), max(e.end for e in both), ""))
    planted = copy.copy(annotation)
    planted.gold = Entities(gold)
    return planted, Entities(places)


def _mistake(
    annotation: Annotation, old: Entity, labels: Sequence[str], rng: random.Random
) -> tuple[Entity | None, Entity | None]:
    """An entity to remove, and one to add."""
    words = annotation.words
    match rng.choice(["label", "boundary", "missed", "spurious"]):
        case "label":
            others = [label for label in labels if label != old.label]
            return old, old._replace(label=rng.choice(others or [old.label]))
        case "boundary":
            first = bisect_left(words, (old.start,))
            left, right = rng.choice([(-1, 0), (1, 0), (0, -1), (0, 1)])
            moved = words[max(first + left, 0) : first + len(overlapping(words, old)) + right]
            return old, old._replace(start=moved[0].start, end=moved[-1].end) if moved else old
        case "missed":
            return old, None
    word = rng.choice(words)
    return None, Entity(word.start, word.end, old.label) if word.text.isalpha() else None
