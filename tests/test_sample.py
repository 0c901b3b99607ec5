"""The sample corpus has the size, labels and recurring names that assets/README.md describes."""

import json
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
import spacy

ASSETS = Path(__file__).parents[1] / "assets"
SPLITS = ("train", "dev", "test")
LABELS = ("PER", "ORG", "LOC")
GENRES = {"news", "business", "sport", "culture", "science", "travel", "forum"}


@pytest.fixture(scope="module")
def nlp():
    return spacy.blank("en")


@pytest.fixture(scope="module")
def sample():
    files = {split: ASSETS / "sample" / f"{split}.jsonl" for split in SPLITS}
    return {
        split: [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        for split, path in files.items()
    }


@pytest.fixture(scope="module")
def articles(sample):
    return [article for split in SPLITS for article in sample[split]]


def mentions(article):
    return [(article["text"][s["start"] : s["end"]], s["label"]) for s in article["spans"]]


def articles_per_name(articles):
    return Counter(name for article in articles for name in dict(mentions(article)))


@pytest.mark.parametrize("split", SPLITS)
def test_readme_gives_the_true_counts(sample, nlp, split):
    articles = sample[split]
    labels = Counter(label for article in articles for _, label in mentions(article))
    assert set(labels) == set(LABELS)
    assert {article["genre"] for article in articles} == GENRES
    tokens = sum(len(nlp(article["text"])) for article in articles)
    counts = [len(articles), tokens, *(labels[label] for label in LABELS)]
    row = f"| `{split}.jsonl` | " + " | ".join(f"{count:,}" for count in counts) + " |"
    assert row in (ASSETS / "README.md").read_text(encoding="utf-8")


def test_size(articles, nlp):
    assert len(articles) >= 110
    assert sum(len(nlp(article["text"])) for article in articles) >= 15_000


def test_articles_share_no_id_and_no_passage(articles):
    assert len({article["id"] for article in articles}) == len(articles)
    passages = Counter()
    for article in articles:
        words = article["text"].split()
        passages.update({tuple(words[i : i + 10]) for i in range(len(words) - 9)})
    assert [passage for passage, count in passages.items() if count > 1] == []


def test_spans_align_with_tokens(articles, nlp):
    for article in articles:
        doc = nlp(article["text"])
        for span in article["spans"]:
            assert doc.char_span(span["start"], span["end"]) is not None, (article["id"], span)


def test_spans_are_ordered_and_do_not_overlap(articles):
    for article in articles:
        for first, second in pairwise(article["spans"]):
            assert first["start"] < first["end"] <= second["start"], article["id"]


def test_spans_hold_the_name_alone(articles):
    extra = re.compile(r"^(the|mr|mrs|ms|miss|dr|professor|mayor) |'s\b|^\s|\s$", re.IGNORECASE)
    assert [name for name in articles_per_name(articles) if extra.search(name)] == []


def test_every_occurrence_of_an_articles_names_is_labelled(articles):
    for article in articles:
        for name, _ in mentions(article):
            for match in re.finditer(rf"\b{re.escape(name)}\b", article["text"]):
                assert any(
                    span["start"] <= match.start() and match.end() <= span["end"]
                    for span in article["spans"]
                ), (article["id"], name)


@pytest.mark.parametrize("split", SPLITS)
def test_names_recur_within_articles(sample, split):
    def repeats_a_name(article):
        words = Counter(word for name, _ in mentions(article) for word in name.split())
        return any(count > 1 and word.istitle() for word, count in words.items())

    assert sum(map(repeats_a_name, sample[split])) >= 0.9 * len(sample[split])


def test_names_recur_across_articles(articles):
    assert sum(count > 1 for count in articles_per_name(articles).values()) >= 100


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("Varnholt", {"PER", "ORG", "LOC"}),
        ("Hallowfen", {"PER", "ORG", "LOC"}),
        ("Tolvey", {"PER", "ORG"}),
        ("Harnwick", {"ORG", "LOC"}),
        ("Zennock", {"ORG", "LOC"}),
    ],
)
def test_ambiguous_names(articles, name, labels):
    found = {label for article in articles for text, label in mentions(article) if text == name}
    assert found == labels


@pytest.mark.parametrize("split", ["dev", "test"])
def test_about_half_of_the_held_out_mentions_are_unseen(sample, split):
    seen = articles_per_name(sample["train"])
    names = [name for article in sample[split] for name, _ in mentions(article)]
    assert 0.4 <= sum(name not in seen for name in names) / len(names) <= 0.6


def test_unseen_names_recur_across_test_articles(sample):
    seen = articles_per_name(sample["train"])
    counts = articles_per_name(sample["test"])
    assert sum(count > 1 and name not in seen for name, count in counts.items()) >= 3
