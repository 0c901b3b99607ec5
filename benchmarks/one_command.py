"""`reliable-ner train` on the 100 training sentences of CrossNER's music domain, and how well its
folds foretell the test split.

    python -m benchmarks.one_command
"""

import os
import time
from dataclasses import replace
from pathlib import Path

import spacy
import torch

from spacy_reliable_ner.corpora import read_corpus
from spacy_reliable_ner.evaluation import evaluate
from spacy_reliable_ner.inference.predictor import TEMPERATURE
from spacy_reliable_ner.teaching.recipe import train

from . import common


def scores(report):
    return {"f": report["ents_f"], "ece": report["calibration"]["ece"]}


def main():
    torch.set_num_threads(1)
    data, output = Path(os.environ["BENCHMARK_DATA"], "crossner"), common.WORK / "one-command"
    report = train(
        data / "music.train.conll",
        output,
        lang="en",
        vectors=common.vectors("en"),
        word_pieces=common.ENCODERS["en"],
    )
    result = {"folds": scores(report), "cpu_seconds": round(time.process_time())}
    nlp, test = spacy.load(output / "model-best"), read_corpus(data / "music.test.conll", "en")
    ner = nlp.get_pipe("reliable_ner")
    result |= {"temperature": ner.predictor.temperature, "test": scores(evaluate(nlp, test))}
    result["dev"] = scores(evaluate(nlp, read_corpus(data / "music.dev.conll", "en")))
    ner.predictor = replace(ner.predictor, temperature=TEMPERATURE)
    result["test_uncalibrated"] = scores(evaluate(nlp, test))
    print(result)
    common.save_result("one-command", result)


if __name__ == "__main__":
    main()
