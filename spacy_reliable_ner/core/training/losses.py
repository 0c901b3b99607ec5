"""What training minimises: the lattice's loss, and side tasks that tagging does not use.

The lattice runs on the host, whatever the network's device. Its gradients are its marginals.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from ..decoding.lattice import Lattice, implied_moves
from ..decoding.moves import Moves, edge_kinds
from ..decoding.tags import OUTSIDE, label_of
from ..nn.inputs import to_device, to_host
from ..nn.tagger import Tagger
from ..nn.threads import one_thread

# In the second phase the first one's scores keep a loss of their own, as the attention reads them.
PHASE_WEIGHTS = np.array([1.0, 0.5])
# The summed loss is scaled by a constant, so that accumulated gradients equal one batch's.
GRADIENT_SCALE = 1 / 32
BOUNDARY_WEIGHT = 0.2
CLOZE_LABEL_WEIGHT = 3.0  # against a word's 1, since far fewer tokens have a label
_GUESSES = {"word", "label", "boundary", "direct"}


class Targets(NamedTuple):
    """A token that `is_soft` marks learns from `soft`, and any other from `allowed`."""

    allowed: np.ndarray  # (layers, tokens, tags)
    soft: np.ndarray  # (layers, tokens, tags) marginals
    is_soft: np.ndarray  # (tokens,) alike between two hard gaps
    tags: np.ndarray  # (tokens,) of the first layer where they are known, and else -1
    sentences: np.ndarray  # (tokens,) whether each starts one, where that is to be learnt, or -1


def lattice_loss(
    scores: np.ndarray, moves: Moves, gaps: np.ndarray, possible: np.ndarray, targets: Targets
) -> tuple[float, np.ndarray, np.ndarray]:
    """-log P(a path within `allowed`), or the cross-entropy of the soft targets' paths; and the
    gradients of the scores and of the moves' scores.

    scores: (phases, layers, tokens, tags). The phases' losses are weighted and summed.
    """
    weights = np.broadcast_to(PHASE_WEIGHTS[: len(scores), None, None], scores.shape[:-1])
    lattice, hard = Lattice(scores, gaps, moves, possible), ~targets.is_soft
    loss = (weights * lattice.log_normalisers()).sum()
    d_scores, d_moves = lattice.marginals(), lattice.expected_moves(weights)
    if hard.any():
        own = slice(None) if hard.all() else hard
        lattice = Lattice(scores[:, :, own], gaps[own], moves, targets.allowed[:, own])
        loss -= (weights[:, :, own] * lattice.log_normalisers()).sum()
        d_scores[:, :, own] -= lattice.marginals()
        d_moves -= lattice.expected_moves(weights[:, :, own])
    if not hard.all():
        soft = targets.soft * targets.is_soft[:, None]
        counts = implied_moves(targets.soft, gaps, moves, weights.sum(axis=0) * targets.is_soft)
        loss -= (weights * (scores * soft).sum(axis=3)).sum()
        loss -= (counts * np.nan_to_num(moves.scores, neginf=0)).sum()
        d_scores -= soft
        d_moves -= counts
    d_scores *= weights[..., None]
    return float(loss), d_scores, d_moves


@one_thread()
def loss_and_gradients(
    outputs: dict[str, Tensor], network: Tagger, gaps: np.ndarray, targets: Targets, words: Tensor
) -> tuple[float, dict[str, Tensor]]:
    """The lattice's loss, and the gradient of each of the model's outputs.

    The side tasks add their gradient alone: their value never nears zero, and would hide the loss.
    words: (tokens,) see `word_classes`.
    """
    scores, edges, learnt = to_host([outputs[name] for name in ("scores", "edges", "moves")])
    kinds, moves = edge_kinds(gaps), network.crf.moves.plus(learnt)
    scores = np.add(scores, edges[kinds], order="C")
    # Softmax-margin: no gold path has O inside a name, so this favours wrong paths alone.
    outside = np.where(targets.is_soft, targets.soft[..., OUTSIDE], targets.allowed[..., OUTSIDE])
    scores[..., OUTSIDE] += network.settings.miss_cost * (1 - outside)
    loss, d_scores, d_moves = lattice_loss(scores, moves, gaps, network.possible, targets)
    d_edges = np.stack([d_scores[:, :, kinds == n].sum((0, 1, 2)) for n in range(len(edges))])
    arrays = {"scores": d_scores, "edges": d_edges, "moves": d_moves}
    gradients = {
        name: to_device(np.multiply(array, GRADIENT_SCALE, dtype=np.float32), network.device)
        for name, array in arrays.items()
    }
    return loss, gradients | _side_gradients(outputs, network, targets, words)


def _side_gradients(
    outputs: dict[str, Tensor], network: Tagger, targets: Targets, words: Tensor
) -> dict[str, Tensor]:
    guesses = {name: outputs[name].requires_grad_() for name in outputs.keys() & _GUESSES}
    losses = []
    if "word" in guesses:
        losses.append(network.settings.cloze_weight * _cloze_loss(guesses, words, targets.tags))
    if "boundary" in guesses and (targets.sentences >= 0).any():
        starts = to_device(targets.sentences.astype(np.float32), network.device)
        errors = binary_cross_entropy_with_logits(guesses["boundary"], starts, reduction="none")
        losses.append(BOUNDARY_WEIGHT * (errors * (starts >= 0)).sum())
    if "direct" in guesses:
        losses.append(_token_loss(guesses["direct"], targets))
    torch.autograd.backward([each * GRADIENT_SCALE for each in losses])
    return {name: each.grad for name, each in guesses.items() if each.grad is not None}


def _token_loss(scores: Tensor, targets: Targets) -> Tensor:
    """Each token's tag by itself, from the tok2vec layer alone. The BiLSTM soon knows the training
    names by heart, after which the lattice's loss would teach that layer nothing more."""
    arrays = targets.allowed, targets.soft.astype(np.float32), targets.is_soft
    allowed, soft, is_soft = (to_device(each, scores.device) for each in arrays)
    chances = scores.unflatten(1, (-1, len(allowed))).permute(2, 0, 1).log_softmax(dim=2)
    hard = chances.masked_fill(~allowed, -torch.inf).logsumexp(dim=2)
    return -torch.where(is_soft, (soft * chances).sum(dim=2), hard).sum()


def _cloze_loss(outputs: dict[str, Tensor], words: Tensor, tags: np.ndarray) -> Tensor:
    """The summed cross-entropy, over the tokens whose tag is known."""
    classes = np.where(tags >= OUTSIDE, words.numpy(), -1), np.where(tags > 0, label_of(tags), -1)
    word, label = (
        cross_entropy(scores, to_device(right, scores.device), reduction="sum", ignore_index=-1)
        for scores, right in zip((outputs["word"], outputs["label"]), classes, strict=True)
    )
    return word + CLOZE_LABEL_WEIGHT * label
