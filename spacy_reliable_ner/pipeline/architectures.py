"""The registered thinc model. It holds the network's settings, and runs the optional tok2vec layer.

The PyTorch network is not a layer of it, since a trainer and each predictor have their own.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from spacy import registry
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import (
    Model,
    get_current_ops,
    get_torch_default_device,
    set_current_ops,
    set_dropout_rate,
    torch2xp,
    xp2torch,
)
from torch import Tensor

from ..errors import InputError
from ..nn.settings import NetworkSettings

_SAMPLE_TOKENS = 200


@registry.architectures("spacy_reliable_ner.Tagger.v1")
def build_tagger(
    tok2vec: Model | None = None,
    use_vectors: bool = True,
    word_width: int = 96,
    table_rows: int = 20000,
    table_width: int = 32,
    table_min_count: int = 3,
    char_embedding_width: int = 24,
    char_filters: int = 48,
    char_filter_widths: Sequence[int] = (2, 3, 4),
    char_width: int = 32,
    spelling_features: bool = True,
    label_counts: bool = True,
    layout_features: bool = True,
    word_gate: str = "reliability",
    signals: bool = True,
    signal_dropout: float = 0.2,
    feature_dropout: float = 0.25,
    hidden_width: int = 96,
    context_gates: bool = True,
    context_window: int = 3,
    cloze_weight: float = 0.1,
    document_mentions: int = 4,
    corpus_mentions: int = 5,
    skip_common_words: bool = True,
    evidence_width: int = 64,
    upper_width: int = 48,
    learn_transitions: bool = True,
    miss_cost: float = 1.0,
    max_sentence_length: int = 80,
    mixed_precision: bool = False,
    corpus_vote: float = 0.0,
) -> Model:
    """docs/settings.md describes the arguments."""
    attrs = {"settings": NetworkSettings(**locals())}
    layers = [] if tok2vec is None else [tok2vec]
    return Model("reliable_tagger", _forward, attrs=attrs, layers=layers, refs={"tok2vec": tok2vec})


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[Any, Callable[[Any], Any]]:
    if model.layers:
        return model.layers[0](docs, is_train)
    return [model.ops.alloc2f(len(doc), 0) for doc in docs], lambda _: []


@contextmanager
def own_device(model: Model, device: torch.device) -> Iterator[None]:
    """A thread starts with thinc's CPU ops and the first GPU, whatever the program chose. thinc
    would then hand CuPy host memory."""
    earlier = get_current_ops()
    set_current_ops(model.ops)
    try:
        with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
            yield
    finally:
        set_current_ops(earlier)


def listens(model: Model) -> bool:
    return any(hasattr(node, "upstream_name") for node in model.walk())


def initialize_tok2vec(model: Model, docs: Sequence[Doc], nlp: Language | None) -> int:
    """Return the layer's width, or 0 if the model has none."""
    if not model.layers:
        return 0
    if nlp is not None:
        _load_frozen_transformers(nlp)
    sample = [doc[:_SAMPLE_TOKENS].as_doc() for doc in docs if any(not t.is_space for t in doc)]
    sample = sample or [Doc(docs[0].vocab, words=["a"])]
    model.layers[0].initialize(X=sample)
    return int(model.predict(sample[:1])[0].shape[1])


def _load_frozen_transformers(nlp: Language) -> None:
    """spaCy does not initialise frozen components, so a frozen transformer that was not
    sourced from another pipeline would never load its pretrained weights."""
    for name in nlp.disabled:
        pipe: Any = nlp.get_pipe(name)
        frozen = name in nlp.config["training"]["frozen_components"]
        attrs = getattr(getattr(pipe, "model", None), "attrs", {})
        if frozen and attrs.get("has_transformer") is False:
            pipe.initialize(lambda: [])
            for _, component in nlp.pipeline:
                pipe.find_listeners(component)


def predict_tok2vec(model: Model, docs: list[Doc]) -> Tensor | None:
    """A row for every token of the Docs, or None if the model has no such layer."""
    if not model.layers:
        return None
    arrays = model.predict(docs)
    for doc, array in zip(docs, arrays, strict=True):
        # spaCy's listeners give zeros for a Doc that their component has not seen. A transformer
        # also gives zeros for characters that its tokenizer drops.
        if not array.any() and any(character.isalnum() for character in doc.text):
            raise InputError(
                "reliable_ner listens to a transformer or tok2vec component that has not run on "
                "this Doc. Keep that component enabled and before reliable_ner, or give "
                "reliable_ner its own copy with nlp.replace_listeners."
            )
    return _joined(model, arrays)


def update_tok2vec(
    model: Model, docs: list[Doc], drop: float, learn: Callable[[Tensor | None], float]
) -> float:
    """Give `learn` the layer's output, and pass the gradient that it leaves there back."""
    if not model.layers or not any(map(len, docs)):
        return learn(None)
    set_dropout_rate(model, drop)
    arrays, backprop = model.begin_update(docs)
    loss = learn(rows := _joined(model, arrays).requires_grad_())
    if rows.grad is not None:
        ends = np.cumsum([len(doc) for doc in docs])[:-1].tolist()
        backprop(model.ops.xp.split(torch2xp(rows.grad), ends))
    return loss


def _joined(model: Model, arrays: list[Any]) -> Tensor:
    rows = model.ops.xp.concatenate([array for array in arrays if len(array)])
    return xp2torch(rows, device=get_torch_default_device())
