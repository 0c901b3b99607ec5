"""A word's representation out of context, computed once for each distinct word."""

import torch
from torch import Tensor, nn

from ..decoding.tags import count_tags
from ..sizes import FEATURE_WIDTH, NetworkSettings, Shape
from ..words.inputs import N_SIGNALS, N_SPELLING, Words
from .characters import CharacterCNN
from .functions import dropout, tanh
from .gates import ReiGate, ReliabilityGates

# A disguised word loses this share of its character features, or with this chance all of them.
DISGUISED_CHAR_DROPOUT = 0.3


class WordEncoder(nn.Module):
    """Vectors and characters, gated or joined, then spelling and label counts."""

    def __init__(self, settings: NetworkSettings, shape: Shape) -> None:
        super().__init__()
        self.settings = settings
        width, tags = settings.word_width, count_tags(shape.labels)
        # With `tune_vectors`, a row is how far training has moved a word's own vector.
        tuned, joined = (width, 0) if settings.tune_vectors else (0, settings.table_width)
        self.table = nn.Embedding(settings.table_rows + 1, tuned + joined, padding_idx=0)
        nn.init.zeros_(self.table.weight)
        self.projection = nn.Linear(max(shape.vector_width + joined, 1), width, bias=False)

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
                alphabet=shape.alphabet,
            )

        self.spelling = nn.Linear(N_SPELLING, FEATURE_WIDTH) if settings.spelling_features else None
        self.label_weight: nn.Parameter | None = None
        if settings.label_counts:
            # From zero, so that the counts of a tag that training never shows have no effect.
            self.label_weight = nn.Parameter(torch.zeros(tags, 2, FEATURE_WIDTH))
        has_features = settings.spelling_features or settings.label_counts
        self.width = width + appended + FEATURE_WIDTH * has_features

    def forward(self, words: Words, *, noisy: bool) -> tuple[Tensor, dict[str, Tensor]]:
        """Return (words, self.width), and the gates by name, each (words, word width)."""
        rate = self.settings.feature_dropout * noisy
        vectors, word = dropout(words.vectors, rate), self.table(words.table_rows)
        if not self.settings.tune_vectors:
            word = self.projection(torch.cat([vectors, word], dim=1))
        elif vectors.shape[1]:
            word = word + self.projection(vectors)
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
