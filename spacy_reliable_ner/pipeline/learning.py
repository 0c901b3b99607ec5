"""A component's latest predictor, and its trainer once spaCy has sent an update."""

import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model

from ..errors import InputError
from ..evidence.store import EvidenceStore
from ..inference.predictor import Predictor
from ..training.pieces import PIECE_TOKENS, Whole, is_long
from ..training.settings import TrainerSettings, TrainingState
from ..training.trainer import Trainer
from .architectures import listens, predict_tok2vec, update_tok2vec


class Learner:
    def __init__(
        self, model: Model, predictor: Predictor, state: TrainingState, settings: TrainerSettings
    ) -> None:
        self._model, self._state, self._settings = model, state, settings
        self._predictor, self._published = predictor, 0
        self.trainer: Trainer | None = None
        self._waiting: list[Callable[[], None]] = []  # the steps of a long document's other pieces
        self._remembered: tuple[Predictor, Model] | None = None

    @property
    def predictor(self) -> Predictor:
        if (trainer := self.trainer) is not None and trainer.changes != self._published:
            self._predictor, self._published = trainer.publish(), trainer.changes
            trainer.monitor.report_new()
        return self._predictor

    @property
    def store(self) -> EvidenceStore:
        """For its settings and device alone, which need no new predictor."""
        return self._predictor.store

    @property
    def labels(self) -> tuple[str, ...]:
        return (self.trainer or self._predictor).labels

    @property
    def state(self) -> TrainingState:
        return self._state if self.trainer is None else self.trainer.state

    @property
    def has_learnt(self) -> bool:
        return bool(self._state.words or self.trainer and self.trainer.changes)

    def adopt(self, predictor: Predictor) -> None:
        """Tag with a predictor that was made from the latest. With new weights, train from it."""
        if predictor.network is not self.predictor.network:
            self._state, self.trainer, self._published = self.state, None, 0
        elif self.trainer is not None:
            self.trainer.words = replace(self.trainer.words, terms=predictor.words.terms)
        self._predictor = predictor

    def update(
        self,
        examples: list[Example],
        drop: float,
        spans_key: str | None,
        losses: dict[str, float],
        name: str,
    ) -> None:
        """A long document that no batcher has cut makes a step of each piece, which needs the
        optimizer. So all but one of its pieces wait for `step`, and add to `losses` then."""
        trainer, batch, pieces = self._training(), [], []

        def learn(batch: list[Example]) -> None:
            update = partial(trainer.update, batch, drop=drop, spans_key=spans_key)
            docs = [example.predicted for example in batch]
            losses[name] += update_tok2vec(self._model, docs, drop, update) if batch else 0.0

        for example in examples:
            if long := is_long(example):
                trainer.monitor.warn_once(
                    f"A document of {len(example):,} tokens makes a long step. With `spacy train`, "
                    'set [training.batcher] @batchers = "spacy_reliable_ner.batch_by_pieces.v1".',
                    "long document",
                )
            if long and not listens(self._model):  # A listener serves exactly the batch's Docs.
                pieces += Whole(example).pieces(PIECE_TOKENS)
            else:
                batch.append(example)
        random.shuffle(pieces)
        losses.setdefault(name, 0.0)
        learn(batch or [pieces.pop()() for _ in pieces[:1]])
        self._waiting += [lambda make=make: learn([make()]) for make in pieces]

    def step(self, sgd: Any) -> None:
        waiting, self._waiting = self._waiting, []
        for learn in [lambda: None, *waiting]:
            learn()
            self._training().step(sgd)
            self._model.finish_update(sgd)

    def remember(self, model: Model) -> None:
        """Keep the present predictor to rehearse from. `model` is a copy of the thinc model."""
        self._remembered = self.predictor, model

    def rehearse(self, docs: list[Doc], drop: float) -> float:
        if self._remembered is None:
            raise InputError("Call nlp.resume_training() before rehearsing, to keep the old model.")
        if listens(self._model):
            raise InputError("A listener cannot rehearse. Call nlp.replace_listeners first.")
        earlier, model = self._remembered
        if not docs or not len(tokens := earlier.read(docs)):
            return 0.0
        scored, known = (
            earlier.score(tokens, predict_tok2vec(model, docs)),
            earlier.network.possible,
        )
        rehearse = partial(self._training().rehearse, scored, known, drop=drop)
        return update_tok2vec(self._model, docs, drop, rehearse)

    def _training(self) -> Trainer:
        if self.trainer is None:
            self.trainer = Trainer(self._predictor, self._state, self._settings)
        return self.trainer
