"""A Hugging Face encoder as the model of spacy-transformers' component, at a cost that suits a CPU.

It reads no word twice and hardly any padding, trains only its upper layers, and takes fused steps.
"""

import copy
import random
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import transformers
from spacy.tokens import Doc, Span
from spacy_transformers.data_classes import FullTransformerBatch, WordpieceBatch
from spacy_transformers.layers.hf_shim import HFShim
from spacy_transformers.layers.transformer_model import (
    TransformerModel,
    huggingface_from_pretrained,
)
from thinc.api import Optimizer
from thinc.types import Ragged
from torch import nn
from transformers.modeling_outputs import BaseModelOutput

from ..errors import InputError
from ..features.hub import HubModel
from ..features.tokens import flatten
from ..features.wordpieces import PieceReader, Row, quick_precision
from ..training.devices import check_device
from ..training.shim import is_plain_adam

BASE_SIZE = 12 * 768  # layers times width. A larger encoder's rate is lower in proportion.
WORD_DROPOUT = 0.05


class _AutoEncoder:
    """`AutoModel`, but of T5, BART and their kin the encoder alone."""

    @staticmethod
    def _build(config: Any, method: str, /, *arguments: Any, **options: Any) -> nn.Module:
        alone = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
        auto = transformers.AutoModelForTextEncoding if alone else transformers.AutoModel
        model = getattr(auto, method)(*arguments, trust_remote_code=False, **options)
        return model.get_encoder() if config.is_encoder_decoder and not alone else model

    @classmethod
    def from_pretrained(cls, name: str, config: Any) -> nn.Module:
        return cls._build(config, "from_pretrained", name, config=config)

    @classmethod
    def from_config(cls, config: Any, **options: Any) -> nn.Module:
        return cls._build(config, "from_config", config, **options).float()


class EncoderShim(HFShim):
    def __init__(self, objects: Any, frozen_share: float, quick_tagging: bool) -> None:
        super().__init__(objects, grad_scaler_config={}, model_cls=_AutoEncoder)
        self.frozen_share, self.quick_tagging = frozen_share, quick_tagging

    def prepare(self) -> None:
        """Call this when an encoder has been loaded."""
        check_device()
        encoder, config = self._hfmodel.transformer.float(), self._hfmodel.transformer.config
        self.reader = PieceReader(self._hfmodel.tokenizer, config)
        depth = getattr(config, "num_hidden_layers", 0)
        self.rate_scale = 1 / max(depth * config.hidden_size / BASE_SIZE, 1)
        if stacks := list(_stacks(encoder, depth)):
            encoder.requires_grad_(False)
            for stack in stacks:
                stack[int(depth * self.frozen_share) :].requires_grad_(True)
        encoder.get_input_embeddings().requires_grad_(False)
        encoder.register_state_dict_post_hook(_untie)

    def from_bytes(self, bytes_data: bytes) -> "EncoderShim":
        super().from_bytes(bytes_data)
        if self._hfmodel.transformer is not None:
            self.prepare()
        return self

    def finish_update(self, optimizer: Any) -> None:
        """AdamW runs as torch's fused kernel, with the thinc optimizer's settings."""
        if not (isinstance(optimizer, Optimizer) and is_plain_adam(optimizer)):
            return super().finish_update(optimizer)
        weights = [each for each in self._hfmodel.transformer.parameters() if each.requires_grad]
        if not any(weight.grad is not None for weight in weights):
            return None
        moments: Any = optimizer.mom1
        adam = moments.get(key := (self.id, "fused"))
        if adam is None or adam.param_groups[0]["params"][0] is not weights[0]:
            adam = moments[key] = torch.optim.AdamW(weights, fused=True)
        adam.param_groups[0].update(
            lr=optimizer.learn_rate * self.rate_scale,
            betas=(optimizer.b1, optimizer.b2),
            eps=optimizer.eps,
            weight_decay=optimizer.L2,
        )
        if optimizer.grad_clip:
            nn.utils.clip_grad_norm_(weights, optimizer.grad_clip)
        adam.step()
        return adam.zero_grad()


