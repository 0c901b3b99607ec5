"""What `use_corpus` gains from unlabelled text of the test split's domain.

    python -m benchmarks.collection [RUN ...]

It scores the `default` pipelines that the headline runs keep, with no retraining.
"""

import sys

import spacy

from . import common
from .grid import RUNS
from .scoring import score

NAMES = ("headline-nl500-default", "headline-wnut-default", "headline-nl-default")


def main(names):
    runs = [RUNS[name].with_seed(seed) for name in NAMES for seed in range(RUNS[name].seeds)]
    by_name = {run.name: run for run in runs}
    for run in (by_name[name] for name in names or by_name):
        nlp = spacy.load(common.model_path(run.name))
        test, train = (common.gold(run.dataset, split) for split in ("test", "train"))
        scores = {"alone": score(nlp, "gold", test, train)}
        with nlp.get_pipe("reliable_ner").use_corpus(
            map(nlp.make_doc, common.unlabelled(run.dataset))
        ):
            scores["with text"] = score(nlp, "gold", test, train)
        print(run.name, {way: round(row["ents_f"], 4) for way, row in scores.items()}, flush=True)
        common.save_result(
            run.name.replace("headline", "collection"), {"scores": {run.dataset: scores}}
        )


if __name__ == "__main__":
    main(sys.argv[1:])
