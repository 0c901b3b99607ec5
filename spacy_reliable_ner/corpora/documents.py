"""What every format is read into, before it becomes a Doc."""

from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from .notes import ExportNote, fingerprint


class LabelledSpan(NamedTuple):
    """Token offsets in a Sentence, character offsets in a TextDocument."""

    start: int
    end: int
    label: str
    line: int
    # The text that the file says is at these offsets.
    text: str | None = None


class TaskCopy(NamedTuple):
    """The key that the annotations of one task share. The one with the highest rank is kept."""

    tool: str
    key: str
    rank: tuple[bool, str] = (False, "")


@dataclass
class Sentence:
    """Words, with the tag and the line number of each."""

    words: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    id: str | None = None
    entities: list[LabelledSpan] = field(default_factory=list)
    unknown: list[LabelledSpan] = field(default_factory=list)
    # The sentence as it was written, where the file gives it. It shows where the spaces are.
    text: str | None = None
    # Its exact text with line breaks and the final space, from a file that `write_corpus` made.
    spaced: str | None = None

    def add(self, word: str, tag: str, line: int) -> None:
        """Append a token."""
        self.words.append(word)
        self.tags.append(tag)
        self.lines.append(line)


@dataclass(kw_only=True)
class Document:
    """What is known of a document, whether it has tokens or raw text."""

    id: str | None = None
    genre: str | None = None
    # Only the entities were judged, so the other tokens are unknown rather than O.
    partial: bool = False
    # Set if `write_corpus` made the file.
    note: ExportNote | None = None
    # The file shows that somebody has worked on it.
    reviewed: bool = False


@dataclass(kw_only=True)
class TokenDocument(Document):
    """A document that the file gives as tokens."""

    sentences: list[Sentence] = field(default_factory=list)
    # False for a stretch of a file that marks no documents.
    marked: bool = True
    # False where the file's "sentences" are longer stretches.
    has_sentences: bool = True
    # False where the file lists spans instead of giving each token a tag.
    has_tags: bool = True


@dataclass(kw_only=True)
class TextDocument(Document):
    """A document that the file gives as text, with character offsets."""

    line: int
    text: str
    entities: list[LabelledSpan] = field(default_factory=list)
    unknown: list[LabelledSpan] = field(default_factory=list)
    task: TaskCopy | None = None
    # The offsets are known to be right, so a token that they cut is split.
    exact: bool = False


def passages(document: Document) -> list[Sentence] | list[TextDocument]:
    """The parts of a document that hold entities."""
    if isinstance(document, TextDocument):
        return [document]
    return document.sentences if isinstance(document, TokenDocument) else []


def is_unchanged(document: Document) -> bool:
    """Whether a document that we wrote has come back with the same spans."""
    text, spans = "", []
    for part in passages(document):
        if isinstance(part, TextDocument):
            text, spans = part.text, [span[:3] for span in part.entities]
        else:
            starts = list(accumulate(map(len, part.words), initial=len(text)))
            spans += [(starts[span.start], starts[span.end], span.label) for span in part.entities]
            text += "".join(part.words)
    return document.note is not None and document.note.spans == fingerprint(text, spans)
