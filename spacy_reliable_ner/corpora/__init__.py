"""Annotated files to Docs, and the spaCy corpus reader."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .corpus import read_corpus

__all__ = ["read_corpus"]


def __getattr__(name: str) -> Any:
    # spaCy imports this package for every pipeline, and few of them read annotated files.
    if name == "read_corpus":
        from .corpus import read_corpus

        return read_corpus
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
