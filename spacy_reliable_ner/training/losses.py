"""What training minimises: the lattice's loss, and two side tasks that tagging does not use."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from ..decoding.lattice import implied_moves
from ..decoding.tags import OUTSIDE, move_scores
from ..nn.cloze import Cloze, word_classes
from ..nn.inputs import Batch, Output, move, to_device
from ..nn.settings import NetworkSettings, Shape
from ..nn.tagger import Tagger
from .partition import PHASE_WEIGHTS, log_partition

BOUNDARY_WEIGHT = 0.2


class Targets(NamedTuple):
    """A token that `is_soft` marks learns from `soft`, and any other from `allowed`."""

    allowed: np.ndarray  # (layers, tokens, tags)
    soft: np.ndarray  # (layers, tokens, tags) marginals
    is_soft: np.ndarray  # (tokens,) alike between two hard gaps
    tags: np.ndarray  # (tokens,) of the first layer where they are known, and else -1
    sentences: np.ndarray  # (tokens,) whether each starts one, where that is to be learnt, or -1


def lattice_loss(
    scores: Tensor, moves: Tensor, gaps: np.ndarray, possible: np.ndarray, targets: Targets
) -> Tensor:
    """-log P(a path within `allowed`), or the cross-entropy of the soft targets' paths.

    scores: (phases, layers, tokens, tags). The phases' losses are weighted and summed.
    """
    device, hard = scores.device, np.flatnonzero(~targets.is_soft)
    loss = log_partition(scores, moves, gaps, possible)
    if len(hard):
        own = scores.index_select(2, to_device(hard, device))
        loss = loss - log_partition(own, moves, gaps[hard], targets.allowed[:, hard])
    if targets.is_soft.any():
        weights = PHASE_WEIGHTS[: len(scores), None, None, None] * targets.is_soft[:, None]
        counts = implied_moves(targets.soft, gaps, weights.sum(axis=0))
        loss = loss - float((counts * np.nan_to_num(move_scores(len(possible)), neginf=0)).sum())
        for values, shares in ((scores, weights * targets.soft), (moves, counts)):
            loss = loss - (values * to_device(shares.astype(np.float32), device)).sum()
    return loss.float()


class Objective(nn.Module):
    """Holds the side tasks' layers."""

    def __init__(self, settings: NetworkSettings, shape: Shape) -> None:
        super().__init__()
        self.settings, width = settings, 2 * settings.hidden_width
        clozing = settings.cloze_weight and settings.context_gates
        self.cloze = Cloze(width=width, labels=shape.labels) if clozing else None
        self.boundary = nn.Linear(width, 1) if shape.layout else None

    def forward(
        self, network: Tagger, batch: Batch, output: Output, gaps: np.ndarray, targets: Targets
    ) -> Tensor:
        scores, moves = network.crf(output.scores, gaps)
        # Softmax-margin: no gold path has O inside a name, so this favours wrong paths alone.
        outside = np.where(
            targets.is_soft, targets.soft[..., OUTSIDE], targets.allowed[..., OUTSIDE]
        )
        costs = np.zeros(targets.allowed.shape, dtype=np.float32)
        costs[..., OUTSIDE] = self.settings.miss_cost * (1 - outside)
        scores = scores + to_device(costs, scores.device)
        loss = lattice_loss(scores, moves, gaps, network.possible, targets)

        side = loss.new_zeros(())
        if self.cloze is not None:
            words = move(torch.cat(list(map(word_classes, batch.chunks, batch.words))), loss.device)
            cloze = self.cloze(torch.cat(output.contexts), words, targets.tags)
            side = side + self.settings.cloze_weight * cloze
        if self.boundary is not None and (targets.sentences >= 0).any():
            starts = to_device(targets.sentences.astype(np.float32), loss.device)
            guesses = self.boundary(torch.cat(output.hidden).float())[:, 0]
            errors = binary_cross_entropy_with_logits(guesses, starts, reduction="none")
            side = side + BOUNDARY_WEIGHT * (errors * (starts >= 0)).sum()
        # They add their gradient alone: their value never nears zero, and would hide the loss.
        return loss + (side - side.detach())
