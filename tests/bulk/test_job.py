"""Whole jobs with a trained tagger, against the same pipeline used directly."""

import json
from contextlib import nullcontext
from unittest.mock import patch

import pytest
import spacy
from spacy.tokens import DocBin, Span
from spacy.training import Example

from tests.bulk.support import (
    read_rows,
    sample_rows,
    save_ruler,
    stop_in_write,
    tag,
    to_lines,
    write_rows,
)
from tests.conftest import attending_pipeline, fit

pytestmark = pytest.mark.corpus_attention

TWO_PASSES = ["--collection", "--evidence", "--chunk-size", 1500]


@pytest.fixture
def source(tmp_path):
    return write_rows(tmp_path / "in.jsonl", sample_rows())


def tag_directly(model, collection):
    nlp = spacy.load(model)

    def docs():
        for row in sample_rows():
            doc = nlp.make_doc(row["text"])
            doc.user_data["id"] = row["id"]
            yield doc

    untagged = nlp.pipe(docs(), disable=["reliable_ner"])
    with nlp.get_pipe("reliable_ner").use_corpus(untagged) if collection else nullcontext():
        return list(nlp.pipe(docs()))


def evidence_weights(rows):
    keys = ("token_start", "level", "doc_id", "text", "start", "end")
    return {tuple(row[key] for key in keys): row["weight"] for row in rows}


@pytest.mark.parametrize("collection", [False, True])
def test_rows_hold_what_the_pipeline_gives_in_python(trained_path, source, tmp_path, collection):
    tag(trained_path, source, tmp_path / "out.jsonl", *TWO_PASSES[not collection :])
    rows = read_rows(tmp_path / "out.jsonl")
    cited = set()
    for row, doc in zip(rows, tag_directly(trained_path, collection), strict=True):
        for written, entity in zip(row["ents"], doc.ents, strict=True):
            assert row["text"][written["start"] : written["end"]] == written["text"] == entity.text
            assert written["label"] == entity.label_
            assert written["confidence"] == pytest.approx(entity._.ner_confidence, abs=1e-4)
            evidence = written["supporting_sentences"]
            expected = evidence_weights(entity._.supporting_sentences)
            assert evidence_weights(evidence) == pytest.approx(expected, abs=1e-4)
            cited |= {item["doc_id"] for item in evidence if item["level"] == "corpus"}
    assert any(row["ents"] for row in rows)
    assert bool(cited & {row["id"] for row in rows}) == collection


def test_processes_pipes_and_resuming_give_the_same_bytes(trained_path, source, tmp_path):
    output = tmp_path / "out.jsonl"
    job = [trained_path, source, output, *TWO_PASSES]
    piped = tag(trained_path, "-", "-", *TWO_PASSES, stdin=to_lines(sample_rows())).stdout_bytes
    assert stop_in_write(2, *job)
    with patch("spacy_reliable_ner.bulk.job.IndexTask", None):  # The saved index is used.
        report = tag(*job, "--n-process", 2).stderr
    assert "Resuming" in report
    assert output.read_bytes() == piped


def test_a_docbin_carries_confidence_and_only_the_evidence_asked_for(
    trained_path, source, tmp_path
):
    def entities(name):
        docs = DocBin().from_disk(tmp_path / name).get_docs(spacy.blank("en").vocab)
        return [entity for doc in docs for entity in doc.ents]

    tag(trained_path, source, tmp_path / "with.spacy", "--evidence")
    tag(trained_path, tmp_path / "with.spacy", tmp_path / "without.spacy")
    rows = list(map(json.loads, tag(trained_path, source, "-").stdout.splitlines()))
    written = [entity for row in rows for entity in row["ents"]]
    assert all(list(e) == ["start", "end", "label", "text", "confidence"] for e in written)
    for name, has_evidence in (("with.spacy", True), ("without.spacy", False)):
        found = entities(name)
        assert [e._.ner_confidence for e in found] == [e["confidence"] for e in written]
        assert any(e._.supporting_sentences for e in found) == has_evidence

    tag(save_ruler(tmp_path), tmp_path / "with.spacy", tmp_path / "ruled.spacy")
    docs = DocBin().from_disk(tmp_path / "ruled.spacy").get_docs(spacy.blank("en").vocab)
    assert [list(doc.user_data) for doc in docs] == [["id"]] * len(rows)


@pytest.mark.filterwarnings("ignore:All or nearly all training Docs")
def test_nested_spans_are_written_with_their_confidence(tmp_path):
    nlp = attending_pipeline(spans_key="names")
    examples = []
    for town in ["Orle", "Tarn", "Askerby", "Zennock"] * 2:
        gold = nlp.make_doc(f"She joined the {town} City Council today .")
        gold.spans["names"] = [Span(gold, 3, 6, "ORG"), Span(gold, 3, 4, "LOC")]
        examples.append(Example(nlp.make_doc(gold.text), gold))
    fit(nlp, examples, 25).to_disk(model := tmp_path / "model")
    text = examples[0].text
    doc = nlp(text)
    confidence = {span.label_: span._.ner_confidence for span in doc.spans["names"]}
    expected = [
        ["Orle City Council", "ORG", pytest.approx(confidence["ORG"], abs=1e-4)],
        ["Orle", "LOC", pytest.approx(confidence["LOC"], abs=1e-4)],
    ]

    result = tag(model, "-", "-", stdin=text)
    assert "Entities: 2." in result.stderr
    ents = json.loads(result.stdout)["ents"]
    assert [[ent[key] for key in ("text", "label", "confidence")] for ent in ents] == expected
    spans = json.loads(tag(model, "-", "-", "--to", "prodigy", stdin=text).stdout)["spans"]
    assert [[text[s["start"] : s["end"]], s["label"], s["score"]] for s in spans] == expected
    tag(model, "-", tmp_path / "out.spacy", stdin=text)
    [doc] = DocBin().from_disk(tmp_path / "out.spacy").get_docs(spacy.blank("en").vocab)
    found = [[span.text, span.label_, span._.ner_confidence] for span in doc.spans["names"]]
    assert sorted(found, reverse=True) == expected


def test_tagging_leaves_no_strings_behind(trained_path, source, tmp_path):
    nlp = spacy.load(trained_path)
    before = len(nlp.vocab.strings)
    with patch("spacy.load", return_value=nlp):
        assert tag(trained_path, source, tmp_path / "out.jsonl", *TWO_PASSES).exit_code == 0
    assert len(nlp.vocab.strings) == before


def test_a_sentence_of_a_row_with_no_id_is_credited_to_its_line(trained_path, tmp_path):
    texts = [row["text"] for row in sample_rows()[:4]]
    source = write_rows(tmp_path / "in.jsonl", [{"text": text} for text in texts])
    rows = list(map(json.loads, tag(trained_path, source, "-", *TWO_PASSES).stdout.splitlines()))
    lines = {f"{source}, line {number}": text for number, text in enumerate(texts, 1)}
    cited = [s for row in rows for ent in row["ents"] for s in ent["supporting_sentences"]]
    cited = [sentence for sentence in cited if sentence["doc_id"] in lines]
    assert {sentence["level"] for sentence in cited} == {"document", "corpus"}
    assert all(sentence["text"] in lines[sentence["doc_id"]] for sentence in cited)
    assert all(list(row) == ["text", "ents"] for row in rows)
