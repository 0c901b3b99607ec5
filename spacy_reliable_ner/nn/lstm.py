"""A BiLSTM over packed windows.

`nn.LSTM` cannot take an input projection that was computed once for each distinct
word, and on a CPU it trains slowly on packed input. This one steps both directions
together, and has its gradient written out.
"""

from typing import Any

import torch
from torch import Tensor, nn

from .functions import tanh, uniform
from .inputs import Layout


class BiLSTM(nn.Module):
    """One layer. The gates are in `nn.LSTM`'s order: input, forget, candidate, output."""

    def __init__(self, *, input_width: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.input_weight = uniform(input_width, 2, 4 * width, fan_in=width)
        self.recurrent_weight = uniform(2, width, 4 * width, fan_in=width)
        self.bias = nn.Parameter(torch.zeros(2, 4 * width))

    def forward(self, inputs: Tensor, rows: Tensor, layout: Layout) -> Tensor:
        """Read `inputs[rows]` and return the packed states.

        inputs: (any, input width). rows: (2, elements). Returns (2, elements, width).
        """
        # Doubling the candidate's input lets one sigmoid serve all four gates.
        doubling = torch.ones_like(self.bias[0])
        doubling[2 * self.width : 3 * self.width] = 2
        projected = torch.addmm(
            (self.bias * doubling).flatten(), inputs, (self.input_weight * doubling).flatten(1)
        )
        table = projected.float().view(-1, 4 * self.width)
        rows = 2 * rows + torch.arange(2, device=rows.device)[:, None]
        # The recurrence works in place, so autocast leaves it in float32.
        weight = self.recurrent_weight * doubling
        return _Recurrence.apply(table, weight, rows, layout, torch.is_grad_enabled())


def unpack(states: Tensor, layout: Layout) -> Tensor:
    """(2, elements, width) to (own tokens, 2 * width), in reading order."""
    rows = states.flatten(0, 1).index_select(0, layout.home.flatten())
    return rows.view(len(layout.home), -1)


def shift(packed: Tensor, layout: Layout) -> Tensor:
    """What each direction read one step earlier, with zeros at a window's edge."""
    count, width = packed.shape[1:]
    padded = torch.cat([packed, packed.new_zeros(2, 1, width)], dim=1)
    rows = torch.cat([layout.previous, layout.previous + count + 1])
    return padded.flatten(0, 1).index_select(0, rows).view(2, count, width)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, table: Tensor, weight: Tensor, rows: Tensor, layout: Layout, keep: bool
    ) -> Tensor:
        width = weight.shape[1]
        states = table.new_empty(2, rows.shape[1], width)
        state = cell = table.new_zeros(2, layout.offsets[1], width)
        all_gates, cells = [], []
        for start, end in zip(layout.offsets, layout.offsets[1:], strict=False):
            size = end - start
            gates = table.index_select(0, rows[:, start:end].flatten()).view(2, size, -1)
            if start:
                gates.baddbmm_(state[:, :size], weight)
            admit, forget, candidate, emit = gates.sigmoid_().chunk(4, dim=2)
            cell = (forget * cell[:, :size]).addcmul_(admit, candidate, value=2).sub_(admit)
            state = tanh(cell).mul_(emit)
            states[:, start:end] = state
            if keep:
                all_gates.append(gates)
                cells.append(cell)
        if keep:
            ctx.save_for_backward(
                weight, rows, states, torch.cat(all_gates, dim=1), torch.cat(cells, dim=1)
            )
            ctx.layout, ctx.table_shape = layout, table.shape
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        weight, rows, states, gates, cells = ctx.saved_tensors
        offsets = ctx.layout.offsets
        admit, forget, candidate, emit = gates.chunk(4, dim=2)
        squashed = tanh(cells)
        state_to_cell = emit * (1 - squashed * squashed)
        # Each gate's derivative up to the factor that the loop supplies:
        # the cell's gradient for the first three, and the state's for the last.
        d_gates = torch.addcmul(gates, gates, gates, value=-1)
        by_gate = d_gates.unflatten(2, (4, -1))
        by_gate[:, :, 0] *= 2 * candidate - 1
        by_gate[:, :, 1] *= shift(cells, ctx.layout)
        by_gate[:, :, 2] *= 2 * admit
        by_gate[:, :, 3] *= squashed
        transposed = weight.transpose(1, 2).contiguous()
        carried = None
        for start, end in zip(offsets[-2::-1], offsets[:0:-1], strict=True):
            d_state = d_states[:, start:end].clone()
            if carried is not None:
                d_state[:, : carried[0].shape[1]].add_(carried[0])
            d_cell = d_state * state_to_cell[:, start:end]
            if carried is not None:
                d_cell[:, : carried[1].shape[1]].add_(carried[1])
            by_gate[:, start:end, :3].mul_(d_cell[:, :, None])
            by_gate[:, start:end, 3].mul_(d_state)
            carried = (
                torch.bmm(d_gates[:, start:end], transposed),
                d_cell.mul_(forget[:, start:end]),
            )
        d_weight = torch.bmm(shift(states, ctx.layout).transpose(1, 2), d_gates)
        d_table = d_gates.new_zeros(ctx.table_shape)
        d_table.index_add_(0, rows.flatten(), d_gates.flatten(0, 1))
        return d_table, d_weight, None, None, None
