import pickle
from base64 import b64encode

import numpy
import pytest
import spacy
import typer
from spacy.training.initialize import convert_vectors, load_vectors_into_model
from typer.testing import CliRunner

from spacy_reliable_ner.cli.vectors import vectors_command
from spacy_reliable_ner.errors import InputError
from tests.bulk.support import make_docx

GLOVE = "the 0.5 1.0\nPERSON -1.0 0.25\nrare 2.0 3.0\n"

app = typer.Typer()
app.command()(vectors_command)


def run(*arguments, lang="xx"):
    result = CliRunner().invoke(app, [*map(str, arguments), "--lang", lang], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "glove.txt").write_text(GLOVE)
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts" / "a.txt").write_text("Orle won, won.\n" * 3 + "Seldom seen\n")
    (tmp_path / "texts" / "b.jsonl").write_text('{"text": "Orle won, won"}\n' * 4)
    (tmp_path / "texts" / ".hidden").write_bytes(b"\x00")


def rows_of(nlp, *words):
    return [nlp.vocab.vectors.find(key=word) for word in words]


def test_training_on_a_folder_stores_vectors_and_true_counts():
    output = run("texts", "out")
    nlp = spacy.load("out")
    counts = nlp.vocab.lookups.get_table("reliable_ner_counts")
    words = ["won", "Orle", ","]
    assert nlp.pipe_names == []
    assert nlp.vocab.vectors.shape == (3, 100)
    assert {word: counts[word] for word in words} == {"won": 14, "Orle": 7, ",": 7}
    assert rows_of(nlp, "won") == [0]
    assert "100%" not in output  # A log gets no progress bar.
    assert "Trained on 33 tokens" in output


def test_mail_and_documents_are_decoded_and_not_counted_as_their_bytes(tmp_path):
    body = b64encode(b"Orle won").decode()
    mail = f"From: Orle <a@x.example>\nContent-Transfer-Encoding: base64\n\n{body}\n"
    (tmp_path / "texts" / "c.eml").write_text(mail)
    (tmp_path / "texts" / "d.html").write_text("<script>won</script><p>w&#111;n</p>")
    (tmp_path / "texts" / "e.docx").write_bytes(make_docx("Orle won"))
    run("texts", "out")
    assert spacy.load("out").vocab.lookups.get_table("reliable_ner_counts")["won"] == 14 + 3


def test_trained_vectors_hold_no_word_and_no_hash_of_an_address_or_number(tmp_path):
    private = ["oske@example.org", "0612345678"]
    (tmp_path / "Quorvex.txt").write_text(f"Quorvex 2031 {' '.join(private)}\n" * 100 + "K7 " * 99)
    run("Quorvex.txt", "out", "--epochs", 1)
    stored = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert b"Quorvex" not in stored
    vocab = spacy.load("out").vocab
    counts = vocab.lookups.get_table("reliable_ner_counts")
    assert vocab.has_vector("Quorvex") and vocab.has_vector("2031")
    assert len(counts) == vocab.vectors.n_keys == 2


@pytest.mark.parametrize("name", ["x.bin", "x.model", "x.kv", "x.txt", "x", "texts/x.bin"])
def test_a_pickle_is_loaded_only_when_its_format_is_named(tmp_path, name):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "loaded").touch, ()

    (tmp_path / name).write_bytes(pickle.dumps(Marker()))
    with pytest.raises(InputError, match="pickle.*--format gensim"):
        run(name.split("/")[0], "out")
    assert not (tmp_path / "loaded").exists()
    with pytest.raises(InputError, match="gensim cannot load"):
        run(name, "out", "--format", "gensim")
    assert (tmp_path / "loaded").exists()


def test_imported_vectors_reach_a_pipeline_as_training_loads_them():
    assert "no real counts" in run("glove.txt", "out", "--max-words", 2)
    assert not spacy.load("out").vocab.lookups.has_table("reliable_ner_counts")
    nlp = spacy.blank("xx")
    load_vectors_into_model(nlp, "out")
    assert rows_of(nlp, "the", "PERSON") == [0, 1]
    assert [token.vector.tolist() for token in nlp("PERSON rare")] == [[-1, 0.25], [0, 0]]


def test_floret_vectors_equal_spacys_own_import(tmp_path):
    rows = numpy.random.default_rng(0).normal(size=(20, 3))
    lines = [f"{bucket} {' '.join(map(str, row))}\n" for bucket, row in enumerate(rows)]
    path = tmp_path / "vectors.floret"
    path.write_text("20 3 2 3 2 2166136261 < >\n" + "".join(lines))
    (tmp_path / "counts").write_text("Orle 12\n")
    run(path, "out", "--counts", "counts")
    expected = spacy.blank("xx")
    convert_vectors(expected, path, truncate=0, prune=-1, mode="floret")
    vocab = spacy.load("out").vocab
    assert vocab.get_vector("unseen").any()
    numpy.testing.assert_array_equal(vocab.get_vector("unseen"), expected("unseen").vector)
    assert vocab.lookups.get_table("reliable_ner_counts")["Orle"] == 12


def test_format_overrules_detection_and_an_earlier_output_is_replaced():
    run("glove.txt", "out", "--format", "text", "--min-count", 1, "--dimensions", 7)
    assert spacy.load("out").vocab.vectors.shape == (3, 7)
    run("glove.txt", "out")
    nlp = spacy.load("out")
    assert nlp.vocab.vectors.shape == (3, 2)
    assert not nlp.vocab.lookups.has_table("reliable_ner_counts")


@pytest.mark.parametrize("kind", ["file", "folder", "other pipeline", "output with a user's file"])
def test_anything_else_is_never_replaced(tmp_path, kind):
    output = tmp_path / {"file": "glove.txt", "folder": "texts"}.get(kind, "out")
    if kind == "other pipeline":
        spacy.blank("xx").to_disk(output)
    elif kind == "output with a user's file":
        run("glove.txt", output)
        (output / "notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match="Give a new folder|overlaps the input"):
        run("glove.txt", output)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt", "out"], "missing.txt is not a file or a folder"),
        (["texts", "out", "--min-count", 99], "No word occurs 99 times.*--min-count"),
        (["texts", "out", "--counts", "glove.txt"], "Leave out --counts"),
        (["texts", "out", "--encoding", "klingon"], "--encoding klingon is not a text encoding"),
        (["texts", "texts/out"], "overlaps the input"),
        (["texts", "out", "--format", "glove"], "a folder must hold only text"),
        (["glove.txt", "out", "--dimensions", 100], "Leave out --dimensions"),
        (["glove.txt", "out", "--format", "word2vec"], "--format glove"),
    ],
)
def test_a_refusal_names_the_remedy_and_leaves_nothing(tmp_path, arguments, message):
    before = set(tmp_path.rglob("*"))
    with pytest.raises(InputError, match=message):
        run(*arguments)
    assert set(tmp_path.rglob("*")) == before


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match="no language 'dutch'"):
        run("texts", "out", lang="dutch")
