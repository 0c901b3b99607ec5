from pathlib import Path

import numpy
import pytest
import spacy
from spacy.tokens import Doc, DocBin

from scripts.configure import configure
from scripts.convert import convert
from scripts.fetch import fetch
from scripts.steps import Sources
from spacy_reliable_ner.errors import InputError

RECORD = Path("sources.json")
OUTPUT = Path("out")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Sources("custom", "nl", {}, {"plugin": ""}).write(RECORD)


def entities(split):
    docs = DocBin().from_disk(OUTPUT / f"{split}.spacy").get_docs(spacy.blank("xx").vocab)
    return [(entity.text, entity.label_) for doc in docs for entity in doc.ents]


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_local_conll2002_folder_may_have_either_encoding(encoding):
    for name in ("train", "testa", "testb"):
        rows = f"-DOCSTART- -DOCSTART- O\nIn Prep O\nItalië N B-LOC\n{name} N B-MISC\n"
        Path(f"ned.{name}").write_text(rows, encoding=encoding)
    fetch(RECORD, "conll2002-nl", data_dir=".")
    convert(RECORD, OUTPUT, f"encoding={encoding}")
    assert entities("dev") == [("Italië", "LOC"), ("testa", "MISC")]
    assert entities("test") == [("Italië", "LOC"), ("testb", "MISC")]


def test_ontonotes_gives_english_with_four_labels_unless_told_otherwise():
    for split in ("train", "development", "test"):
        for language, genre in (("english", "bc"), ("english", "nw"), ("arabic", "nw")):
            name = f"{genre}/invented/00/one"
            words = {f"{language}-{genre}": "(PERSON)", "left": "*", "today": "(DATE)"}
            rows = [
                f"{name} 0 {number} {word} NN * - - - - {tag} -\n"
                for number, (word, tag) in enumerate(words.items())
            ]
            path = Path("ldc/v4/data", split, "data", language, f"annotations/{name}.v4_gold_conll")
            path.parent.mkdir(parents=True)
            path.write_text(f"#begin document ({name}); part 000\n{''.join(rows)}\n#end document\n")
    fetch(RECORD, "ontonotes", data_dir="ldc")
    convert(RECORD, OUTPUT)
    assert entities("dev") == [("english-bc", "PER"), ("english-nw", "PER")]
    convert(RECORD, OUTPUT, "genre=nw keep-labels=PER,DATE")
    assert entities("dev") == [("english-nw", "PER"), ("today", "DATE")]


def test_converted_files_are_read_with_the_same_options():
    doc = Doc(spacy.blank("xx").vocab, ["Jan", "in", "Gent"], ents=["B-PER", "O", "B-LOC"])
    DocBin(docs=[doc]).to_disk("mine.spacy")
    fetch(RECORD, "custom", train="mine.spacy", dev="mine.spacy", test="mine.spacy", lang="nl")
    convert(RECORD, OUTPUT)
    assert entities("test") == [("Jan", "PER"), ("Gent", "LOC")]
    convert(RECORD, OUTPUT, "keep-labels=LOC")
    assert entities("test") == [("Gent", "LOC")]


@pytest.mark.parametrize("name", ["fast", "mine.cfg"])
def test_the_config_takes_the_language_vectors_and_overrides(name):
    blank = spacy.blank("xx")
    blank.config.to_disk("mine.cfg")
    blank.vocab.set_vector("word", numpy.ones(2, "float32"))
    blank.to_disk("my vectors")
    configure(RECORD, OUTPUT, name, "my vectors", "training.max_steps=7 training.dropout=0.25")
    config = spacy.util.load_config(OUTPUT / "config.cfg", interpolate=True)
    assert config["nlp"]["lang"] == "nl"
    assert config["initialize"]["vectors"] == "my vectors"
    assert (config["training"]["max_steps"], config["training"]["dropout"]) == (7, 0.25)


def test_the_inputs_change_with_the_files_that_the_config_names():
    blank = spacy.blank("xx")
    blank.to_disk("table")
    blank.config["initialize"]["components"]["reliable_ner"] = {"counts": "counts.txt"}
    blank.config.to_disk("mine.cfg")
    Path("counts.txt").write_text("de 5\n")

    def inputs():
        configure(RECORD, OUTPUT, "mine.cfg", vectors="table")
        return (OUTPUT / "inputs.json").read_text() + (OUTPUT / "config.cfg").read_text()

    records = [inputs()]
    assert inputs() == records[0]
    for name in ("counts.txt", "table/vocab/strings.json"):
        Path(name).write_text(Path(name).read_text() + "\n")
        records.append(inputs())
    assert len(set(records)) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"config": "gone.cfg"}, "neither a file nor one of the presets: default"),
        ({"config": "out/config.cfg"}, "a copy of it"),
        ({"vectors": "glove.txt"}, "--vars.vectors_source"),
        ({"overrides": "training.max_steps 5"}, "SECTION.NAME=VALUE"),
        ({"overrides": "trianing.max_steps=5"}, "--vars.overrides"),
        ({"overrides": "paths.train=mine.spacy"}, "--vars.dataset custom"),
    ],
)
def test_bad_config_variables_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        configure(RECORD, OUTPUT, **options)
    assert not OUTPUT.exists()


@pytest.mark.parametrize(("overrides", "steps"), [("", 800), ("training.max_steps=5000", 5000)])
def test_the_sample_trains_briefly_unless_told_otherwise(overrides, steps):
    Sources("sample", "en", {}, {"plugin": ""}).write(RECORD)
    configure(RECORD, OUTPUT, overrides=overrides)
    assert spacy.util.load_config(OUTPUT / "config.cfg")["training"]["max_steps"] == steps
