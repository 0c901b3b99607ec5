"""Gradients, optimizers, seeds and fine-tuning."""

import builtins
import copy
import random
from dataclasses import replace

import numpy as np
import pytest
import spacy
import torch
from spacy.training import Example
from thinc.api import SGD, Adam

from spacy_reliable_ner.core.runtime.thresholds import Thresholds
from spacy_reliable_ner.core.training.shim import snapshot
from tests.conftest import (
    attending_pipeline,
    fit,
    predictor_of,
    sample_examples,
    set_network,
    trainer_of,
    weights_of,
)
from tests.conftest import confidences as scores

pytestmark = pytest.mark.corpus_attention

NO_NOISE = {"name_dropout": 0.0, "reference_sentences": 0.0, "average_decay": 0.0}
NO_DROPOUT = {"signal_dropout": 0.0, "feature_dropout": 0.0}
QUIET = {**NO_DROPOUT, "layout_features": False}
VARIANTS = {
    "default": {},
    "baseline": {
        "word_gate": "none",
        "context_gates": False,
        "document_mentions": 0,
        "corpus_mentions": 0,
    },
    "rei": {"word_gate": "rei", "context_gates": False},
    "no signals": {"signals": False},
    "document only": {"corpus_mentions": 0, "evidence_width": 0, "skip_common_words": False},
    "corpus only": {"document_mentions": 0, "upper_width": 0},
    "no characters": {"char_filters": 0, "word_gate": "none", "spelling_features": False},
    "fixed transitions": {"learn_transitions": False, "label_counts": False},
    "mixed precision": {"mixed_precision": True},
}


def network(nlp):
    return trainer_of(nlp).network


def weights(nlp):
    return copy.deepcopy(network(nlp).state_dict())


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_parameter_gets_a_gradient(variant, monkeypatch):
    monkeypatch.setattr("spacy_reliable_ner.core.nn.tagger.MIXED_PRECISION_DEVICES", ("cpu",))
    nlp = attending_pipeline(model=VARIANTS[variant], first_phase_steps=0)
    examples = sample_examples(nlp)[:12]
    fit(nlp, examples, 1)
    nlp.update(examples, sgd=False, drop=0.1)
    for name, value in network(nlp).named_parameters():
        if value.requires_grad and "boundary" not in name:  # The sample marks no sentences.
            assert value.grad.isfinite().all() and value.grad.any(), name
    other = attending_pipeline(model=VARIANTS[variant]).from_bytes(nlp.to_bytes())
    assert other(examples[0].text).user_data == nlp(examples[0].text).user_data


def test_the_second_phase_starts_from_the_first_ones_scores():
    nlp = attending_pipeline(first_phase_steps=100, first_phase_epochs=100, average_decay=0.0)
    examples = sample_examples(nlp)[:12]
    before = fit(nlp, examples, 10)(examples[0].text)
    assert before.ents and not before._.supporting_sentences
    set_network(nlp, second_phase=True)
    after = nlp(examples[0].text)
    assert [e._.ner_confidence for e in after.ents] == [e._.ner_confidence for e in before.ents]
    assert after._.supporting_sentences


def test_the_same_seed_gives_the_same_weights():
    def run(seed):
        nlp = attending_pipeline(first_phase_steps=2, case_augmentation=0.3)
        return fit(nlp, sample_examples(nlp)[:24], 1, seed=seed).get_pipe("reliable_ner").to_bytes()

    assert run(1) == run(1) != run(2)


def test_imports_while_initialising_leave_the_seed_alone(monkeypatch):
    nlp, real_import = attending_pipeline(), builtins.__import__
    examples, drawn = sample_examples(nlp)[:24], []

    def drawing_import(name, *arguments, **options):
        if name == "sklearn.decomposition":
            drawn.append(random.random())
        return real_import(name, *arguments, **options)

    monkeypatch.setattr(builtins, "__import__", drawing_import)
    state = random.getstate()
    nlp.get_pipe("reliable_ner").initialize(lambda: examples)
    assert drawn and random.getstate() == state


def test_accumulated_gradients_equal_one_batch():
    nlp = attending_pipeline(model=QUIET, first_phase_steps=0, **NO_NOISE)
    examples = sample_examples(nlp)[:6]
    fit(nlp, examples, 2)

    def gradients(batches):
        network(nlp).zero_grad()
        for batch in batches:
            nlp.update(batch, sgd=False)
        return [value.grad.clone() for value in network(nlp).parameters()]

    torch.testing.assert_close(gradients([examples]), gradients([examples[:2], examples[2:]]))


