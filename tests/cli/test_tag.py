import csv
import datetime
import json
import os

import openpyxl
import pyarrow
import pytest
import spacy
from pyarrow import parquet
from spacy.tokens import Doc, DocBin

from spacy_reliable_ner.errors import InputError
from tests.bulk.support import (
    expected_row,
    make_rows,
    read_rows,
    save_ruler,
    tag,
    to_lines,
    write_rows,
)


@pytest.fixture(scope="module")
def ruler(tmp_path_factory):
    return save_ruler(tmp_path_factory.mktemp("model"))


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_docs(*paths):
    vocab = spacy.blank("en").vocab
    return [doc for path in paths for doc in DocBin().from_disk(path).get_docs(vocab)]


def test_rows_keep_their_fields_and_order_and_gain_entities(ruler, tmp_path):
    rows = make_rows(50)
    write_rows(tmp_path / "in.jsonl", rows)
    result = tag(ruler, "in.jsonl", "out.jsonl", "--chunk-size", 100)
    expected = [expected_row(row) for row in rows]
    assert result.exit_code == 0 and result.stdout == ""
    assert read_rows(tmp_path / "out.jsonl") == expected
    entity_count = sum(len(row["ents"]) for row in expected)
    assert f"Records tagged: 50. Entities: {entity_count}." in result.stderr
    assert "Tagging:" not in result.stderr  # A log gets no progress bar.
    assert sorted(os.listdir()) == ["in.jsonl", "out.jsonl"]


def test_a_pipe_carries_rows_and_nothing_else(ruler):
    rows = [*make_rows(5), {"text": "PRINT Oslo"}]
    result = tag(ruler, "-", "-", stdin=to_lines(rows))
    assert list(map(json.loads, result.stdout.splitlines())) == list(map(expected_row, rows))
    assert "chatter" in result.stderr and os.listdir() == []


