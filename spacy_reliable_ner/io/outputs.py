"""What a command may replace. Each asks here before its work starts.

A file that the user names as the output is replaced, unless it is an input or a pipeline's own
file. A folder is replaced only if all of it is an earlier output of the same kind. A batch for
annotators must also pass `corpora.batches`, which can read what is there.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from spacy.language import Language
from spacy.util import load_config

from ..errors import InputError
from .atomic import atomic_path
from .files import STANDARD_STREAM, walk

Named = str | Path | None  # None and "-" name no file
PipelineKind = Literal["tagger", "vectors"]
VECTORS_META_KEY = "reliable_ner_vectors"

_FACTORY = "reliable_ner"
_NAMES = {"tagger": "a reliable_ner tagger", "vectors": "vectors that this command made"}
_REMEDY = "Give a new folder, or clear this one yourself."
_VOCAB_FILES = {"strings.json", "key2row", "vectors", "vectors.cfg", "lookups.bin"}
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_files(*outputs: Named, inputs: Iterable[Named] = ()) -> None:
    """Refuse output files that would destroy something, or each other.

    A folder among the `inputs` stands for all that is in it, now or on the next run.
    """
    paths, sources = _paths(outputs), _paths(inputs)
    for number, path in enumerate(paths):
        check_place(path, inputs=sources)
        if path.exists() and not path.is_file():
            raise InputError(f"{path} exists, and is not a regular file. Choose another output.")
        if any(path.resolve() == other.resolve() for other in paths[:number]):
            raise InputError(f"Two outputs would be written to {path}. Give one another name.")


def check_place(output: str | Path, *, inputs: Iterable[Named] = ()) -> None:
    """Refuse a file or folder that overlaps an input, is part of a pipeline or cannot be made."""
    output = Path(output)
    for source in _paths(inputs):
        if _is_within(output, source) or _is_within(source, output) or _is_linked(output, source):
            raise InputError(
                f"The output {output} overlaps the input {source}. Write it elsewhere."
            )
    place = output.resolve()
    for folder in place.parents:
        if place.relative_to(folder).parts[0] in _own_entries(folder):
            raise InputError(f"{output} is part of the pipeline {folder}. Write it elsewhere.")
    nearest = next(folder for folder in place.parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        problem = "is read-only" if nearest.is_dir() else "is a file"
        raise InputError(f"Cannot write {output}, since {nearest} {problem}. Write it elsewhere.")


def check_unnamed_file(path: Path, signature: str) -> None:
    """For a file whose name we choose in the user's folder. Ours have `signature` in them."""
    if path.is_file() and signature.encode() not in path.read_bytes():
        raise InputError(
            f"{path} would be replaced, and this command did not write it. "
            "Give a new folder, or move that file."
        )


def check_pipeline_folder(
    output: str | Path, kind: PipelineKind, *, inputs: Iterable[Named] = ()
) -> None:
    """Refuse all but a new or empty folder, or one that is just a pipeline of this kind."""
    output = Path(output)
    check_place(output, inputs=inputs)
    if not output.exists() or output.is_dir() and set(os.listdir(output)) <= _LITTER:
        return
    components = _components(output)
    if not _is_of_kind(output, kind):
        raise InputError(f"{output} exists, and is not a pipeline of {_NAMES[kind]}. {_REMEDY}")
    own = {output: _own_entries(output), output / "vocab": _VOCAB_FILES}
    own |= {output / name: {"model.bin"} for name, made in components.items() if made == _FACTORY}
    for folder, names in own.items():
        if folder.is_dir() and (others := sorted(set(os.listdir(folder)) - names - _LITTER)):
            raise InputError(
                f"{folder / others[0]} is no part of the pipeline there, and would be lost. "
                f"{_REMEDY}"
            )


def save_pipeline(nlp: Language, output: str | Path, kind: PipelineKind) -> None:
    """Write the folder whole or not at all. It is checked again, since the work took time."""
    check_pipeline_folder(output, kind)
    with atomic_path(output) as scratch:
        nlp.to_disk(scratch)


def _paths(names: Iterable[Named]) -> list[Path]:
    return [Path(name) for name in names if name is not None and str(name) != STANDARD_STREAM]


def _is_within(path: Path, other: Path) -> bool:
    """By the files' identity, so that no link or difference of case hides it."""
    places = (path.resolve(), *path.resolve().parents)
    return other.exists() and any(place.exists() and place.samefile(other) for place in places)


def _is_linked(output: Path, source: Path) -> bool:
    """Whether a link in the folder `source` leads to the output."""
    if not (output.exists() and source.is_dir()):
        return False
    place = output.resolve()
    return any(file.resolve().is_relative_to(place) for file in walk(source))


def _is_pipeline(folder: Path) -> bool:
    return all((folder / name).exists() for name in ("config.cfg", "meta.json", "vocab"))


def _components(folder: Path) -> dict[str, str]:
    """The factory of each component of a saved pipeline."""
    if not _is_pipeline(folder):
        return {}
    sections = load_config(folder / "config.cfg").get("components", {})
    return {name: section.get("factory") for name, section in sections.items()}


def _own_entries(folder: Path) -> set[str]:
    if not _is_pipeline(folder):
        return set()
    return {"config.cfg", "meta.json", "tokenizer", "vocab", *_components(folder)}


def _is_of_kind(folder: Path, kind: PipelineKind) -> bool:
    if kind == "tagger":
        return _FACTORY in _components(folder).values()
    is_blank = _is_pipeline(folder) and not _components(folder)
    return is_blank and json.dumps(VECTORS_META_KEY).encode() in (folder / "meta.json").read_bytes()
