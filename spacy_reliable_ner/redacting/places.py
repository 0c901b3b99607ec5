"""Which files a run reads, and where it may write."""

import os
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path

from ..bulk.fingerprints import UNFINISHED, digest_files
from ..bulk.reading import InputFormat, format_by_name, format_of, list_files
from ..errors import InputError
from ..io.files import STANDARD_STREAM, is_special, plain_suffix
from ..io.outputs import check_files, check_place
from .files import AS_TEXT, SourceFile
from .review import TITLE

# Its digest of the other files lets a later run tell that nobody has changed or added one.
_SEAL = ".reliable-ner-redacted"


def as_path(source: str | Path, private: Path) -> Path:
    """The input as a path. A pipe is read several times, so it is copied into a private folder."""
    is_standard = str(source) == STANDARD_STREAM
    if not (is_standard or is_special(Path(source))):
        return Path(source)
    with (
        nullcontext(sys.stdin.buffer) if is_standard else open(source, "rb") as stream,
        (private / "stdin").open("wb") as copy,
    ):
        shutil.copyfileobj(stream, copy)
    return private / "stdin"


def list_sources(
    source: Path, input_format: InputFormat, encoding: str
) -> tuple[list[SourceFile], list[Path]]:
    """The files to redact, and those of a folder that are of no known kind."""
    paths, others = list_files(source, input_format, all_tables=True)
    files = []
    for path in paths:
        kind = format_of(path)  # As plain text, the encoded parts of mail would be lost.
        is_own = kind in (InputFormat.MAIL, InputFormat.HTML, *AS_TEXT)
        kind = kind if is_own or input_format == InputFormat.AUTO else input_format
        name = path.relative_to(source) if source.is_dir() else Path(path.name)
        files.append(SourceFile(path, name, kind, encoding))
    return files, others


def check_outputs(
    source: Path, output: Path, key: Path | None, review: Path | None, code: Path | None
) -> None:
    """Refuse outputs that would destroy something, or hand the key on with the files."""
    extras, inputs = [path for path in (key, review) if path], [source, code]
    for path in extras:
        for folder in (output, Path(f"{output}{UNFINISHED}")):
            if path.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{path} would be handed on with {output}. Write it elsewhere.")
    check_files(*extras, None if source.is_dir() else output, inputs=inputs)
    check_place(output, inputs=inputs)
    if review and review.is_file() and (old := review.read_bytes()) and TITLE.encode() not in old:
        raise InputError(f"--review {review} would replace a file that is no review. Move it.")
    if source.is_dir() and output.exists() and not (output.is_dir() and _is_ours(output)):
        raise InputError(
            f"{output} holds what redact did not write, and that would be lost. "
            "Give a new folder, or clear this one yourself."
        )


def check_kind(file: SourceFile, output: Path) -> None:
    """The output of a single file is of its kind, and must not be named as another."""
    kind, usual = format_by_name(output), format_by_name(Path(f"name{file.suffix}"))
    strict = {InputFormat.TABLE, InputFormat.DOCBIN} & {kind, file.kind}
    differs = kind != file.kind and (
        strict or InputFormat.AUTO not in (kind, usual) and kind != usual
    )
    if differs or kind in AS_TEXT or plain_suffix(output) != output.suffix.lower():
        raise InputError(
            f"redact writes the kind of file that it reads, uncompressed, and Word and PDF as "
            f"text. Instead of {output}, give a name that ends in {file.suffix or '.txt or .csv'}."
        )


def seal(folder: Path) -> None:
    """Mark a finished folder as one that a later run may replace."""
    (folder / _SEAL).write_text(_digest(folder))


def _is_ours(folder: Path) -> bool:
    mark = folder / _SEAL
    return not os.listdir(folder) or mark.is_file() and mark.read_text() == _digest(folder)


def _digest(folder: Path) -> str:
    paths = (path for path in sorted(folder.rglob("*")) if path.name not in (_SEAL, ".DS_Store"))
    return digest_files(paths, folder)
