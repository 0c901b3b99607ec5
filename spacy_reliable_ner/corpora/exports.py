"""JSON records with character offsets, as Prodigy, doccano and Label Studio export them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .documents import Entity, TextDocument
from .records import Record
from .source import Source, quote

_TEXT_KEYS = ("text", "data", "content", "sentence")
_SPAN_KEYS = ("spans", "entities", "ents", "label", "labels", "annotations")


def first_present(fields: Mapping[str, Any], *keys: str) -> Any:
    return next((fields[key] for key in keys if fields.get(key) not in (None, "")), None)


def describe(fields: Mapping[str, Any], *keys: str) -> str | None:
    """Find an id or a genre in a record, or in the places where tools keep metadata."""
    for holder in (fields, fields.get("meta"), fields.get("data")):
        value = first_present(holder, *keys) if isinstance(holder, dict) else None
        if isinstance(value, str | int | float):
            return str(value)
    return None


def read_exports(source: Source, records: Sequence[Record]) -> list[TextDocument]:
    documents: list[TextDocument] = []
    by_task: dict[tuple[str, str], TextDocument] = {}
    unlabelled = []
    tools = set()
    for line, fields in records:
        tool = _detect_tool(fields)
        tools.add(tool)
        if fields.get("answer") in ("reject", "ignore"):
            source.repair(line, f"the answer is '{fields['answer']}'", "record skipped")
            continue
        if tool == "Label Studio JSON":
            spans = _choose_annotation(source, line, fields)
            if spans is None:
                continue
        elif tool == "Label Studio JSON-MIN" and not fields["annotation_id"]:
            source.repair(line, f"task {fields.get('id')} has no annotation", "skipped")
            continue
        else:
            spans = _find_spans(source, line, fields)
            if spans is None and tool == "JSON":
                unlabelled.append(line)
        document = TextDocument(
            line=line,
            text=_find_text(source, line, fields),
            id=describe(fields, str(source.options.document_column), "id", "doc_id"),
            genre=describe(fields, "genre"),
            entities=[entity for span in spans or [] for entity in _read_span(source, line, span)],
            partial=fields.get("_view_id") == "ner" or fields.get("_is_binary") is True,
        )
        task = describe(fields, "id" if tool == "Label Studio JSON-MIN" else "_input_hash")
        earlier = by_task.setdefault((task, document.text), document) if task else document
        if earlier is document:
            documents.append(document)
        else:
            _combine(source, earlier, document, replace=tool != "Prodigy")
    if unlabelled and len(unlabelled) == len(documents):
        keys = ", ".join(records[0].fields)
        raise source.error(
            unlabelled[0],
            f"no record has entities under {', '.join(_SPAN_KEYS)}; the first has the keys "
            f"{quote(keys)}. Name the key with --tag-column.",
        )
    for line in unlabelled:
        source.repair(line, "the record has no list of spans", "read as having no entities")
    source.detect(f"{' and '.join(sorted(tools))} records with character offsets")
    return documents


def _detect_tool(fields: Mapping[str, Any]) -> str:
    if isinstance(fields.get("data"), dict) or ("task" in fields and "result" in fields):
        return "Label Studio JSON"
    if "annotation_id" in fields:
        return "Label Studio JSON-MIN"
    return "Prodigy" if "answer" in fields or "_input_hash" in fields else "JSON"


def _combine(source: Source, earlier: TextDocument, later: TextDocument, replace: bool) -> None:
    """Prodigy asks about one text several times. Label Studio has a row for each annotator."""
    known = {entity[:3] for entity in earlier.entities}
    problem = f"the same task as on line {earlier.line}"
    if replace:
        earlier.entities = later.entities
        source.repair(later.line, problem, "kept this annotation, and skipped that one")
    else:
        earlier.entities += [entity for entity in later.entities if entity[:3] not in known]
        earlier.partial = earlier.partial and later.partial
        source.repair(later.line, problem, "merged their spans")


def _choose_annotation(source: Source, line: int, task: Mapping[str, Any]) -> list[Any] | None:
    """Return the spans of a Label Studio task's annotation. Predictions are not annotations."""
    # Cloud storage holds one annotation a file, with its task inside.
    given = [task] if "result" in task else first_present(task, "annotations", "completions") or []
    name = f"task {task.get('id', '')}".strip()
    if not _is_list_of_objects(given) or not all(
        _is_list_of_objects(annotation.get("result") or []) for annotation in given
    ):
        raise source.error(line, f"{name} has no list of results. Export it again as JSON.")
    done = [a for a in given if not a.get("was_cancelled") and not a.get("skipped")]
    if not done:
        source.repair(
            line, f"{name} {'was cancelled' if given else 'has no annotation'}", "skipped"
        )
        return None
    done.sort(key=lambda a: (bool(a.get("ground_truth")), str(a.get("updated_at") or "")))
    answers = [
        [
            result["value"]
            for result in annotation.get("result") or []
            if str(result.get("type", "labels")).endswith("labels") and "value" in result
        ]
        for annotation in done
    ]
    if len({frozenset(map(repr, answer)) for answer in answers}) > 1:
        kept = "ground truth" if done[-1].get("ground_truth") else "latest"
        source.repair(line, f"{name} has {len(done)} different annotations", f"kept the {kept}")
    return answers[-1]


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _find_spans(source: Source, line: int, fields: Mapping[str, Any]) -> list[Any] | None:
    given = source.options.tag_column
    keys = [str(given)] if given else [key for key in _SPAN_KEYS if key in fields]
    if not given and (not keys or "annotation_id" in fields):
        # In JSON-MIN the key is whatever the project named its Labels tag.
        keys += [
            key
            for key, value in fields.items()
            if key not in keys
            and _is_list_of_objects(value)
            and any("start" in item and ("labels" in item or "label" in item) for item in value)
        ]
    values = {key: fields[key] for key in keys if fields.get(key) is not None}
    # A text's classes may stand beside its spans, under "label".
    lists = {
        key: value
        for key, value in values.items()
        if isinstance(value, list) and not any(isinstance(item, str) for item in value)
    }
    filled = [key for key in lists if lists[key]]
    if any(lists[key] != lists[filled[0]] for key in filled):
        raise source.error(
            line, f"{' and '.join(filled)} hold different spans. Choose with --tag-column."
        )
    if values and not lists and not fields.keys() & {"answer", "annotation_id"}:
        key, value = next(iter(values.items()))
        raise source.error(
            line,
            f"'{key}' holds {quote(value)}, not a list of spans with offsets. "
            "Name the right key with --tag-column.",
        )
    return lists[filled[0]] if filled else [] if lists else None