@pytest.mark.parametrize("setting", NO_DROPOUT)
def test_each_dropout_setting_is_noise_in_training_alone(setting):
    nlp = attending_pipeline(model={**QUIET, setting: 0.3}, **NO_NOISE)
    examples = sample_examples(nlp)[:8]
    fit(nlp, examples, 14)
    assert nlp.update(examples, sgd=False) != nlp.update(examples, sgd=False)
    assert scores(nlp, [examples[0].text]) == scores(nlp, [examples[0].text]) != {}


def test_the_cloze_task_adds_a_gradient_but_no_reported_loss():
    nlp = attending_pipeline(model=QUIET, **NO_NOISE)
    examples = sample_examples(nlp)[:2]
    nlp.initialize(lambda: examples)

    def update():
        network(nlp).zero_grad()
        loss = nlp.update(examples, sgd=False)["reliable_ner"]
        return loss, network(nlp).encoder.lstm.input_weight.grad.clone()

    loss, gradient = update()
    network(nlp).side.cloze = None
    plain_loss, plain_gradient = update()
    assert loss == plain_loss and not torch.allclose(gradient, plain_gradient)


@pytest.mark.parametrize("cost", [0.0, 1.5])
def test_a_missed_name_costs_more(cost):
    nlp = attending_pipeline(model={**QUIET, "miss_cost": cost}, **NO_NOISE)
    example = Example.from_dict(nlp.make_doc("Ann sang"), {"entities": [(0, 3, "PER")]})
    nlp.initialize(lambda: sample_examples(nlp)[:1] + [example])
    for value in network(nlp).parameters():
        value.data.zero_()
    # Every path now scores 0. Each word is O or one label's S, or the two are a label's B and E.
    labels = len(nlp.get_pipe("reliable_ner").labels)
    missing, others = labels + 1, labels * (labels + 1) + labels
    loss = nlp.update([example], sgd=False)["reliable_ner"]
    assert loss == pytest.approx(np.log(missing * np.exp(cost) + others))


def test_dropout_reaches_the_network():
    nlp = attending_pipeline(model=QUIET, **NO_NOISE)
    examples = sample_examples(nlp)[:2]
    nlp.initialize(lambda: examples)
    losses = [nlp.get_pipe("reliable_ner").update(examples[:1], drop=d) for d in (0.0, 0.0, 0.5)]
    assert losses[0] == losses[1] != losses[2]


def test_scoring_and_saving_between_updates_do_not_change_training():
    def run(peek):
        nlp = attending_pipeline(first_phase_steps=1)
        examples = sample_examples(nlp)[:8]
        spacy.util.fix_random_seed(0)
        optimizer = nlp.initialize(lambda: examples[:6])
        for _ in range(6):
            nlp.update(examples, sgd=optimizer)
            if peek:
                nlp(examples[0].text).vocab.to_bytes(), nlp.to_bytes()
        return weights(nlp), weights_of(nlp)

    live, averaged = run(peek=True)
    torch.testing.assert_close(run(peek=False), (live, averaged), rtol=0, atol=0)
    assert not torch.equal(live["output.weight"], averaged["output.weight"])


def test_a_predictor_is_untouched_by_later_training(trained, test_texts):
    ner, before, old = (
        trained.get_pipe("reliable_ner"),
        scores(trained, test_texts),
        predictor_of(trained),
    )
    fit(trained, sample_examples(trained, "test"), 1, optimizer=trained.resume_training())
    assert scores(trained, test_texts) != before
    ner.predictor = old
    assert scores(trained, test_texts) == before


def test_a_doc_that_was_trained_on_tags_like_any_other(trained, test_texts):
    examples = sample_examples(trained)[:4]
    fit(trained, examples, 4, optimizer=trained.resume_training())
    beside = scores(trained, [examples[0].predicted, test_texts[0]])
    assert beside == pytest.approx(scores(trained, [examples[0].text, test_texts[0]]), abs=1e-5)


