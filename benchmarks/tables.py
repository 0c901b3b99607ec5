"""Write the tables and learning curves of the docs from benchmarks/results/.

    python -m benchmarks.tables

A table stands between the lines `<!-- table NAME -->` and `<!-- end -->`. A dash is a run
that has no result.
"""

import re
from statistics import mean

from spacy_reliable_ner.evaluation import paired_test

from . import common
from .curves import draw_curves
from .grid import LIN, ZHANG
from .load import CASES

DASH = "–"
SEEDS = [f"headline-nl-default-{seed}" for seed in range(3)]


def scores(run, way="gold", dataset=None):
    by_dataset = (common.load_result(run) or {}).get("scores", {})
    return by_dataset.get(dataset or next(iter(by_dataset), None), {}).get(way)


def f1(runs, way="gold", dataset=None, combine=mean):
    found = [scores(run, way, dataset) for run in ([runs] if isinstance(runs, str) else runs)]
    return f"{100 * combine(row['ents_f'] for row in found):.1f}" if all(found) else DASH


def p_value(first, second):
    if not (first and second):
        return DASH
    p = paired_test(first["document_counts"], second["document_counts"])["p_value"]
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def speeds():
    return (common.load_result("speed") or {}).get("pipelines", {})


def headline():
    yield "Pipeline", "Dutch test F1", "Words a second", "Against `ner`"
    runs = {"ner": "ner-nl", "fast": "headline-nl-fast", "default": SEEDS}
    for name, run in {**runs, "transformer": "transformer-nl-frozen"}.items():
        speed = speeds().get(name, {}).get("one_thread")
        ratio = speed and speed / speeds()["ner"]["one_thread"]
        cells = (
            (f"{speed:,.0f}", f"{ratio:.{1 if ratio >= 1 else 2}f} ×") if speed else (DASH, DASH)
        )
        yield f"`{name}`", f1(run, "sentences" if name == "ner" else "gold"), *cells


def accuracy():
    yield "Data", "`ner`", "`default`", "with the collection", "from raw text", "p against `ner`"
    for title, key in (
        ("Dutch, mean of 3 seeds", "nl"),
        ("Spanish", "es"),
        ("EWT, all genres", "ewt"),
        ("WNUT-17", "wnut"),
        ("Dutch, 500 training sentences", "nl500"),
        ("Dutch, no vectors", "nlnovectors"),
    ):
        runs = SEEDS if key == "nl" else [f"headline-{key}-default"]
        ours = (f1(runs, way) for way in ("gold", "collection", "raw"))
        peer = f"ner-{key}"
        yield (
            title,
            f1(peer, "sentences"),
            *ours,
            p_value(scores(runs[0]), scores(peer, "sentences")),
        )


def seeds():
    yield (
        "Seed",
        "F1",
        "with the collection",
        "from raw text",
        "Temperature",
        "Calibration error",
        "Peak MB in training",
    )
    for seed, run in enumerate(SEEDS):
        if result := common.load_result(run):
            ways = (f1(run, way) for way in ("gold", "collection", "raw"))
            calibration = f"{result['temperature']:.2f}", f"{scores(run, 'raw')['ece']:.3f}"
            yield seed, *ways, *calibration, result["peak_mb"] or DASH


def variants():
    yield "Dutch pipeline, seed 0", "F1", "F1 on lower-cased text"
    yield "`ner`", f1("ner-nl", "sentences"), f1("ner-nl", "lower_sentences")
    yield "`default`", f1(SEEDS[0]), f1(SEEDS[0], "lower")
    yield "`default`, `save_sentences = false`", f1(SEEDS[0], "no_sentences"), DASH
    for title, run in (("`fast`", "fast"), ("`fast`, `case_augmentation = 0.2`", "fast-cased")):
        yield title, f1(f"headline-nl-{run}"), f1(f"headline-nl-{run}", "lower")


def training_time():
    yield "Dutch pipeline", "Best dev F1", "Minutes to `ner`'s best", "Minutes in all"
    target = max(point["dev_f"] for point in common.load_result("ner-nl")["curve"])
    for title, run in (("ner", "ner-nl"), ("fast", "headline-nl-fast"), ("default", SEEDS[0])):
        if result := common.load_result(run):
            curve = result["curve"]
            reached = next(point for point in curve if point["dev_f"] >= target)
            minutes = (f"{point['cpu_seconds'] / 60:.1f}" for point in (reached, curve[-1]))
            best = max(point["dev_f"] for point in curve)
            yield f"`{title}`", f"{best:.1f}", *minutes


