"""Speed from raw text to entities, beside spaCy's `ner`. Run it on a quiet machine.

    python -m benchmarks.speed

Every repeat loads the pipeline afresh, so that no cache has seen the text: the documents of the
Dutch test split. Each pipeline gets the batch size that was quickest on the development split.
The median of the repeats is reported. A pipeline that is not kept is trained for a few steps, as
its speed does not depend on how good it is.
"""

import statistics
import time
from dataclasses import replace
from unittest import mock

import spacy
import torch
from threadpoolctl import threadpool_limits

from spacy_reliable_ner.io.atomic import atomic_path
from spacy_reliable_ner.nn import kernels
from spacy_reliable_ner.nn.matrices import Affine

from . import common
from .experiments import fit
from .grid import RUNS, steps

REPEATS, BATCH_SIZES = 5, (2, 4, 16, 1000)
PIPELINES = {"ner": "ner-nl", "fast": "headline-nl-fast", "default": "headline-nl-default"}
WARM_UP = "Jan Peeters woont in Gent . Daar werkt Peeters ."  # Names load the rest of the kernels.


def timed(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def words_per_second(nlp, texts, batch_size):
    nlp(WARM_UP)
    words, seconds = timed(lambda: sum(map(len, nlp.pipe(texts, batch_size=batch_size))))
    return words / seconds


def best_batch_size(path):
    nlp, texts = spacy.load(path), [doc.text for doc in common.gold("nl", "dev")]
    list(map(nlp.make_doc, texts))  # The first size would pay for the tokenizer's cache.
    return max(BATCH_SIZES, key=lambda size: words_per_second(nlp, texts, size))


def measure(path, texts, sentences, batch_size):
    nlp, load_seconds = timed(lambda: spacy.load(path))
    result = {"load_seconds": load_seconds, "one_thread": words_per_second(nlp, texts, batch_size)}
    latencies = [timed(lambda text=text: nlp(text))[1] for text in sentences]
    return {**result, "sentence_ms": 1000 * statistics.median(latencies), "batch_size": batch_size}


def ceilings(path, texts):
    """Microseconds a word in spaCy's tokenizer, and in the loops that multiply the weights."""
    nlp, spent = spacy.load(path), []
    nlp(WARM_UP)
    docs, tokenising = timed(lambda: list(map(nlp.make_doc, texts)))

    def noting(function):
        def call(*arguments):
            result, seconds = timed(lambda: function(*arguments))
            spent.append(seconds)
            return result

        return call

    read, product = noting(kernels.read), noting(Affine.__call__)
    with mock.patch.object(kernels, "read", read), mock.patch.object(Affine, "__call__", product):
        words = sum(map(len, nlp.pipe(docs)))
    return {"tokenising_us": 1e6 * tokenising / words, "arithmetic_us": 1e6 * sum(spent) / words}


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
    repeats = {name: [] for name in PIPELINES}
    for _ in range(REPEATS):  # in turn, so that a slow spell of the machine hits them all
        for name, path in paths.items():
            repeats[name].append(measure(path, texts, sentences, sizes[name]))
            repeats[name][-1] |= ceilings(path, texts) if name != "ner" else {}
            print(name, repeats[name][-1], flush=True)
    results = {
        name: {key: statistics.median(row[key] for row in rows) for key in rows[0]}
        | {"megabytes": megabytes(paths[name])}
        for name, rows in repeats.items()
    }
    common.save_result("speed", {"pipelines": results})


if __name__ == "__main__":
    main()
