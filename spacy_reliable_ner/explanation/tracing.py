"""Running a pipeline while noting what its tagger saw and weighed."""

import copy
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..core.pipeline.component import ReliableNER
from ..core.pipeline.lookup import find_taggers, tagger_of
from ..core.text.tokens import flatten
from ..errors import InputError
from .effects import Place, measure_effects
from .page import Explanation


def explain(
    nlp: Language, texts: str | Doc | Iterable[str | Doc], *, component: str | None = None
) -> Explanation:
    """Tag one or several texts or Docs, and explain the entities.

    A Doc is not changed: a copy without its entities is tagged anew. `component` names the
    tagger whose gates are shown, by default the pipeline's first `reliable_ner`.
    """
    name = (tagger := tagger_of(nlp, component)).name
    docs = [_untagged(nlp, text) for text in ([texts] if isinstance(texts, str | Doc) else texts)]
    if not docs:
        raise InputError("There is nothing to explain. Give at least one text or Doc.")

    for each in nlp.pipe_names:
        if each == name:  # Later components may merge tokens or drop the transformer's output.
            tokens = [_tokens(tagger, doc) for doc in docs]
            effects = [measure_effects(tagger, doc) for doc in docs]
        docs = list(_through(nlp, each, docs))

    documents = [
        {
            "id": None if doc.user_data.get("id") is None else str(doc.user_data["id"]),
            "text": doc.text,
            "entities": [_entity(span, measured) for span in _spans(nlp, doc)],
            "tokens": rows,
        }
        for doc, rows, measured in zip(docs, tokens, effects, strict=True)
    ]
    pipeline = f"{nlp.lang}_{nlp.meta['name']}"
    return Explanation(
        {"pipeline": pipeline, "component": name, "note": None, "documents": documents}
    )


def _through(nlp: Language, name: str, docs: list[Doc]) -> Iterator[Doc]:
    if name not in (taggers := find_taggers(nlp)):
        return nlp.pipe(docs, disable=[other for other in nlp.pipe_names if other != name])
    tagger = copy.copy(taggers[name])  # Other threads may be using the component itself.
    tagger.record_evidence = True
    return tagger.pipe(docs)


def _spans(nlp: Language, doc: Doc) -> list[Span]:
    """The entities and the taggers' span groups, in reading order and outer first."""
    groups = [doc.ents, *(tagger.entities(doc) for tagger in find_taggers(nlp).values())]
    spans = {(span.start, -span.end, span.label_): span for group in groups for span in group}
    return [spans[place] for place in sorted(spans)]


def _untagged(nlp: Language, text: str | Doc) -> Doc:
    if isinstance(text, str):
        return nlp.make_doc(text)
    if not isinstance(text, Doc):
        raise InputError(f"Cannot explain a {type(text).__name__}. Give strings or Docs.")
    doc = Doc(nlp.vocab).from_bytes(text.to_bytes(exclude=["user_data", "tensor"]))
    # The tagger would keep these entities as presets, with no confidence and no evidence.
    for token in doc:
        token.ent_id = token.ent_kb_id = 0
    doc.set_ents([], default="missing")
    for tagger in find_taggers(nlp).values():
        doc.spans.pop(tagger.spans_key, None)
    if "id" in text.user_data:
        doc.user_data["id"] = text.user_data["id"]
    return doc


def _tokens(tagger: ReliableNER, doc: Doc) -> list[dict[str, Any]]:
    starts = flatten([doc]).sentence_starts.tolist()  # Counted, like the rows, without whitespace.
    return [
        {**row, "start": doc[row["i"]].idx, "sentence": bisect_right(starts, position) - 1}
        for position, row in enumerate(tagger.inspect(doc))
    ]


def _entity(span: Span, measured: dict[Place, dict[str, Any]]) -> dict[str, Any]:
    own = measured.get(
        (span.start_char, span.end_char, span.label_), {"without": None, "effects": {}}
    )
    rows = span._.supporting_sentences
    return {
        "start": span.start_char,
        "end": span.end_char,
        "label": span.label_,
        "text": span.text,
        "confidence": span._.ner_confidence,
        "confidence_without": own["without"],
        "supporting_sentences": list(rows),
        "effects": [own["effects"].get((row["text"], row["doc_id"])) for row in rows],
    }
