import json
import random
import shutil
import subprocess
import sys

import pytest
import spacy
from filelock import FileLock
from spacy.language import Language
from spacy.tokens import DocBin, Span
from spacy.training import Example
from typer.testing import CliRunner

from scripts.distill import distill as project_step
from spacy_reliable_ner.cli import app
from spacy_reliable_ner.core.pipeline.presets import PRESETS, apply_settings
from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.evaluation import evaluate, read_gold
from spacy_reliable_ner.teaching import distill, stages, student, teachers
from spacy_reliable_ner.teaching.pipelines import PipelineTeacher

pytestmark = pytest.mark.filterwarnings("ignore:The development set has only")
PEOPLE, PLACES = ["Ada", "Bram", "Cleo"], ["Ghent", "Delft", "Porto"]


def visits(count, seed=0):
    rng = random.Random(seed)
    return [f"{rng.choice(PEOPLE)} saw {rng.choice(PLACES)} on day {n} ." for n in range(count)]


def ruler(**names):
    nlp = spacy.blank("en")
    rules = [{"label": label, "pattern": name} for label, each in names.items() for name in each]
    nlp.add_pipe("entity_ruler").add_patterns(rules)
    return nlp


def save_docs(path, docs):
    DocBin(docs=docs).to_disk(path)
    return path


def entities(folder, text="Cleo saw Delft on day 999 ."):
    return [(ent.text, ent.label_) for ent in spacy.load(folder / "model-best")(text).ents]


@pytest.fixture
def job(tmp_path, config, monkeypatch):
    """The arguments of a run that a ruler teaches, on five shards, with no labelled data."""
    monkeypatch.setattr(stages, "SHARD_WORDS", 100)
    ruler(PERSON=PEOPLE, GPE=PLACES).to_disk(tmp_path / "ruler")
    (tmp_path / "text.txt").write_text("\n".join(visits(80)))
    return {
        "config": config,
        "output_dir": tmp_path / "out",
        "text": tmp_path / "text.txt",
        "input_format": "lines",
        "teacher": tmp_path / "ruler",
        "steps": 30,
    }


@pytest.fixture
def work(monkeypatch):
    """Counts labelled passages and updates, and dies when a count reaches its `fatal` value."""
    counts = {"labelled": 0, "updates": 0, "fatal": {}}

    def watch(owner, method, key, size):
        original = getattr(owner, method)

        def counted(self, items, **options):
            if counts[key] >= counts["fatal"].get(key, float("inf")):
                raise KeyboardInterrupt
            counts[key] += size(items)
            return original(self, items, **options)

        monkeypatch.setattr(owner, method, counted)

    watch(PipelineTeacher, "label", "labelled", len)
    watch(Language, "update", "updates", lambda _: 1)
    return counts


def test_the_command_starts_from_no_labels_with_a_hugging_face_tagger(job, tagger, tmp_path):
    teacher = tagger(
        {**dict.fromkeys(PEOPLE, "B-PERSON"), **dict.fromkeys(PLACES, "B-GPE"), "saw": "B-VERB"}
    )
    job["config"].to_disk(tmp_path / "config.cfg")
    options = {"text": job["text"], "input-format": "lines", "teacher": teacher, "steps": 30}
    arguments = [f"--{name}={value}" for name, value in options.items()]
    arguments += [tmp_path / "config.cfg", job["output_dir"], "--rename-labels=PERSON=PER, VERB="]
    result = CliRunner().invoke(app, ["distill", *map(str, arguments)], catch_exceptions=False)
    assert "agreement with the teacher" in result.stdout
    assert "words a second" in result.stdout
    assert "does not learn the teacher's VERB" in result.stderr
    shutil.rmtree(teacher)
    shutil.rmtree(job["output_dir"] / "stages")
    assert entities(job["output_dir"]) == [("Cleo", "PER"), ("Delft", "GPE")]
    ner = spacy.load(job["output_dir"] / "model-best").get_pipe("reliable_ner")
    assert ner.labels == ("GPE", "PER")


