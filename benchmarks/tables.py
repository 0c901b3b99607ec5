"""Write the tables of the README and the manual from benchmarks/results/.

    python -m benchmarks.tables

A table stands between the lines `<!-- table NAME -->` and `<!-- end -->`. Its function yields a
header and then the rows. A run that has no result is a dash, and a row of dashes is left out.
"""

import re
from statistics import mean

from . import common, paper_tables
from .cells import DASH, f1, mean_and_range, p_value, peak, results, scores
from .grid import PEERS

PAGES = [common.HERE.parent / "README.md", *sorted(common.HERE.parent.glob("docs/*.md"))]
NO_ROWS = "This has not been measured for this release.\n"
CORPORA = {
    "nl": "Dutch",
    "nl500": "Dutch, 500 sentences",
    "es": "Spanish",
    "ewt": "English web text",
    "wnut": "WNUT-17",
    "music": "Music, 100 sentences",
}
MODELS = {name: f"`{name}`" for name in ("ner", "fast", "default")}
MODELS |= {"pieces": "`default --word-pieces`"}


def stored(name, key):
    """One part of a result, which is empty if there is none."""
    return (common.load_result(name) or {}).get(key, {})


def average(rows, key, layout, scale=1):
    values = [row[key] for row in rows if key in row]
    return format(scale * mean(values), layout) if values else DASH


def percent(share):
    return DASH if share is None else f"{100 * share:.1f}"


def of_seeds(percentages):
    return mean_and_range([{"ents_f": each / 100} for each in percentages])


def trained(data, kind):
    """The seeds of `reliable-ner train`."""
    return [{**row, "ents_f": row["f"]} for row in stored(f"one-command-{data}-{kind}", "seeds")]


def best_dev(run):
    return peak(results(run)[0])


def best_peer(key):
    """The run of `ner` whose first seed did best on the development split."""
    return max(filter(results, (f"ner-{key}{name}" for name in PEERS)), key=best_dev, default="")


def headline():
    accuracies = "Music F1, from 100 sentences", "Dutch F1, from 500", "from 15,800"
    yield "Tagger", "Choose it for", *accuracies, "Words a second"
    timed = stored("speed", "pipelines")
    yield (
        "spaCy's `ner`",
        "No plugin to install",
        *(f1(scores(best_peer(key), "sentences")) for key in ("music", "nl500", "nl")),
        average([timed.get("ner", {})], "one_thread", ",.0f"),
    )
    yield (
        "`efficiency`",
        "Speed, and training in minutes",
        *(f1(trained(key, "efficiency")) for key in ("music", "nl500")),
        f1(scores("headline-nl-default", "raw")),
        average([timed.get("default", {})], "one_thread", ",.0f"),
    )
    yield (
        "`accuracy`",
        "The most from few labels",
        *(f1(trained(key, "accuracy")) for key in ("music", "nl500", "nl")),
        average(trained("music", "accuracy"), "words_a_second", ",.0f"),
    )


def one_command():
    costs = "Minutes", "MB", "Words a second"
    yield "Data and `--optimize`", "F1", "The report's estimate", "Calibration error", *costs
    for data in ("music", "nl500"):
        for kind in ("efficiency", "accuracy"):
            rows = trained(data, kind)
            yield (
                f"{CORPORA[data]}, `{kind}`",
                mean_and_range(rows),
                average([row["held_out"] for row in rows], "f", ".1f", 100),
                average(rows, "ece", ".3f"),
                average(rows, "cpu_minutes", ".1f"),
                average(rows, "megabytes", ".0f"),
                average(rows, "words_a_second", ",.0f"),
            )


def encoders():
    yield "Data and encoder", "F1", "in 8 bits", "Speed-up", "MB"
    for data, title in (("crossner-music", "Music"), ("nl-500", "Dutch")):
        for path in sorted(common.RESULTS.glob(f"encoders-{data}-*.json")):
            row, name = common.load_result(path.stem), path.stem.partition(f"{data}-")[2]
            cells = [DASH] * 3
            if small := row.get("int8"):
                ratio = small["words_a_second"] / small["float32_words_a_second"]
                cells = [f"{small['dev_f']:.1f}", f"{ratio:.1f} ×", small["megabytes"]]
            yield f"{title}, `{name}`", f"{row['dev_f']:.1f}", *cells


