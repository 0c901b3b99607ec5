import io

import pytest
import spacy
from spacy.tokens import DocBin
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.util import set_dot_to_object

from spacy_reliable_ner.core.pipeline.presets import make_config
from tests.conftest import TINY_MODEL, sample_examples


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "sample.spacy"
    docs = [example.reference for example in sample_examples(spacy.blank("en"))[:12]]
    DocBin(docs=docs, store_user_data=True).to_disk(path)
    return path


@pytest.fixture
def configure(corpus):
    """A preset's config with a tiny model, a few steps, and the given changes."""

    def make(changes=None, preset="default"):
        config = make_config("en", preset=preset)
        config["paths"].update(train=str(corpus), dev=str(corpus))
        config["components"]["reliable_ner"]["model"].update(TINY_MODEL)
        config["training"].update(max_steps=8, eval_frequency=4)
        for key, value in (changes or {}).items():
            set_dot_to_object(config, key, value)
        return config

    return make


@pytest.fixture
def spacy_train(tmp_path):
    """Do what `spacy train` does, and return the last pipeline as loaded from disk."""

    def run(config):
        (output := tmp_path / "output").mkdir(exist_ok=True)
        train(init_nlp(config), output, stdout=io.StringIO(), stderr=io.StringIO())
        return spacy.load(output / "model-last")

    return run
