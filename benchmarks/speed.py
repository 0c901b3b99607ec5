"""Speed from raw text to entities, beside spaCy's `ner`. Run it on a quiet machine.

    python -m benchmarks.speed

Every repeat loads the pipelines afresh, so that no cache has seen the text: the documents of the
Dutch test split. They take turns every few documents, so that a slow spell of the machine hits them
all, and the median of the repeats is reported. Each gets the batch size that was quickest on the
development split. A pipeline that is not kept is trained for a few steps, as its speed does not
depend on how good it is.
"""

import statistics
import time
from dataclasses import replace
from functools import partial

import spacy
import torch
from threadpoolctl import threadpool_limits

from spacy_reliable_ner.io.atomic import atomic_path

from . import common
from .experiments import fit
from .grid import RUNS, steps

REPEATS, BATCH_SIZES = 5, (2, 4, 16, 32)  # The largest is the documents of one turn.
PIPELINES = {"ner": "ner-nl"} | {n: f"headline-nl-{n}" for n in ("fast", "default", "pieces")}
WARM_UP = "Jan Peeters woont in Gent . Daar werkt Peeters ."  # Names load the rest of the kernels.


def timed(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def race(entrants, turns):
    """The seconds that each function takes for each turn's argument."""
    rows = [[timed(partial(each, turn))[1] for each in entrants.values()] for turn in turns]
    return dict(zip(entrants, zip(*rows, strict=True), strict=True))


def tag(nlp, batch_size, texts):
    return list(nlp.pipe(texts, batch_size=batch_size))


def best_batch_size(path):
    nlp, texts = spacy.load(path), [doc.text for doc in common.gold("nl", "dev")]
    tag(nlp, BATCH_SIZES[0], texts)  # The first size would pay for filling the caches.
    entrants = {size: partial(tag, nlp, size) for size in BATCH_SIZES}
    seconds = race(entrants, spacy.util.minibatch(texts, BATCH_SIZES[-1]))
    return min(seconds, key=lambda size: sum(seconds[size]))


def measure(paths, sizes, texts, sentences):
    loaded = {name: timed(partial(spacy.load, path)) for name, path in paths.items()}
    pipelines = {name: nlp for name, (nlp, _) in loaded.items()}
    race(pipelines, [WARM_UP])
    entrants = {n: partial(tag, pipelines[n], sizes[n]) for n in paths}
    seconds = race(entrants, spacy.util.minibatch(texts, BATCH_SIZES[-1]))
    latencies = race(pipelines, sentences)
    words = sum(len(pipelines["ner"].make_doc(text)) for text in texts)
    return {
        name: {
            "load_seconds": loaded[name][1],
            "batch_size": sizes[name],
            "one_thread": words / sum(seconds[name]),
            "sentence_ms": 1000 * statistics.median(latencies[name]),
        }
        for name in paths
    }


def model_path(run):
    if not (path := common.WORK / "runs" / run / "model").exists():
        path = common.WORK / "runs" / f"{run}-brief" / "model"
        if not path.exists():
            with atomic_path(path) as scratch:
                fit(replace(RUNS[run], settings=steps(400, 1)))[0].to_disk(scratch)
    return path


def megabytes(path):
    """Without the vocabulary and vectors, which are the same for all."""
    files = [f for f in path.rglob("*") if f.is_file() and f.relative_to(path).parts[0] != "vocab"]
    return sum(file.stat().st_size for file in files) / 1e6


def main():
    torch.set_num_threads(1)
    threadpool_limits(1)
    paths = {name: model_path(run) for name, run in PIPELINES.items()}
    sizes = {name: best_batch_size(path) for name, path in paths.items()}
    texts = [doc.text for doc in common.gold("nl", "test")]
    sentences = [sent.text for doc in common.gold("nl", "train")[:9] for sent in doc.sents][:200]
    repeats = []
    for _ in range(REPEATS):
        repeats.append(measure(paths, sizes, texts, sentences))
        print(repeats[-1], flush=True)
    results = {
        name: {key: statistics.median(each[name][key] for each in repeats) for key in row}
        | {"megabytes": megabytes(paths[name])}
        for name, row in repeats[0].items()
    }
    common.save_result("speed", {"pipelines": results})


if __name__ == "__main__":
    main()
