"""One document for each task, where exports hold several annotations of it, or none."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from .documents import Document, TextDocument, is_unchanged
from .source import Files, Source, quote

_Copy = tuple[Source, TextDocument]


def resolve_copies(files: Files) -> None:
    """Merge the copies of each task into its first, and drop predictions that nobody reviewed."""
    tasks: dict[tuple[str, str, str], list[_Copy]] = defaultdict(list)
    for source, documents in files:
        for document in documents:
            if isinstance(document, TextDocument) and document.task:
                tasks[document.task.tool, document.task.key, document.text].append(
                    (source, document)
                )
    later: set[int] = set()
    for (tool, key, _), copies in tasks.items():
        if len(copies) > 1:
            copies[0][0].detect(f"several copies of a task, as {tool} writes them")
            later.update(id(document) for _, document in copies[1:])
            _RESOLVERS[tool](copies, key.split(" ")[0])
    for source, documents in files:
        documents[:] = [document for document in documents if id(document) not in later]
        if waiting := {id(document) for document in documents if _is_unreviewed(source, document)}:
            source.leave_out(
                0,
                f"{len(waiting):,} of {len(documents):,} documents hold predictions that nobody "
                "changed (if they were reviewed, give --accept-predictions)",
                "not reviewed",
                len(waiting),
            )
            documents[:] = [document for document in documents if id(document) not in waiting]


def _is_unreviewed(source: Source, document: Document) -> bool:
    if not document.note or document.reviewed or source.options.accept_predictions:
        return False
    return document.note.predicted and (is_unchanged(document) or not document.note.spans)


def _spans(document: TextDocument) -> set[tuple[int, int, str]]:
    return {(span.start, span.end, span.label) for span in document.entities}


def _disputed(copies: Sequence[_Copy]) -> str:
    answers = [_spans(document) for _, document in copies]
    spans = sorted(set.union(*answers) - set.intersection(*answers))
    shown = [f"{label} {quote(copies[0][1].text[start:end])}" for start, end, label in spans[:3]]
    return ", ".join(shown) + (f" and {len(spans) - 3} more" if spans[3:] else "")


def _keep_latest(copies: Sequence[_Copy], name: str) -> None:
    source, best = max(reversed(copies), key=lambda copy: copy[1].task.rank if copy[1].task else ())
    if disputed := _disputed(copies):
        kept = "ground truth" if best.task and best.task.rank[0] else "latest"
        problem = f"task {best.id or name} has {len(copies)} annotations that differ, on {disputed}"
        source.repair(best.line, problem, f"kept the {kept}")
    copies[0][1].entities = best.entities


def _join(copies: Sequence[_Copy], name: str) -> None:
    """Prodigy asks about one text several times, often for one label at a time."""
    first_source, first = copies[0]
    for source, document in copies[1:]:
        place = f"line {first.line}" if source is first_source else first_source.place(first.line)
        disputed = _disputed([copies[0], (source, document)])
        problem = f"the same task as on {place}" + (
            f", differing on {disputed}" if disputed else ""
        )
        source.repair(document.line, problem, "merged their spans")
        known = _spans(first)
        first.entities += [span for span in document.entities if span[:3] not in known]
        first.partial = first.partial and document.partial


def _vote(copies: Sequence[_Copy], name: str) -> None:
    """doccano gives each member every text, with no spans in those that they never opened."""
    first = copies[0][1]
    filled = [copy for copy in copies if copy[1].entities]
    filled = [copy for copy in filled if not _is_unreviewed(*copy)] or filled
    votes = Counter(span for _, document in filled for span in _spans(document))
    spans = {span[:3]: span for _, document in filled for span in document.entities}
    if filled and (disputed := _disputed(filled)):
        files = ", ".join(source.name for source, _ in filled)
        filled[0][0].repair(
            filled[0][1].line,
            f"the annotators of task {name} ({files}) disagree on {disputed}",
            "kept what most of them marked, and marked the rest unknown",
        )
    first.entities = [spans[span] for span in spans if 2 * votes[span] > len(filled)]
    first.unknown += [spans[span] for span in spans if 2 * votes[span] <= len(filled)]


_RESOLVERS = {"Label Studio": _keep_latest, "Prodigy": _join, "doccano": _vote}
