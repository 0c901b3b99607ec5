"""All that training changes: the model's weights, the counts and the index."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model, set_dropout_rate

from ..decoding.spans import NO_SPANS
from ..decoding.tags import count_tags, label_of
from ..errors import InputError
from ..evidence.index import CorpusIndex, combine
from ..evidence.store import EvidenceStore
from ..features.lexicon import Lexicon
from ..features.tokens import Tokens, flatten
from ..inference.batching import View, prepare
from ..inference.predictor import Predictor
from ..nn.side_tasks import word_classes
from ..nn.tagger import Tagger
from .disguises import disguise, vary_layout
from .fine_tuning import FineTuning
from .gold import Gold, read_gold
from .losses import loss_and_gradients
from .machine_text import MachineText
from .name_swaps import NameSwaps
from .pieces import PIECE_TOKENS, Whole, is_long, whole_of
from .reports import Monitor
from .state import TrainerSettings, TrainingState
from .targets import gold_targets
from .wrapper import Inputs, Reader, listens, predict_tok2vec, shim_of, tok2vec_of

# The index is encoded again after training on this many words for each mention that is read.
REFRESH_WORDS_PER_MENTION, MIN_REFRESH_WORDS = 8, 10_000
# A listener serves only the current batch, so the corpus index is encoded without the tok2vec
# layer. This share of training sentences goes without it too, so that the encoder learns both.
TOK2VEC_DROPOUT = 0.15


class Trainer:
    """It changes only the model and its own copies of a predictor's parts.

    A `start` that has learnt is fine-tuned. `old_model` is a copy of the model to rehearse from.
    """

    def __init__(
        self,
        model: Model,
        start: Predictor,
        state: TrainingState,
        settings: TrainerSettings,
        old_model: Model | None = None,
    ) -> None:
        self.model, self.settings, self.state = model, settings, replace(state)
        self.labels, self.monitor = start.labels, Monitor(fine_tuning=bool(state.words))
        self.words = replace(start.words, lexicon=start.words.lexicon.copy())
        self._old_model, self._shim = old_model, shim_of(model)
        self._tuning = FineTuning(start, state.words) if state.words else None
        self._machine_text, self._swaps = MachineText(), NameSwaps()
        self._shim.start(start.network)
        self._shim.rate_scale = settings.learn_rate_scale
        self._shim.average_decay = settings.average_decay
        model.attrs["reader"] = Reader(self._read_plainly)
        self._store = replace(start.store, network=self.network, words=self.words)
        self._offered = set(np.unique(start.store.index.mentions["document"]).tolist())
        self._offers: list[CorpusIndex] = []
        self._refreshed_at, self._updates = state.words, 0
        # A long document that no batcher has cut makes a step of each piece, which needs the
        # optimizer. So `step` learns all but one, and adds their loss to that of `update`.
        self._pieces: list[Callable[[], Example]] = []

    @property
    def network(self) -> Tagger:
        return self._shim.network

    @property
    def version(self) -> tuple[int, int]:
        """A predictor is out of date once this has moved on."""
        return self._shim.version, self._updates

    @property
    def has_updated(self) -> bool:
        return self._updates > 0

    def publish(self, latest: Predictor) -> Predictor:
        """The latest predictor with copies of all that has changed since. It changes nothing."""
        self.monitor.report_new()
        network = self._shim.for_tagging()
        names = self._tuning.names(self.labels) if self._tuning else self.words.names
        words = replace(self.words, lexicon=self.words.lexicon.copy(), names=names)
        store = self._merged().with_network(network, words)
        return replace(latest, network=network, labels=self.labels, words=words, store=store)

    def add_labels(self, labels: Sequence[str]) -> None:
        """They are impossible until they are taught."""
        self.labels = (*self.labels, *labels)
        self.words.lexicon.add_tags(count_tags(len(self.labels)))
        self._shim.add_labels(len(self.labels))

    def update(self, examples: list[Example], drop: float, spans_key: str | None) -> float:
        """Learn the examples' words and labels, add their gradient, and return their loss."""
        set_dropout_rate(self.model, drop)
        batch = []
        for example in examples:
            # A listener serves exactly the batch's Docs.
            if is_long(example) and not listens(self.model):
                self._pieces += Whole(example).pieces(PIECE_TOKENS)
            else:
                batch.append(example)
        random.shuffle(self._pieces)
        batch = batch or [self._pieces.pop()() for _ in self._pieces[:1]]
        return self._learn(batch, spans_key) if batch else 0.0

    def rehearse(self, docs: list[Doc], drop: float) -> float:
        """Add the gradient of Docs that are annotated for no label."""
        if self._old_model is None:
            raise InputError("Call nlp.resume_training() before rehearsing, to keep the old model.")
        if listens(self.model):
            raise InputError("A listener cannot rehearse. Call nlp.replace_listeners first.")
        if not docs or self._tuning is None:
            return 0.0
        set_dropout_rate(self.model, drop)
        blanks = [Doc(doc.vocab, [token.text for token in doc]) for doc in docs]
        gold = read_gold(list(map(Example, docs, blanks)), self._store.settings.match, None)
        gold = gold._replace(annotated=[()] * len(docs), missing=np.zeros_like(gold.missing))
        return self._backpropagate(docs, gold) if len(gold.tokens) else 0.0

    def step(self, sgd: Any, spans_key: str | None) -> float:
        """Apply the gradient. Returns the loss of the pieces that were waiting for this."""
        loss = 0.0
        while True:
            self._shim.trust = self._tuning.trust if self._tuning else 1.0
            self.model.finish_update(sgd)
            self.state.steps += 1
            if not self._pieces:
                return loss
            loss += self._learn([self._pieces.pop()()], spans_key)

    def _learn(self, examples: list[Example], spans_key: str | None) -> float:
        match = self._store.settings.match

        def read(examples: list[Example]) -> Gold:
            gold = read_gold(examples, match, spans_key)
            return self._tuning.read(gold) if self._tuning else gold

        if not len((gold := read(examples)).tokens):
            return 0.0
        if self.words.vectors is not None:
            self.words.vectors.check(examples[0].predicted.vocab.vectors)
        for whole in filter(None, map(whole_of, examples)):
            if id(self) not in whole.counted_by:
                whole.counted_by.add(id(self))
                self._count(read([whole.example]))
        if short := [each for each in examples if whole_of(each) is None]:
            self._count(gold if len(short) == len(examples) else read(short))
        if match == "lemma" and not self._offered.issuperset(gold.tokens.parts_of.values()):
            self._offer(gold.tokens)  # Only the pieces pass through a lemmatizer.

        # Made-up text has passed through no other component.
        plain = gold.tokens.attribute is None and tok2vec_of(self.model) is None
        if (
            plain
            and self.network.shape.layout
            and (made := self._machine_text.example(gold, self.labels)) is not None
        ):
            source, gold = int(gold.tokens.fingerprints[0]), read([*examples, made])
            # Its names are left out as they are there.
            gold.tokens.parts_of[len(examples)] = source
        return self._backpropagate([example.predicted for example in examples], gold)

    def _count(self, gold: Gold) -> None:
        """Take in the labels of whole documents, and their words if they are new."""
        if not len(tokens := gold.tokens):
            return
        if new := [name for name in gold.names if name not in self.labels]:
            self.add_labels(new)
        network, lexicon = self.network, self.words.lexicon
        if not network.possible.all():
            taught = [self.labels.index(name) for name in gold.names]
            network.possible |= np.isin(label_of(np.arange(len(network.possible))), taught)
        gaps = tokens.gaps(joining=network.shape.layout)
        self.monitor.watch(gold)
        if self._tuning:
            self._tuning.observe(gold, gold.tags(self.labels, gaps, 1)[0])
        if lexicon.observe(tokens, gold.counted_tags(self.labels, gaps, lexicon)):
            self.monitor.add_new(gold, gaps, network.shape.layers)
            self.words.allot_table_rows(tokens.words, network.settings.table_rows)
        known = set(tokens.fingerprints.tolist()) & lexicon.shares.keys()
        if tokens.has_keys and not self._offered.issuperset(known):
            self._offered |= known
            self._offer(tokens)

    def _offer(self, tokens: Tokens) -> None:
        if self.network.settings.attends_to_corpus:
            only = self.words.lexicon.shares
            self._offers.append(self._store.offers(tokens, only, to_save=True))

    def _merged(self) -> EvidenceStore:
        if not self._offers:
            return self._store
        return replace(self._store, index=combine([self._store.index, *self._offers]))

    def _backpropagate(self, docs: list[Doc], gold: Gold) -> float:
        state, network, layout = self.state, self.network, self.network.shape.layout
        tokens = vary_layout(gold.tokens, gold.sentences, self.settings, layout)
        gold, gaps = gold._replace(tokens=tokens), tokens.gaps(joining=layout)
        # A listener has nothing to give before its component's own update.
        if self._tuning and self._tuning.leaves_open(gold) and not listens(self.model):
            rows = predict_tok2vec(self._old_model or self.model, docs)
            gold = self._tuning.completed(gold, self.labels, rows)
        targets = gold_targets(gold, self.labels, gaps, network)
        self._updates += 1
        network.second_phase |= state.steps >= state.first_phase_steps
        network.second_phase |= state.words >= state.first_phase_words
        due = max(REFRESH_WORDS_PER_MENTION * self._store.encoded_count, MIN_REFRESH_WORDS)
        if state.words - self._refreshed_at > due or self._store.network is not network:
            self._store = self._merged().with_network(network, self.words)
            self._offers, self._refreshed_at = [], state.words
        state.words += len(tokens)

        shares: list[np.ndarray | None] = [None] * len(tokens.texts)
        if self.settings.leave_out:
            shares = _own_shares(self.words.lexicon, tokens, targets.tags)
        # A tok2vec layer reads the Docs as they are.
        few = network.shape.shared_tags and not network.shape.tok2vec_width
        shown = self._swaps.swapped(gold) if few and self.settings.name_dropout else tokens
        view = disguise(
            shown, gaps, self.words, shares, self.settings, state.term_coverage, len(tokens.words)
        )
        inputs = self._inputs(docs, tokens, view)
        if network.shape.tok2vec_width and network.settings.corpus_mentions:
            lengths = np.diff(tokens.sentence_starts)
            inputs.shown[:] = np.repeat(np.random.random(len(lengths)) >= TOK2VEC_DROPOUT, lengths)
        outputs, backprop = self.model.begin_update(inputs)
        words = torch.cat(list(map(word_classes, inputs.batch.chunks, inputs.batch.words)))
        loss, gradients = loss_and_gradients(outputs, network, gaps, targets, words)
        backprop(gradients)
        return loss

    def _inputs(self, docs: list[Doc], tokens: Tokens, view: View) -> Inputs:
        batch = prepare(tokens, view, self.network, self.words, self._store).batch
        batch = replace(batch, words=list(batch.words))
        return Inputs(docs, batch, tokens.positions, np.ones(len(tokens), dtype=bool))

    def _read_plainly(self, docs: list[Doc]) -> Inputs:
        tokens = flatten(docs, self._store.settings.match)
        gaps, facts = (
            tokens.gaps(joining=self.network.shape.layout),
            self.words.look_up(tokens.words),
        )
        return self._inputs(docs, tokens, View(tokens.word_ids, facts, gaps, NO_SPANS))


def _own_shares(lexicon: Lexicon, tokens: Tokens, tags: np.ndarray) -> list[np.ndarray | None]:
    """What to leave out for each Doc: its whole document, unless that is most of the corpus.
    Then nothing would be left to learn the counts' use from, and only the piece goes."""
    shares = [lexicon.shares.get(fingerprint) for fingerprint in tokens.fingerprints.tolist()]
    for doc in tokens.parts_of:
        if (share := shares[doc]) is not None and len(share) > lexicon.entries / 2:
            shares[doc] = list(lexicon.shares_of(tokens, tags))[doc]
    return shares
