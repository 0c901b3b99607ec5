"""No command destroys the user's work."""

import json
import os
import shutil

import pytest
import spacy
import typer
from spacy.tokens import DocBin

from spacy_reliable_ner.cli import app
from spacy_reliable_ner.core.pipeline.presets import make_config
from spacy_reliable_ner.corpora import read_corpus, write_corpus
from spacy_reliable_ner.corpora.batches import check_batch
from spacy_reliable_ner.errors import InputError
from tests.conftest import ROOT
from tests.release.support import run

INPUT, OWN, FINISHED = "overlaps the input", "part of the pipeline", "finished annotations"
LOST, FOREIGN, UNNAMED = "would be lost", "is not a pipeline of", "did not write it"
# Each command's ways to destroy something, with the refusal that each must meet.
HARM = {
    "train": {
        "parts parts/out --lang en": INPUT,
        "parts model --lang en": OWN,
        "parts kept --lang en": LOST,
        "parts . --lang en": UNNAMED,
    },
    "convert": {
        "parts parts/a.conll --to conll --lang en": INPUT,
        "parts/a.conll link.conll --to conll --lang en": INPUT,
        "linked parts/a.conll --to conll --lang en": INPUT,
        "brat/a.ann brat/a.txt --to conll --lang en": INPUT,
        "parts model/meta.json --to label-studio --lang en": OWN,
        "tagged.spacy export.json --to label-studio --lang en": FINISHED,
    },
    "vectors": {
        "texts texts/out --lang en": INPUT,
        "texts model --lang en": FOREIGN,
        "texts data --lang en": FOREIGN,
        "texts model/vocab --lang en": OWN,
    },
    "init-config": {
        "model/config.cfg --lang en --force": OWN,
        "texts/a.txt --lang en --force --terms texts/a.txt": INPUT,
        "dev.spacy --lang en --force --train dev.spacy": INPUT,
    },
    "distill": {
        "config.cfg texts/out --text texts --train dev.spacy": INPUT,
        "config.cfg kept --text texts --train dev.spacy": LOST,
        "config.cfg data --text texts --train dev.spacy": UNNAMED,
        "config.cfg kept --text texts --teacher kept/model-best": INPUT,
    },
    "calibrate": {
        "kept/model-best kept/model-best/dev.spacy kept/model-best": INPUT,
        "model dev.spacy kept/model-best": LOST,
        "model dev.spacy data": FOREIGN,
        "model dev.spacy blank": FOREIGN,
        "model dev.spacy texts/a.txt": FOREIGN,
        "model dev.spacy blank/vocab": OWN,
    },
    "evaluate": {
        "model dev.spacy --output model/meta.json": OWN,
        "model dev.spacy --output blank/vocab/strings.json": OWN,
        "model dev.spacy --output a.json --errors a.html": "Two outputs",
        "model dev.spacy --errors gold.csv": INPUT,
    },
    "audit": {
        "dev.spacy --config config.cfg --output config.cfg --to conll": INPUT,
        "dev.spacy --config config.cfg --output model/meta.json --to label-studio": OWN,
        "dev.spacy --config config.cfg --output parts/a.conll --to conll": FINISHED,
    },
    "select": {
        "model texts export.json": FINISHED,
        "model texts parts/a.conll": FINISHED,
        "model texts dev.spacy": FINISHED,
        "model texts texts/batch.jsonl": INPUT,
        "model texts kept/model-best/dev.spacy --exclude kept": INPUT,
        "model texts model/meta.json": OWN,
    },
    "tag": {
        "model dev.spacy dev.spacy": INPUT,
        "model texts export.json --to label-studio": FINISHED,
        "model texts model/config.cfg --to conll": OWN,
        "model texts model/vocab/a.spacy --shard-size 2": OWN,
    },
    "redact": {
        "model texts texts/out": INPUT,
        "model texts/a.txt texts/a.txt": INPUT,
        "model texts data": LOST,
        "model texts model/vocab": OWN,
        "model texts out --key model/meta.json": OWN,
        "model texts out --key data/meta.json": "not a key",
        "model texts out --key out/key.json": "would be handed on",
        "model texts out --key a --review a": "Two outputs",
        "model texts out --review texts/a.html": INPUT,
    },
    "explain": {
        "model texts/a.html texts/a.html --input-format text": INPUT,
        "model texts texts/a.html --input-format text": INPUT,
        "model texts model/vocab/a.html": OWN,
    },
}


