"""A report as tables and words, for both the terminal and the page."""

from dataclasses import dataclass, field
from typing import Any

Report = dict[str, Any]

_ERROR_NAMES = {
    "label": "Wrong label",
    "boundary": "Wrong boundary",
    "label_and_boundary": "Wrong label and boundary",
    "spurious": "Spurious",
    "missed": "Missed",
}


@dataclass
class Section:
    """One table of a report, with its title and a note on how to read it."""

    title: str
    note: str
    header: list[str]
    rows: list[list[str]]
    bars: list[float | None] = field(default_factory=list)
    """The value to plot beside each row, from 0 to 1."""
    bar_title: str = ""


def percent(share: float | None) -> str:
    """A share as a percentage with two decimals, or a dash for None."""
    return "-" if share is None else f"{100 * share:.2f}"


def facts(report: Report) -> list[tuple[str, str]]:
    """What was scored, and how."""
    data, mode = report["data"], report["mode"]
    sizes = ", ".join(f"{key}: {data[key]:,}" for key in ("documents", "tokens", "entities"))
    lines = [
        ("Pipeline", report["model"]),
        ("Data", f"{data['path']} ({sizes})"),
        ("Input", _input(mode)),
        ("Speed", f"{report['speed']:,.0f} words per second"),
    ]
    if "held_out" in report:
        lines.append(("Held out", report["held_out"]))
    if teacher := report.get("teacher"):
        speed = f", {teacher['speed']:,} words per second" if teacher["speed"] else ""
        lines.append(("Teacher", f"{teacher['model']}: F1 {percent(teacher['f'])}{speed}"))
    lines += [("Note", note) for note in report.get("notes", ())]
    if data["spans_key"]:
        lines.append(("Gold", f"doc.spans[{data['spans_key']!r}]"))
    if mode["gold_segmentation"] and (count := data["documents_without_sentences"]):
        lines.append(("Note", f"Documents with no gold sentences, given as tokens only: {count:,}"))
    if not mode["gold_segmentation"] and (count := data["documents_without_spacing"]):
        lines.append(("Note", f"Documents whose raw text is tokens joined by spaces: {count:,}"))
    if count := report["not_counted"]:
        lines.append(("Note", f"Predictions that the annotation cannot judge: {count:,}"))
    if not report["counts"]["tp"] + report["counts"]["fp"] + report["not_counted"]:
        lines.append(("Note", "The pipeline set no entities. Does it have a trained tagger?"))
    elif unknown := [k for k, n in report["counts_per_type"].items() if not n["tp"] + n["fn"]]:
        lines.append(("Note", f"Predicted labels that the data lacks: {', '.join(unknown)}"))
    return lines


def sections(report: Report) -> dict[str, Section]:
    """The tables for which the report has data, by their keys."""
    result = {
        "labels": _labels(report),
        "depth": report["depth"] and _depth(report["depth"]),
        "names": report["names"] and _names(report["names"]),
        "frequency": _frequency(report["frequency"]),
        "consistency": _consistency(report["consistency"]),
        "errors": _errors(report["errors"]),
        "confusion": report["confusion"]["labels"][1:] and _confusion(**report["confusion"]),
        "calibration": report["calibration"] and _calibration(report["calibration"]),
        "curve": report["curve"] and _curve(report["curve"]),
        "comparison": report.get("comparison") and _comparison(report),
    }
    return {key: section for key, section in result.items() if section}


def _input(mode: dict[str, bool]) -> str:
    unit = "sentence" if mode["by_sentence"] else "document"
    source = "gold tokens and sentences" if mode["gold_segmentation"] else "raw text"
    case = " in lower case" if mode["lower_case"] else ""
    evidence = "with the collection as evidence" if mode["collection"] else "alone"
    return f"{source}{case}, each {unit} {evidence}"


def _overall(report: Report) -> dict[str, float]:
    return {key: report[f"ents_{key}"] for key in "prf"}


def _scores(title: str, note: str, column: str, groups: list[tuple[str, Report]]) -> Section:
    rows = [
        [name, *(percent(group[key]) for key in "prf"), f"{group['tp'] + group['fn']:,}"]
        for name, group in groups
    ]
    header = [column, "Precision", "Recall", "F1", "Gold"]
    return Section(title, note, header, rows, [group["f"] for _, group in groups], "F1")


def _labels(report: Report) -> Section:
    groups = [("(all)", _overall(report) | report["counts"])]
    for label, scores in report["ents_per_type"].items():
        groups.append((label, scores | report["counts_per_type"][label]))
    note = (
        "An entity is right when its label and both character offsets are. Predictions of any "
        f"label wholly cover {percent(report['covered'])}% of the gold entities."
    )
    return _scores("Scores by label", note, "Label", groups)


