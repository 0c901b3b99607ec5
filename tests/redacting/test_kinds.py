"""Whole runs on every kind of file. Planted names must be nowhere in what is written."""

import gzip
import json
import mailbox
import os
import re
import signal
import stat
import sys
import zipfile
from base64 import b64encode
from email import message_from_bytes, policy
from email.message import EmailMessage
from pathlib import Path
from unittest.mock import patch

import pytest
import spacy
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from spacy_reliable_ner.bulk.journal import Journal, open_journal
from spacy_reliable_ner.bulk.tasks import TaggedChunk
from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.io.table_writing import write_table
from spacy_reliable_ner.io.tables import read_table
from spacy_reliable_ner.redacting import job, redact
from tests.browser import browse, needs_browser
from tests.bulk.support import Stop, make_docx, make_pdf
from tests.redacting.conftest import contents
from tests.release.support import run

SECRETS = re.compile(rb"(?i)tobias|okafor|brandt|quillfeather|5550147|555-0147|VG9iaWFz")
ROW = {"id": 1, "who": "Tobias Okafor", "phone": 2125550147, "note": "Okafor; ok", "Okafor": None}
HTML = (
    "<html><head><style>.okafor{}</style></head><!-- Okafor --><p class=okafor data-x=Okafor "
    'style="color: red" title="by Okafor">Tobias <b>Oka</b>for &amp; Zo&euml; Brandt '
    '<t.okafor@x.example><a href="https://x.example/%4Fkafor">link</a><script>Okafor</script>'
    '<img src="data:,VG9iaWFz" style="background: url(%4Fkafor)">&lt;i&gt;</p></html>'
)


def make_mail():
    forwarded, message = EmailMessage(), EmailMessage()
    forwarded["From"] = "Zoë Brandt <zb@x.example>"
    forwarded.set_content("Zoë wrote.", charset="latin-1", cte="quoted-printable")
    message["From"] = '"Quillfeather, Ines" <iq@x.example>'
    message["To"] = "t.okafor@x.example, Zoë Brandt <zb@x.example>"
    message["Subject"] = "Für Tobias Okafor"
    message["Date"] = "Tue, 03 Mar 2020 10:00:00 +0100"
    message["Message-ID"] = "<1.okafor@x.example>"
    message["X-Sender"] = b64encode(b"Tobias").decode()
    message.set_content("Dear Tobias,\n\nFrom quillfeather: 212-555-0147\n", cte="base64")
    message.add_alternative(HTML, subtype="html", cte="base64")
    message.add_attachment(b"Okafor", "image", "png", filename="Okafor.png")
    message.add_attachment(forwarded)
    return message


@pytest.fixture
def source():
    (folder := Path("in/okafor")).mkdir(parents=True)
    (folder / "Tobias_Okafor.txt").write_bytes(b"  Okafor\r\n\r\nleft.\r\n")
    (folder / "tobias.okafor.txt.gz").write_bytes(gzip.compress(b"Tobias Okafor"))
    (folder / "Brandt.png").write_bytes(b"Brandt")
    (folder / "page.html").write_text(HTML)
    for name in ("a.eml", "mail.Brandt"):
        Path("in", name).write_bytes(make_mail().as_bytes(policy=policy.SMTP))
    box = mailbox.mbox("in/box.mbox")
    box.add(make_mail()), box.add(make_mail()), box.close()
    Path("in/rows.jsonl").write_text(json.dumps(ROW | {"more": [{"Zoë Brandt": 0.5}]}))
    for suffix in (".csv", ".xlsx", ".parquet"):
        write_table(Path(f"in/rows{suffix}"), lambda: [ROW])
    words = ["Tobias", "Okafor", "sang", ".", "Go"]
    doc = Doc(Vocab(), words, lemmas=words, sent_starts=[True, False, False, False, True])
    doc.user_data.update({"by": "Zoë Brandt", ("._.", "x", None, None): "Okafor"})
    DocBin(docs=[doc], store_user_data=True).to_disk("in/docs.spacy")
    return Path("in")


def decoded(path):
    """The file's name and bytes, and all that they unpack to."""
    yield os.fsencode(path)
    if path.is_dir():
        return
    yield path.read_bytes()
    if path.suffix == ".xlsx":
        yield from map((book := zipfile.ZipFile(path)).read, book.namelist())
    elif path.suffix == ".parquet":
        yield repr(list(read_table(path))).encode()
    elif path.suffix == ".spacy":
        docbin = DocBin().from_disk(path)
        yield repr((docbin.strings, docbin.user_data)).encode()
    else:
        for message in mailbox.mbox(path) if path.suffix == ".mbox" else [read_mail(path)]:
            for part in message.walk():
                yield repr(part.items()).encode() + (part.get_payload(decode=True) or b"")


