import random

import pytest
import spacy
from spacy.tokens import DocBin

from spacy_reliable_ner.corpora.corpus import read_annotations
from spacy_reliable_ner.corpora.options import ReadOptions
from spacy_reliable_ner.corpora.reader import create_reader
from spacy_reliable_ner.errors import InputError


def export(*runs):
    """doccano records, in runs of (has a name, count)."""
    kinds = [kind for kind, count in runs for _ in range(count)]
    return [
        {"id": n, "text": f"Then Mira left on day {n}.", "label": [[5, 9, "PER"]] * kind}
        for n, kind in enumerate(kinds)
    ]


STARTED = export((True, 8), (False, 24))


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([(True, 1), (False, 77)], "line 2: 77 of 78 documents .* 77 in a row .*ids 1 to 77"),
        ([(True, 30), (False, 10), (True, 30)], "line 31: 10 of 70 .*ids 30 to 39"),
        ([(True, 1), (False, 2)] * 10, "20 of 30"),
    ],
)
def test_an_ambiguous_file_of_spans_stops(read, runs, message):
    with pytest.raises(InputError, match=f"{message}.*--empty-documents keep.*drop"):
        read(export(*runs))


def test_tokens_with_spans_are_ambiguous_too(read):
    records = [{"doc_id": n, "tokens": ["Mira", "left"], "ner": []} for n in range(9)]
    records[0]["ner"] = [[0, 0, "PER"]]
    with pytest.raises(InputError, match="8 of 9"):
        read(records)


def test_the_answer_is_followed_and_counted(read):
    assert len(read(STARTED, empty_documents="keep").docs) == 32
    result = read(STARTED, empty_documents="drop", strict=True)
    assert result.ids == list("01234567")
    assert result.losses == ["Documents left out, without entities (--empty-documents drop): 24"]


@pytest.mark.parametrize("seed", range(5))
def test_scattered_negatives_stay(read, seed):
    records = export((True, 120), (False, 80))
    random.Random(seed).shuffle(records)
    assert len(read(records, strict=True).docs) == 200


def test_a_tag_for_each_token_is_annotation(read):
    tags = ["B-PER"] * 10 + ["O"] * 77
    result = read("".join(f"we O\nMira {tag}\n\n" for tag in tags), sentences_per_document=1)
    assert (len(result.docs), len(result.entities), result.losses) == (87, 10, [])


@pytest.mark.parametrize("proof", ["option", "answer", "other label"])
def test_reviewed_documents_stay(read, proof):
    records, options = STARTED, {"empty_documents": "keep"}
    if proof == "answer":
        records = [each | {"answer": "accept"} for each in STARTED]
        options = {"empty_documents": "drop"}
    elif proof == "other label":
        records = [each | {"label": [*each["label"], [0, 4, "DATE"]]} for each in STARTED]
        options = {"keep_labels": ["PER"], "empty_documents": "drop"}
    assert len(read(records, **options).docs) == 32


def test_accepting_suggestions_says_nothing_of_untouched_documents(read):
    with pytest.raises(InputError, match="--empty-documents keep"):
        read(STARTED, accept_predictions=True)


def test_a_spacy_file_whose_tokens_are_outside_is_annotated(read, tmp_path):
    DocBin(docs=read(STARTED, empty_documents="keep").docs).to_disk(tmp_path / "a.spacy")
    assert len(list(create_reader(tmp_path)(spacy.blank("en")))) == 32
    assert len(read_annotations(tmp_path, "en")[0]) == 32
    docs, report = read_annotations(tmp_path, "en", ReadOptions(empty_documents="drop"))
    assert (len(docs), report.left_out.total()) == (8, 24)


def test_a_spacy_file_takes_the_options_for_labels(read):
    spans = [[0, 4, "PERSON"], [10, 14, "GPE"]]
    docs = read([{"text": "Mira left Tarn", "spans": spans}], nested=True).docs
    options = {"rename_labels": {"PERSON": "PER"}, "keep_labels": ["PER"]}
    result = read(DocBin(docs=docs, store_user_data=True).to_bytes(), "a.spacy", **options)
    assert result.entities == result.spans == [("Mira", "PER")] and not result.unknown
