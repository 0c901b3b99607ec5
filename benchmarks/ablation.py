"""Take one part out of `default` at a time, and score on development data.

    python -m benchmarks.ablation [PART ...] [--data NAME ...] [--full]

Runs that have a result are skipped. Each is scored on gold sentences and on raw text. With `--full`
a run is as long as `init-config --train` makes it. "word pieces" and "constant rate" are put in.
"""

import argparse
import io
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
import spacy
import torch
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from threadpoolctl import threadpool_limits

from spacy_reliable_ner.core.evidence.document import Support
from spacy_reliable_ner.core.nn.head import TagScores

from . import common
from .experiments import configure
from .grid import Run
from .scoring import score

# Each data set's steps and seeds.
DATA = {"crossner-music": (300, 3), "nl-500": (400, 3), "nl": (2000, 1)}
CORE = "spacy_reliable_ner.core"


def nearest_mentions(groups, limit, in_full, skipped=None):
    """`document_support` with the mentions around a token alone."""
    own = groups.own_mention
    low, high = (groups.starts[groups.mention_group[own] + n] for n in (0, 1))
    found = high - low > 1
    own, low, high = (each[found, None] for each in (own, low, high))
    mentions = np.maximum(np.minimum(own - limit // 2, high - limit - 1), low) + np.arange(limit)
    mentions += mentions >= own
    rows = groups.mention_tokens[np.minimum(mentions, len(groups.mention_tokens) - 1)]
    return Support(groups.tokens[found], np.where(mentions < high, rows, -1))


def unshared(self, width, shape, build=TagScores.__init__, **options):
    build(self, width, shape._replace(shared_tags=False), **options)


# What takes each part out: a setting, or else a name in the package and what to put in its place.
PARTS = {
    "nothing": {},
    "cloze task": {"model.cloze_weight": 0.0},
    "boundary task": {f"{CORE}.training.losses.BOUNDARY_WEIGHT": 0.0},
    "miss cost": {"model.miss_cost": 0.0},
    "leave-out": {"leave_out": False},
    "name dropout": {"name_dropout": 0.0},
    "shared tags": {f"{CORE}.nn.head.TagScores.__init__": unshared},
    "label counts": {"model.label_counts": False},
    "telling mentions": {f"{CORE}.evidence.support.document_support": nearest_mentions},
    "weight averaging": {"average_decay": 0.0},
    "constant rate": {"training.optimizer.learn_rate.compound": 1.0},  # as in an `nlp.update` loop
    "word pieces": {"word_pieces": True},
    "gates": {"model.word_gate": "none", "model.context_gates": False},
    "document attention": {"model.document_mentions": 0},
}
TABLE = [*(part for part in PARTS if part != "word pieces"), "constant rate+weight averaging"]


@cache
def load_vectors(lang):
    pipes = ["tok2vec", "parser", "ner", "tagger", "morphologizer", "lemmatizer", "senter"]
    return spacy.load(common.vectors(lang), exclude=pipes).vocab.vectors


@spacy.registry.callbacks("benchmarks.loaded_vectors.v1")
def loaded_vectors():
    def add(nlp):
        nlp.vocab.vectors = load_vectors(nlp.lang)
        return nlp

    return add


def measure(dataset, steps, seed, changes):
    word_pieces = (changes := dict(changes)).pop("word_pieces", False)
    settings = {key: value for key, value in changes.items() if not key.startswith(CORE)}
    settings["initialize.before_init"] = {"@callbacks": "benchmarks.loaded_vectors.v1"}
    if steps:  # Else it takes as many as `init-config --train` gives it.
        settings = {
            "model.miss_cost": 1.0,  # so that it can be taken out
            "training.max_steps": steps,
            "training.eval_frequency": steps,
            "training.patience": 0,
            "training.optimizer.learn_rate.compound": 0.9997 ** (6000 / steps),
        } | settings
    run = Run("", dataset, settings=settings, seed=seed, vectors=False, last=True, fitted=True)
    config = configure(replace(run, word_pieces=word_pieces))
    with ExitStack() as stack:
        for name in changes.keys() - settings.keys():
            stack.enter_context(patch(name, changes[name]))
        nlp = init_nlp(config)
        train(nlp, None, stdout=io.StringIO())
        ways = ("gold", "raw") if changes else ("gold", "raw", "collection")
        dev = common.gold(dataset, "dev")
        return {way: round(100 * score(nlp, way, dev, None)["ents_f"], 2) for way in ways}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=TABLE, help="join several with +")
    parser.add_argument("--data", nargs="+", choices=DATA, default=list(DATA))
    parser.add_argument("--full", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    for dataset in arguments.data:
        (steps, seeds), name = DATA[dataset], f"ablation-{dataset}"
        if arguments.full:
            steps, name = None, f"ablation-full-{dataset}"
        for part in arguments.parts:
            changes = {k: v for each in part.split("+") for k, v in PARTS[each].items()}
            runs = (common.load_result(name) or {}).get(part, [])
            while len(runs) < seeds:
                started = time.process_time()
                runs.append(measure(dataset, steps, len(runs), changes))
                print(dataset, part, runs[-1], f"{time.process_time() - started:.0f} s", flush=True)
                common.save_result(name, (common.load_result(name) or {}) | {part: runs})


if __name__ == "__main__":
    main()
