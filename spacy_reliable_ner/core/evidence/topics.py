"""Topic clusters from LDA (Zhang et al., section 2.3)."""

import random
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ..text.tokens import Tokens
from ..words.lexicon import is_guessable
from ..words.vectors import search

DOCS_PER_TOPIC = 10  # a smaller corpus gets fewer topics
MAX_WORDS, MAX_DOCS = 10_000, 3_000
FOLD_IN_STEPS = 8


class Topics(NamedTuple):
    """A fitted topic model."""

    keys: np.ndarray  # (words,) sorted hashes of lower-cased words
    word_given_topic: np.ndarray  # (words, topics)

    @property
    def fingerprint(self) -> str:
        """A checksum, by which an index knows the model that it was built with."""
        return f"{zlib.crc32(self.word_given_topic.tobytes(), zlib.crc32(self.keys.data)):08x}"

    def rank(self, tokens: Tokens) -> np.ndarray:
        """(docs, topics): each topic's place for each Doc. Place 0 is the Doc's cluster.

        A fixed number of EM steps from a uniform start, so that the answer depends
        on the Doc alone.
        """
        topics = self.word_given_topic.shape[1]
        mixture = np.ones((len(tokens.texts), topics), dtype=np.float32)
        if topics > 1:
            docs, words, counts = _count(tokens, self.keys)
            present, firsts, local = np.unique(docs, return_index=True, return_inverse=True)
            likelihood, shares = self.word_given_topic[words], mixture[present]
            counts = counts.astype(np.float32)
            for _ in range(FOLD_IN_STEPS if len(docs) else 0):
                joint = shares[local] * likelihood
                joint *= (counts / np.einsum("wt->w", joint))[:, None]
                shares = np.add.reduceat(joint, firsts) + np.float32(1 / topics)
            mixture[present] = shares
        return np.argsort(np.argsort(-mixture, axis=1, kind="stable"), axis=1)


ONE_TOPIC = Topics(np.zeros(0, dtype=np.uint64), np.zeros((0, 1), dtype=np.float32))


def fit_topics(batches: Sequence[Tokens], topics: int) -> Topics:
    """Fit on the words that are in at least two documents and at most a third of them."""
    total = sum(len(tokens.texts) for tokens in batches)
    topics = min(topics, total // DOCS_PER_TOPIC)
    if topics < 2:
        return ONE_TOPIC
    # A first import draws random numbers, which would change the order of the training data.
    state = random.getstate()
    from scipy.sparse import coo_matrix, vstack
    from sklearn.decomposition import LatentDirichletAllocation

    random.setstate(state)
    plain = (t.lower_hashes[[not is_guessable(word) for word in t.words]] for t in batches)
    keys = np.unique(np.concatenate(list(plain)))
    if not len(keys):
        return ONE_TOPIC
    blocks = []
    for tokens in batches:
        docs, words, counts = _count(tokens, keys)
        blocks.append(coo_matrix((counts, (docs, words)), shape=(len(tokens.texts), len(keys))))
    matrix = vstack(blocks).tocsr()[:: -(-total // MAX_DOCS)]
    spread = matrix.getnnz(axis=0)
    usable = np.flatnonzero((spread >= 2) & (spread <= matrix.shape[0] / 3))
    chosen = np.sort(usable[np.argsort(-spread[usable], kind="stable")[:MAX_WORDS]])
    if len(chosen) < topics:
        return ONE_TOPIC
    with threadpool_limits(1):
        lda = LatentDirichletAllocation(topics, max_iter=10, random_state=0).fit(matrix[:, chosen])
    weights = lda.components_ / lda.components_.sum(axis=1, keepdims=True)
    return Topics(keys[chosen], np.ascontiguousarray(weights.T, dtype=np.float32))


def _count(tokens: Tokens, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How often each Doc has each of `keys`, as sorted (doc, word, count) arrays."""
    places, known = search(keys, tokens.lower_hashes)
    cells = (tokens.doc_of * len(keys) + places[tokens.word_ids])[known[tokens.word_ids]]
    cells, counts = np.unique(cells, return_counts=True)
    return cells // len(keys), cells % len(keys), counts
