"""The CRF against the enumeration of every tag sequence."""

import itertools
import re

import numpy as np
import pytest
import torch

from spacy_reliable_ner.nn.crf import CRF

NAMES = ["O", "B0", "I0", "E0", "S0", "B1", "I1", "E1", "S1"]
WELL_FORMED = re.compile(r"(O|S\d|B(\d)(I\2)*E\2)*")


def paths(allowed):
    options = [np.flatnonzero(row) for row in allowed]
    for path in itertools.product(*options):
        if WELL_FORMED.fullmatch("".join(NAMES[tag] for tag in path)):
            yield list(path)


def path_score(crf, scores, path):
    moves = crf.transitions[path[:-1], path[1:]].sum()
    edges = crf.edges[path[0], 0] + crf.edges[path[-1], 1]
    return scores[range(len(path)), path].sum() + moves + edges


def all_scores(crf, scores, allowed):
    found = list(paths(allowed))
    return found, torch.stack([path_score(crf, scores, path) for path in found]).double()


def spans(path):
    opening = [n for n, tag in enumerate(path) if NAMES[tag][0] in "BS"]
    closing = [n for n, tag in enumerate(path) if NAMES[tag][0] in "ES"]
    return [(a, b + 1, int(NAMES[path[a]][1])) for a, b in zip(opening, closing, strict=True)]


def problem(seed, scale=2.0):
    """Sentences of unequal length, with a constraint that some well-formed path meets."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    crf = CRF(tags=9, learn_transitions=True)
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter)
    starts = np.cumsum([0, *rng.integers(1, 5, size=rng.integers(1, 4))])
    allowed = rng.random((starts[-1], 9)) < rng.choice([0.0, 0.5, 1.0])
    for a, b in itertools.pairwise(starts):
        legal = list(paths(np.ones((b - a, 9), bool)))
        allowed[range(a, b), legal[rng.integers(len(legal))]] = True
    return crf, (torch.randn(starts[-1], 9) * scale).requires_grad_(), starts, allowed


@pytest.mark.parametrize("seed", range(10))
def test_loss_and_gradients(seed):
    crf, scores, starts, gold = problem(seed)
    other = torch.randn_like(scores).requires_grad_()
    everything = np.ones_like(gold)
    expected = sum(
        weight * sign * all_scores(crf, emissions[a:b], allowed[a:b])[1].logsumexp(0)
        for a, b in itertools.pairwise(starts)
        for emissions, weight in ((scores, 1.0), (other, 0.5))
        for allowed, sign in ((everything, 1), (gold, -1))
    )
    loss = crf.loss([scores, other], [1.0, 0.5], starts, everything[0], gold)
    assert loss.item() == pytest.approx(expected.item(), abs=1e-4)
    inputs = [scores, other, *crf.parameters()]
    for ours, theirs in zip(
        torch.autograd.grad(loss, inputs), torch.autograd.grad(expected, inputs), strict=True
    ):
        torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("temperature", [1.0, 2.5])
@pytest.mark.parametrize("seed", range(15))
@torch.no_grad()
def test_best_path_and_span_marginals(seed, temperature):
    crf, scores, starts, allowed = problem(seed)
    expected = {}
    for a, b in itertools.pairwise(starts):
        found, totals = all_scores(crf, scores[a:b], allowed[a:b])
        weights = (totals / temperature).softmax(0).tolist()
        for span in spans(found[totals.argmax()]):
            mass = sum(w for path, w in zip(found, weights, strict=True) if span in spans(path))
            expected[a + span[0], a + span[1], span[2]] = mass
    entities = crf.decode(scores, starts, allowed, temperature)
    got = dict(zip(zip(*entities[:3], strict=True), entities.probabilities, strict=True))
    assert got == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_extreme_scores_stay_finite(seed):
    crf, scores, starts, gold = problem(seed, scale=1e4)
    loss = crf.loss([scores], [1.0], starts, np.ones(9, bool), gold)
    loss.backward()
    assert loss.isfinite() and scores.grad.isfinite().all()
    assert np.isfinite(crf.decode(scores, starts, gold).probabilities).all()


def test_many_sentences_decode_as_each_does_alone():
    crf = problem(0)[0]
    starts = np.cumsum([0, *np.random.default_rng(0).integers(1, 4, size=1200)])
    scores, allowed = torch.randn(starts[-1], 9), np.ones(9, bool)
    alone = [
        a + crf.decode(scores[a:b], np.array([0, b - a]), allowed).starts
        for a, b in itertools.pairwise(starts)
    ]
    assert crf.decode(scores, starts, allowed).starts.tolist() == np.concatenate(alone).tolist()
