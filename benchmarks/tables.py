"""Write the tables of the docs from benchmarks/results/.

    python -m benchmarks.tables

A table stands between the lines `<!-- table NAME -->` and `<!-- end -->`. A dash is a run
that has no result.
"""

import re
from statistics import mean

from . import common, paper_tables
from .cells import DASH, by_seed, f1, mean_and_range, p_value, peak, results, scores
from .grid import CROSSNER, FEW, PEERS

DEFAULT = "headline-nl-default"
CORPORA = {"nl": "Dutch", "nl500": "Dutch, 500 training sentences", "ewt": "EWT, all genres"}
TITLES = {name: f"`{name}`" for name in ("ner", "fast", "default")}
TITLES |= {"pieces": "`default --word-pieces`", "transformer": "`transformer`"}


def speeds():
    return (common.load_result("speed") or {}).get("pipelines", {})


def taught(name):
    return common.load_result(f"teaching-{name}-seed0")


def headline():
    accuracies = "Dutch F1", "from 500 sentences", "Music F1, from 100"
    yield "Pipeline", *accuracies, "Words a second", "One sentence, ms"
    for name, title in TITLES.items():
        if name == "ner":
            cells = [f1(scores(best_peer(key), "sentences")) for key in ("nl", "nl500", "music")]
        elif name == "transformer":
            dutch = f"{100 * taught('nl-500')['teacher_test_f']:.1f}"
            cells = [DASH, dutch, f1(scores("transformer-music", "raw"))]
        else:
            cells = [f1(scores(f"headline-{key}-{name}")) for key in ("nl", "nl500")]
            cells.append(f1(scores(f"few-music-{name}", "raw")))
        row = speeds()[name]
        yield title, *cells, f"{row['one_thread']:,.0f}", f"{row['sentence_ms']:.1f}"


def few_labels():
    yield "Model", "Music, 100 sentences", "AI, 100", "Science, 200", "Mean"
    titles = "`share_tags = false`", "`default`", "`--word-pieces`", "`--start-from`"
    for name, title in zip(FEW, titles, strict=True):
        rows = [scores(f"few-{domain}-{name}", "raw") for domain in CROSSNER]
        means = [{"ents_f": mean(row["ents_f"] for row in own)} for own in rows]
        yield title, *map(mean_and_range, rows), f1(means)


def teaching():
    yield "Labels", "Teacher", "Words that it labelled", "Teacher's F1", "Student's F1"
    for name, title in {
        "nl-500": "500 Dutch sentences",
        "nl-500-large": "500 Dutch sentences",
        "wnut": "WNUT-17",
        "wikigold": "None",
    }.items():
        if row := taught(name):
            teacher, words = f"`{row['settings']['teacher']}`", f"{row['labelled_words']:,}"
            yield (
                title,
                teacher,
                words,
                f"{100 * row['teacher_test_f']:.1f}",
                f1([row["test"]["raw"]]),
            )


def small():
    yield "Pipeline", "Vectors", "On disk, MB", "In memory, MB", "with the extra", "F1"
    titles = "Music, `en_core_web_lg`", "Dutch, `nl_core_news_md`"
    for title, ways in zip(titles, common.load_result("small")["runs"].values(), strict=True):
        for way, row in ways.items():
            yield (
                title,
                way,
                f"{row['disk_mb']:.0f}",
                f"{row['memory_mb']:.0f}",
                f"{row['with_extra_mb']:.0f}",
                f"{100 * row['f']:.2f}",
            )


def speed():
    columns = {"sentence_ms": "One sentence, ms", "load_seconds": "Load, s", "megabytes": "MB"}
    yield "Pipeline", "Batch size", "Words a second", "Against `ner`", *columns.values()
    for name, row in speeds().items():
        ratio = row["one_thread"] / speeds()["ner"]["one_thread"]
        others = (f"{row[key]:.1f}" for key in columns)
        yield (
            TITLES[name],
            row["batch_size"],
            f"{row['one_thread']:,.0f}",
            f"{ratio:.2f} ×",
            *others,
        )


