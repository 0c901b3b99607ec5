"""What the component asks of its thinc model that needs no torch."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from spacy.tokens import Doc
from thinc.api import Model, get_current_ops, set_current_ops

from ...errors import InputError
from ..sizes import NetworkSettings

NAME = "reliable_tagger"


class DocReader:
    """Gives the model its input for plain Docs, from words that the component owns.

    It is the model's attribute "reader", and copies of the model share it.
    """

    def __init__(self, read: Callable[[list[Doc]], Any]) -> None:
        self.read = read

    def __deepcopy__(self, memo: object) -> "DocReader":
        return self


def assemble(
    network: Model,
    tok2vec: Model | None,
    settings: NetworkSettings,
    forward: Callable,
    initialize: Callable,
) -> Model:
    """The model of `spacy_reliable_ner.Tagger.v1`, around the layer that holds the network."""
    refs: dict[str, Any] = {} if tok2vec is None else {"tok2vec": tok2vec}
    layers, attrs = [network, *refs.values()], {"settings": settings}
    return Model(NAME, forward, init=initialize, layers=layers, refs=refs, attrs=attrs)


def check_model(model: Model) -> None:
    """Refuse a model that `assemble` did not make."""
    if model.name != NAME:
        raise InputError(
            f"reliable_ner cannot use the model '{model.name}'. Set model.@architectures to "
            "spacy_reliable_ner.Tagger.v1, or to a function that returns "
            "spacy_reliable_ner.build_model(...). Another encoder goes in model.tok2vec."
        )


def shims_of(model: Model) -> list[Any]:
    """The `NetworkShim`, or nothing where torch is missing."""
    return model.layers[0].shims


def on_device(model: Model) -> AbstractContextManager:
    """A thread starts with thinc's CPU ops and the first GPU, whatever the program chose.
    thinc would then hand CuPy host memory."""
    ready = model.ops.device_type == "cpu" and get_current_ops() is model.ops
    return nullcontext() if ready else _switched(model)


@contextmanager
def _switched(model: Model) -> Iterator[None]:
    earlier, shims = get_current_ops(), shims_of(model)
    set_current_ops(model.ops)
    try:
        with shims[0].on_device() if shims else nullcontext():
            yield
    finally:
        set_current_ops(earlier)


def tok2vec_of(model: Model) -> Model | None:
    """The layer in `model.tok2vec`, if there is one."""
    return model.layers[1] if len(model.layers) > 1 else None


def listens(model: Model) -> bool:
    """Whether the tok2vec layer is a listener to another component."""
    return any(hasattr(node, "upstream_name") for node in model.walk())


def predict_tok2vec(model: Model, docs: list[Doc]) -> Any:
    """An array with a row for every token of the Docs, or None if the model has no such layer."""
    if (tok2vec := tok2vec_of(model)) is None:
        return None
    arrays = tok2vec.predict(docs)
    for doc, array in zip(docs, arrays, strict=True):
        # spaCy's listeners give zeros for a Doc that their component has not seen. A transformer
        # also gives zeros for characters that its tokenizer drops.
        if not array.any() and any(character.isalnum() for character in doc.text):
            raise InputError(
                "reliable_ner listens to a transformer or tok2vec component that has not run on "
                "this Doc. Keep that component enabled and before reliable_ner, or give "
                "reliable_ner its own copy with nlp.replace_listeners."
            )
    return join_rows(model, arrays)


def join_rows(model: Model, arrays: list[Any]) -> Any:
    """The Docs' arrays end to end. That of an empty Doc may have any width."""
    return model.ops.xp.concatenate([array for array in arrays if len(array)])
