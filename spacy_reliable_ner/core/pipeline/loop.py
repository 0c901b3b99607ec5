"""The batcher and the logger that generated configs give to `spacy train`."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any

from spacy import registry
from spacy.language import Language
from spacy.training import Example
from spacy.training.batchers import minibatch_by_words
from spacy.training.loggers import console_logger_v3
from tqdm import tqdm

from ...errors import InputError
from ..training.pieces import LONG_TOKENS, PIECE_TOKENS, in_pieces

_REPORT_SECONDS = 20


@registry.batchers("spacy_reliable_ner.batch_by_pieces.v1")
def batch_by_pieces(
    size: int | Iterable[int],
    tolerance: float = 0.2,
    discard_oversize: bool = False,
    same_pieces: bool = False,
    longest_whole: int = LONG_TOKENS,
) -> Callable[[Iterable[Example]], Iterator[list[Example]]]:
    """spaCy's `batch_by_words`, after cutting long documents into pieces.

    same_pieces: cut a document alike in every epoch, so that a cache can know its pieces.
    longest_whole: a document of more tokens is cut, into pieces of two fifths of this or `size`.
    """
    if discard_oversize:
        raise InputError("Long documents are cut, not lost. Set discard_oversize = false.")
    limit = max(longest_whole * PIECE_TOKENS // LONG_TOKENS, size if isinstance(size, int) else 1)
    batch: Any = minibatch_by_words  # Its annotations lack schedules, which it takes.
    cut = partial(in_pieces, size=limit, same=same_pieces, longer_than=max(longest_whole, limit))
    return lambda examples: batch(cut(examples), size, tolerance)


@registry.loggers("spacy_reliable_ner.Logger.v1")
def progress_logger(
    progress_bar: str | None = "train", console_output: bool = True, output_file: str | None = None
) -> Callable:
    """spaCy's console logger. Its bar shows only on a terminal, so a log gets lines instead."""
    table = console_logger_v3(progress_bar, console_output, output_file)

    def set_up(nlp: Language, stdout: IO = sys.stdout, stderr: IO = sys.stderr) -> tuple:
        log_row, finalize = table(nlp, stdout, stderr)
        limit = nlp.config.interpolate()["training"]["max_steps"]
        started = reported = time.monotonic()
        steps = 0

        def log_step(info: dict[str, Any] | None) -> None:
            nonlocal steps, started, reported
            log_row(info)
            steps, now = steps + 1, time.monotonic()
            if steps == 1:  # The first step compiles the loops, and is scored.
                started = reported = now
            elif progress_bar and not stderr.isatty() and now - reported >= _REPORT_SECONDS:
                left = tqdm.format_interval((now - started) / (steps - 1) * max(limit - steps, 0))
                line = f"Step {steps} of {limit}, at most {left} left" if limit else f"Step {steps}"
                stdout.flush()
                print(line, file=stderr, flush=True)
                reported = now

        return log_step, finalize

    return set_up
