"""The summary that `reliable-ner convert` prints."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from spacy.tokens import Doc

from .building import SPANS_KEY
from .source import Report


def summarize(docs: Sequence[Doc], report: Report) -> Iterator[str]:
    """Yield the summary's lines."""
    yield "Detected"
    for finding, files in report.detected.items():
        share = f" [{len(files):,} of {report.files:,} files]" if len(files) < report.files else ""
        yield f"  {finding}{share}"
    if report.changes:
        yield f"Repaired or skipped ({len(report.changes):,})"
        yield from (f"  {change}" for change in report.changes)
    warnings = list(report.warnings)
    if copies := len(docs) - len({doc.text for doc in docs}):
        warnings.append(f"Documents that repeat the text of an earlier one: {copies:,}.")
    if warnings:
        yield "Warnings"
        yield from (f"  {warning}" for warning in warnings)

    labels = Counter(entity.label_ for doc in docs for entity in doc.ents)
    yield "Corpus"
    yield f"  {describe_size(docs)}"
    width = max(map(len, labels), default=0)
    yield from (f"    {label:<{width}} {count:>7,}" for label, count in labels.most_common())
    if any(SPANS_KEY in doc.spans for doc in docs):
        spans = sum(len(doc.spans[SPANS_KEY]) for doc in docs)
        inner = f"nested or overlapping: {spans - labels.total():,}"
        yield f'  Spans in doc.spans["{SPANS_KEY}"]: {spans:,}, of which {inner}'
    yield from (f"  {line}" for line in report.losses())
    if report.dropped_labels:
        dropped = ", ".join(f"{label} {n:,}" for label, n in report.dropped_labels.most_common())
        yield f"  Made O by --keep-labels: {dropped}"
    if genres := Counter(doc.user_data["genre"] for doc in docs if "genre" in doc.user_data):
        yield "  Genres: " + ", ".join(f"{name} {n:,}" for name, n in sorted(genres.items()))
    if unknown := sum(int((doc.to_array("ENT_IOB") == 0).sum()) for doc in docs):
        yield f"  Tokens whose tag is unknown: {unknown:,}"
    if empty := sum(not doc.ents for doc in docs):
        yield f"  Documents without entities: {empty:,}"
    if first := next((doc for doc in docs if doc.ents), None):
        yield f"  First sentence with an entity: {_first_sentence(first)}"
    if labels:
        repeated, agreeing = _count_repeats(docs)
        line = f"  {repeated / labels.total():.1%} of mentions are repeated within their document"
        yield f"{line}; {agreeing / repeated:.1%} of those agree on the label" if repeated else line


def _first_sentence(doc: Doc) -> str:
    """Up to 30 tokens around the first entity, as "[Mira]PER left ."."""
    first = doc.ents[0]
    start, end = max(first.start - 10, 0), min(first.end + 20, len(doc))
    marked = _has_sentences(doc)
    for i in range(start + 1, end):
        if doc[i].is_sent_start if marked else doc[i - 1].text.strip() in ("", ".", "!", "?", "。"):
            if i <= first.start:
                start = i
            elif i >= first.end:
                end = min(end, i)
    words = [token.text_with_ws for token in doc[start:end]]
    for span in (span for span in doc.ents if start <= span.start and span.end <= end):
        words[span.end - 1 - start] = f"{span[-1].text}]{span.label_}{span[-1].whitespace_}"
        words[span.start - start] = f"[{words[span.start - start]}"
    return "".join(c if c.isprintable() else " " for c in "".join(words)).strip()[:400]


def describe_size(docs: Sequence[Doc]) -> str:
    """The numbers of documents, sentences, tokens and entities, as one line."""
    marked = list(filter(_has_sentences, docs))
    sentences = _count(sum(1 for doc in marked for _ in doc.sents), "sentence", "sentences")
    return ", ".join(
        [
            _count(len(docs), "document", "documents"),
            sentences if marked else "sentences not marked",
            _count(sum(map(len, docs)), "token", "tokens"),
            _count(sum(len(doc.ents) for doc in docs), "entity", "entities"),
        ]
    )


def _has_sentences(doc: Doc) -> bool:
    # A lone token counts as the start of a sentence, whether or not the file marked it.
    return doc.has_annotation("SENT_START") and (len(doc) > 1 or doc.has_unknown_spaces)


def _count(number: int, singular: str, plural: str) -> str:
    return f"{number:,} {singular if number == 1 else plural}"


def _count_repeats(docs: Sequence[Doc]) -> tuple[int, int]:
    """Count mentions that share their text with another in the document, and those that agree."""
    repeated = agreeing = 0
    for doc in docs:
        labels_by_name = defaultdict(list)
        for entity in doc.ents:
            labels_by_name[entity.text].append(entity.label)
        for labels in labels_by_name.values():
            if len(labels) > 1:
                repeated += len(labels)
                agreeing += len(labels) * (len(set(labels)) == 1)
    return repeated, agreeing
