"""Docs to the files that annotation tools import, in a form that `read_corpus` reads back."""

import json
import re
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

from spacy.tokens import Doc, Span

from ..errors import InputError
from ..io.atomic import atomic_path
from ..io.files import STANDARD_STREAM
from ..io.json_values import json_problem
from .batches import check_batch, check_export, config_path
from .building import SPANS_KEY
from .formats.brat import NOTE_SUFFIX, escape_label
from .formats.exported_conll import SPACING_KEY
from .notes import NOTE_KEY, ExportNote, fingerprint
from .offsets import ASTRAL
from .tags import LAYER_SEPARATOR, UNKNOWN

# Keys that mean something to a tool, or to `convert`. User data so named stays in the note.
_RESERVED = re.compile(
    r"id|text|data|labels?|spans|entities|ents|annotations?|answer|tokens|meta|_.*"
)


@dataclass
class _Export:
    doc: Doc
    spans: list[Span]
    note: ExportNote
    # What an annotator may see or sort by.
    metadata: dict[str, Any]


def write_corpus(
    docs: Iterable[Doc],
    path: str | Path,
    format: str,
    *,
    gold: bool = False,
    spans_key: str = SPANS_KEY,
    labels: Iterable[str] = (),
) -> int:
    """Stream Docs to `path` for an annotation tool, and return how many were written.

    format: one of EXPORT_FORMATS. brat makes a folder. Label Studio gets its labelling config
        beside the tasks, as NAME.config.xml. The others can go to standard output, as "-".
    gold: the spans are annotations. Otherwise they are predictions, even where there are none,
        and `read_corpus` skips each document until somebody has reviewed it.
    spans_key: a Doc with this span group is written with those spans, in place of `doc.ents`.
    labels: labels to offer the annotator, besides those that occur.

    `span._.ner_confidence` becomes a score, and `doc.user_data` that JSON can hold comes back.
    """
    check_export(path, format)
    if not gold:
        check_batch(path)
    offered, count = dict.fromkeys(labels), 0

    def exports() -> Iterator[_Export]:
        nonlocal count
        for doc in docs:
            export = _prepare(doc, gold, spans_key)
            offered.update(dict.fromkeys(doc.user_data.get("annotated_labels", ())))
            offered.update(dict.fromkeys(span.label_ for span in export.spans))
            count += 1
            yield export

    if str(path) == STANDARD_STREAM:
        sys.stdout.buffer.writelines(_LINE_WRITERS[format](item).encode() for item in exports())
        return count
    with ExitStack() as stack:
        scratch = stack.enter_context(atomic_path(path))
        if format == "brat":
            _write_brat(exports(), scratch, offered)
            return count
        with open(scratch, "w", encoding="utf-8", newline="") as file:
            if format != "label-studio":
                file.writelines(map(_LINE_WRITERS[format], exports()))
                return count
            file.write("[")
            for export in exports():
                file.write(f"{',' * (count > 1)}\n{_dumps(_label_studio_task(export))}")
            file.write("\n]\n")
        config = stack.enter_context(atomic_path(config_path(path)))
        config.write_text(_label_studio_config(offered), encoding="utf-8")
    return count


def confidence(span: Span) -> float | None:
    """A span's rounded confidence, or None if no tagger gave it one."""
    value = span._.ner_confidence if Span.has_extension("ner_confidence") else None
    return None if value is None else round(float(value), 4)


def _prepare(doc: Doc, gold: bool, spans_key: str) -> _Export:
    spans = [span for span in doc.spans.get(spans_key, doc.ents) if span.text.strip()]
    spans = list({(span.start, span.end, span.label): span for span in spans}.values())
    note = ExportNote(
        predicted=not gold,
        spans=fingerprint(doc.text, [(s.start_char, s.end_char, s.label_) for s in spans]),
        user_data={
            k: v for k, v in doc.user_data.items() if isinstance(k, str) and not json_problem(v)
        },
    )
    if gold and (spans_key not in doc.spans or doc.has_annotation("ENT_IOB")):
        runs = (list(run) for known, run in groupby(doc, lambda t: t.ent_iob != 0) if not known)
        note.unknown = [(run[0].idx, run[-1].idx + len(run[-1])) for run in runs]
    # The tools give `id` a value of their own.
    shown: dict[str, Any] = {"doc_id": str(note.user_data["id"])} if "id" in note.user_data else {}
    for key, value in note.user_data.items():
        if isinstance(value, str | int | float) and value == value and not _RESERVED.fullmatch(key):
            shown[key] = value
    return _Export(doc, spans, note, shown)


def _dumps(value: Any) -> str:
    # Python's `splitlines`, which some tools read with, also breaks at these three.
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _scored(span: Span) -> dict[str, float]:
    score = confidence(span)
    return {} if score is None else {"score": score}


def _label_studio_task(export: _Export) -> dict[str, Any]:
    results: list[dict[str, Any]] = [
        {
            "id": f"span{number}",
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": {
                "start": s.start_char,
                "end": s.end_char,
                "text": s.text,
                "labels": [s.label_],
            },
            **_scored(s),
        }
        for number, s in enumerate(export.spans, 1)
    ]
    data = {"text": export.doc.text, **export.metadata, NOTE_KEY: str(export.note)}
    if not export.note.predicted:
        return {"data": data, "annotations": [{"result": results}]}
    prediction: dict[str, Any] = {"model_version": "reliable-ner", "result": results}
    if scores := [result["score"] for result in results if "score" in result]:
        prediction["score"] = min(scores)  # Sorting by it brings the doubtful tasks first.
    return {"data": data, "predictions": [prediction]}


