"""Tagging through the torch modules: on a GPU, with a network of the user's own, or to trace."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from thinc.api import xp2torch

from ...errors import InputError
from ..nn.inputs import to_host
from ..nn.tagger import Tagger
from ..nn.threads import one_thread
from ..runtime.network import Network, Scorer
from ..runtime.scoring import Question, Scores
from ..text.windows import Windows
from ..words.inputs import Words
from ..words.resources import WordResources
from .batching import View, as_tensors, prepare
from .chunks import make_chunks


@dataclass(frozen=True, eq=False)
class TorchNetwork(Network):
    """A `Network` that runs as a torch module of this `kind`, on this device."""

    kind: type[Tagger] = Tagger
    device: torch.device = torch.device("cpu")
    trace: bool = False  # whether its scorer notes the gates' values

    @property
    def on_gpu(self) -> bool:
        """Whether it runs on a GPU."""
        return self.device.type != "cpu"

    @cached_property
    def module(self) -> Tagger:
        """The module that tags. Training builds its own."""
        return build_module(self, self.kind, self.device)

    def scorer(self, words: WordResources) -> Scorer:
        """What scores batches with these weights."""
        return partial(self._score, words)

    @one_thread()
    @torch.no_grad()
    def describe(self, words: Words, ids: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """As `Tagger.describe`, for the sentences that `bounds` divides the tokens into."""
        windows = Windows(bounds[:-1], bounds[1:], bounds)
        ((chunk, _),) = make_chunks(ids, np.zeros_like(ids), windows, self.shape, len(ids))
        return self.module.describe(chunk, as_tensors(words)).cpu().numpy()

    @one_thread()
    @torch.no_grad()
    def _score(self, words: WordResources, question: Question) -> Scores:
        tokens, gaps, terms, _, store, rows, withheld, wants_hidden = question
        view = View(tokens.word_ids, words.look_up(tokens.words), gaps, terms)
        tok2vec = None if rows is None else xp2torch(rows, device=self.device)
        prepared = prepare(tokens, view, self.module, words, store, tok2vec, withheld)
        output = self.module(prepared.batch, trace=self.trace)
        weights = (torch.cat(output.weights[level]) for level in prepared.support)
        scores, *rest = to_host([output.scores[0], *weights])
        pairs = zip(prepared.support.items(), rest, strict=True)
        levels = {name: (support, own[prepared.order[name]]) for (name, support), own in pairs}
        gates = {name: values.float().cpu().numpy() for name, values in output.gates.items()}
        hidden = output.hidden.float().cpu().numpy() if wants_hidden else None
        return Scores(scores, levels, gates, hidden)


def in_torch(network: Network, **fields: Any) -> TorchNetwork:
    """The same weights as a `TorchNetwork`, with these fields changed."""
    return TorchNetwork(**network.__getstate__() | fields)


def build_module(network: Network, kind: type[Tagger], device: torch.device) -> Tagger:
    """A new torch module with a copy of the network's weights."""
    with torch.random.fork_rng(devices=[]):
        module = kind(network.settings, network.shape)
    # A side task can be switched on or off for further training.
    side = {n: v for n, v in module.state_dict().items() if n.startswith("side.")}
    weights = {
        name: torch.tensor(array)
        for name, array in network.weights.items()
        if name in side or not name.startswith("side.")
    }
    try:
        module.load_state_dict(side | weights)
    except RuntimeError as error:
        raise InputError(
            "The saved reliable_ner weights do not fit the model settings in the config. "
            f"Load them with the config that they were trained with. {error}"
        ) from error
    module.second_phase, module.possible = network.second_phase, network.possible.copy()
    return module.to(device)
