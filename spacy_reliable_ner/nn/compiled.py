"""A `Tagger`'s arithmetic for tagging on a CPU, with NumPy and the compiled kernels.

The torch modules give the equations, and the tests hold this to them.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .characters import CharacterCNN
from .gates import ReiGate, ReliabilityGates
from .inputs import N_SIGNALS, Words
from .machine import LANES
from .matrices import Affine, aligned, kernels, packed, squashed, widened
from .tagger import Tagger
from .threads import one_thread
from .upper import SecondPhase
from .words import WordEncoder

Bounds = tuple[np.ndarray, np.ndarray, np.ndarray]  # see `Windows`


class Evidence(NamedTuple):
    """What one level gives the tokens that attend at it."""

    tokens: np.ndarray  # (queries,)
    values: np.ndarray  # (queries, state width)


def runs_compiled(network: Tagger) -> bool:
    """Only the stock network has a compiled twin."""
    return type(network) is Tagger and network.device.type == "cpu" and not network.mixes_precision


class CompiledTagger:
    """It copies the weights, so it does not follow a network that goes on learning."""

    @torch.no_grad()
    def __init__(self, network: Tagger) -> None:
        encoder, settings = network.encoder, network.settings
        self._network, self._words = network, _CompiledWords(encoder.words)
        lstm, width, own = encoder.lstm, settings.hidden_width, encoder.words.width
        weight = widened(lstm.input_weight, width)
        self._project = Affine(weight[:own].flatten(1), widened(lstm.bias, width).flatten())
        self.table_width = weight[0].numel() + LANES
        self._recurrent = _recurrent(lstm.recurrent_weight, lstm.input_weight[own:])
        self._context = self._gates = self._recurrent[:, :0].copy()
        self._signals = (
            N_SIGNALS * (settings.signals and settings.context_gates),
            1 + settings.context_window,
        )
        if (context := encoder.context) is not None:
            self._context = packed(
                widened(context.context_weight, width, dim=1), context.context_bias[:, 0]
            )
            first, rest = widened(context.gate_weight, width).tensor_split([width], dim=1)
            self._gates = packed(
                torch.cat([widened(first, width, dim=1), rest], dim=1),
                widened(context.gate_bias[:, 0], width),
            )
        self._output = Affine(widened(network.output.rows(), width).T, network.output.bias)
        self._marks = None if network.mark_weight is None else Affine(network.mark_weight)
        self._terms = None if network.term_weight is None else network.term_weight.numpy().copy()
        self.upper = None
        if network.upper is not None:
            self.upper = CompiledUpper(network.upper, width, network.possible)

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledTagger, (self._network,)

    def describe(self, words: Words, ids: np.ndarray, windows: Bounds) -> np.ndarray:
        """As `Tagger.describe`, for tokens that have no marks."""
        self.describe_words(words, table := aligned(len(words.signals), self.table_width))
        marks = np.zeros((len(ids), self._network.shape.marks), dtype=np.float32)
        hidden, scores = self.first_phase(table, ids, marks, None, windows)
        if self.upper is None or self._network.votes:
            return _probabilities(scores, self._network.possible)
        return self.upper.describe(hidden, scores)

    def describe_words(self, words: Words, out: np.ndarray) -> None:
        """Fill (words, table width) with all that the sentence encoder needs of each word."""
        self._project(self._words(words), out)
        out[:, -LANES : N_SIGNALS - LANES] = words.signals.numpy()

    def first_phase(
        self,
        table: np.ndarray,
        rows: np.ndarray,
        marks: np.ndarray,
        tok2vec: Tensor | None,
        windows: Bounds,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The own tokens' hidden states and scores. Other arguments have a row for each token."""
        encoder, inputs = self._network.encoder, marks
        if encoder.from_tok2vec is not None:
            projected = np.zeros((len(rows), encoder.projected_width), dtype=np.float32)
            if tok2vec is not None:
                with one_thread():
                    projected = encoder.from_tok2vec(tok2vec).detach().numpy()
            inputs = np.hstack([projected, marks])
        weights = self._recurrent, self._context, self._gates
        hidden = kernels().read(table, rows, inputs, windows, *weights, *self._signals)
        scores = self._output(hidden)
        marks = marks[windows[2][0] : windows[2][-1]]
        if (direct := self._network.direct) is not None and tok2vec is not None:
            with one_thread():
                scores = scores + direct(tok2vec[windows[2][0] : windows[2][-1]]).detach().numpy()
        if self._terms is not None:
            marks, terms = np.hsplit(marks, [-len(self._terms)])
            scores[:, self._terms.shape[1] :] += (terms[..., None] * self._terms).reshape(
                len(marks), -1
            )
        if self._marks is not None:
            scores = scores + self._marks(marks)
        return hidden, scores


