"""Reading files that may be compressed, whatever their names."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..errors import InputError

_DECOMPRESSORS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}


class _TrackedFile(io.FileIO):
    """A file that adds the bytes read from disk to a progress bar."""

    progress: tqdm | None = None

    def readinto(self, buffer: Any) -> int | None:
        size = super().readinto(buffer)
        if self.progress is not None and size:
            self.progress.update(size)
        return size


def byte_progress(paths: Sequence[Path], description: str) -> tqdm:
    """A progress bar for `open_stream` to fill while it reads all of `paths`."""
    total = sum(path.stat().st_size for path in paths)
    return tqdm(total=total, desc=description, unit="B", unit_scale=True, mininterval=1)


@contextmanager
def open_stream(path: Path, progress: tqdm | None = None) -> Iterator[io.BufferedReader]:
    """Yield the bytes of a plain, gzip, bzip2, xz or one-file zip file."""
    with ExitStack() as stack:
        file = stack.enter_context(_TrackedFile(path))
        file.progress = progress
        stream: Any = stack.enter_context(io.BufferedReader(file))
        start = stream.peek(16)
        try:
            for signature, decompressor in _DECOMPRESSORS.items():
                if start.startswith(signature):
                    stream = stack.enter_context(decompressor(stream))
            if start.startswith(b"PK\x03\x04"):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = stack.enter_context(archive.open(_only_member(archive, path)))
            yield stream
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            # bzip2 and gzip report bad data as an OSError with no error number.
            if getattr(error, "errno", None) is not None:
                raise
            raise InputError(
                f"{path} is damaged or cut short ({error}). Download or copy it again."
            ) from error


def _only_member(archive: zipfile.ZipFile, path: Path) -> str:
    names = [member.filename for member in archive.infolist() if not member.is_dir()]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files. Unpack it, and give one of them.")
    return names[0]
