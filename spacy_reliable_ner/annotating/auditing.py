"""Finding the likely mistakes in a labelled corpus."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from spacy.tokens import Doc
from thinc.api import Config

from ..core.pipeline.fitting import read_config
from ..errors import InputError
from ..evaluation.disagreements import Row
from ..evaluation.matching import Annotation
from .folds import cross_validate
from .notes import duplicate_notes, label_notes, shared_notes
from .ranking import rank

_HINTS = 10


class Audit(NamedTuple):
    """What `audit` found."""

    rows: list[Row]  # most suspect first
    notes: list[str]  # on the number of mistakes, labels, duplicates and shared text
    spans_key: str | None  # the span group that was audited


def audit(docs: Sequence[Doc], config: Config | str | Path, *, dev: Sequence[Doc] = ()) -> Audit:
    """Rank the likely mistakes in the Docs' annotation, by cross-validating `config` on them.

    dev: Docs to check for text that `docs` have too.
    """
    config, _, tagger = read_config(config)
    spans_key = tagger.spans_key
    annotations = [Annotation(doc, spans_key) for doc in docs]
    if not any(each.gold for each in annotations):
        grouped = any(any(doc.spans.values()) for doc in docs)
        raise InputError(
            "The data has no entities to audit."
            + " Its spans are in a group: write the config with `init-config --nested`." * grouped
        )
    notes = [*label_notes(annotations), *duplicate_notes(annotations), *shared_notes(docs, dev)]
    rows = rank(annotations, cross_validate(config, docs))
    return Audit(rows, [_verdict(rows), *notes], spans_key)


def for_review(docs: Sequence[Doc], rows: Sequence[Row]) -> Iterator[Doc]:
    """Copies of all the Docs, the most suspect first, with their own annotation.

    `user_data` gets the top score as `suspicion`, and the unfolded rows in words as `suspects`.
    """
    by_doc = defaultdict(list)
    for row in (row for row in rows if not row["folded"]):
        by_doc[row["doc"]].append(row)
    for number in dict.fromkeys([*by_doc, *range(len(docs))]):
        doc, own = docs[number].copy(), by_doc[number]
        doc.user_data["suspicion"] = round(max((row["score"] for row in own), default=0.0), 4)
        doc.user_data["suspects"] = "; ".join(map(_hint, own[:_HINTS]))
        yield doc


def _verdict(rows: Sequence[Row]) -> str:
    shown = [row["score"] for row in rows if not row["folded"]]
    folded = [row["score"] for row in rows if row["folded"]]
    return (
        f"About {sum(shown):,.0f} of the first {len(shown):,} rows are likely to be real mistakes, "
        f"and {sum(folded):,.0f} of the other {len(folded):,}."
    )


def _hint(row: Row) -> str:
    given = f"{row['given']} {row['text']!r}" if row["given"] else "nothing"
    suggested = f"{row['suggested']} {row['suggested_text']!r}" if row["suggested"] else "nothing"
    return f"at {row['start']}, {given} may be {suggested}"
