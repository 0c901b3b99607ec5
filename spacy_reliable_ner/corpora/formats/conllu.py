"""CoNLL-U, with entity tags among the KEY=VALUE pairs of its last column, MISC."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..documents import Document
from ..source import Source
from ..spacing import spaces_in
from ..tags import LAYER_SEPARATOR, parse_tag
from . import tables
from .keys import find_keys, is_number
from .markers import Collector

_ROW = re.compile(r"\d+([-.]\d+)?(\t[^\t]+){8}\t(_|[^\t=]+=[^\t]*)\s*")
_USUAL_KEYS = ("ner", "ne", "tag", "name", "entity", "label")


def matches(source: Source) -> bool:
    """Whether the first rows have CoNLL-U's ten columns."""
    lines = source.head.splitlines()[:-1] or [source.head]  # The last may be cut.
    rows = [line for line in lines if line.strip() and line[0] != "#"]
    return bool(rows) and all(map(_ROW.fullmatch, rows))


def read(source: Source) -> Sequence[Document]:
    """Read the tags from MISC, or else as from any table of tokens."""
    lines = [(number, line.strip()) for number, line in source.lines()]
    misc = {
        number: dict(pair.partition("=")[::2] for pair in line.split("\t")[9].split("|"))
        for number, line in lines
        if line.count("\t") == 9 and not line.startswith("#")
    }
    if not (keys := _find_tag_keys(source, misc.values())):
        return tables.read(source)
    source.detect(f"CoNLL-U: tags from {' and '.join(keys)} in MISC")
    collector, glued = Collector(source), set()
    # The words of a contraction such as "del" take what its own row says.
    first, last, shared = 0, 0, dict[str, str]()
    for number, line in lines:
        name, word, *_ = *line.split("\t"), ""
        if not line or line.startswith("#"):
            collector.read_comment(line) if line else collector.end_sentence()
            last = 0
        elif number not in misc:
            raise source.error(number, "CoNLL-U has 10 columns, and this row does not.")
        elif span := re.fullmatch(r"(\d{1,9})-(\d{1,9})", name):
            first, last, shared = int(span[1]), int(span[2]), misc[number]
        elif is_number(name):
            pairs = shared.copy() if first <= int(name) <= last else {}
            if int(name) > first:
                pairs = {key: re.sub("^B-", "I-", tag) for key, tag in pairs.items()}
            if int(name) < last:
                pairs.pop("SpaceAfter", None)
            pairs |= misc[number]
            collector.add_token(word, LAYER_SEPARATOR.join(pairs.get(k, "O") for k in keys), number)
            if pairs.get("SpaceAfter") == "No":
                glued.add(number)
    for sentence in (s for document in collector.documents for s in document.sentences):
        if glued and spaces_in(sentence.text or "", sentence.words) is None:
            words = zip(sentence.words, sentence.lines, strict=True)
            sentence.text = "".join(word + " " * (line not in glued) for word, line in words)
    return collector.documents


def _find_tag_keys(source: Source, misc: Iterable[dict[str, str]]) -> list[str]:
    """The keys of MISC that hold tags, or none if the tags have a column of their own."""
    values = defaultdict(set)
    for key, value in (pair for pairs in misc for pair in pairs.items()):
        values[key].add(value)
    given, nested = str(source.options.tag_column), source.options.nested
    if given in values or (is_number(given) and given not in ("10", "-1")):
        return [given] if given in values else []
    keys = [k for k, tags in values.items() if all(map(parse_tag, tags)) and tags - {"O", "o", "-"}]
    # Bare labels count under a usual key. Brackets there are coreference.
    keys = keys or [
        key for key in find_keys(values, _USUAL_KEYS) if "(" not in "".join(values[key])
    ]
    keys = keys if nested else find_keys(keys, _USUAL_KEYS) or keys
    if len(keys) > 1 and not nested:
        problem = f"its MISC column has tags under {' and '.join(keys)}. Choose with --tag-column"
    elif keys or re.search(r"^(?:[^\t\n]+\t){3,}(?:[BI]-\w|O\s)", source.text, re.MULTILINE):
        return keys
    else:
        problem = "no key of its MISC column holds tags such as NER=B-PER"
    raise source.error(None, f"this is CoNLL-U, and {problem}.")
