"""Importing existing vectors, with their counts where they have real ones."""

from pathlib import Path
from typing import Any

import numpy

from ..core.words.frequencies import parse_counts
from ..errors import InputError
from ..io.files import byte_progress, open_bytes
from ..io.text import SURROGATE
from .formats import SourceFormat
from .table import VectorRows
from .word2vec_files import read_rows

# The word2vec tool cuts a word at 50 or 100 bytes, by version, even within a character.
_CUT_BYTES = 48


def import_vectors(
    path: Path,
    format: SourceFormat,
    *,
    encoding: str = "utf-8",
    counts_path: Path | None = None,
    max_words: int | None = None,
) -> VectorRows:
    """Read a vectors file. Counts in `counts_path` replace any that the file has."""
    if format is SourceFormat.FLORET and max_words:
        raise InputError("A floret table has no rows for words. Leave out --max-words.")
    counts = {}
    if counts_path:
        with open_bytes(counts_path) as stream:
            counts = parse_counts(stream, counts_path, encoding)
    if format in (SourceFormat.GENSIM, SourceFormat.FASTTEXT_BINARY):
        table = _read_with_gensim(path, format, encoding)
    else:
        # Without counts, the most frequent words are the first, and the rest need no reading.
        with byte_progress([path], "Reading") as bar, open_bytes(path, bar.update) as stream:
            table = read_rows(stream, path, format, encoding, None if counts else max_words)
    if not table.data.size:
        raise InputError(f"{path} holds no vectors. Check the path and --format.")
    _check_rows(table, path, encoding)
    if counts:
        missing = sum(word not in counts for word in table.words)
        if missing and missing == len(table.words):
            raise InputError(f"No word in {counts_path} has a vector in {path}. Check --counts.")
        if missing:
            table.notes.append(f"Words with a vector but no count in {counts_path}: {missing:,}.")
        table.counts = counts
    return table


def _check_rows(table: VectorRows, path: Path, encoding: str) -> None:
    """Refuse rows that show the file to be misread, and drop those whose word is of no use."""
    for row in numpy.flatnonzero(~numpy.isfinite(table.data).all(axis=1)).tolist():
        raise InputError(f"{path}, vector {row + 1:,}, has a value that is not finite. Remove it.")
    rows: dict[str, int] = {}
    for row, word in enumerate(table.words):
        if word and not SURROGATE.search(word):
            rows.setdefault(word, row)
        elif word and len(word.encode(encoding, "surrogateescape")) < _CUT_BYTES:
            raise InputError(
                f"{path}, vector {row + 1:,}, has a word that is not valid {encoding}. "
                "Name the file's encoding, for example --encoding latin-1."
            )
    if skipped := len(table.words) - len(rows):
        table.notes.append(f"Rows skipped for a repeated, empty or cut word: {skipped:,}.")
        table.words, table.data = list(rows), table.data[list(rows.values())]


def _read_with_gensim(path: Path, format: SourceFormat, encoding: str) -> VectorRows:
    from gensim.models import KeyedVectors
    from gensim.models.fasttext import load_facebook_vectors

    try:
        if format is SourceFormat.GENSIM:
            loaded = KeyedVectors.load(str(path.resolve()))
        else:
            loaded = load_facebook_vectors(str(path.resolve()), encoding=encoding)
    except Exception as error:  # A damaged pickle can raise anything.
        raise InputError(
            f"gensim cannot load {path} ({type(error).__name__}: {error}). Check that the file is "
            "whole, and that any .npy files that were saved with it lie beside it."
        ) from error
    vectors = getattr(loaded, "wv", loaded)
    if not isinstance(vectors, KeyedVectors) or not all(
        isinstance(word, str) for word in vectors.index_to_key
    ):
        raise InputError(
            f"{path} holds a {type(loaded).__name__} with no vectors for words. "
            "Give a Word2Vec or FastText model, or its KeyedVectors."
        )
    table = VectorRows([str(word) for word in vectors.index_to_key], vectors.vectors)
    table.counts = _real_counts(vectors)
    if hasattr(vectors, "vectors_ngrams"):
        table.notes.append("Kept the vectors of whole words, without fastText's subwords.")
    return table


def _real_counts(vectors: Any) -> dict[str, int]:
    """The counts in gensim's KeyedVectors, or none if gensim made them up.

    It numbers the rows of a word2vec file N, N - 1, N - 2 and so on, and stores that as their
    counts. A vector that was added by hand has the count 0.
    """
    stored = zip(vectors.index_to_key, vectors.expandos.get("count", ()), strict=False)
    counts = {str(word): int(count) for word, count in stored if count and count > 0}
    steps = numpy.diff(sorted(counts.values()))
    return {} if (steps == 1).all() else counts
