"""Finding the true counts of the corpus that the vectors were trained on."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from spacy import util
from spacy.language import Language
from spacy.lookups import Lookups
from spacy.strings import get_string_id

from ...errors import InputError
from .vectors import Counts

COUNTS_TABLE = "reliable_ner_counts"


def find_counts(nlp: Language | None, path: str | None) -> tuple[Counts | None, str]:
    """Return the counts, if any are to be had, and where they came from."""
    if path:
        return _sorted(_read_file(Path(path))), f"the file {path}"
    if nlp is not None:
        # spaCy copies the vectors of `[initialize] vectors`, but leaves their lookups behind.
        source = nlp.config.interpolate()["initialize"]["vectors"]
        lookups = _lookups_of(str(source)) if source else nlp.vocab.lookups
        if lookups.has_table(COUNTS_TABLE) and len(table := lookups.get_table(COUNTS_TABLE)):
            return _sorted(table), f"the true counts stored with {source or 'the vocab'}"
    return None, "estimated from the order of the vector table"


def _lookups_of(source: str) -> Lookups:
    root = util.get_package_path(source) if util.is_package(source) else Path(source)
    for file in (root / "vocab" / "lookups.bin", *root.glob("*/vocab/lookups.bin")):
        if file.exists():
            return Lookups().from_disk(file.parent)
    return Lookups()


def parse_counts(lines: Iterable[bytes], path: Path, encoding: str) -> dict[str, int]:
    """Read lines of a word, whitespace and a count, as word2vec and GloVe save a vocabulary."""
    counts: dict[str, int] = {}
    for line_number, line in enumerate(lines, 1):
        fields = line.rsplit(None, 1)
        if not fields:
            continue
        place = f"{path}, line {line_number}"
        if len(fields) != 2 or not fields[1].isdigit() or len(fields[1]) > 18:
            raise InputError(f"{place}, is not a word and a whole number, such as 'the 1061'.")
        try:
            word = fields[0].decode(encoding).removeprefix("\ufeff")
        except UnicodeError as error:
            raise InputError(
                f"{place}, is not valid {encoding}. Save the file as UTF-8, or for "
                "`reliable-ner vectors` set --encoding."
            ) from error
        counts[word] = counts.get(word, 0) + int(fields[1])
    if not counts:
        raise InputError(f"{path} has no counts. Give a file with a word and its count a line.")
    return counts


def _read_file(path: Path) -> dict[int, int]:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check counts under [initialize.components].")
    with path.open("rb") as lines:
        counts = parse_counts(lines, path, "utf-8")
    return {get_string_id(word): count for word, count in counts.items()}


def _sorted(counts: Mapping[int, int]) -> Counts:
    keys = np.fromiter(counts.keys(), dtype=np.uint64, count=len(counts))
    order = np.argsort(keys)
    return Counts(keys[order], np.fromiter(counts.values(), dtype=np.float32)[order])
