"""Speed from raw text to entities, beside spaCy's `ner`. Run it on a quiet machine.

    python -m benchmarks.speed

Every repeat loads the pipeline afresh, so that no cache has seen the text: the documents
of the Dutch development and test splits. The median of the repeats is reported.
"""

import statistics
import time

import spacy
import torch
from threadpoolctl import threadpool_limits

from . import common

REPEATS = 3
PIPELINES = {"ner": "ner-nl", "fast": "headline-nl-fast", "default": "headline-nl-default"}


def timed(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def words_per_second(nlp, texts, threads):
    torch.set_num_threads(threads)
    with threadpool_limits(threads):
        nlp("Opwarmen .")
        words, seconds = timed(lambda: sum(len(doc) for doc in nlp.pipe(texts)))
    return words / seconds


def measure(path, texts, sentences):
    nlp, load_seconds = timed(lambda: spacy.load(path))
    result = {"load_seconds": load_seconds, "one_thread": words_per_second(nlp, texts, 1)}
    with threadpool_limits(1):
        latencies = [timed(lambda text=text: nlp(text))[1] for text in sentences]
    result["sentence_ms"] = 1000 * statistics.median(latencies)
    result["two_threads"] = words_per_second(spacy.load(path), texts, 2)
    return result


def megabytes(path):
    """Without the vocabulary and vectors, which are the same for all."""
    files = [f for f in path.rglob("*") if f.is_file() and f.relative_to(path).parts[0] != "vocab"]
    return sum(file.stat().st_size for file in files) / 1e6


def main():
    texts = [doc.text for split in ("dev", "test") for doc in common.gold("nl", split)]
    sentences = [sent.text for doc in common.gold("nl", "train")[:9] for sent in doc.sents][:200]
    repeats = {name: [] for name in PIPELINES}
    for _ in range(REPEATS):  # in turn, so that a slow spell of the machine hits them all
        for name, run in PIPELINES.items():
            repeats[name].append(measure(common.model_path(run), texts, sentences))
            print(name, repeats[name][-1], flush=True)
    results = {
        name: {key: statistics.median(row[key] for row in rows) for key in rows[0]}
        | {"megabytes": megabytes(common.model_path(PIPELINES[name]))}
        for name, rows in repeats.items()
    }
    if (path := common.WORK / "runs" / "transformer-nl-frozen" / "model").exists():
        results["transformer"] = measure(path, texts[:10], sentences[:20])
        results["transformer"]["megabytes"] = megabytes(path)
    common.save_result("speed", {"pipelines": results})


if __name__ == "__main__":
    main()
