"""A corpus index together with the network that encodes its mentions."""

import hashlib
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
from pydantic import Field

from ..decoding.spans import expand
from ..settings import Settings, Size, Switch
from ..sizes import NetworkSettings, Shape
from ..text.tokens import Tokens
from ..text.windows import make_windows
from ..words.inputs import Words
from ..words.lexicon import is_common, is_guessable
from ..words.resources import WordResources
from .ballots import ballot_width, ballots
from .choosing import choose_mentions, collect
from .document import Groups, group_tokens
from .index import (
    MENTIONS_PER_DOCUMENT,
    CorpusIndex,
    Scheme,
    check_scheme,
    combine,
    look_up,
    without_sentences,
)
from .topics import Topics

GPU_SCALE = 8
RARE = 3  # A word is voted on if the training data has it less often than this.


class IndexSettings(Settings):
    """The component's settings that decide what an index holds and how it is read."""

    match: Literal["exact", "lower", "norm", "lemma"] = Field(
        "lower", description="one of exact, lower, norm, lemma"
    )
    """What two tokens must share to be mentions of one word: `exact`, `lower`, `norm`, `lemma`."""
    topics: Size = 20
    """LDA topics for corpus attention; at most one for every 10 training documents."""
    other_topics: Switch = True
    """Take mentions from other topics when the document's own topic has too few."""
    max_index_mentions: Size = 500_000
    """The most mentions that an index holds."""
    token_budget: Size = 8000
    """Tokens that go through the network at once; eight times as many on a GPU."""
    leave_out: Switch = True

    def scheme(self, topics: Topics, corpus_mentions: int) -> Scheme:
        """What decides the mentions of an index that is built with these settings."""
        # Room for a full set of mentions besides the query document's own.
        per_cluster = corpus_mentions + MENTIONS_PER_DOCUMENT
        return Scheme(self.match, topics.fingerprint, per_cluster, self.max_index_mentions)


