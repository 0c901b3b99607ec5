"""The live weights and counts, the two phases, and publishing predictors."""

import copy
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import torch
from spacy.training import Example
from torch import Tensor, nn

from ..decoding.tags import label_of
from ..evidence.index import CorpusIndex, combine
from ..evidence.store import EvidenceStore
from ..features.lexicon import Lexicon
from ..features.tokens import Tokens
from ..inference.batching import prepare
from ..inference.predictor import Predictor, Scored
from ..nn.tagger import fill
from ..nn.threads import one_thread
from .disguises import disguise, vary_layout
from .gold import Gold, read_gold
from .losses import Objective, Targets
from .optimizer import Stepper
from .pieces import whole_of
from .reports import Monitor
from .settings import TrainerSettings, TrainingState
from .targets import gold_targets, rehearsal_targets

# The summed loss is scaled by a constant, so that accumulated gradients equal one batch's.
GRADIENT_SCALE = 1 / 32
# The index is encoded again after training on this many words for each mention that is read.
REFRESH_WORDS_PER_MENTION, MIN_REFRESH_WORDS = 8, 10_000
# A listener serves only the current batch, so the corpus index is encoded without the tok2vec
# layer. This share of training sentences goes without it too, so that the encoder learns both.
TOK2VEC_DROPOUT = 0.15
# After a step on documents that leave the old labels open, the old weights go back by this share
# of the way, and less as those documents near the size of the old data. New weights stay free.
PULL_BACK = 0.2


