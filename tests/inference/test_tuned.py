"""The compiled path against the torch modules, and its cache against having none."""

import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from spacy.tokens import Doc

from spacy_reliable_ner.features.words import WordResources
from spacy_reliable_ner.nn import matrices
from spacy_reliable_ner.nn.compiled import CompiledTagger
from tests.conftest import confidences, predictor_of, sample_examples, tiny_pipeline
from tests.features.test_words import vector_pipeline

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
    nlp = tiny_pipeline(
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
    network = ner.predictor.network
    network.second_phase = True
    torch.manual_seed(seed)
    for weight in network.parameters():
        weight.data += 0.2 * torch.randn_like(weight)

    docs = [nlp.make_doc(text) for text in (test_texts[0], "", examples[0].text[:300], "東京\n")]
    for rounding, tolerance in ((True, 0.01), (False, 1e-4)):
        monkeypatch.setattr(matrices, "ROUNDING", rounding)
        ner.predictor = replace(ner.predictor, store=replace(ner.predictor.store))
        with pytest.warns(UserWarning, match="not been trained"):
            ours, reference = ner.run(docs), ner.run(docs, trace=True)
        np.testing.assert_allclose(ours.scores, reference.scores, atol=tolerance)
        assert ours.attended.levels.keys() == reference.attended.levels.keys()
        for level, (support, weights) in reference.attended.levels.items():
            np.testing.assert_equal(ours.attended.levels[level][0], support)
            np.testing.assert_allclose(ours.attended.levels[level][1], weights, atol=tolerance)


def test_the_compiled_path_has_its_own_copy_of_every_weight(trained):
    predictor, windows = predictor_of(trained), tuple(map(np.array, ([0], [3], [0, 3])))
    words = predictor.words.features(predictor.words.look_up(["the", "Mayor", "said"]))
    compiled = CompiledTagger(predictor.network)
    before = compiled.describe(words, np.arange(3), windows)
    for weight in predictor.network.parameters():
        weight.data.add_(1)
    np.testing.assert_array_equal(compiled.describe(words, np.arange(3), windows), before)


@pytest.mark.parametrize("vote", [0.0, 1.0])
def test_stored_states_are_those_of_the_torch_modules(trained, monkeypatch, vote):
    store = predictor_of(trained).store
    store.network.settings = store.network.settings.changed(corpus_vote=vote)
    ours = store.with_network(store.network, store.words).states(np.arange(50))
    monkeypatch.setattr("spacy_reliable_ner.evidence.store.runs_compiled", lambda _: False)
    reference = store.with_network(store.network, store.words).states(np.arange(50))
    assert ours.shape[1] == (store.network.output.out_features if vote else 12)
    np.testing.assert_allclose(ours, reference, atol=2e-3)


@pytest.mark.parametrize("rounding", [False, True])
@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 33, 50), (13, 700, 16), (0, 4, 4)])
def test_a_product_is_near_the_exact_one_and_alike_in_any_batch(monkeypatch, rounding, shape):
    monkeypatch.setattr(matrices, "ROUNDING", rounding)
    (rows, depth, columns), rng = shape, np.random.default_rng(0)
    x, weight, bias = (rng.normal(size=s) for s in ((rows, depth), (depth, columns), columns))
    x[:1], weight[:, 0], x[2:3] = 1e4, -3, 0  # the largest sum that integers must hold
    layer = matrices.Affine(torch.tensor(weight), torch.tensor(bias))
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
    monkeypatch.setattr("spacy_reliable_ner.inference.cache.CACHED_WORDS", size)
    ner.predictor = replace(ner.predictor)
    for text, scores in zip(texts, expected, strict=True):
        np.testing.assert_array_equal(ner.run([trained.make_doc(text)]).scores, scores)
        (cache,) = ner.predictor._tuned._idle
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
