"""The network's loops on a CPU, compiled by numba.

Arrays are contiguous, and their rows are whole numbers of `LANES` wherever lanes are stored.
Matrices come from `matrices.packed`.
An LSTM's gates lie side by side: input, forget, candidate, output.
"""

from typing import Any

import numba
import numpy as np

from ..decoding.compiling import compiled
from .lanes import (
    add_product,
    filled,
    is_rounded,
    load,
    prefetch,
    spread,
    store,
    store_rounded,
    summed,
)
from .machine import INPUT_LIMIT, LANES

ROWS = 6  # are multiplied at once: their sums fill the sixteen registers of AVX2 but for four


@numba.njit(forceinline=True)
def _tanh(x: Any) -> Any:
    """A ratio of polynomials, fitted to be within 3e-7 of tanh."""
    x = max(min(x, 8.0), -8.0)
    s = x * x
    above = (((s * 1.52089373e-8 + 2.18795405e-5) * s + 3.57068864e-3) * s + 0.13443735) * s
    below = (((s * 8.51378322e-7 + 3.40979899e-4) * s + 2.61609911e-2) * s + 0.467770629) * s
    return (x * above + x) / (below + 1.0)


@numba.njit(forceinline=True)
def _sigmoid(x: Any) -> Any:
    return _tanh(x * 0.5) * 0.5 + 0.5


@compiled
def squash(values: np.ndarray, logistic: bool) -> np.ndarray:
    """The sigmoid or else the tanh of a flat array."""
    result, whole = np.empty(len(values) + LANES, np.float32), len(values) // LANES * LANES
    store(result, whole, 0.0)
    for n in range(whole, len(values)):
        result[n] = values[n]
    for n in range(0, len(values), LANES):
        x = load(values, n) if n < whole else load(result, n)
        store(result, n, _sigmoid(x) if logistic else _tanh(x))
    return result[: len(values)]


@compiled
def softmax(scores: np.ndarray, possible: np.ndarray) -> np.ndarray:
    """Of (tokens, tags * layers) scores, over each layer's `possible` tags."""
    result, layers = np.zeros(scores.shape, np.float32), scores.shape[1] // len(possible)
    for n in range(len(scores)):
        for layer in range(layers):
            peak, total = np.float32(-np.inf), np.float32(0)
            for tag in range(len(possible)):
                if possible[tag]:
                    peak = max(peak, scores[n, tag * layers + layer])
            for tag in range(len(possible)):
                below = scores[n, tag * layers + layer] - peak
                if possible[tag] and below > -17:  # Lower ones count for nothing in float32.
                    result[n, tag * layers + layer] = np.exp(below)
                    total += result[n, tag * layers + layer]
            for tag in range(len(possible)):
                result[n, tag * layers + layer] /= total
    return result


