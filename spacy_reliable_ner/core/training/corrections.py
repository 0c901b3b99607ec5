"""Fitting weights for each name that a few corrected documents show the tagger to get wrong.

A name gets the smallest weights with which its corrections come out right, by passive-aggressive
updates (Crammer et al. 2006). No other word's score changes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..decoding.neighbours import changes
from ..decoding.spans import Spans, joined
from ..decoding.tags import OUTSIDE
from ..runtime.predictor import Predictor, Scored
from ..words.lexicon import is_guessable
from ..words.names import NO_NAME, NameWeights, span_features, tags_of_names, unweighted
from .gold import Gold
from .targets import gold_targets

MARGIN = 2.0  # the log-odds that a corrected name is to have
PASSES = 10


def fit_name_weights(predictor: Predictor, corrections: Sequence[Gold]) -> NameWeights:
    """The predictor's name weights, with those of the corrections' names fitted anew."""
    names = [pair for gold in corrections for pair in _names(predictor, gold)]
    width = 1 + 2 * predictor.network.settings.hidden_width
    new = unweighted([text for text, _ in names], [label for _, label in names], width)
    kept = predictor.words.names.take(~np.isin(predictor.words.names.keys, new.keys, kind="sort"))
    predictor = replace(predictor, words=replace(predictor.words, names=kept))
    demands = [each for gold in corrections for each in _demands(predictor, new, gold)]
    for row, features, sign, gain in demands * PASSES:
        if sign * (lacking := gain - new.weights[row] @ features) > 0:
            new.weights[row] += lacking * features / (features @ features)
    return kept.updated(new.take(np.flatnonzero(new.weights.any(axis=1))))


def _demands(predictor: Predictor, names: NameWeights, gold: Gold) -> Iterator[tuple]:
    """For each place of a name: its row, its features, and that it needs at least (1) or at most
    (-1) this gain on each of its tags."""
    scored = predictor.score(gold.tokens, None, presets=False, hidden=True)
    spans, rows = names.find(gold.tokens, scored.gaps)
    if not len(rows) or scored.hidden is None:
        return iter(())
    span, token, tag = tags_of_names(spans)
    firsts = changes(span).nonzero()[0]
    tags = gold.tags(predictor.labels, scored.gaps, 1)[0]
    allowed = gold_targets(gold, predictor.labels, scored.gaps, predictor.network).allowed[0]
    right = np.logical_and.reduceat(tags[token] == tag, firsts)
    wrong = ~np.logical_and.reduceat(allowed[token, tag], firsts)
    signs, (odds, tokens) = right.astype(int) - wrong, _log_odds(scored, spans, token, firsts)
    gains = (signs * MARGIN - odds) / tokens
    return zip(rows, span_features(scored.hidden, spans), signs, gains, strict=True)


def _names(predictor: Predictor, gold: Gold) -> list[tuple[str, int]]:
    """The names that are marked, then those that the tagger finds where there are none. A hash
    would not hide a number or an address, so those are left out."""
    tokens, labels = gold.tokens, predictor.labels
    scored, marked = predictor.score(tokens, None, presets=False), gold.numbered(labels)
    marked = marked.take(
        gold.fits & (marked.layers == 0) & ~gold.taught[tokens.doc_of[marked.starts]]
    )
    tags, found = gold.tags(labels, scored.gaps, 1)[0], scored.best()
    is_open = gold.open_labels(labels)[tokens.doc_of[found.starts], found.labels]
    found = found.take(~is_open & (found.layers == 0) & ~found.touching(tags != OUTSIDE))
    spans = joined(marked, found._replace(labels=np.full(len(found.starts), NO_NAME)))
    pairs = zip(gold.texts_of(spans), spans.labels.tolist(), strict=True)
    return [(text, label) for text, label in pairs if not is_guessable(text)]


def _log_odds(
    scored: Scored, spans: Spans, token: np.ndarray, firsts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each span's log-odds, and how many times a gain adds to those.

    For `NO_NAME` they are the odds that the span's most name-like token is O.
    """
    lattice, named = scored._replace(temperature=1.0).lattice(), spans.labels != NO_NAME
    chances = np.minimum.reduceat(lattice.marginals()[0, token, OUTSIDE], firsts)
    chances[named] = lattice.probabilities(spans.take(named))
    chances = np.clip(chances, 1e-30, 1 - 1e-12)
    return np.log(chances / (1 - chances)), np.where(named, spans.ends - spans.starts, 1)
