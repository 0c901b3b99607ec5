"""One BiLSTM of `default`'s size by each library that could run it. Run it on a quiet machine.

    pip install onnx onnxruntime
    python -m benchmarks.kernels

All of them project every token's input, which the tagger does once for each word. The libraries
that pad get batches of 32 sentences of like length. The quickest of the repeats counts.
"""

import time
import warnings

import numpy as np
import onnx
import onnxruntime
import torch
from torch.nn.utils.rnn import pack_sequence

from spacy_reliable_ner.nn import matrices

from . import common

INPUT, WIDTH, REPEATS = 171, 96, 7


def padded(lengths):
    lengths = sorted(lengths)
    return [
        torch.randn(max(own := lengths[n : n + 32]), len(own), INPUT)
        for n in range(0, len(lengths), 32)
    ]


def by_torch(lengths, way):
    layer = torch.nn.Sequential(torch.nn.LSTM(INPUT, WIDTH, bidirectional=True)).eval()
    if way == "int8":
        with warnings.catch_warnings(action="ignore"):
            layer = torch.ao.quantization.quantize_dynamic(layer)
    batches = padded(lengths)
    if way != "padded":
        batches = [pack_sequence([torch.randn(n, INPUT) for n in lengths], enforce_sorted=False)]
    return torch.no_grad()(lambda: list(map(layer, batches)))


def by_onnx(lengths):
    helper, options = onnx.helper, onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    weights = [
        onnx.numpy_helper.from_array(0.1 * torch.randn(2, 4 * WIDTH, size).numpy(), name)
        for name, size in (("W", INPUT), ("R", WIDTH))
    ]
    node = helper.make_node("LSTM", "XWR", "Y", hidden_size=WIDTH, direction="bidirectional")
    ends = ([helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)] for name in "XY")
    graph = helper.make_graph([node], "lstm", *ends, weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    session, batches = (
        onnxruntime.InferenceSession(model.SerializeToString(), options),
        padded(lengths),
    )
    return lambda: [session.run(None, {"X": batch.numpy()}) for batch in batches]


def by_numba(lengths, exact):
    bounds = np.cumsum([0, *lengths])
    weights = matrices.packed(0.1 * torch.randn(2, WIDTH + INPUT, 4 * WIDTH), exact=exact)
    table, rows = np.zeros((1, 8 * WIDTH), "f"), np.zeros(bounds[-1], int)
    inputs, none = torch.randn(bounds[-1], INPUT).numpy(), weights[:, :0].copy()
    windows = bounds[:-1], bounds[1:], bounds
    return lambda: matrices.kernels().read(table, rows, inputs, windows, weights, none, none, 0, 0)


WAYS = {
    "torch, packed": lambda lengths: by_torch(lengths, "packed"),
    "torch with oneDNN, padded": lambda lengths: by_torch(lengths, "padded"),
    "torch, int8": lambda lengths: by_torch(lengths, "int8"),
    "ONNX Runtime, padded": by_onnx,
    "numba, float32": lambda lengths: by_numba(lengths, True),
    "numba, 16-bit integers": lambda lengths: by_numba(lengths, False),
}


def microseconds(run, words):
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e6 * min(times) / words


def main():
    torch.set_num_threads(1)
    lengths = [min(len(s), 80) for doc in common.gold("nl", "dev") for s in doc.sents][:600]
    cases = {"documents": lengths, "sentence": [14]}
    results = {
        name: {case: microseconds(make(own), sum(own)) for case, own in cases.items()}
        for name, make in WAYS.items()
    }
    print(results)
    common.save_result("kernels", {"microseconds_a_word": results})


if __name__ == "__main__":
    main()
