"""The sentence encoder of Lin et al.: words, a BiLSTM and context-only features."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..sizes import NetworkSettings, Shape
from ..words.inputs import N_SIGNALS, Words
from .context import ContextGates
from .functions import dropout
from .inputs import Chunk
from .lstm import BiLSTM, unpack
from .words import WordEncoder


class Encoded(NamedTuple):
    """Tensors with a row for each of the chunk's own tokens."""

    hidden: Tensor  # (tokens, 2 * hidden width)
    gates: dict[str, Tensor]  # each gate's mean, if tracing
    context: Tensor | None  # the context-only features, like `hidden`, if training has any


class SentenceEncoder(nn.Module):
    """Gives each token a state from its sentence alone."""

    def __init__(self, settings: NetworkSettings, shape: Shape) -> None:
        super().__init__()
        self.settings = settings
        tok2vec_width = shape.tok2vec_width
        self.words = WordEncoder(settings, shape)
        self.from_tok2vec: nn.Module | None = None
        self.projected_width = 2 * settings.hidden_width if tok2vec_width else 0
        if tok2vec_width:
            self.from_tok2vec = nn.Sequential(
                nn.LayerNorm(tok2vec_width, elementwise_affine=False),
                nn.Linear(tok2vec_width, self.projected_width, bias=False),
            )
        input_width = self.words.width + self.projected_width
        self.lstm = BiLSTM(input_width=input_width + shape.marks, width=settings.hidden_width)
        self.lstm.input_weight.data[input_width:] = 0  # A mark that training lacks has no effect.
        self.context: ContextGates | None = None
        if settings.context_gates:
            self.context = ContextGates(
                width=settings.hidden_width,
                signals=N_SIGNALS * settings.signals,
                window=settings.context_window,
            )

    def forward(
        self,
        chunk: Chunk,
        features: Words,
        tok2vec: Tensor | None = None,
        *,
        rate: float = 0.0,
        noisy: bool = False,
        trace: bool = False,
    ) -> Encoded:
        """tok2vec: (the chunk's tokens, tok2vec width). None reads as zeros."""
        packing, marks = chunk.packing, chunk.marks
        words, word_gates = self.words(features, noisy=noisy)
        word_rows = chunk.word_ids[packing.source]
        if rate or self.from_tok2vec is not None:
            tokens = words.index_select(0, chunk.word_ids)
            if self.from_tok2vec is not None and tok2vec is not None:
                tokens = torch.cat([tokens, self.from_tok2vec(tok2vec)], dim=1)
            elif self.from_tok2vec is not None:
                tokens = nn.functional.pad(tokens, (0, self.projected_width))
            tokens = torch.cat([dropout(tokens, rate), marks.values[marks.ids]], dim=1)
            states = dropout(self.lstm(tokens, packing.source, packing), rate)
        else:
            pairs = torch.cat([words.index_select(0, marks.words), marks.values], dim=1)
            states = self.lstm(pairs, marks.ids[packing.source], packing)
        gates, context = {}, None
        if trace:
            own_words = chunk.word_ids[packing.own_tokens]
            gates = {name: gate.mean(dim=1)[own_words] for name, gate in word_gates.items()}
        if self.context is not None:
            signals = features.signals[:, : N_SIGNALS * self.settings.signals]
            signals = signals.index_select(0, word_rows.flatten()).unflatten(0, word_rows.shape)
            signals = dropout(signals, self.settings.signal_dropout * noisy)
            states, state_gate, context_gate, packed = self.context(states, signals, packing)
            context = unpack(packed, packing) if noisy else None
            if trace:
                for name, gate in (("state", state_gate), ("context", context_gate)):
                    means = unpack(gate.mean(dim=2, keepdim=True), packing)
                    gates[f"forward_{name}"], gates[f"backward_{name}"] = means.unbind(dim=1)
        return Encoded(unpack(states, packing), gates, context)
