"""Plant mistakes in a corpus, and count how many the audit ranks first and how many it expects.

    python -m benchmarks.audit [CORPUS ...]

The models are trained once, with the mistakes of seed 0. No model sees the labels that it judges,
so the same probabilities serve for the mistakes of seeds 1 to 3. The corpora have mistakes of their
own, which count as false rows here. The plain alternative ranks by the models' doubt alone.
"""

import json
import random
import sys
import time

import torch
from spacy.tokens import Span

from spacy_reliable_ner.annotating.folds import cross_validate
from spacy_reliable_ner.annotating.ranking import rank
from spacy_reliable_ner.annotating.suspects import find_suspects
from spacy_reliable_ner.core.pipeline.presets import make_config
from spacy_reliable_ner.evaluation.concordance import Concordance
from spacy_reliable_ner.evaluation.matching import Annotation, Entity
from spacy_reliable_ner.io.atomic import atomic_path

from . import common

KINDS, SHARE = ("label", "boundary", "missed", "spurious"), 0.05
# Each corpus, and how many mistakes are planted in it, if not SHARE of its entities.
CORPORA = {"music-150": 6, "nl-150": 6, "nl-80": None}


def plant(docs, seed, wanted=None):
    """Corrupt the Docs, a quarter in each way, and return each (doc, start, end, kind).

    A boundary moves by one token at either end. A spurious entity is any word outside a name.
    """
    rng = random.Random(seed)
    entities = [(number, ent) for number, doc in enumerate(docs) for ent in doc.ents]
    words = [(n, t) for n, d in enumerate(docs) for t in d if t.text.isalpha() and not t.ent_type]
    labels = sorted({ent.label_ for _, ent in entities})
    wanted = round(SHARE * len(entities)) if wanted is None else wanted
    taken = {(number, token.i) for number, ent in entities for token in ent}
    spans = [{ent.start: ent for ent in doc.ents} for doc in docs]
    rng.shuffle(entities)
    planted = []
    while len(planted) < wanted:
        kind = KINDS[len(planted) % 4]
        number, old = rng.choice(words) if kind == "spurious" else entities.pop()
        doc, new = docs[number], None
        if kind == "spurious":
            if (number, old.i) in taken:
                continue
            old = new = Span(doc, old.i, old.i + 1, rng.choice(labels))
        elif kind == "label":
            new = Span(doc, old.start, old.end, rng.choice([n for n in labels if n != old.label_]))
        elif kind == "boundary":
            sentence = old.sent
            moves = [
                (start, end)
                for left, right in [(-1, 0), (1, 0), (0, -1), (0, 1)]
                if sentence.start <= (start := old.start + left) < (end := old.end + right)
                and end <= sentence.end
                and not any((number, i) in taken for i in range(start, end) if doc[i] not in old)
            ]
            if not moves:
                continue
            new = Span(doc, *rng.choice(moves), old.label)
        spans[number].pop(old.start, None)
        if new is not None:
            spans[number][new.start] = new
            taken.update((number, token.i) for token in new)
        both = old, old if new is None else new
        extent = min(s.start_char for s in both), max(s.end_char for s in both)
        planted.append((number, *extent, kind))
    for doc, own in zip(docs, spans, strict=True):
        doc.ents = sorted(own.values(), key=lambda span: span.start)
    return planted


def corpus(name):
    """The first 150 sentences of CrossNER's music or of the Dutch, or 80 Dutch documents."""
    if name == "nl-80":
        return common.gold("nl", "train")[:80]
    dataset = "nl" if name == "nl-150" else "crossner-music"
    docs = [*common.gold(dataset, "train"), *common.gold(dataset, "dev")]
    return list(common._first_sentences(docs, 150))


def held_out(name):
    """The cross-validated probabilities and their processor seconds, computed on first use."""
    path = common.WORK / "audit" / f"{name}.json"
    if not path.exists():
        config = make_config(lang := common.language(name), vectors=common.vectors(lang))
        plant(docs := corpus(name), 0, CORPORA[name])
        started = time.process_time()
        guesses = [[[*e, p] for e, p in own.items()] for own in cross_validate(config, docs)]
        with atomic_path(path) as scratch:
            scratch.write_text(json.dumps([guesses, time.process_time() - started]))
    guesses, seconds = json.loads(path.read_text())
    return [{Entity(*row[:3]): row[3] for row in own} for own in guesses], seconds


def found(places, planted):
    """How many planted mistakes the (doc, start, end) touch. Each counts once."""
    left = list(planted)
    for doc, start, end in places:
        if hit := next((p for p in left if p[0] == doc and p[1] < end and start < p[2]), None):
            left.remove(hit)
    return len(planted) - len(left)


def measure(name, guesses, seed):
    planted = plant(docs := corpus(name), seed, CORPORA[name])
    rows = rank(annotations := list(map(Annotation, docs)), guesses)
    doubted = sorted(find_suspects(Concordance(annotations), guesses), key=lambda s: s.probability)
    first = max(len(planted), 12)

    def count(rows):
        real = found([(row["doc"], row["start"], row["end"]) for row in rows], planted)
        return {
            "rows": len(rows),
            "planted": real,
            "expected": round(sum(row["score"] for row in rows), 1),
        }

    return {
        "planted": len(planted),
        "first": count(rows[:first]),
        "first_by_doubt_alone": found([(s.doc, *s.place[:2]) for s in doubted[:first]], planted),
        "over_half": count([row for row in rows if row["score"] >= 0.5]),
        "shown": count([row for row in rows if not row["folded"]]),
        "all": count(rows),
    }


def main():
    torch.set_num_threads(1)
    for name in sys.argv[1:] or CORPORA:
        guesses, seconds = held_out(name)
        runs = {seed: measure(name, guesses, seed) for seed in (1, 2, 3)}
        print(name, *runs.values(), sep="\n", flush=True)
        common.save_result(f"audit-{name}", {"training_cpu_seconds": round(seconds), "runs": runs})


if __name__ == "__main__":
    main()
