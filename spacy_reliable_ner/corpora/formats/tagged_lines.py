"""A sentence on each line, as word|tag (spaCy's .iob), word|POS|tag or word/tag."""

from statistics import mode

from ..documents import TokenDocument
from ..source import Source, most, quote
from ..tags import parse_tag
from .cells import split_on_spaces
from .markers import DOCSTART, Collector


def matches(source: Source) -> bool:
    """Whether most lines are words joined to tags."""
    return _find_separator(source) is not None


def _find_separator(source: Source) -> str | None:
    lines = [items for line in source.head.splitlines() if len(items := line.split()) > 1]
    for separator in "|/":
        pairs = [[item.rpartition(separator)[::2] for item in items] for items in lines]
        has_tag = any(word and parse_tag(tag) for line in pairs for word, tag in line)
        if has_tag and most(all(word and tag for word, tag in line) for line in pairs):
            return separator
    return None


def read(source: Source) -> list[TokenDocument]:
    """Read each line as a sentence."""
    separator = _find_separator(source) or "|"
    source.detect(f"a sentence on each line, as word{separator}tag")
    after_word = max(mode(item.count(separator) for item in source.head.split()), 1)
    collector = Collector(source)
    for number, line in source.lines():
        if DOCSTART.match(line.split(separator)[0]):
            collector.start_document(None)
            continue
        for item in split_on_spaces(line):
            word, *others = item.rsplit(separator, after_word)
            if not word or len(others) < after_word:
                raise source.error(number, f"{quote(item)} is not written word{separator}tag.")
            collector.add_token(word, others[-1], number)
        collector.end_sentence()
    return collector.documents
