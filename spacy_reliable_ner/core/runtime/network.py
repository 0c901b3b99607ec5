"""A network's weights as arrays, which is all that tagging on a CPU needs."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from ...errors import InputError
from ..decoding.moves import Moves, legal_moves, weight_layout
from ..sizes import FEATURE_WIDTH, NetworkSettings, Shape
from ..words.inputs import N_SIGNALS, Words
from ..words.resources import WordResources
from .compiled import CompiledTagger, Weights
from .scoring import CompiledScorer, Question, Scores

_WORDS = "encoder.words"


class Scorer(Protocol):
    """Runs a network on a batch."""

    def __call__(self, question: Question) -> Scores: ...


@dataclass(frozen=True, eq=False)
class Network:
    """A `Tagger` at one moment of training. It never changes.

    It runs as compiled code. Its subclass `TorchNetwork` serves a GPU, a network of the user's
    own, and the tracing of gates.
    """

    settings: NetworkSettings
    shape: Shape
    weights: Weights
    second_phase: bool  # whether the attentions have joined in
    possible: np.ndarray  # (tags,) false for a label that was added, and not yet taught

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, which is quickly made again."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def on_gpu(self) -> bool:
        """Whether it runs on a GPU."""
        return False

    @property
    def attends(self) -> bool:
        """Whether it has attention, and uses it yet."""
        return self.second_phase and self.settings.attends

    @property
    def reads_corpus(self) -> bool:
        """Whether a corpus index changes its scores."""
        ready = self.second_phase or not self.settings.attends_to_corpus
        return ready and self.settings.corpus_mentions > 0

    @cached_property
    def chain(self) -> tuple[np.ndarray, Moves]:
        """As `CRF.tables`, with the learnt scores added to the legal moves."""
        edges, transitions = self.weights["crf.edges"], self.weights["crf.transitions"]
        at_edges, cells, at_gaps = weight_layout(len(edges), self.shape.lean)
        moves = legal_moves(len(edges), self.shape.lean).plus(at_gaps * transitions.ravel()[cells])
        return (at_edges * edges).sum(2), moves

    def scorer(self, words: WordResources) -> Scorer:
        """What scores batches with these weights. It has a cache of words, so keep it."""
        return CompiledScorer(self._compiled, words, self.attends)

    def describe(self, words: Words, ids: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """As `Tagger.describe`, for the sentences that `bounds` divides the tokens into."""
        return self._compiled.describe(words, ids, (bounds[:-1], bounds[1:], bounds))

    def without_projection(self, columns: int) -> tuple[Self, np.ndarray]:
        """A copy that reads the first `columns` of a word's vector already projected, and the
        (columns, word width) matrix that projects them."""
        name, width = f"{_WORDS}.projection.weight", self.settings.word_width
        own, rest = np.hsplit(self.weights[name], [columns])
        weights = self.weights | {name: np.hstack([np.eye(width, dtype=np.float32), rest])}
        shape = self.shape._replace(vector_width=self.shape.vector_width - columns + width)
        return replace(self, shape=shape, weights=weights), own.T

    def to_dict(self) -> dict[str, Any]:
        """All but the settings, which are in the pipeline's config."""
        return {
            "shape": self.shape._asdict(),
            "second_phase": self.second_phase,
            "possible": self.possible,
            "weights": self.weights,
        }

    @staticmethod
    def from_dict(data: dict[str, Any], settings: NetworkSettings) -> "Network":
        """The inverse of `to_dict`. It does not check that the settings fit."""
        if any(name.startswith("upper.attentions.corpus.") for name in data["weights"]):
            settings = settings.changed(corpus_vote=0.0)  # A config of format 1 does not say.
        shape = Shape(**data["shape"])
        return Network(
            settings, shape, data["weights"], data["second_phase"], data["possible"].copy()
        )

    def check_settings(self) -> None:
        """Refuse settings that would give the stock network other layers than its weights have."""
        for names, (module, shape) in _expected_shapes(self.settings, self.shape).items():
            found = self.weights[module].shape[-len(shape) :] if module in self.weights else None
            if found != (shape if all(shape) else None):
                raise InputError(
                    "The saved reliable_ner weights do not fit the model settings in the config. "
                    f"Give {names} the values that the weights were trained with."
                )

    @cached_property
    def _compiled(self) -> CompiledTagger:
        return CompiledTagger(self.weights, self.settings, self.shape, self.possible)


def _expected_shapes(s: NetworkSettings, shape: Shape) -> dict[str, tuple[str, tuple[int, ...]]]:
    """By the settings that decide it, a weight's name and its last sizes. With a size of 0, there
    is no such weight."""
    word, hidden, signals = s.word_width, s.hidden_width, N_SIGNALS * s.signals
    table = s.table_rows + 1, word if s.tune_vectors else s.table_width
    characters = {"reliability": word + s.char_width, "rei": word, "none": s.char_width}
    filters, gated = [*s.char_filter_widths, 0], s.word_gate == "reliability"
    context = (hidden + signals * (s.context_window + 1)) * s.context_gates
    return {
        "table_rows, table_width and tune_vectors": (f"{_WORDS}.table.weight", table),
        "word_width": (
            f"{_WORDS}.projection.weight",
            (word, max(shape.vector_width + s.table_width * (not s.tune_vectors), 1)),
        ),
        "word_gate and signals": (f"{_WORDS}.gate.gates.weight", ((2 * word + signals) * gated,)),
        "word_gate": (f"{_WORDS}.gate.gate.weight", (word * (s.word_gate == "rei"),)),
        "char_width and char_filters": (
            f"{_WORDS}.characters.projection.weight",
            (characters[s.word_gate], s.char_filters * len(s.char_filter_widths)),
        ),
        "char_embedding_width": (
            f"{_WORDS}.characters.embedding.weight",
            (s.char_embedding_width * bool(s.char_filters),),
        ),
        **{
            f"char_filter_widths[{n}]": (
                f"{_WORDS}.characters.filters.{n}.weight",
                (s.char_filters, size * s.char_embedding_width),
            )
            for n, size in enumerate(filters)
        },
        "spelling_features": (f"{_WORDS}.spelling.bias", (FEATURE_WIDTH * s.spelling_features,)),
        "label_counts": (f"{_WORDS}.label_weight", (FEATURE_WIDTH * s.label_counts,)),
        "hidden_width": ("output.weight", (2 * hidden,)),
        "context_gates and context_window": ("encoder.context.gate_weight", (context, 2 * hidden)),
        "direct_scores": ("direct.weight", (shape.tok2vec_width * s.direct_scores,)),
        "evidence_width": ("upper.narrow.bias", (s.evidence_width * s.attends,)),
        "upper_width": ("upper.lstm.bias", (4 * s.upper_width * s.attends,)),
        **{
            f"{level}_mentions": (
                f"upper.attentions.{level}.energy.weight",
                (s.state_width * (level in s.attention_levels),),
            )
            for level in ("document", "corpus")
        },
    }
