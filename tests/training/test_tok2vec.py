"""A transformer, or any tok2vec layer, in the model's slot."""

import copy
import io
import string

import numpy as np
import pytest
import spacy
import torch
from spacy.language import DEFAULT_CONFIG_PRETRAIN_PATH
from spacy.training import Example
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from thinc.api import NumpyOps

from spacy_reliable_ner.core.transformers.frozen import cache_frozen
from tests.conftest import fit, read_sample, sample_examples, tiny_pipeline

CNN = {
    "@architectures": "spacy.HashEmbedCNN.v2",
    "width": 16,
    "depth": 1,
    "embed_size": 200,
    "window_size": 1,
    "maxout_pieces": 2,
    "subword_features": True,
    "pretrained_vectors": None,
}


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    pytest.importorskip("spacy_transformers")
    from transformers import BertConfig, BertModel, BertTokenizer

    path = tmp_path_factory.mktemp("bert")
    words = {word for row in read_sample("train") for word in row["text"].split() if word.isalpha()}
    pieces = [prefix + letter for prefix in ("", "##") for letter in string.printable[:94]]
    names = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces, *sorted(words)])
    vocab = {name: number for number, name in enumerate(names)}
    BertTokenizer(vocab=vocab, do_lower_case=False, model_max_length=128).save_pretrained(path)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 128}
    config = BertConfig(vocab_size=len(vocab), num_hidden_layers=1, num_attention_heads=1, **sizes)
    BertModel(config).save_pretrained(path)
    return path


@pytest.fixture
def transformer_config(configure, tiny_bert):
    def make(changes=None):
        tiny = {
            "components.transformer.model.name": str(tiny_bert),
            "training.optimizer.learn_rate": 0.0002,
        }
        return configure({**tiny, **(changes or {})}, "transformer")

    return make


def bert_weights(nlp):
    return copy.deepcopy(nlp.get_pipe("transformer").model.transformer.state_dict())


def confidences(doc):
    return {(ent.start, ent.label_): ent._.ner_confidence for ent in doc.ents}


def test_fine_tuned_transformer(transformer_config, test_texts, tmp_path):
    settings = {"first_phase_steps": 1, "model.corpus_mentions": 5, "save_sentences": True}
    settings["learn_rate_scale"] = 50.0
    nlp = init_nlp(
        transformer_config({f"components.reliable_ner.{k}": v for k, v in settings.items()})
    )
    examples = sample_examples(nlp)[:12]
    nlp.update(examples[:2], sgd=(optimizer := nlp.create_optimizer()))  # The heads start at zero.
    nlp.update([*examples[:2], Example(nlp.make_doc(""), nlp.make_doc(""))], sgd=False)
    bert = nlp.get_pipe("transformer").model.transformer
    assert bert.encoder.layer[0].output.dense.weight.grad.any()
    for step in range(48):
        nlp.update(examples[step % 6 :: 6], sgd=optimizer)
    nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)

    doc = nlp(" ".join(test_texts[:6]))
    assert len(doc) > 800 and doc.ents[-1].end > len(doc) - 60
    assert {row["level"] for row in doc._.supporting_sentences} == {"document", "corpus"}
    ner = nlp.get_pipe("reliable_ner")
    assert len(ner.inspect(doc)[0]["gates"]) == 8
    with ner.use_corpus(map(nlp.make_doc, test_texts)):
        assert confidences(nlp(doc.text)) != confidences(doc)
    assert [len(each.ents) for each in nlp.pipe(["", " ", ""])] == [0, 0, 0]
    with pytest.raises(ValueError, match="has not run on this Doc"):
        nlp(doc.text, disable=["transformer"])

    nlp.replace_listeners("transformer", "reliable_ner", ["model.tok2vec"])
    nlp.remove_pipe("transformer")
    nlp.to_disk(tmp_path / "alone")
    alone = spacy.load(tmp_path / "alone")
    assert confidences(alone(doc.text)) == pytest.approx(confidences(doc), abs=1e-4)
    assert alone.rehearse(sample_examples(alone)[:1], sgd=alone.resume_training())["reliable_ner"]


