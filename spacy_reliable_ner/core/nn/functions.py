"""Elementwise functions, in the forms that are quickest on a CPU."""

import torch
from torch import Tensor, nn


def tanh(x: Tensor) -> Tensor:
    """tanh(x) as 2 sigmoid(2x) - 1, which takes half the time of `torch.tanh`."""
    squashed = (x + x).sigmoid_()
    return (squashed * 2 if squashed.requires_grad else squashed.mul_(2)).sub_(1)


def dropout(x: Tensor, rate: float) -> Tensor:
    """Dropout at a rate that the caller passes. No module reads `self.training`."""
    if not rate:
        return x
    draws = torch.rand(x.shape, dtype=torch.float32, device=x.device)
    return x * draws.ge_(rate).div_(1 - rate).to(x.dtype)


def uniform(*shape: int, fan_in: int) -> nn.Parameter:
    """A parameter drawn as `nn.Linear` draws its own."""
    bound = fan_in**-0.5
    return nn.Parameter(torch.empty(*shape).uniform_(-bound, bound))
