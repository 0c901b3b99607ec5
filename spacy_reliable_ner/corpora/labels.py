"""Checking a file's labels: some are empty, some are tags, and some are misread cells."""

import re
from collections.abc import Sequence

from .documents import Document, LabelledSpan, Sentence, TextDocument, passages
from .overlaps import SKIPPED
from .plausibility import FEWEST_TOKENS
from .source import Source, quote
from .tags import OUTSIDE, Tag, are_paired, continues, parse_tag

_NOT_LABEL = re.compile(r"\w+=(O|_|[BI]-.+)|.+\[\d+\]|\S+ \d+ \d+")


def check_labels(source: Source, documents: Sequence[Document]) -> None:
    """Skip spans with no label, join spans labelled with tags, and refuse misread labels."""
    for part in (part for document in documents for part in passages(document)):
        for span in (span for span in part.entities if not span.label):
            source.repair(span.line, f"the span at {span.start}-{span.end} has no label", SKIPPED)
            part.unknown.append(span)
        part.entities = [span for span in part.entities if span.label]
    parts = [part for document in documents if not document.note for part in passages(document)]
    lines = {span.label: span.line for part in reversed(parts) for span in reversed(part.entities)}
    # A label that the user renames is meant as a label.
    labels = [label for label in lines if label not in source.options.rename_labels]
    for label in filter(_NOT_LABEL.fullmatch, labels):
        raise source.error(
            lines[label],
            f"{quote(label)} is not a label but a cell of another format, such as CoNLL-U, "
            "WebAnno TSV or brat. Give the file as it was exported, with no column options.",
        )
    if tags := _tags_among(labels):
        first = min(tags, key=lines.__getitem__)
        source.repair(lines[first], f"labels such as {first} are tags", "joined their spans")
        for part in parts:
            part.entities = _join_tagged(part, tags)
    sentences = [part for part in parts if isinstance(part, Sentence) and part.tags]
    tokens = sum(len(sentence.words) for sentence in sentences)
    inside = sum(span.end - span.start for sentence in sentences for span in sentence.entities)
    is_bare = not any(parse_tag(tag) for sentence in sentences for tag in sentence.tags)
    if is_bare and inside >= tokens >= FEWEST_TOKENS and not source.options.keep_labels:
        raise source.error(
            sentences[0].lines[0],
            f"every token would be in a name, labelled {quote(', '.join(sorted(lines)))}. "
            "If one of them stands for O, list the others with --keep-labels.",
        )


def _tags_among(labels: Sequence[str]) -> dict[str, Tag]:
    """The labels that are tags. B-cell and E-mail are not, nor is O beside P and I."""
    tags = {label: tag for label in labels if (tag := parse_tag(label)) and label[0].isupper()}
    named = [tag for tag in tags.values() if tag.letter in "BI"]
    are_all = named and len(tags) == len(labels) and (len(tags) > 1 or named[0].label.isupper())
    if are_all or are_paired(named):
        return tags
    if [label for label in labels if len(label) == 1] == ["O"]:
        return {label: OUTSIDE if label == "O" else Tag("I", label) for label in labels}
    return {}


def _join_tagged(part: Sentence | TextDocument, tags: dict[str, Tag]) -> list[LabelledSpan]:
    content = part.text if isinstance(part, TextDocument) else part.words
    joined: list[LabelledSpan] = []
    previous = OUTSIDE
    for span in sorted(part.entities, key=lambda span: span[:2]):
        tag = tags.get(span.label, Tag("S", span.label))
        if continues(previous, tag) and not "".join(content[joined[-1].end : span.start]).strip():
            joined[-1] = joined[-1]._replace(end=max(joined[-1].end, span.end))
        elif tag.label:
            joined.append(span._replace(label=tag.label))
        previous = tag
    return joined
