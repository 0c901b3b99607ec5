"""`reliable-ner train` with its defaults, from a file of annotations to a scored pipeline.

    python -m benchmarks.one_command [ROW ...] [--seeds 3] [--split dev]

A row is DATA-KIND, such as music-efficiency, music-accuracy or nl500-efficiency. Each seed of a row
is saved when it ends, and is not run again. `efficiency` gets spaCy's word vectors.
"""

import argparse
import time
from functools import partial
from unittest.mock import patch

import spacy
import torch
from threadpoolctl import threadpool_limits

from spacy_reliable_ner.evaluation import evaluate
from spacy_reliable_ner.teaching import training

from . import common

DATA = {"music": "crossner-music", "nl500": "nl-500"}
ROWS = [f"{data}-{kind}" for data in DATA for kind in training.PRESETS]


def seeded(make_config, seed, *arguments, **options):
    config = make_config(*arguments, **options)
    config["system"]["seed"] = seed
    return config


def scores(report):
    return {"f": report["ents_f"], "ece": report["calibration"]["ece"]}


def measure(row, seed, split):
    name, kind = row.split("-")
    dataset, output = DATA[name], common.WORK / "one-command" / f"{row}-{seed}"
    data, lang = common.corpus(dataset, "train"), common.language(dataset)
    vectors = common.vectors(lang) if kind == "efficiency" else None
    started, used = time.perf_counter(), time.process_time()
    with patch.object(training, "make_config", partial(seeded, training.make_config, seed)):
        report = training.train(data, output, lang=lang, optimize=kind, vectors=vectors)
    minutes, cpu_minutes = (time.perf_counter() - started) / 60, (time.process_time() - used) / 60

    nlp, gold = spacy.load(output / training.BEST), common.gold(dataset, split)
    nlp("The first call loads the compiled loops.")
    result, ner = evaluate(nlp, gold), nlp.get_pipe("reliable_ner")
    ner.threshold = 0.0
    files = (path for path in (output / training.BEST).rglob("*") if path.is_file())
    return {
        **scores(result),
        "minutes": minutes,
        "cpu_minutes": cpu_minutes,
        "megabytes": sum(path.stat().st_size for path in files) / 1e6,
        "words_a_second": round(result["speed"]),
        "temperature": ner.predictor.temperature,
        "without_threshold": scores(evaluate(nlp, gold)),
        "held_out": scores(report),
        "verdict": report["verdict"][:-1],  # The last line has local paths.
        "notes": report["notes"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=ROWS[:2], help=", ".join(ROWS))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--split", default="test", choices=["test", "dev"])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    for row in arguments.rows:
        name = f"one-command-{row}" + "-dev" * (arguments.split == "dev")
        seeds = (common.load_result(name) or {}).get("seeds", [])
        while len(seeds) < arguments.seeds:
            seeds.append(measure(row, len(seeds), arguments.split))
            common.save_result(name, {"seeds": seeds})
        print(row, *seeds, sep="\n", flush=True)


if __name__ == "__main__":
    main()
