"""The thinc model: the wrapped network, after an optional tok2vec layer.

It reads `Inputs`, and gives the tensors that the loss reads, by name. Its backprop takes their
gradients. Given plain Docs, as by `spacy debug model`, it gives each Doc's tag scores.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
from spacy.tokens import Doc
from thinc.api import (
    ArgsKwargs,
    Model,
    PyTorchWrapper_v3,
    get_torch_default_device,
    torch2xp,
    xp2torch,
)
from torch import Tensor

from ...errors import InputError
from ..nn.inputs import Batch, Output, to_device
from ..runtime.model import assemble, join_rows, tok2vec_of
from ..sizes import NetworkSettings, Shape
from .shim import NetworkShim, snapshot

_SAMPLE_TOKENS = 200


class Inputs(NamedTuple):
    """What the thinc model reads in a training step."""

    docs: list[Doc]
    batch: Batch
    positions: np.ndarray  # of the batch's tokens among all the Docs'
    shown: np.ndarray  # (tokens,) whether each gets the tok2vec layer's row, or zeros


def wrap(settings: NetworkSettings, tok2vec: Model | None) -> Model:
    """A model whose shim has no network yet."""
    wrapper = PyTorchWrapper_v3(None, _convert_inputs, _convert_outputs)  # type: ignore[arg-type]
    wrapper.shims[0], wrapper.attrs["dropout_rate"] = NetworkShim(settings), 0.0
    return assemble(wrapper, tok2vec, settings, _forward, _initialize)


def shim_of(model: Model) -> NetworkShim:
    """The holder of the live network."""
    return cast(NetworkShim, model.layers[0].shims[0])


def _initialize(model: Model, X: Sequence[Doc] | None = None, Y: Shape | None = None) -> None:
    """X: some Docs. Y: the network's shape, but for the tok2vec layer's width."""
    if X is None or Y is None:
        raise InputError("The model's shape depends on the corpus. Initialize its component.")
    if (tok2vec := tok2vec_of(model)) is not None:
        sample = [doc[:_SAMPLE_TOKENS].as_doc() for doc in X if any(not t.is_space for t in doc)]
        sample = sample or [Doc(X[0].vocab, words=["a"])]
        tok2vec.initialize(X=sample)
        Y = Y._replace(tok2vec_width=int(tok2vec.predict(sample[:1])[0].shape[1]))
    shim = shim_of(model)
    shim.start(snapshot(shim.kind(shim.settings, Y)))


def _forward(model: Model, X: Any, is_train: bool) -> tuple[Any, Callable[[Any], Any]]:
    if not isinstance(X, Inputs):
        return _forward_docs(model, list(X), is_train)
    if (tok2vec := tok2vec_of(model)) is None:
        return model.layers[0]((X, None), is_train)
    arrays, backprop_tok2vec = tok2vec(X.docs, is_train)
    outputs, backprop = model.layers[0]((X, join_rows(model, arrays)), is_train)
    ends = np.cumsum([len(doc) for doc in X.docs])[:-1].tolist()
    return outputs, lambda d: backprop_tok2vec(model.ops.xp.split(backprop(d), ends))


def _forward_docs(model: Model, docs: list[Doc], is_train: bool) -> tuple[list, Callable]:
    """(tokens, tags) of the outermost layer for each Doc, with zeros for what is not read."""
    inputs = model.attrs["reader"].read(docs)
    outputs, backprop = _forward(model, inputs, is_train)
    scores, ends = outputs["scores"].detach(), np.cumsum([len(doc) for doc in docs]).tolist()
    read = to_device(inputs.positions, scores.device)
    rows = scores.new_zeros(ends[-1], scores.shape[-1]).index_copy_(0, read, scores[0, 0])

    def backprop_docs(d_rows: list) -> Any:
        d_scores = scores.new_zeros(scores.shape)
        d_scores[0, 0] = xp2torch(join_rows(model, d_rows))[read]
        return backprop({"scores": d_scores})

    return model.ops.xp.split(torch2xp(rows), ends[:-1]), backprop_docs


def _convert_inputs(wrapper: Model, X: tuple[Inputs, Any], is_train: bool) -> tuple[Any, Callable]:
    (_, batch, positions, shown), array = X
    rows: Any = None
    if array is not None:
        rows = xp2torch(array, device=get_torch_default_device()).requires_grad_(is_train)
        read, kept = (to_device(each, rows.device) for each in (positions, shown))
        batch = replace(batch, tok2vec=rows.index_select(0, read) * kept[:, None])
    options = {"dropout": wrapper.attrs["dropout_rate"] if is_train else None}
    return ArgsKwargs((batch,), options), lambda _: None if rows is None else torch2xp(rows.grad)


def _convert_outputs(wrapper: Model, pair: tuple[Any, Output], is_train: bool) -> tuple[Any, Any]:
    edges, moves = wrapper.shims[0].network.crf.tables()  # type: ignore[attr-defined]
    tensors = {"scores": pair[1].scores, "edges": edges, "moves": moves, **pair[1].guesses}

    def to_arguments(gradients: dict[str, Tensor]) -> ArgsKwargs:
        names = [name for name in gradients if tensors[name].requires_grad]
        outputs = [tensors[name] for name in names]
        return ArgsKwargs((outputs,), {"grad_tensors": [gradients[name] for name in names]})

    return {name: tensor.detach() for name, tensor in tensors.items()}, to_arguments
