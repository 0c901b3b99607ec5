"""Votes against their formula, and unlabelled text as the index."""

import json

import numpy as np
import pytest
import spacy
from scipy.special import softmax
from spacy.tokens import Doc, Span, SpanGroup
from spacy.training import Example
from typer.testing import CliRunner

from spacy_reliable_ner.cli import app
from spacy_reliable_ner.core.training.gold import TEACHER_KEY
from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.explanation import explain
from tests.conftest import fit, marked, predictor_of, sample_examples, tiny_pipeline

VOTING = {"corpus_mentions": 8, "corpus_vote": 3.0, "document_mentions": 0}
TEXTS = ["She flew to Quorvane today", "It rains in Quorvane", "Shares of Quorvane fell"]


@pytest.fixture(scope="module")
def nlp():
    nlp = tiny_pipeline(model={**VOTING, "layout_features": False, "learn_transitions": False})
    return fit(nlp, sample_examples(nlp)[:20], 12)


def test_a_rare_word_gains_its_other_mentions_probabilities(nlp):
    ner, doc = nlp.get_pipe("reliable_ner"), nlp.make_doc("We like Quorvane in the morning")
    assert not len(ner.predictor.store.index)
    expected = ner.run([doc]).scores[0]
    for text in TEXTS:
        scores = ner.run([nlp.make_doc(text)]).scores[0, text.split().index("Quorvane")]
        shares = softmax(scores)
        expected[2] += (
            3.0 / 4 * np.append(shares[0], shares[1:].reshape(-1, 4).sum(axis=1).repeat(4))
        )
    with ner.use_corpus([doc, *map(nlp.make_doc, TEXTS)]):
        np.testing.assert_allclose(ner.run([doc]).scores[0], expected, atol=1e-4)


def test_the_voters_are_cited_and_their_effects_are_those_of_deleting_them(nlp):
    ner, text = nlp.get_pipe("reliable_ner"), "they said that Quorvane was there."

    def confidence(texts, label):
        with ner.use_corpus(map(nlp.make_doc, texts)):
            (found,) = ner.candidates([nlp.make_doc(text)], 1e-9)
        return next(p for span, p in found if (span.text, span.label_) == ("Quorvane", label))

    with ner.use_corpus(map(nlp.make_doc, TEXTS)):
        (entity,) = explain(nlp, text).data["documents"][0]["entities"]
    rows, label = entity["supporting_sentences"], entity["label"]
    assert sorted(row["text"] for row in rows) == sorted(TEXTS)
    assert [row["weight"] for row in rows] == pytest.approx([1 / 3] * 3)
    assert entity["confidence_without"]["corpus"] == pytest.approx(confidence([], label))
    for row, effect in zip(rows, entity["effects"], strict=True):
        left = confidence(set(TEXTS) - {row["text"]}, label)
        assert effect == pytest.approx(entity["confidence"] - left, abs=1e-6) and effect


@pytest.mark.parametrize("preset", ["default", "fast", "zhang2018"])
def test_init_config_text_is_indexed_and_saved(preset, tmp_path):
    (text := tmp_path / "text.jsonl").write_text("\n".join(json.dumps({"text": t}) for t in TEXTS))
    arguments = ["init-config", str(tmp_path / "c.cfg"), "--lang", "en", "--preset", preset]
    assert CliRunner().invoke(app, [*arguments, "--text", str(text)]).exit_code == 0
    config = spacy.util.load_config(tmp_path / "c.cfg")
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    nlp.initialize(lambda: [marked(nlp, "[Ann PER] sang")])
    nlp.get_pipe("reliable_ner").save_sentences = True
    text.unlink()
    nlp.to_disk(tmp_path / "model")
    predictor = predictor_of(spacy.load(tmp_path / "model"))
    stored = {passage.text for passage in predictor.store.index.passages}
    assert stored == {*TEXTS, *["Ann sang"] * (preset == "zhang2018")}
    assert not predictor.words.lexicon.find(["Quorvane"]).any()
    refused = CliRunner().invoke(app, [*arguments, "--force", "--text", str(text)])
    assert "text.jsonl" in str(refused.exception)


def test_text_that_nothing_would_read_is_refused():
    nlp = tiny_pipeline(model={"corpus_mentions": 0})
    with pytest.raises(InputError, match="corpus_mentions = 0"):
        nlp.get_pipe("reliable_ner").initialize(
            lambda: [marked(nlp, "[Ann PER] sang")], text=lambda own: [own.make_doc("Ann left")]
        )


def test_a_teachers_text_makes_words_common_and_votes_but_has_no_label_counts():
    nlp, examples = tiny_pipeline(model=VOTING), []
    for n in range(5):
        doc = Doc(nlp.vocab, ["Zennock", "of", "of", "of", "Zennock", str(n)])
        names = [Span(doc, 0, 1, "LOC"), Span(doc, 4, 5, "LOC")]
        doc.spans[TEACHER_KEY] = SpanGroup(doc, spans=names, attrs={"scores": [0.9, 0.9]})
        examples.append(Example(nlp.make_doc(doc.text), doc))
    nlp.initialize(lambda: examples)
    predictor = predictor_of(nlp.from_bytes(nlp.to_bytes()))
    facts = predictor.words.look_up(["Zennock", "of", "new"])
    assert not facts.counts.any()
    assert predictor.words.kinds(facts)[:, 0].tolist() == [True, False, True]
    assert not predictor.words.features(facts).table_rows.any()
    assert len(predictor.store.index) == 5
