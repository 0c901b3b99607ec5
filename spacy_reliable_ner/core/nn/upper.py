"""The second phase of Zhang et al.: both attentions and the upper BiLSTM."""

import torch
from torch import Tensor, nn

from ..decoding.tags import count_tags
from ..sizes import NetworkSettings, Shape
from .attention import GatedAttention
from .functions import dropout, tanh
from .head import TagScores
from .inputs import Chunk, Output
from .lstm import BiLSTM, unpack


class SecondPhase(nn.Module):
    """Corrects the first phase's scores. The correction starts at zero, so that
    switching it on does not cause the collapse in Zhang's Figure 4. With `replace_scores`
    it is the paper's own: its scores take the place of the first phase's, and it has no dropout.
    """

    def __init__(self, settings: NetworkSettings, shape: Shape) -> None:
        super().__init__()
        hidden, tags = 2 * settings.hidden_width, count_tags(shape.labels) * shape.layers
        self.width = width = settings.state_width
        self.narrow: nn.Linear | None = None
        self.tag_weight: nn.Parameter | None = None
        if settings.evidence_width:
            self.narrow = nn.Linear(hidden, width)
            self.tag_weight = nn.Parameter(torch.randn(tags, width) * 0.5)
        self.attentions = nn.ModuleDict(
            {level: GatedAttention(width=width) for level in settings.attention_levels}
        )
        joined = width * (1 + len(self.attentions))
        self.lstm: BiLSTM | None = None
        if settings.upper_width:
            self.lstm = BiLSTM(input_width=joined, width=settings.upper_width)
        self.output = TagScores(2 * settings.upper_width or joined, shape, bias=False)
        self.replaces = settings.replace_scores
        if not self.replaces:
            self.output.silence()

    def describe(self, hidden: Tensor, probabilities: Tensor) -> Tensor:
        """The state in which a token attends and is attended to, (tokens, self.width).

        The paper uses the hidden state itself. Narrowing it saves most of the attention's
        arithmetic, and adding the first phase's tag probabilities says what it means.
        """
        if self.narrow is None or self.tag_weight is None:
            return hidden.float()
        return tanh(self.narrow(hidden) + probabilities @ self.tag_weight).float()

    def forward(
        self, chunk: Chunk, states: Tensor, corpus: Tensor | None, output: Output, rate: float
    ) -> Tensor:
        """Return the correction, (own tokens, tags), and add the weights to `output`.

        states: (the batch's tokens, self.width). A token with no mention at a level
        gets zeros for that level.
        """
        rate, own = 0.0 if self.replaces else rate / 2, states[chunk.start : chunk.end]
        parts = [own]
        for level, attention in self.attentions.items():
            evidence = torch.zeros_like(own)
            mentions = chunk.document if level == "document" else chunk.corpus
            if mentions is not None:
                source = states if level == "document" else corpus
                assert source is not None
                seen = source.index_select(0, mentions.rows.flatten())
                gated, weights, share = attention(
                    own.index_select(0, mentions.queries),
                    seen.unflatten(0, mentions.rows.shape),
                    mentions.mask,
                )
                evidence.index_copy_(0, mentions.queries, gated.float())
                output.weights[level].append(weights.detach())
                if level in output.gates:
                    output.gates[level][chunk.start + mentions.queries] = share.float().mean(dim=1)
            parts.append(evidence)
        joined = dropout(torch.cat(parts, dim=1), rate)
        packing = chunk.packing
        if self.lstm is None:
            return self.output(joined.index_select(0, packing.own_tokens))
        hidden = unpack(self.lstm(joined, packing.source, packing), packing)
        return self.output(dropout(hidden, rate))