def partial():
    yield "Half of the training entities are marked", "Precision", "Recall", "F1"
    for title, run in (("unknown", "partial-missing"), ("`O`", "partial-outside")):
        if row := scores(run):
            yield title, *(f"{100 * row[key]:.1f}" for key in ("ents_p", "ents_r", "ents_f"))


def add_label():
    labels = ("PER", "ORG", "LOC", "MISC")
    yield "New documents", *labels
    for title, row in (common.load_result("add-label") or {}).get("scores", {}).items():
        yield title, *(f"{100 * row[label]:.1f}" for label in labels)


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
            cells += [f1(run, way), f1(run, "collection"), p]
        yield title, *cells


def genres_of(family):
    return common.EWT_GENRES if family == "ewt" else common.ONTONOTES_GENRES


def lin_models(family):
    datasets = [*(f"{family}-{genre}" for genre in genres_of(family)), family]
    yield "Model", *genres_of(family), "all"
    for variant in LIN:
        yield variant, *(f1(f"lin-{name}-{variant}", dataset=name) for name in datasets)
    pairs = (
        [scores(f"lin-{name}-{v}", dataset=name) for v in ("full", "baseline")] for name in datasets
    )
    yield "p, full against baseline", *(p_value(*pair) for pair in pairs)


def lin_grid(family, cell):
    yield "Trained on", *genres_of(family)
    for genre in genres_of(family):
        yield (
            genre,
            *(cell(f"lin-{family}-{genre}", f"{family}-{test}") for test in genres_of(family)),
        )


def unseen(run, dataset):
    row = scores(f"{run}-full", dataset=dataset)
    return f"{100 * row['names']['unseen_share']:.0f}" if row else DASH


def across(run, dataset):
    return " / ".join(f1(f"{run}-{variant}", dataset=dataset) for variant in ("baseline", "full"))


def speed():
    yield (
        "Pipeline",
        "Words a second",
        "on two threads",
        "One sentence, ms",
        "Load, s",
        "MB on disk",
    )
    for name, row in speeds().items():
        rates = (f"{row[key]:,.0f}" for key in ("one_thread", "two_threads"))
        yield (
            name,
            *rates,
            *(f"{row[key]:.1f}" for key in ("sentence_ms", "load_seconds", "megabytes")),
        )


def recording():
    yield "Seconds with recording", "without", "Cost"
    if row := common.load_result("recording"):
        on, off = row["seconds_on"], row["seconds_off"]
        yield f"{on:.3f}", f"{off:.3f}", f"{on / off - 1:.1%}"


def tag_workers():
    yield "Engine", "Workers", "Seconds", "of which start-up", "Words a second"
    for row in (common.load_result("tag-workers") or {}).get("runs", []):
        seconds = (f"{row[key]:.0f}" for key in ("seconds", "startup_seconds"))
        yield row["engine"], row["workers"], *seconds, f"{row['words_per_second']:,}"


def load():
    yield "Case", "Seconds", "Peak MB", "Also"
    rows = (common.load_result("load") or {}).get("cases", {})
    for case, row in ((case, rows[case]) for case in CASES if case in rows):
        note = ""
        if "last_entity_end" in row:
            note = f"last entity ends at token {row['last_entity_end']:,}"
        elif "mb_by_tenth" in row:
            note = f"MB after each tenth: {' '.join(map(str, row['mb_by_tenth']))}"
        elif "mentions" in row:
            note = (
                f"{row['mentions']:,} mentions; tags {row['words_per_second']:,.0f} words a second"
            )
        yield f"`{case}`", f"{row['seconds']:.1f}", row["peak_mb"], note


TABLES = {
    **{f.__name__: f for f in (headline, accuracy, seeds, variants, training_time, partial)},
    **{f.__name__: f for f in (add_label, zhang, speed, recording, tag_workers, load)},
    "lin_models": lin_models,
    "lin_unseen": lambda family: lin_grid(family, unseen),
    "lin_across": lambda family: lin_grid(family, across),
}


def markdown(name, *arguments):
    header, *rows = TABLES[name](*arguments)
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, rule, *rows))


def main():
    root = common.HERE.parent
    for page in (root / "README.md", *root.glob("docs/*.md")):
        text = re.sub(
            r"(<!-- table ([\w ]+) -->\n).*?(<!-- end -->)",
            lambda match: match[1] + markdown(*match[2].split()) + match[3],
            page.read_text("utf-8"),
            flags=re.DOTALL,
        )
        page.write_text(text, "utf-8")
    (root / "docs" / "curves.svg").write_text(draw_curves(), "utf-8")
    for family in ("ewt", "ontonotes"):
        if any(common.RESULTS.glob(f"lin-{family}-*")):
            print(*(markdown(name, family) for name in TABLES if name.startswith("lin_")), sep="\n")


if __name__ == "__main__":
    main()