@pytest.fixture(scope="module")
def work(tmp_path_factory, trained_path):
    folder = tmp_path_factory.mktemp("work")
    text = "Ada Quill lives in Oslo."
    for name, content in {
        "parts/a.conll": "Ada B-PER\nsang O\n",
        "brat/a.txt": text,
        "brat/a.ann": "T1\tPER 0 3\tAda\n",
        "texts/a.txt": text,
        "texts/a.html": text,
        "data/meta.json": "{}",
        "data/report.json": "{}",
        "kept/model-best/.git/HEAD": "ref",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    gold = read_corpus(ROOT / "assets/sample/dev.jsonl", "en")[:2]
    for name in ("model", "kept/model-best"):
        shutil.copytree(trained_path, folder / name, dirs_exist_ok=True)
    for name in ("dev.spacy", "kept/model-best/dev.spacy"):
        DocBin(docs=gold, store_user_data=True).to_disk(folder / name)
    tagged = spacy.load(trained_path).pipe(doc.text for doc in gold)
    DocBin(docs=tagged, store_user_data=True).to_disk(folder / "tagged.spacy")
    write_corpus(gold, folder / "export.json", "label-studio", gold=True)
    spacy.blank("en").to_disk(folder / "blank")
    make_config("en").to_disk(folder / "config.cfg", interpolate=False)
    (folder / "linked").mkdir()
    for name in ("link.conll", "linked/a.conll"):
        (folder / name).symlink_to(folder / "parts/a.conll")
    os.link(folder / "dev.spacy", folder / "gold.csv")
    return folder


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("command", typer.main.get_command(app).commands)
def test_no_command_destroys_work(work, monkeypatch, command):
    assert HARM.get(command), f"Have `{command}` ask io/outputs.py, and add its cases to HARM."
    monkeypatch.chdir(work)
    before = contents(work)
    for line, refusal in HARM[command].items():
        with pytest.raises(InputError, match=refusal):
            run(command, *line.split())
        assert contents(work) == before, line


@pytest.mark.parametrize(
    "line",
    [
        "convert parts parts/all.spacy --lang en",
        "calibrate model dev.spacy final",
        "evaluate model dev.spacy --output model/report.json",
        "select model texts batch.json",
        "select model texts batch.conll",
        "select model texts batch.spacy",
        "tag model texts batch.jsonl --to doccano",
    ],
)
def test_a_command_can_be_run_twice(work, tmp_path, monkeypatch, line):
    for name in ("model", "parts", "texts"):
        shutil.copytree(work / name, tmp_path / name)
    shutil.copy(work / "dev.spacy", tmp_path)
    monkeypatch.chdir(tmp_path)
    run(*line.split())
    names = set(contents(tmp_path))
    run(*line.split())
    assert set(contents(tmp_path)) == names


@pytest.mark.parametrize("gold", [False, True])
@pytest.mark.parametrize("tool", ["label-studio", "doccano", "prodigy", "conll"])
def test_a_batch_is_kept_once_it_is_worked_on(tmp_path, tool, gold):
    path = tmp_path / "batch.json"
    docs = read_corpus(ROOT / "assets/sample/dev.jsonl", "en")[:3]
    write_corpus(docs, path, tool, gold=gold)
    check_batch(path, gold=gold)
    text = path.read_text("utf-8").replace("PER", "ORG")
    if tool == "label-studio":
        text = text.replace('"predictions"', '"annotations"', 1)
    elif tool == "prodigy":
        text = json.dumps(json.loads(text.splitlines()[0]) | {"answer": "accept"})
    path.write_text(text, "utf-8")
    with pytest.raises(InputError, match=FINISHED):
        check_batch(path, gold=gold)
