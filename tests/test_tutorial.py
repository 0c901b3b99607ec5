"""The tutorial's commands and code, as they are written there."""

import io
import json
import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import spacy
from spacy.cli._util import app as spacy_app
from typer.testing import CliRunner

from spacy_reliable_ner.teaching import training
from tests.conftest import ROOT
from tests.release.support import read_rows, run
from tests.teaching.test_training import tiny_config

PACKAGE = "packages/en_mine-1.0.0/en_mine/en_mine-1.0.0"  # what `pip install` would make en_mine


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_tutorial(tmp_path, monkeypatch, capsys):
    """Only pip is left out, and the model is made tiny."""
    shutil.copytree(ROOT / "assets", tmp_path / "assets")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(training, "make_config", partial(tiny_config, steps=60))
    for line in "".join(blocks("tutorial.md", "sh")[1:]).splitlines():
        program, *arguments = [PACKAGE if w == "en_mine" else w for w in shlex.split(line)]
        if program == "spacy":
            result = CliRunner().invoke(spacy_app, arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.output
        elif program == "mkdir":
            Path(arguments[-1]).mkdir()
        elif program == "pip":
            assert Path(arguments[-1], "setup.py").is_file()
        else:
            assert program == "reliable-ner"
            run(*arguments)
    assert spacy.load(PACKAGE).meta["scored_on"]["entities"] == 69 + 41 + 45
    found = sum(len(row["ents"]) for row in read_rows(Path("tagged.jsonl")))
    counts = json.loads(Path("test.json").read_bytes())["counts"]
    assert found == counts["tp"] + counts["fp"] and counts["tp"] > 40

    for code in blocks("tutorial.md", "python"):
        exec(code.replace("en_mine", PACKAGE), service := {})
    assert "Winifred Aldercott PER" in capsys.readouterr().out
    request = {"wsgi.input": io.BytesIO(b"Winifred Aldercott called."), "CONTENT_LENGTH": "26"}
    [answer] = json.loads(service["app"](request, lambda *_: None)[0])
    [shown] = json.loads(blocks("tutorial.md", "json")[-1])
    [entity] = spacy.load(PACKAGE)("Winifred Aldercott called.").ents
    assert answer == shown | {"label": entity.label_, "confidence": entity._.ner_confidence}
