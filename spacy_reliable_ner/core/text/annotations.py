"""The entities that Docs already have, and carrying spans between two tokenisations."""

from collections.abc import Sequence

import numpy as np
from spacy.strings import get_string_id

from ...errors import InputError
from ..decoding.constraints import tags_of
from ..decoding.spans import certain
from ..decoding.tags import HARD
from .tokens import IOB_BEGIN, IOB_INSIDE, Tokens


def preset_tokens(tokens: Tokens) -> np.ndarray:
    """Whether each token is blocked, or in an entity."""
    iob = tokens.entity_columns[tokens.positions, 0]
    return (iob == IOB_BEGIN) | (iob == IOB_INSIDE)


def preset_tags(
    tokens: Tokens, gaps: np.ndarray, labels: Sequence[str], possible: np.ndarray
) -> np.ndarray:
    """(1, tokens): the tags that earlier entities and blocked tokens force, and else UNKNOWN.

    An entity of a label that the model lacks is O to the model. One that crosses a
    hard boundary is closed there and opened again.
    """
    preset = preset_tokens(tokens)
    iob, types = tokens.entity_columns.T
    entity = np.cumsum((iob != IOB_INSIDE) | (types != np.roll(types, 1)))[tokens.positions]
    opens = (np.diff(entity, prepend=-1) != 0) | (gaps == HARD)
    starts, ends = np.flatnonzero(preset & opens), np.flatnonzero(preset & np.roll(opens, -1)) + 1
    numbers, types = np.full(len(starts), -1), types[tokens.positions[starts]]
    for number, label in enumerate(labels):
        if possible[1 + 4 * number]:
            numbers[types == get_string_id(label)] = number
    return tags_of(certain(starts, ends, numbers).take(numbers >= 0), ~preset[None])


class Alignment:
    """Two tokenisations of the same Docs, aligned by counting what is not whitespace. They may
    disagree on what is markup, so the count includes it."""

    def __init__(self, predicted: Tokens, reference: Tokens) -> None:
        if predicted.texts == reference.texts:
            self._ours, self._theirs = _places(predicted), _places(reference)
            return
        (ours, our_docs), (theirs, their_docs) = _counts(predicted), _counts(reference)
        if (differing := our_docs != their_docs).any():
            text = predicted.texts[int(differing.argmax())]
            raise InputError(
                f"The predicted and reference Docs of the example that starts {text[:60]!r} have "
                "different texts. They may differ only in whitespace and case."
            )
        self._ours, self._theirs = ours[_places(predicted)], theirs[_places(reference)]

    def carry(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, ...]:
        """The predicted tokens that spans of the reference touch, and whether they hold no more
        than the span. A span of markup alone touches none, and may lie after the last."""
        begin, finish = self._theirs[0, starts], self._theirs[1, ends - 1]
        first = np.searchsorted(self._ours[1], begin, side="right")
        stop = np.searchsorted(self._ours[0], finish)
        whole_from = np.searchsorted(self._ours[0], begin)
        whole_until = np.searchsorted(self._ours[1], finish, side="right")
        return first, stop, (first == whole_from) & (stop == whole_until) & (first < stop)

    def shares_start(self, places: np.ndarray) -> np.ndarray:
        """Whether a predicted token starts where each of these tokens of the reference does."""
        return np.isin(self._theirs[0, places], self._ours[0], kind="sort")


def _places(tokens: Tokens) -> np.ndarray:
    """(2, tokens): each token's start and end in the joined texts."""
    before = np.cumsum([0, *map(len, tokens.texts)])[tokens.doc_of]
    return before + np.stack([tokens.char_starts, tokens.char_ends])


def _counts(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """The count before each place in the joined texts, and at each text's end."""
    text = "".join(tokens.texts)
    sizes = {character: len(character.casefold().strip()) for character in set(text)}
    counts = np.cumsum([0, *map(sizes.__getitem__, text)])
    return counts, counts[np.cumsum([*map(len, tokens.texts)])]
