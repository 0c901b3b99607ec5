"""Guesses that only training asks for."""

import torch
from torch import Tensor, nn

from ..sizes import NetworkSettings, Shape
from ..words.inputs import CAPITAL_FIRST, HAS_DIGIT, Words
from .functions import tanh
from .inputs import Chunk

COMMON_WORDS, SHAPES = 500, 4
HIDDEN_WIDTH = 64


class Cloze(nn.Module):
    """The tagger can fit its training names by their spelling, and so neglects their context.

    This makes the context-only features predict the word, and inside a name also its label.
    """

    def __init__(self, *, width: int, labels: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, HIDDEN_WIDTH)
        self.word = nn.Linear(HIDDEN_WIDTH, SHAPES + COMMON_WORDS)
        self.label = nn.Linear(width, max(labels, 1))


class SideTasks(nn.Module):
    """The output layers of the auxiliary losses."""

    def __init__(self, settings: NetworkSettings, shape: Shape) -> None:
        super().__init__()
        width, clozing = 2 * settings.hidden_width, settings.cloze_weight and settings.context_gates
        self.cloze = Cloze(width=width, labels=shape.labels) if clozing else None
        self.boundary = nn.Linear(width, 1) if shape.layout else None

    def forward(self, hidden: Tensor, context: Tensor | None) -> dict[str, Tensor]:
        """Each token's scores for its word's class, its label, and starting a sentence."""
        guesses = {}
        if (cloze := self.cloze) is not None and context is not None:
            guesses["word"] = cloze.word(tanh(cloze.hidden(context))).float()
            guesses["label"] = cloze.label(context).float()
        if self.boundary is not None:
            guesses["boundary"] = self.boundary(hidden)[:, 0].float()
        return guesses


def word_classes(chunk: Chunk, words: Words) -> Tensor:
    """(own tokens,): a class for each of the table's first rows, and else the word's shape."""
    rows, spelling = words.table_rows, words.spelling
    shapes = (spelling[:, CAPITAL_FIRST] + 2 * spelling[:, HAS_DIGIT]).long()
    classes = torch.where((rows > 0) & (rows <= COMMON_WORDS), SHAPES - 1 + rows, shapes)
    return classes[chunk.word_ids[chunk.packing.own_tokens]]
