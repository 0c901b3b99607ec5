"""Flattening, sentences and windows."""

import itertools
import random
import textwrap

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc

from spacy_reliable_ner.core.text.tokens import flatten
from spacy_reliable_ner.core.text.windows import make_windows

nlp = spacy.blank("en")


def sentences(docs):
    tokens = flatten(docs)
    return [
        tokens.texts[tokens.doc_of[a]][tokens.char_starts[a] : tokens.char_ends[b - 1]]
        for a, b in itertools.pairwise(tokens.sentence_starts)
    ]


@pytest.mark.parametrize(
    "expected",
    [
        ["It rained.", "Then it stopped!", "why?"],
        ['She said "go."', '"No," he said.'],
        ["Ask J . Tolvey about it."],
        ["Really?!", "(Yes.)", "Good"],
        ["A name may be hard\nwrapped."],
        ["Ask Sgt. Tolvey of FC. Harnwick.", "Tolvey knows."],
        ["It is on the BBC.", "The rest is not."],
        ["It is on the BBC.", "so what?"],
        ["See Newsfeed.Com for it."],
        ["The Avenue Rius. Taulet is shut .", "It was wet .", "It is dry"],
        ["The Avenue Rius.", "Taulet is shut.", "It was wet .", "It is dry"],
    ],
)
def test_splitter(expected):
    assert sentences([nlp(" ".join(expected))]) == expected


def test_blank_line_ends_a_sentence():
    assert sentences([nlp("Headline\n\nThe story")]) == ["Headline", "The story"]


def test_short_lines_are_sentences():
    lines = [
        "Thanks,",
        "Ilsa",
        "Tolvey, the plans that you asked about are now with Anika\nStrellow",
    ]
    assert sentences([nlp("\n".join(lines))]) == lines
    assert sentences([nlp("\r\n  ".join(lines))]) == lines


@pytest.mark.parametrize("width", [12, 35, 72, 200])
def test_hard_wrapping_ends_no_sentence(width):
    rng = random.Random(width)
    words = ["x" * rng.randrange(1, 12) for _ in range(300)]
    text = textwrap.fill(" ".join(words), width)
    assert sentences([nlp(text)]) == [text]


def test_given_sentences_win_even_from_a_whitespace_token():
    doc = Doc(nlp.vocab, ["a", ".", "b", "\n", "c"], sent_starts=[True, False, False, True, False])
    assert sentences([doc]) == ["a . b", "c"]


@pytest.mark.parametrize("seed", range(20))
def test_docs_flatten_as_they_do_alone(seed):
    rng = random.Random(seed)
    pieces = ["A", ".", '"', ")", "word", " ", "\n\n", "é🙂", " ", "!", " FC. Word ", " . ", "\n"]
    pieces.append(" long" * 12)
    docs = [nlp("".join(rng.choices(pieces, k=rng.randrange(9)))) for _ in range(8)]
    tokens = flatten(docs)
    assert tokens.texts == [doc.text for doc in docs]
    visible = [token.text for doc in docs for token in doc if not token.is_space]
    assert [tokens.words[n] for n in tokens.word_ids] == visible
    assert sentences(docs) == [sentence for doc in docs for sentence in sentences([doc])]


@pytest.mark.parametrize("seed", range(10))
def test_windows_cover_every_token_within_its_sentence(seed):
    rng = np.random.default_rng(seed)
    starts, limit = np.cumsum([0, *rng.integers(1, 300, size=10)]), int(rng.integers(8, 90))
    windows = make_windows(starts, limit)
    assert (np.diff(windows.own) > 0).all() and set(starts) <= set(windows.own)
    assert (windows.ends - windows.starts).max() <= limit
    assert (windows.starts <= windows.own[:-1]).all() and (windows.ends >= windows.own[1:]).all()
    edges = np.searchsorted(starts, [windows.starts, windows.ends - 1], side="right")
    assert (edges[0] == edges[1]).all()
