"""A BiLSTM over packed windows.

torch's own LSTM is cuDNN's on a GPU. On a CPU it is slow on packed input, and cannot take an input
projection that was computed once for each distinct word, so compiled loops do the work there.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..runtime.machine import LANES
from ..runtime.matrices import kernels, packed
from .functions import uniform
from .inputs import Packed


class BiLSTM(nn.Module):
    """One layer. The gates are in `nn.LSTM`'s order: input, forget, candidate, output."""

    def __init__(self, *, input_width: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.input_weight = uniform(input_width, 2, 4 * width, fan_in=width)
        self.recurrent_weight = uniform(2, width, 4 * width, fan_in=width)
        self.bias = nn.Parameter(torch.zeros(2, 4 * width))

    def forward(self, inputs: Tensor, rows: Tensor, packing: Packed) -> Tensor:
        """Read `inputs[rows]` and return the packed states.

        inputs: (any, input width). rows: (2, elements). Returns (2, elements, width).
        """
        if inputs.device.type != "cpu":
            return self.by_torch(inputs, rows, packing)
        weight, bias = (_widened(each, self.width) for each in (self.input_weight, self.bias))
        recurrent = _widened(_widened(self.recurrent_weight, self.width), self.width, dim=1)
        table = torch.addmm(bias.flatten(), inputs, weight.flatten(1)).float()
        rows = 2 * rows + torch.arange(2)[:, None]
        states = _Recurrence.apply(table.view(-1, bias.shape[1]), recurrent, rows, packing)
        return states[..., : self.width]

    def by_torch(self, inputs: Tensor, rows: Tensor, packing: Packed) -> Tensor:
        """The same on any device, in one call for each direction."""
        sizes = torch.from_numpy(np.diff(packing.offsets))  # torch wants them on the host.
        start, states = self.bias.new_zeros(1, packing.offsets[1], self.width), []
        for direction, bias in enumerate(self.bias):
            parts = [self.input_weight[:, direction].T, self.recurrent_weight[direction].T]
            parts += [bias, torch.zeros_like(bias)]
            # cuDNN takes the weights as they are only if they lie end to end.
            flat = torch.cat([part.flatten() for part in parts]).split([p.numel() for p in parts])
            weights = [run.view(part.shape) for run, part in zip(flat, parts, strict=True)]
            data = inputs.index_select(0, rows[direction]).float()
            with torch.autocast("cuda", enabled=False):
                training = torch.is_grad_enabled()
                result = torch.lstm(
                    data, sizes, (start, start), weights, True, 1, 0.0, training, False
                )
            states.append(result[0])
        return torch.stack(states)


def unpack(states: Tensor, packing: Packed) -> Tensor:
    """(2, elements, width) to (own tokens, 2 * width), in reading order."""
    rows = states.flatten(0, 1).index_select(0, packing.home.flatten())
    return rows.view(len(packing.home), -1)


def shift(states: Tensor, packing: Packed) -> Tensor:
    """What each direction read one step earlier, with zeros at a window's edge."""
    count, width = states.shape[1:]
    padded = torch.cat([states, states.new_zeros(2, 1, width)], dim=1)
    rows = torch.cat([packing.previous, packing.previous + count + 1])
    return padded.flatten(0, 1).index_select(0, rows).view(2, count, width)


def _widened(tensor: Tensor, width: int, dim: int = -1) -> Tensor:
    """As `matrices.widened`, with a gradient."""
    if not width % LANES:
        return tensor
    runs = tensor.movedim(dim, -1).unflatten(-1, (-1, width))
    return nn.functional.pad(runs, (0, -width % LANES)).flatten(-2).movedim(-1, dim)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, weight: Tensor, rows: Tensor, packing: Packed) -> Tensor:
        width, offsets = weight.shape[1], np.array(packing.offsets)
        kept = table.new_empty(2, rows.shape[1], 6 * width)
        for own_rows, matrix, own in zip(
            rows.numpy(), packed(weight.detach().numpy(), exact=True), kept.numpy(), strict=True
        ):
            kernels().learn_forward(table.detach().numpy(), own_rows, offsets, matrix, own)
        states = kept[..., :width].contiguous()
        ctx.save_for_backward(weight, rows, states, kept)
        ctx.packing, ctx.table_shape = packing, table.shape
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor, None, None]:
        weight, rows, states, kept = ctx.saved_tensors
        offsets, before = np.array(ctx.packing.offsets), shift(states, ctx.packing)
        d_table, d_weight = kept.new_zeros(ctx.table_shape), torch.empty_like(weight)
        for n, matrix in enumerate(packed(weight.detach().numpy().swapaxes(1, 2), exact=True)):
            arriving = d_states[n].contiguous().numpy()
            d_gates = kernels().learn_backward(kept[n].numpy(), offsets, matrix, arriving)
            d_weight[n] = before[n].T @ torch.from_numpy(d_gates)
            d_table.index_add_(0, rows[n], torch.from_numpy(d_gates))
        return d_table, d_weight, None, None
