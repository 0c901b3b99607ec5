"""What every format is read into, before it becomes a Doc."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Entity(NamedTuple):
    """Token offsets in a TokenDocument, character offsets in a TextDocument."""

    start: int
    end: int
    label: str
    line: int
    # The text that the file says is at these offsets.
    text: str | None = None


@dataclass(kw_only=True)
class Document:
    line: int
    id: str | None = None
    genre: str | None = None
    entities: list[Entity] = field(default_factory=list)


@dataclass(kw_only=True)
class TokenDocument(Document):
    words: list[str] = field(default_factory=list)
    # Empty where the file marks no sentences.
    sentence_starts: list[int] = field(default_factory=list)
    unknown: set[int] = field(default_factory=set)


@dataclass(kw_only=True)
class TextDocument(Document):
    text: str
    # Only the entities were judged, so the other tokens are unknown rather than O.
    partial: bool = False
