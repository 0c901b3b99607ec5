"""The figures in a table's cells, over all the seeds of a run that have a result."""

from itertools import cycle, islice
from statistics import mean

import numpy as np

from spacy_reliable_ner.evaluation import paired_test

from . import common

DASH = "–"


def by_seed(run):
    paths = [*common.RESULTS.glob(f"{run}.json"), *common.RESULTS.glob(f"{run}.seed*.json")]
    names = {int(path.stem.partition(".seed")[2] or 0): path.stem for path in paths}
    return {seed: common.load_result(names[seed]) for seed in sorted(names)}


def results(run):
    return list(by_seed(run).values())


def peak(result):
    """The best development F1 of a training run."""
    return max(point["dev_f"] for point in result["curve"])


def scores(run, way="gold", dataset=None):
    """One row a seed. `dataset` is needed only for a run that was scored on several."""
    tests = [result["scores"] for result in results(run)]
    ways = [test[dataset or next(iter(test))] for test in tests]
    return [each[way] for each in ways if way in each]


def f1(rows, combine=mean):
    return f"{100 * combine(row['ents_f'] for row in rows):.1f}" if rows else DASH


def mean_and_range(rows):
    return f"{f1(rows)} ({f1(rows, min)}–{f1(rows, max)})" if len(rows) > 1 else f1(rows)


def p_value(first, second):
    """Each document's counts are summed over the seeds. A run with fewer repeats its own."""
    if not (first and second):
        return DASH
    seeds = max(len(first), len(second))
    pooled = [
        np.sum([row["document_counts"] for row in islice(cycle(rows), seeds)], axis=0).tolist()
        for rows in (first, second)
    ]
    p = paired_test(*pooled)["p_value"]
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
