import json

import pytest
import spacy
from spacy.tokens import DocBin

from spacy_reliable_ner.annotating import select, selection
from spacy_reliable_ner.corpora import read_corpus
from spacy_reliable_ner.corpora.batches import EXPORT_FORMATS
from spacy_reliable_ner.errors import InputError
from tests.conftest import ROOT, read_sample
from tests.release.support import run
from tests.teaching.conftest import save_bert

POOL = ROOT / "assets" / "sample" / "test.jsonl"
DULL = "It was the end of the day, and there was not much to do."


def test_passages_are_distinct_parts_of_the_text_with_its_predictions(trained, test_texts):
    tagged = list(trained.pipe(test_texts))
    chosen = select(trained, test_texts, 15)
    assert len({doc.text for doc in chosen}) == 15
    for doc in chosen:
        start = doc.user_data["offset"]
        whole = tagged[int(doc.user_data["source"]) - 1].char_span(start, start + len(doc.text))
        assert whole.text == doc.text == doc.text.strip()
        assert [
            (e.text, e.label_, pytest.approx(e._.ner_confidence, abs=1e-4)) for e in whole.ents
        ] == [(e.text, e.label_, e._.ner_confidence) for e in doc.ents]


def test_the_chosen_have_far_more_than_their_share_of_the_errors(trained):
    rows, wrong = read_sample("dev") + read_sample("test"), set()
    texts = [row["text"] for row in rows]
    for number, (row, doc) in enumerate(zip(rows, trained.pipe(texts), strict=True), 1):
        gold = {tuple(span.values()) for span in row["spans"]}
        found = {(e.start_char, e.end_char, e.label_) for e in doc.ents}
        wrong |= {(str(number), start) for start, *_ in gold ^ found}
    chosen = select(trained, texts, 30)
    hit = sum(
        (doc.user_data["source"], doc.user_data["offset"] + token.idx) in wrong
        for doc in chosen
        for token in doc
    )
    share = sum(len(doc.text) for doc in chosen) / sum(map(len, texts))
    assert hit / len(wrong) > 2 * share


def test_a_near_miss_counts_without_a_prediction(trained):
    ner = trained.get_pipe("reliable_ner")
    texts = [
        f"They saw {word} there." for word in ["zennock", "brask", "quillon", "vey", "Rain", "Help"]
    ]
    docs = [trained.make_doc(text) for text in [DULL, *texts]]
    doubts = {
        doc.text: sum(p for _, p in spans)
        for doc, spans in zip(docs, ner.candidates(docs, 1e-3), strict=True)
        if not trained(doc.text).ents
    }
    assert len(doubts) > 2
    [chosen] = select(trained, list(doubts), 1)
    assert chosen.text == max(doubts, key=doubts.get) != DULL


def test_many_copies_of_one_doubt_crowd_out_nothing(trained, test_texts, monkeypatch):
    monkeypatch.setattr(selection, "_CHUNK_CHARACTERS", 2000)
    best = select(trained, test_texts[:6], 1)[0].text
    flood = (f"{best} ({number})" for number in range(150))
    chosen = select(trained, [*flood, *test_texts[:6]], 5)
    assert 1 <= sum(doc.text.startswith(best) for doc in chosen) <= 2


def test_the_vocabulary_does_not_grow_with_the_stream(trained):
    before = len(trained.vocab.strings)
    assert len(select(trained, (f"See Zork{number} now." for number in range(300)), 1)) == 1
    assert len(trained.vocab.strings) < before + 20


def test_excluded_text_is_known_however_it_is_written(trained, test_texts):
    first = select(trained, test_texts, 10)
    blank = spacy.blank("xx")
    again = select(trained, test_texts, 500, exclude=[blank(d.text.upper()) for d in first])
    everything = {doc.text for doc in select(trained, test_texts, 500)}
    assert {doc.text for doc in again} == everything - {doc.text for doc in first}
    flattened = [blank(" ".join(text.split())) for text in test_texts[1:]]
    assert {d.user_data["source"] for d in select(trained, test_texts, 500, exclude=flattened)} == {
        "1"
    }


def test_text_with_no_sentences_is_cut(trained):
    texts = ["", " \n", " ".join(f"word{n}" for n in range(400))]
    assert sorted(map(len, select(trained, texts))) == [40, 120, 120, 120]


@pytest.mark.parametrize("tool", EXPORT_FORMATS)
def test_predictions_come_back_only_when_accepted(
    trained, trained_path, test_texts, tmp_path, tool
):
    output = tmp_path / ("batch" if tool == "brat" else "batch.json")
    run("select", trained_path, POOL, output, "--n", 4, "--to", tool)
    with pytest.raises(InputError, match="accept-predictions|no annotat|nobody"):
        read_corpus(output, "en")
    docs = read_corpus(output, "en", accept_predictions=True)
    assert [d.to_json()["ents"] for d in docs] == [
        d.to_json()["ents"] for d in select(trained, test_texts, 4)
    ]
    assert docs[0].user_data["source"] in {row["id"] for row in read_sample("test")}


def test_a_hugging_face_tagger_suggests_the_first_batch(tmp_path):
    model = save_bert(tmp_path / "bert", {"Ada": "B-PER"})
    (text := tmp_path / "text.txt").write_text("Ada left for Liège.\nThen Ada sang.\n", "cp1252")
    (first := tmp_path / "first.conll").write_text("Ada B-PER\nleft O\nfor O\nLiège O\n", "cp1252")
    options = "--exclude", first, "--encoding", "cp1252", "--input-format", "lines"
    run("select", model, text, batch := tmp_path / "batch.jsonl", *options)
    [row] = map(json.loads, batch.read_text("utf-8").splitlines())
    [span] = row["spans"]
    assert (row["text"], span["start"], span["label"]) == ("Then Ada sang.", 5, "PER")
    assert 0.5 < span["score"] <= 1


def test_untouched_rows_of_an_export_are_not_excluded_in_silence(trained_path, tmp_path):
    rows = read_sample("test")
    rows[1:] = [row | {"spans": []} for row in rows[1:]]
    (export := tmp_path / "export.jsonl").write_text("\n".join(map(json.dumps, rows)))
    arguments = "select", trained_path, POOL, tmp_path / "batch.jsonl", "--exclude", export
    with pytest.raises(InputError, match="--empty-documents drop"):
        run(*arguments)
    with pytest.raises(InputError, match="no text beyond --exclude"):
        run(*arguments, "--empty-documents", "keep")
    run(*arguments, "--empty-documents", "drop")
    batch = read_corpus(tmp_path / "batch.jsonl", "en", accept_predictions=True)
    assert {doc.user_data["source"] for doc in batch} == {row["id"] for row in rows[1:]}


def test_the_suffix_tells_the_format(trained_path, tmp_path):
    run("select", trained_path, POOL, first := tmp_path / "first.spacy", "--n", 3)
    run("select", trained_path, POOL, tmp_path / "next.jsonl", "--n", 3, "--exclude", first)
    rows = list(map(json.loads, (tmp_path / "next.jsonl").read_text("utf-8").splitlines()))
    taken = {doc.text for doc in DocBin().from_disk(first).get_docs(spacy.blank("en").vocab)}
    assert len(taken | {row["text"] for row in rows}) == 6
    assert all(0 < span["score"] <= 1 for row in rows for span in row["spans"])
    for output, options, message in [
        (tmp_path / "out.txt", [], "give --to"),
        (first, [], "overlaps the input"),
        (tmp_path / "out.json", ["--exclude", first], "no text beyond --exclude"),
    ]:
        with pytest.raises(InputError, match=message):
            run("select", trained_path, first, output, *options)
