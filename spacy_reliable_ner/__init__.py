"""A spaCy name tagger that weighs word vectors, reads other mentions and shows its evidence."""

from . import factory  # noqa: F401
from .component import ReliableNER
from .evidence.index import CorpusIndex

__all__ = ["CorpusIndex", "ReliableNER"]
