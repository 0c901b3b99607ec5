"""What users' data is like: odd boundaries, one case, few labels, or nothing to learn."""

import random
import warnings

import pytest
import spacy
from spacy.tokens import Doc, Span, SpanGroup
from spacy.training import Example

from tests.conftest import (
    attending_pipeline,
    fit,
    marked,
    predictor_of,
    sample_examples,
    set_temperature,
    tiny_pipeline,
)


def names(doc):
    return [(ent.text, ent.label_) for ent in doc.ents]


def invented(rng):
    return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(3)).title()


@pytest.mark.parametrize(
    ("lang", "name"),
    [
        ("en", "Yahoo! Inc."),
        ("en", "Univ. of Michigan"),
        ("en", "Staph. aureus"),
        ("pl", "Orlen Sp. z o.o."),
        ("fi", "1. tammikuuta 2020"),
        ("hi", "ए. पी. जे. कलाम"),
    ],
)
def test_a_name_may_cross_a_guessed_boundary_but_not_a_given_one(lang, name):
    nlp = tiny_pipeline(spacy.blank(lang), model={"document_mentions": 0, "corpus_mentions": 0})
    example = marked(nlp, f"We saw [{name} X] there. It was good.")
    assert names(fit(nlp, [example], 40)(example.text)) == [(name, "X")]
    doc = nlp.make_doc(example.text)
    for token in doc:
        token.is_sent_start = token.i in (0, example.reference.ents[0].end - 1)
    assert name not in [ent.text for ent in nlp(doc).ents]


def test_a_list_of_surnames_is_not_read_as_full_names(trained):
    surnames = ["Drummock", "Strellow", "Vantongel", "Okonkwo"]
    doc = trained("Those present:\n" + "\n".join(surnames))
    assert doc.ents and all(ent.text in surnames for ent in doc.ents)
    wrapped = "The council met on the quay, and the last word was for Mayor Ilsa\nDrummock again."
    assert ("Ilsa\nDrummock", "PER") in names(trained(wrapped))


def test_case_augmentation_finds_names_in_text_of_one_case(attending_path):
    trained = spacy.load(attending_path)  # It has no case augmentation.

    def recall(nlp, recase):
        golds = [example.reference for example in sample_examples(nlp, "dev")]
        docs = nlp.pipe(Doc(nlp.vocab, [recase(token.text) for token in gold]) for gold in golds)
        spans = [
            [{(e.start, e.end, e.label_) for e in d.ents} for d in pair]
            for pair in zip(golds, docs, strict=True)
        ]
        return sum(len(gold & found) for gold, found in spans) / sum(len(gold) for gold, _ in spans)

    robust = tiny_pipeline(model={"corpus_mentions": 0}, case_augmentation=0.4)
    fit(robust, sample_examples(robust), 10)
    for recase in (str.lower, str.upper):
        assert recall(robust, recase) > recall(trained, recase) + 0.15