def test_the_index_is_refreshed_as_training_goes_on(trained, monkeypatch):
    optimizer, examples = trained.resume_training(), sample_examples(trained)[:4]
    trainer = trainer_of(trained)
    first = trainer.index.store.index.states
    fit(trained, examples, 2, optimizer=optimizer)
    assert trainer.index.store.index.states is first
    monkeypatch.setattr("spacy_reliable_ner.core.training.live_index.REFRESH_WORDS_PER_MENTION", 0)
    monkeypatch.setattr("spacy_reliable_ner.core.training.live_index.MIN_REFRESH_WORDS", 0)
    trained.update(examples, sgd=False)
    store = trainer.index.store.with_network(snapshot(trainer.network), trainer.words)
    now = trainer.index.store.states(np.arange(len(first)))
    assert abs(now - first).max() > 0.01
    np.testing.assert_allclose(now, store.encoded(store.index).states, atol=1e-3)


def test_add_label_changes_no_prediction(trained, test_texts):
    before = scores(trained, test_texts)
    trained.get_pipe("reliable_ner").add_label("SHIP")
    assert scores(trained, test_texts) == pytest.approx(before, abs=1e-5)
    reloaded = attending_pipeline().from_bytes(trained.to_bytes())
    assert scores(reloaded, test_texts) == pytest.approx(before, abs=1e-5)


def test_fine_tuning_keeps_counts_vocabulary_and_index_coherent(trained, tmp_path):
    new = sample_examples(trained, "test")
    rows_before = predictor_of(trained).words.lexicon.table_rows.max()
    fit(trained, new + sample_examples(trained)[:5], 2, optimizer=trained.resume_training())
    trained.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    predictor = predictor_of(nlp)
    words = [t.text for example in new + sample_examples(nlp) for t in example.reference]
    doc = nlp("The firm Voltmarrow is in Pellmouth")
    rows = nlp.get_pipe("reliable_ner").inspect(doc)
    assert [row["train_count"] for row in rows] == [words.count(token.text) for token in doc]
    assert predictor.words.lexicon.table_rows.max() > rows_before
    ids = {example.reference.user_data["id"] for example in new}
    assert ids & {row["doc_id"] for row in doc._.supporting_sentences}
    store = predictor.store.with_network(predictor.network, predictor.words)
    some = np.arange(0, len(store.index), 7)
    np.testing.assert_allclose(store.states(some), predictor.store.index.states[some], atol=1e-5)


def test_rehearsal_needs_resume_training(trained):
    with pytest.raises(ValueError, match="resume_training"):
        trained.rehearse(sample_examples(trained)[:1])


def test_misaligned_entities_are_reported(trained, caplog):
    nlp = attending_pipeline()
    reference = spacy.tokens.Doc(
        nlp.vocab,
        ["Pell", "mouth", "won", ".", "Ann"],
        [False, True, False, True, False],
        ents=["B-LOC", "O", "O", "O", "B-PER"],
    )
    nlp.initialize(lambda: [Example(nlp.make_doc(reference.text), reference)])
    assert "of 2 training entities, 1 are misaligned" in caplog.text
    trained.update([Example(trained.make_doc(reference.text), reference)])
    trained("Hello")
    assert "of 2 new entities, 1 are misaligned" in caplog.text


def test_single_sentence_docs_get_a_warning():
    nlp = attending_pipeline()
    example = Example.from_dict(nlp.make_doc("Ann sang."), {"entities": [(0, 3, "PER")]})
    with pytest.warns(UserWarning, match="single sentence"):
        nlp.initialize(lambda: [example] * 20 + [Example(*[nlp.make_doc("Is it? asked Bob.")] * 2)])


def test_an_empty_update_changes_nothing(trained):
    before = predictor_of(trained)
    trained.update([Example.from_dict(trained.make_doc(" "), {})])
    assert predictor_of(trained) is before


def test_an_update_keeps_the_calibration_and_asks_for_another(trained):
    ner, thresholds = trained.get_pipe("reliable_ner"), Thresholds({"PER": 0.01}, adding=True)
    ner.predictor = replace(ner.predictor, temperature=2.0, thresholds=thresholds)
    with pytest.warns(UserWarning, match="reliable-ner calibrate` again"):
        trained.update(sample_examples(trained)[:1])
    loaded = predictor_of(attending_pipeline().from_bytes(trained.to_bytes()))
    assert (loaded.temperature, loaded.thresholds) == (2.0, thresholds)


@pytest.mark.parametrize("make", [Adam, SGD])
def test_rehearsal_steps_with_any_optimizer(trained, make):
    before = weights(trained)
    trained.rehearse(sample_examples(trained)[:1], sgd=trained.resume_training(sgd=make(0.1)))
    assert not torch.equal(before["output.weight"], weights(trained)["output.weight"])
