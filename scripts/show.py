"""Print the test scores, and a test sentence as the pipeline tags it."""

import json
import textwrap
from itertools import islice
from pathlib import Path

from spacy.tokens import Doc, DocBin, Span

from spacy_reliable_ner.cli.pipelines import load_pipeline

from .datasets import get_dataset
from .steps import Sources, run_step

_DOCUMENTS_TO_TRY = 10
_EXAMPLE_TOKENS = 60


def show(sources_path: Path, model: Path, test: Path, metrics: Path) -> None:
    """Print the scores in `metrics`, and the start of the test document with most entities."""
    sources = Sources.read(sources_path)
    scores = json.loads(metrics.read_bytes())
    precision, recall, f1 = (100 * (scores[f"ents_{key}"] or 0) for key in "prf")
    print(f"Test split of '{sources.dataset}', from raw text:")
    print(f"  precision {precision:.1f}   recall {recall:.1f}   F1 {f1:.1f}")
    if caveat := get_dataset(sources.dataset, sources.lang).caveat:
        print(f"  {caveat}")

    nlp = load_pipeline(str(model))
    gold = islice(DocBin().from_disk(test).get_docs(nlp.vocab), _DOCUMENTS_TO_TRY)
    docs = nlp.pipe(doc.text for doc in gold)
    example = max(map(_excerpt, docs), key=lambda span: len(span.ents))
    print("\nA tagged example:")
    print(textwrap.fill(_bracketed(example), 96, initial_indent="  ", subsequent_indent="  "))
    for entity in example.ents:
        confidence = entity._.ner_confidence
        note = "" if confidence is None else f"  confidence {confidence:.2f}"
        print(f"    {entity.label_:<6} {entity.text}{note}")
    print(f"\nPipeline: {model}\nReport:   {metrics.with_suffix('.html')}")


def _excerpt(doc: Doc) -> Span:
    """The start of a Doc, without cutting an entity."""
    end = min(len(doc), _EXAMPLE_TOKENS)
    while end < len(doc) and doc[end].ent_iob_ == "I":
        end += 1
    return doc[:end]


def _bracketed(span: Span) -> str:
    text = span.text
    for entity in reversed(span.ents):
        marked = f"[{entity.text} {entity.label_}]"
        text = text[: entity.start_char] + marked + text[entity.end_char :]
    return " ".join(text.split()) + (" ..." if span.end < len(span.doc) else "")


if __name__ == "__main__":
    run_step(show)
