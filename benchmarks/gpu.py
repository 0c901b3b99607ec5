"""One short check of the GPU path: training, agreement with the CPU, and speed beside `ner`.

    python -m benchmarks.gpu [--gpu-id 0] [--vectors NAME_OR_PATH] [--steps 300]

It needs only the sample. `--gpu-id -1` runs the same steps on the CPU, to try the script.
"""

import argparse
import io
import json
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import spacy
import torch
from spacy.tokens import DocBin
from spacy.training.initialize import init_nlp
from spacy.training.loop import train

from spacy_reliable_ner.core.pipeline.presets import apply_settings, make_config
from spacy_reliable_ner.corpora import read_corpus

from . import common
from .speed import race, tag


def configs(arguments, folder):
    ours = make_config("en")
    mixed = make_config("en")
    apply_settings(mixed, {"model.mixed_precision": True})
    theirs = spacy.util.load_config(common.HERE / "ner.cfg", {"nlp.lang": "en"})
    theirs["components"]["tok2vec"]["model"]["embed"]["include_static_vectors"] = bool(
        arguments.vectors
    )
    for config in (ours, mixed, theirs):
        paths = {split: str(folder / f"{split}.spacy") for split in ("train", "dev")}
        config["paths"].update(paths, vectors=arguments.vectors)
        config["training"].update(max_steps=arguments.steps, eval_frequency=arguments.steps)
        for corpus in config["corpora"].values():
            if "gold_preproc" in corpus:
                corpus["gold_preproc"] = False
    return {"default": ours, "default, mixed precision": mixed, "ner": theirs}


def entities(nlp, texts):
    docs = enumerate(nlp.pipe(texts))
    return {(n, ent.start, ent.end, ent.label_) for n, doc in docs for ent in doc.ents}


def main(arguments, folder):
    texts = []
    for split in ("train", "dev", "test"):
        docs = read_corpus(common.HERE.parent / "assets" / "sample" / f"{split}.jsonl", "en")
        DocBin(docs=docs).to_disk(folder / f"{split}.spacy")
        texts += [doc.text for doc in docs]
    results = {}
    for name, config in configs(arguments, folder).items():
        if arguments.gpu_id >= 0:
            spacy.require_gpu(arguments.gpu_id)
        start = time.perf_counter()
        nlp = init_nlp(config, use_gpu=arguments.gpu_id)
        train(nlp, folder, use_gpu=arguments.gpu_id, stdout=io.StringIO())
        seconds = time.perf_counter() - start
        on_device = entities(nlp, texts)
        entrants = {size: partial(tag, nlp, size) for size in (16, 1000)}
        (quickest,) = min(race(entrants, [texts * arguments.copies]).values())
        speed = arguments.copies * sum(len(nlp.make_doc(text)) for text in texts) / quickest
        spacy.require_cpu()
        on_cpu = entities(spacy.load(folder / "model-last"), texts)
        results[name] = {
            "training_seconds": seconds,
            "dev_f": nlp.meta["performance"]["ents_f"],
            "agreement_with_cpu": len(on_device & on_cpu) / max(len(on_device | on_cpu), 1),
            "words_per_second": speed,
        }
    device = torch.cuda.get_device_name(arguments.gpu_id) if arguments.gpu_id >= 0 else "no GPU"
    print(json.dumps({"device": device, "machine": common.machine(), **results}, indent=2))
    if any(r["dev_f"] < 0.5 or r["agreement_with_cpu"] < 0.98 for r in results.values()):
        sys.exit("A pipeline did not learn the sample, or disagrees with the CPU.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu-id", type=int, default=0)
    parser.add_argument("--vectors")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--copies", type=int, default=10, help="of the sample, to time")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
