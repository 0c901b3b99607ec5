import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
import spacy

from spacy_reliable_ner.core.words.piece_table import load_pieces
from spacy_reliable_ner.errors import InputError
from tests.conftest import confidences, fit, predictor_of, sample_examples, tiny_pipeline
from tests.release.support import run
from tests.training.test_augmenting import features_of

transformers = pytest.importorskip("transformers")
WORDS = ["the", "Zyxwvutsr", "\u200b", "a-b", "Ω", "the", "New York", "x" * 500]


def test_a_word_has_its_first_piece_and_the_sum_of_its_pieces(encoder):
    """A model this narrow keeps every component, so angles are those of the centred embeddings."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    table = transformers.AutoModel.from_pretrained(encoder).get_input_embeddings().weight.detach()
    table = (table - table.mean(0)).numpy()
    table *= 4 / np.linalg.norm(table, axis=1, keepdims=True)  # 16 wide, with a spread of 1
    expected = np.zeros((len(WORDS), 2, 16))
    for row, word in zip(expected, WORDS, strict=True):
        if ids := tokenizer(word[:40], add_special_tokens=False)["input_ids"]:
            row[:] = table[ids[0]], table[ids].sum(axis=0) / len(ids) ** 0.5
    pieces = load_pieces(str(encoder))
    found, expected = pieces.find(WORDS).reshape(-1, 16), expected.reshape(-1, 16)
    assert found @ found.T == pytest.approx(expected @ expected.T, rel=0.02, abs=0.6)
    assert (np.vstack([pieces.find([word]) for word in WORDS]) == pieces.find(WORDS)).all()


def test_a_pipeline_carries_its_pieces(encoder, tmp_path, test_texts):
    nlp, own = tiny_pipeline(), shutil.copytree(encoder, tmp_path / "encoder")
    nlp.config["initialize"]["components"]["reliable_ner"] = {"word_pieces": str(own)}
    fit(nlp, sample_examples(nlp)[:20], epochs=12).to_disk(tmp_path / "model")
    shutil.rmtree(own)
    expected = confidences(nlp, test_texts)
    assert len(expected) > 20 and predictor_of(nlp).network.shape.vector_width == 32
    for copy in spacy.load(tmp_path / "model"), pickle.loads(pickle.dumps(nlp)):
        assert confidences(copy, test_texts) == pytest.approx(expected, abs=1e-5)
    predictor_of(nlp).words.pieces.table.units[:] = 0
    assert confidences(pickle.loads(pickle.dumps(nlp)), test_texts) != pytest.approx(expected)


@pytest.mark.parametrize(("word", "share"), [("Zyxwvutsr", 0.25), ("Z", 0)])
def test_name_dropout_hides_the_pieces_of_a_word_that_has_several(encoder, word, share):
    nlp = tiny_pipeline()
    nlp.initialize(lambda: sample_examples(nlp)[:20])
    np.random.seed(0)
    resources = replace(predictor_of(nlp).words, pieces=load_pieces(str(encoder)))
    words = features_of(nlp, [word] * 400, resources, name_dropout=0.5)
    kept = (words.vectors.numpy() == resources.pieces.find([word])).all(axis=1)
    assert words.disguised.sum() > 100 and not words.vectors[~kept].any()
    assert 1 - kept.mean() == pytest.approx(share, abs=0.06)


def test_init_config_checks_the_encoder(encoder, tmp_path):
    run("init-config", path := tmp_path / "a.cfg", "--lang", "en", "--word-pieces", encoder)
    tagger = spacy.util.load_config(path)["initialize"]["components"]["reliable_ner"]
    assert tagger["word_pieces"] == str(encoder)
    with pytest.raises(InputError, match="as a Hugging Face model"):
        load_pieces(str(tmp_path))
