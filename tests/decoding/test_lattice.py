"""The lattice against the enumeration of every tag sequence."""

import itertools
import re
from collections import Counter

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from spacy.tokens import Doc, Span
from spacy.util import filter_spans
from spacy.vocab import Vocab

from spacy_reliable_ner.core.decoding.constraints import tag_probabilities
from spacy_reliable_ner.core.decoding.lattice import Lattice, implied_moves
from spacy_reliable_ner.core.decoding.moves import legal_moves
from spacy_reliable_ner.core.decoding.spans import assign_layers
from spacy_reliable_ner.core.decoding.tags import HARD, JOIN_COSTS

NAMES = ["O", "B0", "I0", "E0", "S0", "B1", "I1", "E1", "S1"]
WELL_FORMED = re.compile(r"(O|S\d|B(\d)(I\2)*E\2)*")


def paths(allowed, gaps):
    for path in itertools.product(*map(np.flatnonzero, allowed)):
        text = "".join(
            " " * (gap == HARD) + NAMES[t] for t, gap in zip(path, gaps.tolist(), strict=True)
        )
        if all(map(WELL_FORMED.fullmatch, text.split())):
            yield list(path)


def made(moves, gaps, path):
    """The gaps and numbers of a path's moves. A pair of tags that has no move goes through the
    shared state."""
    pairs = zip(moves.sources.tolist(), moves.targets.tolist(), strict=True)
    numbers, shared, found = {pair: n for n, pair in enumerate(pairs)}, len(NAMES), []
    for gap, (a, b) in zip(gaps[1:], itertools.pairwise(path), strict=True):
        steps = [(a, b)] if (a, b) in numbers else [(a, shared), (shared, b)]
        found += [(gap, numbers[step]) for step in steps]
    return tuple(np.array(found, dtype=int).reshape(-1, 2).T)


def learnt_scores(moves, seed):
    learnt = np.random.default_rng(seed).normal(size=moves.scores.shape)
    learnt[HARD] = 0
    return learnt


def path_score(scores, gaps, path):
    joins = sum(
        JOIN_COSTS[gap] for tag, gap in zip(path, gaps, strict=True) if NAMES[tag][0] in "IE"
    )
    return scores[range(len(path)), path].sum() - joins


def spans(path):
    opening = [n for n, tag in enumerate(path) if NAMES[tag][0] in "BS"]
    closing = [n for n, tag in enumerate(path) if NAMES[tag][0] in "ES"]
    return [(a, b + 1, int(NAMES[path[a]][1])) for a, b in zip(opening, closing, strict=True)]


def problem(seed, scale=3.0):
    """Any kinds of gap, and a constraint that some well-formed path meets."""
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 5)
    gaps = np.append(HARD, rng.choice(4, size - 1, p=[0.4, 0.3, 0.1, 0.2]))
    allowed = rng.random((size, 9)) < rng.choice([0.0, 0.6, 1.0, 1.0])
    legal = list(paths(np.ones_like(allowed), gaps))
    allowed[range(size), legal[rng.integers(len(legal))]] = True
    return (rng.normal(size=(size, 9)) * scale).astype("float32"), gaps, allowed


def table(found):
    return dict(zip(zip(*found[:3], strict=True), found.probabilities, strict=True))


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_every_answer_equals_the_enumerations(seed, shared):
    scores, gaps, allowed = problem(seed)
    temperature, moves = [1.0, 2.5][seed % 2], legal_moves(9, shared)
    learnt = learnt_scores(moves, seed)
    found = list(paths(allowed, gaps))
    totals = [path_score(scores, gaps, p) + learnt[made(moves, gaps, p)].sum() for p in found]
    totals = np.array(totals) / temperature
    mass, marginals, counts = Counter(), np.zeros(scores.shape), np.zeros(learnt.shape)
    for path, weight in zip(found, softmax(totals), strict=True):
        mass.update(dict.fromkeys(spans(path), weight))
        marginals[range(len(path)), path] += weight
        np.add.at(counts, made(moves, gaps, path), 2 * weight)

    lattice = Lattice(scores, gaps, moves.plus(learnt), allowed, temperature)
    best = {span: mass[span] for span in spans(found[totals.argmax()])}
    assert table(lattice.best()) == pytest.approx(best, abs=1e-5)
    likely = {span: p for span, p in mass.items() if p >= 0.01}
    assert table(lattice.candidates(0.01)) == pytest.approx(likely, abs=1e-5)
    assert lattice.log_normalisers().sum() == pytest.approx(logsumexp(totals), abs=1e-4)
    np.testing.assert_allclose(lattice.marginals(), marginals, atol=1e-5)
    doubled = lattice.expected_moves(np.full(len(gaps), 2.0))
    np.testing.assert_allclose(doubled[:HARD], counts[:HARD], atol=1e-5)


@pytest.mark.parametrize("labels", [0, 1, 3, 400])
def test_the_shared_state_leaves_twelve_moves_a_label(labels):
    assert len(legal_moves(1 + 4 * labels).sources) == 1 + 12 * labels


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_weighted_spans_give_the_marginals_and_moves_back(seed, shared):
    (scores, gaps, allowed), moves = problem(seed), legal_moves(9, shared)
    lattice, ones = Lattice(scores, gaps, moves, allowed), np.ones(len(gaps))
    marginals = tag_probabilities(lattice.candidates(1e-12), (1, *scores.shape))
    np.testing.assert_allclose(marginals[0], lattice.marginals(), atol=1e-6)
    implied, exact = implied_moves(marginals, gaps, moves, ones), lattice.expected_moves(ones)
    np.testing.assert_allclose(implied[:HARD], exact[:HARD], atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_extreme_scores_stay_finite(seed):
    scores, gaps, allowed = problem(seed, scale=1e4)
    lattice = Lattice(scores, gaps, allowed=allowed)
    assert np.isfinite(lattice.log_normalisers()).all()
    np.testing.assert_allclose(lattice.marginals().sum(axis=1), 1)
    assert np.isfinite(lattice.best().probabilities).all()


def test_layers_and_sentences_decode_as_each_does_alone():
    rng, moves = np.random.default_rng(0), legal_moves(9).plus(learnt_scores(legal_moves(9), 0))
    gaps = np.append(HARD, rng.integers(4, size=599))
    scores, alone = rng.normal(size=(2, 600, 9)) * 3, {}
    edges = np.append(np.flatnonzero(gaps == HARD), 600)
    for layer, (a, b) in itertools.product(range(2), itertools.pairwise(edges)):
        found = table(Lattice(scores[layer, a:b], gaps[a:b], moves).best())
        alone |= {(a + start, a + end, label, layer): p for (start, end, label), p in found.items()}
    best = Lattice(scores, gaps, moves).best()
    together = dict(zip(zip(*best[:4], strict=True), best.probabilities, strict=True))
    assert together == pytest.approx(alone)


@pytest.mark.parametrize("seed", range(10))
def test_the_first_layer_is_spacys_outermost_spans(seed):
    rng, doc = np.random.default_rng(seed), Doc(Vocab(), ["a"] * 20)
    starts = rng.integers(15, size=12)
    ends = starts + rng.integers(1, 6, size=12)
    layers = assign_layers(starts, ends, np.arange(12))
    outer = filter_spans(Span(doc, a, b) for a, b in zip(starts, ends, strict=True))
    assert sorted(zip(starts[layers == 0], ends[layers == 0], strict=True)) == [
        (span.start, span.end) for span in outer
    ]
    cells = [(n, i) for a, b, n in zip(starts, ends, layers, strict=True) for i in range(a, b)]
    assert len(cells) == len(set(cells))
