import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
import spacy
import torch
from spacy.training import Example

ROOT = Path(__file__).parent.parent
TINY_MODEL = {
    "word_width": 24,
    "table_rows": 600,
    "table_width": 8,
    "char_embedding_width": 8,
    "char_filters": 8,
    "char_width": 8,
    "hidden_width": 24,
    "evidence_width": 12,
    "upper_width": 8,
}

torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def seeded():
    """No test's draws depend on the tests that ran before it."""
    spacy.util.fix_random_seed(0)


def read_sample(split):
    lines = (ROOT / "assets" / "sample" / f"{split}.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]


def sample_examples(nlp, split="train"):
    examples = []
    for row in read_sample(split):
        spans = [(span["start"], span["end"], span["label"]) for span in row["spans"]]
        examples.append(Example.from_dict(nlp.make_doc(row["text"]), {"entities": spans}))
        examples[-1].reference.user_data["id"] = row["id"]
    return examples


def tiny_pipeline(nlp=None, name="reliable_ner", model=None, **settings):
    """The `default` preset with tiny layers, and a first phase that suits a short training."""
    nlp = nlp or spacy.blank("en")
    config = {"first_phase_steps": 5, **settings, "model": TINY_MODEL | (model or {})}
    nlp.add_pipe("reliable_ner", name=name, config=config)
    return nlp


def attending_pipeline(nlp=None, name="reliable_ner", model=None, **settings):
    """With corpus attention and its sentences, so that it has every kind of evidence."""
    model = {"corpus_mentions": 5, "corpus_vote": 0.0, **(model or {})}
    settings = {"save_sentences": True, "case_augmentation": 0.0, **settings}
    return tiny_pipeline(nlp, name, model, **settings)


def fit(nlp, examples, epochs, *, batch_size=4, drop=0.1, seed=0, optimizer=None):
    """Train, after initialising unless an optimizer is given."""
    spacy.util.fix_random_seed(seed)
    if optimizer is None:
        optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.01
    for _ in range(epochs):
        for batch in spacy.util.minibatch(random.sample(examples, len(examples)), batch_size):
            nlp.update(batch, sgd=optimizer, drop=drop)
    return nlp


def predictor_of(nlp):
    return nlp.get_pipe("reliable_ner").predictor


def trainer_of(nlp):
    return nlp.get_pipe("reliable_ner")._learnt.trainer


def weights_of(nlp):
    """Those that tag."""
    return {name: torch.tensor(each) for name, each in predictor_of(nlp).network.weights.items()}


def set_network(nlp, weights=None, **fields):
    """Tag with these weights in place of those of the same names."""
    old = predictor_of(nlp)
    network = replace(old.network, weights=old.network.weights | (weights or {}), **fields)
    store = replace(old.store, network=network)
    nlp.get_pipe("reliable_ner").predictor = replace(old, network=network, store=store)


def set_temperature(nlp, temperature):
    nlp.get_pipe("reliable_ner").predictor = replace(predictor_of(nlp), temperature=temperature)


def confidences(nlp, texts):
    ner = nlp.get_pipe("reliable_ner")
    return {
        (n, e.start, e.end, e.label_): e._.ner_confidence
        for n, doc in enumerate(nlp.pipe(texts))
        for e in ner.entities(doc)
    }


def marked(nlp, text, labels=None):
    """An example from text such as "[Ann PER] sang"."""
    plain, spans = "", []
    for before, name, label in re.findall(r"([^\[]*)(?:\[([^\]]*) (\w+)\])?", text):
        plain += before
        spans += [(len(plain), len(plain) + len(name), label)] * bool(name)
        plain += name
    example = Example.from_dict(nlp.make_doc(plain), {"entities": spans})
    if labels is not None:
        example.reference.user_data["annotated_labels"] = labels
    return example


def _train_on_the_sample(nlp, tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "model"
    fit(nlp, sample_examples(nlp), epochs=7).to_disk(path)
    return path


@pytest.fixture(scope="session")
def default_path(tmp_path_factory):
    return _train_on_the_sample(tiny_pipeline(), tmp_path_factory)


@pytest.fixture(scope="session")
def attending_path(tmp_path_factory):
    return _train_on_the_sample(attending_pipeline(), tmp_path_factory)


@pytest.fixture(scope="module")
def trained_path(request):
    """The folder of a tiny English pipeline, trained on the sample. It is the `default` preset,
    unless the test's module has the mark `corpus_attention`."""
    attending = request.node.get_closest_marker("corpus_attention")
    return request.getfixturevalue("attending_path" if attending else "default_path")


@pytest.fixture
def trained(trained_path):
    return spacy.load(trained_path)


@pytest.fixture(scope="session")
def test_texts():
    return [row["text"] for row in read_sample("test")]
