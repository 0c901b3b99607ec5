"""`reliable-ner vectors`: train or import word vectors."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from ..io.files import byte_progress, walk
from ..io.outputs import check_pipeline_folder
from ..io.text import check_encoding
from ..tokenizing import blank_pipeline
from ..vectors.formats import SourceFormat, detect_format
from ..vectors.importing import import_vectors
from ..vectors.table import write_pipeline
from ..vectors.texts import read_paragraphs
from ..vectors.training import Word2VecSettings, train_vectors
from .options import EncodingOption, TextKeyOption


def _training_option(name: str, help: str, minimum: int = 1, maximum: int | None = None) -> Any:
    default = "the cores, up to 4" if name == "workers" else getattr(Word2VecSettings, name)
    return typer.Option(min=minimum, max=maximum, help=f"Training: {help} Default: {default}.")


def vectors_command(
    corpus: Annotated[
        Path,
        typer.Argument(help="Text to train on (a file or a folder), or a file of vectors."),
    ],
    output_dir: Annotated[Path, typer.Argument(help="A new folder, or an earlier output.")],
    lang: Annotated[str, typer.Option(help="spaCy's code for the language, such as nl.")],
    format: Annotated[
        SourceFormat | None, typer.Option(help="What CORPUS is. Detected if not given.")
    ] = None,
    encoding: EncodingOption = "utf-8",
    text_key: TextKeyOption = "text",
    max_words: Annotated[
        int | None, typer.Option(min=1, help="Keep only this many of the most frequent words.")
    ] = None,
    counts: Annotated[
        Path | None, typer.Option(help="Importing: a file with a word and its count on each line.")
    ] = None,
    dimensions: Annotated[int | None, _training_option("dimensions", "a vector's width.")] = None,
    min_count: Annotated[
        int | None, _training_option("min_count", "rarer words get no vector.")
    ] = None,
    window: Annotated[int | None, _training_option("window", "words on each side.")] = None,
    epochs: Annotated[int | None, _training_option("epochs", "passes over the text.")] = None,
    skip_gram: Annotated[
        bool, typer.Option("--skip-gram", help="Training: use skip-gram in place of CBOW.")
    ] = False,
    workers: Annotated[
        int | None, _training_option("workers", "threads. Only 1 is repeatable.")
    ] = None,
    seed: Annotated[int | None, _training_option("seed", "the random seed.", 0, 2**32 - 1)] = None,
) -> None:
    """Train word2vec on a corpus, or import existing vectors, for use with --vectors.

    A gensim file is a Python pickle, which can run any code. Only --format gensim loads one.
    """
    options: dict[str, Any] = {
        "dimensions": dimensions,
        "min_count": min_count,
        "window": window,
        "epochs": epochs,
        "skip_gram": skip_gram or None,
        "workers": workers,
        "seed": seed,
    }
    given = {name: value for name, value in options.items() if value is not None}
    check_pipeline_folder(output_dir, "vectors", inputs=[corpus, counts])
    check_encoding(encoding)
    files = _list_files(corpus, format)
    nlp = blank_pipeline(lang)
    formats = ", ".join(sorted(set(files.values())))
    origin: dict[str, Any] = {"format": formats}
    if all(kind.is_corpus for kind in files.values()):
        if counts:
            raise InputError(f"{corpus} is a corpus, whose words are counted. Leave out --counts.")
        typer.echo(f"Training word2vec on {corpus} (format: {formats}).")
        settings = Word2VecSettings(**given)
        origin["training"] = asdict(settings)
        parent = output_dir.resolve().parent
        parent.mkdir(parents=True, exist_ok=True)
        table = train_vectors(_read_corpus(files, encoding, text_key), lang, settings, parent)
    else:
        if given:
            names = ", ".join(f"--{name.replace('_', '-')}" for name in given)
            raise InputError(
                f"{corpus} holds {formats} vectors, which are imported as they are. Leave out "
                f"{names} or, if it is a corpus, add --format text."
            )
        typer.echo(f"Importing the vectors in {corpus} (format: {formats}).")
        table = import_vectors(
            corpus, files[corpus], encoding=encoding, counts_path=counts, max_words=max_words
        )
    table.keep_most_frequent(max_words)
    write_pipeline(nlp, table, output_dir, origin)

    for note in table.notes:
        typer.echo(note)
    rows, width = table.data.shape
    typer.echo(f"Wrote {rows:,} vectors of {width} dimensions to {output_dir}.")
    if table.counts:
        typer.echo(f"Stored the corpus counts of {len(table.counts):,} words.")
    else:
        typer.echo("The source has no real counts. If you have them, give them with --counts.")


def _list_files(corpus: Path, format: SourceFormat | None) -> dict[Path, SourceFormat]:
    """The input files, each with its format."""
    if corpus.is_file():
        return {corpus: format or detect_format(corpus)}
    if not corpus.is_dir():
        raise InputError(f"{corpus} is not a file or a folder. Check the path.")
    if (corpus / "config.cfg").is_file() and (corpus / "vocab").is_dir():
        raise InputError(f"{corpus} is already a spaCy pipeline. Give it to --vectors.")
    files = {path: format or detect_format(path) for path in walk(corpus)}
    if not files:
        raise InputError(f"The folder {corpus} has no files. Check the path.")
    for path, kind in files.items():
        if not kind.is_corpus:
            raise InputError(
                f"{path} is read as {kind} vectors, but a folder must hold only text. "
                "Give that file alone to import it, or add --format text to train on it."
            )
    return files


def _read_corpus(files: dict[Path, SourceFormat], encoding: str, text_key: str) -> Iterator[str]:
    with byte_progress(files, "Tokenising") as progress:
        for path, kind in files.items():
            yield from read_paragraphs(
                path, kind, encoding=encoding, text_key=text_key, progress=progress.update
            )
