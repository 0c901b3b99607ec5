"""The lines that open the report of `train`: how good the model is, and what to do next."""

import shlex
from collections import Counter
from pathlib import Path
from typing import Any

from spacy.cli.init_config import RECOMMENDATIONS
from spacy.tokens import Doc
from thinc.api import Config

from ..core.transformers.preset import has_encoder
from ..corpora.options import ReadOptions
from ..evaluation.gold import spans_of
from ..evaluation.sections import Report

RARE = 10  # A label with fewer entities is not learnt well, and one error moves its score a lot.


def verdict(report: Report, train: list[Doc], previous: Report | None, advice: str) -> list[str]:
    """The F1, the labels to worry about, the use of more labels, and the `advice`."""
    low, high = report["interval"]
    score = f"F1 is {100 * report['ents_f']:.1f} (95% interval {100 * low:.1f} to {100 * high:.1f})"
    if previous and all(previous[key] == report["data"][key] for key in ("tokens", "entities")):
        score += f", {100 * (report['ents_f'] - previous['f']):+.1f} since the last run here"
    elif previous:
        score += (
            f". The last run here had {100 * previous['f']:.1f} on other data, which is no "
            "comparison: give both runs the same --dev"
        )

    key = report["data"]["spans_key"]
    learnt = Counter(span.label_ for doc in train for span in spans_of(doc, key))
    scored = Counter({k: n["tp"] + n["fn"] for k, n in report["counts_per_type"].items()})
    problems = {
        "Too rare to learn": {k: n for k, n in learnt.items() if n < RARE},
        "Too rare in the held-out data to score": {
            k: scored[k] for k, n in learnt.items() if scored[k] < RARE <= n
        },
        "Never learnt, as only the held-out data has them": {
            k: n for k, n in scored.items() if n and k not in learnt
        },
    }
    labels = [
        f"{problem}: {', '.join(f'{label} ({n})' for label, n in sorted(counts.items()))}."
        for problem, counts in problems.items()
        if counts
    ] or [f"Every label has {RARE} or more entities to learn from and to be scored on."]
    return [f"{score}.", *labels, _more_labels(report["gain_from_doubling"]), advice]


def next_command(report: Report, config: Config, options: dict[str, Any]) -> str:
    """The step that is likely to gain the most, as a command for the user's own files."""
    lang, output = config["nlp"]["lang"], Path(options["output_dir"])
    data, reading = options["data"], vars(options["reading"] or ReadOptions())
    kept = {k: v for k, v in options.items() if k not in ("data", "output_dir", "reading")}

    def again(**changes: Any) -> str:
        return _command("train", data, output, **kept | changes, **reading)

    is_default = not (has_encoder(config) or options["config"])
    if is_default and not options["vectors"]:
        if name := RECOMMENDATIONS.get(lang, {}).get("word_vectors"):
            return f"Next, add word vectors: spacy download {name} && {again(vectors=name)}"
        make = _command("vectors", "YOUR_TEXT", "vectors", lang=lang)
        return f"Next, add word vectors: {make} && {again(vectors='vectors')}"
    if is_default and not options["teacher"]:
        command = again(optimize="accuracy", vectors=None, word_pieces=None, start_from=None)
        return f"Next, if tagging may be many times slower, fine-tune an encoder: {command}"
    if (gain := report["gain_from_doubling"]) is None or gain["interval"][1] >= 0.01:
        files = output / "model-best", "YOUR_TEXT", "batch.jsonl"
        return f"Next, annotate more: {_command('select', *files, exclude=data, **reading)}"
    command = _command("audit", data, config=output / "config.cfg", output="audit.html", **reading)
    return f"Next, look for mistakes in the labels: {command}"


def _more_labels(gain: Report | None) -> str:
    if gain is None:
        return "Whether more labels would help was not measured."
    low, high = (100 * bound for bound in gain["interval"])
    answer = "would help" if low > 0 else "may help" if high >= 1 else "would add little"
    return (
        f"More labels {answer}: doubling the training data changed F1 by "
        f"{100 * gain['difference']:+.1f} ({low:+.1f} to {high:+.1f})."
    )


def _command(*arguments: Any, **options: Any) -> str:
    words = ["reliable-ner", *map(str, arguments)]
    for name, value in options.items():
        if isinstance(value, dict):
            value = [f"{old}={new}" for old, new in value.items()]
        text = ",".join(value) if isinstance(value, list | tuple) else str(value)
        if text and value is not None and value is not False:
            words += [f"--{name.replace('_', '-')}", *([] if value is True else [text])]
    return shlex.join(words)
