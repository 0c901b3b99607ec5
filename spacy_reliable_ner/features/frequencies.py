"""Finding the true counts of the corpus that the vectors were trained on."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from spacy import util
from spacy.language import Language
from spacy.lookups import Lookups
from spacy.strings import get_string_id

from ..errors import InputError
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
    return None, "an estimate from each word's rank in the vector table"


def _lookups_of(source: str) -> Lookups:
    root = util.get_package_path(source) if util.is_package(source) else Path(source)
    for file in (root / "vocab" / "lookups.bin", *root.glob("*/vocab/lookups.bin")):
        if file.exists():
            return Lookups().from_disk(file.parent)
    return Lookups()


def _read_file(path: Path) -> dict[int, int]:
    remedy = "[initialize.components] counts takes a UTF-8 file with a word and its count a line."
    counts: dict[int, int] = {}
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                fields = line.rstrip().rsplit(maxsplit=1)
                if len(fields) == 2 and fields[1].isdecimal():
                    key = get_string_id(fields[0])
                    counts[key] = counts.get(key, 0) + int(fields[1])
                elif fields:
                    raise InputError(f"{path}, line {number}: found {line[:60]!r}. {remedy}")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {error}. {remedy}") from error
    if not counts:
        raise InputError(f"{path} is empty. {remedy}")
    return counts


def _sorted(counts: Mapping[int, int]) -> Counts:
    keys = np.fromiter(counts.keys(), dtype=np.uint64, count=len(counts))
    order = np.argsort(keys)
    return Counts(keys[order], np.fromiter(counts.values(), dtype=np.float32)[order])
