"""An install for serving alone: it tags as a full one does, and says what training needs."""

import json
import re
import subprocess
import sys
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.conftest import ROOT
from tests.release.support import FORMAT_3, TEXTS, assert_same, released

# It hides every distribution but the given ones: their modules, and their plugins for spaCy.
SERVICE = """
import json, sys
from importlib import metadata

modules, distributions, path, texts = json.load(sys.stdin)
sys.modules.update(dict.fromkeys(modules))
find = metadata.distributions
metadata.distributions = lambda **how: (d for d in find(**how) if d.name not in distributions)

import spacy
from typer.testing import CliRunner
from spacy_reliable_ner.cli import app

nlp, errors = spacy.load(path), []
ner = nlp.get_pipe("reliable_ner")
with ner.use_corpus(map(nlp.make_doc, texts)):
    entities = [
        [
            {"start": e.start_char, "end": e.end_char, "label": e.label_,
             "confidence": e._.ner_confidence, "supporting_sentences": e._.supporting_sentences}
            for e in doc.ents
        ]
        for doc in nlp.pipe(texts)
    ]
nlp.from_bytes(nlp.to_bytes())
example = spacy.training.Example.from_dict(nlp.make_doc("Ann"), {"entities": [(0, 3, "PER")]})
for train in (nlp.resume_training, lambda: nlp.update([example]), lambda: ner.initialize(list)):
    try:
        train()
    except ValueError as error:
        errors.append(str(error))
tagged = CliRunner().invoke(app, ["tag", path, "-", "-"], json.dumps({"text": texts[0]}))
print(json.dumps([entities, errors, tagged.stdout or repr(tagged.exception)]))
"""


def needed_by(names):
    """These distributions, and all that they require on this machine."""
    found, waiting = set(), list(names)
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in found:
            found.add(name)
            required = map(Requirement, metadata.requires(name) or ())
            waiting += [
                r.name for r in required if not r.marker or r.marker.evaluate({"extra": ""})
            ]
    return found


@pytest.fixture(scope="module")
def served():
    listed = re.findall(r"^\w+$", (ROOT / "requirements-serving.txt").read_text(), re.MULTILINE)
    kept = needed_by(listed) | {"spacy-reliable-ner"}
    assert not kept & {"torch", "scikit-learn", "gensim", "pyarrow", "openpyxl"}
    owners = metadata.packages_distributions()
    hidden = [m for m, names in owners.items() if not kept & set(map(canonicalize_name, names))]
    others = [d.name for d in metadata.distributions() if canonicalize_name(d.name) not in kept]
    request = json.dumps([hidden, others, str(FORMAT_3 / "pipelines" / "default"), TEXTS])
    result = subprocess.run(
        [sys.executable, "-c", SERVICE], input=request, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_it_gives_the_entities_confidence_and_evidence_of_a_full_install(served):
    assert_same(served[0], released("index", FORMAT_3)["entities"])
    assert any(ent["supporting_sentences"] for ents in served[0] for ent in ents)


def test_training_says_what_to_install(served):
    assert len(served[1]) == 3 and all("pip install ." in message for message in served[1])


def test_the_tag_command_works(served):
    expected = released("default", FORMAT_3)["entities"][0]
    assert [ent["start"] for ent in json.loads(served[2])["ents"]] == [e["start"] for e in expected]