@pytest.mark.parametrize("frozen", [True, False])
def test_spacy_train_with_a_transformer(transformer_config, spacy_train, frozen):
    names = ["transformer"] * frozen
    changes = {"training.frozen_components": names, "training.annotating_components": names}
    before = bert_weights(init_nlp(transformer_config()))
    after = bert_weights(spacy_train(transformer_config(changes)))
    assert all(torch.equal(before[name], after[name]) for name in before) == frozen


def test_a_frozen_transformer_reads_each_doc_once(transformer_config, monkeypatch):
    from spacy_transformers import Transformer

    seen, predict = [], Transformer.predict
    monkeypatch.setattr(
        Transformer,
        "predict",
        lambda self, docs: seen.extend(doc.text for doc in docs) or predict(self, docs),
    )
    frozen = {f"training.{kind}_components": ["transformer"] for kind in ("frozen", "annotating")}
    train(nlp := init_nlp(transformer_config(frozen)), stdout=io.StringIO(), stderr=io.StringIO())
    text = seen[0]
    cached = next(nlp.pipe([text]))
    assert len(seen) == len(set(seen)) == 12
    assert confidences(cached) == pytest.approx(confidences(nlp(text)), abs=1e-4)
    assert (cached._.trf_data.tensors[0] != 0).any()
    nlp.update(sample_examples(nlp)[:1])
    assert next(nlp.pipe([text])) and len(seen) == 14


def test_cached_outputs_come_back_in_the_models_own_arrays(transformer_config):
    class OnDevice(np.ndarray):
        pass

    class DeviceOps(NumpyOps):
        def asarray(self, data, dtype=None):
            return data.view(OnDevice)

    nlp = init_nlp(transformer_config({"training.frozen_components": ["transformer"]}))
    cache_frozen()(nlp, {"step": 0})
    pipe = nlp.get_pipe("transformer")
    pipe.model.ops = DeviceOps()
    first, second = (list(pipe.pipe(map(nlp.make_doc, ["Ada won .", ""])))[0] for _ in range(2))
    assert isinstance(second._.trf_data.tensors[0], OnDevice)
    assert (second._.trf_data.tensors[0] == first._.trf_data.tensors[0]).all()


def test_init_tok2vec_reaches_an_embedded_layer(configure, tmp_path):
    config = configure({"components.reliable_ner.model.tok2vec": CNN, "system.seed": 1})
    layer = init_nlp(config).get_pipe("reliable_ner").model.get_ref("tok2vec")
    layer.to_disk(tmp_path / "pretrained.bin")
    config["system"]["seed"], config["paths"]["init_tok2vec"] = 2, str(tmp_path / "pretrained.bin")
    config["pretraining"] = spacy.util.load_config(DEFAULT_CONFIG_PRETRAIN_PATH)["pretraining"]
    config["pretraining"].update(component="reliable_ner", layer="tok2vec")
    loaded = init_nlp(config).get_pipe("reliable_ner").model.get_ref("tok2vec")
    assert loaded.to_bytes() == layer.to_bytes()


@pytest.mark.parametrize("listening", [True, False])
def test_spacys_tok2vec(listening, tmp_path):
    nlp, slot = spacy.blank("en"), CNN
    if listening:
        nlp.add_pipe("tok2vec", config={"model": CNN})
        slot = {"@architectures": "spacy.Tok2VecListener.v1", "width": 16, "upstream": "*"}
    examples = sample_examples(tiny_pipeline(nlp, model={"tok2vec": slot}))[:8]
    optimizer = nlp.initialize(lambda: examples)
    layer = (
        nlp.get_pipe("tok2vec").model if listening else nlp.pipeline[0][1].model.get_ref("tok2vec")
    )
    before = layer.predict([examples[0].predicted])[0]
    fit(nlp, examples, 12, optimizer=optimizer).to_disk(tmp_path)
    assert abs(layer.predict([examples[0].predicted])[0] - before).max() > 0.1
    text = examples[0].text
    assert confidences(spacy.load(tmp_path)(text)) == confidences(nlp(text)) != {}
    if listening:
        with pytest.raises(ValueError, match="has not run on this Doc"):
            nlp(text, disable=["tok2vec"])
