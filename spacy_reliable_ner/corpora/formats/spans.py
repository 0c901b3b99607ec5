"""Texts with spans, as Prodigy, doccano, spaCy and spreadsheets have them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..documents import LabelledSpan, TaskCopy, TextDocument
from ..notes import NOTE_KEY, read_note
from ..source import Source, most, quote
from .keys import DOCUMENT, END, LABEL, LENGTH, QUOTE, SPANS, START, TEXT, find_keys, find_value
from .records import Record, describe, find_id, is_flat, is_list_of_objects

_REFUSED = ("reject", "ignore")  # Prodigy's answers


def read_texts(source: Source, records: Sequence[Record]) -> list[TextDocument]:
    """Each record has a text and a list of spans."""
    lists = [_find_spans(source, *record) for record in records]
    if all(spans is None for spans in lists):
        line, first = records[0]
        raise source.error(
            line,
            f"no record has a list of spans; the first has the keys {quote(', '.join(first))}."
            + " Name the key with --tag-column." * (not is_flat(records[:1])),
        )
    documents = []
    seen: Counter[tuple[str, str]] = Counter()
    for (line, fields), spans in zip(records, lists, strict=True):
        tool = "Prodigy" if "answer" in fields or "_input_hash" in fields else "JSON"
        source.detect(f"{tool} records with character offsets")
        if fields.get("answer") in _REFUSED:
            source.leave_out(line, f"the answer is '{fields['answer']}'", "rejected or ignored")
            continue
        if spans is None and tool == "JSON":  # Prodigy leaves an empty list out.
            source.repair(line, "the record has no list of spans", "read as having no entities")
        text = _find_text(source, line, fields)
        document = TextDocument(
            line=line,
            text=text,
            id=find_id(source, line, fields, "id", "docid"),
            genre=describe(fields, "genre"),
            entities=read_spans(source, line, text, spans or []),
            partial=fields.get("_view_id") == "ner" or fields.get("_is_binary") is True,
            note=read_note(fields.get(NOTE_KEY) or describe(fields, given=NOTE_KEY)),
            reviewed="answer" in fields,
        )
        if key := describe(fields, "inputhash"):
            document.task = TaskCopy("Prodigy", key)
        elif key := describe(fields, "id"):
            # doccano's members have a file each, so records in one file are never copies.
            seen[key, text] += 1
            document.task = TaskCopy("doccano", f"{key} {seen[key, text]}")
        documents.append(document)
    return documents


def _find_text(source: Source, line: int, fields: Mapping[str, Any]) -> str:
    for key in find_keys(fields, TEXT, source.options.token_column):
        if isinstance(fields[key], str):
            return fields[key]
    raise source.error(
        line, f"found no text among the keys {quote(', '.join(fields))}. Give --token-column."
    )


def _find_spans(source: Source, line: int, fields: Mapping[str, Any]) -> list[Any] | None:
    given = source.options.tag_column
    keys = find_keys(fields, SPANS, given)
    if not keys and not given:
        keys = [key for key, value in fields.items() if are_regions(value)]
    values = {key: fields[key] for key in keys if fields[key] is not None}
    if isinstance(groups := fields.get("spans"), dict):  # spaCy's span groups may hold anything.
        wanted = given or ("sc" if source.options.nested and groups.get("sc") else None)
        values.pop("spans", None)
        if wanted in groups:
            values = {str(wanted): groups[wanted]}
        elif given in (None, "spans") and not any(values.values()):
            values |= groups or {"spans": []}
    # A text's classes may stand beside its spans, under "label".
    lists = {
        key: value
        for key, value in values.items()
        if isinstance(value, list) and not any(isinstance(item, str | int) for item in value)
    }
    if values and not lists and "answer" not in fields:
        key, value = next(iter(values.items()))
        raise source.error(line, f"'{key}' holds {quote(value)}, not a list of spans with offsets.")
    filled = [key for key in lists if lists[key]]
    if any(lists[key] != lists[filled[0]] for key in filled):
        raise source.error(
            line, f"{' and '.join(filled)} hold different spans. Choose with --tag-column."
        )
    return max(lists.values(), key=len, default=None)


def are_regions(value: Any) -> bool:
    """Whether a value is a list of labelled spans, whatever its key."""
    return is_list_of_objects(value) and any(
        "start" in item and any(key.endswith(("label", "labels", "taxonomy")) for key in item)
        for item in value
    )


def are_span_rows(source: Source, records: Sequence[Record]) -> bool:
    """Whether each record is one span, with its offsets and label."""
    placed = [fields for _, fields in records if None not in find_offsets(fields)]
    labelled = (find_value(fields, LABEL, source.options.tag_column) for fields in placed)
    return is_flat(records) and most(labelled)


def read_span_rows(source: Source, records: Sequence[Record]) -> list[TextDocument]:
    """Each record is one span, beside the whole text."""
    options, (first_line, first) = source.options, records[0]
    ends = [(fields, end) for _, fields in records if (end := find_offsets(fields)[1])]
    # A column called "text" may hold only the span's own words.
    named = find_keys(first, TEXT, options.token_column)
    whole = [k for k in first if most(len(str(f[k])) >= end for f, end in ends if f.get(k))]
    whole = [key for key in named if key in whole][:1] or whole
    if len(whole) != 1:
        raise source.error(
            first_line,
            "each row is a span, but no single column holds the whole text that its offsets count "
            f"in; the columns are {quote(', '.join(first))}. "
            + ("Give --token-column." if whole else "Add the text to each row."),
        )
    source.detect(f"a span in each row, and its text in '{whole[0]}'")
    documents: dict[tuple[str | None, str], TextDocument] = {}
    text, name = "", None
    for line, fields in records:
        if fields.get(whole[0]) not in (None, ""):  # An empty cell repeats the one above.
            text, name = str(fields[whole[0]]), find_id(source, line, fields, *DOCUMENT)
        new = TextDocument(line=line, text=text, id=name or describe(fields, "id"))
        new.genre = describe(fields, "genre")
        document = documents.setdefault((name, text), new)
        span = {**fields, whole[0]: None, "label": find_value(fields, LABEL, options.tag_column)}
        if find_value(span, (*START, *END, "label")) is not None:
            document.entities += read_spans(source, line, text, [span])
    return list(documents.values())


def read_spans(source: Source, line: int, text: str, spans: Sequence[Any]) -> list[LabelledSpan]:
    """Read a record's list of spans. A span with several labels gives one for each."""
    return [found for span in spans for found in _read_span(source, line, text, span)]


