"""The page of doubtful words that were left in. It shows nothing that the output does not."""

import heapq
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader

from ..io.atomic import atomic_path
from .editing import Labelled, outside, substitute, uncovered
from .names import stop_words
from .rules import Marked

TITLE = "Doubtful spans that were left in"  # It also tells an earlier page from any other file.
MAX_ROWS = 2000
_CONTEXT = 80


class Doubt(NamedTuple):
    """A term where it is likeliest to be a name. A capitalised word has no label."""

    probability: float
    label: str
    place: str
    before: str
    text: str
    after: str


class Review:
    """Collects one row for each term."""

    def __init__(self) -> None:
        self._rows: dict[str, Doubt] = {}
        self._counts: Counter[str] = Counter()

    def add(self, place: str, document: Marked, hidden: list[Labelled]) -> None:
        """Note what the pipeline doubts, or else the capitalised words that stayed."""
        text, doubtful = document.view.source, document.findings.doubtful
        doubts = _capitalised(document) if doubtful is None else doubtful
        for start, end, label, probability in outside(doubts, document.kept):
            parts = uncovered(hidden, start, end)
            for first, last in (part for part in parts if re.search(r"\w", text[slice(*part)])):
                self._counts[term := " ".join(text[first:last].split())] += 1
                if term not in self._rows or probability > self._rows[term].probability:
                    sides = pairwise((max(first - _CONTEXT, 0), first, last, last + _CONTEXT))
                    before, _, after = (substitute(text[a:b], hidden, a) for a, b in sides)
                    self._rows[term] = Doubt(probability, label, place, before, term, after)

    def write(self, path: Path) -> None:
        """Write the likeliest rows as a page."""
        loader = PackageLoader("spacy_reliable_ner", "redacting")
        page = Environment(loader=loader, autoescape=True).get_template("review.html.jinja")
        rows = heapq.nlargest(MAX_ROWS, self._rows.values(), key=lambda row: row.probability)
        with atomic_path(path) as scratch:
            scratch.write_text(page.render(title=TITLE, rows=rows, counts=self._counts), "utf-8")


def _capitalised(document: Marked) -> Iterator[tuple[int, int, str, float]]:
    """A capital within a sentence ranks above one at its start."""
    text, common = document.view.source, stop_words(document.findings.lang)
    for word in re.finditer(r"[^\W\d_]{2,}", text):
        if word[0][0].isupper() and word[0].lower() not in common:
            is_within = re.fullmatch(r"[\w,\]] ", text[max(word.start() - 2, 0) : word.start()])
            yield word.start(), word.end(), "", float(bool(is_within))