def best_dev(run):
    return peak(results(run)[0])


def best_peer(key):
    """The run of `ner` whose first seed did best on the development split."""
    return max(filter(results, (f"ner-{key}{name}" for name in PEERS)), key=best_dev, default="")


def peers():
    yield "Data", "`ner`", "Dev F1, seed 0", "Test F1", "Seeds"
    titles = "as generated", "dropout 0.35", "15% in lower case", "wide"
    for key, data in (CORPORA | {"music": "Music"}).items():
        for name, title in zip(PEERS, titles, strict=True):
            if rows := scores(run := f"ner-{key}{name}", "sentences"):
                yield data, title, f"{best_dev(run):.1f}", mean_and_range(rows), len(rows)


def accuracy():
    yield "Data", "`ner`", "`default`", "p", "with the collection", "raw text", "in lines"
    for key, title in CORPORA.items():
        run, peer = f"headline-{key}-default", scores(best_peer(key), "sentences")
        others = (f1(scores(run, way)) for way in ("collection", "raw", "lines"))
        yield (
            title,
            mean_and_range(peer),
            mean_and_range(scores(run)),
            p_value(scores(run), peer),
            *others,
        )


def seeds():
    ways = {"gold": "F1", "collection": "with the collection", "raw": "raw text"}
    yield "Seed", *ways.values(), "Temperature", "Calibration error", "Minutes"
    for seed, result in by_seed(DEFAULT).items():
        rows = result["scores"]["nl"]
        calibration = f"{result['temperature']:.2f}", f"{rows['raw']['ece']:.3f}"
        yield (
            seed,
            *(f1([rows[way]]) for way in ways),
            *calibration,
            f"{result['curve'][-1]['cpu_seconds'] / 60:.1f}",
        )


def variants():
    yield "Dutch pipeline", "F1", "in lower case", "in capitals"
    for title, run, *ways in (
        ("`ner`", best_peer("nl"), "sentences", "lower_sentences", None),
        (
            "`ner` with lower-case augmentation",
            "ner-nl-augmented",
            "sentences",
            "lower_sentences",
            None,
        ),
        ("`default`", DEFAULT, "gold", "lower", "upper"),
    ):
        if results(run):
            yield title, *(f1(scores(run, way)) for way in ways)


def fine_tuning():
    ways = "before", "after", "unrestrained"
    yield "New data", *(f"{part} F1 {way}" for part in ("Old", "New") for way in ways)
    for name, row in common.load_result("fine-tuning")["cases"].items():
        yield name, *(f"{row[way][part]:.1f}" for part in (0, 1) for way in ways)


def temperatures():
    yield "Temperature", "Expected calibration error, Dutch test split"
    origins = "", ", straight from training", ", fitted on the development split"
    errors = common.load_result("thresholds")["ece"]
    for (temperature, error), origin in zip(errors.items(), origins, strict=True):
        yield f"{float(temperature):.3g}{origin}", f"{error:.3f}"


TABLES = {
    table.__name__: table
    for table in (
        *(headline, accuracy, peers, seeds, variants, fine_tuning, speed),
        *(few_labels, teaching, small),
        *(temperatures, *paper_tables.TABLES),
    )
}


def markdown(name, *arguments):
    header, *rows = TABLES[name](*arguments)
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, rule, *rows))


def fill(text):
    return re.sub(
        r"(<!-- table ([\w -]+) -->\n).*?(<!-- end -->)",
        lambda match: match[1] + markdown(*match[2].split()) + match[3],
        text,
        flags=re.DOTALL,
    )


def main():
    root = common.HERE.parent
    for page in (root / "README.md", *root.glob("docs/*.md")):
        page.write_text(fill(page.read_text("utf-8")), "utf-8")
    if any(common.RESULTS.glob("lin-ontonotes*")):  # The docs have no place for these.
        print(*(markdown(name, "ontonotes") for name in ("lin_models", "lin_gates")), sep="\n")


if __name__ == "__main__":
    main()
