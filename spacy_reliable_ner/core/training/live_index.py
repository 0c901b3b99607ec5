"""The corpus index during training: it gains the new documents, and follows the weights."""

from dataclasses import replace

import numpy as np

from ..evidence.index import CorpusIndex, combine
from ..evidence.store import EvidenceStore
from ..text.tokens import Tokens
from ..words.resources import WordResources
from .shim import NetworkShim

# The index is encoded again after training on this many words for each mention that is read.
REFRESH_WORDS_PER_MENTION, MIN_REFRESH_WORDS = 8, 10_000


class LiveIndex:
    """`store` serves the training steps. New mentions wait until it is next encoded."""

    def __init__(self, store: EvidenceStore, words_trained: int) -> None:
        self.store, self._refreshed_at = store, words_trained
        self.documents = set(np.unique(store.index.mentions["document"]).tolist())
        self._waiting: list[CorpusIndex] = []

    def add(self, tokens: Tokens) -> None:
        """Index the batch's labelled documents. With votes, their label counts speak for them."""
        if self.store.network.settings.attends_to_corpus:
            labelled = self.store.words.lexicon.shares
            self._waiting.append(self.store.offers(tokens, labelled, to_save=True))

    def merged(self) -> EvidenceStore:
        """The store with the mentions that are waiting."""
        if not self._waiting:
            return self.store
        return replace(self.store, index=combine([self.store.index, *self._waiting]))

    def refresh(self, shim: NetworkShim, words: WordResources, words_trained: int) -> None:
        """Let the live weights encode the index, if that is due or the labels have changed."""
        due = max(REFRESH_WORDS_PER_MENTION * self.store.encoded_count, MIN_REFRESH_WORDS)
        grown = self.store.network.shape != shim.network.shape
        if grown or words_trained - self._refreshed_at > due:
            self.store = self.merged().with_network(shim.for_tagging(averaged=False), words)
            self._waiting, self._refreshed_at = [], words_trained
