import sys
from itertools import product

import pytest
import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.evaluation import Mode, document_counts, predict
from spacy_reliable_ner.evaluation.prediction import lower


class Recorder:
    def __init__(self):
        self.docs = []

    def __call__(self, doc):
        self.docs.append(doc.copy())
        return doc


Language.factory("evaluation_recorder", func=lambda nlp, name: Recorder())


@pytest.fixture(scope="module")
def ruler():
    nlp = spacy.blank("en")
    nlp.add_pipe("evaluation_recorder")
    patterns = [{"label": "LOC", "pattern": name} for name in ("Oslo", "İzmir", "izmir")]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    return nlp


@pytest.fixture
def seen(ruler):
    docs = ruler.get_pipe("evaluation_recorder").docs
    docs.clear()
    return docs


@pytest.fixture
def gold():
    doc = Doc(
        Vocab(),
        words=["Oslo", "ward", ".", "\n", "To", "İzmir", "!"],
        spaces=[False, False, False, False, True, False, False],
        sent_starts=[True, False, False, False, True, False, False],
        ents=["B-LOC", "O", "O", "O", "O", "B-LOC", "O"],
        user_data={"id": "first", "answer": "LOC"},
    )
    return [doc, Doc(doc.vocab, words=[])]


def test_raw_text_shows_the_pipeline_nothing_of_the_gold(ruler, seen, gold):
    assert document_counts(gold, predict(ruler, gold)) == [(1, 0, 1), (0, 0, 0)]
    assert [token.text for token in seen[0]] == ["Osloward", ".", "\n", "To", "İzmir", "!"]
    assert not seen[0].has_annotation("SENT_START")
    assert seen[0].user_data == {"id": "first"}


def test_gold_segmentation_shows_tokens_and_sentences_but_no_entities(ruler, seen, gold):
    predicted = predict(ruler, gold, Mode(gold_segmentation=True))
    assert document_counts(gold, predicted)[0] == (2, 0, 0)
    assert [len(sentence) for sentence in seen[0].sents] == [4, 3]
    assert not seen[0].has_annotation("ENT_IOB")


@pytest.mark.parametrize("gold_segmentation, lower_case", list(product([False, True], repeat=2)))
def test_sentences_are_fed_apart_and_keep_their_offsets(
    ruler, seen, gold, gold_segmentation, lower_case
):
    mode = Mode(by_sentence=True, gold_segmentation=gold_segmentation, lower_case=lower_case)
    predicted = predict(ruler, gold, mode)
    texts = ["osloward.\n", "to izmir!", ""] if lower_case else ["Osloward.\n", "To İzmir!", ""]
    assert [doc.text for doc in seen] == texts
    assert [doc.text for doc in predicted] == ["".join(texts), ""]
    found = 2 if gold_segmentation and not lower_case else 1
    assert document_counts(gold, predicted)[0] == (found, 0, 2 - found)


def test_lower_casing_keeps_the_length_of_every_character():
    text = "".join(map(chr, range(sys.maxunicode + 1)))
    assert len(lower(text)) == len(text)


def test_modes_that_cannot_be_met_are_refused(ruler, gold, monkeypatch):
    with pytest.raises(InputError, match="Leave out --collection"):
        predict(ruler, gold, Mode(collection=True))
    with pytest.raises(InputError, match="Document 3 has no gold sentence boundaries"):
        predict(ruler, [*gold, Doc(Vocab(), words=["a", "b"])], Mode(by_sentence=True))
    monkeypatch.setattr(ruler, "max_length", 12)
    with pytest.raises(InputError, match="Document 1 has 19 characters"):
        predict(ruler, gold)
