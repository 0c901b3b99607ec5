"""Where a tagger is right and wrong: by label, novelty, frequency, repetition and confidence."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from .matching import Entities, Entity, Matching, overlapping

FREQUENCY_BANDS = {0: "0", 1: "1", 2: "2-9", 10: "10-99", 100: "100+"}
ERROR_KINDS = ("label", "boundary", "label_and_boundary", "spurious", "missed")
CALIBRATION_BINS = 10
EXAMPLES_PER_KIND = 5
CURVE_THRESHOLDS = [*(n / 50 for n in range(50)), 0.99, 0.995, 0.998, 0.999]


def precision_recall_f1(tp: int, fp: int, fn: int) -> dict[str, float]:
    """`p`, `r` and `f`, each 0 where it is undefined."""
    return {
        "p": _share(tp, tp + fp) or 0.0,
        "r": _share(tp, tp + fn) or 0.0,
        "f": _share(2 * tp, 2 * tp + fp + fn) or 0.0,
    }


def by_label(matchings: Sequence[Matching]) -> dict[str, dict[str, int]]:
    """Each label's `tp`, `fp` and `fn`."""
    return dict(sorted(_grouped_counts(matchings, lambda _, entity: entity.label).items()))


def by_depth(matchings: Sequence[Matching]) -> dict[str, dict[str, Any]] | None:
    """Scores of the spans inside a longer one, and of the rest; None if there are no inner ones."""

    def depth(matching: Matching, entity: Entity) -> str:
        side = matching.gold if matching.has(entity) else matching.predicted
        return "inner" if side.encloses(entity) else "outer"

    groups = _grouped_counts(matchings, depth)
    if "inner" not in groups:
        return None
    return {key: precision_recall_f1(**groups[key]) | groups[key] for key in ("outer", "inner")}


def covered(matchings: Sequence[Matching]) -> float | None:
    """The share of gold entities that predictions of any label wholly cover."""
    hidden = [not matching.bare(entity) for matching in matchings for entity in matching.gold]
    return _share(sum(hidden), len(hidden))


def curve(outcomes: Sequence[tuple[float, bool]], gold: int) -> list[dict[str, float]]:
    """Precision and recall of the predictions that each threshold would keep."""
    points = []
    for threshold in CURVE_THRESHOLDS:
        if kept := [correct for confidence, correct in outcomes if confidence >= threshold]:
            tp = sum(kept)
            scores = precision_recall_f1(tp, len(kept) - tp, gold - tp)
            points.append({"threshold": threshold, **scores})
    return points


def by_frequency(matchings: Sequence[Matching], counts: Counter[str]) -> list[dict[str, Any]]:
    """Scores by the count of an entity's rarest word, in gold tokens."""
    floors, names = list(FREQUENCY_BANDS), list(FREQUENCY_BANDS.values())

    def band(matching: Matching, entity: Entity) -> str:
        words = [word for word in overlapping(matching.words, entity) if not word.text.isspace()]
        rarest = min((counts[word.text] for word in words), default=0)
        return names[bisect_right(floors, rarest) - 1]

    groups = _grouped_counts(matchings, band)
    return [
        {"band": name, **precision_recall_f1(**groups[name]), **groups[name]}
        for name in names
        if name in groups
    ]


def by_novelty(matchings: Sequence[Matching], training_names: Collection[str]) -> dict[str, Any]:
    """Recall on gold mentions whose spelling is, and is not, a training entity."""
    groups = _grouped_counts(
        matchings,
        lambda matching, entity: "seen" if matching.name(entity) in training_names else "unseen",
    )
    result: dict[str, Any] = {}
    for name in ("seen", "unseen"):
        found, total = groups[name]["tp"], groups[name]["tp"] + groups[name]["fn"]
        result[name] = {"gold": total, "found": found, "recall": _share(found, total)}
    unseen = result["unseen"]["gold"]
    return {**result, "unseen_share": _share(unseen, unseen + result["seen"]["gold"])}


def consistency(scopes: Iterable[Sequence[Matching]]) -> dict[str, Any]:
    """How often all mentions of a name, within a group of documents, get one label.

    Only names that have a single gold label take part. A name that is never found is left
    out of the share, or a tagger that finds nothing would be perfectly consistent.
    """
    repeated = found = consistent = 0
    for matchings in scopes:
        mentions: dict[str, list[tuple[str, str | None]]] = defaultdict(list)
        for matching in matchings:
            labels = {(start, end): label for start, end, label in matching.predicted}
            for entity in matching.gold:
                guess = labels.get((entity.start, entity.end))
                mentions[matching.name(entity)].append((entity.label, guess))
        for pairs in mentions.values():
            if len(pairs) > 1 and len({label for label, _ in pairs}) == 1:
                guesses = {guess for _, guess in pairs}
                repeated += 1
                found += guesses != {None}
                consistent += len(guesses) == 1 and None not in guesses
    share = _share(consistent, found)
    return {"repeated": repeated, "found": found, "consistent": consistent, "share": share}


