"""Each layer against its paper's equations, written out one token at a time."""

import itertools

import numpy as np
import pytest
import torch
from torch import sigmoid, tanh
from torch.testing import assert_close

from spacy_reliable_ner.core.nn.attention import GatedAttention
from spacy_reliable_ner.core.nn.characters import CharacterCNN
from spacy_reliable_ner.core.nn.context import ContextGates
from spacy_reliable_ner.core.nn.functions import dropout
from spacy_reliable_ner.core.nn.gates import ReiGate, ReliabilityGates
from spacy_reliable_ner.core.nn.lstm import BiLSTM, unpack
from spacy_reliable_ner.core.text.windows import make_windows
from spacy_reliable_ner.core.training.chunks import pack_windows
from spacy_reliable_ner.core.words.characters import Characters

STARTS = np.cumsum([0, 3, 1, 7, 2, 7])


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def reference_lstm(lstm):
    reference = torch.nn.LSTM(5, lstm.width, bidirectional=True)
    weights = {}
    for direction, suffix in enumerate(["", "_reverse"]):
        weights[f"weight_ih_l0{suffix}"] = lstm.input_weight[:, direction].T
        weights[f"weight_hh_l0{suffix}"] = lstm.recurrent_weight[direction].T
        weights[f"bias_ih_l0{suffix}"] = lstm.bias[direction]
        weights[f"bias_hh_l0{suffix}"] = torch.zeros(4 * lstm.width)
    return lambda inputs: torch.func.functional_call(reference, weights, inputs)[0]


@pytest.mark.parametrize(("method", "width"), [("forward", 4), ("forward", 32), ("by_torch", 4)])
@pytest.mark.parametrize("starts", [STARTS, np.array([0, 1]), np.array([0, 2, 61, 63])])
def test_lstm_equals_torch_with_gradients(starts, method, width):
    lstm = BiLSTM(input_width=5, width=width)
    torch.nn.init.normal_(lstm.bias)
    words = torch.randn(6, 5, requires_grad=True)
    word_ids = torch.randint(6, (starts[-1],))
    windows = make_windows(starts, 8)
    layout = pack_windows(windows)
    ours = unpack(getattr(lstm, method)(words, word_ids[layout.source], layout), layout)
    run = reference_lstm(lstm)
    theirs = torch.cat(
        [
            run(words[word_ids[start:end]])[first - start : last - start]
            for start, end, first, last in zip(*windows, windows.own[1:], strict=False)
        ]
    )
    assert_close(ours, theirs)
    direction, inputs = torch.randn_like(ours), [words, *lstm.parameters()]
    assert_close(
        torch.autograd.grad(ours, inputs, direction), torch.autograd.grad(theirs, inputs, direction)
    )


def test_character_cnn():
    cnn = CharacterCNN(embedding_width=3, filters=4, filter_widths=[2, 3, 4], width=5)
    words = ["a", "Quorvex", "of"]
    ours = cnn(*map(torch.from_numpy, Characters(words, 4).windows([])))
    for word, got in zip(words, ours, strict=True):
        embedded = cnn.embedding(torch.tensor([1, *map(ord, word), 2, 0, 0]))
        pooled = [
            torch.stack(
                [tanh(layer(embedded[n : n + size].flatten())) for n in range(len(word) + 1)]
            ).amax(0)
            for size, layer in zip([2, 3, 4], cnn.filters, strict=True)
        ]
        assert_close(got, torch.nn.functional.leaky_relu(cnn.projection(torch.cat(pooled))))


@pytest.mark.parametrize("signals", [10, 0])
def test_reliability_gates(signals):
    layer = ReliabilityGates(width=4, signals=signals)
    inputs = torch.randn(3, 4), torch.randn(3, 4), torch.rand(3, signals)
    for x_w, x_c, x_r, *got in zip(*inputs, *layer(*inputs), strict=True):
        gates = []
        for weight, b in zip(layer.gates.weight.chunk(2), layer.gates.bias.chunk(2), strict=True):
            w_w, w_c, w_r = weight.split([4, 4, signals], dim=1)
            gates.append(sigmoid(w_w @ x_w + w_c @ x_c + w_r @ x_r + b))
        assert_close(got, [gates[0] * x_w + gates[1] * x_c, *gates])


def test_rei_gate():
    layer = ReiGate(width=4)
    inputs = torch.randn(3, 4), torch.randn(3, 4), torch.rand(3, 10)
    w_1, w_2 = layer.hidden.weight.chunk(2, dim=1)
    for x, m, _, *got in zip(*inputs, *layer(*inputs), strict=True):
        z = sigmoid(layer.gate.weight @ tanh(w_1 @ x + w_2 @ m))
        assert_close(got, [z * x + (1 - z) * m, z, 1 - z])


@pytest.mark.parametrize("n_signals", [10, 0])
def test_context_gates(n_signals):
    layer = ContextGates(width=4, signals=n_signals, window=3)
    layout = pack_windows(make_windows(STARTS, 80))
    hidden, signals = torch.randn(2, STARTS[-1], 4), torch.rand(STARTS[-1], n_signals)
    packed = torch.stack([hidden[d, layout.source[d]] for d in range(2)])
    ours = [unpack(part, layout) for part in layer(packed, signals[layout.source], layout)]
    for start, end in itertools.pairwise(STARTS):
        for i, (d, back) in itertools.product(range(start, end), enumerate([-1, 1])):
            before = hidden[d, i + back] if start <= i + back < end else torch.zeros(4)
            o = tanh(before @ layer.context_weight[d] + layer.context_bias[d, 0])
            near = [i + back * c for c in range(4)]
            x_r = [signals[j] if start <= j < end else torch.zeros(n_signals) for j in near]
            u_h, u_r = layer.gate_weight[d, :4], layer.gate_weight[d, 4:]
            g_h, g_o = sigmoid(o @ u_h + torch.cat(x_r) @ u_r + layer.gate_bias[d, 0]).chunk(2)
            got = [part[i].chunk(2)[d] for part in ours]
            assert_close(got, [g_h * hidden[d, i] + g_o * o, g_h, g_o, o])


def test_gated_attention():
    layer = GatedAttention(width=4)
    states, mentions, counts = torch.randn(3, 4), torch.randn(3, 5, 4), [5, 1, 3]
    ours, weights, share = layer(states, mentions, torch.arange(5) < torch.tensor(counts)[:, None])
    w_h, w_hr, w_hz, w_hg = layer.from_state.weight.chunk(4)
    w_sr, w_sz, w_sg = layer.from_summary.weight.chunk(3)
    b_r, b_z, b_g = layer.from_summary.bias.chunk(3)
    w_m, b_e, v = layer.from_mention.weight, layer.from_mention.bias, layer.energy.weight[0]
    for n, (h, count) in enumerate(zip(states, counts, strict=True)):
        seen = mentions[n, :count]
        alpha = torch.stack([v @ tanh(w_h @ h + w_m @ m + b_e) for m in seen]).softmax(0)
        summary = sum(a * m for a, m in zip(alpha, seen, strict=True))
        r = sigmoid(w_sr @ summary + w_hr @ h + b_r)
        z = sigmoid(w_sz @ summary + w_hz @ h + b_z)
        g = tanh(w_hg @ h + z * (w_sg @ summary + b_g))
        assert_close(ours[n], r * h + (1 - r) * g)
        assert_close(weights[n], torch.cat([alpha, torch.zeros(5 - count)]))
        assert_close(share[n], 1 - r)


def test_dropout_keeps_the_mean():
    dropped = dropout(torch.ones(100_000), 0.3)
    assert (dropped == 0).float().mean().item() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
