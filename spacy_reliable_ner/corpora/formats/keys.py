"""What tools and people call the parts of an annotation, as JSON keys and as headers.

The names are written without case or punctuation, and the most telling comes first.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any

_UNITS = ("", "offset", "char", "position", "pos", "idx", "index")

TEXT = ("text", "data", "content", "sentence", "fulltext")
TOKENS = ("tokens", "words", "tokenizedtext", "token", "word")
TAGS = ("nertags", "ner", "tags", "labels", "nerlabels", "label", "wordlabels", "tag", "entities")
SPANS = ("spans", "entities", "ents", "ner", "label", "labels", "annotations", "annotation")
START = (*(word + unit for word in ("start", "begin") for unit in _UNITS), "charstart", "offset")
END = (*(f"end{unit}" for unit in _UNITS), "charend")
LENGTH = ("length",)
LABEL: tuple[str, ...] = ("label", "labels", "enttype", "entitytype", "entitylabel")
LABEL += ("type", "entitygroup", "category", "tagname", "labelname", "tag", "class", "entity")
# A span's own words. Under any key but the first they may be a normalised name.
QUOTE: tuple[str, ...] = ("text", "word", "mention", "entitytext", "entityvalue")
QUOTE += ("surface", "value", "name", "entity", "span")
DOCUMENT = ("documentid", "docid", "document")

# In a table with a token in each row.
COLUMNS = {
    "token": "token tokens word words form wordform tokentext text",
    "tag": "nertag nertags ner netag ne nerlabel bio biotag iob iobtag iob2 entiob entitytag "
    "entitylabel label labels tag tags entity entitytype enttype",
    "sentence": "sentenceid sentid sentenceidx sentenceindex sentenceno sentencenr sentencenum "
    "sentencenumber sentno sentence sent",
    "document": "documentid docid documentidx documentno documentnumber docno document doc "
    "articleid article textid filename file",
    "genre": "genre",
}

Given = int | str | None


@lru_cache(1024)
def plain(name: str) -> str:
    """A key without case or punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def is_number(given: Given) -> bool:
    """Whether an option gives a column by its number."""
    return bool(re.fullmatch(r"-?\d{1,9}", str(given)))


def index_of(given: Given, count: int) -> int | None:
    """The index that an option gives as a number from 1, or from -1 at the end."""
    number = int(str(given)) if is_number(given) else 0
    return number - (number > 0) if 1 <= abs(number) <= count else None


def find_keys(keys: Collection[str], names: Sequence[str], given: Given = None) -> list[str]:
    """The keys that have one of `names`, or else the one that an option names or numbers."""
    if given is not None:
        if str(given) in keys:
            return [str(given)]
        if (index := index_of(given, len(keys))) is not None:
            return [list(keys)[index]]
        names = [plain(str(given))]
    return sorted((key for key in keys if plain(key) in names), key=lambda k: names.index(plain(k)))


def find_value(fields: Mapping[str, Any], names: Sequence[str], given: Given = None) -> Any:
    """The first value that is not empty among those of `find_keys`."""
    values = (fields[key] for key in find_keys(fields, names, given))
    return next((value for value in values if value not in (None, "")), None)
