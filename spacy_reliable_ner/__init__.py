"""A spaCy name tagger that weighs word vectors, reads other mentions and shows its evidence."""

from .evidence.index import CorpusIndex
from .nn.tagger import Tagger
from .pipeline import factory  # noqa: F401
from .pipeline.architectures import build_model
from .pipeline.compacting import compact
from .pipeline.component import ReliableNER
from .pipeline.privacy import without_text

__all__ = ["CorpusIndex", "ReliableNER", "Tagger", "build_model", "compact", "without_text"]
