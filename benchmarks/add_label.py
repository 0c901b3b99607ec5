"""Adding MISC to a Dutch `fast` tagger that knows PER, ORG and LOC.

    python -m benchmarks.add_label

The new documents are annotated for MISC alone. They are trained on as they are, or as
docs/training.md advises: with the old model's entities filled in, and with rehearsal.
"""

import random

import spacy
import torch
from spacy.training import Example
from spacy.util import filter_spans, fix_random_seed

from spacy_reliable_ner.evaluation import Mode, evaluate, predict

from . import common
from .experiments import fit
from .grid import Run, steps

EPOCHS = 4


def scores(nlp):
    report = evaluate(nlp, common.gold("nl", "test"), Mode(gold_segmentation=True))
    return {label: row["f"] for label, row in report["ents_per_type"].items()}


def add_misc(nlp, *, fill_in, rehearse):
    fix_random_seed(0)
    docs = common.gold("nl", "train")
    new, raw = docs[-common.NEW_LABEL_DOCS :], docs[: -common.NEW_LABEL_DOCS]
    examples = []
    for doc, tagged in zip(new, predict(nlp, new, Mode(gold_segmentation=True)), strict=True):
        spans = [
            tagged.char_span(e.start_char, e.end_char, "MISC")
            for e in doc.ents
            if e.label_ == "MISC"
        ]
        taken = {token.i for span in spans for token in span}
        old = [ent for ent in tagged.ents if taken.isdisjoint(range(ent.start, ent.end))]
        tagged.ents = filter_spans(spans + old * fill_in)
        examples.append(Example(nlp.make_doc(tagged.text), tagged))
    optimizer = nlp.resume_training()
    optimizer.learn_rate = 0.002
    for _ in range(EPOCHS):
        for example in random.sample(examples, len(examples)):
            nlp.update([example], sgd=optimizer, drop=0.35)
            if rehearse:
                text = random.choice(raw)[:400].text
                nlp.rehearse([Example(nlp.make_doc(text), nlp.make_doc(text))], sgd=optimizer)
    return nlp


def main():
    torch.set_num_threads(1)
    folder = common.WORK / "runs" / "add-label"
    if not folder.exists():
        fit(Run("add-label", "nl-nomisc", "fast", steps(900, 1), keep=True))[0].to_disk(folder)
    results = {"before": scores(spacy.load(folder))}
    for name, fill_in, rehearse in (
        ("as they are", False, False),
        ("with rehearsal", False, True),
        ("filled in", True, False),
        ("filled in, with rehearsal", True, True),
    ):
        results[name] = scores(add_misc(spacy.load(folder), fill_in=fill_in, rehearse=rehearse))
        print(name, results[name], flush=True)
    common.save_result("add-label", {"scores": results})


if __name__ == "__main__":
    main()
