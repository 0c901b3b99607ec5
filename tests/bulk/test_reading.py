import gzip
import io
import json
import random

import pytest
import spacy
from spacy.tokens import Doc, DocBin

from spacy_reliable_ner.bulk.reading import InputFormat, list_files, read_records, read_texts
from spacy_reliable_ner.bulk.texts import BadRecord
from spacy_reliable_ner.errors import InputError
from tests.bulk.support import make_docx, make_pdf


def read(path, data, **options):
    path.write_bytes(data)
    return list(read_records(path, **options))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_rows_come_back_as_written(tmp_path, encoding, line_end):
    generator = random.Random(0)
    alphabet = 'aé 名😀\n\r\t"\\\u2028\x85\0'
    rows = [{"id": i, "text": "".join(generator.choices(alphabet, k=i))} for i in range(40)]
    lines = [json.dumps(row, ensure_ascii=row["id"] % 2 == 0) for row in rows]
    records = read(tmp_path / "a.jsonl", line_end.join(lines).encode(encoding))
    assert [record.fields for record in records] == rows


def test_a_text_file_is_one_document_with_its_own_line_ends(tmp_path):
    data = b"Caf\xe9\r\n\r\nTwo\n"
    [record] = read(tmp_path / "a.txt", data, encoding="cp1252")
    assert record.fields == {"id": "a.txt", "text": "Café\r\n\r\nTwo\n"}
    records = read(tmp_path / "a.txt", data, encoding="cp1252", input_format=InputFormat.LINES)
    assert [r.fields for r in records] == [
        {"id": "a.txt:1", "text": "Café"},
        {"id": "a.txt:3", "text": "Two"},
    ]


@pytest.mark.parametrize("data", [b"One\nCaf\xe9", b"One\n" + "Two".encode("utf-16-le")])
def test_a_text_file_in_another_encoding_is_reported(tmp_path, data):
    [record] = read(tmp_path / "a.txt", data)
    assert str(record).endswith("a.txt, line 2: is not utf-8 text. Give its --encoding")


