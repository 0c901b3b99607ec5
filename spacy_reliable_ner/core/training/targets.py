"""From gold spans or a teacher's to what the loss reads."""

from collections.abc import Sequence

import numpy as np

from ..decoding.constraints import UNKNOWN, allowed_tags, tag_probabilities
from ..decoding.tags import OUTSIDE, label_of
from ..nn.tagger import Tagger
from ..runtime.network import Network
from .gold import Gold
from .losses import Targets

SURE = 0.8  # The side tasks take a soft target as known from this probability.


def gold_targets(
    gold: Gold, labels: Sequence[str], gaps: np.ndarray, network: Tagger | Network
) -> Targets:
    """Labels that a Doc is not annotated for stay open."""
    layers, possible, doc_of = network.shape.layers, network.possible, gold.tokens.doc_of
    tags, open_labels = gold.tags(labels, gaps, layers), gold.open_labels(labels)
    open_tags = np.pad(open_labels, ((0, 0), (1, 0)))[:, 1 + label_of(np.arange(len(possible)))]
    allowed = allowed_tags(tags, possible)
    allowed |= (tags == OUTSIDE)[..., None] & (open_tags & possible)[doc_of]

    soft, is_soft = np.zeros(allowed.shape), gold.taught[doc_of]
    known = np.where(allowed[0].sum(axis=1) == 1, tags[0], UNKNOWN)
    if is_soft.any():
        spans = gold.numbered(labels).take(gold.usable(gaps, layers))
        soft = tag_probabilities(spans, allowed.shape)
        sure = np.where(soft[0].max(axis=1) >= SURE, soft[0].argmax(axis=1), UNKNOWN)
        known = np.where(is_soft, sure, known)
    sentences = np.where(gold.tokens.unsplit[doc_of], gold.sentences, -1)
    return Targets(allowed, soft, is_soft, known, sentences)
