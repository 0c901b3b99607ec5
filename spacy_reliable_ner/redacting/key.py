"""The key file, which says what each stand-in stands for."""

import json
import re
from pathlib import Path

from ..errors import InputError
from ..io.atomic import atomic_path

Key = dict[str, list[str]]  # "PER-3": its spellings
_MARK = "reliable_ner_key"  # Its value is the format's number.


def read_key(path: Path | None) -> Key:
    """The key in a file, or an empty one if there is no such file yet."""
    if path is None or not path.exists():
        return {}
    try:
        data = json.loads(path.read_bytes())
        is_key = data[_MARK] == 1 and all(
            re.fullmatch(r".+-[0-9]+", stand_in)
            and isinstance(spellings, list)
            and all(isinstance(spelling, str) for spelling in spellings)
            for stand_in, spellings in data["stand_ins"].items()
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        is_key = False
    if not is_key:
        raise InputError(f"--key {path} is not a key that redact wrote. Give one, or a new name.")
    return data["stand_ins"]


def write_key(path: Path, key: Key) -> None:
    """Write a file that only its owner can read."""
    with atomic_path(path) as scratch:
        scratch.touch(mode=0o600)
        text = json.dumps({_MARK: 1, "stand_ins": key}, ensure_ascii=False, indent=1)
        scratch.write_text(text + "\n", "utf-8")