def leaks(folder):
    return [
        (p, found) for p in folder.rglob("*") for d in decoded(p) if (found := SECRETS.search(d))
    ]


def read_mail(path):
    return message_from_bytes(Path(path).read_bytes(), policy=policy.default)


def test_every_kind_comes_back_with_its_layout_and_without_its_names(ruler, source):
    assert {path for path, _ in leaks(source)} == set(source.rglob("*"))
    done = redact(ruler, source, "out", review="review.html")
    out = Path("out")
    assert not leaks(out) and not SECRETS.search(Path("review.html").read_bytes())
    assert sorted(os.listdir()) == ["in", "out", "review.html"] and not done.bad_records
    assert len(done.left_out) == 5 and "in/a.eml: the attachment Okafor.png" in done.left_out
    assert done.dropped_headers == {"x-sender": 4}

    mail = read_mail(out / "a.eml")
    assert mail["From"] == '"[PER-1]" <EMAIL-1@redacted.invalid>'
    assert mail["To"] == 'EMAIL-2@redacted.invalid, "[PER-2]" <EMAIL-3@redacted.invalid>'
    assert (mail["Subject"], mail["Date"]) == ("Für [PER-3]", make_mail()["Date"])
    texts = [part.get_content() for part in mail.walk() if part.get_content_maintype() == "text"]
    html = (
        '<html><head><meta charset="utf-8"></head><p style="color: red" title="by [PER-3]">'
        '[PER-3]<b></b> &amp; [PER-2]  <a href="[URL-1]">link</a>  <img>&lt;i&gt;</p></html>'
    )
    body = "Dear [PER-3],\r\n\r\nFrom [PER-1]: [PHONE-1]\r\n"
    assert texts == [body, html + "\r\n", "[PER-2] wrote.\r\n"]
    assert (out / "mail.[PER-2]").read_bytes() == (out / "a.eml").read_bytes()
    assert [m["Message-ID"] for m in mailbox.mbox(out / "box.mbox")] == [mail["Message-ID"]] * 2
    assert contents(out / "[PER-3]") == {
        Path("[PER-3].txt"): b"  [PER-3]\r\n\r\nleft.\r\n",
        Path("[PER-3] (2).txt"): b"[PER-3]",
        Path("page.html"): html.encode(),
    }
    row = {"id": 1, "who": "[PER-3]", "phone": "[PHONE-1]", "note": "[PER-3]; ok", "[PER-3]": None}
    assert json.loads((out / "rows.jsonl").read_text()) == row | {"more": [{"[PER-2]": 0.5}]}
    for suffix in (".csv", ".xlsx", ".parquet"):
        header, cells = (each.value for each in read_table(out / f"rows{suffix}"))
        assert header == list(row) and cells[1:4] == list(row.values())[1:4]
    [doc] = DocBin().from_disk(out / "docs.spacy").get_docs(Vocab())
    assert [sentence.text for sentence in doc.sents] == ["[PER-3] sang .", "Go"]
    assert doc.user_data == {"by": "[PER-2]"}


def test_an_interrupted_run_holds_no_text_and_resumes_to_the_same_files(
    ruler_path, source, monkeypatch
):
    Path("in/bad.jsonl").write_text('{"Okafor": Tobias}')
    for name in ("rows.xlsx", "rows.parquet"):  # A workbook holds the time.
        (source / name).unlink()
    monkeypatch.setattr(job, "CHUNK_SIZE", 300)
    command, append, chunks = ["redact", ruler_path, source], Journal.append, []
    assert "bad.jsonl, line 1: is not valid JSON" in run(*command, "whole", status=3).stderr

    def stop_at_third(journal, fingerprint, chunk):
        chunks.append(append(journal, fingerprint, chunk))
        if len(chunks) == 3:
            raise Stop

    def stop_after_writing(folder):
        assert len(contents("out.unfinished")) > 5 and not leaks(Path("out.unfinished"))
        raise Stop

    for stop in (
        patch.object(Journal, "append", stop_at_third),
        patch.object(job, "seal", stop_after_writing),
    ):
        with stop, pytest.raises(Stop):
            run(*command, "out", "--key", "key.json")
        assert contents("out.unfinished") and not leaks(Path("out.unfinished"))
        assert not Path("out").exists() and not Path("key.json").exists()
    with pytest.raises(InputError, match="--labels changed"):
        run(*command, "out", "--labels", "PER")
    assert "Resuming" in run(*command, "out", status=3).stderr
    run(*command, "whole", "--n-process", 2, status=3)
    assert contents("out") == contents("whole")
    Path("whole/rows.jsonl").write_text("corrected")
    with pytest.raises(InputError, match="would be lost"):
        run(*command, "whole")


