"""The compiled path against the torch modules, and its cache against having none."""

import pickle
import random
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from spacy.tokens import Doc

from spacy_reliable_ner.core.nn.tagger import Tagger
from spacy_reliable_ner.core.runtime import matrices
from spacy_reliable_ner.core.training.shim import snapshot
from spacy_reliable_ner.core.training.torch_network import build_module, in_torch
from spacy_reliable_ner.core.words.resources import WordResources
from spacy_reliable_ner.errors import InputError
from tests.conftest import (
    attending_pipeline,
    confidences,
    predictor_of,
    sample_examples,
    set_network,
    trainer_of,
)
from tests.features.test_words import vector_pipeline

pytestmark = pytest.mark.corpus_attention

CHOICES = {
    "word_gate": ["reliability", "rei", "none"],
    "hidden_width": [5, 16, 24],
    "char_filter_widths": [[3], [2, 5]],
    "context_window": [0, 3],
    "document_mentions": [0, 4, 4],
    "corpus_mentions": [0, 5],
    "evidence_width": [0, 12, 16],
    "upper_width": [0, 7, 16],
    "max_sentence_length": [8, 80],
    **dict.fromkeys(["signals", "context_gates", "layout_features", "use_vectors"], (True, False)),
    **dict.fromkeys(["spelling_features", "label_counts", "skip_common_words"], (True, False)),
    **dict.fromkeys(["tune_vectors", "replace_scores"], (True, False)),
}


@pytest.mark.parametrize("seed", range(16))
def test_any_network_scores_as_its_torch_modules_do(seed, test_texts, monkeypatch, tmp_path):
    rng = random.Random(seed)
    model = {name: rng.choice(values) for name, values in CHOICES.items()}
    if model["word_gate"] == "none" and seed % 2:
        model["char_filters"] = 0
    if seed % 5 == 1:
        embed = {"width": 8, "attrs": ["ORTH"], "rows": [50], "include_static_vectors": False}
        model["tok2vec"] = {"@architectures": "spacy.MultiHashEmbed.v2", **embed}
        model["direct_scores"] = seed > 1
    nested = {"spans_key": "sc"} if seed % 3 == 0 else {}
    nlp = attending_pipeline(
        vector_pipeline(), model=model, token_budget=rng.choice([60, 999]), **nested
    )
    ner, examples = nlp.get_pipe("reliable_ner"), sample_examples(nlp)[:3]
    for example in examples:
        example.reference.spans["sc"] = example.reference.ents
    (tmp_path / "terms.txt").write_text("the\nof the\n")
    terms = str(tmp_path / "terms.txt") if seed % 2 else None
    ner.initialize(
        lambda: examples, terms=terms, labels=list(map(str, range(20 * (seed % 4 == 3))))
    )
    if terms:
        ner.add_terms([("a", ner.labels[-1])])
    ner.add_label("UNTAUGHT")
    noise, first = np.random.default_rng(seed), ner.predictor.network.weights
    moved = {n: v + noise.normal(0, 0.2, v.shape).astype("f") for n, v in first.items()}

    docs = [nlp.make_doc(text) for text in (test_texts[0], "", examples[0].text[:300], "東京\n")]
    for rounding, tolerance in ((True, 0.01), (False, 1e-4)):
        monkeypatch.setattr(matrices, "ROUNDING", rounding)
        set_network(nlp, moved, second_phase=True)
        with pytest.warns(UserWarning, match="not been trained"):
            ours, reference = ner.run(docs), ner.run(docs, trace=True)
        np.testing.assert_allclose(ours.scores, reference.scores, atol=tolerance)
        assert ours.attended.levels.keys() == reference.attended.levels.keys()
        for level, (support, weights) in reference.attended.levels.items():
            np.testing.assert_equal(ours.attended.levels[level][0], support)
            np.testing.assert_allclose(ours.attended.levels[level][1], weights, atol=tolerance)


def test_settings_are_refused_exactly_when_torch_cannot_load_the_weights(trained):
    rng, network = random.Random(0), predictor_of(trained).network
    choices = CHOICES | {
        **dict.fromkeys(["word_width", "table_rows", "table_width", "char_width"], (8, 9)),
        **dict.fromkeys(["char_embedding_width", "char_filters"], (4, 8)),
        "char_filter_widths": [[3], [3, 2], [2, 3]],
        "direct_scores": (True, False),
        "corpus_vote": (0.0, 1.0),
    }
    refusals = []
    for _ in range(150):
        settings = network.settings.changed(**{n: rng.choice(v) for n, v in choices.items()})
        shape = network.shape._replace(
            vector_width=rng.choice([0, 5]), tok2vec_width=rng.choice([0, 4])
        )
        name = rng.choice(list(choices))
        other = settings.changed(**{name: rng.choice(choices[name])})
        saved, refused = replace(snapshot(Tagger(settings, shape)), settings=other), []
        for load in (saved.check_settings, partial(build_module, saved, Tagger, "cpu")):
            try:
                load()
            except InputError:
                refused.append(load)
        assert len(refused) != 1, (name, refused)
        refusals.append(bool(refused))
    assert 30 < sum(refusals) < 120


