"""Why the tagger chose its entities, as data and as a page."""

from .page import Explanation
from .tracing import explain

__all__ = ["Explanation", "explain"]