class MentionEncoder(Protocol):
    """What a store needs of a `Network`."""

    @property
    def settings(self) -> NetworkSettings: ...
    @property
    def shape(self) -> Shape: ...
    @property
    def weights(self) -> dict[str, np.ndarray]: ...
    @property
    def on_gpu(self) -> bool: ...
    def describe(self, words: Words, ids: np.ndarray, bounds: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class EvidenceStore:
    """The index's states are this network's if it has a stamp. Else each is encoded when it is
    first read, so a new predictor costs little until it is used. A mention that was saved without
    its sentence keeps the state that it had then."""

    index: CorpusIndex
    topics: Topics
    settings: IndexSettings
    network: MentionEncoder
    words: WordResources

    @property
    def scheme(self) -> Scheme:
        """What decides the mentions of an index that is built with these settings."""
        return self.settings.scheme(self.topics, self.network.settings.corpus_mentions)

    @property
    def token_budget(self) -> int:
        """A GPU is idle unless it gets many more tokens at a time."""
        return self.settings.token_budget * (GPU_SCALE if self.network.on_gpu else 1)

    def with_network(self, network: MentionEncoder, words: WordResources) -> "EvidenceStore":
        """The same index, to be encoded again by another network."""
        bare = (self.index.mentions["passage"] < 0).any()
        index = replace(self.index, states=self.index.states if bare else None, stamp="")
        return replace(self, index=index, network=network, words=words)

    def with_collection(self, collection: CorpusIndex, *, quoting: bool) -> "EvidenceStore":
        """quoting: whether its own sentences may be cited too."""
        own = self.encoded(self.index)
        parts = [own if quoting else without_sentences(own), self.encoded(collection)]
        return replace(self, index=combine(parts, sum(map(len, parts))))

    def keeps(self, words: list[str]) -> np.ndarray:
        """Whether the index keeps each word. Votes are only for words that training seldom has."""
        lexicon = self.words.lexicon
        counts = lexicon.counts[lexicon.find(words)]
        wanted = self.words.need_evidence(words, counts)
        return wanted & (counts.sum(axis=1) < RARE) if self.network.settings.corpus_vote else wanted

    def offers(
        self, tokens: Tokens, only: Container[int] | None = None, *, to_save: bool = False
    ) -> CorpusIndex:
        """The unsorted mentions of a batch, or of the Docs with `only` these fingerprints."""
        windows = make_windows(tokens.sentence_starts, self.network.settings.max_sentence_length)
        wanted = self.keeps(tokens.words)
        if to_save:
            wanted &= [not is_guessable(word) for word in tokens.words]
        docs = np.array([only is None or each in only for each in tokens.fingerprints.tolist()])
        groups = group_tokens(tokens, windows, wanted[tokens.word_ids] & docs[tokens.doc_of])
        clusters = self.topics.rank(tokens).argmin(axis=1)
        return choose_mentions(tokens, windows, groups, clusters, self.scheme)

    def build(self, batches: Iterable[Tokens]) -> CorpusIndex:
        """An index of a stream, not yet encoded."""
        return collect((self.offers(tokens) for tokens in batches if len(tokens)), self.scheme)

    def find(self, tokens: Tokens, groups: Groups, skipped: np.ndarray | None = None) -> np.ndarray:
        """(groups.tokens, corpus_mentions) rows of the index, padded with -1.

        skipped: for each token, a passage to choose without. Otherwise a group's choose alike.
        """
        askers = groups.mention_tokens[groups.starts[:-1]] if skipped is None else groups.tokens
        docs = tokens.doc_of[askers]
        rows = look_up(
            self.index,
            tokens.keys[askers],
            tokens.fingerprints[docs],
            self.topics.rank(tokens)[docs],
            limit=self.network.settings.corpus_mentions,
            other_topics=self.settings.other_topics,
            skipped=skipped,
        )
        return rows[groups.mention_group[groups.own_mention]] if skipped is None else rows

    def states(self, rows: np.ndarray) -> np.ndarray:
        """(..., state width). Row -1 is padding, and gets any finite values."""
        if self.index.stamp and self.index.states is not None:
            return self.index.states[rows]
        # Threads that race here write the same values, so none needs a lock.
        states, known, by_passage, bounds = self._cache
        if len(missing := rows[~known[rows]]):
            passages = np.unique(self.index.mentions["passage"][missing]) + 1
            missing = by_passage[expand(bounds[passages], bounds[passages + 1])[1]]
            states[missing] = self._encode(self.index, missing)
            known[missing] = True
        return states[rows]

    @property
    def encoded_count(self) -> int:
        """How many mentions have been encoded so far."""
        if self.index.stamp or not len(self.index):
            return len(self.index)
        return int(np.count_nonzero(self._cache[1]))

    def encoded(self, index: CorpusIndex) -> CorpusIndex:
        """Any index of this scheme, with this network's states."""
        check_scheme(index, self.scheme)
        if index.states is not None and index.stamp == self._stamp:
            return index
        rows = np.arange(len(index))
        states = self._whole if index is self.index else self._encode(index, rows)
        return replace(index, states=states, stamp=self._stamp)

    @cached_property
    def _cache(self) -> tuple[np.ndarray, ...]:
        """The states, which of them are known, and the mentions of each passage."""
        passages = self.index.mentions["passage"] + 1
        bounds = np.append(0, np.cumsum(np.bincount(passages)))
        return self._zeros(len(passages)), np.zeros(len(passages), bool), passages.argsort(), bounds

    @cached_property
    def _whole(self) -> np.ndarray:
        # Not from the cache, whose last digits depend on what was tagged.
        return self._encode(self.index, np.arange(len(self.index)))

    @cached_property
    def _stamp(self) -> str:
        if self.index.stamp:
            return self.index.stamp
        vectors = self.words.vectors.fingerprint if self.words.vectors else ""
        digest = hashlib.sha256(f"{vectors}{self.settings.leave_out}".encode())
        for value in self.network.weights.values():
            digest.update(value.tobytes())
        return digest.hexdigest()

    def _zeros(self, count: int) -> np.ndarray:
        settings = self.network.settings
        width = ballot_width(self.network.shape) if settings.votes else settings.state_width
        return np.zeros((count, width), dtype=np.float32)

    def _encode(self, index: CorpusIndex, rows: np.ndarray) -> np.ndarray:
        states, bare = self._zeros(len(rows)), index.mentions["passage"][rows] < 0
        if index.states is not None and bare.any():
            states[bare, : index.states.shape[1]] = index.states[rows[bare]]
        spoken, mentions = np.flatnonzero(~bare), index.mentions[rows[~bare]]
        used, passage = np.unique(mentions["passage"], return_inverse=True)
        passages = [index.passages[n] for n in used.tolist()]
        bounds = np.cumsum([0] + [len(each.offsets) // 8 for each in passages])
        places = bounds[passage] + mentions["token"]
        order = np.argsort(places)
        places, budget = places[order], self.token_budget
        cuts = np.unique(np.searchsorted(bounds, [*range(0, bounds[-1], budget), bounds[-1]]))
        for first, stop in zip(cuts, cuts[1:], strict=False):
            numbers: dict[str, int] = {}
            words = (word for each in passages[first:stop] for word in each.words())
            ids = np.array([numbers.setdefault(word, len(numbers)) for word in words])
            facts = self.words.look_up(list(numbers))
            if self.settings.leave_out and not self.network.settings.corpus_vote:
                # A state must not carry the labels of the training document that attends to it.
                facts.counts[~is_common(facts.counts[:, 0])] = 0
            own = bounds[first : stop + 1] - bounds[first]
            low, high = np.searchsorted(places, bounds[[first, stop]])
            wanted = places[low:high] - bounds[first]
            described = self.network.describe(self.words.features(facts), ids, own)[wanted]
            if self.network.settings.votes:
                described = ballots(described, self.network.shape)
            states[spoken[order[low:high]]] = described
        return states
