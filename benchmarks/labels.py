"""What more labels cost, beside spaCy's `ner`, and whether a lean network learns as well.

    python -m benchmarks.labels [cost] [learning]

cost: each Dutch name gets one of so many labels, by a hash of its text. Both pipelines train for a
few steps, and take turns to tag development documents. The times are the processor's.
learning: CrossNER's AI, music and science sets together, scored on their development splits, alone
and with those as the collection. No pipeline has vectors.
"""

import random
import statistics
import sys
import time
import zlib
from functools import partial
from unittest import mock

import spacy
from spacy.scorer import get_ner_prf
from spacy.tokens import Span
from spacy.training import Example
from spacy.training.batchers import minibatch_by_words
from threadpoolctl import threadpool_limits

from spacy_reliable_ner.core import sizes
from spacy_reliable_ner.core.pipeline.presets import apply_settings, make_config

from . import common

LABELS, STEPS, STEP_WORDS, TURNS, TURN_DOCS = (4, 40, 400), 12, 400, 6, 4
DOMAINS, EPOCHS, SEEDS = ("ai", "music", "science"), 8, 3


def seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def relabelled(docs, labels):
    for doc in docs:
        part = doc[:STEP_WORDS].as_doc()
        part.ents = [
            Span(part, ent.start, ent.end, labels[zlib.crc32(ent.text.encode()) % len(labels)])
            for ent in part.ents
        ]
        yield part


def start(name, labels, docs, lang="nl"):
    """A pipeline, its examples and its optimizer."""
    if name == "ner":
        overrides = {"components.tok2vec.model.embed.include_static_vectors": False}
        config = spacy.util.load_config(common.HERE / "ner.cfg", {"nlp.lang": lang, **overrides})
    else:
        apply_settings(config := make_config(lang), {"first_phase_steps": 0})
    nlp = spacy.util.load_model_from_config(config.interpolate(), auto_fill=True)
    for label in labels:
        nlp.pipeline[-1][1].add_label(label)
    examples = [Example(nlp.make_doc(doc.text), doc) for doc in docs]
    return nlp, examples, nlp.initialize(lambda: examples)


def tag(nlp, texts):
    return list(nlp.pipe(texts))


def measure(count, train, texts):
    labels = [f"L{n}" for n in range(count)]
    docs, rows = list(relabelled(train, labels)), {}
    pipelines = {name: start(name, labels, docs) for name in ("default", "ner")}
    for name, (nlp, examples, optimizer) in pipelines.items():
        steps = [seconds(partial(nlp.update, [each], sgd=optimizer, drop=0.2)) for each in examples]
        rows[name] = {"step_ms": 1000 * statistics.median(steps), "tagging_us": 0.0}
        tag(nlp, [docs[0].text])
    words = sum(len(nlp.make_doc(text)) for text in texts)
    for turn in spacy.util.minibatch(texts, TURN_DOCS):
        for name, (nlp, _, _) in pipelines.items():
            rows[name]["tagging_us"] += 1e6 * seconds(partial(tag, nlp, turn)) / words
    nlp = pipelines["default"][0]
    index = nlp.get_pipe("reliable_ner").build_index(map(nlp.make_doc, texts[:TURN_DOCS]))
    rows["default"]["voter_bytes"] = index.states[0].nbytes
    print(count, rows, flush=True)
    return rows


def cost():
    spacy.util.fix_random_seed(0)
    train = [doc for doc in common.gold("nl", "train") if len(doc) >= STEP_WORDS][:STEPS]
    texts = [doc.text for doc in common.gold("nl", "dev")[: TURNS * TURN_DOCS]]
    common.save_result("labels", {"labels": {n: measure(n, train, texts) for n in LABELS}})


def learn(seed, train, dev):
    spacy.util.fix_random_seed(seed)
    nlp, examples, optimizer = start("default", [], train, "en")
    for _ in range(EPOCHS):
        random.shuffle(examples)
        for batch in minibatch_by_words(examples, STEP_WORDS):
            nlp.update(batch, sgd=optimizer, drop=0.2)
            optimizer.step_schedules()
    ner, docs = nlp.get_pipe("reliable_ner"), [nlp.make_doc(doc.text) for doc in dev]

    def score():
        tagged = ner.pipe(doc.copy() for doc in docs)
        return 100 * get_ner_prf(list(map(Example, tagged, dev)))["ents_f"]

    row = {"labels": len(ner.labels), "f": score()}
    with ner.use_corpus(docs):
        row["f_with_votes"] = score()
    print(seed, ner.predictor.network.shape.lean, row, flush=True)
    return row


def learning():
    train, dev = (
        [doc for name in DOMAINS for doc in common.gold(f"crossner-{name}", split)]
        for split in ("train", "dev")
    )
    lean = [learn(seed, train, dev) for seed in range(SEEDS)]
    with mock.patch.object(sizes, "MANY_LABELS", 1000):
        full = [learn(seed, train, dev) for seed in range(SEEDS)]
    common.save_result("labels-learning", {"lean": lean, "full": full})


if __name__ == "__main__":
    threadpool_limits(1)
    for part in sys.argv[1:] or ["cost", "learning"]:
        {"cost": cost, "learning": learning}[part]()
