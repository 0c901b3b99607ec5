"""A Hugging Face encoder as the model of spacy-transformers' component, at a cost that suits a CPU.

It reads no word twice and hardly any padding, trains only its upper layers, and takes fused steps.
"""

import copy
import json
import random
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import numpy as np
import srsly
import torch
import transformers
from spacy.tokens import Doc, Span
from spacy_transformers.data_classes import FullTransformerBatch, HFObjects, WordpieceBatch
from spacy_transformers.layers.hf_shim import HFShim
from spacy_transformers.layers.transformer_model import TransformerModel
from thinc.api import Optimizer, get_torch_default_device
from thinc.types import Ragged
from torch import nn
from transformers.modeling_outputs import BaseModelOutput

from ...errors import InputError
from ..text.tokens import flatten
from ..training.adam import is_plain_adam, step_adam
from ..training.devices import check_device
from ..training.warm_up import warm_up_was_skipped
from ..words.hub import HubModel
from .running import quick_precision, run_windows
from .wordpieces import PieceReader, Row

BASE_SIZE = 12 * 768  # layers times width. A larger encoder's rate is lower in proportion.
WORD_DROPOUT = 0.05
# Of the peak rate, for a saved encoder in a loop that steps no schedule. At the whole rate, twenty
# updates on five sentences cost a trained BERT 22 points of F1.
CORRECTION_RATE = 0.05


def _auto_class(config: Any) -> str:
    alone = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    return "AutoModelForTextEncoding" if alone else "AutoModel"


def _without_decoder(model: Any) -> Any:
    return model.get_encoder() if hasattr(model, "decoder") else model


class _SavedEncoder:
    """Builds an empty encoder from a saved config, for spacy-transformers to load weights into."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings

    def from_pretrained(self, rounded_file: Path) -> Any:
        """The config. spacy-transformers' file has ten decimals, so 1e-12 is 0 there."""
        rounded_file.write_text(json.dumps(self.settings))
        return transformers.AutoConfig.from_pretrained(rounded_file, trust_remote_code=False)

    def from_config(self, config: Any, **options: Any) -> nn.Module:
        """The encoder, with random weights."""
        auto = getattr(transformers, _auto_class(config))
        model = auto.from_config(config, trust_remote_code=False, **options)
        return _without_decoder(model).float()


class EncoderShim(HFShim):
    """thinc's handle on the encoder: which layers train, their optimizer steps, and loading."""

    def __init__(self, objects: Any, frozen_share: float, quick_tagging: bool) -> None:
        super().__init__(objects, grad_scaler_config={})
        self.frozen_share, self.quick_tagging = frozen_share, quick_tagging
        self.was_saved = False

    def prepare(self) -> None:
        """Set up an encoder that has just been loaded: its reader, rate and frozen layers."""
        check_device()
        encoder, config = self._hfmodel.transformer.float(), self._hfmodel.transformer.config
        self.reader = PieceReader.of(self._hfmodel.tokenizer, config)
        depth = getattr(config, "num_hidden_layers", 0)
        self.rate_scale = 1 / max(depth * config.hidden_size / BASE_SIZE, 1)
        if stacks := list(_stacks(encoder, depth)):
            encoder.requires_grad_(False)
            for stack in stacks:
                stack[int(depth * self.frozen_share) :].requires_grad_(True)
        encoder.get_input_embeddings().requires_grad_(False)
        encoder.register_state_dict_post_hook(_make_savable)

    def from_bytes(self, bytes_data: bytes) -> "EncoderShim":
        """Load a saved encoder, with no access to the hub."""
        self.config_cls = self.model_cls = _SavedEncoder(srsly.msgpack_loads(bytes_data)["config"])
        super().from_bytes(bytes_data)
        if self._hfmodel.transformer is not None:
            self.was_saved = True
            self.prepare()
        return self

    @torch.no_grad()
    def finish_update(self, optimizer: Any) -> None:
        """Take an optimizer step. Plain Adam runs as torch's fused kernel."""
        if not (isinstance(optimizer, Optimizer) and is_plain_adam(optimizer)):
            return super().finish_update(optimizer)
        encoder, moments = self._hfmodel.transformer, cast(dict, optimizer.mom1)
        if live := {n: each for n, each in encoder.named_parameters() if each.grad is not None}:
            if optimizer.grad_clip:
                nn.utils.clip_grad_norm_(live.values(), optimizer.grad_clip)
            correcting = self.was_saved and warm_up_was_skipped(optimizer)
            scale = self.rate_scale * (CORRECTION_RATE if correcting else 1)
            step_adam(optimizer, live, moments.setdefault((self.id, "fused"), {}), scale)
            encoder.zero_grad()


def _stacks(module: nn.Module, depth: int) -> Iterator[nn.ModuleList]:
    """The lists that have an item for each layer. XLM has four, side by side."""
    for child in module.children():
        if isinstance(child, nn.ModuleList) and len(child) == depth:
            yield child
        else:
            yield from _stacks(child, depth)


def _make_savable(module: nn.Module, state: dict[str, torch.Tensor], *_: object) -> None:
    """safetensors refuses a tensor that has two names, as T5's embeddings have, and one that is
    not contiguous, as BERT's are if they were converted from TensorFlow."""
    owners: dict[int, str] = {}
    for name, tensor in state.items():
        shared = owners.setdefault(tensor.data_ptr(), name) != name
        state[name] = (tensor.clone() if shared else tensor).contiguous()


