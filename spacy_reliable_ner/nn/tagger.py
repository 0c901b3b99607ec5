"""The whole network, from a batch to each token's scores."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from ..decoding.tags import count_tags
from .crf import CRF
from .encoder import SentenceEncoder
from .inputs import Batch, Chunk, Output, Words, move
from .settings import NetworkSettings, Shape
from .upper import UpperLayers

# Most CPUs emulate bfloat16, many times more slowly than they compute in float32.
MIXED_PRECISION_DEVICES = ("cuda",)


class Tagger(nn.Module):
    """Its layers score (tag, layer) pairs in that order, so a new label only adds columns."""

    def __init__(self, settings: NetworkSettings, shape: Shape) -> None:
        super().__init__()
        self.settings, self.shape = settings, shape
        self.second_phase = False
        tags = count_tags(shape.labels)
        columns = tags * shape.layers
        # The tags of a label that was added after training are impossible until it is taught.
        self.possible = np.ones(tags, dtype=bool)
        self.encoder = SentenceEncoder(settings, shape)
        self.output = nn.Linear(2 * settings.hidden_width, columns)
        self.mark_weight = nn.Parameter(torch.zeros(shape.marks, columns)) if shape.marks else None
        self.crf = CRF(tags=tags, learn_transitions=settings.learn_transitions)
        self.upper = UpperLayers(settings, tags=columns) if settings.attends else None

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    @property
    def mixes_precision(self) -> bool:
        return self.settings.mixed_precision and self.device.type in MIXED_PRECISION_DEVICES

    @property
    def attends(self) -> bool:
        return self.second_phase and self.settings.attends

    @property
    def reads_corpus(self) -> bool:
        ready = self.second_phase or not self.settings.attends_to_corpus
        return ready and self.settings.corpus_mentions > 0

    @property
    def stored_width(self) -> int:
        """A voter is stored as its tag probabilities, and any other mention as its state."""
        votes = self.upper is None or self.settings.corpus_vote
        return self.output.out_features if votes else self.upper.width  # type: ignore[union-attr]

    def forward(self, batch: Batch, *, dropout: float | None = None, trace: bool = False) -> Output:
        """`dropout` is None unless training."""
        with self._precision():
            return self._score(batch, dropout or 0.0, dropout is not None, trace)

    def describe(self, chunk: Chunk, words: Words) -> Tensor:
        """The states that the corpus index stores, (own tokens, `stored_width`)."""
        with self._precision():
            hidden = self.encoder(move(chunk, self.device), move(words, self.device)).hidden
            probabilities = self._probabilities(self.output(hidden))
            if self.upper is None or self.settings.corpus_vote:
                return probabilities
            return self.upper.describe(hidden, probabilities)

    def with_labels(self, labels: int) -> "Tagger":
        """A copy with room for more labels, which scores exactly as this one does."""
        with torch.random.fork_rng(devices=[]):
            grown = Tagger(self.settings, self.shape._replace(labels=labels)).to(self.device)
        fill(grown, self.state_dict())
        grown.second_phase = self.second_phase
        grown.possible = np.pad(self.possible, (0, count_tags(labels) - len(self.possible)))
        return grown

    def _score(self, batch: Batch, rate: float, training: bool, trace: bool) -> Output:
        upper = self.upper if self.second_phase else None
        chunks = [move(chunk, self.device) for chunk in batch.chunks]
        scores, traces, hiddens, contexts = [], [], [], []
        # Filled in place, since joining the chunks' would hold a long document's states twice.
        states, done = (
            torch.empty(chunks[-1].end, upper.width if upper else 0, device=self.device),
            0,
        )
        for chunk, words in zip(chunks, batch.words, strict=True):
            rows = None if batch.tok2vec is None else batch.tok2vec[chunk.start : chunk.end]
            hidden, gates, context = self.encoder(
                chunk, move(words, self.device), rows, rate=rate, noisy=training, trace=trace
            )
            scores.append(self.output(hidden).float())
            if self.mark_weight is not None:
                own = chunk.marks.ids[chunk.layout.own_tokens]
                scores[-1] = scores[-1] + (chunk.marks.values @ self.mark_weight)[own]
            traces.append(gates)
            hiddens += [hidden] * training
            contexts += [context] * (context is not None)
            if upper is not None:
                probabilities = self._probabilities(scores[-1])
                states[done : done + len(hidden)] = upper.describe(hidden, probabilities)
                done += len(hidden)
        gates = {name: torch.cat([each[name] for each in traces]) for name in traces[0]}
        first = torch.cat(scores)
        output, phases = (
            Output(first, {"document": [], "corpus": []}, gates, hiddens, contexts),
            [first],
        )
        if upper is not None:
            for level in upper.attentions if trace else ():
                gates[level] = first.new_full((len(first),), torch.nan)
            corpus = move(batch.corpus_states, self.device)
            correction = torch.cat([upper(chunk, states, corpus, output, rate) for chunk in chunks])
            phases = [first + correction, *phases * training]
        by_layer = torch.stack(phases).unflatten(2, (-1, self.shape.layers)).permute(0, 3, 1, 2)
        return output._replace(scores=by_layer)

    def _probabilities(self, scores: Tensor) -> Tensor:
        scores = scores.detach().float().unflatten(1, (-1, self.shape.layers)).transpose(1, 2)
        if not self.possible.all():
            impossible = torch.as_tensor(~self.possible, device=scores.device)
            scores = scores.masked_fill(impossible, -torch.inf)
        return scores.softmax(dim=2).transpose(1, 2).flatten(1)

    def _precision(self) -> AbstractContextManager:
        if not self.mixes_precision:
            return nullcontext()
        # bfloat16 has float32's range, so gradients need no scaling.
        return torch.autocast(self.device.type, dtype=torch.bfloat16)


@torch.no_grad()
def fill(module: nn.Module, weights: dict[str, Tensor]) -> None:
    """Give a module those of `weights` that it has. Where its own are larger, the rest is zero."""
    for name, value in module.named_parameters():
        if name in weights:
            value.zero_()[tuple(map(slice, weights[name].shape))] = weights[name].to(value.device)
