"""Gold tags against spaCy's own alignment."""

import random

import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_reliable_ner.core.training.gold import read_gold
from spacy_reliable_ner.core.training.reports import count_entities

vocab = spacy.blank("en").vocab
NAMES = ["O", "B-X", "I-X", "L-X", "U-X", "B-Y", "I-Y", "L-Y", "U-Y", None]


def gold(predicted, reference, joining=True):
    """The tags, and the numbers of misaligned and of divided entities."""
    result = read_gold([Example(predicted, reference)], "exact", None)
    gaps = result.tokens.gaps(joining=joining)
    tags = result.tags(["X", "Y"], gaps, 1)[0]
    return [NAMES[tag] for tag in tags], count_entities(result, gaps, 1)[1:3].tolist()


def cut(text, rng):
    cuts = [0, *sorted(rng.sample(range(1, len(text)), 11)), len(text)]
    words = [text[a:b] for a, b in zip(cuts, cuts[1:], strict=False)]
    return Doc(vocab, words, spaces=[False] * len(words))


@pytest.mark.parametrize("seed", range(40))
def test_known_tags_agree_with_spacy(seed):
    rng = random.Random(seed)
    reference = cut("abcdefghijklmnop", rng)
    predicted = reference.copy() if seed % 2 else cut(reference.text, rng)
    edges = sorted(rng.sample(range(13), 6))
    spans = [Span(reference, *edges[n : n + 2], rng.choice("XY")) for n in (0, 2, 4)]
    reference.set_ents(spans[:2], missing=spans[2:])
    ours, result = gold(predicted, reference)
    theirs = Example(predicted, reference).get_aligned_ner()
    lost = [s for s in spans[:2] if predicted.char_span(s.start_char, s.end_char) is None]
    assert result == [len(lost), 0]
    for token, our_tag, their_tag in zip(predicted, ours, theirs, strict=True):
        # spaCy calls a token O when only a part of it is unknown or in a lost entity.
        end = token.idx + len(token)
        if any(token.idx < s.end_char and s.start_char < end for s in [*lost, spans[2]]):
            assert our_tag is None
        else:
            assert our_tag == (their_tag or "O")


def test_only_a_given_boundary_divides_an_entity():
    words = ["Ask", "Wham", "!", "Records", ".", "Now"]
    reference = Doc(vocab, words, ents=["O", "B-X", "I-X", "I-X", "O", "O"])
    assert gold(Doc(vocab, words), reference) == (["O", "B-X", "I-X", "L-X", "O", "O"], [0, 0])
    divided = ["O", None, None, None, "O", "O"], [0, 1]
    assert gold(Doc(vocab, words, sent_starts=[1, 0, 0, 1, 0, 1]), reference) == divided
    assert gold(Doc(vocab, words), reference, joining=False) == divided


@pytest.mark.parametrize(
    ("labels", "message"), [("X", "a list of labels"), (["Y"], "entities of X")]
)
def test_bad_annotated_labels(labels, message):
    reference = Doc(vocab, ["a"], ents=["B-X"], user_data={"annotated_labels": labels})
    with pytest.raises(ValueError, match=message):
        gold(Doc(vocab, ["a"]), reference)


@pytest.mark.parametrize("outer", ["X", "Y"])
def test_of_a_spans_two_labels_the_entitys_is_the_outer(outer):
    reference = Doc(vocab, ["a"], ents=[f"B-{outer}"])
    reference.spans["sc"] = [Span(reference, 0, 1, label) for label in "XY"]
    result = read_gold([Example(Doc(vocab, ["a"]), reference)], "exact", "sc")
    assert [result.names[n] for n in result.spans.labels[result.spans.layers == 0]] == [outer]


def test_different_texts_are_refused():
    with pytest.raises(ValueError, match="different texts"):
        gold(Doc(vocab, ["one"]), Doc(vocab, ["three"]))
