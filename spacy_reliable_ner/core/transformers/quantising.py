"""Making the 8-bit pipeline from a fine-tuned float32 one, and comparing the two."""

import copy
import tempfile
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from spacy import util
from spacy.language import Language

from ...errors import InputError
from ..words.hub import tokenizer_rules
from . import serving

MAX_DISAGREEMENT = 0.05


def quantise_pipeline(nlp: Language, float32: str = "model-float32") -> Language:
    """A copy of a pipeline of the `transformer` preset, with the encoder in 8 bits inside its
    tagger. The two share a vocabulary. `float32` is the name under which `nlp` is saved."""
    name, transformer = _listening_tagger(nlp), nlp.get_pipe("transformer")
    layer = serving.build_quantised_encoder(float32)
    layer.shims[0] = quantise_encoder(transformer.model)  # type: ignore[attr-defined]

    left_out = ["transformer", "vocab"]
    small = util.load_model_from_config(nlp.config.copy(), vocab=nlp.vocab, exclude=left_out)
    small.from_bytes(nlp.to_bytes(exclude=left_out), exclude=left_out)
    model = small.get_pipe(name).model  # type: ignore[attr-defined]
    util.replace_model_node(model, model.get_ref("tok2vec"), layer)
    settings = {"@architectures": serving.ARCHITECTURE, "float32": float32}
    small.get_pipe_config(name)["model"]["tok2vec"] = settings
    serving.note_requirements(small, model)
    return small


def disagreement(nlp: Language, other: Language, texts: Sequence[str]) -> float:
    """1 minus the F1 of one pipeline's entities against the other's. Keep 8 bits if this is at
    most `MAX_DISAGREEMENT`. Text that they were not trained on is the stricter test."""
    first, second = (
        {
            (number, row["start"], row["end"], row["label"])
            for number, doc in enumerate(each.pipe(texts))
            for row in doc._.ner_confidence
        }
        for each in (nlp, other)
    )
    return len(first ^ second) / max(len(first) + len(second), 1)


def _listening_tagger(nlp: Language) -> str:
    transformer: Any = dict(nlp.pipeline).get("transformer")
    names = getattr(transformer, "listening_components", [])
    if len(names) == 1 and hasattr(transformer.model, "set_encoder"):
        listener = nlp.get_pipe_config(names[0])["model"].get("tok2vec") or {}
        if listener.get("pooling") == {"@layers": "reduce_mean.v1"}:
            return names[0]
    raise InputError(
        "Only the transformer preset's layout can be put in 8 bits: a `transformer` component "
        "with spacy_reliable_ner.Encoder.v1, and one listener that pools with reduce_mean.v1."
    )


class _States(torch.nn.Module):
    """The encoder for one unpadded window, which needs no attention mask."""

    def __init__(self, encoder: torch.nn.Module) -> None:
        super().__init__()
        self.encoder = copy.deepcopy(encoder).cpu()
        for layer in self.encoder.modules():
            if type(layer) is torch.nn.Linear:
                layer.forward = partial(_scaled_by_token, layer)  # type: ignore[method-assign]

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.encoder(input_ids=ids, return_dict=True).last_hidden_state


def _scaled_by_token(layer: torch.nn.Linear, rows: torch.Tensor) -> torch.Tensor:
    """The same product, of rows that each have a peak of 1. ONNX Runtime rounds a whole input on
    one scale, so a token with large values would otherwise leave the others only a few bits."""
    peaks = rows.abs().amax(dim=-1, keepdim=True) + 1e-9
    product = (rows / peaks) @ layer.weight.T * peaks
    return product if layer.bias is None else product + layer.bias


def quantise_encoder(model: Any) -> serving.OnnxShim:
    """The 8-bit form of a loaded `spacy_reliable_ner.Encoder.v1`."""
    reader, rules = model.shim.reader, tokenizer_rules(model.tokenizer, model.attrs["name"])
    # The longest window, so that the trace has every mask that some length needs.
    longest = torch.tensor([reader.marked([reader.unknown] * reader.limit)])
    serving.import_onnxruntime()
    try:
        graph = _export(_States(model.transformer).eval(), longest)
    except Exception as error:  # torch, onnx and ONNX Runtime each have errors of their own.
        raise InputError(f"Cannot put {model.attrs['name']} in 8 bits: {error}") from error
    settings = {key: value for key, value in vars(reader).items() if key != "encode"}
    width = model.get_dim("nO")
    return serving.OnnxShim(
        {"graph": graph, "tokenizer": rules, "reader": settings, "width": width}
    )


def _export(network: torch.nn.Module, ids: torch.Tensor) -> bytes:
    import onnx
    from onnxruntime.quantization import QuantType, quant_utils, quantize_dynamic

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path, axes = str(Path(folder, "encoder.onnx")), {1: "pieces"}
        torch.onnx.export(
            network,
            (ids,),
            path,
            input_names=["ids"],
            output_names=["states"],
            dynamic_axes={"ids": axes, "states": axes},
            opset_version=17,
            dynamo=False,  # The newer exporter needs onnxscript, and records source paths.
        )
        # The session fuses operators when it loads, so the advice to do that now is turned off.
        quant_utils.add_pre_process_metadata(graph := onnx.load(path))
        # Weights get 7 bits of range, since products overflow on processors without VNNI.
        quantize_dynamic(
            graph,
            path,
            ["MatMul", "Gather"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
        return Path(path).read_bytes()