def _stacks(module: nn.Module, depth: int) -> Iterator[nn.ModuleList]:
    """The lists that have an item for each layer. XLM has four, side by side."""
    for child in module.children():
        if isinstance(child, nn.ModuleList) and len(child) == depth:
            yield child
        else:
            yield from _stacks(child, depth)


def _untie(module: nn.Module, state: dict[str, torch.Tensor], *_: object) -> None:
    """safetensors refuses a tensor that has two names, as T5's embeddings have."""
    owners: dict[int, str] = {}
    for name, tensor in state.items():
        if owners.setdefault(tensor.data_ptr(), name) != name:
            state[name] = tensor.clone()


class EncoderModel(TransformerModel):
    def __init__(self, name: str, frozen_share: float, mixed_precision: bool) -> None:
        if not 0 <= frozen_share < 1:
            raise InputError(f"frozen_share is {frozen_share}. Give a number from 0 to below 1.")
        super().__init__(name, None, {}, {}, grad_scaler_config={})  # type: ignore[arg-type]
        self._func, self.init = _forward, _initialize
        self.attrs["replace_listener_cfg"] = _embedded_config
        self.layers[0].shims[0] = EncoderShim(self.shim._hfmodel, frozen_share, mixed_precision)

    @property
    def shim(self) -> Any:
        return self.layers[0].shims[0]

    def copy(self) -> "EncoderModel":
        copied = EncoderModel(self.attrs["name"], self.shim.frozen_share, self.shim.quick_tagging)
        if self.attrs["has_transformer"]:
            copied.take(copy.deepcopy(self.shim._hfmodel))
        return copied

    def take(self, objects: Any) -> None:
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
    name, options = model.attrs["name"], {"trust_remote_code": False}
    HubModel(name).tokenizer()  # Its errors say what to do.
    try:
        objects = huggingface_from_pretrained(name, options, {**options}, model_cls=_AutoEncoder)
    except Exception as error:  # The hub and each file format raise errors of their own.
        raise InputError(
            f"Cannot load the weights of {name}. transformers says: {error}"
        ) from error
    model.take(objects)


def _forward(model: EncoderModel, docs: list[Doc], is_train: bool) -> tuple[Any, Callable]:
    encoder, reader = model.transformer.train(is_train), model.shim.reader
    rows, spans, places = _windows(reader, docs, is_train)
    quick = quick_precision(encoder.device, is_train or model.shim.quick_tagging)
    with torch.set_grad_enabled(is_train), quick:
        outputs = reader.run(encoder, "last_hidden_state", rows)
        states = nn.utils.rnn.pad_sequence(outputs, batch_first=True)

    def backprop(gradients: FullTransformerBatch) -> list[Doc]:
        states.backward(gradients.tensors[0])
        return docs

    ids, mask = reader.padded(rows)
    strings = list(map(reader.tokenizer.convert_ids_to_tokens, ids.tolist()))
    pieces = WordpieceBatch(strings, ids, mask.astype("f"), mask.sum(axis=1).tolist(), None)
    edges = (places[:, :1] * ids.shape[1] + places[:, 1:]).astype("i")
    align = Ragged(edges.ravel(), np.full(len(edges), 2, dtype="i"))  # type: ignore[arg-type]
    output = BaseModelOutput(last_hidden_state=states.detach())
    return FullTransformerBatch(spans, pieces, output, align), backprop


def _windows(
    reader: PieceReader, docs: list[Doc], noisy: bool
) -> tuple[list[Row], list[list[Span]], np.ndarray]:
    """The windows' words, each Doc's windows, and each token's window, first and last piece.

    Whitespace and markup are not read, and get the first piece of their Doc.
    """
    tokens, mask = flatten(docs), reader.tokenizer.mask_token_id
    pieces = reader.read(tokens)
    if noisy and mask is not None:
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
