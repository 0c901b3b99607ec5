"""The `transformer` preset and the functions that it names. Importing it needs no extra."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from spacy import registry
from spacy.training import Example
from spacy.training.batchers import minibatch_by_words
from thinc.api import Model, chain

from ..training.pieces import in_pieces

# The encoder for each language. "xx" serves all others.
ENCODERS = {"en": "FacebookAI/roberta-base", "xx": "google-bert/bert-base-multilingual-cased"}
_REFERENCE_WORDS, _REFERENCE_EPOCHS, _REFERENCE_SIZE = 7000, 10, 170

PRESET: dict[str, Any] = {
    "system.gpu_allocator": "pytorch",
    "nlp.pipeline": ["transformer", "reliable_ner"],
    "nlp.batch_size": 16,
    "components.transformer": {
        "factory": "transformer",
        "model": {"@architectures": "spacy_reliable_ner.Encoder.v1"},
    },
    "model.direct_scores": True,
    "model.cloze_weight": 0.0,  # The encoder shows each word to its neighbours.
    # An index is encoded without the transformer. Attention learns how far to trust that.
    "model.corpus_mentions": 0,
    "model.corpus_vote": 0.0,
    "model.tok2vec": {
        "@architectures": "spacy-transformers.TransformerListener.v1",
        "grad_factor": 1.0,
        "pooling": {"@layers": "reduce_mean.v1"},
        "upstream": "transformer",
    },
    "learn_rate_scale": 10.0,
    "training.before_update": {"@callbacks": "spacy_reliable_ner.cache_frozen.v1"},
    "training.batcher": {
        "@batchers": "spacy_reliable_ner.batch_by_passages.v1",
        "size": _REFERENCE_SIZE,
        "frozen_components": "${training.frozen_components}",
    },
    "training.dropout": 0.2,
    "training.patience": 0,
    "training.max_steps": 2000,
    "training.eval_frequency": 500,
    "training.optimizer.learn_rate": {
        "@schedules": "warmup_linear.v1",
        "initial_rate": 0.0001,
        "warmup_steps": 200,
    },
}


def has_encoder(config: Mapping[str, Any]) -> bool:
    """Whether the config has a `transformer` component."""
    return any(each.get("factory") == "transformer" for each in config["components"].values())


def batch_size_and_steps(words: int) -> tuple[int, int]:
    """For fine-tuning on so many words. A larger corpus gets fewer epochs and larger batches."""
    scale = math.sqrt(max(words, 1) / _REFERENCE_WORDS)
    epochs = min(max(_REFERENCE_EPOCHS / scale, 2), 30)
    size = round(_REFERENCE_SIZE * min(max(scale, 0.5), 2))
    return size, 2 * math.ceil(max(epochs * words / size, 30) / 2)


@registry.architectures("spacy_reliable_ner.Encoder.v1")
def build_encoder(name: str, frozen_share: float = 0.34, mixed_precision: bool = False) -> Model:
    """A model for the `transformer` component. See docs/reference/settings.md."""
    from .encoder import EncoderModel

    return EncoderModel(name, frozen_share, mixed_precision)


@registry.architectures("spacy_reliable_ner.EncoderTok2Vec.v1")
def build_encoder_tok2vec(encoder: Model, pooling: Model, grad_factor: float = 1.0) -> Model:
    """What `nlp.replace_listeners` makes of an encoder and its listener."""
    from spacy_transformers.layers import trfs2arrays

    return chain(encoder.attrs["replace_listener"](encoder), trfs2arrays(pooling, grad_factor))


@registry.batchers("spacy_reliable_ner.batch_by_passages.v1")
def batch_by_passages(
    size: int, frozen_components: Sequence[str] = ()
) -> Callable[[Iterable[Example]], Iterable[list[Example]]]:
    """Batches of about `size` words, from documents that are cut into pieces of that size.

    An encoder needs many small steps from few epochs. Each epoch has other cuts, unless a
    component is frozen, whose cache has to know the pieces.
    """
    cut = partial(in_pieces, size=size, same=bool(frozen_components), longer_than=size)
    return lambda examples: minibatch_by_words(cut(examples), size, tolerance=0.3)
