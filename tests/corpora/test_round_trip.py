"""Random corpora, written by simple independent writers, must come back unchanged."""

import csv
import io
import json
import random
from contextlib import suppress

import pytest

from spacy_reliable_ner.errors import InputError

WORDS = ["Mira", "Oské", "the", "of", "won", "#go", "#", ",", '"', "'", ";", "-", "O", "B-52", "1"]
WORDS += ["3,5", "🎉", "東京", "[", "{", "=", "_", "token", "tag", "NA", "|"]
LABELS = ["PER", "LOC", "creative-work", "WORK_OF_ART"]
# The prefixes for a single token, and for a first, middle and last one.
SCHEMES = {"IOB1": "IIII", "IOB2": "BBII", "BIOES": "SBIE", "BILOU": "UBIL"}


def random_corpus(rng):
    """Documents of sentences of (words, label or None)."""

    def chunk():
        return rng.choices(WORDS, k=rng.randint(1, 3)), rng.choice([None, None, *LABELS])

    def sentence():
        return [chunk() for _ in range(rng.randint(1, 5))]

    return [[sentence() for _ in range(rng.randint(1, 3))] for _ in range(rng.randint(2, 4))]


def tagged(sentence, scheme):
    previous = None
    for words, label in sentence:
        single, first, middle, last = SCHEMES[scheme]
        if scheme == "IOB1" and label == previous:
            single = first = "B"
        prefixes = [single] if len(words) == 1 else [first, *middle * (len(words) - 2), last]
        for word, prefix in zip(words, prefixes, strict=True):
            yield word, f"{prefix}-{label}" if label else "O"
        previous = label


def write_columns(corpus, scheme, rng):
    row = rng.choice(["{1} {2}", "{1}\t{2}", "{1} NN I-NP {2}", "{0}\t{1}\t{2}\t-"])
    marker = rng.choice(["-DOCSTART- -X- O O\n", "# newdoc id = d"])
    lines = []
    for document in corpus:
        lines.append(marker)
        for sentence in document:
            lines += [row.format(i, *pair) for i, pair in enumerate(tagged(sentence, scheme), 1)]
            lines.append("")
    return "\n".join(lines)


def write_csv(corpus, scheme, rng):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=rng.choice(",;\t"), quoting=rng.choice([0, 1]))
    writer.writerow(["doc_id", "sentence_id", "word", "tag"])
    for d, document in enumerate(corpus):
        for s, sentence in enumerate(document):
            writer.writerows([d, s, *pair] for pair in tagged(sentence, scheme))
    return file.getvalue()


def write_token_lists(corpus, scheme, rng):
    records = []
    for d, document in enumerate(corpus):
        for sentence in document:
            words, tags = zip(*tagged(sentence, scheme), strict=True)
            records.append({"document_id": d, "tokens": words, "ner_tags": tags})
    return json.dumps(records, indent=rng.choice([None, 1]), ensure_ascii=rng.random() < 0.5)


WRITERS = [write_columns, write_csv, write_token_lists]


def entities_of(corpus):
    chunks = (chunk for document in corpus for sentence in document for chunk in sentence)
    return [(" ".join(words), label) for words, label in chunks if label]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("write", WRITERS)
def test_token_formats(read, write, scheme):
    for seed in range(25):
        rng = random.Random(seed)
        corpus = random_corpus(rng)
        result = read(write(corpus, scheme, rng).encode(rng.choice(["utf-8", "utf-16"])))
        sentences = [[[w for words, _ in s for w in words] for s in doc] for doc in corpus]
        assert result.sentences == sentences, seed
        assert (result.entities, result.changes) == (entities_of(corpus), []), seed


def write_offsets(corpus, length=len):
    records = []
    for document in corpus:
        text, spans = "", []
        for words, label in (chunk for sentence in document for chunk in sentence):
            name = " ".join(words)
            if label:
                place = {"start": length(text), "end": length(text + name)}
                spans.append({**place, "text": name, "labels": [label]})
            text += name + " "
        records.append({"text": text, "label": spans})
    return records


@pytest.mark.parametrize("length", [len, lambda text: len(text.encode("utf-16-le")) // 2])
def test_offsets(read, length):
    for seed in range(25):
        corpus = random_corpus(random.Random(seed))
        records = write_offsets(corpus, length)
        result = read(records)
        assert [doc.text for doc in result.docs] == [record["text"] for record in records], seed
        assert result.entities == entities_of(corpus), seed


@pytest.mark.parametrize("write", [*WRITERS, lambda corpus, *_: json.dumps(write_offsets(corpus))])
def test_a_damaged_file_is_read_or_refused_but_never_crashes(read, write):
    readable = 0
    for seed in range(100):
        rng = random.Random(seed)
        text = write(random_corpus(rng), "IOB2", rng)
        start = rng.randrange(len(text))
        patch = rng.choice(["", "\n", "\t", " ", ",", '"', "0", "-", "null", "[]"])
        with suppress(InputError):
            readable += bool(read(text[:start] + patch + text[start + rng.randint(0, 3) :]).docs)
    assert 0 < readable < 100
