import zlib

import pytest
import spacy
import srsly
from spacy.tokens import Doc, DocBin

from spacy_reliable_ner.corpora.reader import create_reader

nlp = spacy.blank("en")


@pytest.fixture
def path(tmp_path):
    words = ["Anglo-Tolvey", "won", "Fans", "sang"]
    doc = Doc(nlp.vocab, words, sent_starts=[1, 0, 1, 0], ents=["B-ORG", "O", "O", "O"])
    DocBin(docs=[doc, Doc(nlp.vocab), doc]).to_disk(tmp_path / "data.spacy")
    return tmp_path


def test_raw_text_in_whole_documents(path):
    first, _ = create_reader(path)(nlp)
    assert len(first.predicted) == 6 and not first.predicted.has_annotation("SENT_START")
    assert not first.predicted.ents and first.reference.ents[0].text == "Anglo-Tolvey"


def test_gold_segmentation(path):
    (example,) = create_reader(path / "data.spacy", gold_segmentation=True, limit=1)(nlp)
    assert [len(sent) for sent in example.predicted.sents] == [2, 2] and not example.predicted.ents


@pytest.mark.parametrize("name", [None, "absent.spacy", "text.spacy", "other.spacy", "empty"])
def test_a_bad_path_is_an_error(tmp_path, name):
    (tmp_path / "text.spacy").write_text("Ann B-PER\n")
    (tmp_path / "other.spacy").write_bytes(zlib.compress(srsly.msgpack_dumps({"a": 1})))
    (tmp_path / "empty").mkdir()
    with pytest.raises(ValueError, match="reliable-ner convert"):
        list(create_reader(name and tmp_path / name)(nlp))
