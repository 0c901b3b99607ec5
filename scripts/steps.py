"""What the steps share: their command line, and the record of the data set."""

import json
import shlex
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import typer

from spacy_reliable_ner import cli
from spacy_reliable_ner.bulk.fingerprints import digest_files
from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.io.atomic import atomic_path
from spacy_reliable_ner.io.files import walk


@dataclass
class Sources:
    """What `fetch` found. It changes whenever a later step must run again."""

    dataset: str
    lang: str
    files: dict[str, str]
    digests: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> "Sources":
        """Load what `write` saved."""
        return cls(**json.loads(path.read_bytes()))

    def write(self, path: Path) -> None:
        """Save as JSON."""
        write_json(path, asdict(self))


def write_json(path: Path, content: object) -> None:
    """Write the file whole or not at all."""
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def digest(path: Path) -> str:
    """Digest a file, or all the files under a folder but Python's caches."""
    if not path.is_dir():
        return digest_files([path], path.parent)
    return digest_files((file for file in walk(path) if file.parent.name != "__pycache__"), path)


def split_words(text: str, variable: str) -> list[str]:
    """Split a variable's value as a shell would."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise InputError(f"--vars.{variable} {text}: {error}.") from error


def run_plugin(*arguments: str | Path) -> None:
    """Run a `reliable-ner` command in this process, which saves loading spaCy again."""
    try:
        cli.app([str(argument) for argument in arguments], prog_name="reliable-ner")
    except SystemExit as end:
        if end.code:
            raise


def run_step(step: Callable[..., None]) -> None:
    """Call `step` with the command line's arguments. Bad input prints no traceback."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.command()(step)
    try:
        app([argument.strip('"') for argument in sys.argv[1:]])  # Windows: see project.yml.
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