def test_our_own_teachers_give_a_student_whose_reported_score_is_true(config, data, tmp_path):
    report = distill(config, tmp_path / "out", steps=40, **data)
    nlp = spacy.load(tmp_path / "out" / "model-best")
    assert report["student"]["f"] == pytest.approx(evaluate(nlp, read_gold(data["dev"]))["ents_f"])
    assert report == json.loads((tmp_path / "out" / "report.json").read_text())
    assert min(report["teacher"]["f"], report["student"]["f"]) > 0.3
    assert not (tmp_path / "out" / "teacher").exists()


@pytest.mark.parametrize("nested", [False, True])
def test_an_encoder_resumes_is_tuned_once_and_is_kept_as_a_pipeline(
    job, work, encoder, tmp_path, monkeypatch, nested
):
    monkeypatch.setattr(teachers, "CHECKPOINT_STEPS", 10)
    monkeypatch.setitem(PRESETS["transformer"], "learn_rate_scale", 200.0)  # It knows nothing yet.
    docs = list(ruler(PERSON=PEOPLE, GPE=PLACES).pipe(visits(24, seed=1)))
    if nested:
        apply_settings(job["config"], {"spans_key": "sc"})
        for doc in docs:
            doc.spans["sc"] = [Span(doc, 0, 3, "VISIT"), Span(doc, 2, 3, "GPE")]
            doc.ents = [doc.spans["sc"][0]]
    train, dev = (save_docs(tmp_path / f"{n}.spacy", docs[n::2]) for n in (0, 1))
    job.update(teacher=shutil.copytree(encoder, tmp_path / "encoder"), train=train, dev=dev)
    work["fatal"] = {"updates": 15}
    with pytest.raises(KeyboardInterrupt):
        distill(**job)
    work["fatal"] = {}
    distill(**job)
    assert work["updates"] == 15 + 20 + 30  # The teacher has 30 steps, and was saved after 10.
    job["config"]["system"]["seed"], labelled = 5, work["labelled"]
    report = distill(**job)
    assert (work["labelled"], work["updates"]) == (labelled, 65 + 30)
    assert min(report["words_a_second"].values()) > 0

    for folder in (job["teacher"], job["output_dir"] / "stages"):
        shutil.rmtree(folder)
    kept = job["output_dir"] / "teacher"
    assert b"Delft" not in (kept / "vocab" / "strings.json").read_bytes()
    for name, folder in (("teacher", kept), ("student", job["output_dir"] / "model-best")):
        doc = spacy.load(folder)("Cleo saw Delft on day 999 .")
        found = sorted(span.text for span in (doc.spans["sc"] if nested else doc.ents))
        assert found == ["Cleo saw Delft" if nested else "Cleo", "Delft"]
        assert report[name]["f"] == 1


def test_a_folder_called_teacher_is_not_replaced(job, work, encoder, data):
    (notes := job["output_dir"] / "teacher" / "notes.txt").parent.mkdir(parents=True)
    notes.write_text("mine")
    with pytest.raises(InputError, match="teacher exists"):
        distill(**job | data | {"teacher": encoder})
    assert not work["updates"]


def test_gold_outranks_the_teacher_and_alone_fills_the_counts(job, tmp_path):
    """The teacher misses Porto, which the gold has far less often than the text."""
    ruler(PERSON=PEOPLE, GPE=PLACES[:2], DAY=["day"]).to_disk(job["teacher"])
    texts = [f"{name} saw {place} today ." for name in PEOPLE[:2] for place in PLACES]
    gold = save_docs(tmp_path / "gold.spacy", ruler(PERSON=PEOPLE, GPE=PLACES).pipe(texts))
    report = distill(**job | {"steps": 90}, train=gold, dev=gold)
    assert report["teacher"] == pytest.approx({"p": 1, "r": 10 / 12, "f": 10 / 11})
    assert report["student"]["f"] == 1
    nlp = spacy.load(job["output_dir"] / "model-best")
    rows = nlp.get_pipe("reliable_ner").inspect(nlp.make_doc("Cleo saw Porto"))
    assert [row["train_count"] for row in rows] == [0, 6, 2]
    assert entities(job["output_dir"]) == [("Cleo", "PERSON"), ("Delft", "GPE")]


