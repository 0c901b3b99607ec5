import random

import spacy
from spacy.tokens import Span

from spacy_reliable_ner.training.gold import read_gold
from spacy_reliable_ner.training.name_swaps import NameSwaps
from tests.conftest import marked

NLP = spacy.blank("en")


def readings(examples, spans_key=None):
    random.seed(0)
    swaps, gold = NameSwaps(), read_gold(examples, "exact", spans_key)
    shown = (swaps.swapped(gold) for _ in range(200))
    return {" ".join(tokens.words[n] for n in tokens.word_ids) for tokens in shown}


def test_a_name_becomes_one_of_its_label_and_length_alike_throughout_its_doc():
    texts = "[Al P] met [Al P] in [Ur L] .", "[Bo P] and [Cy Ng P]"
    assert readings([marked(NLP, text) for text in texts]) == {
        f"{first} met {first} in Ur . {second} and Cy Ng"
        for first in ("Al", "Bo")
        for second in ("Al", "Bo")
    }


def test_nested_names_stay():
    examples = [marked(NLP, text) for text in ("Ur Bank", "Big Co", "Oz")]
    for example, labels in zip(examples, ("OL", "O", "L"), strict=True):
        doc = example.reference
        doc.spans["sc"] = [Span(doc, 0, len(doc) - n, label) for n, label in enumerate(labels)]
    assert readings(examples, "sc") == {"Ur Bank Big Co Oz"}
