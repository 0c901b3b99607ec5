"""Simulate annotation on Dutch: passages from `select`, against the same passages at random.

    python -m benchmarks.selection [--seeds 3] [--words 4000 8000]

Both start from the same random passages. Every model is a `fast` one, trained anew and briefly.
"""

import argparse
import json
import math
import random
import time
from statistics import fmean

import torch

from spacy_reliable_ner.annotating.excerpts import excerpt
from spacy_reliable_ner.annotating.folds import train_briefly
from spacy_reliable_ner.annotating.selection import passage_spans, select
from spacy_reliable_ner.core.pipeline.presets import make_config
from spacy_reliable_ner.evaluation import Mode, evaluate
from spacy_reliable_ner.evaluation.concordance import sentence_starts
from spacy_reliable_ner.io.atomic import atomic_path

from . import common

START = 2000  # annotated words
STEPS_PER_ROOT_WORD = 4.5


def fill(labelled, passages, budget):
    """Annotate passages in turn, up to so many words."""
    labelled, words = list(labelled), sum(map(len, labelled))
    for passage in passages:
        if (words := words + len(passage)) > budget:
            return labelled
        labelled.append(excerpt(passage))
    raise SystemExit(f"There are too few passages for {budget} words.")


def train(docs, seed):
    config = make_config("nl", preset="fast", vectors=common.vectors("nl"))
    config["system"]["seed"] = seed
    steps = round(STEPS_PER_ROOT_WORD * math.sqrt(sum(map(len, docs))))
    return train_briefly(config, docs, steps, "Training")


def score(nlp, docs, splits):
    row = {"words": sum(map(len, docs)), "entities": sum(len(doc.ents) for doc in docs)}
    for split, gold in splits.items():
        scores = evaluate(nlp, gold, Mode(gold_segmentation=True))
        row[split] = round(100 * scores["ents_f"], 2)
        row[f"{split}_ece"] = round(scores["calibration"]["ece"], 4)
    print(row, flush=True)
    return row


def simulate(pool, splits, seed, budgets):
    passages = [span for doc in pool for span in passage_spans(doc, sentence_starts(doc))]
    random.Random(seed).shuffle(passages)
    labelled, by_id = fill([], passages, START), {doc.user_data["id"]: doc for doc in pool}
    nlp = train(labelled, seed)
    result = {"start": [score(nlp, labelled, splits)], "selected": [], "random": []}
    for budget in budgets:
        chosen = []
        for doc in select(nlp, pool, budget // 15, exclude=labelled):
            source, start = by_id[doc.user_data["source"]], doc.user_data["offset"]
            chosen.append(source.char_span(start, start + len(doc.text)))
        labelled = fill(labelled, chosen, budget)
        nlp = train(labelled, seed)
        result["selected"].append(score(nlp, labelled, splits))
    for budget in budgets:
        labelled = fill([], passages, budget)
        result["random"].append(score(train(labelled, seed), labelled, splits))
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--words", type=int, nargs="+", default=[4000, 8000], help="in all")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    pool, splits = common.gold("nl", "train"), {"dev": common.gold("nl", "dev")}
    runs = []
    for seed in range(arguments.seeds):
        if not (path := common.WORK / "selection" / f"{seed}-{arguments.words}.json").exists():
            started, run = time.process_time(), simulate(pool, splits, seed, arguments.words)
            with atomic_path(path) as scratch:
                scratch.write_text(
                    json.dumps({**run, "cpu_seconds": time.process_time() - started})
                )
        runs.append(json.loads(path.read_text()))
    for way in ("start", "selected", "random"):
        for rows in zip(*(run[way] for run in runs), strict=True):
            print(way, {key: round(fmean(row[key] for row in rows), 3) for key in rows[0]})
    common.save_result("selection", {"runs": runs})


if __name__ == "__main__":
    main()
