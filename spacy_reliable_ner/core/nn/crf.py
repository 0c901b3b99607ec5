"""The learnt scores of the lattice's moves."""

import torch
from torch import Tensor, nn

from ..decoding.moves import Moves, legal_moves, weight_layout
from .inputs import to_device


class CRF(nn.Module):
    """Within a sentence, and inside a name, a move scores its transition. At any other gap, the
    tag before it scores as a sentence's last and the tag after it as a sentence's first.

    `weight_layout` says where each of those scores is in the two weights.
    """

    def __init__(self, *, tags: int, shared: bool, learn_transitions: bool) -> None:
        super().__init__()
        self.shared = shared
        self.transitions = nn.Parameter(torch.zeros(tags, 6 if shared else tags), learn_transitions)
        self.edges = nn.Parameter(torch.zeros(tags, 2), learn_transitions)  # at start, at end

    @property
    def moves(self) -> Moves:
        """The legal moves between its tags."""
        return legal_moves(len(self.edges), self.shared)

    def tables(self) -> tuple[Tensor, Tensor]:
        """What each of `edge_kinds` adds to a token's scores, and (gaps, moves) learnt scores."""
        layout = weight_layout(len(self.edges), self.shared)
        at_edges, cells, at_gaps = (to_device(each, self.edges.device) for each in layout)
        within = self.transitions.flatten().index_select(0, cells)
        return (at_edges * self.edges).sum(2), at_gaps * within
