import random

import pytest
import spacy
from spacy.tokens import Span

from spacy_reliable_ner.core.pipeline.name_groups import fullest_forms, name_group, parse_name
from tests.conftest import marked

NLP = spacy.blank("en")


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        (
            "[T. Okafor PER] , [Tobias Okafor PER] , Mr [Okafor PER] , [OKAFOR PER] , "
            "[Okafor's PER] , [Okafor, Tobias PER] , [tobias PER] , [Ann PER]",
            [0, 0, 0, 0, 0, 0, 0, 1],
        ),
        ("Mr. [Okafor PER] , [Mrs Okafor PER] , [Okafor PER] , [Mr Okafor PER]", [0, 1, 2, 0]),
        ("[Tobias Okafor PER] , Mrs [Okafor PER] , Mr [Okafor PER]", [0, 1, 0]),
        ("[Kim Okafor PER] , Mrs [Okafor PER] , Mr [Okafor PER]", [0, 1, 2]),
        (
            "[Tobias Okafor PER] , [Ada Okafor PER] , [Okafor PER] , [A. Okafor PER] , [Ada PER]",
            [0, 1, 2, 1, 1],
        ),
        (
            "[Zoë van der Berg PER] , [Van der Berg PER] , [Zoe PER] , [Jan van Dam PER]",
            [0, 0, 0, 1],
        ),
        ("[William Orr PER] , [Bill PER] , [Erica Lund PER] , [Eric PER]", [0, 0, 1, 2]),
        ("[John Orr Jr. PER] , [John Orr PER] , [John Orr, Jr. PER]", [0, 1, 0]),
        ("[the Bank of New York ORG] , [BNY ORG] , [B.N.Y. ORG] , [York ORG]", [0, 0, 0, 1]),
        ("[Acme Ltd ORG] , [ACME ORG] , [Acme LOC] , [- PER] , [. PER]", [0, 0, 1, 2, 3]),
    ],
)
def test_spellings_of_one_thing_share_a_group(text, groups):
    doc = marked(NLP, text).reference
    assert [entity._.name_group for entity in doc.ents] == groups


def test_groups_follow_the_entities_and_store_nothing():
    doc = NLP("Tobias Okafor met Okafor and Ada Okafor")
    full, bare, other = (Span(doc, *place, "PERSON") for place in ((0, 2), (3, 4), (5, 7)))
    doc.ents = [full, bare]
    assert [name_group(span) for span in (full, bare, other)] == [0, 0, None]
    doc.ents = [full, bare, other]
    assert [name_group(span) for span in (bare, full, other)] == [1, 0, 2]
    doc.ents, doc.spans["names"] = [], [bare, other]
    assert [name_group(span) for span in (bare, other, full)] == [0, 0, None]
    assert not doc.user_data


def test_a_mr_and_a_mrs_or_two_given_names_never_share_a_group():
    generator = random.Random(0)
    choices = (["", "Mr", "Mrs", "Dr"], ["", "T.", "Tobias", "Tessa", "Kim"], ["", "Orr", "Lund"])
    for _ in range(500):
        texts = [" ".join(map(generator.choice, choices)) for _ in range(6)]
        names = {text: parse_name(text, "PER") for text in texts}
        heads = fullest_forms(names.values())
        for head in heads.values():
            words = {w for text in texts if heads[names[text]] == head for w in text.split()}
            assert not {"Mr", "Mrs"} <= words and not {"Orr", "Lund"} <= words, texts
            assert len(words & {"Tobias", "Tessa", "Kim"}) < 2, texts
