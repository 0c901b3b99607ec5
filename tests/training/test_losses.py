"""The loss and its gradients against the enumeration of every tag sequence."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from spacy_reliable_ner.core.decoding.lattice import Lattice
from spacy_reliable_ner.core.decoding.tags import HARD, JOIN_COSTS, WITHIN
from spacy_reliable_ner.core.nn.crf import CRF
from spacy_reliable_ner.core.training import losses
from spacy_reliable_ner.core.training.losses import GRADIENT_SCALE, Targets, loss_and_gradients
from tests.decoding.test_lattice import NAMES, path_score, paths, problem


def transition(crf, before, after):
    if not crf.shared:
        return crf.transitions[before, after]
    from_o, from_shared, to_o, to_shared, to_inside, to_end = crf.transitions.T
    if before == 0:
        return from_o[after]
    own = {"O": to_o, "I": to_inside, "E": to_end}.get(NAMES[after][0])
    return to_shared[before] + from_shared[after] if own is None else own[before]


def crf_score(crf, scores, gaps, path):
    total = scores[range(len(path)), path].sum() + crf.edges[path[0], 0] + crf.edges[path[-1], 1]
    for before, after, gap in zip(path, path[1:], gaps[1:], strict=False):
        if gap == WITHIN or NAMES[after][0] in "IE":
            total = total + transition(crf, before, after) - JOIN_COSTS[gap]
        else:
            total = total + crf.edges[before, 1] + crf.edges[after, 0]
    return total


def run_loss(crf, outputs, gaps, targets):
    settings, possible = SimpleNamespace(miss_cost=0), np.ones(9, bool)
    network = SimpleNamespace(
        crf=crf, settings=settings, possible=possible, device=crf.edges.device
    )
    outputs = {name: tensor.detach() for name, tensor in outputs.items()}
    loss, gradients = loss_and_gradients(outputs, network, gaps, targets, None)
    return loss, {name: each / GRADIENT_SCALE for name, each in gradients.items()}


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_loss_and_gradients(seed, soft, shared):
    teachers, gaps, allowed = problem(seed)
    torch.manual_seed(seed)
    crf, size = CRF(tags=9, shared=shared, learn_transitions=True), len(gaps)
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter)
    scores = torch.randn(2, 1, size, 9, requires_grad=True)
    every, gold = list(paths(np.ones_like(allowed), gaps)), list(paths(allowed, gaps))
    beliefs = torch.tensor([path_score(teachers, gaps, path) for path in gold]).double()
    expected = 0
    for phase, weight in zip(scores[:, 0], (1.0, 0.5), strict=True):
        totals = torch.stack([crf_score(crf, phase, gaps, path) for path in every]).double()
        golden = totals.log_softmax(0)[[every.index(path) for path in gold]]
        expected -= weight * (beliefs.softmax(0) @ golden if soft else golden.logsumexp(0))

    marginals = Lattice(teachers[None], gaps, allowed=allowed).marginals()
    targets = Targets(allowed[None], marginals, np.full(size, soft), None, None)
    outputs = dict(zip(["scores", "edges", "moves"], [scores, *crf.tables()], strict=True))
    loss, gradients = run_loss(crf, outputs, gaps, targets)
    assert loss == pytest.approx(expected.item(), abs=1e-4)
    inputs = [scores, *crf.parameters()]
    ours = torch.autograd.grad([*outputs.values()], inputs, [gradients[name] for name in outputs])
    theirs = torch.autograd.grad(expected, inputs, materialize_grads=True)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


def test_soft_and_hard_documents_in_one_batch_learn_as_each_does_alone():
    torch.manual_seed(0)
    crf, parts = CRF(tags=9, shared=True, learn_transitions=True), []
    torch.nn.init.normal_(crf.transitions)
    for seed, soft in ((0, False), (2, True), (3, False)):
        teachers, gaps, allowed = problem(seed)
        marginals = Lattice(teachers[None], gaps, allowed=allowed).marginals()
        scores = torch.randn(2, 1, len(gaps), 9).numpy()
        parts.append((scores, gaps, allowed[None], marginals, np.full(len(gaps), soft)))

    def run(scores, gaps, *targets):
        edges, moves = crf.tables()
        outputs = {"scores": torch.tensor(scores), "edges": edges, "moves": moves}
        loss, gradients = run_loss(crf, outputs, gaps, Targets(*targets, None, None))
        return loss, gradients["scores"], gradients["moves"][:HARD]

    own_losses, d_scores, d_moves = zip(*(run(*part) for part in parts), strict=True)
    together = run(*map(np.concatenate, zip(*parts, strict=True), [2, 0, 1, 1, 0]))
    torch.testing.assert_close(together, (sum(own_losses), torch.cat(d_scores, 2), sum(d_moves)))


def test_cloze_loss():
    torch.manual_seed(0)
    outputs = {"word": torch.randn(5, 12), "label": torch.randn(5, 2)}
    words, gold = torch.tensor([0, 7, 1, 11, 9]), np.array([0, 1, 3, 8, -1])  # O, B, E, S, unknown
    expected = 0
    for n, label in enumerate([None, 0, 0, 1]):
        expected -= outputs["word"][n].log_softmax(0)[words[n]]
        if label is not None:
            expected -= 3 * outputs["label"][n].log_softmax(0)[label]
    torch.testing.assert_close(losses._cloze_loss(outputs, words, gold), expected)
    assert losses._cloze_loss(outputs, words, np.full(5, -1)) == 0


def test_the_direct_scores_loss_is_each_tokens_own():
    rng = np.random.default_rng(0)
    scores, allowed = rng.normal(size=(4, 5, 2)), rng.random((2, 4, 5)) < 0.5  # 5 tags, 2 layers
    allowed[..., 0], soft = True, rng.dirichlet(np.ones(5), (2, 4))
    is_soft, expected = np.array([False, True, False, False]), 0.0
    for layer, token in np.ndindex(2, 4):
        chances = np.exp(scores[token, :, layer]) / np.exp(scores[token, :, layer]).sum()
        hard = np.log(chances[allowed[layer, token]].sum())
        expected -= soft[layer, token] @ np.log(chances) if is_soft[token] else hard
    targets = losses.Targets(allowed, soft, is_soft, None, None)
    loss = losses._token_loss(torch.tensor(scores).flatten(1), targets)
    assert loss.item() == pytest.approx(expected)
