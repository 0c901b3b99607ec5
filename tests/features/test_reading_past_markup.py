"""What the network is given of a Doc with markup, in tagging and in training."""

import random

import pytest
import spacy
from spacy.tokens import Doc
from spacy.training import Example

from spacy_reliable_ner.core.text.tokens import flatten
from spacy_reliable_ner.core.training.gold import read_gold
from spacy_reliable_ner.tokenizing import blank_pipeline

OURS, SPACYS = blank_pipeline("en"), spacy.blank("en")


def test_offsets_are_those_of_the_text():
    text = "<p>**An\xadna** met</p><p>[Bo](x.html)[1]."
    tokens = flatten([OURS("a"), OURS("<br>"), OURS(text)])
    assert [tokens.words[n] for n in tokens.word_ids] == ["a", "Anna", "met", "Bo", "."]
    places = zip(tokens.char_starts[1:], tokens.char_ends[1:], strict=True)
    assert [text[start:end] for start, end in places] == ["An\xadna", "met", "Bo", "."]
    assert tokens.guessed.tolist()[2:] == [False, True, False]


@pytest.mark.parametrize("seed", range(20))
def test_gold_names_reach_the_tokens_whatever_the_reference_made_of_the_markup(seed):
    rng, words, ents = random.Random(seed), [], []
    marks = [("**", "**"), ("<b>", "</b>"), ("[", "](x.html)"), ("\u200b", "[12]"), ("", "")]
    names = rng.choices(["Anna", "Stra\xadße", "Caf&eacute;"], k=5)
    for name in names:
        before, after = rng.choice(marks)
        parts = rng.choice(
            [[before + name + after], [before, name, after], [*before, name, *after]]
        )
        words += [*filter(None, parts), " ", "and", " "]
        ents += ["B-PER" if name in part else "O" for part in parts if part] + ["O"] * 3
    words, ents = [*words, "<i></i>"], [*ents, "O"]
    starts = [n in (0, len(words) - 1) for n in range(len(words))]
    reference = Doc(OURS.vocab, words, [False] * len(words), ents=ents, sent_starts=starts)
    text = rng.choice(["", "\n"]) + reference.text
    gold = read_gold([Example(OURS(text), reference)], "exact", None)
    starts, ends = gold.tokens.char_starts, gold.tokens.char_ends
    places = zip(starts[gold.spans.starts], ends[gold.spans.ends - 1], strict=True)
    assert [text[start:end] for start, end in places] == names
    assert gold.fits.all()


def test_a_name_that_another_tokenizer_leaves_stuck_to_markup_does_not_fit():
    reference = OURS("**Anna** saw [Bo](x.html)")
    reference.ents = [reference.char_span(2, 6, "PER"), reference.char_span(14, 16, "PER")]
    predicted = SPACYS(reference.text)
    predicted = Doc(
        OURS.vocab, [t.text for t in predicted], [t.whitespace_ == " " for t in predicted]
    )
    assert read_gold([Example(predicted, reference)], "exact", None).fits.tolist() == [True, False]
