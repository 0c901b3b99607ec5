import random
from itertools import product

import numpy as np
import pytest
from scipy.stats import bootstrap

from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.evaluation import paired_test


def f1(counts):
    tp, fp, fn = (sum(column) for column in zip(*counts, strict=True))
    return 2 * tp / (2 * tp + fp + fn)


def random_counts(seed, documents):
    rng = random.Random(seed)
    sizes = [rng.randint(1, 3) for _ in range(documents)]

    def tagger(recall):
        found = [sum(rng.random() < recall for _ in range(size)) for size in sizes]
        return [(tp, rng.randint(0, 1), size - tp) for tp, size in zip(found, sizes, strict=True)]

    return tagger(0.8), tagger(0.6)


@pytest.mark.parametrize("seed", range(5))
def test_p_value_agrees_with_trying_every_swap(seed):
    first, second = random_counts(seed, 9)
    first[0], second[0] = first[1], second[1]  # Two documents of one kind.
    observed = f1(first) - f1(second)
    extreme = []
    for pairs in product(*[[(a, b), (b, a)] for a, b in zip(first, second, strict=True)]):
        one, other = zip(*pairs, strict=True)
        extreme.append(abs(f1(one) - f1(other)) >= abs(observed) - 1e-12)
    result = paired_test(first, second)
    assert result["difference"] == pytest.approx(observed)
    assert result["p_value"] == pytest.approx(np.mean(extreme), abs=0.02)


def test_interval_agrees_with_scipy():
    first, second = random_counts(0, 40)
    expected = bootstrap(
        (np.arange(40),),
        lambda drawn: f1(first[i] for i in drawn) - f1(second[i] for i in drawn),
        n_resamples=3000,
        vectorized=False,
        method="percentile",
        random_state=0,
    ).confidence_interval
    assert paired_test(first, second)["interval"] == pytest.approx(list(expected), abs=0.015)


def test_the_seed_decides_the_result_and_document_order_does_not():
    first, second = random_counts(1, 12)
    result = paired_test(first, second, seed=3)
    assert result == paired_test(first[::-1], second[::-1], seed=3)
    assert result["p_value"] != paired_test(first, second, seed=4)["p_value"]


@pytest.mark.parametrize("counts", [[(2, 1, 0), (1, 0, 3)], [(0, 0, 0)]])
def test_equal_taggers_do_not_differ(counts):
    result = paired_test(counts, counts, trials=123)
    assert (result["difference"], result["p_value"], result["interval"]) == (0, 1, [0, 0])


@pytest.mark.parametrize(
    "first, second, message",
    [
        ([], [], "at least one"),
        ([(1, 0, 0)], [(1, 0, 0)] * 2, "1 and 2 documents"),
        ([(1, 0, 0)], [(1, 0, 1)], "1 gold entities in one list and 2"),
        ([(1, 0)], [(1, 0)], "three whole numbers"),
        ([(0.5, 0.5, 0.5)], [(0.5, 0.5, 0.5)], "three whole numbers"),
    ],
)
def test_counts_that_are_not_paired_are_refused(first, second, message):
    with pytest.raises(InputError, match=message):
        paired_test(first, second)
