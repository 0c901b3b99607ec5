"""Gates that mix a word's vector with its characters."""

import torch
from torch import Tensor, nn

from .functions import tanh


class ReliabilityGates(nn.Module):
    """Lin et al., section 2.3, at the word level.

    g_w = sigmoid(W_w x_w + W_c x_c + W_r x_r + b), g_c likewise,
    and the result is g_w * x_w + g_c * x_c.
    """

    def __init__(self, *, width: int, signals: int) -> None:
        super().__init__()
        self.gates = nn.Linear(2 * width + signals, 2 * width)

    def forward(
        self, word: Tensor, characters: Tensor, signals: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the mixture and the two gates, each (words, width)."""
        gates = self.gates(torch.cat([word, characters, signals], dim=1)).sigmoid()
        word_gate, character_gate = gates.chunk(2, dim=1)
        return word_gate * word + character_gate * characters, word_gate, character_gate


class ReiGate(nn.Module):
    """The single gate of Rei et al. (2016), which sees no signals.

    z = sigmoid(W_3 tanh(W_1 x_w + W_2 x_c)), and the result is z * x_w + (1 - z) * x_c.
    """

    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(2 * width, width, bias=False)
        self.gate = nn.Linear(width, width, bias=False)

    def forward(
        self, word: Tensor, characters: Tensor, signals: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the mixture, z and 1 - z, each (words, width)."""
        gate = self.gate(tanh(self.hidden(torch.cat([word, characters], dim=1)))).sigmoid()
        return gate * word + (1 - gate) * characters, gate, 1 - gate
