"""PubTator: a title and an abstract, then a row for each mention."""

import re

from ..documents import LabelledSpan, TextDocument
from ..source import Source, quote

_PASSAGE = re.compile(r"([^\s|]+)\|[ta]\|(?!(?:O|[BI]-\S+)(?:\s|$))(.*)")
_MENTION = re.compile(r"(\S+)\t(\d{1,12})\t(\d{1,12})\t([^\t]*)\t([^\t]+)(?:\t.*)?")
_RELATION = re.compile(r"\S+\t[^\W\d][^\t]*\t")


def matches(source: Source) -> bool:
    """Whether the file starts with a title or an abstract."""
    return bool(_PASSAGE.match(source.head))


def read(source: Source) -> list[TextDocument]:
    """Read each article as a document, and pass over relations."""
    source.detect("PubTator")
    documents: list[TextDocument] = []
    for number, line in source.lines():
        if match := _PASSAGE.fullmatch(line):
            if documents and documents[-1].id == match[1] and not line.startswith(f"{match[1]}|t|"):
                documents[-1].text += f" {match[2]}"
            else:
                documents.append(TextDocument(line=number, text=match[2], id=match[1]))
        elif (match := _MENTION.fullmatch(line)) and documents and documents[-1].id == match[1]:
            span = LabelledSpan(int(match[2]), int(match[3]), match[5].strip(), number, match[4])
            documents[-1].entities.append(span)
        elif line.strip() and not _RELATION.match(line):
            raise source.error(
                number,
                f"{quote(line)} is not a mention of the document above. PubTator's rows have its "
                "id, a start, an end, the text and a label, with tabs between.",
            )
    return documents
