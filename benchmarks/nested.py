"""Nested names on EWT-NNER with all 12 labels, beside the flat model and spaCy's `spancat`.

python -m benchmarks.nested [RUN ...]
"""

import sys

from spacy.tokens import Doc
from spacy.util import filter_spans

from . import common
from .experiments import fit
from .grid import Run

DATA, KEY = "ewtnested", "sc"
THRESHOLDS = (0.5, 0.4, 0.3, 0.2, 0.1)
RUNS = {
    "nested": Run("nested", DATA, settings={"spans_key": KEY}, fitted=True),
    "flat": Run("flat", DATA, fitted=True),
    "spancat": Run("spancat", f"{DATA}-sentences", "spancat"),
}


def f1(found, wanted):
    return 2 * len(found & wanted) / (len(found) + len(wanted))


def inside_another(found):
    """A flat tagger that finds an inner name in place of the outer one has not found it nested."""
    return {
        span
        for span in found
        for other in found
        if other[0] == span[0] and other != span and other[1] <= span[1] and span[2] <= other[2]
    }


def score(nlp, split):
    """On gold tokens and sentences. `spancat` gets each sentence alone, as it was trained."""
    gold, alone = common.gold(DATA, split), "spancat" in nlp.pipe_names
    parts = [(n, s) for n, doc in enumerate(gold) for s in (doc.sents if alone else [doc[:]])]
    docs = nlp.pipe(
        Doc(nlp.vocab, [t.text for t in part], sent_starts=[t.is_sent_start for t in part])
        for _, part in parts
    )

    def extents(spans, number, offset=0):
        return {(number, span.start + offset, span.end + offset, span.label_) for span in spans}

    found, outer, wanted, wanted_outer = set(), set(), set(), set()
    for (number, part), doc in zip(parts, docs, strict=True):
        spans = doc.spans.get(KEY, doc.ents)
        found |= extents(spans, number, part.start)
        outer |= extents(filter_spans(spans) if alone else doc.ents, number, part.start)
    for number, doc in enumerate(gold):
        wanted |= extents(doc.spans[KEY], number)
        wanted_outer |= extents(doc.ents, number)
    inner = wanted - wanted_outer
    return {
        "all": f1(found, wanted),
        "outer": f1(outer, wanted_outer),
        "inner_recall": len(inside_another(found) & inner) / len(inner),
    }


def main(names):
    for name in names or RUNS:
        nlp, curve = fit(RUNS[name])
        result = {"curve": curve}
        if name == "spancat":
            settings, tried = nlp.get_pipe("spancat").cfg, {}
            for settings["threshold"] in THRESHOLDS:
                tried[settings["threshold"]] = score(nlp, "dev")["all"]
            result["threshold"] = settings["threshold"] = max(tried, key=tried.get)
        result |= {split: score(nlp, split) for split in ("dev", "test")}
        print(name, result["dev"], flush=True)
        common.save_result(f"nested-{name}", result)


if __name__ == "__main__":
    main(sys.argv[1:])
