"""The character CNN."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..words.inputs import CHAR_ROWS
from .functions import dropout, tanh


class CharacterCNN(nn.Module):
    """Convolution, max pooling, tanh and a projection (Lin et al., section 2.1).

    A word is pooled over its own windows alone, so its neighbours in the batch
    cannot change its features.
    """

    def __init__(
        self,
        *,
        embedding_width: int,
        filters: int,
        filter_widths: Sequence[int],
        width: int,
        alphabet: int = 0,
    ) -> None:
        super().__init__()
        self.embedding = nn.Embedding(CHAR_ROWS + alphabet, embedding_width, padding_idx=0)
        self.filters = nn.ModuleList(
            nn.Linear(size * embedding_width, filters) for size in filter_widths
        )
        self.projection = nn.Linear(filters * len(filter_widths), width)
        with torch.no_grad():
            self.projection.weight.mul_(3)  # or the vectors would drown the characters at first

    def forward(self, windows: Tensor, offsets: Tensor, dropout_rate: float = 0.0) -> Tensor:
        """(windows, widest filter) ids and (words,) offsets to (words, width)."""
        characters = self.embedding(windows).flatten(1)
        responses = torch.cat(
            [layer(characters[:, : layer.weight.shape[1]]) for layer in self.filters],  # type: ignore[index]
            dim=1,
        )
        rows = torch.arange(len(windows), device=windows.device)
        pooled = functional.embedding_bag(rows, responses.float(), offsets, mode="max")
        return functional.leaky_relu(self.projection(dropout(tanh(pooled), dropout_rate)))
