import json
import string

import pytest
import spacy
import torch
from spacy.tokens import DocBin

from spacy_reliable_ner.core.pipeline.presets import make_config
from tests.conftest import TINY_MODEL, read_sample, sample_examples


def save_bert(path, tags=None):
    """A tiny random encoder. With `tags`, by word, a tagger that gives those words those tags."""
    transformers = pytest.importorskip("transformers")
    words = {word for row in read_sample("train") for word in row["text"].split() if word.isalpha()}
    pieces = [prefix + letter for prefix in ("", "##") for letter in string.printable[:94]]
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    names = dict.fromkeys([*special, *pieces, *sorted({*words, *(tags or ())})])
    vocab = {name: number for number, name in enumerate(names)}
    transformers.BertTokenizer(vocab=vocab, do_lower_case=False).save_pretrained(path)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "max_position_embeddings": 64}
    config = transformers.BertConfig(
        vocab_size=len(vocab), num_hidden_layers=1, num_attention_heads=1, **sizes
    )
    if tags is None:
        transformers.BertModel(config).save_pretrained(path)
        return path
    outputs = ["O", *sorted(set(tags.values()))]
    config.id2label = dict(enumerate(outputs))
    model = transformers.BertForTokenClassification(config)
    with torch.no_grad():  # A piece's embedding is its tag, and the layer passes it through.
        for name, weight in model.named_parameters():
            weight.fill_("LayerNorm.weight" in name)
        numbers = torch.tensor([outputs.index(tags.get(name, "O")) for name in vocab])
        model.get_input_embeddings().weight.copy_(torch.eye(16)[numbers])
        model.classifier.weight.copy_(4 * torch.eye(16)[: len(outputs)])
    model.save_pretrained(path)
    return path


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return save_bert(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def tagger(tmp_path):
    return lambda tags: str(save_bert(tmp_path / "tagger", tags))


@pytest.fixture
def config():
    config = make_config("en", preset="fast")
    config["components"]["reliable_ner"]["model"].update(TINY_MODEL)
    config["training"]["optimizer"]["learn_rate"] = 0.02
    config["training"]["batcher"]["size"] = 100
    config["training"]["dropout"] = 0.0
    config["components"]["reliable_ner"].update(name_dropout=0.0, case_augmentation=0.0)
    return config


@pytest.fixture
def data(tmp_path):
    """The sample as 12 training and 4 development documents, and the text of 20 more."""
    docs = [example.reference for example in sample_examples(spacy.blank("en"))]
    paths = {name: tmp_path / f"{name}.spacy" for name in ("train", "dev")}
    DocBin(docs=docs[:12]).to_disk(paths["train"])
    DocBin(docs=docs[12:16]).to_disk(paths["dev"])
    text = tmp_path / "text.jsonl"
    text.write_text("".join(json.dumps({"text": doc.text}) + "\n" for doc in docs[16:36]))
    return {**paths, "text": text}