def _read_span(source: Source, line: int, text: str, span: Any) -> Iterator[LabelledSpan]:
    fields = span_fields(span)
    start, end = find_offsets(fields)
    if start is None or end is None or not find_keys(fields, LABEL):
        raise source.error(
            line,
            f"the span {quote(span)} needs a start and an end, as whole numbers, and a label. "
            "A name without offsets does not say which of its mentions is meant.",
        )
    if fields.get("answer") in _REFUSED:
        source.repair(line, f"the span at {start}-{end} was not accepted", "skipped")
        return
    labels, near = find_value(fields, LABEL), text[max(start - 1, 0) : end + 2]
    names = {key: fields[key] for key in find_keys(fields, QUOTE) if isinstance(fields[key], str)}
    fitting = (n for n in names.values() if n != labels and n in near and len(n) >= end - start)
    quoted = names.get("text") or next(fitting, None)
    for label in labels or [""] if isinstance(labels, list | None) else [labels]:
        # Old versions of doccano export the ids of labels.
        if not isinstance(label, str) and str(label) not in source.options.rename_labels:
            raise source.error(
                line, f"the label {quote(label)} is no name. Name a number: --rename-labels 2=PER."
            )
        yield LabelledSpan(start, end, str(label).strip(), line, quoted)


def span_fields(span: Any) -> Mapping[str, Any]:
    """A span as a dict, whether it was a list, a tuple or nested. Empty if it is no span."""
    match span:
        case {"points": [dict(place)]}:  # DataTurks
            return {**span, **place}
        case {"span": [start, end]} | {"offsets": [start, end] | [[start, end]]}:
            return {"start": start, "end": end, **span}
        case dict():
            return span
        case [str(label), int(start), int(end)] | [start, end, label]:
            return {"start": start, "end": end, "label": label}
        case [int(start), int(end), str(label), str(text)] if abs(end - start - len(text)) < 2:
            return {"start": start, "end": end, "label": label, "text": text}
    return {}


def find_offsets(span: Mapping[str, Any]) -> tuple[int | None, int | None]:
    """A span's start and end, or None for one that it lacks."""
    start, end, length = (_whole_number(find_value(span, names)) for names in (START, END, LENGTH))
    return start, start + length if end is None and start is not None and length else end


def _whole_number(value: Any) -> int | None:
    try:
        return int(number) if (number := float(str(value))).is_integer() else None
    except ValueError:
        return None