@pytest.mark.parametrize("level", ["document", "corpus"])
def test_evidence_corrects_a_prediction(level, monkeypatch):
    """Only another sentence says whether a name is a person's or a place's."""
    monkeypatch.setattr("spacy_reliable_ner.core.training.live_index.MIN_REFRESH_WORDS", 0)
    monkeypatch.setattr("spacy_reliable_ner.core.training.live_index.REFRESH_WORDS_PER_MENTION", 2)
    rng, cues = random.Random(0), {"PER": "Mayor {} spoke.", "LOC": "We sailed to {} bay."}

    def cases(count):
        for label in rng.choices(list(cues), k=count):
            name = f"[{invented(rng)} {label}]"
            yield (
                marked(nlp, cues[label].format(name)),
                marked(nlp, f"They like {name} a lot."),
                marked(nlp, f"{cues[label].format(name)} They like {name} a lot."),
            )

    other = {"document": "corpus", "corpus": "document"}[level]
    nlp = attending_pipeline(model={f"{other}_mentions": 0}, topics=1)
    told, vague, whole = zip(*cases(200), strict=True)
    # The sentences that tell are unlabelled, or the label counts would give the answer.
    training = list(whole) if level == "document" else [*vague, *(case[0] for case in cases(200))]
    text = (lambda _: [each.predicted for each in told]) if level == "corpus" else None
    spacy.util.fix_random_seed(0)
    with warnings.catch_warnings(action="ignore"):
        nlp.get_pipe("reliable_ner").initialize(lambda: training, text=text)
    fit(nlp, training, 10, batch_size=len(training) // 12, optimizer=nlp.create_optimizer())

    def accuracy(docs):
        return (
            sum(
                names(doc)[-1:] == names(vague.reference)
                for doc, vague in zip(docs, vagues, strict=True)
            )
            / 40
        )

    clear, vagues, both = zip(*cases(40), strict=True)
    assert accuracy(nlp.pipe(e.text for e in vagues)) < 0.75
    with (
        nlp.get_pipe("reliable_ner").use_corpus(e.predicted for e in clear)
        if level == "corpus"
        else warnings.catch_warnings()
    ):
        assert accuracy(nlp.pipe(e.text for e in (both if level == "document" else vagues))) > 0.9


def only(nlp, examples, labels, declared=True):
    for example in examples:
        example.reference.ents = [ent for ent in example.reference.ents if ent.label_ in labels]
        if declared:
            example.reference.user_data["annotated_labels"] = labels
    return examples


def test_corpora_with_different_labels_train_together():
    def f1(declared):
        nlp = tiny_pipeline(model={"document_mentions": 0, "corpus_mentions": 0})
        examples = sample_examples(nlp)
        mixed = only(nlp, examples[::2], ["PER"], declared) + only(
            nlp, examples[1::2], ["ORG", "LOC"], declared
        )
        return fit(nlp, mixed, 8).evaluate(sample_examples(nlp, "dev"))["ents_f"]

    assert f1(declared=True) > max(0.6, f1(declared=False) + 0.1)


def test_ordinary_fine_tuning_gets_no_warning(trained):
    with warnings.catch_warnings(action="error"):
        fit(
            trained,
            sample_examples(trained, "dev"),
            1,
            batch_size=1,
            optimizer=trained.resume_training(),
        )


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("outside", "wrong column"), ("missing", "annotation is missing"), ("group", "spans_key")],
)
def test_a_corpus_that_can_teach_nothing(trained, fault, cause):
    examples = sample_examples(trained)[:20]
    for reference in (example.reference for example in examples):
        if fault == "group":
            reference.spans["sc"] = reference.ents
        reference.set_ents([], default="missing" if fault == "missing" else "outside")
    with pytest.warns(UserWarning, match=f"no entity to learn from.*{cause}"):
        tiny_pipeline().initialize(lambda: examples)
    with pytest.warns(UserWarning, match="no entity to learn from"):
        fit(trained, examples, 1, batch_size=1, optimizer=trained.resume_training())


def test_a_student_learns_its_teachers_probabilities_and_does_not_count_them():
    nlp = tiny_pipeline(model={"miss_cost": 0.0, "feature_dropout": 0.0}, name_dropout=0.0)
    text = "We saw Pell Mouth there. It was good."
    reference = nlp.make_doc(text)
    spans = [
        Span(reference, 2, 4, "LOC"),
        Span(reference, 2, 4, "PER"),
        Span(reference, 2, 3, "PER"),
    ]
    reference.spans["reliable_ner_teacher"] = SpanGroup(
        reference, attrs={"scores": [0.6, 0.25, 0.1]}, spans=spans
    )
    fit(nlp, [Example(nlp.make_doc(text), reference)], 150, drop=0.0)
    set_temperature(nlp, 1.0)
    (found,) = nlp.get_pipe("reliable_ner").candidates([nlp.make_doc(text)], 0.05)
    expected = {("Pell Mouth", "LOC"): 0.6, ("Pell Mouth", "PER"): 0.25, ("Pell", "PER"): 0.1}
    assert {(span.text, span.label_): p for span, p in found} == pytest.approx(expected, abs=0.05)
    assert not predictor_of(nlp).words.lexicon.counts.any()
