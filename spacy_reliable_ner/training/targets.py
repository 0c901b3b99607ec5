"""From gold spans, a teacher's or an earlier predictor's to what the loss reads."""

from collections.abc import Sequence

import numpy as np

from ..decoding.constraints import UNKNOWN, allowed_tags, tag_probabilities, tags_of
from ..decoding.spans import NO_SPANS, Spans, joined
from ..decoding.tags import OUTSIDE, label_of
from ..inference.predictor import Scored
from ..nn.tagger import Tagger
from .gold import Gold
from .losses import Targets

LEAST_PROBABILITY = 0.02
KEEP_TEMPERATURE = 0.3  # sharpens the view of the model that training went on from
SURE = 0.8  # The side tasks take a soft target as known from this probability.


def gold_targets(
    gold: Gold, labels: Sequence[str], gaps: np.ndarray, network: Tagger, earlier: Scored | None
) -> Targets:
    """Labels that a Doc is not annotated for stay open. If there is an `earlier` view of the
    batch, by the model that training went on from, they follow it, so that none drifts."""
    layers, possible, doc_of = network.shape.layers, network.possible, gold.tokens.doc_of
    tags, open_labels = gold.tags(labels, gaps, layers), gold.open_labels(labels)
    open_tags = np.pad(open_labels, ((0, 0), (1, 0)))[:, 1 + label_of(np.arange(len(possible)))]
    allowed = allowed_tags(tags, possible)
    allowed |= (tags == OUTSIDE)[..., None] & (open_tags & possible)[doc_of]

    spans, soft_docs = gold.numbered(labels).take(gold.usable(gaps, layers)), gold.taught
    guesses: Spans = NO_SPANS
    if earlier is not None:
        soft_docs = soft_docs | open_labels.any(axis=1)
        guesses = (
            earlier._replace(temperature=KEEP_TEMPERATURE).lattice().candidates(LEAST_PROBABILITY)
        )
        docs = doc_of[guesses.starts]
        free = open_labels[docs, guesses.labels] | guesses.touching(tags[0] == UNKNOWN)
        clashing = np.array([guesses.touching(layer > OUTSIDE) for layer in tags])
        guesses = guesses.take(
            free & ~gold.taught[docs] & ~clashing[guesses.layers, np.arange(len(docs))]
        )
    soft, is_soft = np.zeros(allowed.shape), soft_docs[doc_of]
    known = np.where(allowed[0].sum(axis=1) == 1, tags[0], UNKNOWN)
    if soft_docs.any():
        soft = tag_probabilities(joined(spans, guesses), allowed.shape)
        sure = np.where(soft[0].max(axis=1) >= SURE, soft[0].argmax(axis=1), UNKNOWN)
        known = np.where(is_soft, sure, known)
    sentences = np.where(gold.tokens.unsplit[doc_of], gold.sentences, -1)
    return Targets(allowed, soft, is_soft, known, sentences)


def rehearsal_targets(earlier: Scored, known: np.ndarray, possible: np.ndarray) -> Targets:
    """An earlier model's best path. Where it sees no name, tags that it has not `known` may be."""
    layers, size, _ = earlier.scores.shape
    tags = tags_of(earlier.lattice().best(), np.zeros((layers, size), dtype=bool))
    newer = possible & ~np.pad(known, (0, len(possible) - len(known)))
    allowed = allowed_tags(tags, possible) | (tags == OUTSIDE)[..., None] & newer
    sure = np.where(allowed[0].sum(axis=1) == 1, tags[0], UNKNOWN)
    hard = np.zeros(size, dtype=bool)
    return Targets(allowed, np.zeros(allowed.shape), hard, sure, np.full(size, -1))
