"""How well `span._.name_group` joins the spellings of people in LitBank's novels.

The rules were written from the even documents. Run: python -m benchmarks.name_groups
"""

import json
import os
from collections import Counter
from itertools import combinations
from pathlib import Path

import spacy

from spacy_reliable_ner.core.pipeline.name_groups import name_group


def pairs(row, nlp):
    """(spellings, same person, same group) for each two mentions that are spelt differently."""
    doc = nlp.make_doc(row["text"])
    people = [span for span in row["spans"] if span["label"] == "PER"]
    spans = [doc.char_span(s["start"], s["end"], "PER", alignment_mode="expand") for s in people]
    doc.spans["people"] = spans
    mentions = [(s.text, p["entity"], name_group(s)) for s, p in zip(spans, people, strict=True)]
    for a, b in combinations(mentions, 2):
        if a[0] != b[0]:
            yield (row["id"], *sorted((a[:2], b[:2]))), a[1] == b[1], a[2] == b[2]


def main():
    lines = Path(os.environ["BENCHMARK_DATA"], "litbank-names", "dev.jsonl").read_text("utf-8")
    rows, nlp = [json.loads(line) for line in lines.splitlines()], spacy.blank("en")
    for half, part in (("even", rows[0::2]), ("odd", rows[1::2]), ("all", rows)):
        found = [pair for row in part for pair in pairs(row, nlp)]
        for unit, chosen in (("spellings", set(found)), ("mentions", found)):
            counts = Counter(pair[1:] for pair in chosen)
            right = counts[True, True]
            print(
                f"{half:5} pairs of {unit:10} precision {right / (right + counts[False, True]):.1%}"
                f"  recall {right / (right + counts[True, False]):.1%}"
                f"  of {right + counts[True, False]}"
            )


if __name__ == "__main__":
    main()