@numba.njit(forceinline=True)
def _round(block: np.ndarray, row: int) -> np.floating:
    """Make a row 16-bit integers, and return what a unit of them is worth."""
    size, peaks = block.shape[1] - LANES, filled(1e-30)
    at = row * block.shape[1]
    for j in range(at, at + size, LANES):
        peaks = max(peaks, max(load(block, j), 0.0 - load(block, j)))
    store(block, at + size, peaks)
    peak = np.float32(0)
    for j in range(LANES):
        peak = max(peak, block[row, size + j])
    for j in range(0, size, LANES):
        store_rounded(block, at + j // 2, load(block, at + j) * (INPUT_LIMIT / peak))
    return peak / INPUT_LIMIT


@numba.njit(forceinline=True)
def _finish(matrix: np.ndarray, at: int, sums: Any, unit: float) -> Any:
    return summed(matrix, sums) * (load(matrix, at + LANES) * unit) + load(matrix, at)


@compiled
def multiply(x: np.ndarray, first: int, count: int, matrix: np.ndarray, out: np.ndarray) -> None:
    """`out[:count] = x[first : first + count] @ matrix + bias`. Wider rows are cut."""
    groups, size, depth = len(matrix), matrix.shape[1] * LANES, matrix.shape[1] - 2
    width = min(x.shape[1], depth * (1 + is_rounded(matrix)))
    padded = -(-width // LANES) * LANES
    block = np.empty((ROWS, padded + LANES), np.float32)  # A row's last value is its unit.
    step = block.shape[1]
    for top in range(0, count, ROWS):
        rows = min(ROWS, count - top)
        for row in range(rows):
            store(block, row * step + padded - LANES, 0.0)
            for j in range(0, width - LANES + 1, LANES):
                store(block, row * step + j, load(x, (first + top + row) * x.shape[1] + j))
            for j in range(width - width % LANES, width):
                block[row, j] = x[first + top + row, j]
            block[row, -1] = _round(block, row) if is_rounded(matrix) else 1
        block[rows:] = 0
        if rows == 1:  # Sums that do not wait for each other must then come from several groups.
            for group in range(0, groups, 3):
                w0, w1, w2 = (
                    group * size,
                    min(group + 1, groups - 1) * size,
                    min(group + 2, groups - 1) * size,
                )
                a = b = c = filled(0)
                for k in range(depth):
                    value, at = spread(block, k), (2 + k) * LANES
                    a = add_product(matrix, a, value, load(matrix, w0 + at))
                    b = add_product(matrix, b, value, load(matrix, w1 + at))
                    c = add_product(matrix, c, value, load(matrix, w2 + at))
                for at, sums in ((w0, a), (w1, b), (w2, c)):
                    result = _finish(matrix, at, sums, block[0, -1])
                    store(out, top * out.shape[1] + at // size * LANES, result)
            continue
        for group in range(groups):
            a = b = c = d = e = f = filled(0)
            for k in range(depth):
                weights = load(matrix, group * size + (2 + k) * LANES)
                a = add_product(matrix, a, spread(block, k), weights)
                b = add_product(matrix, b, spread(block, step + k), weights)
                c = add_product(matrix, c, spread(block, 2 * step + k), weights)
                d = add_product(matrix, d, spread(block, 3 * step + k), weights)
                e = add_product(matrix, e, spread(block, 4 * step + k), weights)
                f = add_product(matrix, f, spread(block, 5 * step + k), weights)
            results = a, b, c, d, e, f
            for row in range(ROWS):
                if row < rows:
                    result = _finish(matrix, group * size, results[row], block[row, step - 1])
                    store(out, (top + row) * out.shape[1] + group * LANES, result)


@compiled
def pool(responses: np.ndarray, windows: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Each word's highest sum over one of its windows.

    responses: (character, place in a window, filters). See `Words` for the others.
    """
    _, places, width = responses.shape
    pooled = np.empty((len(offsets), width), np.float32)
    for word in range(len(offsets)):
        stop = offsets[word + 1] if word + 1 < len(offsets) else len(windows)
        for j in range(0, width, LANES):
            best = filled(-np.inf)
            for window in range(offsets[word], stop):
                total = filled(0)
                for place in range(places):
                    row = windows[window, place] * places + place
                    total = total + load(responses, row * width + j)
                best = max(best, total)
            store(pooled, word * width + j, best)
    return pooled


@numba.njit(forceinline=True)
def _gates(table: np.ndarray, at: int, products: np.ndarray, here: int, width: int) -> Any:
    return (
        _sigmoid(load(table, at) + load(products, here)),
        _sigmoid(load(table, at + width) + load(products, here + width)),
        _tanh(load(table, at + 2 * width) + load(products, here + 2 * width)),
        _sigmoid(load(table, at + 3 * width) + load(products, here + 3 * width)),
    )


@compiled
def read(
    table: np.ndarray,
    rows: np.ndarray,
    inputs: np.ndarray,
    windows: tuple[np.ndarray, np.ndarray, np.ndarray],
    weights: np.ndarray,
    context_weights: np.ndarray,
    gate_weights: np.ndarray,
    signals: int,
    remembered: int,
) -> np.ndarray:
    """A BiLSTM, and its context gates if they have weights: (own tokens, 2 * width).

    table[rows[token]]: the forward gates' share of the input, the backward's, and the signals,
    of which the gates read the last `remembered` tokens'.
    inputs: (tokens, any) the rest of the input, which `weights` takes after the state.
    Each of `ROWS` slots reads one window after another, so none waits for a longer one.
    """
    starts, ends, own = windows
    width, slots = weights.shape[1] * LANES // 4, min(ROWS, len(starts))
    gated, stride = gate_weights.size > 0, table.shape[1]
    top = np.int64(0)  # For a literal 0, numba would compile `multiply` once more.
    out = np.empty((own[-1] - own[0], 2 * width), np.float32)
    # Rows of: the state and the input; the context-only features and the last words' signals.
    states = np.zeros((slots, width + inputs.shape[1]), np.float32)
    contexts = np.zeros((slots, width + signals * remembered), np.float32)
    cells, mixing = np.zeros((slots, width), np.float32), np.zeros((slots, 2 * width), np.float32)
    products = np.zeros((slots, 4 * width), np.float32)
    window, left, tokens = (
        np.zeros(slots, np.int64),
        np.zeros(slots, np.int64),
        np.zeros(slots, np.int64),
    )
    for direction in range(2):
        weight, waiting, busy = weights[direction], 0, 0
        context_weight, gate_weight = context_weights[direction], gate_weights[direction]
        while busy or waiting < len(starts):
            for slot in range(slots):
                if not left[slot] and waiting < len(starts):
                    window[slot], left[slot] = waiting, ends[waiting] - starts[waiting]
                    waiting, busy = waiting + 1, busy + 1
                    states[slot], contexts[slot], cells[slot] = 0, 0, 0
                if left[slot]:
                    token = tokens[slot] = (
                        starts[window[slot]] + left[slot] - 1
                        if direction
                        else ends[window[slot]] - left[slot]
                    )
                    for j in range(0, 4 * width, LANES):  # A rare word's row is far away.
                        prefetch(table, rows[token] * stride + direction * 4 * width + j)
                    for n in range(inputs.shape[1]):
                        states[slot, width + n] = inputs[token, n]
                    for n in range(contexts.shape[1] - 1, width + signals - 1, -1):
                        contexts[slot, n] = contexts[slot, n - signals]
                    for n in range(signals):
                        contexts[slot, width + n] = table[rows[token], 8 * width + n]
            multiply(states, top, slots, weight, products)
            if gated:
                multiply(states, top, slots, context_weight, contexts)
                for slot in range(slots):
                    for j in range(
                        slot * contexts.shape[1], slot * contexts.shape[1] + width, LANES
                    ):
                        store(contexts, j, _tanh(load(contexts, j)))
                multiply(contexts, top, slots, gate_weight, mixing)
            for slot in range(slots):
                if not left[slot]:
                    continue
                token, left[slot] = tokens[slot], left[slot] - 1
                busy -= not left[slot]
                at, home = rows[token] * stride + direction * 4 * width, token - own[0]
                owned = own[window[slot]] <= token < own[window[slot] + 1]
                for j in range(0, width, LANES):
                    admit, forget, candidate, emit = _gates(
                        table, at + j, products, 4 * slot * width + j, width
                    )
                    cell = forget * load(cells, slot * width + j) + admit * candidate
                    state = emit * _tanh(cell)
                    store(cells, slot * width + j, cell)
                    store(states, slot * states.shape[1] + j, state)
                    if gated:
                        context = load(contexts, slot * contexts.shape[1] + j)
                        state = state * _sigmoid(load(mixing, 2 * slot * width + j))
                        state = state + context * _sigmoid(load(mixing, (2 * slot + 1) * width + j))
                    if owned:
                        store(out, (2 * home + direction) * width + j, state)
    return out


@compiled
def learn_forward(
    table: np.ndarray, rows: np.ndarray, offsets: np.ndarray, packed: np.ndarray, kept: np.ndarray
) -> None:
    """One direction of an LSTM over a `Packing`, whose element `n` reads `table[rows[n]]`.

    kept: (elements, 6 * width) gets the state, the cell and the four gates.
    """
    width = kept.shape[1] // 6
    products = np.zeros((offsets[1], 4 * width), np.float32)
    for step in range(len(offsets) - 1):
        size = offsets[step + 1] - offsets[step]
        if step:
            multiply(kept, offsets[step - 1], size, packed, products)
        for n in range(size):
            row = rows[offsets[step] + n]
            for j in range(0, width, LANES):
                gates = _gates(table, 4 * row * width + j, products, 4 * n * width + j, width)
                cell = gates[0] * gates[2]
                if step:
                    cell = cell + gates[1] * load(
                        kept, (6 * (offsets[step - 1] + n) + 1) * width + j
                    )
                for part, value in enumerate((gates[3] * _tanh(cell), cell, *gates)):
                    store(kept, (6 * (offsets[step] + n) + part) * width + j, value)


@compiled
def learn_backward(
    kept: np.ndarray, offsets: np.ndarray, transposed: np.ndarray, d_states: np.ndarray
) -> np.ndarray:
    """(elements, 4 * width): the gradient of the gates' inputs in `learn_forward`."""
    width = d_states.shape[1]
    d_gates = np.empty((len(kept), 4 * width), np.float32)
    # What the next step hands back. A sequence's row stays zero until its last step is reached.
    carried, d_cells = (
        np.zeros((offsets[1], width), np.float32),
        np.zeros((offsets[1], width), np.float32),
    )
    for step in range(len(offsets) - 2, -1, -1):
        size = offsets[step + 1] - offsets[step]
        for n in range(size):
            element = offsets[step] + n
            for j in range(0, width, LANES):
                at = 6 * element * width + j
                squashed = _tanh(load(kept, at + width))
                admit, forget = load(kept, at + 2 * width), load(kept, at + 3 * width)
                candidate, emit = load(kept, at + 4 * width), load(kept, at + 5 * width)
                before = filled(0)
                if step:
                    before = load(kept, (6 * (offsets[step - 1] + n) + 1) * width + j)
                d_state = load(d_states, element * width + j) + load(carried, n * width + j)
                d_cell = load(d_cells, n * width + j) + d_state * emit * (1.0 - squashed * squashed)
                store(d_cells, n * width + j, d_cell * forget)
                parts = (
                    d_cell * candidate * admit * (1.0 - admit),
                    d_cell * before * forget * (1.0 - forget),
                    d_cell * admit * (1.0 - candidate * candidate),
                    d_state * squashed * emit * (1.0 - emit),
                )
                for part, value in enumerate(parts):
                    store(d_gates, (4 * element + part) * width + j, value)
        if step:
            multiply(d_gates, offsets[step], size, transposed, carried)
    return d_gates
