import io
import sys

import pytest

from spacy_reliable_ner.cli import main


def test_redirected_output_is_utf_8_whatever_the_locale(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.conll").write_text("Łódź B-LOC\n", "utf-8")
    monkeypatch.setattr("sys.stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    monkeypatch.setattr("sys.argv", ["", "convert", "a.conll", "Łódź.spacy", "--lang", "pl"])
    with pytest.raises(SystemExit, match="0"):
        main()
    stream.flush()
    assert "Łódź".encode() in stream.buffer.getvalue()


def test_a_missing_package_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("Some text.\n")
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    monkeypatch.setattr("sys.argv", ["", "vectors", "a.txt", "vectors", "--lang", "xx"])
    with pytest.raises(SystemExit, match="needs gensim.*`pip install .`"):
        main()