class Trainer:
    """It changes only its own copies of a predictor's parts, and `publish` changes nothing."""

    def __init__(self, start: Predictor, state: TrainingState, settings: TrainerSettings) -> None:
        self.settings, self._state = settings, replace(state)
        self.changes = 0  # A predictor is out of date once this has moved on.
        self.monitor = Monitor()
        self._following = False  # this step's documents leave labels of `_earlier` open
        self._sizes: dict[int, int] = {}  # of the documents that are annotated for some labels
        self._earlier = start if state.words else None
        self._offered = set(start.store.index.mentions["document"].tolist())
        self._begin(start, {name: torch.tensor(a) for name, a in state.heads.items()})

    def _begin(self, start: Predictor, heads: dict[str, Tensor]) -> None:
        self.labels, self.network = start.labels, copy.deepcopy(start.network)
        self.words = replace(start.words, lexicon=start.words.lexicon.copy())
        self.objective = Objective(self.network.settings, self.network.shape)
        fill(self.objective.to(self.network.device), heads)
        self._stepper = Stepper(nn.ModuleList([self.network, self.objective]))
        self._store = replace(start.store, network=self.network, words=self.words)
        self._pending: list[CorpusIndex] = []
        self._refreshed_at = self._state.words

    @property
    def state(self) -> TrainingState:
        heads = self.objective.state_dict()
        return replace(self._state, heads={n: v.cpu().numpy().copy() for n, v in heads.items()})

    @one_thread()
    def publish(self) -> Predictor:
        """A predictor with the averaged weights, and copies of all else that training changes."""
        network = self._stepper.averaged(self.network)
        words = replace(self.words, lexicon=self.words.lexicon.copy())
        return Predictor(network, self.labels, words, self._merged().with_network(network, words))

    @one_thread()
    def update(
        self, examples: list[Example], tok2vec: Tensor | None, drop: float, spans_key: str | None
    ) -> float:
        """Learn the examples' words and labels, add their gradient, and return their loss."""
        match = self._store.settings.match
        gold = read_gold(examples, match, spans_key)
        if not len(gold.tokens):
            return 0.0
        if self.words.vectors is not None:
            self.words.vectors.check(examples[0].predicted.vocab.vectors)
        for whole in filter(None, map(whole_of, examples)):
            if id(self) not in whole.counted_by:
                whole.counted_by.add(id(self))
                self._count(read_gold([whole.example], match, spans_key))
        short = [each for each in examples if whole_of(each) is None]
        if short:
            self._count(gold if len(short) == len(examples) else read_gold(short, match, spans_key))
        if match == "lemma" and not self._offered.issuperset(gold.tokens.parts_of.values()):
            self._offer(gold.tokens)  # Only the pieces pass through a lemmatizer.

        layout = self.network.shape.layout
        gold = gold._replace(tokens=vary_layout(gold.tokens, gold.sentences, self.settings, layout))
        gaps, earlier = gold.tokens.gaps(joining=layout), None
        if self._earlier is not None and gold.open_labels(self._earlier.labels).any():
            earlier = self._earlier.score(gold.tokens, tok2vec, presets=False)
            self._following = True
        targets = gold_targets(gold, self.labels, gaps, self.network, earlier)
        return self._backpropagate(gold.tokens, gaps, targets, tok2vec, drop)

    @one_thread()
    def rehearse(
        self, earlier: Scored, known: np.ndarray, tok2vec: Tensor | None, drop: float
    ) -> float:
        """Train on an earlier model's view of a batch. `known` are the tags that it had."""
        targets = rehearsal_targets(earlier, known, self.network.possible)
        return self._backpropagate(earlier.tokens, earlier.gaps, targets, tok2vec, drop)

    @one_thread()
    def step(self, sgd: Any) -> None:
        if self.network.output.weight.grad is not None:
            scale, decay = self.settings.learn_rate_scale, self.settings.average_decay
            self._stepper.step(sgd, rate_scale=scale, average_decay=decay)
            self.changes += 1
        if self._following and self._earlier is not None:
            self._pull_back(self._earlier)
        self._following = False
        self._state.steps += 1

    def _pull_back(self, earlier: Predictor) -> None:
        old_words = earlier.words.lexicon.counts.sum() / 2  # Each is counted in two forms.
        share = PULL_BACK * max(1 - sum(self._sizes.values()) / max(old_words, 1), 0) ** 2
        for live, old in zip(self.network.parameters(), earlier.network.parameters(), strict=True):
            live.data[tuple(map(slice, old.shape))].lerp_(old.data, float(share))

    def _count(self, gold: Gold) -> None:
        """Take in the labels of whole documents, and their words if they are new."""
        if not len(tokens := gold.tokens):
            return
        if new := [name for name in gold.names if name not in self.labels]:
            self._begin(self.publish().with_labels(new), self.objective.state_dict())
        network, lexicon = self.network, self.words.lexicon
        if not network.possible.all():
            taught = [self.labels.index(name) for name in gold.names]
            network.possible |= np.isin(label_of(np.arange(len(network.possible))), taught)
        gaps = tokens.gaps(joining=network.shape.layout)
        tags = gold.counted_tags(self.labels, gaps, lexicon)
        sizes = zip(tokens.fingerprints.tolist(), np.diff(tokens.doc_starts).tolist(), strict=True)
        self._sizes.update(compress(sizes, gold.annotated))
        self.monitor.watch(gold, tags, self._earlier)
        if lexicon.observe(tokens, tags):
            self.monitor.add_new(gold, gaps, network.shape.layers)
            settings = network.settings
            lexicon.allot_table_rows(tokens.words, settings.table_rows, settings.table_min_count)
        known = set(tokens.fingerprints.tolist()) & lexicon.shares.keys()
        if tokens.has_keys and not self._offered.issuperset(known):
            self._offered |= known
            self._offer(tokens)

    def _offer(self, tokens: Tokens) -> None:
        if self.network.settings.attends_to_corpus:
            self._pending.append(self._store.offers(tokens, only=self.words.lexicon.shares))

    def _merged(self) -> EvidenceStore:
        if not self._pending:
            return self._store
        return replace(self._store, index=combine([self._store.index, *self._pending]))

    def _refresh(self) -> None:
        self._store = self._merged().with_network(self.network, self.words)
        self._pending, self._refreshed_at = [], self._state.words

    def _backpropagate(
        self,
        tokens: Tokens,
        gaps: np.ndarray,
        targets: Targets,
        tok2vec: Tensor | None,
        drop: float,
    ) -> float:
        state, network = self._state, self.network
        self.changes += 1
        network.second_phase |= state.steps >= state.first_phase_steps
        network.second_phase |= state.words >= state.first_phase_words
        read = self._store.encoded_count
        if state.words - self._refreshed_at > max(
            REFRESH_WORDS_PER_MENTION * read, MIN_REFRESH_WORDS
        ):
            self._refresh()
        state.words += len(tokens)

        shares: list[np.ndarray | None] = [None] * len(tokens.texts)
        if self.settings.leave_out:
            shares = _own_shares(self.words.lexicon, tokens, targets.tags)
        view = disguise(tokens, gaps, self.words, shares, self.settings, state.term_coverage)
        batch = prepare(tokens, view, network, self.words, self._store, tok2vec).batch
        batch = batch._replace(words=list(batch.words))
        if batch.tok2vec is not None and network.settings.attends_to_corpus:
            lengths = np.diff(tokens.sentence_starts)
            kept = np.repeat(np.random.random(len(lengths)) >= TOK2VEC_DROPOUT, lengths)
            mask = torch.as_tensor(kept, device=network.device)[:, None]
            batch = batch._replace(tok2vec=batch.tok2vec * mask)
        loss = self.objective(network, batch, network(batch, dropout=drop), gaps, targets)
        (loss * GRADIENT_SCALE).backward()
        return loss.item()


def _own_shares(lexicon: Lexicon, tokens: Tokens, tags: np.ndarray) -> list[np.ndarray | None]:
    """What to leave out for each Doc: its whole document, unless that is most of the corpus.
    Then nothing would be left to learn the counts' use from, and only the piece goes."""
    shares = [lexicon.shares.get(fingerprint) for fingerprint in tokens.fingerprints.tolist()]
    for doc in tokens.parts_of:
        if (share := shares[doc]) is not None and len(share) > lexicon.entries / 2:
            shares[doc] = list(lexicon.shares_of(tokens, tags))[doc]
    return shares
