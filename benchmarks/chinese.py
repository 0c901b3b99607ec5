"""Chinese from raw text: a generated config against spaCy's `ner`.

    python -m benchmarks.chinese {default,ner} [--no-vectors] [--test] [--seed 0] [KEY=VALUE ...]

Both read characters, have the same vectors, and keep their best checkpoint on the development
split. KEY=VALUE changes the config, as in training.dropout=0.35.
"""

import argparse
import io
import json
import os
from pathlib import Path

import spacy
import torch
from spacy.tokens import DocBin
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from threadpoolctl import threadpool_limits

from spacy_reliable_ner.core.pipeline.presets import apply_settings, make_config
from spacy_reliable_ner.corpora import read_corpus
from spacy_reliable_ner.io.atomic import atomic_path
from spacy_reliable_ner.tokenizing import blank_pipeline, tokenizer_config

from . import common
from .experiments import Recorder
from .messy_text import f_score, spans


def gold(split):
    return read_corpus(Path(os.environ["BENCHMARK_DATA"], "uner-zh", f"{split}.iob2"), "zh")


def vectors():
    """zh_core_web_md's, without its word segmenter, which needs another package."""
    path = common.WORK / "vectors-zh"
    if not path.exists():
        name, folder = "zh_core_web_md", os.environ.get("BENCHMARK_MODELS")
        package = Path(folder, name) if folder else spacy.util.get_package_path(name)
        nlp = blank_pipeline("zh")
        nlp.vocab.from_disk(max(package.glob(f"{name}-*")) / "vocab", exclude=["lookups"])
        with atomic_path(path) as scratch:
            nlp.to_disk(scratch)
    return str(path)


def sentences(docs):
    """`ner` learns best from single sentences. These keep no word boundaries, as raw text."""
    nlp = blank_pipeline("zh")
    for sentence in (sentence for doc in docs for sentence in doc.sents):
        part, start = nlp.make_doc(sentence.text), sentence.start_char
        part.ents = [
            part.char_span(e.start_char - start, e.end_char - start, e.label_)
            for e in sentence.ents
        ]
        yield part


def configure(model, corpora, with_vectors):
    if model == "ner":
        config = spacy.util.load_config(common.HERE / "ner.cfg", {"nlp.lang": "zh"})
        config["components"]["tok2vec"]["model"]["embed"]["include_static_vectors"] = with_vectors
        corpora = {split: list(sentences(docs)) for split, docs in corpora.items()}
    else:
        config = make_config("zh", words=sum(map(len, corpora["train"])))
    config["nlp"]["tokenizer"] = tokenizer_config("zh")
    config["paths"]["vectors"] = vectors() if with_vectors else None
    (common.WORK / "corpora").mkdir(parents=True, exist_ok=True)
    for split, docs in corpora.items():
        path = common.WORK / "corpora" / f"zh-{model}.{split}.spacy"
        DocBin(docs=docs, store_user_data=True).to_disk(path)
        config["paths"][split] = str(path)
        reader = config["corpora"][split]
        config["corpora"][split] = {"@readers": "benchmarks.ReadOnce.v1", "reader": reader}
    return config


def fit(config):
    recorder = Recorder()
    spacy.registry.loggers.register("benchmarks.Recorder.v1", func=lambda: recorder)
    config["training"]["logger"] = {"@loggers": "benchmarks.Recorder.v1"}
    nlp = init_nlp(config)
    train(nlp, None, stdout=io.StringIO())
    for name, data in recorder.best.items():
        nlp.get_pipe(name).from_bytes(data)
    return nlp


def raw_f(nlp, docs):
    wanted = [{(e.start_char, e.end_char, e.label_) for e in doc.ents} for doc in docs]
    return f_score(spans(nlp, [doc.text for doc in docs]), wanted)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["default", "ner"])
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--no-vectors", action="store_true")
    parser.add_argument("--test", action="store_true", help="also score the test split")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_intermixed_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    corpora = {split: gold(split) for split in ("train", "dev")}
    config = configure(arguments.model, corpora, not arguments.no_vectors)
    pairs = (setting.split("=", 1) for setting in arguments.settings)
    apply_settings(config, {"system.seed": arguments.seed, **{k: json.loads(v) for k, v in pairs}})
    nlp = fit(config)
    for split in ("dev", "test") if arguments.test else ("dev",):
        docs = gold(split)
        whole, apart = raw_f(nlp, docs), raw_f(nlp, list(sentences(docs)))
        print(f"{split} F1 from raw text: {whole:.1f} by document, {apart:.1f} by sentence")


if __name__ == "__main__":
    main()
