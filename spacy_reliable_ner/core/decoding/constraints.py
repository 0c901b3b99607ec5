"""Spans as the tags that the lattice reads. Results are (layers, tokens, ...)."""

import numpy as np

from .spans import Spans, expand
from .tags import OUTSIDE, tag_of

UNKNOWN = -1


def tags_of(spans: Spans, unknown: np.ndarray) -> np.ndarray:
    """Each token's tag: its span's, or else UNKNOWN where `unknown` says so, or else O."""
    tags = np.where(unknown, UNKNOWN, OUTSIDE)
    span, token, tag = tagged(spans)
    tags[spans.layers[span], token] = tag
    return tags


def allowed_tags(tags: np.ndarray, possible: np.ndarray) -> np.ndarray:
    """A token's own tag where it has one, and else every possible tag."""
    tags = tags[..., None]
    return np.where(tags == UNKNOWN, possible, tags == np.arange(len(possible)))


def tag_probabilities(spans: Spans, shape: tuple[int, int, int]) -> np.ndarray:
    """The marginals that spans with these probabilities imply. O has what is left."""
    marginals = np.zeros(shape)
    span, token, tag = tagged(spans)
    np.add.at(marginals, (spans.layers[span], token, tag), spans.probabilities[span])
    marginals[..., OUTSIDE] = np.maximum(1 - marginals.sum(axis=2), 0)
    return marginals / marginals.sum(axis=2, keepdims=True)


def tagged(spans: Spans) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each token of each span: the span, the token and its tag."""
    span, token = expand(spans.starts, spans.ends)
    first, last = token == spans.starts[span], token + 1 == spans.ends[span]
    return span, token, tag_of(spans.labels[span], first, last)