def _find_text(source: Source, line: int, fields: Mapping[str, Any]) -> str:
    task = fields.get("task")
    holder = task if isinstance(task, dict) else fields
    data = holder["data"] if isinstance(holder.get("data"), dict) else holder
    given = source.options.token_column
    for key in [str(given)] if given else _TEXT_KEYS:
        if isinstance(data.get(key), str):
            return data[key]
    # A Label Studio project names its own text field.
    if not given and _detect_tool(fields).startswith("Label Studio"):
        texts = [
            value
            for key, value in data.items()
            if isinstance(value, str) and key not in ("created_at", "updated_at", "annotator")
        ]
        if len(texts) == 1:
            return texts[0]
    raise source.error(
        line,
        f"found no text among the keys {quote(', '.join(data))}. Name its key with --token-column.",
    )


def _read_span(source: Source, line: int, span: Any) -> Iterator[Entity]:
    if isinstance(span, list) and len(span) == 3:
        span = dict(zip(("start", "end", "label"), span, strict=True))
    fields = span if isinstance(span, dict) else {}
    start = _offset(first_present(fields, "start", "start_offset", "start_char", "begin"))
    end = _offset(first_present(fields, "end", "end_offset", "end_char"))
    labels = first_present(fields, "label", "labels", "type", "entity_group", "entity", "tag")
    if start is None or end is None or labels in (None, []):
        raise source.error(
            line,
            f"the span {quote(span)} needs a start and an end, as whole numbers of characters, "
            "and a label. If this key holds no entities, name another with --tag-column.",
        )
    if fields.get("answer") in ("reject", "ignore"):
        source.repair(line, f"the span at {start}-{end} was not accepted", "skipped")
        return
    text = fields.get("text")
    for label in labels if isinstance(labels, list) else [labels]:
        if type(label) is int:
            # Old versions of doccano export the ids of labels.
            if str(label) not in source.options.rename_labels:
                raise source.error(
                    line, f"the label is the number {label}. Name it: --rename-labels {label}=PER."
                )
        elif not isinstance(label, str) or not label.strip():
            raise source.error(line, f"the span {quote(span)} has no name for its label.")
        yield Entity(start, end, str(label).strip(), line, text if isinstance(text, str) else None)


def _offset(value: Any) -> int | None:
    if isinstance(value, str) and value.strip().isdecimal() and len(value) < 20:
        return int(value)
    if type(value) is int or (isinstance(value, float) and value.is_integer()):
        return int(value)
    return None
