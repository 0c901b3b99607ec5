"""A trained pipeline of the transformer preset, in float32 and in 8 bits."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import spacy
from spacy.cli.package import get_meta
from threadpoolctl import threadpool_limits

from spacy_reliable_ner.core.pipeline.presets import make_config
from spacy_reliable_ner.core.transformers.quantising import disagreement, quantise_pipeline
from spacy_reliable_ner.errors import InputError
from tests.conftest import TINY_MODEL, confidences, fit, sample_examples, set_temperature
from tests.teaching.conftest import save_bert

if not all(map(spacy.util.is_package, ("spacy-transformers", "onnx", "onnxruntime"))):
    pytest.skip("needs the transformers extra", allow_module_level=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("private-folder")


@pytest.fixture(scope="module")
def large(folder):
    config = make_config("en", preset="transformer", encoder=str(save_bert(folder / "bert")))
    config["components"]["reliable_ner"].update(first_phase_steps=5, learn_rate_scale=2.0)
    config["components"]["reliable_ner"]["model"].update(TINY_MODEL)
    nlp = spacy.util.load_model_from_config(config)
    set_temperature(fit(nlp, sample_examples(nlp)[:16], epochs=8), 2.0)
    nlp.get_pipe("reliable_ner").threshold = 0.01
    nlp.meta["description"] = "Ours"
    nlp.to_disk(folder / "large")
    return spacy.load(folder / "large")


@pytest.fixture(scope="module")
def small(large, folder):
    quantise_pipeline(large, "the-large-one").to_disk(folder / "small")
    return spacy.load(folder / "small")


def test_8_bits_give_nearly_the_same_entities_confidence_and_evidence(large, small, test_texts):
    exact, rough = confidences(large, test_texts), confidences(small, test_texts)
    shared = exact.keys() & rough.keys()
    assert len(shared) > 0.95 * len(exact) > 20
    assert np.mean([abs(exact[key] - rough[key]) for key in shared]) < 0.01
    assert any(doc._.supporting_sentences for doc in small.pipe(test_texts))
    assert (small.pipe_names, small.meta["description"]) == (["reliable_ner"], "Ours")
    assert small.get_pipe("reliable_ner").threshold == 0.01
    assert large.pipe_names == ["transformer", "reliable_ner"] and "requirements" not in large.meta


def test_disagreement_is_one_minus_f1(large, folder, test_texts):
    strict = spacy.load(folder / "large")
    found = confidences(large, test_texts)
    strict.get_pipe("reliable_ner").threshold = least = float(np.median([*found.values()]))
    recall = np.mean([each >= least for each in found.values()])
    assert disagreement(large, strict, test_texts) == pytest.approx(1 - 2 * recall / (1 + recall))
    assert disagreement(large, strict, [""]) == 0


def test_rows_are_the_same_in_any_batch_and_on_any_number_of_threads(small, test_texts):
    layer = small.get_pipe("reliable_ner").model.get_ref("tok2vec")
    texts = [*test_texts[:3], "", " \n", "<br>", f"[SEP] {'x' * 90}  Ada"]
    docs = [small.make_doc(text) for text in texts]
    with threadpool_limits(2):
        together = layer.predict(docs)
    for doc, rows in zip(docs, together, strict=True):
        assert len(rows) == len(doc) and np.array_equal(rows, layer.predict([doc])[0])
    assert [doc.text for doc in small.pipe(texts)] == texts


def test_it_survives_bytes_pickling_and_other_processes(small, test_texts):
    expected = confidences(small, texts := test_texts[:4])
    loaded = spacy.util.load_model_from_config(small.config).from_bytes(small.to_bytes())
    assert confidences(loaded, texts) == confidences(pickle.loads(pickle.dumps(small)), texts)
    assert confidences(loaded, texts) == expected
    docs = enumerate(small.pipe(texts, n_process=2, batch_size=2))
    assert {(n, e.start, e.end, e.label_) for n, doc in docs for e in doc.ents} == set(expected)


WITHOUT_TORCH = """
import json, os, sys, types
sys.modules.update(dict.fromkeys(["torch", "transformers", "spacy_transformers", "onnx"]))
# spaCy imports every installed plugin's factories.
sys.modules["spacy_transformers.pipeline_component"] = types.SimpleNamespace(make_transformer=None)
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
import spacy
doc = spacy.load(sys.argv[1])(sys.argv[2])
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
print(json.dumps([doc._.ner_confidence, doc._.supporting_sentences]))
"""


def test_it_tags_without_torch(small, folder, test_texts):
    doc = next(doc for doc in small.pipe(test_texts) if doc._.supporting_sentences)
    command = [sys.executable, "-c", WITHOUT_TORCH, str(folder / "small"), doc.text]
    doc = small(doc.text)
    assert json.loads(subprocess.check_output(command)) == [
        doc._.ner_confidence,
        doc._.supporting_sentences,
    ]


def test_training_it_names_the_float32_pipeline(small, folder):
    nlp = spacy.load(folder / "small")
    examples = sample_examples(nlp)[:1]
    with pytest.raises(InputError, match="8 bits.*the-large-one"):
        nlp.update(examples, sgd=nlp.resume_training())
    with pytest.raises(InputError, match="8 bits.*the-large-one"):
        nlp.initialize(lambda: examples)
    with pytest.raises(InputError, match="Only the transformer preset"):
        quantise_pipeline(small)


def test_a_package_requires_what_its_encoder_needs(large, small, folder):
    def required(name):
        listed = get_meta(folder / name, {})["requirements"]
        return sorted(spacy.util.split_requirement(each)[0] for each in listed)

    embedded = spacy.load(folder / "large")
    embedded.replace_listeners("transformer", "reliable_ner", ["model.tok2vec"])
    embedded.remove_pipe("transformer")
    embedded.to_disk(folder / "embedded")
    assert required("embedded") == ["spacy-reliable-ner", "spacy-transformers"]
    assert required("small") == ["onnxruntime", "spacy-reliable-ner"]


def test_saved_weights_do_not_tell_the_encoders_folder(large, small):
    assert b"private-folder" not in large.get_pipe("transformer").model.shim.to_bytes()
    assert b"private-folder" not in small.get_pipe("reliable_ner").to_bytes()