class EncoderModel(TransformerModel):
    """The model that `spacy_reliable_ner.Encoder.v1` builds."""

    def __init__(self, name: str, frozen_share: float, mixed_precision: bool) -> None:
        if not 0 <= frozen_share < 1:
            raise InputError(f"frozen_share is {frozen_share}. Give a number from 0 to below 1.")
        super().__init__(name, None, {}, {}, grad_scaler_config={})  # type: ignore[arg-type]
        self._func, self.init = _forward, _initialize
        self.attrs["replace_listener_cfg"] = _embedded_config
        self.layers[0].shims[0] = EncoderShim(self.shim._hfmodel, frozen_share, mixed_precision)

    @property
    def shim(self) -> Any:
        """Its `EncoderShim`."""
        return self.layers[0].shims[0]

    def copy(self) -> "EncoderModel":
        """A copy with weights of its own."""
        copied = EncoderModel(self.attrs["name"], self.shim.frozen_share, self.shim.quick_tagging)
        if self.attrs["has_transformer"]:
            copied.set_encoder(copy.deepcopy(self.shim._hfmodel))
        return copied

    def set_encoder(self, objects: HFObjects) -> None:
        """Use this loaded tokenizer and encoder."""
        self.attrs["set_transformer"](self, objects)
        self.shim.prepare()


def _embedded_config(encoder: dict[str, Any], listener: dict[str, Any]) -> dict[str, Any]:
    kept: dict[str, Any] = {
        key: listener[key] for key in ("pooling", "grad_factor") if key in listener
    }
    return {"@architectures": "spacy_reliable_ner.EncoderTok2Vec.v1", "encoder": encoder, **kept}


def _initialize(model: EncoderModel, X: object = None, Y: object = None) -> None:
    if model.attrs["has_transformer"]:
        return
    source = HubModel(model.attrs["name"])
    tokenizer, encoder = source.tokenizer(), source.load(_auto_class(source.config))
    vocab_file = getattr(tokenizer, "vocab_file", None)  # spacy-transformers saves its contents.
    vocab = Path(vocab_file).read_bytes() if vocab_file else b""
    encoder = _without_decoder(encoder).to(get_torch_default_device())
    encoder.config.name_or_path = ""  # A saved pipeline is not to tell the user's folders.
    model.set_encoder(HFObjects(tokenizer, encoder, vocab))


def _forward(model: EncoderModel, docs: list[Doc], is_train: bool) -> tuple[Any, Callable]:
    encoder, reader = model.transformer.train(is_train), model.shim.reader
    tokenizer = model.tokenizer
    rows, spans, places = _windows(reader, docs, tokenizer.mask_token_id if is_train else None)
    quick = quick_precision(encoder.device, is_train or model.shim.quick_tagging)
    with torch.set_grad_enabled(is_train), quick:
        outputs = run_windows(encoder, "last_hidden_state", reader, rows)
        states = nn.utils.rnn.pad_sequence(outputs, batch_first=True)

    def backprop(gradients: FullTransformerBatch) -> list[Doc]:
        states.backward(gradients.tensors[0])
        return docs

    ids, mask = reader.padded(rows, tokenizer.pad_token_id or 0)
    strings = list(map(tokenizer.convert_ids_to_tokens, ids.tolist()))
    pieces = WordpieceBatch(strings, ids, mask.astype("f"), mask.sum(axis=1).tolist(), None)
    edges = (places[:, :1] * ids.shape[1] + places[:, 1:]).astype("i")
    align = Ragged(edges.ravel(), np.full(len(edges), 2, dtype="i"))  # type: ignore[arg-type]
    output = BaseModelOutput(last_hidden_state=states.detach())
    return FullTransformerBatch(spans, pieces, output, align), backprop


def _windows(
    reader: PieceReader, docs: list[Doc], mask: int | None
) -> tuple[list[Row], list[list[Span]], np.ndarray]:
    """The windows' words, each Doc's windows, and each token's window, first and last piece.

    Whitespace and markup are not read, and get the first piece of their Doc. With a `mask` piece,
    some words are replaced by it.
    """
    pieces = reader.read(tokens := flatten(docs))
    if mask is not None:
        pieces.ids = [[mask] if random.random() < WORD_DROPOUT else word for word in pieces.ids]
    windows: list[list[slice]] = [[] for _ in docs]
    for start, end in pieces.windows(reader.limit):
        windows[tokens.doc_of[start]].append(slice(start, end))

    rows: list[Row] = []
    spans, places = [], np.zeros((tokens.doc_offsets[-1], 3), dtype=int)
    for doc, offset, own in zip(docs, tokens.doc_offsets, windows, strict=False):
        places[offset : offset + len(doc), 0] = len(rows)
        for words in own:
            places[tokens.positions[words], 0] = len(rows)
            places[tokens.positions[words], 1:] = reader.edges(pieces.ids[words])
            rows.append(pieces.ids[words])
        if len(doc) and not own:
            rows.append([reader.unknown])
        cuts = [0, *(tokens.positions[words.start] - offset for words in own[1:]), len(doc)]
        spans.append([doc[start:end] for start, end in pairwise(cuts) if start < end])
    return rows or [[reader.unknown]], spans, places
