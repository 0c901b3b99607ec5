"""Weights for each name that fine-tuning corrected. The names are kept as hashes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..decoding.constraints import tagged
from ..decoding.spans import Spans, expand
from ..decoding.tags import LINE, OUTSIDE
from ..text.tokens import Tokens
from .terms import hash_terms, make_terms

NO_NAME = -1  # the label of words that were wrongly taken for a name
# The first feature. The larger it is, the more a correction carries over to unlike contexts.
CONSTANT = 0.5


class NameWeights(NamedTuple):
    """A linear layer for each name, over the encoder's states where the name stands, spelt alike.

    Its result adds to the network's scores for the name's tags. So a name gains most in contexts
    like those that it was corrected in, and a context that speaks against it can still win.
    """

    keys: np.ndarray  # (names,) sorted hashes
    labels: np.ndarray
    weights: np.ndarray  # (names, features), or for only the first few of `span_features`

    def find(self, tokens: Tokens, gaps: np.ndarray) -> tuple[Spans, np.ndarray]:
        """Where the names stand, with their labels, and each place's row in this table."""
        table = make_terms(self.keys, np.arange(len(self.keys)), cased=True)
        found = table.match(tokens.words, tokens.word_ids, gaps >= LINE)
        return found._replace(labels=self.labels[found.labels].astype(np.int64)), found.labels

    def add_to(
        self, scores: np.ndarray, hidden: np.ndarray, tokens: Tokens, gaps: np.ndarray
    ) -> None:
        """scores: (tokens, tags). hidden: (tokens, any) the encoder's states."""
        spans, rows = self.find(tokens, gaps)
        features = span_features(hidden, spans)[:, : self.weights.shape[1]]
        gains = np.maximum((features * self.weights[rows]).sum(axis=1), 0)
        span, token, tag = tags_of_names(spans)
        scores[token, tag] += gains[span]

    def take(self, which: np.ndarray) -> "NameWeights":
        """The names that an index or a mask selects."""
        return NameWeights(*(column[which] for column in self))

    def updated(self, other: "NameWeights") -> "NameWeights":
        """With the other table's names, which replace any of the same spelling."""
        lacking = max(other.weights.shape[1] - self.weights.shape[1], 0)
        own = self._replace(weights=np.pad(self.weights, ((0, 0), (0, lacking))))
        both = NameWeights(*map(np.concatenate, zip(other, own, strict=True)))
        return both.take(np.unique(both.keys, return_index=True)[1])


def unweighted(texts: Sequence[str], labels: Sequence[int], width: int) -> NameWeights:
    """A table of these names with weights of 0. A name that comes twice keeps its first label."""
    keys, firsts = np.unique(hash_terms(texts, cased=True)[0], return_index=True)
    return NameWeights(keys, np.array(labels, np.int16)[firsts], np.zeros((len(keys), width), "f"))


def span_features(hidden: np.ndarray, spans: Spans) -> np.ndarray:
    """(spans, 1 + hidden width): a constant, and the direction of the span's states."""
    span, token = expand(spans.starts, spans.ends)
    sums = np.zeros((len(spans.starts), hidden.shape[1]), dtype=np.float32)
    np.add.at(sums, span, hidden[token])
    directions = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)
    return np.pad(directions, ((0, 0), (1, 0)), constant_values=CONSTANT)


def tags_of_names(spans: Spans) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """As `tagged`, with O for the tokens of a span whose label is `NO_NAME`."""
    span, token, tag = tagged(spans)
    return span, token, np.where(spans.labels[span] == NO_NAME, OUTSIDE, tag)


NO_NAMES = unweighted([], [], 1)
