"""The commands and code of the docs, as they are written there."""

import json
import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import spacy
from spacy.cli._util import app as spacy_app
from typer.testing import CliRunner

from spacy_reliable_ner.evaluation import read_gold
from spacy_reliable_ner.teaching import recipe
from tests.conftest import ROOT, read_sample
from tests.release.support import read_rows, run
from tests.teaching.test_recipe import tiny_config


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def annotate(tasks, count):
    """Submit the first tasks with the sample's own labels."""
    spans = {row["id"]: row["spans"] for row in read_sample("train")}
    for number, task in enumerate(tasks, 1):
        data, task["id"], task["annotations"] = task["data"], number, []
        moved = [
            {
                "start": s["start"] - data["offset"],
                "end": s["end"] - data["offset"],
                "labels": [s["label"]],
            }
            for s in spans[data["source"]]
        ]
        values = [each for each in moved if 0 <= each["start"] < each["end"] <= len(data["text"])]
        region = {"from_name": "label", "to_name": "text", "type": "labels"}
        if number <= count:
            task["annotations"].append(
                {"id": number, "result": [{**region, "value": v} for v in values]}
            )
    return tasks


def test_the_guide(tmp_path, monkeypatch):
    """Only pip is left out, and the model is made tiny."""
    shutil.copytree(ROOT / "assets", tmp_path / "assets")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(recipe, "make_config", partial(tiny_config, steps=30))
    package = "packages/en_mine-1.0.0/en_mine/en_mine-1.0.0"
    for line in "".join(blocks("guide.md", "sh")[1:]).replace("\\\n", "").splitlines():
        program, *arguments = [package if w == "en_mine" else w for w in shlex.split(line)]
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
        if arguments[0] == "select":
            tasks = annotate(json.loads(Path("batch.json").read_bytes()), 90)
            Path("export.json").write_text(json.dumps(tasks))
    assert len(read_gold("corpus")) == 17 + 90
    assert spacy.load(package).get_pipe("reliable_ner").predictor.thresholds
    rows = read_rows(Path("tagged.jsonl"))
    assert len(rows) == 17 and any(row["ents"] for row in rows)
