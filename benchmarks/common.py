"""Where the benchmarks find data and keep results."""

import gzip
import json
import os
import platform
import random
from pathlib import Path

import spacy
import wordfreq
from spacy.tokens import Doc, DocBin, Span

from spacy_reliable_ner.corpora import read_corpus
from spacy_reliable_ner.evaluation import read_gold
from spacy_reliable_ner.io.atomic import atomic_path

HERE = Path(__file__).parent
WORK, RESULTS = HERE / "work", HERE / "results"
EWT_GENRES = ("answers", "email", "newsgroup", "reviews", "weblogs")
ONTONOTES_GENRES = ("bc", "bn", "mz", "nw", "tc", "wb")
VECTORS = {"nl": "nl_core_news_md", "es": "es_core_news_md", "en": "en_core_web_lg"}
ENCODERS = {"nl": "google-bert/bert-base-multilingual-cased", "en": "google-bert/bert-base-cased"}
NEW_LABEL_DOCS, NCBI_SENTENCES = 40, 600
_CONLL = {"train": "train", "dev": "testa", "test": "testb"}


def language(dataset):
    return dataset[:2] if dataset[:2] in ("nl", "es") else "en"


def vectors(lang):
    """An installed pipeline's name, or its folder if BENCHMARK_MODELS names a folder of them."""
    name, folder = VECTORS[lang], os.environ.get("BENCHMARK_MODELS")
    return str(max(Path(folder, name).glob(f"{name}-*"))) if folder else name


def unlabelled(dataset):
    """Text of a data set's domain, which is neither its development nor its test text."""
    if dataset == "nl-500":
        return [doc.text for doc in gold("nl", "train")[len(gold(dataset, "train")) :]]
    names = {"nl": ["nl-press", "nl-wikipedia"], "wnut": ["en-tweets"]}
    return text_lines(names.get(dataset, ["en-wikipedia", "en-tweets"]))


def text_lines(names):
    texts = (gzip.decompress(text_path(name).read_bytes()).decode() for name in names)
    return [line for text in texts for line in text.splitlines()]


def text_path(name):
    return data_root() / "unlabelled" / f"{name}.txt.gz"


def counts(lang):
    """A file of how often each of the vectors' words occurs in two billion, by `wordfreq`. That
    knows no case, and lacks the rarest words, which get word2vec's least count."""
    path = WORK / f"counts-{lang}.txt"
    if not path.exists():
        shares = wordfreq.get_frequency_dict(lang, "large")
        vocab = spacy.load(vectors(lang), exclude=["tok2vec", "parser", "ner"]).vocab
        words = (vocab.strings[key] for key in vocab.vectors.keys() if key in vocab.strings)  # noqa: SIM118
        lines = (
            f"{word} {max(round(2e9 * shares.get(word.casefold(), 0)), 5)}\n"
            for word in words
            if word.split() == [word]
        )
        with atomic_path(path) as scratch:
            scratch.write_text("".join(lines), "utf-8")
    return str(path)


def corpus(dataset, split):
    """The path of one split's .spacy file, converted on first use."""
    path = WORK / "corpora" / f"{dataset}.{split}.spacy"
    if not path.exists():
        with atomic_path(path) as scratch:
            DocBin(docs=_read(dataset, split), store_user_data=True).to_disk(scratch)
    return path


def gold(dataset, split):
    return read_gold(corpus(dataset, split))


def data_root():
    if "BENCHMARK_DATA" not in os.environ:
        raise SystemExit("Set BENCHMARK_DATA to the folder of corpora; see docs/measurements.md.")
    return Path(os.environ["BENCHMARK_DATA"])


def _read(dataset, split):
    root = data_root()
    family, _, variant = dataset.partition("-")
    if family == "ewt":
        files = [root / "ewt" / f"{genre}.{split}.conll" for genre in EWT_GENRES]
        return [d for f in files if f.name.startswith(variant) for d in read_corpus(f, "en")]
    if family == "ontonotes":
        return read_corpus(
            root / "ontonotes" / {"dev": "development"}.get(split, split),
            "en",
            genre=variant or None,
            rename_labels={"PERSON": "PER"},
            keep_labels=["PER", "ORG", "GPE", "LOC"],
        )
    if family == "ewtnested":
        docs = read_corpus(root / "ewt-nested" / f"{split}.conll", "en", nested=True)
        return _sentences_with_spans(docs) if variant == "sentences" else docs
    if family == "ncbi":
        docs = read_corpus(root / "ncbi-disease" / f"{split}.conll", "en")
        return _first_sentences(docs, NCBI_SENTENCES) if variant and split == "train" else docs
    if family == "crossner":
        return read_corpus(root / "crossner" / f"{variant}.{split}.conll", "en")
    if family == "wnut":
        return read_corpus(root / "wnut17" / f"{split}.conll", "en")
    stem = {"nl": "ned", "es": "esp"}[family]
    docs = read_corpus(root / "conll2002" / f"{stem}.{_CONLL[split]}", family)
    if split != "train" or not variant:
        return docs
    if variant == "nomisc":  # the last documents are kept back, to bring in the new label
        for doc in docs:
            doc.ents = [ent for ent in doc.ents if ent.label_ != "MISC"]
        return docs[:-NEW_LABEL_DOCS]
    return _first_sentences(docs, 500) if variant == "500" else _hide_half(docs, variant)


def _first_sentences(docs, count):
    for doc in docs:
        if sentences := list(doc.sents)[:count]:
            count -= len(sentences)
            kept = doc[: sentences[-1].end]
            yield Doc(
                doc.vocab,
                words=[token.text for token in kept],
                sent_starts=[token.is_sent_start for token in kept],
                ents=[f"{t.ent_iob_}-{t.ent_type_}".rstrip("-") for t in kept],
            )


def _sentences_with_spans(docs):
    """spaCy's reader loses span groups when it cuts documents into sentences."""
    for doc in docs:
        for sentence in doc.sents:
            part, first = Doc(doc.vocab, [token.text for token in sentence]), sentence.start
            inside = [s for s in doc.spans["sc"] if first <= s.start and s.end <= sentence.end]
            part.spans["sc"] = [Span(part, s.start - first, s.end - first, s.label) for s in inside]
            yield part


def _hide_half(docs, marked_as):
    """Mark a random half of the entities as "missing" or as "outside"."""
    rng = random.Random(0)
    for doc in docs:
        hidden = [ent for ent in doc.ents if rng.random() < 0.5]
        doc.set_ents([], **{marked_as: hidden}, default="unmodified")
        yield doc


def model_path(run):
    path = WORK / "runs" / run / "model"
    if not path.exists():
        raise SystemExit(
            f"Train {run} first: remove its result, and run python -m benchmarks.experiments {run}"
        )
    return path


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.processor()
    return f"{processor}, {os.cpu_count()} cores, spaCy {spacy.__version__}"


def save_result(name, result):
    with atomic_path(RESULTS / f"{name}.json") as scratch:
        scratch.write_text(json.dumps({"machine": machine(), **result}) + "\n")


def load_result(name):
    path = RESULTS / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else None
