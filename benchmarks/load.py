"""Time and memory on long documents, endless streams and large collections.

    python -m benchmarks.load [CASE ...]

Each case runs in a new process, on one thread, with the Dutch `default` pipeline.
Memory is the whole process's peak, with Python, torch and the vectors.
"""

import itertools
import json
import random
import resource
import subprocess
import sys
import time
from pathlib import Path

import spacy
import torch
from spacy.tokens import Doc
from threadpoolctl import threadpool_limits

from . import common


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() >> 20


def training_docs():
    return [[token.text for token in doc] for doc in common.gold("nl", "train")]


def long_document(nlp, kind, size):
    words = itertools.cycle(word for doc in training_docs() for word in doc)
    if kind == "sentence":
        words = (word for word in words if word[0].isalnum())
    elif kind == "word":
        words = itertools.repeat("Brussel")
    doc = Doc(nlp.vocab, list(itertools.islice(words, size)))
    start = time.perf_counter()
    doc = nlp(doc)
    return {"seconds": time.perf_counter() - start, "last_entity_end": doc.ents[-1].end}


def large_batch(nlp, batch_size):
    texts = [" ".join(words) for words in training_docs()]
    start = time.perf_counter()
    for _ in nlp.pipe(texts, batch_size=batch_size):
        pass
    return {"seconds": time.perf_counter() - start}


def new_words(nlp, size):
    numbers, memory = itertools.count(), []
    start = time.perf_counter()
    for _ in range(size // 10_000):
        texts = [" ".join(f"Naam{next(numbers):x}q" for _ in range(50)) for _ in range(200)]
        with nlp.memory_zone():
            for _ in nlp.pipe(texts):
                pass
        memory.append(resident_mb())
    return {"seconds": time.perf_counter() - start, "mb_by_tenth": memory[9 :: len(memory) // 10]}


def collection(nlp, size):
    """Copies of the training documents in which capitalised words get a suffix that differs
    from copy to copy, so that the vocabulary and the index grow with the collection."""
    source, rng = training_docs(), random.Random(0)

    def docs():
        total = 0
        for copy in itertools.count():
            for words in source:
                if (total := total + len(words)) > size:
                    return
                marked = [w + "q" * (copy + 1) if w[0].isupper() else w for w in words]
                yield Doc(nlp.vocab, marked)

    ner = nlp.get_pipe("reliable_ner")
    start = time.perf_counter()
    index = ner.build_index(docs())
    result = {"seconds": time.perf_counter() - start, "mentions": len(index)}
    queries = rng.sample(source, 80)
    with ner.use_corpus(index):
        start = time.perf_counter()
        tokens = sum(len(doc) for doc in nlp.pipe(Doc(nlp.vocab, words) for words in queries))
    return {**result, "words_per_second": tokens / (time.perf_counter() - start)}


CASES = {
    **{
        f"{kind}-{size}": (long_document, kind, size)
        for kind, size in (("document", 1_000_000), ("sentence", 200_000), ("word", 200_000))
    },
    "batch-10000": (large_batch, 10_000),
    "new-words-1000000": (new_words, 1_000_000),
    "index-2000000": (collection, 2_000_000),
}


def run_here(case):
    torch.set_num_threads(1)
    threadpool_limits(1)
    function, *arguments = CASES[case]
    result = function(spacy.load(common.model_path("headline-nl-default")), *arguments)
    print(
        json.dumps({**result, "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10})
    )


def main(cases):
    for case in cases or CASES:
        script = f"from benchmarks.load import run_here; run_here({case!r})"
        output = subprocess.check_output([sys.executable, "-c", script], text=True)
        print(case, output, end="", flush=True)
        earlier = (common.load_result("load") or {}).get("cases", {})
        common.save_result("load", {"cases": {**earlier, case: json.loads(output)}})


if __name__ == "__main__":
    main(sys.argv[1:])
