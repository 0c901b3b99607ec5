"""Fine-tuning by spaCy's usual recipe, with nothing declared, keeps what the tagger knew."""

import pytest
import spacy
from spacy.tokens import Span
from spacy.training import Example

from tests.conftest import confidences, fit, marked, sample_examples

pytestmark = pytest.mark.filterwarnings("ignore:The development set")
OWN_LABELS = [
    "[Brisk PER] left early.",
    "They moved to [Low Meadow LOC].",
    "[Harvest ORG] hires staff.",
    "Ask [Oke Tamm PER] about it.",
    "It rains in [Zennock LOC].",
]
NEW_LABEL = [
    "The [Marigold SHIP] sank.",
    "They sailed the [Sea Wren SHIP] home.",
    "[Ilsa Drummock PER] bought the [Petrel SHIP].",
    "The [Marigold SHIP] left [Pellmouth LOC].",
    "A storm hit the [Kittiwake SHIP].",
]


def names(doc):
    return [(ent.text, ent.label_) for ent in doc.ents]


def f1(nlp):
    """Of the old labels."""
    examples = sample_examples(nlp, "dev") + sample_examples(nlp, "test")
    for example in examples:
        example.predicted = nlp(example.text)
        example.predicted.ents = [e for e in example.predicted.ents if e.label_ != "DAY"]
    return spacy.scorer.get_ner_prf(examples)["ents_f"]


def tune(nlp, examples, epochs=4, batch_size=1):
    return fit(nlp, examples, epochs, batch_size=batch_size, optimizer=nlp.resume_training())


@pytest.mark.parametrize("batch_size", [1, 5])
@pytest.mark.parametrize("sentences", [OWN_LABELS, NEW_LABEL])
def test_five_sentences(trained, sentences, batch_size, tmp_path):
    before, examples = f1(trained), [marked(trained, text) for text in sentences]
    expected = [names(example.reference) for example in examples]
    assert [names(trained(example.text)) for example in examples] != expected
    tune(trained, examples, batch_size=batch_size).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert f1(nlp) > before - 0.02
    assert [names(nlp(example.text)) for example in examples] == expected
    tune(nlp, [marked(nlp, "The [Tern SHIP] is new.")])  # A later round forgets none of them.
    assert [names(nlp(example.text)) for example in examples] == expected


def test_a_name_is_learnt_only_as_it_is_spelt_and_where_it_is_marked(trained):
    texts = ["The [Marigold SHIP] sank.", "The [Swift SHIP] sank.", "Swift action helped."]
    tune(trained, [marked(trained, text) for text in texts], epochs=1)
    doc = trained("We saw the Marigold. A marigold grew. Swift work followed.")
    assert [text for text, label in names(doc) if label == "SHIP"] == ["Marigold"]


def test_a_corrected_name_is_tagged_only_where_its_context_fits(trained):
    before, others = f1(trained), ["Will you send it today?", "Page 3 has the totals."]
    tune(trained, [marked(trained, t) for t in ("I spoke to [Will PER].", "We hired [Page PER].")])
    assert names(trained("They spoke to Will about the quay.")) == [("Will", "PER")]
    assert names(trained("The firm hired Page last year.")) == [("Page", "PER")]
    assert not any(trained(text).ents for text in others) and f1(trained) > before - 0.02


@pytest.mark.parametrize("beside", [[], ["[Oke Tamm PER] left early."]])
def test_a_false_name_is_taught_away_by_a_sentence_with_no_entities(trained, beside, tmp_path):
    before, texts = f1(trained), ["We had trouble with Zennock again.", "They moved to Brisk."]
    assert all(trained(text).ents for text in texts)
    tune(trained, [marked(trained, text) for text in texts + beside]).to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert not any(nlp(text).ents for text in texts) and f1(nlp) > before - 0.02
    tune(nlp, [marked(nlp, "They moved to [Brisk LOC].")])  # A later round may change its mind.
    assert names(nlp(texts[1])) == [("Brisk", "LOC")] and not nlp(texts[0]).ents


def test_a_label_that_other_sentences_leave_unmarked_is_kept_and_reported(trained, caplog):
    texts = ["[Ilsa Drummock PER] lives in Pellmouth.", "They moved to Pellmouth."]
    tune(trained, [marked(trained, text) for text in texts])
    assert names(trained(texts[1])) == [("Pellmouth", "LOC")]
    assert caplog.text.count("never mark LOC") == 1


def test_documents_that_are_annotated_for_a_new_label_alone(trained):
    before, examples = f1(trained), sample_examples(trained)[:25]
    for doc in (example.reference for example in examples):
        days = [token.i for token in doc if token.is_title and token.text.endswith("day")]
        doc.ents = [Span(doc, n, n + 1, "DAY") for n in days]
    assert f1(tune(trained, examples)) > before - 0.02
    assert ("Tuesday", "DAY") in names(trained("The council met on Tuesday and left."))


def test_a_label_that_is_declared_and_never_marked_is_unlearnt(trained, test_texts):
    examples = sample_examples(trained)
    for doc in (example.reference for example in examples):
        doc.ents = [ent for ent in doc.ents if ent.label_ != "LOC"]
        doc.user_data["annotated_labels"] = ["PER", "ORG", "LOC"]
    before = sum(key[3] == "LOC" for key in confidences(trained, test_texts))
    tune(trained, examples, epochs=2, batch_size=2)
    assert sum(key[3] == "LOC" for key in confidences(trained, test_texts)) < before / 5


def test_more_documents_raise_the_score(trained):
    def score():
        return trained.evaluate(sample_examples(trained, "test"))["ents_f"]

    before = score()
    tune(trained, sample_examples(trained, "test"), epochs=6, batch_size=2)
    assert 1 - score() < (1 - before) / 2


def test_rehearsal_holds_the_live_weights_to_the_old_labels(trained_path):
    def loss_on_old_data(rehearsing):
        spacy.util.fix_random_seed(0)
        nlp = spacy.load(trained_path)
        new = [marked(nlp, "Ilsa Drummock sailed the [Marigold SHIP].", ["PER", "LOC", "SHIP"])]
        raw = [Example(e.predicted, nlp.make_doc(e.text)) for e in sample_examples(nlp)]
        optimizer = nlp.resume_training()
        optimizer.learn_rate = 0.01
        for step in range(20):
            nlp.update(new, sgd=optimizer)
            if rehearsing:
                assert nlp.rehearse(raw[2 * step : 2 * step + 2], sgd=optimizer)["reliable_ner"] > 0
        return nlp.update(sample_examples(nlp, "dev"), sgd=False)["reliable_ner"]

    assert loss_on_old_data(rehearsing=True) < loss_on_old_data(rehearsing=False) / 2
