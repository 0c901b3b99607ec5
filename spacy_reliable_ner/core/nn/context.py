"""Context-only features and their four gates."""

import torch
from torch import Tensor, nn

from .functions import tanh, uniform
from .inputs import Packed
from .lstm import shift


class ContextGates(nn.Module):
    """Lin et al., section 2.3, at the feature level. For each direction,

    o_i = tanh(F h_{i-1}),
    g_h = sigmoid(U_h o_i + U_r [x_i, ..., x_{i-C}] + b), g_o likewise,
    and the result is g_h * h_i + g_o * o_i, where x are the signals.
    """

    def __init__(self, *, width: int, signals: int, window: int) -> None:
        super().__init__()
        self.window = window if signals else 0
        inputs = width + signals * (window + 1)
        self.context_weight = uniform(2, width, width, fan_in=width)
        self.context_bias = uniform(2, 1, width, fan_in=width)
        self.gate_weight = uniform(2, inputs, 2 * width, fan_in=inputs)
        self.gate_bias = uniform(2, 1, 2 * width, fan_in=inputs)

    def forward(
        self, states: Tensor, signals: Tensor, packing: Packed
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the mixture, g_h, g_o and o, each packed like `states`.

        states: (2, elements, width). signals: (2, elements, signals).
        """
        context = tanh(
            torch.baddbmm(self.context_bias, shift(states, packing), self.context_weight)
        )
        inputs = [context, signals]
        for _ in range(self.window):
            inputs.append(shift(inputs[-1], packing))
        gates = torch.baddbmm(self.gate_bias, torch.cat(inputs, dim=2), self.gate_weight)
        state_gate, context_gate = gates.sigmoid_().chunk(2, dim=2)
        mixture = (state_gate * states).addcmul_(context_gate, context)
        return mixture, state_gate, context_gate, context
