"""The whole network."""

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .crf import CRF
from .encoder import SentenceEncoder
from .functions import dropout
from .inputs import Batch, Chunk, Output
from .settings import NetworkSettings
from .tags import count_tags
from .upper import UpperLayers

# The weight of the loss on scores that a later layer corrects. It keeps them meaningful,
# as the attention reads them, and as the corpus index is encoded with no tok2vec layer.
EARLY_LOSS_WEIGHT = 0.5


class Shape(NamedTuple):
    """The sizes that come from the data rather than the config."""

    labels: int = 0
    vector_width: int = 0
    tok2vec_width: int = 0


class Tagger(nn.Module):
    def __init__(self, settings: NetworkSettings, shape: Shape) -> None:
        super().__init__()
        self.settings, self.shape = settings, shape
        self.second_phase = False
        tags, hidden = count_tags(shape.labels), 2 * settings.hidden_width
        # The tags of a label that was added after training are impossible until it is taught.
        self.possible = np.ones(tags, dtype=bool)
        self.encoder = SentenceEncoder(settings, tags=tags, vector_width=shape.vector_width)
        self.output = nn.Linear(hidden, tags)
        self.crf = CRF(tags=tags, learn_transitions=settings.learn_transitions)
        self.from_tok2vec: nn.Module | None = None
        if shape.tok2vec_width:
            self.from_tok2vec = nn.Sequential(
                nn.LayerNorm(shape.tok2vec_width), nn.Linear(shape.tok2vec_width, hidden)
            )
        self.upper = UpperLayers(settings, tags=tags) if settings.attends else None

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def forward(self, batch: Batch, tok2vec: Tensor | None = None) -> Tensor | Output:
        """Return the loss if the batch has gold tags, and else the scores."""
        with self._precision():
            output, early_scores = self._score(batch, tok2vec)
        if batch.gold is None:
            return output
        weights = [1.0] + [EARLY_LOSS_WEIGHT] * len(early_scores)
        return self.crf.loss(
            [output.scores, *early_scores],
            weights,
            batch.sentence_starts,
            self.possible,
            batch.gold,
        )

    def describe(self, chunk: Chunk) -> Tensor:
        """The states that the corpus index stores, (own tokens, state width)."""
        assert self.upper is not None
        with self._precision():
            hidden, _ = self.encoder(chunk)
            return self.upper.describe(hidden, self._probabilities(self.output(hidden)))

    def with_labels(self, labels: int) -> "Tagger":
        """A copy with room for more labels, which scores exactly as this one does."""
        with torch.random.fork_rng(devices=[]):
            grown = Tagger(self.settings, self.shape._replace(labels=labels)).to(self.device)
        with torch.no_grad():
            for new, old in zip(grown.parameters(), self.parameters(), strict=True):
                new.zero_()[tuple(slice(size) for size in old.shape)] = old
        grown.second_phase = self.second_phase
        grown.possible = np.pad(self.possible, (0, count_tags(labels) - len(self.possible)))
        return grown

    def _score(self, batch: Batch, tok2vec: Tensor | None) -> tuple[Output, list[Tensor]]:
        training = batch.gold is not None
        upper = self.upper if self.second_phase else None
        scores, states, lexical_scores, traces = [], [], [], []
        done = 0
        for chunk in batch.chunks:
            hidden, gates = self.encoder(
                chunk, rate=batch.dropout, noisy=training, trace=batch.trace
            )
            if self.from_tok2vec is not None:
                assert tok2vec is not None and batch.positions is not None
                if training:
                    lexical_scores.append(self.output(hidden))
                rows = tok2vec.index_select(0, batch.positions[done : done + len(hidden)])
                hidden = hidden + dropout(self.from_tok2vec(rows), batch.dropout)
            done += len(hidden)
            scores.append(self.output(hidden).float())
            traces.append(gates)
            if upper is not None:
                states.append(upper.describe(hidden, self._probabilities(scores[-1])))
        gates = {name: torch.cat([trace[name] for trace in traces]) for name in traces[0]}
        output = Output(torch.cat(scores), {"document": [], "corpus": []}, gates)
        early_scores = [torch.cat(lexical_scores).float()] if lexical_scores else []
        if upper is None:
            return output, early_scores
        if batch.trace:
            for level in upper.attentions:
                gates[level] = output.scores.new_full((done,), torch.nan)
        all_states = torch.cat(states)
        correction = torch.cat([upper(chunk, all_states, batch, output) for chunk in batch.chunks])
        return output._replace(scores=output.scores + correction), [output.scores, *early_scores]

    def _probabilities(self, scores: Tensor) -> Tensor:
        scores = scores.detach().float()
        if not self.possible.all():
            impossible = torch.as_tensor(~self.possible, device=scores.device)
            scores = scores.masked_fill(impossible, -torch.inf)
        return scores.softmax(dim=1)

    def _precision(self) -> AbstractContextManager:
        if not self.settings.mixed_precision:
            return nullcontext()
        # bfloat16 has float32's range, so gradients need no scaling.
        return torch.autocast(self.device.type, dtype=torch.bfloat16)
