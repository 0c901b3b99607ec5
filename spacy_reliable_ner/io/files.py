"""Finding files, and opening them as bytes whatever they are compressed with."""

import io
import re
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm
from xopen import xopen

from ..errors import InputError

STANDARD_STREAM = "-"
ZIP_SIGNATURE = b"PK\x03\x04"
# xopen looks only at these three letters, with which a text can begin too.
_TEXT_LIKE_BZIP2 = re.compile(rb"BZh(?![1-9](1AY&SY|\x17rE8P))")
_OFFICE_PART = re.compile(r"xl/workbook\.xml|word/document\d*\.xml")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")


def walk(
    folder: Path, special: bool = False, _ancestors: frozenset[Path] = frozenset()
) -> Iterator[Path]:
    """Yield the files that are not hidden, by name. Links are followed, except in a circle.

    special: also yield named pipes, sockets and devices, which hang whatever opens them.
    """
    if folder.resolve() in _ancestors:
        return
    for entry in sorted(folder.iterdir(), key=lambda path: path.name):
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from walk(entry, special, _ancestors | {folder.resolve()})
        elif special or not is_special(entry):
            yield entry


def is_special(path: Path) -> bool:
    """Whether the path is a named pipe, a socket or a device."""
    return path.exists() and not (path.is_file() or path.is_dir())


def printable(name: object) -> str:
    """A file's name or a message, with an escape for each byte that is not UTF-8."""
    return str(name).encode("utf-8", "backslashreplace").decode("utf-8")


def plain_suffix(path: str | Path) -> str:
    """The suffix that says what a file holds: ".jsonl" for "news.JSONL.gz"."""
    path = Path(path)
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def byte_progress(paths: Iterable[Path], description: str) -> tqdm:
    """A progress bar whose `update` `open_bytes` fills as it reads all of `paths`."""
    total = sum(path.stat().st_size for path in paths)
    return tqdm(
        total=total, desc=description, unit="B", unit_scale=True, mininterval=1, disable=None
    )


@contextmanager
def open_bytes(
    path: str | Path, progress: Callable[[int], Any] | None = None
) -> Iterator[io.BufferedReader]:
    """Open a file, or standard input for "-", and decompress it by content, not by name.

    gzip, bzip2, xz, Zstandard and a ZIP archive of one file are unpacked. Reading damaged data
    raises InputError. `progress` is called with each count of bytes that came from the disk.
    """
    with ExitStack() as stack:
        is_standard = str(path) == STANDARD_STREAM
        file = sys.stdin.buffer if is_standard else stack.enter_context(open(path, "rb"))
        stream = io.BufferedReader(_Watched(file, path, progress))
        unpacked: Any = stream
        if stream.peek(4).startswith(ZIP_SIGNATURE):
            with blaming(path):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                if any(map(_OFFICE_PART.fullmatch, archive.namelist())):
                    stream.seek(0)
                else:
                    unpacked = stack.enter_context(archive.open(_only_member(archive, path)))
        elif not _TEXT_LIKE_BZIP2.match(stream.peek(10)):
            unpacked = stack.enter_context(xopen(stream, "rb", threads=0))
        yield stream if unpacked is stream else io.BufferedReader(_Watched(unpacked, path))


@contextmanager
def blaming(path: str | Path) -> Iterator[None]:
    """Turn what a library raises on a damaged file, which can be anything, into an InputError."""
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError | MemoryError | ImportError) or getattr(
            error, "errno", None
        ):
            raise
        raise InputError(
            f"{path} is damaged or cut short ({error}). Download or copy it again."
        ) from error


def _only_member(archive: zipfile.ZipFile, path: str | Path) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/")]
    names = [name for name in names if not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files. Unpack it, and give one of them.")
    return names[0]


class _Watched(io.RawIOBase):
    """Reads another stream, which it never closes, and reports its progress and its faults."""

    def __init__(
        self, stream: Any, path: str | Path, progress: Callable[[int], Any] | None = None
    ) -> None:
        self.stream, self.path, self.progress = stream, path, progress

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self.stream.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.stream.seek(offset, whence) if offset or whence != 1 else self.stream.tell()

    def readinto(self, buffer: Any) -> int:
        with blaming(self.path):
            size = self.stream.readinto1(buffer)
        if self.progress:
            self.progress(size)
        return size
