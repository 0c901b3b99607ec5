"""The stock network's arithmetic for tagging on a CPU, with NumPy and the compiled kernels.

The torch modules in `nn/` give the equations and the weights' names, and the tests hold this
to them.
"""

from typing import NamedTuple

import numpy as np

from ..sizes import OWN_ROW_SHARE, NetworkSettings, Shape
from ..words.inputs import N_SIGNALS, Words
from .machine import LANES
from .matrices import Affine, aligned, kernels, packed, squashed, widened

Bounds = tuple[np.ndarray, np.ndarray, np.ndarray]  # see `Windows`
Weights = dict[str, np.ndarray]  # named as in `Tagger.state_dict`


class Evidence(NamedTuple):
    """What one level gives the tokens that attend at it."""

    tokens: np.ndarray  # (queries,)
    values: np.ndarray  # (queries, state width)


class CompiledTagger:
    """The weights of a `Tagger`, laid out for the kernels."""

    def __init__(
        self, weights: Weights, settings: NetworkSettings, shape: Shape, possible: np.ndarray
    ) -> None:
        self._shape, self._possible, self._votes = shape, possible, settings.votes
        self._words = _CompiledWords(_under(weights, "encoder.words"), settings)
        lstm, width = _under(weights, "encoder.lstm"), settings.hidden_width
        self._from_tok2vec = weights.get("encoder.from_tok2vec.1.weight")
        self._projected = 2 * width if shape.tok2vec_width else 0
        own = len(lstm["input_weight"]) - self._projected - shape.marks
        weight = widened(lstm["input_weight"][:own], width).reshape(own, -1)
        self._project = Affine(weight, widened(lstm["bias"], width).ravel())
        self.word_width = own + N_SIGNALS
        self._recurrent = _recurrent(lstm["recurrent_weight"], lstm["input_weight"][own:])
        self._context = self._gates = self._recurrent[:, :0].copy()
        signals = N_SIGNALS * (settings.signals and settings.context_gates)
        self._signals = signals, 1 + settings.context_window
        if context := _under(weights, "encoder.context"):
            self._context = packed(
                widened(context["context_weight"], width, 1), context["context_bias"][:, 0]
            )
            first, rest = np.split(widened(context["gate_weight"], width), [width], axis=1)
            self._gates = packed(
                np.hstack([widened(first, width, 1), rest]),
                widened(context["gate_bias"][:, 0], width),
            )
        output, direct = _under(weights, "output"), _under(weights, "direct")
        self._output = Affine(widened(_tag_rows(output), width).T, output["bias"])
        self._direct = (_tag_rows(direct).T, direct["bias"]) if direct else None
        self._marks = Affine(weights["mark_weight"]) if "mark_weight" in weights else None
        self._terms = weights.get("term_weight")
        upper = _under(weights, "upper")
        self.upper = CompiledUpper(upper, settings, possible) if upper else None

    def describe(self, words: Words, ids: np.ndarray, windows: Bounds) -> np.ndarray:
        """As `Tagger.describe`, for tokens that have no marks."""
        marks = np.zeros((len(ids), self._shape.marks), dtype=np.float32)
        hidden, scores = self.first_phase(self.encode_words(words), ids, marks, None, windows)
        if self.upper is None or self._votes:
            return _probabilities(scores, self._possible)
        return self.upper.describe(hidden, scores)

    def encode_words(self, words: Words) -> np.ndarray:
        """(words, word width): each word's representation out of context, and then its signals."""
        return np.concatenate([*self._words(words), words.signals], axis=1)

    def first_phase(
        self,
        words: np.ndarray,
        rows: np.ndarray,
        marks: np.ndarray,
        tok2vec: np.ndarray | None,
        windows: Bounds,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The own tokens' hidden states and scores. `words` is from `encode_words`, and the next
        three arguments have a row for each token."""
        table = aligned(len(words), self._project.columns + LANES)
        self._project(words[:, :-N_SIGNALS], table)
        table[:, -LANES : N_SIGNALS - LANES] = words[:, -N_SIGNALS:]
        inputs, own = marks, slice(windows[2][0], windows[2][-1])
        if self._from_tok2vec is not None:
            projected = np.zeros((len(rows), self._projected), dtype=np.float32)
            if tok2vec is not None:
                centred = tok2vec - tok2vec.mean(axis=1, keepdims=True)
                normed = centred / np.sqrt(centred.var(axis=1, keepdims=True) + 1e-5)
                projected = normed @ self._from_tok2vec.T
            inputs = np.hstack([projected, marks])
        weights = self._recurrent, self._context, self._gates
        hidden = kernels().read(table, rows, inputs, windows, *weights, *self._signals)
        scores, marks = self._output(hidden), marks[own]
        if self._direct is not None and tok2vec is not None:
            scores = scores + tok2vec[own] @ self._direct[0] + self._direct[1]
        if self._terms is not None:
            marks, terms = np.hsplit(marks, [-len(self._terms)])
            added = terms[..., None] * self._terms
            scores[:, self._terms.shape[1] :] += added.reshape(len(marks), -1)
        if self._marks is not None:
            scores = scores + self._marks(marks)
        return hidden, scores


class CompiledUpper:
    """The weights of a `SecondPhase`, laid out for the kernels."""

    def __init__(self, weights: Weights, settings: NetworkSettings, possible: np.ndarray) -> None:
        self._hidden_width, self._possible = settings.hidden_width, possible
        self.width = width = settings.state_width
        self._narrow = None
        if settings.evidence_width:
            weight = widened(weights["narrow.weight"], settings.hidden_width).T
            self._narrow = Affine(weight, weights["narrow.bias"]), Affine(weights["tag_weight"])
        self.attentions = {
            level: _CompiledAttention(_under(weights, f"attentions.{level}"))
            for level in settings.attention_levels
        }
        self._recurrent, weight = None, _tag_rows(_under(weights, "output")).T
        self._output = Affine(weight[:width])
        self._bias = np.zeros(weight.shape[1], dtype=np.float32)
        if lstm := _under(weights, "lstm"):
            inputs, size = lstm["input_weight"], settings.upper_width
            self._recurrent = _recurrent(lstm["recurrent_weight"], inputs[:width])
            self._output = Affine(widened(weight, size, 0))
            self._bias = widened(lstm["bias"], size).ravel()
            weight = widened(inputs, size).reshape(len(inputs), -1)
        parts = np.split(weight, len(weight) // width)[1:]
        self._from_level = dict(zip(self.attentions, map(Affine, parts), strict=True))

    def describe(self, hidden: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """As `SecondPhase.describe`, from the first phase's scores."""
        if self._narrow is None:
            return narrowed(hidden, self._hidden_width)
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

    def __init__(self, weights: Weights) -> None:
        self._from_state, self._from_mention, self._from_summary = (
            _linear(weights, f"from_{name}") for name in ("state", "mention", "summary")
        )
        self._energy = weights["energy.weight"][0]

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
    """Of a `WordEncoder`."""

    def __init__(self, weights: Weights, settings: NetworkSettings) -> None:
        self._settings, self._table = settings, weights["table.weight"]
        self._projection = _linear(weights, "projection")
        layers = {"reliability": ["gates"], "rei": ["hidden", "gate"], "none": []}
        self._gate = [_linear(weights, f"gate.{name}") for name in layers[settings.word_gate]]
        self._characters = None
        if cnn := _under(weights, "characters"):
            responses = _responses(cnn, len(settings.char_filter_widths))
            self._characters = responses, _linear(cnn, "projection")
        self._spelling = _linear(weights, "spelling") if settings.spelling_features else None
        weight = weights.get("label_weight")
        self._labels = None if weight is None else Affine(weight.reshape(-1, weight.shape[2]))

    def __call__(self, words: Words) -> list[np.ndarray]:
        settings, word = self._settings, self._table[words.table_rows]
        if not settings.tune_vectors:
            word = self._projection(np.concatenate([words.vectors, word], axis=1))
        elif words.vectors.shape[1]:
            word = word + self._projection(words.vectors)
        parts, width = [word], word.shape[1]
        if self._characters is not None:
            responses, projection = self._characters
            pooled = kernels().pool(responses, words.char_windows, words.char_offsets)
            filters = settings.char_filters * len(settings.char_filter_widths)
            characters = projection(squashed(pooled)[:, :filters])
            characters = np.maximum(characters, np.float32(0.01) * characters)
            if self._gate:
                alternative, characters = characters[:, :width], characters[:, width:]
                parts[0] = self._mix(word, alternative, words.signals)
            parts.append(characters)
        features = []
        if self._spelling is not None:
            features.append(self._spelling(words.spelling))
        if self._labels is not None:
            features.append(self._labels(words.label_shares.reshape(len(word), -1)))
        if features:
            parts.append(squashed(sum(features[1:], features[0])))
        return parts

    def _mix(self, word: np.ndarray, characters: np.ndarray, signals: np.ndarray) -> np.ndarray:
        if self._settings.word_gate == "rei":
            hidden = squashed(self._gate[0](np.concatenate([word, characters], axis=1)))
            return characters + squashed(self._gate[1](hidden), logistic=True) * (word - characters)
        inputs = np.concatenate([word, characters, *[signals] * self._settings.signals], axis=1)
        gates, width = squashed(self._gate[0](inputs), logistic=True), word.shape[1]
        return gates[:, :width] * word + gates[:, width:] * characters


def narrowed(hidden: np.ndarray, width: int) -> np.ndarray:
    """A BiLSTM's states without the zeros that fill each direction's lanes."""
    return hidden.reshape(len(hidden), 2, -1)[..., :width].reshape(len(hidden), -1)


def _under(weights: Weights, module: str) -> Weights:
    """One torch module's weights, by their names inside it."""
    prefix = f"{module}."
    return {n.removeprefix(prefix): value for n, value in weights.items() if n.startswith(prefix)}


def _linear(weights: Weights, module: str) -> Affine:
    return Affine(weights[f"{module}.weight"].T, weights.get(f"{module}.bias"))


def _tag_rows(head: Weights) -> np.ndarray:
    """As `TagScores.rows`."""
    if "label" not in head:
        return head["weight"]
    outside, own = np.split(head["weight"], [head["place"].shape[1]])
    shared = (head["label"] + head["place"]).reshape(own.shape)
    return np.vstack([outside, OWN_ROW_SHARE * own + shared])


def _probabilities(scores: np.ndarray, possible: np.ndarray) -> np.ndarray:
    """The softmax of each layer's tags."""
    return kernels().softmax(np.ascontiguousarray(scores), possible)


def _responses(cnn: Weights, layers: int) -> np.ndarray:
    """(character, place in a window, filters): what each adds to each filter's response."""
    embedding, filters = (
        cnn["embedding.weight"],
        [_under(cnn, f"filters.{n}") for n in range(layers)],
    )
    widest = max(each["weight"].shape[1] for each in filters)
    weight = np.vstack(
        [
            np.pad(each["weight"], ((0, 0), (0, widest - each["weight"].shape[1])))
            for each in filters
        ]
    )
    responses = np.tensordot(
        embedding, weight.T.reshape(-1, embedding.shape[1], len(weight)), (1, 1)
    )
    responses[:, 0] += np.concatenate([each["bias"] for each in filters])
    return np.ascontiguousarray(widened(responses, len(weight)))


def _recurrent(recurrent: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """One matrix a direction, for the state followed by the (inputs, 2, gates) that vary."""
    width = recurrent.shape[1]
    return packed(widened(np.hstack([widened(recurrent, width, 1), inputs.swapaxes(0, 1)]), width))
