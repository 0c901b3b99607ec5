"""Choosing among spans that overlap."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .documents import LabelledSpan
from .source import Source

SKIPPED = "skipped, and marked unknown"


class ChosenSpans(NamedTuple):
    """A document's spans, sorted by where they go in its Doc."""

    # The outermost spans that do not overlap, for `doc.ents`.
    flat: list[LabelledSpan]
    # With --nested every distinct span, and otherwise the flat ones.
    every: list[LabelledSpan]
    # Spans that were left out. Their tokens are not known to be outside a name.
    lost: list[LabelledSpan]


def choose_spans(
    source: Source,
    spans: Sequence[LabelledSpan],
    show: Callable[[LabelledSpan], str],
    size: Callable[[int, int], int] = lambda start, end: end - start,
) -> ChosenSpans:
    """Of overlapping spans the one with most characters wins, and then the earliest."""
    by_place: dict[tuple[int, int], dict[str, LabelledSpan]] = defaultdict(dict)
    for span in spans:
        if span.label in by_place[span.start, span.end]:
            source.repair(span.line, f"{show(span)} is repeated", "kept once")
        by_place[span.start, span.end].setdefault(span.label, span)
    nested = source.options.nested
    flat: list[LabelledSpan] = []
    lost: list[LabelledSpan] = []
    for start, end in sorted(by_place, key=lambda place: (-size(*place), place[0])):
        span, *twins = by_place[start, end].values()
        position = bisect_left(flat, (end,))
        overlaps = position and flat[position - 1].end > start
        if not overlaps and (nested or not twins):
            flat.insert(position, span)
            continue
        lost += [span, *twins]
        if nested:
            continue
        source.report.dropped_nested += 1 + len(twins)
        if overlaps:
            for loser in (span, *twins):
                problem = f"{show(loser)} overlaps {show(flat[position - 1])}"
                source.repair(loser.line, problem, "skipped")
        else:
            others = ", ".join(sorted(twin.label for twin in twins))
            source.repair(twins[-1].line, f"{show(span)} is also labelled {others}", SKIPPED)
    if not nested:
        return ChosenSpans(flat, flat, lost)
    every = [span for labels in by_place.values() for span in labels.values()]
    return ChosenSpans(flat, sorted(every, key=lambda span: (span.start, -span.end)), [])
