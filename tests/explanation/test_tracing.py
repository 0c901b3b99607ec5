import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc

from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.explanation import explain
from tests.conftest import set_network

pytestmark = pytest.mark.corpus_attention

SAMPLE = Path(__file__).parents[2] / "assets" / "sample"
TEXT = json.loads((SAMPLE / "train.jsonl").read_text(encoding="utf-8").splitlines()[0])["text"]


@pytest.fixture
def nlp(trained_path):
    return spacy.load(trained_path)


def test_the_numbers_are_those_of_the_pipeline(nlp):
    doc = nlp(TEXT)
    data = explain(nlp, TEXT).data
    assert json.loads(json.dumps(data, allow_nan=False)) == data
    (document,) = data["documents"]
    assert document["text"] == TEXT
    assert any(span._.supporting_sentences for span in doc.ents)
    for entity, span in zip(document["entities"], doc.ents, strict=True):
        assert (TEXT[entity["start"] : entity["end"]], entity["label"]) == (span.text, span.label_)
        assert entity["confidence"] == span._.ner_confidence
        assert entity["supporting_sentences"] == span._.supporting_sentences
    rows = nlp.get_pipe("reliable_ner").inspect(nlp.make_doc(TEXT))
    for token, row in zip(document["tokens"], rows, strict=True):
        assert token.items() >= row.items()
        assert TEXT.startswith(token["text"], token["start"])


def test_evidence_names_the_token_that_attended(nlp):
    (document,) = explain(nlp, TEXT).data["documents"]
    words = {token["start"]: token["text"] for token in document["tokens"]}
    rows = [row for entity in document["entities"] for row in entity["supporting_sentences"]]
    assert rows
    for row in rows:
        assert words[row["token_start"]].lower() == row["text"][row["start"] : row["end"]].lower()


def confidence_in(nlp, sentences, start, words, label):
    """With given sentences, no name crosses from one to the next."""
    starts = [n == 0 for sentence in sentences for n in range(len(sentence))]
    doc = Doc(nlp.vocab, sum(sentences, []), sent_starts=starts)
    (found,) = nlp.get_pipe("reliable_ner").candidates([doc], 1e-9)
    return next(p for s, p in found if (s.start, len(s), s.label_) == (start, words, label))


def test_a_sentences_effect_is_what_deleting_it_costs(trained_path):
    ner = (nlp := spacy.load(trained_path)).get_pipe("reliable_ner")
    # With no stored index, since deleting a sentence could change the document's topic.
    store = replace(ner.predictor.store, index=ner.build_index([]))
    ner.predictor = replace(ner.predictor, store=store)
    # A tiny tagger gives all these mentions about one state. Random weights tell them apart.
    weights, noise = ner.predictor.network.weights, np.random.default_rng(0)
    names = "upper.narrow.weight", "upper.lstm.input_weight"
    set_network(nlp, {name: noise.normal(size=weights[name].shape).astype("f") for name in names})
    sentences = [
        f"{text} .".split()
        for text in (
            "We met Quorvane at noon",
            "The Quorvane board sold the plant",
            "She flew to Quorvane from Belmarsk",
            "Then Anika Quorvane said no",
            "Later Ilse Quorvane left Belmarsk",
            "It rains in Quorvane",
            "Shares of Quorvane fell",
        )
    ]
    starts = [n == 0 for sentence in sentences for n in range(len(sentence))]
    doc, effects = Doc(nlp.vocab, sum(sentences, []), sent_starts=starts), []
    for entity in explain(nlp, doc).data["documents"][0]["entities"]:
        span = doc.char_span(entity["start"], entity["end"])
        for row, effect in zip(entity["supporting_sentences"], entity["effects"], strict=True):
            gone = sentences.index(words := row["text"].split())
            start = span.start - len(words) * (sum(map(len, sentences[:gone])) < span.start)
            rest = sentences[:gone] + sentences[gone + 1 :]
            left = confidence_in(nlp, rest, start, len(span), entity["label"])
            assert effect == pytest.approx(entity["confidence"] - left, abs=1e-5)
            effects.append(effect)
        own = [[token.text for token in span.sent]]
        alone = confidence_in(nlp, own, span.start - span.sent.start, len(span), entity["label"])
        expected = {"document": alone, "corpus": entity["confidence"]}
        assert entity["confidence_without"] == pytest.approx(expected, abs=1e-5)
    assert len(effects) > 15 and min(effects) < -1e-3 and max(effects) > 1e-3


def test_a_tagged_doc_is_tagged_anew_and_left_alone(nlp):
    doc = nlp(TEXT)
    doc.user_data["id"] = 7
    before = doc.to_bytes()
    (document,) = explain(nlp, doc).data["documents"]
    assert doc.to_bytes() == before
    assert document["id"] == "7"
    confidences = [entity["confidence"] for entity in document["entities"]]
    assert confidences == [span._.ner_confidence for span in doc.ents]
    assert confidences and None not in confidences


def test_several_inputs_and_their_sentences(nlp):
    inputs = iter(["", " \n", "It rained.\n\nWe left", spacy.blank("en")("Quite so.")])
    documents = explain(nlp, inputs).data["documents"]
    sentences = [[token["sentence"] for token in document["tokens"]] for document in documents]
    assert sentences == [[], [], [0, 0, 0, 1, 1], [0, 0, 0]]


def test_evidence_is_shown_when_recording_is_off(nlp):
    expected = explain(nlp, TEXT).data
    nlp.get_pipe("reliable_ner").record_evidence = False
    during = []

    @spacy.Language.component("look_at_the_tagger")
    def look(doc):
        during.append(nlp.get_pipe("reliable_ner").record_evidence)
        return doc

    nlp.add_pipe("look_at_the_tagger")
    assert explain(nlp, TEXT).data == expected
    assert during == [False]


def test_a_term_is_in_the_data(nlp):
    nlp.get_pipe("reliable_ner").add_terms([("blue door", "LOC")])
    tokens = explain(nlp, "A blue door").data["documents"][0]["tokens"]
    assert [t.get("term") for t in tokens] == [None, *[{"text": "blue door", "label": "LOC"}] * 2]


def test_components_before_and_after_the_tagger(nlp):
    nlp.rename_pipe("reliable_ner", "names")
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "RULE", "pattern": "blue door"}])
    nlp.add_pipe("merge_entities")
    data = explain(nlp, "They painted a blue door.").data
    (document,) = data["documents"]
    assert data["component"] == "names"
    assert [token["text"] for token in document["tokens"]][3:] == ["blue", "door", "."]
    (preset,) = [entity for entity in document["entities"] if entity["label"] == "RULE"]
    assert (preset["text"], preset["confidence"]) == ("blue door", None)


def test_what_cannot_be_explained_is_refused(nlp):
    with pytest.raises(InputError, match="no active reliable_ner"):
        explain(spacy.blank("en"), TEXT)
    with pytest.raises(InputError, match="Choose from: reliable_ner"):
        explain(nlp, TEXT, component="ner")
    with pytest.raises(InputError, match="nothing to explain"):
        explain(nlp, [])
    with pytest.raises(InputError, match="Cannot explain a dict"):
        explain(nlp, [{"text": TEXT}])