class CompiledUpper:
    def __init__(self, upper: SecondPhase, hidden_width: int, possible: np.ndarray) -> None:
        self._hidden_width, self._possible, self.width = hidden_width, possible, upper.width
        self._narrow = None
        if upper.narrow is not None and upper.tag_weight is not None:
            weight = widened(upper.narrow.weight, hidden_width).T
            self._narrow = Affine(weight, upper.narrow.bias), Affine(upper.tag_weight)
        self.attentions = {
            name: _CompiledAttention(each) for name, each in upper.attentions.items()
        }
        self._recurrent, weight = None, upper.output.rows().T
        self._output = Affine(weight[: upper.width])
        self._bias = np.zeros(weight.shape[1], dtype=np.float32)
        if (lstm := upper.lstm) is not None:
            self._recurrent = _recurrent(lstm.recurrent_weight, lstm.input_weight[: upper.width])
            self._output = Affine(widened(weight, lstm.width, dim=0))
            self._bias = widened(lstm.bias, lstm.width).flatten().detach().numpy().copy()
            weight = widened(lstm.input_weight, lstm.width).flatten(1)
        parts = weight.split(upper.width)[1:]
        self._from_level = dict(zip(upper.attentions, map(Affine, parts), strict=True))

    def describe(self, hidden: np.ndarray, scores: np.ndarray) -> np.ndarray:
        if self._narrow is None:
            halves = hidden.reshape(len(hidden), 2, -1)[..., : self._hidden_width]
            return halves.reshape(len(hidden), -1)
        return squashed(
            self._narrow[0](hidden) + self._narrow[1](_probabilities(scores, self._possible))
        )

    def correction(
        self, states: np.ndarray, evidence: dict[str, Evidence], windows: Bounds
    ) -> np.ndarray:
        """(own tokens, tags). Only the tokens that have evidence pay for its projection."""
        rows = np.zeros(len(states), dtype=np.int64)
        for tokens, _ in evidence.values():
            rows[tokens] = 1
        rows *= rows.cumsum()
        table = self._bias[None].repeat(1 + rows.max(), axis=0)
        for level, (tokens, values) in evidence.items():
            table[rows[tokens]] += self._from_level[level](values)
        if self._recurrent is None:
            return (self._output(states) + table[rows])[windows[2][0] : windows[2][-1]]
        weights = self._recurrent, *[self._recurrent[:, :0].copy()] * 2
        return self._output(kernels().read(table, rows, states, windows, *weights, 0, 0))


