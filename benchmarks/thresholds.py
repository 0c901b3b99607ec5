"""The calibration error straight from training, and thresholds that are fitted on many small
draws of the Dutch development split.

    python -m benchmarks.thresholds [MODEL] [--split dev]

Each Doc is scored once. A draw takes whole documents until it has so many entities, and its
thresholds are applied to the kept candidates of the test split, or of `--split`.
"""

import argparse
import random
import time
from dataclasses import replace

import numpy as np
import spacy
import torch

from spacy_reliable_ner.core.runtime.predictor import TEMPERATURE
from spacy_reliable_ner.core.runtime.thresholds import Thresholds
from spacy_reliable_ner.evaluation import evaluate
from spacy_reliable_ner.evaluation.calibrate import calibrate
from spacy_reliable_ner.evaluation.thresholds import (
    STEPS,
    choose,
    measure,
    tagged,
    trials_by_doc,
)

from . import common

NAME, DRAWS, SIZES = "reliable_ner", 200, (100, 300)
TARGETS = {"precision": (0.9, 0.95), "recall": (0.98, 0.99)}


class Candidates:
    """What any thresholds would make of a split, without tagging it again."""

    def __init__(self, nlp, gold):
        ner = nlp.get_pipe(NAME)
        self.labels, matchings = ner.labels, tagged(nlp, ner, gold)
        trials = [t for own in trials_by_doc(nlp, ner, matchings, "precision") for t in own]
        self.predicted = np.array([(self.labels.index(t.label), *t[2:]) for t in trials]).T
        found = ner.candidates([nlp.make_doc(doc.text) for doc in gold], STEPS["recall"][-1])
        tokens, characters, owners = [], [], []
        self.names, self.name_tokens = 0, sum(len(ent) for doc in gold for ent in doc.ents)
        for matching, spans in zip(matchings, found, strict=True):
            levels = np.zeros((len(matching.text), len(self.labels)))
            for span, probability in spans:
                under = levels[span.start_char : span.end_char, self.labels.index(span.label_)]
                np.maximum(under, probability, out=under)
            for start, end, _ in matching.offered:
                levels[start:end] = 1
            tokens += [levels[a:b].max(axis=0) for a, b, _ in matching.words if levels[a:b].any()]
            for entity in matching.gold:
                characters += [levels[n] for n in matching.bare(entity)]
                owners += [self.names] * len(matching.bare(entity))
                self.names += 1
        self.tokens, self.characters, self.owners = map(np.array, (tokens, characters, owners))

    def outcome(self, least, goal):
        """The goal's share, and its cost: the recall, or the tokens hidden for each of a name."""
        least = np.array([least[label] for label in self.labels])
        if goal == "precision":
            labels, confidences, correct = self.predicted
            kept = correct[confidences >= least[labels.astype(int)]]
            return kept.mean(), kept.sum() / self.names
        bare = set(self.owners[(self.characters < least).all(axis=1)])
        hidden = (self.tokens >= least).any(axis=1).sum()
        return 1 - len(bare) / self.names, hidden / self.name_tokens


def draw(sizes, wanted, seed):
    taken = []
    for number in random.Random(seed).sample(range(len(sizes)), len(sizes)):
        if sum(sizes[n] for n in taken) < wanted:
            taken.append(number)
    return taken


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", help="by default, that of headline-nl-default")
    parser.add_argument("--split", default="test", help="dev, to work on the method")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    nlp = spacy.load(arguments.model or common.model_path("headline-nl-default"))
    ner, dev, test = (
        nlp.get_pipe(NAME),
        common.gold("nl", "dev"),
        common.gold("nl", arguments.split),
    )
    ner.record_evidence, errors, rows = False, {}, []
    for temperature in (1.0, TEMPERATURE, calibrate(nlp, NAME, dev).temperature):
        ner.predictor = replace(ner.predictor, temperature=temperature)
        errors[temperature] = evaluate(nlp, test)["calibration"]["ece"]
    candidates, matchings = Candidates(nlp, test), tagged(nlp, ner, dev)
    plain, sizes = measure(tagged(nlp, ner, test), "recall")[None], [len(d.ents) for d in dev]
    for goal, targets in TARGETS.items():
        by_doc = list(trials_by_doc(nlp, ner, matchings, goal))
        for target, size in ((t, size) for t in targets for size in (*SIZES, sum(sizes))):
            outcomes = []
            for seed in range(DRAWS if size in SIZES else 1):
                trials = [trial for n in draw(sizes, size, seed) for trial in by_doc[n]]
                least = choose(trials, ner.labels, goal, target)
                outcomes.append(candidates.outcome(least, goal))
            shares, costs = np.transpose(outcomes)
            row = {"goal": goal, "target": target, "entities": size, "draws": len(shares)}
            row |= {"met": np.mean(shares >= target), "share": shares.mean(), "cost": costs.mean()}
            rows.append(row | {"cost_range": np.quantile(costs, [0.1, 0.9]).tolist()})
            print(rows[-1], flush=True)
    # The shortcut must agree with the pipeline itself.
    ner.threshold = 0.0  # as `fit_thresholds` sets it for a recall
    ner.predictor = replace(ner.predictor, thresholds=Thresholds(least, adding=True))
    covered = measure(tagged(nlp, ner, test), "recall")[None]["covered"]
    assert abs(covered - shares[-1]) < 1e-3, (covered, shares[-1])
    if arguments.split == "test":
        result = {"ece": errors, "plain": plain, "targets": rows}
        common.save_result("thresholds", {**result, "cpu_seconds": round(time.process_time())})


if __name__ == "__main__":
    main()
