"""What the releases wrote. The tests in this folder use only their public names."""

import json
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin
from spacy.training import Example
from typer.testing import CliRunner

from spacy_reliable_ner.cli import app

RELEASE = Path(__file__).parents[1] / "fixtures" / "release-0.1.0"
PIPELINES = ["default", "fast", "first-phase", "tok2vec", "calibrated", "lin2019", "zhang2018"]
FORMAT_2 = RELEASE.with_name("format-2")
STORED = [(RELEASE, name) for name in PIPELINES]
STORED += [(FORMAT_2, path.name) for path in sorted((FORMAT_2 / "pipelines").iterdir())]
FORMAT_3 = RELEASE.with_name("format-3")
STORED += [(FORMAT_3, name) for name in ("default", "fine-tuned", "transformer")]
TOLERANCE = 1e-3


def released(name, release=RELEASE):
    return json.loads((release / "outputs" / f"{name}.json").read_bytes())


TEXTS = released("texts")


def load(name, release=RELEASE, **settings):
    config = {f"components.reliable_ner.{key}": value for key, value in settings.items()}
    return spacy.load(release / "pipelines" / name, config=config)


def read_docs(path, vocab=None):
    return list(DocBin().from_disk(path).get_docs(vocab or spacy.blank("en").vocab))


def examples(nlp, split="dev"):
    gold = read_docs(RELEASE / f"{split}.spacy", nlp.vocab)
    return [Example(nlp.make_doc(doc.text), doc) for doc in gold]


def describe(docs):
    return [
        [
            {
                "start": ent.start_char,
                "end": ent.end_char,
                "label": ent.label_,
                "confidence": ent._.ner_confidence,
                "supporting_sentences": ent._.supporting_sentences,
            }
            for ent in doc.ents
        ]
        for doc in docs
    ]


def spans(described):
    return [[(ent["start"], ent["end"], ent["label"]) for ent in ents] for ents in described]


def assert_same(found, expected, place="result"):
    """Compare JSON data. Floats may differ by the tolerance, and a dict may have gained keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{place} has lost {key}"
            pair = [found[key], value]
            if key == "supporting_sentences":  # Near ties in weight may come in either order.
                pair = [sorted(rows, key=_mention) for rows in pair]
            assert_same(*pair, f"{place}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for number, pair in enumerate(zip(found, expected, strict=True)):
            assert_same(*pair, f"{place}[{number}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, abs=TOLERANCE), place
    else:
        assert found == expected, place


def _mention(row):
    return [row[key] for key in ("token_start", "level", "doc_id", "text", "start")]


def run(*arguments, stdin=None, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def read_rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]
