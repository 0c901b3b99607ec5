"""brat's standoff files: NAME.ann beside NAME.txt."""

import re
from codecs import BOM_UTF8
from itertools import pairwise

from ..documents import LabelledSpan, TextDocument
from ..notes import read_note
from ..overlaps import SKIPPED
from ..source import Source, open_source, quote

NOTE_SUFFIX = ".note.json"
_SPAN = re.compile(r"T\w*\s+(\S+)\s(\d{1,12}\s\d{1,12}(?:;\d{1,12} \d{1,12})*)(?:\s(.*))?")
# Relations, events, attributes, normalisations, equivalences and comments.
_OTHER = re.compile(r"([REAMN#]\w*|\*)\t")
_ESCAPED = re.compile(r"_x((?:10|[0-9A-F])?[0-9A-F]{4})_")


def escape_label(label: str) -> str:
    """brat's configuration allows only these characters in a label."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda match: f"_x{ord(match[0]):04X}_", label)


def matches(source: Source) -> bool:
    """Whether the file is brat's .ann."""
    return source.suffix == ".ann" or bool(re.match(r"T\d+\t\S+ \d+ \d+[\t;]", source.head))


def read(source: Source) -> list[TextDocument]:
    """Read the spans, and the text and note that lie beside them."""
    path = source.path.with_suffix(".txt")
    if path == source.path or not path.is_file():
        raise source.error(
            None,
            "this is brat's standoff format. It must be NAME.ann, with its text in NAME.txt.",
        )
    source.detect("brat standoff")
    text = open_source(path, source.name, source.options, source.report).text
    document = TextDocument(line=1, text=text, id=source.name.rsplit(".", 1)[0])
    if (beside := path.with_suffix(NOTE_SUFFIX)).is_file():
        document.note = read_note(beside.read_bytes())
    names = document.note.labels if document.note else {}
    # brat counts a byte-order mark as a character of the text.
    shift = path.read_bytes().startswith(BOM_UTF8)
    for number, line in source.lines():
        if not line.strip() or _OTHER.match(line):
            continue
        if not (match := _SPAN.fullmatch(line)):
            raise source.error(number, f"expected 'T1<tab>PER 0 4<tab>Mira', found {quote(line)}.")
        parts = sorted(
            [max(int(n) - shift, 0) for n in part.split()] for part in match[2].split(";")
        )
        label = names.get(match[1]) or _ESCAPED.sub(lambda code: chr(int(code[1], 16)), match[1])
        span = LabelledSpan(parts[0][0], parts[-1][1], label, number, match[3])
        # brat cuts a span at each line break.
        if any(text[end:start].strip() for (_, end), (start, _) in pairwise(parts)):
            source.repair(number, f"{span.label} {quote(span.text)} has gaps", SKIPPED)
            document.unknown += [span._replace(start=start, end=end) for start, end in parts]
        else:
            document.entities.append(span)
    return [document]
