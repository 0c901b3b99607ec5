"""Leave-out, name dropout, case and layout."""

from dataclasses import replace

import numpy as np
import pytest
from spacy.tokens import Doc
from spacy.training import Example

from spacy_reliable_ner.core.text.tokens import flatten
from spacy_reliable_ner.core.training.augmenting import disguise, vary_layout
from spacy_reliable_ner.core.training.batching import as_tensors, prepare
from spacy_reliable_ner.core.training.gold import read_gold
from spacy_reliable_ner.core.training.state import TrainerSettings
from spacy_reliable_ner.core.words.vectors import VectorTable
from tests.conftest import attending_pipeline, marked, predictor_of, sample_examples, trainer_of
from tests.features.test_words import vector_pipeline

pytestmark = [pytest.mark.corpus_attention, pytest.mark.filterwarnings("ignore:All or nearly all")]


@pytest.fixture
def counted():
    nlp = attending_pipeline(vector_pipeline())
    texts = ["[Harnwick ORG] won and Harnwick sang", "[Harnwick ORG] lost", "the " * 12]
    examples = [marked(nlp, text) for text in texts]
    nlp.initialize(lambda: examples)
    np.random.seed(0)
    return nlp, examples, predictor_of(nlp).words


def view_of(docs, resources, shares=None, **settings):
    tokens = flatten(docs, "lower")
    shares = shares or [None] * len(docs)
    gaps = tokens.gaps(joining=True)
    settings = TrainerSettings(case_augmentation=0.0).changed(**settings)
    return disguise(tokens, gaps, resources, shares, settings, 0.0)


def features_of(nlp, words, resources, shares=None, **settings):
    """Each word is a Doc."""
    docs = [Doc(nlp.vocab, [word]) for word in words]
    return as_tensors(resources.features(view_of(docs, resources, shares, **settings).facts))


def train_count(words):
    return (words.signals[:, 1].atanh() * 100).round().tolist()


def test_a_document_is_left_out_of_its_own_counts(counted):
    nlp, examples, resources = counted
    prints = flatten([example.predicted for example in examples]).fingerprints.tolist()
    shares = [resources.lexicon.shares[each] for each in prints[:2]] * 2
    words = ["Harnwick", "Harnwick", "won", "won"]
    whole = features_of(nlp, words, resources, name_dropout=0.0)
    left_out = features_of(nlp, words, resources, shares, name_dropout=0.0)
    assert train_count(whole) == [3, 3, 1, 1] and train_count(left_out) == [1, 2, 0, 1]
    assert whole.table_rows[0] > 0 and left_out.table_rows[0] == 0
    assert left_out.label_shares[0, 0].sum() == 0 < left_out.label_shares[1, 0].sum()


def test_name_dropout_makes_names_look_unseen(counted):
    nlp, _, resources = counted
    words = features_of(nlp, ["Harnwick"] * 500 + ["the"] * 100, resources, name_dropout=0.6)
    picked = words.disguised
    assert 0.5 < picked[:500].float().mean() < 0.65 and not picked[500:].any()
    assert not words.label_shares[picked].any() and not words.table_rows[picked].any()
    assert words.label_shares[~picked].flatten(1).any(dim=1).all()
    assert 0.3 < words.vectors[picked].any(dim=1).float().mean() < 0.7


def test_name_dropout_spares_the_words_that_are_common_in_a_teachers_text(counted):
    nlp, _, resources = counted
    text = flatten([nlp.make_doc("over Quill " * 50)])
    resources.lexicon.note_common([(text, np.ones(100, dtype=bool), np.arange(100) % 2)])
    picked = features_of(
        nlp, ["over", "Quill", "under"] * 200, resources, name_dropout=0.8
    ).disguised
    rates = picked.reshape(200, 3).float().mean(dim=0).tolist()
    assert rates == [0, pytest.approx(0.8, abs=0.1), pytest.approx(0.2, abs=0.1)]


def test_name_dropout_swaps_borrowed_vectors(counted):
    nlp = counted[0]
    for row, word in enumerate(["Aa", "Bb"]):
        nlp.vocab.vectors.add(word, row=row)
    resources = replace(counted[2], vectors=VectorTable(nlp.vocab.vectors))
    clean, noisy = (
        features_of(nlp, ["Aa", "Bb"] * 300, resources, name_dropout=rate).vectors
        for rate in (0.0, 1.0)
    )
    assert {tuple(row) for row in noisy.tolist()} == {tuple(row) for row in clean.tolist()}
    assert 0.15 < (noisy != clean).any(dim=1).float().mean() < 0.35


def test_half_of_the_disguised_words_and_no_others_lose_their_corpus_evidence(trained):
    np.random.seed(0)
    predictor, docs = predictor_of(trained), [e.predicted for e in sample_examples(trained)]
    tokens, evidence = predictor.read(docs), []
    for rate in (0.0, 0.5):
        view = view_of(docs, predictor.words, name_dropout=rate)
        prepared = prepare(
            tokens, view, trainer_of(trained).network, predictor.words, predictor.store
        )
        evidence.append(np.isin(np.arange(len(tokens)), prepared.support["corpus"].tokens))
    lost, disguised = evidence[0] & ~evidence[1], view.facts.disguised[view.word_ids]
    assert not (lost & ~disguised).any()
    assert 0.42 < lost[disguised & evidence[0]].mean() < 0.58


def test_a_document_counts_once_and_relabelling_replaces_it(counted):
    nlp, examples, _ = counted
    nlp.update(examples)
    nlp.update([marked(nlp, "[harnwick ORG] won and harnwick sang")])
    nlp.update([marked(nlp, "Harnwick lost")])
    lexicon = predictor_of(nlp).words.lexicon
    assert lexicon.counts[lexicon.find(["Harnwick"])].tolist() == [[2, 0, 0, 0, 1]]


@pytest.mark.parametrize("share", [0.0, 0.3, 1.0])
def test_reference_sentences(counted, share):
    vocab, words = counted[0].vocab, ["Thanks", "Ann", "Look", "here"]
    example = Example(Doc(vocab, words), Doc(vocab, words, sent_starts=[1, 0, 1, 0]))
    gold = read_gold([example] * 300, "lower", None)
    settings = TrainerSettings(reference_sentences=share)
    starts = vary_layout(gold.tokens, gold.sentences, settings, False).sentence_starts
    assert set(starts % 2) == {0} and np.sum(starts % 4 == 2) / 300 == pytest.approx(
        share, abs=0.07
    )