def accuracy():
    yield "Data", "`ner`", "`default`", "p", "with the collection", "raw text", "Minutes"
    for key, title in CORPORA.items():
        if ours := scores(run := f"headline-{key}-default"):
            peer = scores(best_peer(key), "sentences")
            yield (
                title,
                *map(mean_and_range, (peer, ours)),
                p_value(ours, peer),
                *(f1(scores(run, way)) for way in ("collection", "raw")),
                average([each["curve"][-1] for each in results(run)], "cpu_seconds", ".1f", 1 / 60),
            )


def peers():
    titles = "as generated", "dropout 0.35", "15% in lower case", "256 wide, 8 deep"
    yield "Data", *titles
    for key in ("nl", "nl500", "music"):
        runs = (f"ner-{key}{name}" for name in PEERS)
        yield CORPORA[key], *(f"{best_dev(run):.1f}" if results(run) else DASH for run in runs)


def case():
    yield "Dutch pipeline", "F1", "in lower case", "in capitals"
    for title, run in (("`ner`", best_peer("nl")), ("`ner`, augmented", "ner-nl-augmented")):
        yield title, *(f1(scores(run, way)) for way in ("sentences", "lower_sentences")), DASH
    yield "`default`", *(f1(scores("headline-nl-default", w)) for w in ("gold", "lower", "upper"))


def word_pieces():
    yield "Data", "Without word pieces", "With word pieces"
    for data, key in (("crossner-music", "music"), ("nl-500", "nl500")):
        runs = (stored(f"ablation-full-{data}", part) for part in ("nothing", "word pieces"))
        yield CORPORA[key], *(of_seeds(row["raw"] for row in rows) for rows in runs)


def terms():
    ways = {
        "ruler": "`entity_ruler` alone",
        "ruler first": "before the tagger",
        "added": "`add_terms`",
        "trained": "trained with it",
    }
    yield "Term list", *ways.values()
    for name, row in stored("terms", "scores").items():
        yield name, *(percent(row.get(way)) for way in ways)


def nested():
    yield "Model", "F1 of all spans", "of the outermost", "Recall of inner spans"
    for name, title in (("flat", "`default`"), ("nested", "`--nested`"), ("spancat", "`spancat`")):
        row = stored(f"nested-{name}", "test")
        yield title, *(percent(row.get(key)) for key in ("all", "outer", "inner_recall"))


def selection():
    yield "Passages", "Annotated words", "Entities", "Development F1"
    titles = {"start": "The random start", "selected": "From `select`", "random": "Random"}
    for way, title in titles.items():
        for rows in zip(*(run[way] for run in stored("selection", "runs")), strict=True):
            counts = (average(rows, key, ",.0f") for key in ("words", "entities"))
            yield title, *counts, of_seeds(row["dev"] for row in rows)


def audit():
    first = "First rows", "Found in them", "by doubt alone"
    yield "Corpus", "Planted", *first, "Rows shown", "Expected", "Found in them"
    titles = {"music-150": "Music, 150 sentences", "nl-150": "Dutch, 150 sentences"}
    for name, title in (titles | {"nl-80": "Dutch, 80 documents"}).items():
        runs = stored(f"audit-{name}", "runs").values()
        top, shown = ([run[key] for run in runs] for key in ("first", "shown"))
        yield (
            title,
            average(runs, "planted", ".0f"),
            average(top, "rows", ".0f"),
            average(top, "planted", ".1f"),
            average(runs, "first_by_doubt_alone", ".1f"),
            *(average(shown, key, ".1f") for key in ("rows", "expected", "planted")),
        )


def redaction():
    yield "System", "People", "Mentions", "Words outside people's names", "Words outside any name"
    for name, counts in stored("redaction", "systems").items():
        yield name, *(percent(part / whole) for part, whole in counts)


def fine_tuning():
    ways = "before", "after", "unrestrained"
    yield "New data", *(f"{part} F1 {way}" for part in ("Old", "New") for way in ways)
    for name, row in stored("fine-tuning", "cases").items():
        yield name, *(f"{row[way][part]:.1f}" for part in (0, 1) for way in ways)


