"""Confidence and evidence as plain data in `doc.user_data`, and the extensions that read it.

Both kinds of key have the shape of an extension's, so `Doc.from_docs` and `Span.as_doc`
carry them over and shift their offsets:

- ("._.", "reliable_ner_entity", start, end): [component, label, confidence, start when
  written, weights, places]. Each weight has five places: the attending token's offset in
  the entity, the level's number, the sentence's number, and the mention's start and end.
- ("._.", "reliable_ner_sentences:COMPONENT", 0, None): [texts, doc ids] of the distinct sentences.

The lists are flat because a list for each mention would keep the garbage collector busy.
"""

from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc, Span

from ..features.tokens import Tokens
from ..features.windows import Windows
from ..nn.crf import Entities
from .document import Support
from .index import CorpusIndex

LEVELS = ("document", "corpus")
_PLACES = 5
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
    weights: list[float] = []
    places: list[int] = []
    bounds = [0] * (len(doc_of) + 1)
    if attended is not None and attended.levels and doc_of:
        entity, weight, place = _mentions(tokens, entities, attended)
        sentences, place[:, 2] = _number_sentences(
            tokens, attended, tokens.doc_of[entities.starts[entity]], place[:, 2]
        )
        for doc_number, pairs in sentences.items():
            columns = [list(column) for column in zip(*pairs, strict=True)]
            _data(docs[doc_number])["._.", _SENTENCES + component, 0, None] = columns
        weights, places = weight.tolist(), place.ravel().tolist()
        bounds = np.searchsorted(entity, np.arange(len(bounds))).tolist()
    for doc_number, start, end, label, probability, low, high in zip(
        doc_of,
        tokens.char_starts[entities.starts].tolist(),
        tokens.char_ends[entities.ends - 1].tolist(),
        entities.labels.tolist(),
        entities.probabilities.tolist(),
        bounds,
        bounds[1:],
        strict=False,
    ):
        evidence = weights[low:high], places[_PLACES * low : _PLACES * high]
        record = [component, labels[label], probability, start, *evidence]
        _data(docs[doc_number])["._.", _ENTITY, start, end] = record


def _mentions(
    tokens: Tokens, entities: Entities, attended: Attended
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The entity, weight and places of each mention that an entity attended to, by entity.

    In place of a sentence's number stands its window, or after the windows its passage.
    """
    windows, parts = attended.windows, []
    for level, (support, weights) in attended.levels.items():
        entity = np.searchsorted(entities.starts, support.tokens, side="right") - 1
        inside = (entity >= 0) & (support.tokens < entities.ends[entity])
        query, slot = np.nonzero(inside[:, None] & (support.rows >= 0))
        entity, seen = entity[query], support.rows[query, slot]
        offsets = tokens.char_starts[support.tokens[query]]
        offsets -= tokens.char_starts[entities.starts[entity]]
        if level == "document":
            sentence = windows.of_tokens(seen)
            origins = tokens.char_starts[windows.starts[sentence]]
            starts, ends = tokens.char_starts[seen] - origins, tokens.char_ends[seen] - origins
        else:
            stored = attended.corpus._mentions[seen]
            sentence = len(windows.starts) + stored["passage"]
            starts, ends = stored["start"], stored["end"]
        places = [offsets, np.full(len(seen), LEVELS.index(level)), sentence, starts, ends]
        parts.append((entity, weights[query, slot], np.stack(places, axis=1)))
    entity, weight, place = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(entity, kind="stable")
    return entity[order], weight[order], place[order]


def _number_sentences(
    tokens: Tokens, attended: Attended, docs: np.ndarray, sentences: np.ndarray
) -> tuple[dict[int, dict[tuple[str, str], int]], np.ndarray]:
    """Each Doc's distinct (text, doc id) pairs, and each mention's number among them."""
    windows, passages = attended.windows, attended.corpus._passages
    starts = tokens.char_starts[windows.starts].tolist()
    ends = tokens.char_ends[windows.ends - 1].tolist()
    total = len(starts) + len(passages)
    distinct, inverse = np.unique(docs * total + sentences, return_inverse=True)
    doc_ids = {doc: tokens.doc_id(doc) for doc in np.unique(docs).tolist()}
    pairs: dict[int, dict[tuple[str, str], int]] = {doc: {} for doc in doc_ids}
    numbers = []
    for doc, n in zip((distinct // total).tolist(), (distinct % total).tolist(), strict=True):
        if n < len(starts):
            pair = tokens.texts[doc][starts[n] : ends[n]], doc_ids[doc]
        else:
            pair = passages[n - len(starts)][:2]
        numbers.append(pairs[doc].setdefault(pair, len(pairs[doc])))
    return pairs, np.array(numbers, dtype=np.int64)[inverse]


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
    component, _, _, written_start, weights, places = record
    key = "._.", _SENTENCES + component, entity.start_char - written_start, None
    texts, doc_ids = _data(entity.doc)[key]
    columns = (places[n::_PLACES] for n in range(_PLACES))
    evidence = [
        {
            "text": texts[number],
            "start": start,
            "end": end,
            "level": LEVELS[level],
            "doc_id": doc_ids[number],
            "weight": weight,
            "token_start": entity.start_char + offset,
        }
        for weight, offset, level, number, start, end in zip(weights, *columns, strict=True)
    ]
    return sorted(
        evidence, key=lambda row: (row["token_start"], LEVELS.index(row["level"]), -row["weight"])
    )


def _span_evidence(span: Span) -> list[dict[str, Any]]:
    entities = [span] if _record(span) is not None else span.ents
    return [row for entity in entities for row in _entity_evidence(entity)]


def _doc_evidence(doc: Doc) -> list[dict[str, Any]]:
    return [row for entity in doc.ents for row in _entity_evidence(entity)]
