"""The tables of Zhang et al. and Lin et al. Each yields a header and then its rows."""

from itertools import product
from statistics import mean

from . import common
from .cells import DASH, f1, mean_and_range, p_value, peak, results, scores
from .grid import LIN, ZHANG
from .scoring import COUNTS

GENRES = {"ewt": common.EWT_GENRES, "ontonotes": common.ONTONOTES_GENRES}


def zhang():
    yield "Model", "Dutch", "with the collection", "p", "Spanish", "with the collection", "p"
    rows = [(variant, variant, "gold") for variant in ZHANG]
    rows += [
        (f"baseline + {scope} vote", "baseline", f"{scope}_vote")
        for scope in ("document", "corpus")
    ]
    for title, variant, way in rows:
        cells = []
        for dataset in ("nl", "es"):
            run, control = f"zhang-{dataset}-{variant}", scores(f"zhang-{dataset}-baseline")
            p = DASH if title == "baseline" else p_value(scores(run, way), control)
            cells += [
                mean_and_range(scores(run, way)),
                mean_and_range(scores(run, "collection")),
                p,
            ]
        yield title, *cells


def lin_scores(family, variant, pairs):
    return [
        row
        for a, b in pairs
        for row in scores(f"lin-{family}-{a}-{variant}", dataset=f"{family}-{b}")
    ]


def trained_genres(family):
    return [g for g in GENRES[family] if all(results(f"lin-{family}-{g}-{v}") for v in LIN)]


def lin_models(family):
    genres = trained_genres(family)
    yield "Model", *(f"{genre}, {where}" for genre in genres for where in ("within", "across"))
    for variant in LIN:
        cells = []
        for genre in genres:
            within = lin_scores(family, variant, [(genre, genre)])
            others = [(genre, other) for other in GENRES[family] if other != genre]
            cells += [mean_and_range(within), f1(lin_scores(family, variant, others))]
        yield variant, *cells


def lin_gates(family):
    yield "Count in the vectors' corpus, from", *(f"{count:,}" for count in COUNTS[:-1])
    for variant, gate in product(
        ("full", "no-signals"), ("word", "forward_state", "forward_context")
    ):
        runs = [r for g in trained_genres(family) for r in results(f"lin-{family}-{g}-{variant}")]
        columns = ([run["gates"][gate].get(str(count)) for run in runs] for count in COUNTS[:-1])
        yield f"{variant}: {gate}", *(f"{mean(c):.2f}" if c and all(c) else DASH for c in columns)


def presets():
    yield "Preset", "Dutch test F1", "Processor minutes"
    for name in ("lin2019", "zhang2018"):
        minutes = [f"{r['curve'][-1]['cpu_seconds'] / 60:.0f}" for r in results(f"paper-{name}")]
        yield f"`{name}`", f1(scores(f"paper-{name}")), *(minutes[:1] or [DASH])


def lin_in_default():
    yield "`default` on 500 Dutch sentences", "Dev F1", "Test F1"
    for variant in LIN:
        run = f"default-nl500-{variant}" if LIN[variant] else "headline-nl500-default"
        if best := list(map(peak, results(run))):
            yield variant, f"{mean(best):.1f}", mean_and_range(scores(run))


TABLES = (zhang, lin_models, lin_gates, lin_in_default, presets)