def test_a_label_that_the_teacher_lacks_is_taught_by_our_own_models(job, tmp_path):
    ruler(PERSON=PEOPLE).to_disk(job["teacher"])
    texts = [f"{name} saw {place} on day 100 ." for name in PEOPLE[:2] for place in PLACES]
    gold = save_docs(tmp_path / "gold.spacy", ruler(PERSON=PEOPLE, GPE=PLACES).pipe(texts))
    with pytest.raises(InputError, match="has no GPE.*both --train and --dev"):
        distill(**job, train=gold)
    distill(**job, train=gold, dev=gold)
    assert entities(job["output_dir"]) == [("Cleo", "PERSON"), ("Delft", "GPE")]


def test_nested_names_pass_from_teacher_to_student(job, tmp_path):
    docs = list(spacy.blank("en").pipe(visits(24, seed=1)))
    for doc in docs:
        doc.spans["sc"] = [Span(doc, 0, 3, "VISIT"), Span(doc, 2, 3, "GPE")]
        doc.ents = [doc.spans["sc"][0]]
    train, dev = (save_docs(tmp_path / f"{n}.spacy", docs[n::2]) for n in (0, 1))
    apply_settings(job["config"], {"spans_key": "sc"})
    report = distill(**job | {"teacher": None}, train=train, dev=dev)
    assert report["teacher"]["f"] == report["student"]["f"] == 1
    shutil.move(job["output_dir"] / "model-best", nested := tmp_path / "nested")
    distill(**job | {"teacher": nested})
    doc = spacy.load(job["output_dir"] / "model-best")("Cleo saw Delft on day 9 .")
    assert sorted(span.text for span in doc.spans["sc"]) == ["Cleo saw Delft", "Delft"]


def test_a_killed_run_repeats_no_finished_work(job, work):
    for fatal in ({"labelled": 30}, {"updates": 25}):
        work["fatal"] = fatal
        with pytest.raises(KeyboardInterrupt):
            distill(**job)
        assert not (job["output_dir"] / "model-best").exists()
    work["fatal"] = {}
    (scratch := job["output_dir"] / "stages" / ".0123abcd.student.bin").write_text("half")
    (folder := job["output_dir"] / "stages" / ".0123abcd.pipeline" / "vocab").mkdir(parents=True)
    report = distill(**job)
    assert not scratch.exists() and not folder.parent.exists()
    assert (work["labelled"], work["updates"]) == (80, 35)  # It was last saved at step 20.
    assert entities(job["output_dir"]) == [("Cleo", "PERSON"), ("Delft", "GPE")]
    assert distill(**job)["student"] == report["student"]
    assert (work["labelled"], work["updates"]) == (80, 35)


def test_a_changed_input_redoes_the_stages_that_depend_on_it(job, work):
    def redone(**changes):
        work.update(labelled=0, updates=0)
        job.update(changes)
        distill(**job)
        return work["labelled"], work["updates"]

    assert redone(steps=12) == (80, 12)
    assert redone(rename_labels={"GPE": "LOC"}) == (0, 12)
    job["config"]["system"]["seed"] = 5
    assert redone() == (0, 12)
    job["text"].write_text("\n".join(visits(80)).replace("day", "Day"))
    assert redone() == (80, 12)
    ruler(PERSON=PLACES, GPE=PEOPLE).to_disk(job["teacher"])
    assert redone() == (80, 12)
    assert entities(job["output_dir"]) == [("Cleo", "LOC"), ("Delft", "PERSON")]


def test_changed_labels_train_a_new_teacher(job, work, tmp_path):
    for label in ("A", "B"):
        gold = save_docs(tmp_path / "gold.spacy", ruler(**{label: PEOPLE}).pipe(visits(9, seed=1)))
        distill(**job | {"teacher": None, "steps": 12}, train=gold, dev=gold)
        assert entities(job["output_dir"]) == [("Cleo", label)]
    assert work["updates"] == 2 * (3 + 1) * 12