def test_a_key_carries_stand_ins_into_a_later_run(ruler_path):
    def piped(text, *options):
        return run("redact", ruler_path, "-", "-", *options, stdin=text).stdout

    assert piped("Zoë Brandt, Tobias Okafor", "--key", "key.json") == "[PER-1], [PER-2]"
    assert os.name == "nt" or stat.S_IMODE(os.stat("key.json").st_mode) == 0o600
    later = "Ada Okafor\n\nTOBIAS OKAFOR\nBrandt\n"
    expected = "[PER-3]\n\n[PER-2]\n[PER-1]\n"
    assert piped(later, "--key", "key.json", "--input-format", "lines") == expected
    assert json.loads(Path("key.json").read_bytes())["stand_ins"] == {
        "PER-1": ["Zoë Brandt"],
        "PER-2": ["Tobias Okafor"],
        "PER-3": ["Ada Okafor"],
    }
    assert piped('{"a": "Ada Okafor"}\n') == '{"a": "[PER-1]"}\n'
    assert os.listdir() == ["key.json"]


@pytest.mark.parametrize(
    ("headers", "body", "report"),
    [
        (b"Content-Transfer-Encoding: base64", b"VG9iaWFzI", "damaged base64"),
        (b"Content-Transfer-Encoding: x-custom", b"VG9iaWFz", "text/plain"),
        (b"Content-Type: text/plain; charset=okafor", b"Okaf\xf6r", "not okafor text"),
        (b"To: Okafor, Tobias <t@x.example>", b"Zo\xeb Brandt", "--encoding"),
        (b"Content-Type: application/pdf", b"Okafor", "damaged"),
        (b"Content-Type: text/calendar", b"Okafor", "text/calendar"),
    ],
)
def test_a_part_that_cannot_be_read_is_left_out_and_listed(ruler, headers, body, report):
    Path("a.eml").write_bytes(b"From: a@x.example\n" + headers + b"\n\n" + body)
    [part] = redact(ruler, "a.eml", "out/a.eml").left_out
    assert report in part and not leaks(Path("out"))
    assert read_mail("out/a.eml").get_content().strip() == ""


def test_a_changed_input_and_an_output_of_another_kind_are_refused(ruler):
    Path("a.txt").write_text("Oslo, and Tobias")
    for name in ("b.csv", "b.jsonl", "b.txt.gz"):
        with pytest.raises(InputError, match="ends in .txt"):
            redact(ruler, "a.txt", name)
    with (
        patch.object(job.Review, "add", lambda *_: Path("a.txt").write_text("Tobias, and Oslo")),
        pytest.raises(InputError, match="changed during the run"),
    ):
        redact(ruler, "a.txt", "b.txt", review="review.html")
    assert not Path("b.txt").exists()


def test_the_review_lists_what_was_left_in_likeliest_first(trained, test_texts):
    Path("a.txt").write_text("<b> ".join(test_texts[:3]).lower(), "utf-8")
    redact(trained, "a.txt", "b.txt", review="review.html")
    page, output = (Path(name).read_text("utf-8") for name in ("review.html", "b.txt"))
    rows = re.findall(r"<td>(0\.\d+)</td>.*?<mark>(.*?)</mark>", page, re.DOTALL)
    assert len(rows) > 3 and "<b>" not in page
    assert [p for p, _ in rows] == sorted((p for p, _ in rows), reverse=True)
    assert all(text in output for _, text in rows if text.isalpha())


def test_a_mistake_of_the_model_does_not_rename_a_field():
    nlp = spacy.blank("en")
    names = [{"label": "PER", "pattern": name} for name in ("id", "Okafor")]
    nlp.add_pipe("entity_ruler").add_patterns(names)
    Path("a.jsonl").write_text('{"id": 1, "Okafor": 2, "okafor_age": 3, "t@x.example": 4}')
    redact(nlp, "a.jsonl", "b.jsonl")
    expected = ["id", "[PER-1]", "[PER-1]_age", "[EMAIL-1]"]
    assert list(json.loads(Path("b.jsonl").read_text())) == expected


