"""A word's representation out of context, computed once for each distinct word."""

import torch
from torch import Tensor, nn

from .characters import CharacterCNN
from .functions import dropout, tanh
from .gates import ReiGate, ReliabilityGates
from .inputs import N_SIGNALS, N_SPELLING, Words
from .settings import NetworkSettings

FEATURE_WIDTH = 32
# A disguised word loses this share of its character features, or with this chance all of them.
DISGUISED_CHAR_DROPOUT = 0.3


class WordEncoder(nn.Module):
    """Vectors and characters, gated or joined, then spelling and label counts."""

    def __init__(self, settings: NetworkSettings, *, tags: int, vector_width: int) -> None:
        super().__init__()
        self.settings = settings
        width = settings.word_width
        self.table = nn.Embedding(settings.table_rows + 1, settings.table_width, padding_idx=0)
        nn.init.zeros_(self.table.weight)
        self.projection = nn.Linear(vector_width + settings.table_width, width, bias=False)

        self.gate: nn.Module | None = None
        mixed, appended = 0, settings.char_width if settings.char_filters else 0
        if settings.word_gate == "reliability":
            self.gate = ReliabilityGates(width=width, signals=N_SIGNALS * settings.signals)
            mixed = width
        elif settings.word_gate == "rei":
            self.gate = ReiGate(width=width)
            mixed, appended = width, 0
        self.characters: CharacterCNN | None = None
        if settings.char_filters:
            self.characters = CharacterCNN(
                embedding_width=settings.char_embedding_width,
                filters=settings.char_filters,
                filter_widths=settings.char_filter_widths,
                width=mixed + appended,
            )

        self.spelling = nn.Linear(N_SPELLING, FEATURE_WIDTH) if settings.spelling_features else None
        self.label_weight: nn.Parameter | None = None
        if settings.label_counts:
            self.label_weight = nn.Parameter(torch.randn(tags, 2, FEATURE_WIDTH) * 0.3)
        has_features = settings.spelling_features or settings.label_counts
        self.width = width + appended + FEATURE_WIDTH * has_features

    def forward(self, words: Words, *, noisy: bool) -> tuple[Tensor, dict[str, Tensor]]:
        """Return (words, self.width), and the gates by name, each (words, word width)."""
        rate = self.settings.feature_dropout * noisy
        vectors = dropout(words.vectors, rate)
        word = self.projection(torch.cat([vectors, self.table(words.table_rows)], dim=1))
        parts, gates = [word], {}
        if self.characters is not None:
            characters = self.characters(words.char_windows, words.char_offsets, rate)
            if words.disguised is not None:
                kept = torch.rand_like(characters[:, :1]) >= DISGUISED_CHAR_DROPOUT
                blurred = dropout(characters, DISGUISED_CHAR_DROPOUT) * kept
                characters = torch.where(words.disguised[:, None], blurred, characters)
            if self.gate is not None:
                alternative, characters = characters.tensor_split([word.shape[1]], dim=1)
                signals = words.signals[:, : N_SIGNALS * self.settings.signals]
                signals = dropout(signals, self.settings.signal_dropout * noisy)
                parts[0], gates["word"], gates["characters"] = self.gate(word, alternative, signals)
            parts.append(characters)
        features = []
        if self.spelling is not None:
            features.append(self.spelling(words.spelling))
        if self.label_weight is not None:
            features.append(words.label_shares.flatten(1) @ self.label_weight.flatten(0, 1))
        if features:
            parts.append(tanh(sum(features[1:], features[0])))
        return torch.cat(parts, dim=1), gates