def temperatures():
    yield "Temperature", "Expected calibration error"
    origins = "", ", as training sets it", ", from `calibrate`"
    errors = stored("thresholds", "ece")
    for (temperature, error), origin in zip(errors.items(), origins, strict=False):
        yield f"{float(temperature):.3g}{origin}", f"{error:.3f}"


def thresholds():
    yield "Option", "Entities to fit on", "Draws that meet it, %", "Reached", "Cost"
    for row in stored("thresholds", "targets"):
        if row["draws"] > 1:
            cost = percent(row["cost"]) if row["goal"] == "precision" else f"{row['cost']:.2f} ×"
            option = f"`--{row['goal']} {row['target']}`"
            yield option, row["entities"], percent(row["met"]), percent(row["share"]), cost


def speed():
    yield "Pipeline", "Words a second", "Against `ner`", "One sentence, ms", "Against `ner`"
    rows = stored("speed", "pipelines")
    for name in filter(rows.get, MODELS):
        words, ms = (rows[name][key] for key in ("one_thread", "sentence_ms"))
        ratios = words / rows["ner"]["one_thread"], rows["ner"]["sentence_ms"] / ms
        yield MODELS[name], f"{words:,.0f}", f"{ratios[0]:.1f} ×", f"{ms:.2f}", f"{ratios[1]:.1f} ×"


def first_call():
    yield "Install", "Installed, MB", "Peak memory, MB", "Process start to first result, s"
    for name, row in stored("first-call", "installs").items():
        yield name, f"{row['installed_mb']:,.0f}", f"{row['peak_mb']:.0f}", f"{row['seconds']:.1f}"


def ablation():
    """The change in development F1 when a part is taken out, over the seeds that both runs have."""
    columns = {
        "Music, raw": ("crossner-music", "raw"),
        "500 Dutch sentences, gold": ("nl-500", "gold"),
        "500, raw": ("nl-500", "raw"),
        "All of Dutch, gold": ("nl", "gold"),
        "All, raw": ("nl", "raw"),
    }
    runs = {data: common.load_result(f"ablation-{data}") or {} for data, _ in columns.values()}

    def change(data, way, part):
        whole = runs[data].get(part.rpartition("+")[0] or "nothing", [])
        if part == "votes":  # They need a collection, which is scored on gold sentences only.
            changes = [row[way] - row["collection"] for row in whole if way == "gold"]
        else:
            pairs = zip(runs[data].get(part, []), whole, strict=False)
            changes = [without[way] - row[way] for without, row in pairs]
        return f"{round(mean(changes), 1) + 0:+.1f}".replace("-", "−") if changes else DASH

    yield "Taken out", *columns
    parts = dict.fromkeys(part for each in runs.values() for part in each)
    for part in (*parts, "votes"):
        if part not in ("machine", "nothing", "constant rate"):
            title = ", at a ".join(reversed(part.split("+")))
            yield title, *(change(data, way, part) for data, way in columns.values())


TABLES = {
    table.__name__: table
    for table in (
        *(headline, one_command, encoders, accuracy, peers, case),
        *(word_pieces, terms, nested, fine_tuning),
        *(temperatures, thresholds, selection, audit, redaction),
        *(speed, first_call, ablation, *paper_tables.TABLES),
    )
}


def markdown(name, *arguments):
    header, *rows = ([str(cell) for cell in row] for row in TABLES[name](*arguments))
    if not (rows := [row for row in rows if set(row[1:]) != {DASH}]):
        return NO_ROWS
    worded = [any(re.search("[a-z]", cell) for cell in cells) for cells in zip(*rows, strict=True)]
    rule = ["---" if has_words else "---:" for has_words in worded]
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def fill(text):
    return re.sub(
        r"(<!-- table ([\w -]+) -->\n).*?(<!-- end -->)",
        lambda match: match[1] + markdown(*match[2].split()) + match[3],
        text,
        flags=re.DOTALL,
    )


def main():
    for page in PAGES:
        page.write_text(fill(page.read_text("utf-8")), "utf-8")
    if any(common.RESULTS.glob("lin-ontonotes*")):  # The docs have no place for these.
        print(*(markdown(name, "ontonotes") for name in ("lin_models", "lin_gates")), sep="\n")


if __name__ == "__main__":
    main()
