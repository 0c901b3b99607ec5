"""Label Studio's exports: JSON, JSON-MIN, CSV, and the files of its cloud storage."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..documents import TaskCopy, TextDocument
from ..notes import NOTE_KEY, read_note
from ..source import Source, quote
from .keys import TEXT, find_keys
from .records import Record, describe, find_id, is_list_of_objects
from .spans import are_regions, read_spans

_NOT_TEXTS = (NOTE_KEY, "created_at", "updated_at", "annotator", "annotation_id", "lead_time", "id")


class _Annotation(NamedTuple):
    line: int
    task: Mapping[str, Any]
    data: Mapping[str, Any]
    fields: Mapping[str, Any]
    # The regions on each text, by its `to_name`. JSON-MIN has only the name of the Labels tag.
    regions: dict[str, list[dict[str, Any]]]


def _is_full(fields: Mapping[str, Any]) -> bool:
    has_data = isinstance(fields.get("data"), dict) and "text" not in fields
    return "annotation_id" not in fields and (has_data or {"task", "result"} <= fields.keys())


def is_label_studio(records: Sequence[Record]) -> bool:
    """Whether the records are tasks of any of Label Studio's exports."""
    return any(
        _is_full(fields)
        or (
            "annotation_id" in fields
            and ("lead_time" in fields or any(map(are_regions, fields.values())))
        )
        for _, fields in records
    )


def read_label_studio(source: Source, records: Sequence[Record]) -> list[TextDocument]:
    """A document for each text of each finished annotation."""
    is_full = any(_is_full(fields) for _, fields in records)
    source.detect(f"Label Studio {'JSON' if is_full else 'JSON-MIN'} with character offsets")
    annotations = list((_read_tasks if is_full else _read_flat_tasks)(source, records))
    targets = _find_texts(source, annotations)
    for key, names in targets.items():
        if not is_full and len(names) > 1:
            raise source.error(
                annotations[0].line,
                f"{' and '.join(names)} both hold spans of '{key}', and this export does not say "
                "which was imported with the task. Name the Labels tag with --tag-column, or "
                "export the project as JSON.",
            )
    documents = []
    for line, task, data, fields, regions in annotations:
        name = find_id(source, line, task, "id", "docid")
        changed = fields.get("updated_at") or fields.get("created_at") or ""
        rank = fields.get("ground_truth") is True, str(changed)
        texts = {key: data[key] for key in targets if isinstance(data.get(key), str)}
        if not texts:
            raise source.error(line, f"task {name} has no text under {', '.join(targets)}.")
        for key, text in texts.items():
            spans = [region for each in targets[key] for region in regions.get(each, ())]
            document = TextDocument(
                line=line,
                text=text,
                id=f"{name}:{key}" if name and len(targets) > 1 else name,
                genre=describe(task, "genre"),
                entities=read_spans(source, line, text, spans),
                task=TaskCopy("Label Studio", f"{describe(task, 'id') or id(task)} {key}", rank),
                note=read_note(data.get(NOTE_KEY)),
                reviewed=True,
            )
            documents.append(document)
    return documents


def _read_tasks(source: Source, records: Sequence[Record]) -> Iterator[_Annotation]:
    """Yield the annotations that somebody finished. Predictions are not annotations."""
    for line, fields in records:
        # Cloud storage holds one annotation a file, with its task inside.
        task = {**fields, **fields["task"]} if isinstance(fields.get("task"), dict) else fields
        given = (
            [fields]
            if "result" in fields
            else task.get("annotations") or task.get("completions") or []
        )
        if source.options.accept_predictions and is_list_of_objects(task.get("predictions")):
            given = given or task["predictions"]
        name = f"task {task.get('id', '')}".strip()
        if not (
            is_list_of_objects(given)
            and all(is_list_of_objects(a.get("result") or []) for a in given)
        ):
            raise source.error(line, f"{name} has no list of results. Export it again as JSON.")
        done = [a for a in given if not a.get("was_cancelled") and not a.get("skipped")]
        if not done:
            problem = "was cancelled" if given else "has no annotation"
            source.leave_out(line, f"{name} {problem}", "not reviewed")
        data = task["data"] if isinstance(task.get("data"), dict) else {}
        for annotation in done:
            values = defaultdict(list)
            for result in annotation.get("result") or []:
                values[str(result.get("to_name", ""))].append(result.get("value"))
            yield _Annotation(line, task, data, annotation, _labelled(source, line, values))