def mistakes(matching: Matching) -> Iterator[tuple[Entity | None, Entity | None]]:
    """(gold, predicted) for each wrong prediction, and each gold entity that none overlaps."""
    wrong = Entities(set(matching.predicted) - matching.correct)
    lost = Entities(set(matching.gold) - matching.correct)
    for entity in wrong:
        ranks = {g: (g[:2] != entity[:2], g.label != entity.label) for g in lost.touching(entity)}
        yield min(ranks, key=ranks.__getitem__, default=None), entity
    yield from ((entity, None) for entity in lost if not wrong.touching(entity))


def kind_of(gold: Entity | None, predicted: Entity | None) -> str:
    """Which of `ERROR_KINDS` a mistake is."""
    if gold is None or predicted is None:
        return "spurious" if gold is None else "missed"
    if gold[:2] == predicted[:2]:
        return "label"
    return "boundary" if gold.label == predicted.label else "label_and_boundary"


def errors(matchings: Sequence[Matching]) -> dict[str, dict[str, Any]]:
    """The count and the most frequent examples of each kind of error."""
    kinds: dict[str, Counter[tuple[str | None, str | None]]] = {k: Counter() for k in ERROR_KINDS}
    for matching in matchings:
        for gold, entity in mistakes(matching):
            kinds[kind_of(gold, entity)][_shown(matching, gold), _shown(matching, entity)] += 1
    return {
        kind: {
            "count": examples.total(),
            "examples": [
                {"gold": gold, "predicted": predicted, "count": count}
                for (gold, predicted), count in examples.most_common(EXAMPLES_PER_KIND)
            ],
        }
        for kind, examples in kinds.items()
    }


def confusion(matchings: Sequence[Matching]) -> dict[str, list[Any]]:
    """The errors by gold label (rows) and predicted label (columns). None is no entity."""
    pairs = Counter(
        (gold and gold.label, predicted and predicted.label)
        for matching in matchings
        for gold, predicted in mistakes(matching)
    )
    labels = [*sorted({label for pair in pairs for label in pair if label}), None]
    return {"labels": labels, "counts": [[pairs[row, each] for each in labels] for row in labels]}


def calibration(outcomes: Sequence[tuple[float, bool]]) -> dict[str, Any] | None:
    """Expected calibration error over pairs of confidence and correctness; None without any."""
    if not outcomes:
        return None
    confidences, correct = np.array(outcomes).T
    positions = _bins(confidences)
    bins = [
        {
            "low": position / CALIBRATION_BINS,
            "high": (position + 1) / CALIBRATION_BINS,
            "count": int((own := positions == position).sum()),
            "confidence": float(confidences[own].mean()),
            "precision": float(correct[own].mean()),
        }
        for position in np.unique(positions).tolist()
    ]
    return {"ece": calibration_error(confidences, correct), "count": len(outcomes), "bins": bins}


def calibration_error(confidences: np.ndarray, correct: np.ndarray) -> float:
    """The expected calibration error: the mean gap between confidence and precision, by bin."""
    gaps = np.bincount(_bins(confidences), confidences - correct)
    return float(np.abs(gaps).sum() / len(correct))


def _bins(confidences: np.ndarray) -> np.ndarray:
    # A float32 probability can round to just above 1.
    if len(wrong := confidences[~((confidences >= 0) & (confidences <= 1 + 1e-4))]):
        raise InputError(
            f"span._.ner_confidence is {wrong[0]}. Set it to a probability, or to None."
        )
    return np.minimum(confidences * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)


def _grouped_counts(
    matchings: Sequence[Matching], group: Callable[[Matching, Entity], str]
) -> dict[str, dict[str, int]]:
    groups: dict[str, dict[str, int]] = defaultdict(lambda: {"tp": 0, "fp": 0, "fn": 0})
    for matching in matchings:
        for entity in matching.gold:
            groups[group(matching, entity)]["tp" if entity in matching.correct else "fn"] += 1
        for entity in matching.predicted:
            if entity not in matching.correct:
                groups[group(matching, entity)]["fp"] += 1
    return groups


def _shown(matching: Matching, entity: Entity | None) -> str | None:
    return f"{matching.name(entity)} ({entity.label})" if entity else None


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