def test_a_predictor_has_its_own_copy_of_every_weight(trained):
    trained.update(sample_examples(trained)[:1])
    weights = predictor_of(trained).network.weights
    before = {name: value.copy() for name, value in weights.items()}
    for weight in trainer_of(trained).network.parameters():
        weight.data.add_(1)
    np.testing.assert_equal(weights, before)


@pytest.mark.parametrize("vote", [0.0, 1.0])
def test_stored_states_are_those_of_the_torch_modules(trained, vote):
    store = predictor_of(trained).store
    network = snapshot(
        Tagger(store.network.settings.changed(corpus_vote=vote), store.network.shape)
    )
    ours, reference = (
        store.with_network(each, store.words).states(np.arange(50))
        for each in (network, in_torch(network))
    )
    assert ours.shape[1] == (13 if vote else 12)
    np.testing.assert_allclose(ours, reference, atol=2e-3)


@pytest.mark.parametrize("rounding", [False, True])
@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 33, 50), (13, 700, 16), (0, 4, 4)])
def test_a_product_is_near_the_exact_one_and_alike_in_any_batch(monkeypatch, rounding, shape):
    monkeypatch.setattr(matrices, "ROUNDING", rounding)
    (rows, depth, columns), rng = shape, np.random.default_rng(0)
    x, weight, bias = (rng.normal(size=s) for s in ((rows, depth), (depth, columns), columns))
    x[:1], weight[:, 0], x[2:3] = 1e4, -3, 0  # the largest sum that integers must hold
    layer = matrices.Affine(weight, bias)
    ours, scale = layer(x), np.abs(x) @ np.abs(weight) + 1
    assert (np.abs(ours - x @ weight - bias) <= (2e-3 if rounding else 2e-5) * scale).all()
    for row, got in zip(x, ours, strict=True):
        np.testing.assert_array_equal(layer(row[None])[0], got)


def test_the_squashing_functions_are_exact_to_a_few_digits_of_float32():
    x = np.linspace(-30, 30, 100_003, dtype=np.float32)
    assert np.abs(matrices.squashed(x) - np.tanh(x.astype(float))).max() < 1e-6
    exact = 1 / (1 + np.exp(-x.astype(float)))
    assert np.abs(matrices.squashed(x, logistic=True) - exact).max() < 1e-6


@pytest.mark.parametrize("size", [10, 400])
def test_the_cache_changes_no_digit_and_stays_within_its_size(
    trained, test_texts, monkeypatch, size
):
    ner, texts = trained.get_pipe("reliable_ner"), [*test_texts[:8], "x" * 500, test_texts[0]]
    expected = []
    for text in texts:
        ner.predictor = replace(ner.predictor)
        expected.append(ner.run([trained.make_doc(text)]).scores)
    monkeypatch.setattr("spacy_reliable_ner.core.runtime.cache.CACHED_WORDS", size)
    ner.predictor = replace(ner.predictor)
    for text, scores in zip(texts, expected, strict=True):
        np.testing.assert_array_equal(ner.run([trained.make_doc(text)]).scores, scores)
        (cache,) = ner.predictor._scorer._idle
        assert len(cache.table) <= max(size, 300) and "x" * 500 not in cache.rows


def test_a_word_is_encoded_once_and_no_pickle_carries_it(test_texts, trained, monkeypatch):
    ner, new, look_up = trained.get_pipe("reliable_ner"), [], WordResources.look_up
    monkeypatch.setattr(
        WordResources, "look_up", lambda r, words: new.append(set(words)) or look_up(r, words)
    )
    for words in (["Zyxwort", "left"], ["left", "Zyxwort", "again"], ["again"]):
        ner(Doc(trained.vocab, words))
    assert new == [{"Zyxwort", "left"}, {"again"}]
    assert b"Zyxwort" not in (pickled := pickle.dumps(ner.predictor))
    expected, ner.predictor = confidences(trained, test_texts[:2]), pickle.loads(pickled)
    assert confidences(trained, test_texts[:2]) == expected
