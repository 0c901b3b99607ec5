"""What is wrong with a corpus as a whole."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from spacy.tokens import Doc

from ..evaluation.matching import Annotation, doc_id
from .known_text import RUN, KnownText, sentences_of, words_of

RARE = 10  # entities of a label, below which a tagger hardly learns it
_ALIKE, _NAMED = 0.8, 5


def label_notes(annotations: Sequence[Annotation]) -> Iterator[str]:
    """A note on each label that is rare, or looks like a misspelling of another."""
    counts = Counter(entity.label for each in annotations for entity in each.gold)
    ranked = [label for label, _ in counts.most_common()]
    for rank, label in enumerate(ranked):
        twin = next((other for other in ranked[:rank] if _are_alike(label, other)), None)
        if twin is None and counts[label] >= RARE:
            continue
        where = [
            n for n, each in enumerate(annotations) if any(e.label == label for e in each.gold)
        ]
        places = _listed([doc_id(annotations[n].doc, n) for n in where])
        if twin is None:
            yield f"Rare label: {label!r} ({counts[label]:,}, in {places})."
        else:
            yield (
                f"Near-duplicate labels: {label!r} ({counts[label]:,}, in {places}) and {twin!r} "
                f"({counts[twin]:,}). If they are one, convert with --rename-labels."
            )


def duplicate_notes(annotations: Sequence[Annotation]) -> Iterator[str]:
    """Notes on documents with the same words, and whether their annotation agrees."""
    copies = defaultdict(list)
    for number, annotation in enumerate(annotations):
        if words := words_of(annotation.text):
            copies[words].append(number)
    groups: dict[bool, list[str]] = defaultdict(list)
    for numbers in (numbers for numbers in copies.values() if len(numbers) > 1):
        marked = {
            tuple((words_of(own.name(entity)), entity.label) for entity in own.gold)
            for own in (annotations[n] for n in numbers)
        }
        groups[len(marked) > 1].append(
            _listed([doc_id(annotations[n].doc, n) for n in numbers], " = ")
        )
    for differ, found in sorted(groups.items(), reverse=True):
        how = "annotated differently" if differ else "annotated alike"
        yield f"Duplicate documents, {how} ({len(found):,}): {_listed(found, '; ')}."


def shared_notes(docs: Sequence[Doc], dev: Sequence[Doc]) -> Iterator[str]:
    """A note on the development sentences that the data has too."""
    known, shared, total, places = KnownText(docs), 0, 0, Counter[str]()
    for number, doc in enumerate(dev):
        sentences = [words for words in sentences_of(doc) if words]
        whole = all(words in known for words in sentences)
        if count := sum(words in known for words in sentences if whole or len(words) >= RUN):
            places[doc_id(doc, number)] += count
        shared, total = shared + count, total + len(sentences)
    if shared:
        yield (
            f"Text shared between the splits: {shared:,} of the {total:,} development sentences "
            f"are in the data too, which flatters the development score. They are in "
            f"{_listed([name for name, _ in places.most_common()])}."
        )


def _are_alike(label: str, other: str) -> bool:
    """But for case, punctuation or a slip of the keys. Numbered labels are meant to differ."""
    first, second = (re.sub(r"[\W_]", "", each.casefold()) for each in (label, other))
    if re.findall(r"\d", first) != re.findall(r"\d", second):
        return False
    return sorted(first) == sorted(second) or SequenceMatcher(None, first, second).ratio() >= _ALIKE


def _listed(names: list[str], separator: str = ", ") -> str:
    more = f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else ""
    return separator.join(names[:_NAMED]) + more
