"""The layer that scores the tags."""

from typing import Self

import torch
from torch import Tensor, nn

from ..decoding.tags import count_tags
from ..sizes import OWN_ROW_SHARE, Shape


class TagScores(nn.Linear):
    """With `shared_tags`, a name tag's row is its label's row, plus its place's (B, I, E or S),
    plus a share of a row of its own. So a rare tag learns from the common ones."""

    def __init__(self, width: int, shape: Shape, *, bias: bool = True) -> None:
        super().__init__(width, count_tags(shape.labels) * shape.layers, bias=bias)
        self.layers = shape.layers
        self.label: nn.Parameter | None = None
        if shape.shared_tags:
            spread = (6 * width) ** -0.5  # Two of them sum to the scale of a row of `nn.Linear`.
            self.label = nn.Parameter(torch.randn(shape.labels, 1, shape.layers, width) * spread)
            self.place = nn.Parameter(torch.randn(4, shape.layers, width) * spread)

    def rows(self) -> Tensor:
        """(tags * layers, width)"""
        if self.label is None:
            return self.weight
        outside, own = self.weight.tensor_split([self.layers])
        return torch.cat([outside, OWN_ROW_SHARE * own + (self.label + self.place).flatten(0, 2)])

    def forward(self, states: Tensor) -> Tensor:
        """(tokens, width) states to (tokens, tags * layers) scores."""
        return nn.functional.linear(states, self.rows(), self.bias)

    def silence(self) -> Self:
        """Set every weight to zero, so that the layer adds nothing until it is trained."""
        for weight in self.parameters():
            nn.init.zeros_(weight)
        return self
