"""What an initialised component has learnt, and the trainer that changes it."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from spacy.tokens import Doc
from thinc.api import Model
from thinc.compat import has_torch

from ...errors import InputError
from ..runtime.model import DocReader, shims_of
from ..runtime.predictor import Predictor
from ..training.state import TrainerSettings, TrainingState
from ..words.terms import Terms

if TYPE_CHECKING:
    from ..training.trainer import Trainer


def require_torch(purpose: str) -> None:
    """Refuse what an install for serving alone cannot do."""
    if not has_torch:
        raise InputError(
            f"{purpose} needs torch, which this install lacks: it can only tag. Install the "
            "package with all its requirements: `pip install .` in a clone."
        )


class Learnt:
    """The latest predictor and, once something asks for it, a trainer that starts from it.

    `latest` is the predictor that was last made, which training may since have left behind.
    """

    def __init__(
        self, model: Model, predictor: Predictor, state: TrainingState, settings: TrainerSettings
    ) -> None:
        self.state, self._model, self._settings = replace(state), model, settings
        self._trainer: Trainer | None = None
        for shim in shims_of(model):
            shim.rate_scale, shim.average_decay = settings.learn_rate_scale, settings.average_decay
            network = shim.start(predictor.network)
            store = replace(predictor.store, network=network)
            predictor = replace(predictor, network=network, store=store)
        self.predictor, model.attrs["reader"] = predictor, DocReader(self._read)

    @property
    def labels(self) -> tuple[str, ...]:
        """In the order of the network's tags."""
        return (self._trainer or self.latest).labels

    @property
    def has_updated(self) -> bool:
        """Whether it has been trained since it was initialised or loaded."""
        return self._trainer is not None and self._trainer.updates > 0

    @property
    def predictor(self) -> Predictor:
        """The predictor with all that training has changed so far."""
        if self._published != self._version:
            self.predictor = self.trainer.publish(self.latest)
        return self.latest

    @predictor.setter
    def predictor(self, predictor: Predictor) -> None:
        self.latest, self._published = predictor, self._version

    @property
    def trainer(self) -> "Trainer":
        """It is built on first use, which imports torch."""
        if self._trainer is None:
            require_torch("Training reliable_ner")
            from ..training.trainer import Trainer

            self._trainer = Trainer(self._model, self.latest, self.state, self._settings)
        return self._trainer

    def set_terms(self, terms: Terms) -> None:
        """Give both tagging and training another term list."""
        self.predictor = replace(self.predictor, words=replace(self.predictor.words, terms=terms))
        if self._trainer is not None:
            self._trainer.words = replace(self._trainer.words, terms=terms)

    @property
    def _version(self) -> list[int]:
        updates = self._trainer.updates if self._trainer else 0
        return [updates, *(shim.version for shim in shims_of(self._model))]

    def _read(self, docs: list[Doc]) -> Any:
        return self.trainer.read_plainly(docs)
