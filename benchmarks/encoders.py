"""Fine-tune each candidate for a language's default encoder, and score it on development data.

    python -m benchmarks.encoders [DATASET ...]

Each pipeline is kept, and scored on raw text in float32 and in 8 bits. What has a result is
skipped.
"""

import argparse
import time
from itertools import accumulate

import spacy
import torch
from threadpoolctl import threadpool_limits

from spacy_reliable_ner.core.pipeline.privacy import without_text
from spacy_reliable_ner.core.transformers.quantising import disagreement, quantise_pipeline
from spacy_reliable_ner.io.atomic import atomic_path

from . import common
from .experiments import fit
from .grid import Run
from .scoring import score

CANDIDATES = {
    "crossner-music": ("google-bert/bert-base-cased", "FacebookAI/roberta-base"),
    "nl-500": ("google-bert/bert-base-multilingual-cased", "FacebookAI/xlm-roberta-base"),
}
DEV_WORDS = {"crossner-music": 16_000, "nl-500": 12_500}  # all of music's, a third of the Dutch
COMPARED_WORDS = 4000  # are timed, and tagged by both pipelines


def run_name(dataset, encoder):
    return f"encoders-{dataset}-{encoder.partition('/')[2]}"


def development(dataset, words=None):
    words, docs = words or DEV_WORDS[dataset], common.gold(dataset, "dev")
    totals = accumulate(map(len, docs))
    return [doc for doc, total in zip(docs, totals, strict=True) if total <= words]


def fine_tune(dataset, encoder):
    name, settings = run_name(dataset, encoder), {"components.transformer.model.name": encoder}
    started = time.process_time()
    run = Run(name, dataset, "transformer", settings, vectors=False, fitted=True, last=True)
    nlp, _ = fit(run)
    minutes = (time.process_time() - started) / 60
    with atomic_path(common.WORK / "runs" / name / "model") as scratch:
        nlp.to_disk(scratch)
    dev = development(dataset)
    scores = score(nlp, "raw", dev, None)
    return {
        "dev_f": round(100 * scores["ents_f"], 2),
        "dev_words": sum(map(len, dev)),
        "document_counts": scores["document_counts"],
        "minutes": round(minutes, 1),
    }


def in_8_bits(dataset, name):
    nlp = spacy.load(common.model_path(name))
    small, part = quantise_pipeline(nlp), development(dataset, COMPARED_WORDS)
    differing = disagreement(nlp, small, [doc.text for doc in part])  # This warms both up.
    return {
        "dev_f": round(100 * score(small, "raw", development(dataset), None)["ents_f"], 2),
        "disagreement": round(differing, 4),
        "megabytes": round(len(without_text(small).to_bytes()) / 1e6),
        "words_a_second": score(small, "raw", part, None)["words_a_second"],
        "float32_words_a_second": score(nlp, "raw", part, None)["words_a_second"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=list(CANDIDATES))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    for dataset in arguments.datasets:
        for encoder in CANDIDATES[dataset]:
            name = run_name(dataset, encoder)
            if (result := common.load_result(name)) is None:
                common.save_result(name, result := fine_tune(dataset, encoder))
            if "int8" not in result:
                common.save_result(name, result := {**result, "int8": in_8_bits(dataset, name)})
            print(name, result["dev_f"], result["int8"], flush=True)


if __name__ == "__main__":
    main()
