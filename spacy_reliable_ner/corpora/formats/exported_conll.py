"""The CoNLL files that `write_corpus` makes, whose comments keep notes and exact spacing."""

import json
import re
from contextlib import suppress

from ..documents import Sentence, TokenDocument
from ..notes import NOTE_KEY, read_note
from ..source import Source, quote

SPACING_KEY = "exact_text"
_NOTE_LINE = re.compile(rf'(?:^|[\r\n])"?# {NOTE_KEY} = ')
_COMMENT = re.compile(r'"?# (\w+)(?: id)?(?: = ([^\t]*))?\t*')


def matches(source: Source) -> bool:
    """Whether the file has one of our notes."""
    return bool(_NOTE_LINE.search(source.text))


def read(source: Source) -> list[TokenDocument]:
    """Read the tokens and tags, with the notes and spacing in the comments."""
    source.detect("CoNLL as reliable-ner writes it")
    documents = [TokenDocument(sentences=[Sentence()])]
    for number, line in source.lines():
        sentences = documents[-1].sentences
        key, value = match.groups() if (match := _COMMENT.fullmatch(line)) else ("", "")
        if key == "newdoc":
            documents.append(TokenDocument(id=value, sentences=[Sentence()]))
        elif key == NOTE_KEY:
            documents[-1].note = read_note(value)
        elif key == SPACING_KEY:
            with suppress(ValueError):
                sentences[-1].spaced = str(json.loads(value or ""))
        elif not line.strip(" \t"):
            sentences.append(Sentence())
        elif "\t" in line or not (line.startswith("# ") and line.count(" ") > 1):
            cells = line.rstrip().split("\t") if "\t" in line else line.split()
            if len(cells) != 2:
                raise source.error(
                    number, f"expected a token, a tab and a tag, found {quote(line)}."
                )
            sentences[-1].add(cells[0], cells[1].strip(), number)
    return documents