def test_documents_and_attachments_come_back_as_text(ruler):
    message = EmailMessage()
    message["From"] = "Customer Support <help@x.example>"
    message.set_content("Our support team")
    message.add_attachment("firstName;note\nThandiwe;ok\n", "csv", filename="Okafor.csv")
    message.add_attachment(make_pdf("Tobias Okafor"), "application", "x-any", filename="a.pdf")
    files = {"a.eml": message.as_bytes(), "b.docx": make_docx("Tobias Okafor", "left")}
    files |= {"b.pdf": make_pdf("In Oslo"), "c.md": b"# Oslo", "scan.pdf": make_pdf("")}
    Path("in").mkdir()
    for name, data in files.items():
        Path("in", name).write_bytes(data)
    [scan] = redact(ruler, "in", "out").bad_records
    assert "scan.pdf" in scan and "no text" in scan
    parts = [(p.get_filename(), p.get_content()) for p in read_mail("out/a.eml").iter_parts()]
    assert parts == [
        (None, "Our support team\n"),
        ("part-2.csv", "firstName,note\n[PER-2],ok\n"),
        ("part-3.txt", "[PER-3]\n"),
    ]
    texts = {path.name: path.read_text().split() for path in Path("out").glob("[b-s]*")}
    assert texts == {
        "b.txt": ["[PER-3]", "left"],
        "b (2).txt": ["In", "[LOC-1]"],
        "c.md": ["#", "[LOC-1]"],
    }


def test_a_miss_on_the_review_page_is_corrected_with_a_list(ruler_path):
    Path("a.txt").write_text("Oslo. Later we met Thandiwe, and Thandiwe left.")
    run("redact", ruler_path, "a.txt", "b.txt", "--review", "review.html", "--key", "key.json")
    terms = re.findall(r'type="checkbox" value="(.*?)"', Path("review.html").read_text())
    assert terms == ["Thandiwe", "Later"]
    Path("hide.txt").write_text(f"{terms[0]}\r\n\r\n", "utf-16")
    Path("keep.txt").write_text("oslo")
    run("redact", ruler_path, "a.txt", "b.txt", "--hide", "hide.txt", "--keep", "keep.txt")
    assert Path("b.txt").read_text() == "Oslo. Later we met [TERM-1], and [TERM-1] left."
    with pytest.raises(InputError, match="is no review"):
        run("redact", ruler_path, "a.txt", "b.txt", "--review", "key.json")


TICK_AND_SAVE = """<pre id="seen"></pre><script>
let saved;
URL.createObjectURL = (blob) => ((saved = blob), "#");
HTMLAnchorElement.prototype.click = async function () {
  document.getElementById("seen").textContent = JSON.stringify([this.download, await saved.text()]);
};
[...document.querySelectorAll("input")].slice(0, 2).forEach((box) => box.click());
document.getElementById("save").click();
</script>"""


@needs_browser
def test_the_review_page_saves_the_ticked_rows(ruler, tmp_path):
    Path("a.txt").write_text("Later we met Thandiwe and Søren.", "utf-8")
    redact(ruler, "a.txt", "b.txt", review="review.html")
    page = Path("review.html").read_text("utf-8") + TICK_AND_SAVE
    assert browse(page, tmp_path) == ["hide.txt", "Thandiwe\nSøren\n"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs named pipes and any bytes in a name")
def test_a_pipe_and_a_latin_1_name_in_a_folder(ruler_path):
    Path("in").mkdir()
    os.mkfifo("in/pipe.txt")
    Path(os.fsdecode(b"in/Zo\xeb caf\xe9.txt")).write_text("Zoë Brandt and Thandiwe")
    result = run("redact", ruler_path, "in", "out", "--review", "review.html", status=3)
    assert "in/pipe.txt" in result.stderr and "[PER-1] café.txt" in os.listdir("out")
    assert "[PER-1] café.txt" in Path("review.html").read_text()


def test_sigterm_removes_the_copy_of_standard_input(ruler_path, monkeypatch):
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # Ray's tests leave a handler that ends pytest.
    Path("private").mkdir()
    monkeypatch.setattr("tempfile.tempdir", os.path.abspath("private"))

    def end(*_):
        assert contents("private") and callable(signal.getsignal(signal.SIGTERM))
        signal.raise_signal(signal.SIGTERM)

    with patch.object(Journal, "append", end):
        run("redact", ruler_path, "-", "-", stdin="Tobias Okafor", status=143)
    assert not os.listdir("private") and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_run_that_an_earlier_release_began_is_finished(ruler):
    Path("a.txt").write_text("Oslo 1234567")
    with open_journal(Path("b.txt").resolve()) as journal:
        journal.append({"the command": "redact"}, TaggedChunk("", 2, 0, [], [b"[0]", b"[12]"]))
    redact(ruler, "a.txt", "b.txt")
    assert Path("b.txt").read_text() == "[LOC-1] [NUMBER-1]"


def test_a_hugging_face_model_redacts_and_tags():
    pytest.importorskip("transformers")
    from tests.teaching.conftest import save_bert

    save_bert(Path("bert"), {"Ada": "B-PER"})
    assert run("redact", "bert", "-", "-", stdin="Ada").stdout == "[PER-1]"
    [entity] = json.loads(run("tag", "bert", "-", "-", "--n-process", 2, stdin="Ada").stdout)[
        "ents"
    ]
    assert entity["label"] == "PER" and entity["confidence"] > 0.5
