"""One small run of the whole project, in a copy of it."""

import contextlib
import io
import json
import logging
import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from gensim.test.utils import datapath
from weasel.cli.run import check_rerun, project_run
from weasel.util import commands, load_project_config

ROOT = Path(__file__).parent.parent
STEPS = {"fetch", "convert", "config", "train", "calibrate", "evaluate", "package", "show"}
VARIABLES = {
    "vars.vectors_source": datapath("enwiki-table-markup.xml.bz2"),
    "vars.vectors": "vectors/en",
    "vars.overrides": "training.max_steps=40 training.eval_frequency=20",
}

LOAD_AND_TAG = """
import json, sys, spacy
nlp = spacy.load("en_reliable_ner_sample")
doc = nlp(sys.argv[1])
print(json.dumps([doc.vocab.vectors_length, [entity._.ner_confidence for entity in doc.ents]]))
"""


def python(folder, *arguments):
    result = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stdout
    return result.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my project")
    shutil.copy(ROOT / "project.yml", folder)
    for name in ("scripts", "assets"):
        shutil.copytree(ROOT / name, folder / name)
    return folder


def run_in_this_process(command, capture):
    """What `python -m` does, without seconds of imports for each step."""
    assert command[:2] == [sys.executable, "-m"]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as end:
        patch.setattr(sys, "argv", command[2:])
        patch.delitem(sys.modules, command[2], raising=False)
        runpy.run_module(command[2], run_name="__main__")
    assert not end.value.code


@pytest.fixture(scope="module")
def output(project):
    """The commands are split as on Windows, which is the harder case."""
    printed, logger = io.StringIO(), logging.getLogger("spacy")
    level = logger.level
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(printed):
        patch.setattr(commands, "is_windows", True)
        patch.setattr("weasel.cli.run.run_command", run_in_this_process)
        patch.setattr(logger, "handlers", [logging.StreamHandler(printed)])
        for step in ("vectors", "all"):
            project_run(project, step, overrides=VARIABLES)
    logger.setLevel(level)
    return printed.getvalue()


def test_every_command_gets_the_same_arguments_on_windows(monkeypatch):
    free = ("data_dir", "train", "dev", "test", "convert_options", "config", "overrides", "vectors")
    free += ("vectors_source", "text", "teacher", "distill_options")
    spaced = {f"vars.{name}": "my files/it's 'a b'" for name in free}
    for overrides in ({}, spaced):
        for step in load_project_config(ROOT, overrides=overrides)["commands"]:
            for line in step["script"]:
                monkeypatch.setattr(commands, "is_windows", False)
                expected = commands.split_command(line)
                monkeypatch.setattr(commands, "is_windows", True)
                found = commands.split_command(line)
                if found[2].startswith("scripts."):
                    found = [word.strip('"') for word in found]
                assert found == expected


def test_weasel_starts_a_step_in_a_new_process(tmp_path):
    shutil.copy(ROOT / "project.yml", tmp_path)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    shutil.copytree(ROOT / "assets" / "sample", tmp_path / "my data")
    # weasel is what `spacy project` runs, and it starts without loading spaCy.
    python(tmp_path, "-m", "weasel", "run", "fetch", ".", "--vars.data_dir", "my data")
    files = json.loads((tmp_path / "corpus" / "sources.json").read_text())["files"]
    assert Path(files["dev"]) == Path("my data", "dev.jsonl")


def test_the_run_ends_with_scores_and_a_tagged_example(project, output):
    scores = json.loads((project / "metrics" / "sample.json").read_text())
    ending = output.rpartition("Test split of 'sample'")[2]
    assert scores["ents_f"] > 0.4  # Even 40 steps give about 0.55, and an untrained tagger near 0.
    assert f"F1 {100 * scores['ents_f']:.1f}" in ending
    assert "no measure of accuracy" in ending
    assert re.search(r"\[[^]]+\s(PER|ORG|LOC)]", ending)


def test_training_uses_the_counts_of_the_vectors_step(output):
    assert "true counts stored with vectors/en" in output


def test_the_package_requires_the_plugin_and_loads_in_a_new_process(project, output, tmp_path):
    (wheel,) = (project / "packages" / "sample").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    (metadata,) = tmp_path.glob("*.dist-info/METADATA")
    assert re.search(r"^Requires-Dist: spacy.reliable.ner\b", metadata.read_text(), re.MULTILINE)

    with (project / "assets" / "sample" / "train.jsonl").open(encoding="utf-8") as articles:
        text = json.loads(next(articles))["text"]
    width, confidences = json.loads(python(tmp_path, "-c", LOAD_AND_TAG, text).splitlines()[-1])
    assert width == 100
    assert confidences
    assert all(0 < confidence <= 1 for confidence in confidences)


@pytest.mark.parametrize(
    ("variables", "file", "expected"),
    [
        ({}, None, set()),
        ({"vars.convert_options": "genre=news"}, None, {"convert"}),
        ({"vars.gpu_id": 0}, None, {"train", "calibrate", "evaluate"}),
        ({"vars.version": "0.2.0"}, None, {"package"}),
        ({}, "corpus/sources.json", {"convert", "package"}),
        ({}, "corpus/dev.spacy", {"convert", "train", "calibrate"}),
        ({}, "corpus/test.spacy", {"convert", "evaluate"}),
        ({}, "training/config.cfg", {"train"}),
        ({}, "training/inputs.json", {"train"}),
        ({}, "training/model-calibrated/meta.json", {"calibrate", "evaluate", "package"}),
    ],
)
def test_a_change_makes_the_right_steps_due(project, output, variables, file, expected):
    steps = load_project_config(project, overrides=VARIABLES | variables)["commands"]
    path = project / (file or "project.yml")
    original = path.read_bytes()
    try:
        path.write_bytes(original + b"\n")
        due = {step["name"] for step in steps if check_rerun(project, step)}
    finally:
        path.write_bytes(original)
    assert due & STEPS == {"fetch", "config", "show"} | expected
