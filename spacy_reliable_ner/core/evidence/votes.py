"""Corpus evidence with nothing to learn: a rare word leans to what its other mentions look like.

Training cannot teach how far to trust them, since the network knows the training names by heart
wherever they stand. So the weight is a setting.
"""

import numpy as np

from ..decoding.tags import label_of
from ..text.tokens import Tokens
from ..text.windows import Windows
from .ballots import tally
from .document import Support, group_tokens
from .store import EvidenceStore
from .support import Withheld, corpus_support


def add_votes(
    scores: np.ndarray, tokens: Tokens, windows: Windows, store: EvidenceStore, withheld: Withheld
) -> tuple[Support, np.ndarray]:
    """Add to (layers, tokens, tags) scores, and return the voters with their weights.

    A label gains the sum of its probabilities in n mentions, over n + 1. O counts as a label.
    """
    groups = group_tokens(tokens, windows, store.keeps(tokens.words)[tokens.word_ids])
    support = corpus_support(tokens, groups, windows, store, withheld)
    network, present = store.network, (support.rows >= 0).astype(np.float32)
    voters, labels = present.sum(axis=1, keepdims=True), 1 + label_of(np.arange(scores.shape[2]))
    votes = tally(store.states(support.rows), present / (voters + 1), network.shape)
    scores[:, support.tokens] += (
        network.settings.corpus_vote * votes.transpose(2, 0, 1)[..., labels]
    )
    return support, present / voters
