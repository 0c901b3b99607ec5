"""The note that travels with each exported document, through an annotation tool and back.

doccano, brat and CoNLL cannot tell a prediction from an annotation, and no tool has a place for
unknown tokens. The note says what was written, so that reading can see whether anyone changed it.
"""

import hashlib
import json
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ValidationError

NOTE_KEY = "reliable_ner"


class ExportNote(BaseModel):
    """What was written for one document, and whether it was a prediction."""

    predicted: bool
    # The `fingerprint` of the spans that were written.
    spans: str
    user_data: dict[str, Any] = {}
    # The character offsets of stretches whose tags are unknown.
    unknown: list[tuple[int, int]] = []
    offsets: str = "characters"
    has_sentences: bool = True
    # Release 0.1.0 kept here the label behind each name that brat needed instead.
    labels: dict[str, str] = {}

    def __str__(self) -> str:
        return json.dumps(self.model_dump(exclude_defaults=True))


def read_note(value: Any) -> ExportNote | None:
    """A note is written as a string of JSON, which a table's reader may have parsed already."""
    if not value:
        return None
    try:
        return ExportNote.model_validate_json(
            json.dumps(value) if isinstance(value, dict) else value
        )
    except ValidationError:  # Nothing then shows that the spans are anyone's work.
        return ExportNote(predicted=True, spans="")


def fingerprint(text: str, spans: Iterable[tuple[int, int, str]]) -> str:
    """A digest of character spans that does not depend on the whitespace in the text."""
    solid = [i for i, character in enumerate(text) if not character.isspace()]
    places = {(bisect_left(solid, a), bisect_left(solid, b), label) for a, b, label in spans}
    return hashlib.sha256(json.dumps(sorted(places)).encode()).hexdigest()[:12]