def _read_flat_tasks(source: Source, records: Sequence[Record]) -> Iterator[_Annotation]:
    """JSON-MIN has the imported fields, the task's id, then the annotation. CSV sorts them."""
    found: dict[str, bool] = defaultdict(bool)
    for _, fields in records:
        order = [*fields, "id", "annotation_id"]
        for key in (key for key in fields if are_regions(fields[key])):
            found[key] |= order.index("id") < order.index(key) < order.index("annotation_id")
    # An annotation takes the place of an imported field that has the same name.
    keys = [key for key in found if found[key]] or list(found)
    for line, fields in records:
        if not fields.get("annotation_id") or fields.get("was_cancelled") in (True, "True"):
            source.leave_out(line, f"task {fields.get('id')} has no annotation", "not reviewed")
            continue
        chosen = find_keys(fields, (), given) if (given := source.options.tag_column) else keys
        values = {key: fields[key] for key in chosen if are_regions(fields.get(key))}
        yield _Annotation(line, fields, fields, fields, _labelled(source, line, values))


def _labelled(source: Source, line: int, values: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """The regions that have labels, without relations, remarks and the whole text's classes."""
    found = {}
    for name, group in values.items():
        regions = [value for value in group if isinstance(value, dict) and "start" in value]
        for region in (region for region in regions if "startOffset" in region):
            kind = "Paragraphs" if str(region["start"]).isdecimal() else "HTML (HyperText)"
            raise source.error(
                line,
                f"the project labels {kind}, whose offsets do not count in one plain text. Only "
                "projects with a Text tag can be read.",
            )
        places = {repr((r["start"], r.get("end"))) for r in regions if "labels" in r}
        for region in regions:
            paths = region.get("taxonomy")
            if isinstance(paths, list) and repr((region["start"], region.get("end"))) not in places:
                region["labels"] = [
                    "/".join(map(str, p)) if isinstance(p, list) else p for p in paths
                ]
        if regions := [region for region in regions if "labels" in region]:
            found[name] = regions
    return found


def _find_texts(source: Source, annotations: Sequence[_Annotation]) -> dict[str, list[str]]:
    """The data fields that were annotated, each with the names that its regions go by."""
    targets = defaultdict(list)
    names = dict.fromkeys(name for annotation in annotations for name in annotation.regions)
    given = source.options.token_column
    for name in names or [""] * bool(annotations):
        examples = [each for each in annotations if name in each.regions] or annotations
        line, data = examples[0].line, examples[0].data
        keys = [k for k, text in data.items() if isinstance(text, str) and k not in _NOT_TEXTS]
        if given and len(names) < 2:
            keys = find_keys(keys, (), given)
        # The field that holds most regions' words, or has their Text tag's name, or the usual.
        quoted = [
            (each.data, r.get("text")) for each in examples for r in each.regions.get(name, ())
        ]
        votes = {
            k: sum(str(words) in str(texts.get(k)) for texts, words in quoted if words)
            for k in keys
        }
        best = [key for key in keys if votes[key] == max(votes.values())]
        best = [name] if name in best else find_keys(best, TEXT)[:1] or best
        if len(best) != 1:
            raise source.error(
                line,
                f"found no single text among the keys {quote(', '.join(data))}. Name its key "
                "with --token-column.",
            )
        if not given or len(names) < 2 or find_keys(best, (), given):
            targets[best[0]].append(name)
    return targets
