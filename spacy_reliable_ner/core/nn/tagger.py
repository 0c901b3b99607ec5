"""The whole network, from a batch to each token's scores."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..decoding.tags import count_tags
from ..sizes import NetworkSettings, Shape
from ..words.inputs import Words
from .crf import CRF
from .encoder import SentenceEncoder
from .functions import dropout as dropped
from .head import TagScores
from .inputs import Batch, Chunk, Output, move
from .side_tasks import SideTasks
from .upper import SecondPhase

# Most CPUs emulate bfloat16, many times more slowly than they compute in float32.
MIXED_PRECISION_DEVICES = ("cuda",)


class _Read(NamedTuple):
    """What the first phase makes of a chunk's own tokens."""

    scores: Tensor
    states: Tensor  # for the attentions; of no width until they join in
    gates: dict[str, Tensor]
    guesses: dict[str, Tensor]
    hidden: Tensor


class Tagger(nn.Module):
    """The torch network: a sentence encoder, and then attention over other mentions.

    Its columns of scores are (tag, layer) pairs in that order, so a new label only adds columns.
    """

    def __init__(self, settings: NetworkSettings, shape: Shape) -> None:
        super().__init__()
        self.settings, self.shape = settings, shape
        self.second_phase = False
        tags = count_tags(shape.labels)
        columns = tags * shape.layers
        # The tags of a label that was added after training are impossible until it is taught.
        self.possible = np.ones(tags, dtype=bool)
        self.encoder = SentenceEncoder(settings, shape)
        self.output = TagScores(2 * settings.hidden_width, shape)
        self.direct: TagScores | None = None
        if settings.direct_scores and shape.tok2vec_width:
            # Heads that start at random would send noise into a pretrained encoder.
            self.direct = TagScores(shape.tok2vec_width, shape).silence()
            self.direct.bias.data[: shape.layers] = math.log(1 + 40 * shape.labels)  # Most are O.
            self.output.silence()
        # In a lean network, the mark of a labelled term's tag adds to that tag's score alone.
        marks, self.term_weight = shape.marks, None
        if shape.lean and shape.terms:
            marks -= tags - 1
            self.term_weight = nn.Parameter(torch.zeros(tags - 1, shape.layers))
        self.mark_weight = nn.Parameter(torch.zeros(marks, columns)) if marks else None
        self.crf = CRF(tags=tags, shared=shape.lean, learn_transitions=settings.learn_transitions)
        self.upper = SecondPhase(settings, shape) if settings.attends else None
        self.side = SideTasks(settings, shape)
        self.float()  # whatever the program's default is

    @property
    def device(self) -> torch.device:
        """The device that holds the weights."""
        return self.output.weight.device

    def forward(self, batch: Batch, *, dropout: float | None = None, trace: bool = False) -> Output:
        """Score a batch's tags. `dropout` is None unless training, and `trace` notes the gates."""
        chunks = [move(chunk, self.device) for chunk in batch.chunks]
        with self._precision():
            pairs = zip(chunks, batch.words, strict=True)
            parts = [self._read(*pair, batch.tok2vec, dropout, trace) for pair in pairs]
            scores, states, gates, guesses, hidden = map(_joined, zip(*parts, strict=True))
            phases, weights = [scores], dict[str, list[Tensor]](document=[], corpus=[])
            output = Output(scores, weights, gates, guesses, hidden)
            if self.upper is not None and self.second_phase:
                for level in self.upper.attentions if trace else ():
                    gates[level] = scores.new_full((len(scores),), torch.nan)
                corpus, rate = move(batch.corpus_states, self.device), dropout or 0.0
                upper = torch.cat(
                    [self.upper(each, states, corpus, output, rate) for each in chunks]
                )
                phases = (
                    [upper.float()] if self.settings.replace_scores else [scores + upper, scores]
                )
        stacked = torch.stack(phases[:1] if dropout is None else phases)
        return output._replace(
            scores=stacked.unflatten(2, (-1, self.shape.layers)).permute(0, 3, 1, 2)
        )

    def score_tags(self, hidden: Tensor) -> Tensor:
        """The first phase's scores, from (tokens, 2 * hidden width) states."""
        return self.output(hidden)

    def describe(self, chunk: Chunk, words: Words) -> Tensor:
        """For the corpus index: the own tokens' states, or for votes their probabilities."""
        with self._precision():
            hidden = self.encoder(move(chunk, self.device), move(words, self.device)).hidden
            probabilities = self._probabilities(self.score_tags(hidden))
            if self.upper is None or self.settings.votes:
                return probabilities
            return self.upper.describe(hidden, probabilities)

    def with_labels(self, labels: int) -> Self:
        """A copy with room for more labels, which scores as this one does and has its gradients."""
        shape = self.shape._replace(labels=labels, full_tables=not self.shape.lean)
        with torch.random.fork_rng(devices=[]):
            larger = type(self)(self.settings, shape).to(self.device)
        larger.second_phase = self.second_phase
        larger.possible = np.pad(self.possible, (0, len(larger.possible) - len(self.possible)))
        shapes = larger.state_dict()
        larger.load_state_dict({n: grown(v, shapes[n]) for n, v in self.state_dict().items()})
        for old, new in zip(self.parameters(), larger.parameters(), strict=True):
            new.grad = None if old.grad is None else grown(old.grad, new)
        return larger

    def _read(
        self, chunk: Chunk, words: Words, tok2vec: Tensor | None, rate: float | None, trace: bool
    ) -> _Read:
        rows, training = (
            None if tok2vec is None else tok2vec[chunk.start : chunk.end],
            rate is not None,
        )
        hidden, gates, context = self.encoder(
            chunk, move(words, self.device), rows, rate=rate or 0.0, noisy=training, trace=trace
        )
        scores = self.score_tags(hidden).float()
        if self.mark_weight is not None:
            own = chunk.marks.ids[chunk.packing.own_tokens]
            marks, terms = chunk.marks.values.tensor_split([len(self.mark_weight)], dim=1)
            added = marks @ self.mark_weight
            if self.term_weight is not None:
                added[:, self.shape.layers :] += (terms[..., None] * self.term_weight).flatten(1)
            scores = scores + added[own]
        guesses = self.side(hidden, context) if training else {}
        if self.direct is not None and rows is not None:
            own = dropped(rows[chunk.packing.own_tokens], (rate or 0.0) / 2)
            scores = scores + (direct := self.direct(own).float())
            guesses |= {"direct": direct} if training else {}
        states = scores.new_empty(len(scores), 0)
        if self.upper is not None and self.second_phase:
            states = self.upper.describe(hidden, self._probabilities(scores))
        return _Read(scores, states, gates, guesses, hidden)

    def _probabilities(self, scores: Tensor) -> Tensor:
        scores = scores.detach().float().unflatten(1, (-1, self.shape.layers)).transpose(1, 2)
        if not self.possible.all():
            impossible = torch.as_tensor(~self.possible, device=scores.device)
            scores = scores.masked_fill(impossible, -torch.inf)
        return scores.softmax(dim=2).transpose(1, 2).flatten(1)

    def _precision(self) -> AbstractContextManager:
        if not (self.settings.mixed_precision and self.device.type in MIXED_PRECISION_DEVICES):
            return nullcontext()
        # bfloat16 has float32's range, so gradients need no scaling.
        return torch.autocast(self.device.type, dtype=torch.bfloat16)


def grown(tensor: Tensor, like: Tensor) -> Tensor:
    """With zeros after its values, up to the shape of `like`, and on that one's device."""
    if tensor.shape == like.shape:
        return tensor.to(like.device)
    larger = torch.zeros_like(like)
    larger[tuple(map(slice, tensor.shape))] = tensor
    return larger


def _joined(parts: tuple[Any, ...]) -> Any:
    """The chunks' tensors end to end, or their dicts of tensors."""
    if isinstance(parts[0], dict):
        return {name: _joined(tuple(part[name] for part in parts)) for name in parts[0]}
    return torch.cat(parts) if len(parts) > 1 else parts[0]
