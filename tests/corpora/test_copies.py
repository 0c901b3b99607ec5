import json

import pytest
import spacy

from spacy_reliable_ner.corpora.corpus import read_annotations
from spacy_reliable_ner.corpora.options import ReadOptions

TEXTS = ["Mira left Tarn", "Ives won"]
MIRA, TARN, IVES = [0, 4, "PER"], [10, 14, "LOC"], [0, 4, "ORG"]


@pytest.fixture
def read_folder(tmp_path):
    def read(*files):
        for number, records in enumerate(files):
            (tmp_path / f"file{number}").write_text("\n".join(map(json.dumps, records)))
        docs, report = read_annotations(tmp_path, spacy.blank("xx"), ReadOptions())
        return [
            [token.ent_type_ or token.ent_iob_ for token in doc] for doc in docs
        ], report.changes

    return read


def member(*answers):
    return [{"id": i, "text": TEXTS[i], "label": spans} for i, spans in enumerate(answers)]


def test_doccano_members_who_shared_the_work(read_folder):
    tags, changes = read_folder(member([], []), member([MIRA, TARN], []), member([], [IVES]))
    assert (tags, changes) == ([["PER", "O", "LOC"], ["ORG", "O"]], [])


@pytest.mark.parametrize(("third", "tarn"), [([], ""), ([MIRA, TARN], "LOC"), ([MIRA], "")])
def test_doccano_members_who_disagree(read_folder, third, tarn):
    tags, (change,) = read_folder(member([MIRA, TARN]), member([MIRA]), member(third))
    assert tags == [["PER", "O", tarn]]
    assert "file0, file1" in change and "disagree on LOC 'Tarn'" in change


def test_the_same_id_on_another_text_is_another_task(read_folder):
    tags, _ = read_folder(member([MIRA]), [{"id": 0, "text": TEXTS[1], "label": [IVES]}])
    assert len(tags) == 2


def test_prodigys_files_for_each_label(read_folder):
    task = {"text": TEXTS[0], "_input_hash": 5, "answer": "accept"}
    tags, (change,) = read_folder([task | {"spans": [MIRA]}], [task | {"spans": [TARN]}])
    assert tags == [["PER", "O", "LOC"]] and "file0, line 1" in change


@pytest.mark.parametrize("order", [1, -1])
def test_label_studios_cloud_storage(read_folder, order):
    def stored(number, start, end, label):
        result = {"to_name": "text", "value": {"start": start, "end": end, "labels": [label]}}
        task = {"id": 9, "data": {"text": TEXTS[0]}}
        return [{"id": number, "result": [result], "updated_at": f"2031-0{number}", "task": task}]

    tags, (change,) = read_folder(*[stored(1, *MIRA), stored(2, *TARN)][::order])
    assert tags == [["O", "O", "LOC"]]
    assert "task 9 has 2 annotations that differ, on PER 'Mira', LOC 'Tarn'" in change
