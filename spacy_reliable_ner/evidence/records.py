"""Confidence and evidence as plain data in `doc.user_data`, and the extensions that read it.

Both kinds of key have the shape of an extension's, so `Doc.from_docs` and `Span.as_doc`
carry them over and shift their offsets:

- ("._.", "reliable_ner_entity", start, end): [component, label, confidence, start when
  written, rows]. A row is [offset of the attending token in the entity, sentence number,
  start, end, level number, weight].
- ("._.", "reliable_ner_sentences:COMPONENT", 0, None): the distinct [text, doc id] pairs.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc, Span

from ..features.sentences import Windows
from ..features.tokens import Tokens
from ..nn.crf import Entities
from .document import Support
from .index import CorpusIndex

LEVELS = ("document", "corpus")
_ENTITY, _SENTENCES = "reliable_ner_entity", "reliable_ner_sentences:"


class Attended(NamedTuple):
    """What a batch's tokens attended to."""

    windows: Windows
    corpus: CorpusIndex
    levels: dict[str, tuple[Support, np.ndarray]]  # with the weights, shaped like its rows


def register_extensions() -> None:
    Span.set_extension("ner_confidence", getter=_confidence, force=True)
    Span.set_extension("supporting_sentences", getter=_span_evidence, force=True)
    Doc.set_extension("supporting_sentences", getter=_doc_evidence, force=True)


def write_records(
    docs: list[Doc],
    component: str,
    tokens: Tokens,
    entities: Entities,
    labels: list[str],
    attended: Attended | None,
) -> None:
    """Replace this component's records. Another's stay while their entities do."""
    for doc in docs:
        if doc.user_data:
            _clear(doc, component)
    doc_of = tokens.doc_of[entities.starts].tolist()
    rows: list[list[list[float]]] = [[] for _ in doc_of]
    sentences: dict[int, dict[tuple[str, str], int]] = {}
    if attended is not None:
        for entity, offset, sentence, start, end, level, weight in _rows(
            tokens, entities, attended
        ):
            numbers = sentences.setdefault(doc_of[entity], {})
            number = numbers.setdefault(sentence, len(numbers))
            rows[entity].append([offset, number, start, end, level, weight])
    for doc_number, numbers in sentences.items():
        _data(docs[doc_number])["._.", _SENTENCES + component, 0, None] = list(map(list, numbers))
    for doc_number, start, end, label, probability, own_rows in zip(
        doc_of,
        tokens.char_starts[entities.starts].tolist(),
        tokens.char_ends[entities.ends - 1].tolist(),
        entities.labels.tolist(),
        entities.probabilities.tolist(),
        rows,
        strict=True,
    ):
        record = [component, labels[label], probability, start, own_rows]
        _data(docs[doc_number])["._.", _ENTITY, start, end] = record


def _rows(tokens: Tokens, entities: Entities, attended: Attended) -> Iterator[tuple[Any, ...]]:
    if not len(entities.starts):
        return
    for level, (support, weights) in attended.levels.items():
        entity = np.searchsorted(entities.starts, support.tokens, side="right") - 1
        inside = (entity >= 0) & (support.tokens < entities.ends[entity])
        query, slot = np.nonzero(inside[:, None] & (support.rows >= 0))
        entity, seen = entity[query], support.rows[query, slot]
        offsets = tokens.char_starts[support.tokens[query]]
        offsets -= tokens.char_starts[entities.starts[entity]]
        if level == "document":
            sentences, starts, ends = _in_document(tokens, attended.windows, seen)
        else:
            mentions, passages = attended.corpus._mentions[seen], attended.corpus._passages
            sentences = [passages[n][:2] for n in mentions["passage"].tolist()]
            starts, ends = mentions["start"], mentions["end"]
        yield from zip(
            entity.tolist(),
            offsets.tolist(),
            sentences,
            starts.tolist(),
            ends.tolist(),
            [LEVELS.index(level)] * len(seen),
            weights[query, slot].tolist(),
            strict=True,
        )


def _in_document(
    tokens: Tokens, windows: Windows, seen: np.ndarray
) -> tuple[list[tuple[str, str]], np.ndarray, np.ndarray]:
    used, inverse = np.unique(windows.of_tokens(seen), return_inverse=True)
    origins = tokens.char_starts[windows.starts[used]]
    docs = tokens.doc_of[windows.starts[used]].tolist()
    doc_ids = {doc: tokens.doc_id(doc) for doc in set(docs)}
    ends = tokens.char_ends[windows.ends[used] - 1].tolist()
    distinct = [
        (tokens.texts[doc][start:end], doc_ids[doc])
        for doc, start, end in zip(docs, origins.tolist(), ends, strict=True)
    ]
    origins = origins[inverse]
    sentences = [distinct[n] for n in inverse.tolist()]
    return sentences, tokens.char_starts[seen] - origins, tokens.char_ends[seen] - origins


def _data(doc: Doc) -> dict[Any, Any]:
    """spaCy's annotations allow only string keys, though its own are tuples."""
    return doc.user_data


def _clear(doc: Doc, component: str) -> None:
    standing = None
    for key in [key for key in doc.user_data if isinstance(key, tuple) and len(key) == 4]:
        if key[1] == _SENTENCES + component:
            del doc.user_data[key]
        elif key[1] == _ENTITY:
            if standing is None:
                standing = {(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents}
            author, label = doc.user_data[key][:2]
            if author == component or (*key[2:], label) not in standing:
                del doc.user_data[key]


def _record(span: Span) -> Any:
    record = _data(span.doc).get(("._.", _ENTITY, span.start_char, span.end_char))
    return record if record is not None and record[1] == span.label_ else None


def _confidence(span: Span) -> float | None:
    record = _record(span)
    return None if record is None else record[2]


def _entity_evidence(entity: Span) -> list[dict[str, Any]]:
    record = _record(entity)
    if record is None or not record[4]:
        return []
    component, _, _, written_start, rows = record
    key = "._.", _SENTENCES + component, entity.start_char - written_start, None
    sentences = _data(entity.doc)[key]
    evidence = [
        {
            "text": sentences[number][0],
            "start": start,
            "end": end,
            "level": LEVELS[level],
            "doc_id": sentences[number][1],
            "weight": weight,
            "token_start": entity.start_char + offset,
        }
        for offset, number, start, end, level, weight in rows
    ]
    return sorted(
        evidence, key=lambda row: (row["token_start"], LEVELS.index(row["level"]), -row["weight"])
    )


def _span_evidence(span: Span) -> list[dict[str, Any]]:
    entities = [span] if _record(span) is not None else span.ents
    return [row for entity in entities for row in _entity_evidence(entity)]


def _doc_evidence(doc: Doc) -> list[dict[str, Any]]:
    return [row for entity in doc.ents for row in _entity_evidence(entity)]