def _label_studio_config(labels: Iterable[str]) -> str:
    choices = "".join(f"    <Label value={quoteattr(label)}/>\n" for label in sorted(labels))
    return (
        f'<View>\n  <Labels name="label" toName="text">\n{choices}  </Labels>\n'
        '  <Text name="text" value="$text"/>\n</View>\n'
    )


def _doccano_line(export: _Export) -> str:
    """doccano's page counts UTF-16 units, so other offsets would be shown on the wrong words."""
    text = export.doc.text
    wide = [match.start() for match in ASTRAL.finditer(text)]
    export.note.offsets = "utf-16"
    spans = [
        [*(offset + bisect_left(wide, offset) for offset in (s.start_char, s.end_char)), s.label_]
        for s in export.spans
    ]
    # doccano rejects an import whose records differ in their keys, so other data stays in the note.
    shown = {key: export.metadata.get(key, "") for key in ("doc_id", "genre")}
    return _dumps({"text": text, "label": spans, **shown, NOTE_KEY: str(export.note)}) + "\n"


def _prodigy_line(export: _Export) -> str:
    tokens = [
        {
            "text": t.text,
            "start": t.idx,
            "end": t.idx + len(t),
            "id": t.i,
            "ws": bool(t.whitespace_),
        }
        for t in export.doc
    ]
    spans = [
        {
            "start": span.start_char,
            "end": span.end_char,
            "token_start": span.start,
            "token_end": span.end - 1,
            "label": span.label_,
            **_scored(span),
        }
        for span in export.spans
    ]
    task = {"text": export.doc.text, "spans": spans, "tokens": tokens, "meta": export.metadata}
    answer = {} if export.note.predicted else {"answer": "accept"}
    return _dumps({**task, NOTE_KEY: str(export.note), **answer}) + "\n"


def _conll_lines(export: _Export) -> str:
    """A token and its IOB2 tag on each row. Whitespace has no row, but a comment keeps it."""
    doc, note = export.doc, export.note
    layers = [[UNKNOWN if note.unknown and token.ent_iob == 0 else "O" for token in doc]]
    for span in sorted(export.spans, key=lambda span: (-len(span.text), span.start)):
        free = (t for t in layers if set(t[span.start : span.end]) <= {"O", UNKNOWN})
        if (tags := next(free, None)) is None:
            layers.append(tags := ["O"] * len(doc))
        tags[span.start : span.end] = [f"I-{span.label_}"] * len(span)
        tags[next(token.i for token in span if token.text.strip())] = f"B-{span.label_}"
    note.unknown, note.has_sentences = [], doc.has_annotation("SENT_START")
    name = " ".join(str(note.user_data.get("id", "")).split())
    lines = [f"# newdoc id = {name}" if name else "# newdoc", f"# {NOTE_KEY} = {note}"]
    solid = [token.i for token in doc if token.text.strip()]
    inside = {i for span in export.spans for i in range(span.start + 1, span.end)}
    breaks = [
        i
        for before, i in pairwise(solid)
        if i not in inside
        and (
            any(token.is_sent_start for token in doc[before + 1 : i + 1])
            if note.has_sentences
            else doc[before].text in ".!?。" or "\n" in doc[before:i].text
        )
    ]
    for start, end in pairwise([0, *breaks, len(doc)]):
        if not doc.has_unknown_spaces or len(solid) < len(doc):
            lines.append(f"# {SPACING_KEY} = {_dumps(doc[start:end].text_with_ws)}")
        for token in (token for token in doc[start:end] if token.text.strip()):
            if re.search(r"[\t\r\n\0]", token.text):
                raise InputError(
                    f"Document {name}: CoNLL has no way to write the token {token.text!r}. "
                    "Choose another format with --to."
                )
            tag = LAYER_SEPARATOR.join(tags[token.i] for tags in layers)
            lines.append(token.text + "\t" + re.sub(r"(\|O)+$", "", tag))
        lines.append("")
    return "\n".join(lines) + "\n"


def _write_brat(exports: Iterable[_Export], folder: Path, labels: dict[str, None]) -> None:
    folder.mkdir()
    for number, export in enumerate(exports, 1):
        lines = []
        for i, span in enumerate(export.spans, 1):
            # A span is cut at each line break, which a line of the file could not hold.
            parts = list(re.finditer(r"\S+(?: +\S+)*", span.text))
            places = ";".join(
                f"{span.start_char + p.start()} {span.start_char + p.end()}" for p in parts
            )
            words = " ".join(part[0] for part in parts)
            lines.append(f"T{i}\t{escape_label(span.label_)} {places}\t{words}\n")
            if (score := confidence(span)) is not None:
                lines.append(f"#{i}\tAnnotatorNotes T{i}\tconfidence {score}\n")
        # The number keeps the order, and tells apart ids that a file system would not.
        stem = re.sub(
            r"[^\w-]+", "_", f"{number:06}-{export.note.user_data.get('id', '')}", flags=re.ASCII
        )
        for suffix, text in {
            ".txt": export.doc.text,
            ".ann": "".join(lines),
            NOTE_SUFFIX: str(export.note),
        }.items():
            (folder / f"{stem[:80].rstrip('-')}{suffix}").write_bytes(text.encode())
    entities = "".join(f"{escape_label(label)}\n" for label in sorted(labels))
    overlap = "<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>"
    sections = f"[entities]\n{entities}\n[relations]\n{overlap}\n\n[events]\n\n[attributes]\n"
    (folder / "annotation.conf").write_bytes(sections.encode())
    shown = "".join(f"{escape_label(name)} | {name.replace('|', '/')}\n" for name in sorted(labels))
    (folder / "visual.conf").write_bytes(f"[labels]\n{shown}\n[drawing]\n".encode())


_LINE_WRITERS: dict[str, Callable[[_Export], str]] = {
    "doccano": _doccano_line,
    "prodigy": _prodigy_line,
    "conll": _conll_lines,
}
