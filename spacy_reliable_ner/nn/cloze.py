"""A second training task: guessing each token from its context alone."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ..decoding.tags import OUTSIDE, label_of
from .functions import tanh
from .inputs import CAPITAL_FIRST, HAS_DIGIT, Chunk, Words, to_device

COMMON_WORDS, SHAPES = 500, 4
HIDDEN_WIDTH = 64
LABEL_WEIGHT = 3.0  # against a word's 1, since far fewer tokens have a label


class Cloze(nn.Module):
    """The tagger can fit its training names by their spelling, and so neglects their context.

    This makes the context-only features predict the word, and inside a name also its label.
    It plays no part in tagging.
    """

    def __init__(self, *, width: int, labels: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(width, HIDDEN_WIDTH)
        self.word = nn.Linear(HIDDEN_WIDTH, SHAPES + COMMON_WORDS)
        self.label = nn.Linear(width, max(labels, 1))

    def forward(self, contexts: Tensor, words: Tensor, tags: np.ndarray) -> Tensor:
        """The summed cross-entropy, over the tokens whose tag is known.

        contexts: (tokens, width). words: (tokens,) see `word_classes`. tags: -1 if unknown.
        """
        known, named = np.flatnonzero(tags >= OUTSIDE), np.flatnonzero(tags > OUTSIDE)
        rows, name_rows, labels = (
            to_device(array, contexts.device) for array in (known, named, label_of(tags[named]))
        )
        contexts = contexts.float()
        word_scores = self.word(tanh(self.hidden(contexts.index_select(0, rows))))
        label_scores = self.label(contexts.index_select(0, name_rows))
        label_loss = cross_entropy(label_scores, labels, reduction="sum")
        return cross_entropy(word_scores, words[rows], reduction="sum") + LABEL_WEIGHT * label_loss


def word_classes(chunk: Chunk, words: Words) -> Tensor:
    """(own tokens,): a class for each of the table's first rows, and else the word's shape."""
    rows, spelling = words.table_rows, words.spelling
    shapes = (spelling[:, CAPITAL_FIRST] + 2 * spelling[:, HAS_DIGIT]).long()
    classes = torch.where((rows > 0) & (rows <= COMMON_WORDS), SHAPES - 1 + rows, shapes)
    return classes[chunk.word_ids[chunk.layout.own_tokens]]
