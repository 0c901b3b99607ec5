"""Gated attention over a word's other mentions."""

import torch
from torch import Tensor, nn

from .functions import tanh


class GatedAttention(nn.Module):
    """Zhang et al., section 2.2. The document and the corpus each have one.

    e_k = v . tanh(W_h h + W_m m_k + b_e), a = softmax(e), H = sum_k a_k m_k,
    r = sigmoid(W_Hr H + W_hr h + b_r), z = sigmoid(W_Hz H + W_hz h + b_z),
    g = tanh(W_hg h + z * (W_Hg H + b_g)), and the result is r * h + (1 - r) * g.
    """

    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.from_state = nn.Linear(width, 4 * width, bias=False)  # W_h, W_hr, W_hz, W_hg
        self.from_mention = nn.Linear(width, width)  # W_m, b_e
        self.from_summary = nn.Linear(width, 3 * width)  # W_Hr, W_Hz, W_Hg and their biases
        self.energy = nn.Linear(width, 1, bias=False)  # v

    def forward(
        self, state: Tensor, mentions: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the gated evidence, the weights a, and the evidence's share 1 - r.

        state: (queries, width). mentions: (queries, mentions, width). mask: (queries, mentions).
        """
        query, keep, admit, update = self.from_state(state).chunk(4, dim=1)
        energies = self.energy(tanh(self.from_mention(mentions) + query[:, None]))[:, :, 0]
        weights = energies.float().masked_fill(~mask, -torch.inf).softmax(dim=1)
        summary = (weights[:, :, None] * mentions).sum(dim=1)
        summary_keep, summary_admit, summary_update = self.from_summary(summary).chunk(3, dim=1)
        share = 1 - (keep + summary_keep).sigmoid()
        update = tanh(update + (admit + summary_admit).sigmoid() * summary_update)
        return state + share * (update - state), weights, share