def test_rounds_hold_a_bounded_part_of_the_text_and_enough_gold(tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "SHARD_WORDS", 70)
    monkeypatch.setattr(student, "ROUND_WORDS", 700)
    nlp = ruler(PERSON=PEOPLE)
    teacher = stages.TeacherSpec({"PERSON": "PER"}, tmp_path, lambda: PipelineTeacher([nlp]))
    shards = stages.label_once(visits(400), [teacher], "the text")
    gold = [Example(nlp.make_doc("Ada is here ."), nlp("Ada is here ."))]
    rounds = student.TrainingSet(gold, shards).rounds(nlp, random.Random(0))
    parts = [[example.text for example in next(rounds)] for _ in range(4)]
    assert sorted(t for part in parts for t in part if "saw" in t) == sorted(visits(400))
    assert all(part.count("Ada is here .") in (17, 18) and len(part) <= 118 for part in parts)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"teacher": None}, "give both --train and --dev"),
        ({"teacher": "ENCODER"}, "is an encoder, which has to be fine-tuned"),
        ({"teacher": "EMPTY"}, "as a Hugging Face model|needs the extra"),
        ({"teacher": "BLANK"}, "no component that sets entities"),
        ({"config": "TEXT"}, "text.txt is no training config"),
        ({"config": "BLANK_CONFIG"}, "has 0 reliable_ner components"),
        ({"train": "TEXT"}, "text.txt, line 1: no column holds tags"),
        ({"train": "NAMELESS"}, "has no entities"),
        ({"dev": "NAMELESS"}, "has no entities"),
        ({"dev": "OTHER"}, "no label to teach.*GPE, PERSON.*has PER.*--rename-labels"),
        ({"dev": "OTHER", "rename_labels": {"PERSON": "per"}}, "gives per.*has only PER"),
        ({"rename_labels": {"PER": "X"}}, "names PER. The teacher's labels are GPE, PERSON"),
        ({"text": "MISSING"}, "does not exist"),
        ({"text": "SPACES"}, "holds no text"),
        ({"text": "DULL"}, "finds no name"),
        ({"input_format": "text"}, "too short to hold a part out"),
        ({"input_format": "jsonl"}, "text.txt, line 1"),
        ({"output_dir": "TEXT"}, "overlaps the input"),
        ({"text": "PARENT"}, "overlaps the input"),
        ({"max_words": 0}, "1 or more"),
    ],
)
def test_bad_input_is_refused_before_training(job, work, tmp_path, request, changes, message):
    files = {name: tmp_path / name for name in ("EMPTY", "BLANK", "MISSING", "SPACES", "DULL")}
    files["EMPTY"].mkdir()
    spacy.blank("en").to_disk(files["BLANK"])
    files["SPACES"].write_text(" \n\n")
    files["DULL"].write_text("nothing here\nnor here\n")
    files["NAMELESS"] = save_docs(tmp_path / "a.spacy", [ruler(PER=PEOPLE)("nobody is here")])
    files["OTHER"] = save_docs(tmp_path / "b.spacy", [ruler(PER=PEOPLE)("Ada is here")])
    files.update(PARENT=tmp_path, TEXT=job["text"], BLANK_CONFIG=files["BLANK"] / "config.cfg")
    if "ENCODER" in changes.values():
        files["ENCODER"] = request.getfixturevalue("encoder")
    changes = {key: files.get(str(value), value) for key, value in changes.items()}
    with pytest.raises(InputError, match=message):
        distill(**job | changes)
    assert not work["updates"]


def test_the_projects_step_passes_its_variables_on(job, tmp_path):
    for split in ("train", "dev"):
        save_docs(tmp_path / f"{split}.spacy", ruler(PER=PEOPLE).pipe(visits(4, seed=1)))
    job["config"].to_disk(tmp_path / "config.cfg")
    options = "steps=12 input-format=lines max-words=70 rename-labels=PERSON=PER"
    project_step(tmp_path, tmp_path, str(job["text"]), str(job["teacher"]), options)
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["labelled_words"], report["teacher"]["f"]) == (70, 1)
    with pytest.raises(InputError, match="--vars.text"):
        project_step(tmp_path, tmp_path)


def test_two_runs_cannot_share_a_folder(job):
    with (
        FileLock(job["output_dir"] / "stages" / "lock"),
        pytest.raises(InputError, match="running"),
    ):
        distill(**job)


def test_the_plugin_and_its_commands_load_without_transformers():
    """spacy-transformers imports it for itself, wherever a Language is made."""
    code = "import sys, spacy_reliable_ner.cli; sys.exit('transformers' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
