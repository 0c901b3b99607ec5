"""The tables of Zhang et al. and Lin et al. Each yields a header and then its rows."""

from itertools import permutations

from . import common
from .cells import DASH, f1, mean_and_best, p_value, scores
from .grid import LIN, ZHANG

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
            cells += [mean_and_best(scores(run, way)), mean_and_best(scores(run, "collection")), p]
        yield title, *cells


def lin_scores(family, variant, train, test):
    """A genre of None is the whole corpus."""
    train, test = (f"{family}-{genre}" if genre else family for genre in (train, test))
    return scores(f"lin-{train}-{variant}", dataset=test)


def lin_models(family):
    columns = [*GENRES[family], None]
    yield "Model", *GENRES[family], "all", "mean within genres", "mean across"
    for variant in LIN:
        cells = [lin_scores(family, variant, genre, genre) for genre in columns]
        across = [lin_scores(family, variant, *pair) for pair in permutations(GENRES[family], 2)]
        means = (f1(sum(group, [])) if all(group) else DASH for group in (cells[:-1], across))
        yield variant, *map(mean_and_best, cells), *means
    pairs = (
        [lin_scores(family, v, genre, genre) for v in ("full", "baseline")] for genre in columns
    )
    yield "p, full against baseline", *(p_value(*pair) for pair in pairs), DASH, DASH


def lin_unseen(family):
    def cell(train, test):
        rows = lin_scores(family, "full", train, test)
        return f"{100 * rows[0]['names']['unseen_share']:.0f}" if rows else DASH

    return _by_genre(family, cell)


def lin_across(family):
    def cell(train, test):
        return " / ".join(f1(lin_scores(family, v, train, test)) for v in ("baseline", "full"))

    return _by_genre(family, cell)


def _by_genre(family, cell):
    yield "Trained on", *GENRES[family]
    for train in GENRES[family]:
        yield train, *(cell(train, test) for test in GENRES[family])
