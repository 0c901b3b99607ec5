import random
from collections import Counter

import numpy
import pytest

from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.vectors import texts, training
from spacy_reliable_ner.vectors.formats import detect_format
from spacy_reliable_ner.vectors.training import Word2VecSettings, tokenize, train_vectors

DUMP = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">
<siteinfo><sitename>Test</sitename></siteinfo>
<page><title>Orle</title><ns>0</ns><id>1</id><revision><text>{{Infobox|size=3}}
'''Orle''' lies on the [[Vessen (river)|Vessen]].&lt;ref&gt;A book&lt;/ref&gt;
== History ==
* Founded early</text></revision></page>
<page><title>Orl</title><ns>0</ns><id>2</id><redirect title="Orle"/>
<revision><text>#REDIRECT [[Orle]]</text></revision></page>
<page><title>Talk:Orle</title><ns>1</ns><id>3</id><revision><text>Chatter</text></revision></page>
</mediawiki>"""


def read_words(folder, content, **options):
    path = folder / "corpus"
    path.write_bytes(content)
    return " ".join(texts.read_paragraphs(path, detect_format(path), **options)).split()


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Café noir\r\nà Liège".encode("utf-8-sig"), {}),
        ("Café noir\nà Liège\n".encode("utf-16"), {}),
        ("Café noir\rà Liège\r".encode("latin-1"), {"encoding": "latin-1"}),
        ('{"text": "Caf\\u00e9 noir"}\n\n{"text": "à\\nLiège"}'.encode("utf-8-sig"), {}),
        ('{"body": "Café noir à Liège"}'.encode(), {"text_key": "body"}),
    ],
)
def test_ordinary_variations_give_the_same_words(tmp_path, content, options):
    assert read_words(tmp_path, content, **options) == ["Café", "noir", "à", "Liège"]


def test_a_dump_gives_the_prose_of_its_articles(tmp_path):
    expected = ["Orle", "lies", "on", "the", "Vessen.", "History", "Founded", "early"]
    assert read_words(tmp_path, DUMP.encode()) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"fine\nfine\ncaf\xe9\n", "line 3, is not utf-8 text.*--encoding"),
        (b'{"text": "a"}\n{"text": \n', "line 2: is not valid JSON"),
        (b'{"text": "a"}\n{"body": "b"}\n', "line 2: .*--text-key"),
        (b'{"text": "a"}\n["b"]\n', "line 2: is not a JSON object"),
        (b'{"text": "\\ud83d"}\n', "line 1: holds the lone surrogate"),
        (DUMP[:-40].encode(), "not a whole MediaWiki XML dump"),
    ],
)
def test_a_broken_corpus_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_words(tmp_path, content)


@pytest.mark.parametrize("seed", range(20))
def test_long_lines_are_read_in_pieces_without_cutting_words(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(texts, "_PIECE_LENGTH", 16)
    draw = random.Random(seed)
    words = ["x" * draw.randint(1, 9) for _ in range(60)]
    text = "".join(draw.choice("     \n") + word for word in words)
    assert read_words(tmp_path, text.encode()) == words


def test_tokens_are_spacys_and_none_is_lost(monkeypatch):
    monkeypatch.setattr(training, "_MAX_LEXEMES", 0)
    short, *long = tokenize(["Don't  go, Mr. <b>Or\xadle</b>!", " ", "", "word " * 25_000], "en")
    assert short == ["Do", "n't", "go", ",", "Mr.", "Orle", "!"]
    assert [len(words) for words in long] == [10_000, 10_000, 5_000]


@pytest.mark.parametrize("skip_gram", [False, True])
def test_training_counts_truly_learns_topics_and_repeats(tmp_path, skip_gram):
    draw = random.Random(0)
    topics = [[f"{stem}{number}x" for number in range(40)] for stem in ("Sea", "land")]
    lines = [" ".join(draw.choices(topics[row % 2], k=10)) for row in range(1500)] + ["once"]
    settings = Word2VecSettings(dimensions=10, epochs=10, workers=1, skip_gram=skip_gram)
    table = train_vectors(lines, "xx", settings, tmp_path)

    assert table.counts == Counter(" ".join(lines[:-1]).split())
    unit = table.data / numpy.linalg.norm(table.data, axis=1, keepdims=True)
    nearest = (unit @ unit.T - 2 * numpy.eye(len(unit))).argmax(axis=1)
    assert [table.words[row][0] for row in nearest] == [word[0] for word in table.words]
    numpy.testing.assert_array_equal(
        train_vectors(lines, "xx", settings, tmp_path).data, table.data
    )
    assert list(tmp_path.iterdir()) == []
