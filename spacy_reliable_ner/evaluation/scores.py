"""The report: all scores in one dict that JSON can hold."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from . import breakdowns
from .gold import gold_key, spans_of
from .matching import Matching, match, name_of
from .prediction import Mode, output_key, timed_predict


def evaluate(
    nlp: Language,
    gold: Sequence[Doc],
    mode: Mode | None = None,
    *,
    train: Iterable[Doc] | None = None,
) -> dict[str, Any]:
    """Predict and report, adding the `mode` and the `speed` in gold tokens a second."""
    return assess(nlp, gold, mode or Mode(), train, gold_key(gold, output_key(nlp)))[0]


def assess(
    nlp: Language,
    gold: Sequence[Doc],
    mode: Mode,
    train: Iterable[Doc] | None,
    spans_key: str | None,
) -> tuple[dict[str, Any], list[Matching]]:
    """Like `evaluate`, against the gold of `spans_key`. Also returns the matched documents."""
    predicted, seconds = timed_predict(nlp, gold, mode)
    matchings = match(gold, predicted, spans_key, output_key(nlp))
    speed = sum(map(len, gold)) / seconds
    return {
        "mode": asdict(mode),
        "speed": speed,
        **summarize(matchings, train, spans_key),
    }, matchings


def report(
    gold: Sequence[Doc],
    predicted: Sequence[Doc],
    *,
    train: Iterable[Doc] | None = None,
    spans_key: str | None = None,
) -> dict[str, Any]:
    """Score predicted Docs against gold Docs of the same text. See docs/reference/python.md.

    spans_key: a Doc with this span group is scored on it, in place of `doc.ents`.
    """
    return summarize(match(gold, predicted, spans_key, spans_key), train, spans_key)


def summarize(
    matchings: Sequence[Matching], train: Iterable[Doc] | None, spans_key: str | None
) -> dict[str, Any]:
    """The report for documents that are already matched with their predictions."""
    gold = [matching.doc for matching in matchings]
    labels = breakdowns.by_label(matchings)
    totals = {key: sum(counts[key] for counts in labels.values()) for key in ("tp", "fp", "fn")}
    overall = breakdowns.precision_recall_f1(**totals)

    word_counts: Counter[str] = Counter()
    names: set[str] = set()
    for doc in gold if train is None else train:
        word_counts.update(token.text for token in doc)
        names.update(name_of(span.text) for span in spans_of(doc, spans_key))
    outcomes = [
        (confidence, entity in matching.correct)
        for matching in matchings
        for entity, confidence in matching.confidences.items()
    ]
    # No threshold drops an entity that has no confidence.
    kept = [(m.confidences.get(e, 1.0), e in m.correct) for m in matchings for e in m.predicted]

    return {
        **{f"ents_{key}": value for key, value in overall.items()},
        "ents_per_type": {
            label: breakdowns.precision_recall_f1(**counts) for label, counts in labels.items()
        },
        "counts": totals,
        "counts_per_type": labels,
        "not_counted": sum(matching.not_counted for matching in matchings),
        "covered": breakdowns.covered(matchings),
        "depth": breakdowns.by_depth(matchings),
        "data": _description(gold, spans_key),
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
        "confusion": breakdowns.confusion(matchings),
        "calibration": breakdowns.calibration(outcomes),
        "curve": breakdowns.curve(kept, totals["tp"] + totals["fn"]) if outcomes else None,
        "document_counts": [list(matching.counts()) for matching in matchings],
    }


def _description(gold: Sequence[Doc], spans_key: str | None) -> dict[str, Any]:
    return {
        "documents": len(gold),
        "tokens": sum(map(len, gold)),
        "entities": sum(len(spans_of(doc, spans_key)) for doc in gold),
        "spans_key": spans_key,
        "documents_without_sentences": sum(not doc.has_annotation("SENT_START") for doc in gold),
        "documents_without_spacing": sum(bool(doc.has_unknown_spaces and doc) for doc in gold),
    }