def _depth(depth: Report) -> Section:
    groups = [(name.capitalize(), group) for name, group in depth.items()]
    note = "An inner span lies inside a longer one."
    return _scores("Outer and inner spans", note, "Spans", groups)


def _names(names: Report) -> Section:
    groups = {"Seen": names["seen"], "Unseen": names["unseen"]}
    return Section(
        "Seen and unseen names",
        f"{percent(names['unseen_share'])}% of the gold mentions are unseen: "
        "no training entity is spelled the same.",
        ["Names", "Recall", "Gold"],
        [[name, percent(group["recall"]), f"{group['gold']:,}"] for name, group in groups.items()],
        [group["recall"] for group in groups.values()],
        "Recall",
    )


def _frequency(frequency: Report) -> Section:
    source = "training data" if frequency["source"] == "train" else "scored data"
    note = f"By how often an entity's rarest word occurs in the {source}."
    groups = [(band["band"], band) for band in frequency["bands"]]
    return _scores("Scores by word frequency", note, "Count", groups)


def _consistency(scopes: Report) -> Section:
    return Section(
        "Repeated names",
        "Of the repeated names found at least once, those found each time with one label.",
        ["Within", "Repeated", "Found", "Consistent", "Share"],
        [
            [name, *(f"{scope[key]:,}" for key in ("repeated", "found", "consistent"))]
            + [percent(scope["share"])]
            for name, scope in zip(("A document", "The collection"), scopes.values(), strict=True)
        ],
        [scope["share"] for scope in scopes.values()],
        "Consistent share",
    )


def _errors(errors: Report) -> Section:
    counts = {_ERROR_NAMES[kind]: error["count"] for kind, error in errors.items()}
    total = sum(counts.values())
    shares = [count / total if total else None for count in counts.values()]
    return Section(
        "Errors by kind",
        "A spurious prediction overlaps no gold entity, and a missed entity no prediction.",
        ["Kind", "Count", "Share"],
        [[k, f"{n:,}", percent(s)] for (k, n), s in zip(counts.items(), shares, strict=True)],
        shares,
        "Share of errors",
    )


def _confusion(labels: list[str | None], counts: list[list[int]]) -> Section:
    names = heads = [label or "(none)" for label in labels]
    if len("  ".join(names)) > 70:  # Numbers keep the table within a terminal's width.
        heads = [str(number) for number in range(1, len(names) + 1)]
        names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
    return Section(
        "Errors by label",
        "Each row is a gold label, and each column a predicted one. The diagonal counts wrong "
        "boundaries.",
        ["Gold", *heads],
        [
            [name, *(f"{n:,}" * (n > 0) for n in row)]
            for name, row in zip(names, counts, strict=True)
        ],
    )


def _calibration(calibration: Report) -> Section:
    return Section(
        "Calibration",
        f"Expected calibration error {calibration['ece']:.4f}, "
        f"over {calibration['count']:,} predicted entities in 10 bins.",
        ["Confidence", "Entities", "Mean", "Precision"],
        [
            [f"{100 * row['low']:.0f}-{100 * row['high']:.0f}", f"{row['count']:,}"]
            + [percent(row["confidence"]), percent(row["precision"])]
            for row in calibration["bins"]
        ],
    )


def _curve(points: list[Report]) -> Section:
    return Section(
        "Precision against recall",
        "What would be left after dropping the entities below a confidence.",
        ["Threshold", "Precision", "Recall", "F1"],
        [
            [f"{point['threshold']:.2f}", *(percent(point[key]) for key in "prf")]
            for point in points
            if point["threshold"] in (0, 0.5, 0.7, 0.8, 0.9, 0.96, 0.99)
        ],
    )


def _comparison(report: Report) -> Section:
    test = report["comparison"]
    pipelines = [report, test["other"]]
    low, high = test["interval"]
    verdict = "significant" if test["p_value"] < 0.05 else "not significant"
    note = (
        f"F1 difference {100 * test['difference']:+.2f} (95% interval {100 * low:+.2f} to "
        f"{100 * high:+.2f}), p = {test['p_value']:.4f}: {verdict} at 0.05, "
        f"by a paired randomisation test over {test['documents']:,} documents."
    )
    if test["documents"] < 6:
        note += " With under 6 documents, no difference can be significant."
    if report["mode"] != test["other"]["mode"]:
        note += f" The second pipeline's input: {_input(test['other']['mode'])}."
    return Section(
        "Comparison",
        note,
        ["Pipeline", "Precision", "Recall", "F1", "Words/s"],
        [
            [one["model"], *map(percent, _overall(one).values()), f"{one['speed']:,.0f}"]
            for one in pipelines
        ],
        [one["ents_f"] for one in pipelines],
        "F1",
    )
