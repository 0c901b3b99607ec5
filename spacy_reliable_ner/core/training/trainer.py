"""All that training changes: the model's weights, the word counts and the index."""

import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model, set_dropout_rate

from ...errors import InputError
from ..decoding.spans import NO_SPANS, Spans
from ..decoding.tags import count_tags, label_of
from ..nn.side_tasks import word_classes
from ..nn.tagger import Tagger
from ..runtime.model import join_rows, listens, predict_tok2vec, tok2vec_of
from ..runtime.predictor import Predictor
from ..text.tokens import Tokens, flatten
from .augmenting import Augmenter, vary_layout
from .batching import View, prepare
from .fine_tuning import FineTuning
from .gold import Gold, read_gold
from .live_index import LiveIndex
from .losses import loss_and_gradients
from .pieces import PIECE_TOKENS, Whole, is_long, whole_of
from .reports import Monitor
from .state import TrainerSettings, TrainingState
from .targets import gold_targets
from .wrapper import Inputs, shim_of

# A listener serves only the current batch, so the corpus index is encoded without the tok2vec
# layer. This share of training sentences goes without it too, so that the encoder learns both.
TOK2VEC_DROPOUT = 0.15


class Trainer:
    """Trains the model, and its own copies of a predictor's counts and index.

    `state` is changed in place. If it shows earlier training, the `start` is fine-tuned.
    """

    def __init__(
        self, model: Model, start: Predictor, state: TrainingState, settings: TrainerSettings
    ) -> None:
        self.model, self.state, self.labels, self.updates = model, state, start.labels, 0
        self.monitor = Monitor(fine_tuning=bool(state.words))
        self.words = replace(start.words, lexicon=start.words.lexicon.copy())
        self.index = LiveIndex(replace(start.store, words=self.words), state.words)
        self._augmenter = Augmenter(settings, state.term_coverage)
        self._tuning = FineTuning(start, state.words) if state.words else None
        self.old_model: Model | None = None  # the copy that `nlp.resume_training` makes
        # A long document that no batcher has cut makes a step of each piece, which needs the
        # optimizer. So `step` learns all but one, and adds their loss to that of `update`.
        self._pieces: list[Callable[[], Example]] = []

    @property
    def network(self) -> Tagger:
        """The live torch network."""
        return shim_of(self.model).network

    def publish(self, latest: Predictor) -> Predictor:
        """The latest predictor with copies of all that has changed since. It changes nothing."""
        self.monitor.report_new()
        network = shim_of(self.model).for_tagging()
        words = replace(self.words, lexicon=self.words.lexicon.copy())
        store = self.index.merged().with_network(network, words)
        new = replace(latest, network=network, labels=self.labels, words=words, store=store)
        if self._tuning is None:
            return new
        return replace(new, words=replace(words, names=self._tuning.name_weights(new)))

    def add_labels(self, labels: Sequence[str]) -> None:
        """Make room for labels, which are impossible until an update has an entity of them."""
        self.labels = (*self.labels, *labels)
        self.words.lexicon.add_tags(count_tags(len(self.labels)))
        shim_of(self.model).add_labels(len(self.labels))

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
        if self.old_model is None:
            raise InputError("Call nlp.resume_training() before rehearsing, to keep the old model.")
        if listens(self.model):
            raise InputError("A listener cannot rehearse. Call nlp.replace_listeners first.")
        if not docs or self._tuning is None:
            return 0.0
        set_dropout_rate(self.model, drop)
        blanks = [Doc(doc.vocab, [token.text for token in doc]) for doc in docs]
        gold = self._read(list(map(Example, docs, blanks)), None)
        gold = gold._replace(annotated=[()] * len(docs), missing=np.zeros_like(gold.missing))
        if not len(gold.tokens):
            return 0.0
        return self._backpropagate(docs, gold, self._consult(docs, gold))

    def step(self, sgd: Any, spans_key: str | None) -> float:
        """Apply the gradient. Returns the loss of the pieces that were waiting for this."""
        loss = 0.0
        while True:
            shim_of(self.model).trust = self._tuning.trust if self._tuning else 1.0
            self.model.finish_update(sgd)
            self.state.steps += 1
            if not self._pieces:
                return loss
            loss += self._learn([self._pieces.pop()()], spans_key)

    def read_plainly(self, docs: list[Doc]) -> Inputs:
        """The model's input for Docs as they are, with no augmentation."""
        tokens = flatten(docs, self.index.store.settings.match)
        gaps = tokens.gaps(joining=self.network.shape.layout)
        view = View(tokens.word_ids, self.words.look_up(tokens.words), gaps, NO_SPANS)
        return self._inputs(docs, tokens, view)

    def _read(self, examples: list[Example], spans_key: str | None) -> Gold:
        return read_gold(examples, self.index.store.settings.match, spans_key)

    def _learn(self, examples: list[Example], key: str | None) -> float:
        docs, gold = [example.predicted for example in examples], self._read(examples, key)
        if not len(tokens := gold.tokens):
            return 0.0
        if self.words.vectors is not None:
            self.words.vectors.check(docs[0].vocab.vectors)
        found = self._consult(docs, gold)
        for whole in filter(None, map(whole_of, examples)):
            if id(self) not in whole.counted_by:
                whole.counted_by.add(id(self))
                self._count(self._read([whole.example], key))
        if short := [each for each in examples if whole_of(each) is None]:
            self._count(gold if len(short) == len(examples) else self._read(short, key))
        if tokens.match == "lemma" and not self.index.documents >= {*tokens.parts_of.values()}:
            self.index.add(tokens)  # Only the pieces pass through a lemmatizer.

        # Made-up text has passed through no other component.
        if (
            tokens.attribute is None
            and tok2vec_of(self.model) is None
            and self.network.shape.layout
        ):
            known = self._tuning.read(gold) if self._tuning else gold
            if (made := self._augmenter.machine_text.example(known, self.labels)) is not None:
                gold = self._read([*examples, made], key)
                # Its names are the first Doc's, so that Doc is left out of their counts.
                gold.tokens.parts_of[len(examples)] = int(tokens.fingerprints[0])
        return self._backpropagate(docs, gold, found)

    def _consult(self, docs: list[Doc], gold: Gold) -> Spans:
        """In fine-tuning, what the earlier tagger finds, if the batch leaves a label open."""
        if not (self._tuning and self._tuning.leaves_open(gold)):
            return NO_SPANS
        if listens(self.model):  # Only its training call has this batch's rows.
            rows = join_rows(self.model, self.model.get_ref("tok2vec").begin_update(docs)[0])
        else:
            rows = predict_tok2vec(self.old_model or self.model, docs)
        return self._tuning.consult(gold, rows)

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
            self._tuning.observe(gold)
            gold = self._tuning.read(gold)
        if lexicon.observe(tokens, gold.counted_tags(self.labels, gaps, lexicon)):
            self.monitor.add_new(gold, gaps, network.shape.layers)
            self.words.allot_table_rows(tokens.words, network.settings.table_rows)
        known = set(tokens.fingerprints.tolist()) & lexicon.shares.keys()
        if tokens.has_keys and not self.index.documents >= known:
            self.index.documents |= known
            self.index.add(tokens)

    def _backpropagate(self, docs: list[Doc], gold: Gold, found: Spans) -> float:
        """found: the earlier tagger's entities, in fine-tuning."""
        state, network, layout = self.state, self.network, self.network.shape.layout
        tokens = vary_layout(gold.tokens, gold.sentences, self._augmenter.settings, layout)
        gold, gaps = gold._replace(tokens=tokens), tokens.gaps(joining=layout)
        if self._tuning:
            gold = self._tuning.completed(self._tuning.read(gold), self.labels, found)
        targets = gold_targets(gold, self.labels, gaps, network)
        self.updates += 1
        network.second_phase |= state.steps >= state.first_phase_steps
        network.second_phase |= state.words >= state.first_phase_words
        self.index.refresh(shim_of(self.model), self.words, state.words)
        state.words += len(tokens)

        view = self._augmenter.view(tokens, gaps, targets.tags, self.words)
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
        batch = prepare(tokens, view, self.network, self.words, self.index.store).batch
        batch = replace(batch, words=list(batch.words))
        return Inputs(docs, batch, tokens.positions, np.ones(len(tokens), dtype=bool))
