"""OntoNotes in the CoNLL-2012 layout (`*_gold_conll`)."""

import re

from ..documents import LabelledSpan, Sentence, TokenDocument
from ..source import Source, quote
from ..tags import UNKNOWN
from .cells import split_on_spaces
from .markers import Collector

_BEGIN = re.compile(r"#\s?begin document \((.+)\);?(?: part (\d+))?")
_END = re.compile(r"#\s?end document")
_WORD, _ENTITY = 3, 10
_BRACKETS = re.compile(r"(?:\(([^()*]+))?\*?(\))?")
# The treebank's spellings, which no text that users tag will have.
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPES |= {"/.": ".", "/?": "?", "/-": "-"}


def matches(source: Source) -> bool:
    """Whether the file starts with #begin document."""
    return bool(_BEGIN.match(source.head))


def read(source: Source) -> list[TokenDocument]:
    """Read each part as a document."""
    source.detect("OntoNotes (CoNLL-2012): each part is a document")
    collector = Collector(source)
    for number, line in source.lines():
        cells = split_on_spaces(line)
        if match := _BEGIN.match(line.strip()):
            collector.start_document(f"{match[1]}:{match[2] or '000'}")
            collector.documents[-1].genre = match[1].split("/")[0] if "/" in match[1] else None
        elif not cells or cells[0].startswith("#"):
            collector.end_sentence()
        elif len(cells) <= _ENTITY:
            raise source.error(
                number,
                f"{len(cells)} columns, but CoNLL-2012 has its entities in column {_ENTITY + 1}. "
                "For another layout, give --format columns.",
            )
        elif cells[_WORD] == "[WORD]":
            raise source.error(
                number, "this skeleton file has no words. Run skeleton2conll.sh on OntoNotes first."
            )
        else:
            collector.add_token(_ESCAPES.get(cells[_WORD], cells[_WORD]), cells[_ENTITY], number)
    if len(_BEGIN.findall(source.text)) > len(_END.findall(source.text)):
        raise source.error(None, "a part ends without '#end document'. Is the file cut short?")
    kept = []
    for document in collector.documents:
        for sentence in document.sentences:
            _decode_brackets(source, sentence)
        # The Bible has no entity annotation: as training data it would teach that names are O.
        if document.genre == "pt" and not any(s.entities for s in document.sentences):
            source.report.left_out["of the genre pt, which has no entity annotation"] += 1
        else:
            kept.append(document)
    return kept


def _decode_brackets(source: Source, sentence: Sentence) -> None:
    start, label = 0, None
    for i, (cell, line) in enumerate(zip(sentence.tags, sentence.lines, strict=True)):
        if cell == UNKNOWN and not label:
            sentence.unknown.append(LabelledSpan(i, i + 1, "", line))
            continue
        match = _BRACKETS.fullmatch(cell)
        if not match or (match[1] and label) or (match[2] and not (match[1] or label)):
            expected = "* or *)" if label else "*, (LABEL) or (LABEL*"
            raise source.error(
                line, f"column {_ENTITY + 1} has {quote(cell)} where {expected} belongs."
            )
        if match[1]:
            start, label = i, match[1]
        if match[2] and label:
            sentence.entities.append(LabelledSpan(start, i + 1, label, sentence.lines[start]))
            label = None
    if label:
        raise source.error(
            sentence.lines[start], f"({label}* is not closed with *) in its sentence."
        )
    sentence.tags = []
