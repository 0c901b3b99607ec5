"""What each entity's confidence would be with some of its evidence withheld."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from spacy.tokens import Doc

from ..core.decoding.spans import Spans
from ..core.evidence.citations import LEVELS, cited_sentences, quote
from ..core.evidence.support import Withheld
from ..core.pipeline.component import ReliableNER
from ..core.runtime.predictor import Scored

Place = tuple[int, int, str]  # a span's characters and label


def measure_effects(tagger: ReliableNER, doc: Doc) -> dict[Place, dict[str, Any]]:
    """For each span that the tagger would add: its confidence `without` each level, and the
    `effects` of its sentences by text and document id, which are what it loses without each."""
    rescore = tagger.scorer_of([doc])
    if rescore is None:
        return {}
    scored, labels = rescore(), tagger.label_data
    spans, tokens = scored.chosen(tagger.predictor.thresholds, labels), scored.tokens
    without = {
        level: rescore(withheld=Withheld(level)).confidences(spans)
        if level in scored.attended.levels
        else spans.probabilities
        for level in LEVELS
    }
    places = tokens.char_starts[spans.starts].tolist(), tokens.char_ends[spans.ends - 1].tolist()
    effects = _of_sentences(rescore, scored, spans)
    return {
        (start, end, labels[spans.labels[n]]): {
            "without": {level: float(values[n]) for level, values in without.items()},
            "effects": effects[n],
        }
        for n, (start, end) in enumerate(zip(*places, strict=True))
    }


def _of_sentences(
    rescore: Callable[..., Scored], scored: Scored, spans: Spans
) -> list[dict[tuple[str, str], float]]:
    """Evidence reaches no further than the sentence that attends. So in one run every sentence
    can do without another one, and the runs do not grow in number with the document."""
    tokens, attended = scored.tokens, scored.attended
    windows = attended.windows
    first, last = windows.of_tokens(spans.starts), windows.of_tokens(spans.ends - 1)
    # Sentences that a name joins go together.
    continues = np.zeros(len(windows.starts), dtype=bool)
    for low, high in zip(first, last, strict=True):
        continues[low + 1 : high + 1] = True
    units = np.cumsum(~continues) - 1
    citers: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for span, sentence in sorted(cited_sentences(spans, attended)):
        citers[units[first[span]]][sentence].append(span)

    effects: list[dict[tuple[str, str], float]] = [{} for _ in spans.starts]
    while citers := {unit: own for unit, own in citers.items() if own}:
        deleted, asked = np.full(len(units), -1), []
        for unit, own in citers.items():
            deleted[unit], citing = own.popitem()
            asked += [(span, deleted[unit]) for span in citing]
        withheld = Withheld(sentences=deleted[units].repeat(np.diff(windows.own)))
        lost = spans.probabilities - rescore(withheld=withheld).confidences(spans)
        for span, sentence in asked:
            effects[span][quote(tokens, attended, sentence)] = float(lost[span])
    return effects