def test_a_folder_names_the_files_that_it_passes_over(ruler, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_bytes("Hi\r\nZoë".encode("cp1252"))
    (tmp_path / "in/b.png").write_text("Oslo")
    write_rows(tmp_path / "in/c.jsonl", [{"body": "Oslo", "ents": "old"}])
    result = tag(ruler, "in", "out.jsonl", "--encoding", "cp1252", "--text-key", "body")
    assert read_rows(tmp_path / "out.jsonl") == [
        expected_row({"id": "a.txt", "text": "Hi\r\nZoë"}),
        {"body": "Oslo", "ents": expected_row({"text": "Oslo"})["ents"]},
    ]
    assert "b.png" in result.stderr and result.exit_code == 0


def test_bad_records_are_reported_and_the_rest_are_tagged(ruler, tmp_path):
    bad = {
        b'{"text": ': "not valid JSON",
        b'{"id": 1}': 'no "text"',
        b'{"text": "\xff"}': "not utf-8",
        b'{"text": "\\ud800"}': "lone surrogate",
        b'{"text": "' + b"x" * 1_000_001 + b'"}': "max_length of 1,000,000",
        b'{"text": "Oslo RAISE"}': "RuntimeError: asked to",
    }
    rows = make_rows(len(bad))
    lines = [to_lines([row]).encode() + line + b"\n" for row, line in zip(rows, bad, strict=True)]
    (tmp_path / "in.jsonl").write_bytes(b"".join(lines))
    result = tag(ruler, "in.jsonl", "out.jsonl", "--chunk-size", 2_000_000)
    assert result.exit_code == 3
    assert read_rows(tmp_path / "out.jsonl") == list(map(expected_row, rows))
    reports = [line for line in result.stderr.splitlines() if line.startswith("in.jsonl")]
    for number, (report, reason) in enumerate(zip(reports, bad.values(), strict=True), 1):
        assert report.startswith(f"in.jsonl, line {2 * number}: ") and reason in report
    assert "Bad records, left out: 6." in result.stderr


def test_docbin_output_whole_and_in_shards_and_back(ruler, tmp_path):
    rows = make_rows(10)
    write_rows(tmp_path / "in.jsonl", rows)
    tag(ruler, "in.jsonl", "whole.spacy", "--chunk-size", 50)
    tag(ruler, "in.jsonl", "shards.spacy", "--shard-size", 1)
    tag(ruler, "in.jsonl", "shards.spacy", "--shard-size", 4)
    shards = sorted((tmp_path / "shards.spacy").iterdir())
    assert [len(read_docs(shard)) for shard in shards] == [4, 4, 2]
    for docs in (read_docs("whole.spacy"), read_docs(*shards)):
        for doc, row in zip(docs, map(expected_row, rows), strict=True):
            assert (doc.text, doc.user_data["id"]) == (row["text"], row["id"])
            assert [e.start_char for e in doc.ents] == [e["start"] for e in row["ents"]]
    tag(ruler, "shards.spacy", "back.jsonl")
    assert read_rows(tmp_path / "back.jsonl") == list(map(expected_row, rows))


def test_a_docbin_is_tagged_afresh_on_its_own_tokens(ruler):
    doc = Doc(spacy.blank("en").vocab, ["Oslo", "can't"], ents=["O", "B-GOLD"], tags=["A", "B"])
    DocBin(docs=[doc]).to_disk("in.spacy")
    tag(ruler, "in.spacy", "out.spacy")
    [tagged] = read_docs("out.spacy")
    assert [(t.text, t.tag_, t.ent_type_) for t in tagged] == [
        ("Oslo", "A", "LOC"),
        ("can't", "B", ""),
    ]


TABLE = [
    ["Text", "label", "day"],
    ['Zoë, of "Oslo"\nand on', "=1+1", datetime.datetime(2020, 1, 2, 3, 4)],
    [None, "empty", None],
    ["=Ada Byron", "x", None],
]


def write_input(path):
    if path.suffix == ".parquet":
        columns = {name: cells for name, *cells in zip(*TABLE, strict=True)}
        parquet.write_table(pyarrow.table(columns), path)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in TABLE:
            book.active.append(row)
        book.active["B2"].data_type = book.active["A4"].data_type = "s"
        book.save(path)
    else:
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ";").writerows(TABLE)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_each_row_of_a_table_is_a_record_with_its_other_columns(ruler, tmp_path, suffix):
    write_input(tmp_path / f"in{suffix}")
    assert tag(ruler, f"in{suffix}", "out.jsonl").exit_code == 0
    rows = read_rows(tmp_path / "out.jsonl")
    for row, (text, label, _) in zip(rows, TABLE[1:], strict=True):
        assert (row["Text"], row["label"]) == (text or "", label)
        assert row["ents"] == expected_row({"text": text or ""})["ents"]
    assert rows[0]["day"] == "2020-01-02 03:04:00"
    assert len({row["id"] for row in rows}) == 3


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_table_has_a_row_for_each_entity(ruler, tmp_path, suffix):
    (tmp_path / "in.csv").write_text("text,label\nZoë  left Oslo,=1+1\nnobody,b\nOslo,c\n", "utf-8")
    tag(ruler, "in.csv", f"out{suffix}", "--chunk-size", 1)
    expected = [
        ["id", "input_label", "start", "end", "label", "text", "confidence", "context"],
        ["in.csv:2", "=1+1", 0, 3, "PER", "Zoë", None, "Zoë left Oslo"],
        ["in.csv:2", "=1+1", 10, 14, "LOC", "Oslo", None, "Zoë left Oslo"],
        ["in.csv:4", "c", 0, 4, "LOC", "Oslo", None, "Oslo"],
    ]
    if suffix == ".csv":
        lines = [",".join(str("" if c is None else c) for c in row) for row in expected]
        written = (tmp_path / "out.csv").read_text("utf-8-sig")
        assert written.splitlines() == [line.replace("=", "'=") for line in lines]
    elif suffix == ".xlsx":  # A formula would be read as None.
        sheet = openpyxl.load_workbook("out.xlsx", data_only=True).active
        assert list(map(list, sheet.values)) == expected
    else:
        table = parquet.read_table("out.parquet")
        assert [table.column_names, *(list(r.values()) for r in table.to_pylist())] == expected


