"""WebAnno TSV 3, which INCEpTION exports."""

import re

from ..documents import LabelledSpan, TextDocument
from ..source import Source, quote

_START = re.compile(r'"?#FORMAT=WebAnno TSV 3')
_ROW = re.compile(r"(\d+)-\d+(\.\d+)?\t(\d{1,9})-(\d{1,9})\t([^\t]*)(?:\t|$)")
_VALUE = re.compile(r"((?:\\.|[^\\|])+?)(?:\[(\d+)\])?(?:\||$)")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}


def _unescape(text: str) -> str:
    return re.sub(r"\\([\\\[\]|_;*tnr]|->)", lambda match: _ESCAPES.get(match[1], match[1]), text)


def matches(source: Source) -> bool:
    """Whether the file starts with WebAnno's format line."""
    return bool(_START.match(source.head))


def read(source: Source) -> list[TextDocument]:
    """The text is put together from the tokens, whose offsets count UTF-16 units."""
    column = _find_labels(source)
    pieces: list[str] = []
    spans: dict[tuple[str, str], LabelledSpan] = {}
    length, reached, sentence, token, token_start = 0, 0, "", "", 0
    for number, line in source.lines():
        if _START.match(line) and pieces:
            raise source.error(number, "another export begins here. Keep each in its own file.")
        if not line.strip() or line.lstrip('"').startswith("#"):
            continue
        if not (row := _ROW.match(line)):
            raise source.error(number, f"{quote(line)} is not a row of WebAnno TSV.")
        word = _unescape(row[5])
        if row[2]:  # A part of the token above.
            before = token.encode("utf-16-le")[: 2 * max(int(row[3]) - token_start, 0)]
            start = length - len(token) + len(before.decode("utf-16-le", "ignore"))
        else:
            # The file does not say what a gap holds, and a wrong offset must not fill the memory.
            width = min(int(row[3]) - reached, 100) if pieces else 0
            gap = "\n" * max(min(width, 2), 1) if pieces and row[1] != sentence else " " * width
            start, sentence, token = length + len(gap), row[1], word
            length, token_start, reached = start + len(word), int(row[3]), int(row[4])
            pieces.append(gap + word)
        cells = line.split("\t")
        cell = cells[column].strip() if column < len(cells) else "_"
        for label, key in _VALUE.findall(cell) if cell != "_" else ():
            span = LabelledSpan(
                start, start + len(word), "" if label == "*" else _unescape(label), number
            )
            # A span of several rows has a number. Its rows may be a token and then its parts.
            earlier = spans.get(place := (label, key or f"line {number}"), span)
            spans[place] = earlier._replace(end=span.end if row[2] else max(earlier.end, span.end))
    return [TextDocument(line=1, text="".join(pieces), entities=[*spans.values()], exact=True)]


def _find_labels(source: Source) -> int:
    """The column of the entities' labels. The header lists each layer's columns in order."""
    names = ["number", "offsets", "token"]
    for _, line in source.lines():
        if line.startswith("#T_SP="):
            layer, *features = line.strip().split("|")
            features = [feature for feature in features if feature] or [""]
            names += [f"{layer.rsplit('.', 1)[-1].removeprefix('#T_SP=')}.{f}" for f in features]
    options = [
        n
        for n in names[3:]
        if not re.match(r"(POS|Lemma|Morph\w+|Stem)\.|.*\.(ROLE_|identifier$|$|.*\.)", n)
    ]
    given = str(source.options.tag_column or "")
    if given.isdecimal() and 3 < int(given) <= len(names):
        given = names[int(given) - 1]
    wanted = [name for name in options if given in (name, *name.split(".", 1))]
    chosen = wanted if given else [n for n in options if n == "NamedEntity.value"] or options
    if len(chosen) != 1:
        remedy = f"Choose one of {', '.join(options)} with --tag-column."
        if not options:
            remedy = "It has no layer of spans with a label: was anything annotated?"
        raise source.error(None, f"this is WebAnno TSV. {remedy}")
    source.detect(f"WebAnno TSV: labels from {chosen[0]}")
    return names.index(chosen[0])
