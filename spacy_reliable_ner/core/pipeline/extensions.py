"""Confidence and evidence as plain data in `doc.user_data`, and the extensions that read it.

The keys have the shape of an extension's, so `Doc.from_docs` and `Span.as_doc` carry them over
and shift their offsets. `as_doc` copies those of the whole Doc, and `from_docs` may then lay them
over a neighbour's. So a key names its *source*, a hash of one component's run on one Doc, and
reading picks among the records at a span's offsets.

- ("._.", "reliable_ner_span:SOURCE:LABEL", start, end): [component, label, confidence, start when
  written, weights, places, checksums]. See `Citations` for the places. The checksums are of the
  span's text, and of what stood before and after it.
- ("._.", "reliable_ner_source:SOURCE", 0, None): [component, length of the text, texts, doc ids]
  of the distinct supporting sentences.

The lists are flat because a list for each mention would keep the garbage collector busy.
"""

import hashlib
import weakref
import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc, Span

from ..decoding.spans import Spans
from ..evidence.citations import LEVELS, Citations
from ..text.tokens import Tokens
from .name_groups import name_group

_PLACES, _CONTEXT = 5, 24
JSON_KEYS = ("start", "end", "label", "confidence", "component")  # of `doc._.ner_confidence`
_SPAN, _SOURCE = "reliable_ner_span:", "reliable_ner_source:"
# Format 1 had no sources and no checksums, and kept [texts, doc ids] under the component's name.
_FORMAT_1_SPAN, _FORMAT_1_SENTENCES = "reliable_ner_entity", "reliable_ner_sentences:"
_directories: "weakref.WeakKeyDictionary[Doc, tuple[int, dict]]" = weakref.WeakKeyDictionary()


class _Stored(NamedTuple):
    record: Any
    texts: Sequence[str]
    doc_ids: Sequence[str]


def register_extensions() -> None:
    """Add `ner_confidence`, `supporting_sentences` and `name_group` to spaCy's classes."""
    Span.set_extension("name_group", getter=name_group, force=True)
    Span.set_extension("ner_confidence", getter=_confidence, force=True)
    Doc.set_extension("ner_confidence", getter=_confidences, setter=_set_confidences, force=True)
    Span.set_extension("supporting_sentences", getter=_span_evidence, force=True)
    Doc.set_extension("supporting_sentences", getter=_doc_evidence, force=True)


def write_records(
    docs: list[Doc],
    component: str,
    tokens: Tokens,
    spans: Spans,
    labels: Sequence[str],
    citations: Citations,
) -> None:
    """Earlier records stay while their spans do, unless this component finds those again."""
    if not len(spans.starts) and not any(map(_data, docs)):
        return
    starts, ends = tokens.char_starts[spans.starts], tokens.char_ends[spans.ends - 1]
    names = [labels[label] for label in spans.labels.tolist()]
    columns = starts.tolist(), ends.tolist(), names, spans.probabilities.tolist()
    bounds = citations.spans.searchsorted(np.arange(len(starts) + 1)).tolist()
    weights, places = citations.weights.tolist(), citations.places.ravel().tolist()
    rows = [
        (*row, weights[low:high], places[_PLACES * low : _PLACES * high])
        for *row, low, high in zip(*columns, bounds, bounds[1:], strict=False)
    ]
    firsts = spans.starts.searchsorted(tokens.doc_starts).tolist()
    for number, (doc, text) in enumerate(zip(docs, tokens.texts, strict=True)):
        own = rows[firsts[number] : firsts[number + 1]]
        _store(doc, text, component, own, citations.sentences.get(number, {}))


def _store(doc: Doc, text: str, component: str, rows: list[tuple], pairs: Collection) -> None:
    """rows: start, end, label, confidence, weights and places. pairs: sentence and doc id."""
    if data := _data(doc):
        _clear(doc, component, {row[:3] for row in rows})
    if not rows:
        return
    run = repr((component, [(*row[:3], round(row[3], 3)) for row in rows])) + text
    source = hashlib.blake2b(run.encode(), digest_size=6).hexdigest()
    sentences = [[pair[n] for pair in pairs] for n in range(2)]
    data["._.", _SOURCE + source, 0, None] = [component, len(text), *sentences]
    for start, end, label, probability, *evidence in rows:
        checksums = _checksums(text, start, end, min(start, _CONTEXT), _CONTEXT)
        record = [component, label, probability, start, *evidence, checksums]
        data["._.", f"{_SPAN}{source}:{label}", start, end] = record


def _checksums(text: str, start: int, end: int, before: int, after: int) -> list[int]:
    own, left, right = (
        text[start:end],
        text[max(start - before, 0) : start],
        text[end : end + after],
    )
    return [zlib.crc32(own.encode()), zlib.crc32(left.encode()), zlib.crc32(right.encode())]


def _data(doc: Doc) -> dict[Any, Any]:
    """spaCy's annotations allow only string keys, though its own are tuples."""
    return doc.user_data


def _own_keys(doc: Doc, prefixes: str | tuple[str, ...]) -> list[Any]:
    keys = [key for key in _data(doc) if isinstance(key, tuple) and len(key) == 4]
    return [key for key in keys if isinstance(key[1], str) and key[1].startswith(prefixes)]


