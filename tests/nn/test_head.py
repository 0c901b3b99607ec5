import pytest
import spacy
import torch

from spacy_reliable_ner.core.decoding.tags import BEGIN, END, INSIDE, SINGLE
from spacy_reliable_ner.core.nn.head import TagScores
from spacy_reliable_ner.core.sizes import Shape
from spacy_reliable_ner.core.training import initialize
from tests.conftest import marked, predictor_of, tiny_pipeline


def test_a_tags_score_is_its_labels_its_places_and_a_quarter_of_its_own():
    head, state = TagScores(5, Shape(3, 0, 0, 2, False, False, shared_tags=True)), torch.randn(5)
    own, scores = head.weight.view(13, 2, 5), (head(state) - head.bias).view(13, 2)
    torch.testing.assert_close(scores[0], own[0] @ state)
    for label in range(3):
        for place in BEGIN, INSIDE, END, SINGLE:
            tag = 1 + 4 * label + place
            row = head.label[label, 0] + head.place[place] + own[tag] / 4
            torch.testing.assert_close(scores[tag], row @ state)


@pytest.mark.parametrize(
    "enough, wanted, shared", [(3, True, True), (2, True, False), (3, False, False)]
)
def test_only_a_corpus_with_few_names_to_a_label_shares(monkeypatch, enough, wanted, shared):
    monkeypatch.setattr(initialize, "ENOUGH_NAMES", enough)
    nlp = tiny_pipeline(spacy.blank("en"), model={"share_tags": wanted, "document_mentions": 0})
    nlp.initialize(lambda: [marked(nlp, "[Al A] , [Bo A] , [Cy A] and [Di B]")])
    assert predictor_of(nlp).network.shape.shared_tags == shared
