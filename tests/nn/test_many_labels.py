"""Networks with many labels, which do without tables of labels by labels."""

import numpy as np
import pytest
import spacy
from scipy.special import softmax

from spacy_reliable_ner.core import sizes
from spacy_reliable_ner.core.evidence.ballots import LIKELIEST, ballots, tally
from spacy_reliable_ner.core.nn.tagger import Tagger
from spacy_reliable_ner.core.pipeline.migrations import hash_the_words
from spacy_reliable_ner.core.runtime.network import Network
from spacy_reliable_ner.core.sizes import Shape
from spacy_reliable_ner.core.training.shim import snapshot
from spacy_reliable_ner.core.training.torch_network import build_module
from tests.conftest import confidences, fit, marked, predictor_of, tiny_pipeline

VOTING = {"corpus_mentions": 8, "corpus_vote": 3.0}
TEXTS = ["We met Ax Bx today", "We met Cx Dx today"]


def pipeline(labels):
    """Two names touch in each text, and its words give their labels."""
    nlp, names = (
        tiny_pipeline(model=VOTING, name_dropout=0.0, leave_out=False),
        [chr(65 + n) for n in range(labels)],
    )
    pairs = zip(names[::2], names[1::2], strict=True)
    return nlp, [marked(nlp, f"We met [{a}x {a}] [{b}x {b}] today") for a, b in pairs]


def test_the_weights_grow_in_line_with_the_labels(trained):
    def size(labels):
        network = Tagger(predictor_of(trained).network.settings, Shape(labels, 0, 0, 2, True, True))
        return sum(each.numel() for each in network.parameters())

    assert size(60) - size(40) == size(40) - size(20)


def test_it_learns_and_keeps_its_results_through_saving_and_a_new_label(tmp_path):
    nlp, examples = pipeline(20)
    assert fit(nlp, examples, 25, drop=0.0).evaluate(examples)["ents_f"] == 1
    assert predictor_of(nlp).network.shape.lean
    nlp.to_disk(tmp_path)
    ner = (loaded := spacy.load(tmp_path)).get_pipe("reliable_ner")
    ner.add_label("NEW")
    assert confidences(loaded, TEXTS) == pytest.approx(confidences(nlp, TEXTS), abs=1e-4)
    with ner.use_corpus([nlp.make_doc("We met Zz today")]) as index:
        assert index.states.shape[1] == 2 * LIKELIEST
        assert "corpus" in ner.run([nlp.make_doc("Zz left")]).attended.levels


def test_a_network_that_grows_to_many_labels_keeps_its_table_and_results():
    nlp, examples = pipeline(18)
    before = confidences(fit(nlp, examples, 12, drop=0.0), TEXTS)
    for label in "XYZ":
        nlp.get_pipe("reliable_ner").add_label(label)
    assert before and confidences(nlp.from_bytes(nlp.to_bytes()), TEXTS) == pytest.approx(
        before, abs=1e-4
    )


def test_an_earlier_network_with_many_labels_keeps_its_table(trained, monkeypatch):
    settings = predictor_of(trained).network.settings
    with monkeypatch.context() as patch:
        patch.setattr(sizes, "MANY_LABELS", 100)
        network = snapshot(Tagger(settings, Shape(30, 0, 0, 1, True, True))).to_dict()
    del network["shape"]["full_tables"]
    lexicon = {"forms": [], "taught_common": []}
    hash_the_words(
        {"predictor": {"network": network, "lexicon": lexicon}, "training": {"heads": {}}}
    )
    module = build_module(Network.from_dict(network, settings), Tagger, "cpu")
    assert module.crf.transitions.shape == (121, 121)


@pytest.mark.parametrize("full_tables", [False, True])
def test_a_tally_is_the_weighted_sum_of_each_voters_likeliest_labels(full_tables):
    rng, shape = np.random.default_rng(0), Shape(25, 0, 0, 2, True, False, full_tables=full_tables)
    probabilities = softmax(3 * rng.normal(size=(3, 4, 101, 2)), axis=2).astype("f")
    weights, expected = rng.random((3, 4)).astype("f"), np.zeros((3, 26, 2))
    for query, voter, layer in np.ndindex(3, 4, 2):
        shares = np.bincount((np.arange(101) + 3) // 4, probabilities[query, voter, :, layer])
        if not full_tables:
            shares[shares < np.sort(shares)[-LIKELIEST]] = 0
        expected[query, :, layer] += weights[query, voter] * shares
    cast = ballots(probabilities.reshape(12, -1), shape).reshape(3, 4, -1)
    np.testing.assert_allclose(tally(cast, weights, shape), expected, atol=1e-6)
