"""A spaCy name tagger that weighs word vectors, reads other mentions and shows its evidence."""

from .core.evidence.index import CorpusIndex
from .core.pipeline import factory  # noqa: F401
from .core.pipeline.architectures import build_model
from .core.pipeline.compacting import compact
from .core.pipeline.component import ReliableNER
from .core.pipeline.learnt import require_torch
from .core.pipeline.privacy import without_text

__all__ = ["CorpusIndex", "ReliableNER", "Tagger", "build_model", "compact", "without_text"]


def __getattr__(name: str) -> object:
    """`Tagger` is a torch module, so it is imported only when it is asked for."""
    if name != "Tagger":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_torch("Tagger")
    from .core.nn.tagger import Tagger

    return Tagger
