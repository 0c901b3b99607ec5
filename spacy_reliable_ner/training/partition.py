"""The lattice's log Z as a tensor that has a gradient, on the scores' own device.

scores: (phases, layers, tokens, tags). `allowed` broadcasts to one phase. The result is the sum
over phases, with their weights.
"""

import numpy as np
import torch
from torch import Tensor

from ..decoding.lattice import Lattice
from ..decoding.tags import FLOOR, OUTSIDE, may_end, move_scores
from ..nn.inputs import to_device, to_host

# In the second phase the first one's scores keep a loss of their own, as the attention reads them.
PHASE_WEIGHTS = np.array([1.0, 0.5], dtype=np.float32)


def log_partition(scores: Tensor, moves: Tensor, gaps: np.ndarray, allowed: np.ndarray) -> Tensor:
    # Apple's GPUs have no float64, and share the host's memory.
    way = by_lattice if scores.device.type in ("cpu", "mps") else by_products
    return way(scores, moves, gaps, allowed)


def by_lattice(scores: Tensor, moves: Tensor, gaps: np.ndarray, allowed: np.ndarray) -> Tensor:
    """The gradients are the marginals, so autograd gets a linear function that has them."""
    values, learnt = to_host([scores.detach(), moves.detach()])
    weights = np.broadcast_to(PHASE_WEIGHTS[: len(values), None, None], values.shape[:-1])
    lattice = Lattice(values, gaps, learnt, allowed)
    gradients = weights[..., None] * lattice.marginals(), lattice.expected_moves(weights)
    d_scores, d_moves = (to_device(each.astype(np.float32), scores.device) for each in gradients)
    linear = (scores * d_scores).sum() + (moves * d_moves).sum()
    return linear - linear.detach() + float((weights * lattice.log_normalisers()).sum())


def by_products(scores: Tensor, moves: Tensor, gaps: np.ndarray, allowed: np.ndarray) -> Tensor:
    """Each token is a matrix of moves, and neighbours are multiplied in pairs until one is left.
    That takes a few kernels for each doubling of the tokens, and never waits for the device."""
    device, tags = scores.device, scores.shape[-1]
    forbidden = to_device(~allowed, device)
    scores = scores.double().masked_fill(forbidden, -torch.inf)
    peaks = scores.detach().amax(dim=3, keepdim=True)
    emissions = (scores - peaks).clamp(min=FLOOR).exp().masked_fill(forbidden, 0)
    factors = (to_device(move_scores(tags).copy(), device) + moves).exp()
    steps, total = factors[to_device(gaps, device)] * emissions[..., None, :], peaks.sum((1, 2, 3))
    while (count := steps.shape[2]) > 1:
        steps = torch.cat(
            [steps[:, :, :-1:2] @ steps[:, :, 1::2], steps[:, :, count // 2 * 2 :]], 2
        )
        scales = steps.detach().amax(dim=(3, 4), keepdim=True)
        steps, total = steps / scales, total + scales.log().sum((1, 2, 3, 4))
    closed = steps[:, :, 0, OUTSIDE] * to_device(may_end(np.arange(tags)), device)
    total = total + closed.sum(dim=2).log().sum(dim=1)
    return (total * to_device(PHASE_WEIGHTS[: len(total)], device)).sum()
