"""Documents without entities, which are either true negatives or not yet annotated.

A file of spans shows both alike. Where the difference matters, the user is asked.
"""

from collections.abc import Sequence
from itertools import groupby
from math import prod

from .documents import Document, TokenDocument, passages
from .source import Files, Source

# The fewest empty documents that are asked about: as most of a corpus, and as a run.
_FEWEST, _SHORTEST_RUN = 3, 5
# A run is long if fewer than one in a hundred shuffles of the corpus would have one like it.
_CHANCE = 0.01
REASON = "without entities (--empty-documents drop)"


def settle_empty_documents(files: Files, choice: str | None) -> None:
    """Keep or drop the documents that have no entities and no sign of review, or else ask."""
    if choice == "drop":
        for source, documents in files:
            kept = [document for document in documents if not _is_empty(document)]
            source.report.left_out[REASON] += len(documents) - len(kept)
            documents[:] = kept
    elif choice is None:
        _ask_if_ambiguous([(s, d) for s, documents in files for d in documents if not _has_tags(d)])


def _is_empty(document: Document) -> bool:
    # An export of ours that nobody reviewed has been left out by now.
    is_judged = document.reviewed or document.note or document.partial
    return not is_judged and not any(part.entities or part.unknown for part in passages(document))


def _has_tags(document: Document) -> bool:
    return isinstance(document, TokenDocument) and document.has_tags


def _ask_if_ambiguous(documents: Sequence[tuple[Source, Document]]) -> None:
    groups = groupby(documents, lambda pair: _is_empty(pair[1]))
    runs = [list(group) for is_empty, group in groups if is_empty]
    total, empty, run = len(documents), sum(map(len, runs)), max(runs, key=len, default=[])
    # A run can begin at the start, or after any document that is not empty.
    chance = (total - empty + 1) * prod((empty - i) / (total - i) for i in range(len(run)))
    is_most = empty >= _FEWEST and 2 * empty > total
    if is_most or (len(run) >= _SHORTEST_RUN and chance < _CHANCE):
        (source, first), (_, last) = run[0], run[-1]
        raise source.error(
            getattr(first, "line", None),
            f"{empty:,} of {total:,} documents have no entities, with {len(run):,} in a row from "
            f"here (ids {first.id} to {last.id}), and nothing shows whether anyone annotated them. "
            "If they truly have no names, give --empty-documents keep. If nobody has worked on "
            "them, give --empty-documents drop.",
        )