class _CompiledAttention:
    """Of a `GatedAttention`."""

    def __init__(self, layer: Any) -> None:
        parts = layer.from_state, layer.from_mention, layer.from_summary
        self._from_state, self._from_mention, self._from_summary = map(Affine.of, parts)
        self._energy = layer.energy.weight[0].detach().numpy().copy()

    def __call__(
        self, state: np.ndarray, mentions: np.ndarray, mask: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gated evidence and the weights."""
        count, width = state.shape
        own = self._from_state(state).reshape(count, 4, width)
        keys = self._from_mention(mentions.reshape(-1, width)).reshape(mentions.shape)
        energies = np.einsum("qmw,w->mq", squashed(keys + own[:, :1]), self._energy)
        energies[~mask.T] = -np.inf
        weights = np.exp(energies - energies.max(axis=0))
        weights = (weights / weights.sum(axis=0)).T
        summary = self._from_summary(np.einsum("qm,qmw->qw", weights, mentions))
        summary = summary.reshape(count, 3, width)
        gates = squashed(own[:, 1:3] + summary[:, :2], logistic=True)
        update = squashed(own[:, 3] + gates[:, 1] * summary[:, 2])
        return update + gates[:, 0] * (state - update), weights


class _CompiledWords:
    def __init__(self, words: WordEncoder) -> None:
        self._settings, self._table = words.settings, words.table.weight.detach().numpy().copy()
        self._projection, self._gate = Affine.of(words.projection), []
        if isinstance(words.gate, ReliabilityGates):
            self._gate = [Affine.of(words.gate.gates)]
        elif isinstance(words.gate, ReiGate):
            self._gate = [Affine.of(words.gate.hidden), Affine.of(words.gate.gate)]
        self._characters = None
        if (cnn := words.characters) is not None:
            self._characters = _responses(cnn), Affine.of(cnn.projection)
        self._spelling = None if words.spelling is None else Affine.of(words.spelling)
        weight = words.label_weight
        self._labels = None if weight is None else Affine(weight.flatten(0, 1))

    def __call__(self, words: Words) -> np.ndarray:
        settings, vectors = self._settings, words.vectors.numpy()
        word = self._table[words.table_rows.numpy()]
        if not settings.tune_vectors:
            word = self._projection(np.concatenate([vectors, word], axis=1))
        elif vectors.shape[1]:
            word = word + self._projection(vectors)
        parts, width = [word], word.shape[1]
        if self._characters is not None:
            responses, projection = self._characters
            pooled = kernels().pool(
                responses, words.char_windows.numpy(), words.char_offsets.numpy()
            )
            filters = settings.char_filters * len(settings.char_filter_widths)
            characters = projection(squashed(pooled)[:, :filters])
            characters = np.maximum(characters, np.float32(0.01) * characters)
            if self._gate:
                alternative, characters = characters[:, :width], characters[:, width:]
                parts[0] = self._mix(word, alternative, words.signals.numpy())
            parts.append(characters)
        features = []
        if self._spelling is not None:
            features.append(self._spelling(words.spelling.numpy()))
        if self._labels is not None:
            features.append(self._labels(words.label_shares.numpy().reshape(len(word), -1)))
        if features:
            parts.append(squashed(sum(features[1:], features[0])))
        return np.concatenate(parts, axis=1)

    def _mix(self, word: np.ndarray, characters: np.ndarray, signals: np.ndarray) -> np.ndarray:
        if self._settings.word_gate == "rei":
            hidden = squashed(self._gate[0](np.concatenate([word, characters], axis=1)))
            return characters + squashed(self._gate[1](hidden), logistic=True) * (word - characters)
        inputs = np.concatenate([word, characters, *[signals] * self._settings.signals], axis=1)
        gates, width = squashed(self._gate[0](inputs), logistic=True), word.shape[1]
        return gates[:, :width] * word + gates[:, width:] * characters


def _probabilities(scores: np.ndarray, possible: np.ndarray) -> np.ndarray:
    """The softmax of each layer's tags. NumPy is slow along a short last axis."""
    by_tag = np.ascontiguousarray(scores.T).reshape(len(possible), -1)
    by_tag = np.where(possible[:, None], by_tag, -np.inf)
    by_tag = np.exp(by_tag - by_tag.max(axis=0))
    return (by_tag / by_tag.sum(axis=0)).reshape(-1, len(scores)).T


def _responses(cnn: CharacterCNN) -> np.ndarray:
    """(character, place in a window, filters): what each adds to each filter's response."""
    embedding = cnn.embedding.weight
    layers: list[Any] = list(cnn.filters)
    widest = max(layer.weight.shape[1] for layer in layers)
    weights = [
        torch.nn.functional.pad(each.weight, (0, widest - each.in_features)) for each in layers
    ]
    weight = torch.cat(weights).unflatten(1, (-1, embedding.shape[1]))
    responses = torch.einsum("ce,fpe->cpf", embedding, weight)
    responses[:, 0] += torch.cat([layer.bias for layer in layers])
    return widened(responses, len(weight)).contiguous().numpy()


def _recurrent(recurrent: Tensor, inputs: Tensor) -> np.ndarray:
    """One matrix a direction, for the state followed by the (inputs, 2, gates) that vary."""
    width = recurrent.shape[1]
    joined = torch.cat([widened(recurrent, width, dim=1), inputs.transpose(0, 1)], dim=1)
    return packed(widened(joined, width))