def _all_spans(doc: Doc) -> dict[tuple[int, int, str], Span]:
    spans = [*doc.ents, *(span for group in doc.spans.values() for span in group)]
    return {(span.start_char, span.end_char, span.label_): span for span in spans}


def _clear(doc: Doc, component: str, found: set[tuple]) -> None:
    data, records = _data(doc), _own_keys(doc, (_SPAN, _FORMAT_1_SPAN))
    standing, needed = _all_spans(doc) if records else {}, set()
    for key in records:
        owner, place = data[key][0], (*key[2:], data[key][1])
        if place not in standing or owner == component and place in found:
            del data[key]
        elif key[1] == _FORMAT_1_SPAN:
            needed.add(_FORMAT_1_SENTENCES + owner)
        else:
            needed.add(_SOURCE + key[1].split(":")[1])
    for key in _own_keys(doc, (_SOURCE, _FORMAT_1_SENTENCES)):
        if key[1] not in needed:
            del data[key]
    _directories.pop(doc, None)


def _keys_at(span: Span) -> list[Any]:
    """The Doc's keys are listed by offset once, and again whenever their number changes."""
    doc, data = span.doc, _data(span.doc)
    size, directory = _directories.get(doc, (0, {}))
    if size != len(data):
        directory = defaultdict(list)
        for key in _own_keys(doc, _SPAN):
            directory[key[2:]].append(key)
        _directories[doc] = len(data), directory
    return [key for key in directory.get((span.start_char, span.end_char), ()) if key in data]


def _find(span: Span) -> _Stored | None:
    """Of several records for the same words, the span's own is that of the source with the same
    words around them, and then of the shortest source. If that leaves a doubt, there is none."""
    data, ranked = _data(span.doc), []
    keys = [key for key in _keys_at(span) if data[key][1] == span.label_]
    reach = _CONTEXT if len(keys) > 1 else 0
    around = span.doc[max(span.start - reach, 0) : span.end + reach]
    for key in keys:
        record, source = data[key], key[1].split(":")[1]
        _, length, texts, ids = data["._.", _SOURCE + source, key[2] - record[3], None]
        start, end = key[2] - around.start_char, key[3] - around.start_char
        sides = min(record[3], _CONTEXT), min(length - record[3] - (end - start), _CONTEXT)
        same = np.equal(_checksums(around.text_with_ws, start, end, *sides), record[6])
        if same[0]:
            ranked.append(((-same.sum(), length), _Stored(record, texts, ids)))
    if not ranked:
        return _find_format_1(span)
    best = min(rank for rank, _ in ranked)
    first, *others = (stored for rank, stored in ranked if rank == best)
    return None if any(other.record[0] == first.record[0] for other in others) else first


def _find_format_1(span: Span) -> _Stored | None:
    data = _data(span.doc)
    record = data.get(("._.", _FORMAT_1_SPAN, span.start_char, span.end_char))
    if record is None or record[1] != span.label_:
        return None
    key = "._.", _FORMAT_1_SENTENCES + record[0], span.start_char - record[3], None
    return _Stored(record, *data.get(key, ((), ())))


def _confidence(span: Span) -> float | None:
    stored = _find(span)
    return None if stored is None else stored.record[2]


def _confidences(doc: Doc) -> list[dict[str, Any]]:
    """`Doc.to_json` asks the getters of a Doc, but not those of its spans."""
    return [
        dict(zip(JSON_KEYS, (*place, stored.record[2], stored.record[0]), strict=True))
        for place, span in sorted(_all_spans(doc).items())
        if (stored := _find(span)) is not None
    ]


def _set_confidences(doc: Doc, rows: list[dict[str, Any]]) -> None:
    """`Doc.from_json` calls this."""
    by_component: dict[str, list[tuple]] = defaultdict(list)
    for row in rows:
        *values, component = (row[key] for key in JSON_KEYS)
        by_component[component].append((*values, [], []))
    for component, own in by_component.items():
        _store(doc, doc.text, component, own, ())


def _evidence(span: Span, stored: _Stored | None) -> list[dict[str, Any]]:
    if stored is None:
        return []
    weights, places = stored.record[4:6]
    columns = (places[n::_PLACES] for n in range(_PLACES))
    evidence = [
        {
            "text": stored.texts[number],
            "start": start,
            "end": end,
            "level": LEVELS[level],
            "doc_id": stored.doc_ids[number],
            "weight": weight,
            "token_start": span.start_char + offset,
        }
        for weight, offset, level, number, start, end in zip(weights, *columns, strict=True)
    ]
    return sorted(
        evidence, key=lambda row: (row["token_start"], LEVELS.index(row["level"]), -row["weight"])
    )


def _span_evidence(span: Span) -> list[dict[str, Any]]:
    if (stored := _find(span)) is not None:
        return _evidence(span, stored)
    return [row for entity in span.ents for row in _evidence(entity, _find(entity))]


def _doc_evidence(doc: Doc) -> list[dict[str, Any]]:
    """A token in several spans is listed once."""
    rows: dict[int, list[dict[str, Any]]] = {}
    for span in _all_spans(doc).values():
        own = defaultdict(list)
        for row in _evidence(span, _find(span)):
            own[row["token_start"]].append(row)
        rows.update((start, each) for start, each in own.items() if start not in rows)
    return [row for start in sorted(rows) for row in rows[start]]