def test_a_bad_row_is_reported_and_a_bad_header_stops_the_job(ruler, tmp_path):
    table = "id,body\n7,Oslo\n8,Oslo, Zoë\n9,Zoë\n"
    options = ["--input-format", "table", "--text-key", "body"]
    result = tag(ruler, "-", "-", *options, stdin=table)
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == ["7", "9"]
    assert result.exit_code == 3 and "stdin, line 3: has 3 cells" in result.stderr
    with pytest.raises(InputError, match='no column "text".*--text-key.*has: id, body'):
        tag(ruler, "-", "out.csv", *options[:2], stdin=table)
    with pytest.raises(InputError, match="header of stdin is not utf-8.*--encoding"):
        tag(ruler, "-", "out.csv", *options, stdin=b"caf\xe9,body\nbody,body\n")
    assert os.listdir() == []


def test_tables_in_a_folder_are_read_unless_they_lie_beside_texts(ruler, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("text\nOslo\n")
    assert json.loads(tag(ruler, "in", "-").stdout)["id"] == "a.csv:2"
    (tmp_path / "in/b.txt").write_text("Oslo")
    result = tag(ruler, "in", "-")
    assert json.loads(result.stdout)["id"] == "b.txt" and "a.csv" in result.stderr


def test_an_empty_input_gives_an_empty_output(ruler, tmp_path):
    assert tag(ruler, "-", "out.jsonl", stdin="").exit_code == 0
    assert tag(ruler, "-", "out.spacy", stdin="").exit_code == 0
    assert read_rows(tmp_path / "out.jsonl") == read_docs("out.spacy") == []
    assert tag(ruler, "-", "out.csv", stdin="").exit_code == 0
    assert (tmp_path / "out.csv").read_text("utf-8-sig").startswith("start,end,label,")


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("missing.txt out.jsonl", "does not exist"),
        ("in/a.jsonl out.pdf", "end in one of .jsonl, .spacy, .csv"),
        ("in/a.jsonl in/a.jsonl", "overlaps the input"),
        ("in in/out.jsonl", "overlaps the input"),
        ("in mine.spacy", "not a regular file"),
        ("in mine.spacy --shard-size 2", "not a folder of shards"),
        ("in out.jsonl --shard-size 2", "ends in .spacy"),
        ("in out.jsonl --encoding klingon", "not a text encoding"),
        ("in out.jsonl --text-key ents", "entities go in that field"),
        ("in out.jsonl --collection", "--collection needs a reliable_ner component"),
        ("in out.jsonl --evidence", "--evidence needs a reliable_ner component"),
        ("in out.jsonl --to inception", "choose one of label-studio"),
        ("in out.jsonl --to label-studio", "ends in .json"),
        ("in mine.spacy --to brat", "new or empty folder"),
        ("in in/out --to brat", "overlaps the input"),
        ("in - --to brat", "Give a path"),
        ("in out.csv --to doccano", "named like a table"),
        ("in out.jsonl --to prodigy --evidence", "cannot be combined"),
        ("in out.jsonl --workers 2", "need --engine ray"),
        ("in out.jsonl --n-process 0", "give 1 or more"),
        ("in out.jsonl --engine ray --n-process 2", "give --workers"),
        ("in out.jsonl --engine ray --gpu-id 1", "Give --gpu-id 0"),
    ],
)
def test_a_refused_job_leaves_nothing_behind(ruler, tmp_path, arguments, message):
    for name in ("in", "mine.spacy"):
        (tmp_path / name).mkdir()
        write_rows(tmp_path / name / "a.jsonl", make_rows(3))
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=message):
        tag(ruler, *arguments.split())
    assert sorted(tmp_path.rglob("*")) == before


def test_a_missing_model_is_refused_before_any_reading():
    with pytest.raises(InputError, match="Cannot load the pipeline 'no_such_model'"):
        tag("no_such_model", "-", "out.jsonl", stdin="")
