"""One spelling for each label, and the options that choose documents and labels."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from spacy.tokens import Doc, Span

from ..errors import InputError
from .docbins import has_entities
from .documents import passages
from .empty_documents import REASON
from .options import ReadOptions
from .source import Files, Report, quote
from .tags import label_key


def select_from_files(path: Path, files: Files, options: ReadOptions, report: Report) -> None:
    """Apply the options for genre and labels to the documents of annotation files."""
    _check_genre(path, [d.genre for _, documents in files for d in documents], options, report)
    for _, documents in files:
        documents[:] = [each for each in documents if options.genre in (None, each.genre)]
    names = _new_labels(path, _respell(files, options), options, report)
    for document in (document for _, documents in files for document in documents):
        for part in passages(document):
            document.reviewed |= bool(part.entities)
            report.dropped_labels.update(s.label for s in part.entities if s.label not in names)
            part.entities = [
                span._replace(label=names[span.label])
                for span in part.entities
                if span.label in names
            ]


def select_from_docs(path: Path, docs: list[Doc], options: ReadOptions, report: Report) -> None:
    """Apply the options for genre, labels and empty documents to the Docs of .spacy files."""
    _check_genre(path, [doc.user_data.get("genre") for doc in docs], options, report)
    docs[:] = [doc for doc in docs if options.genre in (None, doc.user_data.get("genre"))]
    if options.empty_documents == "drop":
        kept = list(filter(has_entities, docs))
        report.left_out[REASON] += len(docs) - len(kept)
        docs[:] = kept
    labels = {s.label_ for doc in docs for spans in (doc.ents, *doc.spans.values()) for s in spans}
    names = _new_labels(path, {label: label for label in labels}, options, report)
    for doc in docs if options.rename_labels or options.keep_labels else ():
        report.dropped_labels.update(s.label_ for s in doc.ents if s.label_ not in names)
        dropped = [span for span in doc.ents if span.label_ not in names]
        doc.set_ents(_relabel(doc.ents, names), outside=dropped, default="unmodified")
        for key, spans in list(doc.spans.items()):
            doc.spans[key] = _relabel(spans, names)
    for doc in docs if options.annotated_labels else ():
        doc.user_data["annotated_labels"] = list(options.annotated_labels)


def _relabel(spans: Iterable[Span], names: Mapping[str, str]) -> list[Span]:
    kept = [span for span in spans if span.label_ in names]
    for span in kept:
        span.label_ = names[span.label_]
    return kept


def _check_genre(
    path: Path, genres: list[str | None], options: ReadOptions, report: Report
) -> None:
    if options.genre is None:
        return
    if options.genre not in genres:
        known = ", ".join(sorted(filter(None, set(genres))))
        found = f"its genres are {known}" if known else "it gives no genres"
        raise InputError(f"--genre {options.genre} matches nothing in {path}: {found}.")
    report.left_out["of other genres"] += len(genres) - genres.count(options.genre)


def _new_labels(
    path: Path, spelling: Mapping[str, str], options: ReadOptions, report: Report
) -> dict[str, str]:
    """The new name of each label that is kept. Checks that the options name real labels."""
    renamed, annotated = options.rename_labels, options.annotated_labels
    names = {old: renamed.get(label, label) for old, label in spelling.items()}
    # A label is kept by its new name, or by an old one that nothing is renamed to.
    keep = {k if k in renamed.values() else renamed.get(k, k) for k in options.keep_labels}
    labels = set(names.values())
    listed = f"The labels in {path} are {', '.join(sorted({*spelling.values()})) or 'none'}."
    if keep and labels and not keep & labels:
        raise InputError(f"--keep-labels would keep no entity. {listed}")
    if annotated and (others := (labels & (keep or labels)).difference(annotated)):
        raise InputError(
            f"--annotated-labels {','.join(annotated)}: {path} also has entities labelled "
            f"{', '.join(sorted(others))}. If they are annotated throughout, list them too. "
            f"If not, drop them with --keep-labels {','.join(annotated)}."
        )
    for option, absent in (
        ("--keep-labels", keep - labels),
        ("--annotated-labels", set(annotated) - labels),
        ("--rename-labels", renamed.keys() - spelling.values()),
    ):
        if absent:
            missing = ", ".join(sorted(absent))
            report.warnings.append(f"{option}: no entity is labelled {missing}. {listed}")
    return {old: new for old, new in names.items() if not keep or new in keep}


def _respell(files: Files, options: ReadOptions) -> dict[str, str]:
    """Give each label the commonest spelling that looks like it, unless the user renames it."""
    spans = [
        (source, s) for source, docs in files for d in docs for p in passages(d) for s in p.entities
    ]
    first = {span.label: (source, span.line) for source, span in reversed(spans)}
    usual: dict[str, str] = {}
    spelling = {}
    counts = Counter(span.label for _, span in spans)
    for old in sorted(counts, key=lambda label: (-counts[label], label != label_key(label))):
        label = " ".join(unicodedata.normalize("NFC", old).strip("\u200b\ufeff").split()) or old
        is_renamed = label in options.rename_labels and label_key(label) in usual
        spelling[old] = label if is_renamed else usual.setdefault(label_key(label), label)
        if spelling[old] != label:
            source, line = first[old]
            source.repair(
                line, f"the label {quote(old)} looks like another", f"read as {spelling[old]}"
            )
    return spelling