@pytest.mark.parametrize(
    "line, reason",
    [
        (b'{"text": "cut', "not valid JSON"),
        (b'["text"]', "not a JSON object"),
        (b'{"body": "x"}', "--text-key"),
        (b'{"text": null}', "not a string"),
        (b'{"text": "Caf\xe9"}', "--encoding"),
        (b'{"text": "\\ud83d"}', "lone surrogate \\ud83d"),
        (b'{"text": "x", "more": [{"\\udc00": 1}]}', "lone surrogate \\udc00"),
        (b'{"text": "x", "more": ' + b"[" * 200 + b"]" * 200 + b"}", "nested"),
        (b"[" * 9000, "JSON"),
        (b'{"text": "' + b"x" * 35000 + b'"}', "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_spoils_only_itself(tmp_path, monkeypatch, line, reason):
    monkeypatch.setattr("spacy_reliable_ner.io.text.MAX_CHARACTERS", 10_000)
    first, bad, last = read(tmp_path / "a.jsonl", b'{"text":"a"}\n\n' + line + b'\n{"text":"b"}')
    assert (first.text, last.text) == ("a", "b")
    assert bad.location.endswith("a.jsonl, line 3") and reason in bad.reason
    assert last.location.endswith("line 4")


def test_a_folder_is_read_in_name_order(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    (tmp_path / "b" / "x.TXT").write_text("second")
    (tmp_path / "c.jsonl.gz").write_bytes(gzip.compress(b'{"id": 7, "text": "third"}'))
    (tmp_path / "a.txt").write_text("first")
    (tmp_path / "notes.log").write_text("other")
    (tmp_path / ".hidden.txt").write_text("hidden")
    found = [(record.fields["id"], record.text) for record in read_records(tmp_path)]
    assert found == [("a.txt", "first"), ("b/x.TXT", "second"), (7, "third")]
    assert list_files(tmp_path, InputFormat.AUTO)[1] == [tmp_path / "notes.log"]
    assert list_files(tmp_path, InputFormat.TEXT)[1] == []


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.spacy"])
def test_a_truncated_file_is_reported(tmp_path, name):
    records = read(tmp_path / name, gzip.compress(b'{"text": "a"}\n' * 9)[:-12])
    assert isinstance(records[-1], BadRecord) and name in records[-1].location


def test_a_docbin_keeps_tokens_sentences_and_user_data_but_not_entities(tmp_path):
    nlp = spacy.blank("en")
    doc = Doc(nlp.vocab, ["New York", "Go"], sent_starts=[True, True], ents=["B-GPE", "O"])
    doc.user_data.update({"id": "x", "year": 1999, "raw": b"\xff"})
    data = DocBin(docs=[doc, nlp("Two")], store_user_data=True).to_bytes()
    first, second = read(tmp_path / "a.spacy", data)
    assert first.fields == {"id": "x", "year": 1999, "text": "New York Go "}
    assert second.fields == {"id": "a.spacy:2", "text": "Two"}
    made = first.make_doc(spacy.blank("en"))
    assert [(t.text, t.is_sent_start, t.ent_iob_) for t in made] == [
        ("New York", True, ""),
        ("Go", True, ""),
    ]
    assert made.user_data["raw"] == b"\xff"


@pytest.mark.parametrize(
    "data, texts",
    [(b'\n{"text": "a"}\n{"text": "b"}\n', ["a", "b"]), (b"\na\nb\n", ["\na\nb\n"]), (b"", [])],
)
def test_standard_input_is_recognised_and_left_open(monkeypatch, data, texts):
    stream = io.TextIOWrapper(io.BytesIO(data))
    monkeypatch.setattr("sys.stdin", stream)
    assert [record.text for record in read_records("-")] == texts
    assert not stream.closed


def test_texts_come_with_ids_and_a_bad_one_raises(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id": 0, "body": "a"}\n{"body": "b"}\n{"text": "c"}\n')
    texts = read_texts(tmp_path, text_key="body")
    found = [(record.id, record.text) for record in (next(texts), next(texts))]
    assert found == [("0", "a"), (f"{tmp_path / 'a.jsonl'}, line 2", "b")]
    with pytest.raises(InputError, match="line 3: .*--text-key"):
        next(texts)


@pytest.mark.parametrize("text", ["BZh is how this starts", "PAR1 is a gene", "a,b\n1,2\n"])
def test_text_that_resembles_another_format_is_text(tmp_path, text):
    assert [record.text for record in read(tmp_path / "a.txt", text.encode())] == [text]


MAIL = b"From: Ada <a@x.example>\nSubject: Hi\n"
MAIL += b"Content-Transfer-Encoding: base64\nMIME-Version: 1.0\n\nT3Nsbw==\n"
SHOWN = "From: Ada <a@x.example>\n\nSubject: Hi\n\nOslo"


@pytest.mark.parametrize(
    ("name", "data", "texts"),
    [
        ("a.eml", MAIL, [SHOWN]),
        ("1.", MAIL, [SHOWN]),
        ("a.mbox", (b"From a Tue Mar  4 09:12:00 2025\n" + MAIL) * 2, [SHOWN] * 2),
        (
            "a.html",
            b"<meta charset=latin1><p>Zo\xeb <b>B</b>.<script>x</script><p>Go",
            ["Zoë B.\n\nGo"],
        ),
        ("a.md", b"# Oslo", ["# Oslo"]),
        ("a.json", b'[\n {"text": "a"},\n {"text": "b"}\n]', ["a", "b"]),
        ("a.json", b'{"text": "a"}\n{"text": "b"}', ["a", "b"]),
        ("a.json", b'{\n"people": [{"name": "Ada", "note": "left"}]}', ["Ada\n\nleft"]),
        ("a.docx", make_docx("Ada", "left"), ["Ada\n\nleft"]),
        ("a.pdf", make_pdf("Ada"), ["Ada\n"]),
        ("a.csv", b"Export, March\n\nid;Text\n1;a, b\n", ["a, b"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_kind_of_file_gives_the_text_that_a_reader_sees(tmp_path, name, data, texts):
    (tmp_path / name).write_bytes(data)
    assert [record.text for record in read_texts(tmp_path)] == texts


def test_an_unusable_input_names_the_remedy(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        list(read_records(tmp_path / "missing"))
    with pytest.raises(InputError, match="--input-format"):
        list(read_records(tmp_path))
    with pytest.raises(InputError, match="--encoding"):
        list(read_records(tmp_path, encoding="hex"))
