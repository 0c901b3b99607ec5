"""What nesting and a million terms cost in tagging speed. Run it on a quiet machine.

    python -m benchmarks.extras_speed

It needs the pipelines of `benchmarks.nested`. They take turns at the EWT development and test
documents, from raw text, and see each once. The terms are runs of one to three training words.
"""

import random
from functools import partial

import spacy

from . import common
from .speed import BATCH_SIZES, WARM_UP, race, tag

TERMS = 1_000_000


def main():
    names = {"flat": "nested-flat", "nested": "nested-nested", "terms": "nested-flat"}
    pipelines = {name: spacy.load(common.model_path(run)) for name, run in names.items()}
    words = sorted({token.text for doc in common.gold("ewtnested", "train") for token in doc})
    rng, terms = random.Random(0), set()
    while len(terms) < TERMS:
        terms.add(" ".join(rng.choices(words, k=rng.randint(1, 3))))
    pipelines["terms"].get_pipe("reliable_ner").add_terms((term, None) for term in terms)
    gold = [doc for split in ("dev", "test") for doc in common.gold("ewtnested", split)]
    entrants = {name: partial(tag, nlp, BATCH_SIZES[-1]) for name, nlp in pipelines.items()}
    race(entrants, [[WARM_UP]])
    seconds = race(entrants, spacy.util.minibatch([doc.text for doc in gold], BATCH_SIZES[-1]))
    speeds = {name: sum(map(len, gold)) / sum(times) for name, times in seconds.items()}
    print(speeds)
    common.save_result("extras-speed", {"words_per_second": speeds})


if __name__ == "__main__":
    main()
