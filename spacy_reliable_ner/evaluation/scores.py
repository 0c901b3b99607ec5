"""The report: all scores in one dict that JSON can hold."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from . import breakdowns
from .matching import match, name_of
from .prediction import Mode, timed_predict


def evaluate(
    nlp: Language,
    gold: Sequence[Doc],
    mode: Mode | None = None,
    *,
    train: Iterable[Doc] | None = None,
) -> dict[str, Any]:
    """Predict and report, adding the `mode` and the `speed` in gold tokens a second."""
    mode = mode or Mode()
    predicted, seconds = timed_predict(nlp, gold, mode)
    speed = sum(map(len, gold)) / seconds
    return {"mode": asdict(mode), "speed": speed, **report(gold, predicted, train=train)}


def report(
    gold: Sequence[Doc], predicted: Sequence[Doc], *, train: Iterable[Doc] | None = None
) -> dict[str, Any]:
    """Score predicted Docs against gold Docs of the same text. docs/evaluate.md lists the keys."""
    matchings = match(gold, predicted)
    labels = breakdowns.by_label(matchings)
    totals = {key: sum(counts[key] for counts in labels.values()) for key in ("tp", "fp", "fn")}
    overall = breakdowns.precision_recall_f1(**totals)

    word_counts: Counter[str] = Counter()
    names: set[str] = set()
    for doc in gold if train is None else train:
        word_counts.update(token.text for token in doc)
        names.update(name_of(span.text) for span in doc.ents)

    return {
        **{f"ents_{key}": value for key, value in overall.items()},
        "ents_per_type": {
            label: breakdowns.precision_recall_f1(**counts) for label, counts in labels.items()
        },
        "counts": totals,
        "counts_per_type": labels,
        "not_counted": sum(matching.not_counted for matching in matchings),
        "data": _description(gold),
        "names": None if train is None else breakdowns.by_novelty(matchings, names),
        "frequency": {
            "source": "data" if train is None else "train",
            "bands": breakdowns.by_frequency(matchings, word_counts),
        },
        "consistency": {
            "document": breakdowns.consistency([matching] for matching in matchings),
            "collection": breakdowns.consistency([matchings]),
        },
        "errors": breakdowns.errors(matchings),
        "calibration": breakdowns.calibration(
            (confidence, entity in matching.correct)
            for matching in matchings
            for entity, confidence in matching.confidences.items()
        ),
        "document_counts": [list(matching.counts()) for matching in matchings],
    }


def _description(gold: Sequence[Doc]) -> dict[str, int]:
    return {
        "documents": len(gold),
        "tokens": sum(map(len, gold)),
        "entities": sum(len(doc.ents) for doc in gold),
        "documents_without_sentences": sum(not doc.has_annotation("SENT_START") for doc in gold),
        "documents_without_spacing": sum(bool(doc.has_unknown_spaces and doc) for doc in gold),
    }
