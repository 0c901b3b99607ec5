"""The entities that Docs already have, and carrying spans between two tokenisations."""

from collections.abc import Sequence

import numpy as np
from spacy.strings import get_string_id

from ..decoding.constraints import tags_of
from ..decoding.spans import certain
from ..decoding.tags import HARD
from ..errors import InputError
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
    """Two tokenisations of the same Docs, aligned by counting what is not whitespace."""

    def __init__(self, predicted: Tokens, reference: Tokens) -> None:
        if predicted.words == reference.words and np.array_equal(
            predicted.word_ids, reference.word_ids
        ):
            self._ours = self._theirs = np.arange(len(predicted) + 1)
        else:
            self._ours, self._theirs = _bounds(predicted), _bounds(reference)
        differing = self._ours[predicted.doc_starts] != self._theirs[reference.doc_starts]
        if differing.any():
            text = predicted.texts[int(differing.argmax()) - 1]
            raise InputError(
                f"The predicted and reference Docs of the example that starts {text[:60]!r} have "
                "different texts. They may differ only in whitespace and case."
            )

    def carry(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, ...]:
        """The predicted tokens that spans of the reference touch, and whether they fit exactly."""
        begin, finish = self._theirs[starts], self._theirs[ends]
        first = np.searchsorted(self._ours, begin, side="right") - 1
        stop = np.searchsorted(self._ours, finish)
        return first, stop, (self._ours[first] == begin) & (self._ours[stop] == finish)

    def shares_start(self, places: np.ndarray) -> np.ndarray:
        """Whether a predicted token starts where each of these tokens of the reference does."""
        return np.isin(self._theirs[places], self._ours)


def _bounds(tokens: Tokens) -> np.ndarray:
    sizes = np.array([len("".join(word.casefold().split())) for word in tokens.words], dtype=int)
    return np.concatenate([[0], np.cumsum(sizes[tokens.word_ids])])
