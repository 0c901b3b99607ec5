"""Results on disk, each named by a digest of all that it depends on.

So a changed input can never meet a stale result, and going back to an earlier one costs nothing.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.tokens import Doc, DocBin
from spacy.util import get_package_path, is_package
from spacy.vocab import Vocab
from tqdm import tqdm

from ..bulk.fingerprints import digest_files
from ..io.atomic import atomic_path
from ..io.files import walk
from .guesses import Teacher, for_student
from .sampling import count_words

REVISION = 3  # Raise it when the same inputs are to give another result.
SHARD_WORDS = 5_000


def digest(*inputs: Any) -> str:
    """A short hash of JSON data."""
    return hashlib.sha256(json.dumps([REVISION, inputs], sort_keys=True).encode()).hexdigest()[:16]


def digest_content(name: str | Path | None) -> str | None:
    """A hash of what is in a file, a folder or an installed package; None for anything else."""
    if not name:
        return None
    path = get_package_path(name) if isinstance(name, str) and is_package(name) else Path(name)
    if path.is_dir():
        return digest_files((p for p in walk(path) if p.parent.name != "__pycache__"), path)
    return digest_files([path], path) if path.is_file() else None


@dataclass(frozen=True)
class TeacherSpec:
    """A teacher that may still have to be trained. Its results are kept in `folder`."""

    names: Mapping[str, str]  # the student's label for each of the teacher's that it is to teach
    folder: Path
    prepare: Callable[[], Teacher]
    tuned: Callable[[], Path] | None = None  # gives the pipeline of an encoder that is fine-tuned


@dataclass(frozen=True)
class Shard:
    """Some passages, with each teacher's stored guesses."""

    name: str
    words: int
    teachers: Sequence[TeacherSpec]

    def path(self, teacher: TeacherSpec) -> Path:
        """The file with this teacher's labels for the shard."""
        return teacher.folder / "labels" / f"{self.name}.spacy"

    def read(self, vocab: Vocab, *, nested: bool) -> Iterator[Doc]:
        """The shard's Docs, with all the teachers' labels merged under the student's names."""
        stored = (DocBin().from_disk(self.path(each)).get_docs(vocab) for each in self.teachers)
        names = [teacher.names for teacher in self.teachers]
        for docs in zip(*stored, strict=True):
            yield for_student(zip(docs, names, strict=True), nested=nested)


def label_once(texts: Sequence[str], teachers: Sequence[TeacherSpec], what: str) -> list[Shard]:
    """Label the shards that are not stored yet. A teacher that has none left is not prepared."""
    groups: list[list[str]] = []
    sizes: list[int] = []
    for text in texts:
        if not sizes or sizes[-1] >= SHARD_WORDS:
            groups.append([])
            sizes.append(0)
        groups[-1].append(text)
        sizes[-1] += count_words(text)
    shards = [Shard(digest(g), size, teachers) for g, size in zip(groups, sizes, strict=True)]
    for teacher in teachers:
        missing = [n for n, shard in enumerate(shards) if not shard.path(teacher).exists()]
        if not missing:
            continue
        ready, done = teacher.prepare(), sum(sizes) - sum(sizes[n] for n in missing)
        with tqdm(
            None, f"Labelling {what}", sum(sizes), initial=done, unit=" words", disable=None
        ) as bar:
            for n in missing:
                docs = DocBin(attrs=["ORTH"], docs=ready.label(groups[n]))
                with atomic_path(shards[n].path(teacher)) as scratch:
                    docs.to_disk(scratch)
                bar.update(sizes[n])
    return shards
