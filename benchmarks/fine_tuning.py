"""What fine-tuning gains and forgets, by spaCy's usual recipe and with nothing declared.

    python -m benchmarks.fine_tuning [--split dev]

Each case runs as it comes, and "unrestrained": with the live weights tagging, no names remembered,
and every Doc taken as annotated for every label. The five sentences are model-written.
"""

import argparse
import random
import re
from contextlib import nullcontext
from unittest import mock

import spacy
import torch
from spacy.training import Example
from spacy.util import fix_random_seed

from spacy_reliable_ner.corpora import read_corpus
from spacy_reliable_ner.corpora.docbins import read_docs
from spacy_reliable_ner.io.atomic import atomic_path

from . import common
from .experiments import fit
from .grid import Run, steps

EPOCHS, NEW_LABEL_DOCS = 4, 25
OWN_LABELS = [
    "[Sanne Quirijns PER] verhuist naar [Oudewold LOC].",
    "Bij [Veldhuis Zuivel ORG] verdwijnen twintig banen.",
    "De beurs [Groenplein MISC] trok veel volk.",
    "Volgens [Brakke PER] komt het besluit te laat.",
    "De trein naar [Zonnemaar LOC] had vertraging.",
]
NEW_LABEL = [
    "De arts schreef [Zolvarin DRUG] voor.",
    "Zij neemt elke dag [paracetamol DRUG] in.",
    "[Sanne Quirijns PER] kreeg [Metrofax Forte DRUG] tegen de pijn.",
    "In [Gent LOC] is [ibuprofen DRUG] uitverkocht.",
    "[Zolvarin DRUG] is niet voor kinderen.",
]


def written(nlp, sentences):
    for sentence in sentences:
        text, spans = "", []
        for before, name, label in re.findall(r"([^\[]*)(?:\[([^\]]*) (\w+)\])?", sentence):
            spans += [(len(text + before), len(text + before + name), label)] * bool(name)
            text += before + name
        yield Example.from_dict(nlp.make_doc(text), {"entities": spans}).reference


def misc_alone(nlp):
    for doc in list(read_docs(common.corpus("nl", "train"), nlp.vocab))[-NEW_LABEL_DOCS:]:
        doc.ents = [ent for ent in doc.ents if ent.label_ == "MISC"]
        yield doc


def wikigold(nlp, part):
    docs = read_corpus(common.data_root() / "wikigold" / "wikigold.conll", nlp)
    return docs[
        {"few": slice(10), "train": slice(65), "dev": slice(65, 105)}.get(part, slice(105, None))
    ]


def f1(nlp, gold, labels=None):
    """From raw text, over these labels or all."""
    marked, found = (
        {(n, e.start_char, e.end_char, e.label_) for n, doc in enumerate(docs) for e in doc.ents}
        for docs in (gold, nlp.pipe(doc.text for doc in gold))
    )
    if labels:
        marked, found = ({key for key in each if key[3] in labels} for each in (marked, found))
    return round(200 * len(marked & found) / (len(marked) + len(found)), 2)


def fine_tune(nlp, docs, restrained):
    fix_random_seed(0)
    examples = [Example(nlp.make_doc(doc.text), doc) for doc in docs]
    unrestrained = mock.patch(
        "spacy_reliable_ner.core.training.trainer.FineTuning", lambda *_: None
    )
    with nullcontext() if restrained else unrestrained:
        optimizer = nlp.resume_training()
    for _ in range(EPOCHS):
        for example in random.sample(examples, len(examples)):
            nlp.update([example], sgd=optimizer, drop=0.35)


def without_misc():
    if not (folder := common.WORK / "runs" / "without-misc").exists():
        with atomic_path(folder) as scratch:
            fit(Run("without-misc", "nl-nomisc", settings=steps(1500, 1)))[0].to_disk(scratch)
    return folder


def cases(split):
    """Each has a pipeline, its new Docs, the old Docs to score, and the new ones if not those."""
    dutch, english = (lambda n=n: common.model_path(f"headline-{n}-default") for n in ("nl", "ewt"))
    yield "own labels", dutch, lambda nlp: written(nlp, OWN_LABELS), "nl", None
    yield "new label", dutch, lambda nlp: written(nlp, NEW_LABEL), "nl", None
    yield "new label alone", without_misc, misc_alone, "nl", lambda _: common.gold("nl", split)
    for name, part in (("10 articles", "few"), ("65 articles", "train")):
        train = lambda nlp, part=part: wikigold(nlp, part)  # noqa: E731
        yield name, english, train, "ewt", lambda nlp: wikigold(nlp, split)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test", choices=("dev", "test"))
    parser.add_argument("--only", default="", help="the cases that have this in their name")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    results = {}
    for name, path, new_docs, dataset, held_out in cases(arguments.split):
        if arguments.only not in name:
            continue
        nlp, old = spacy.load(path()), common.gold(dataset, arguments.split)
        ner, docs = nlp.get_pipe("reliable_ner"), list(new_docs(nlp))
        start, labels, new = ner.to_bytes(), ner.labels, held_out(nlp) if held_out else docs
        new_labels = ["MISC"] if name == "new label alone" else None
        results[name] = {}
        for way in ("before", "after", "unrestrained"):
            ner.from_bytes(start)
            if way != "before":
                nlp._optimizer = None
                fine_tune(nlp, docs, way == "after")
            results[name][way] = f1(nlp, old, labels), f1(nlp, new, new_labels)
        print(name, results[name], flush=True)
    if arguments.split == "test" and not arguments.only:
        common.save_result("fine-tuning", {"cases": results})


if __name__ == "__main__":
    main()
