"""What users stored with the release opens whole, and gives what it gave then."""

import shutil

import pytest
import spacy
from spacy.cli.train import train
from spacy.lang.lex_attrs import is_punct

from spacy_reliable_ner import CorpusIndex
from tests.release.support import (
    FORMAT_2,
    FORMAT_3,
    RELEASE,
    STORED,
    TEXTS,
    assert_same,
    describe,
    examples,
    load,
    read_docs,
    read_rows,
    released,
    run,
    spans,
)

EACH_RELEASE = pytest.mark.parametrize(
    "release", [RELEASE, FORMAT_2, FORMAT_3], ids=["1", "2", "3"]
)


@pytest.mark.parametrize(("release", "name"), STORED)
def test_a_pipeline_tags_as_it_did_and_again_after_saving(release, name, tmp_path):
    load(name, release).to_disk(tmp_path)
    expected = released(name, release)
    for text, ents in zip(TEXTS, expected["entities"], strict=True):  # No longer punctuation alone.
        ents[:] = [ent for ent in ents if not is_punct(text[ent["start"] : ent["end"]])]
    for nlp in (load(name, release), spacy.load(tmp_path)):
        ner = nlp.get_pipe("reliable_ner")
        found = {
            "labels": ner.labels,
            "entities": describe(nlp.pipe(TEXTS)),
        }
        if "inspect" in expected:
            found["inspect"] = ner.inspect(nlp.make_doc(TEXTS[3]))
        assert_same(found, expected)


@pytest.mark.parametrize(("release", "name"), STORED)
def test_a_pipeline_is_fine_tuned_from_its_weights(release, name, tmp_path):
    spacy.util.fix_random_seed(0)
    nlp = load(name, release)
    new = examples(nlp)
    optimizer = nlp.resume_training()
    optimizer.learn_rate = 0.003
    losses = [nlp.update(new, sgd=optimizer)["reliable_ner"] for _ in range(8)]
    assert 0 < min(losses[-3:]) < max(losses[:3])
    nlp.get_pipe("reliable_ner").save_sentences = True
    nlp.to_disk(tmp_path)
    tuned = describe(spacy.load(tmp_path).pipe(TEXTS))
    assert_same(tuned, describe(nlp.pipe(TEXTS)))
    before, after = (
        {(number, span) for number, row in enumerate(spans(each)) for span in row}
        for each in (released(name, release)["entities"], tuned)
    )
    assert len(before & after) > 0.6 * len(before)
    assert tuned[0][0]["confidence"] != pytest.approx(
        released(name, release)["entities"][0][0]["confidence"]
    )


def test_a_checkpoint_goes_on_to_the_second_phase():
    nlp = load("first-phase")  # It was saved after 120 steps of 122.
    assert not nlp(TEXTS[0])._.supporting_sentences
    optimizer = nlp.resume_training()
    for example in examples(nlp):
        nlp.update([example], sgd=optimizer)
    assert nlp(TEXTS[0])._.supporting_sentences


def test_a_threshold_set_as_an_attribute_is_kept_apart_from_the_calibration():
    nlp = load("calibrated")
    assert nlp.get_pipe("reliable_ner").threshold == 0.5
    assert load("calibrated", threshold=0.9).get_pipe("reliable_ner").threshold == 0.9
    nlp.get_pipe("reliable_ner").threshold = 0.0
    assert spans(describe(nlp.pipe(TEXTS))) == spans(released("default")["entities"])


@EACH_RELEASE
def test_an_index(release, tmp_path):
    nlp = load("default", release)
    ner = nlp.get_pipe("reliable_ner")
    stored = CorpusIndex.from_disk(release / "texts.index")
    stored.to_disk(tmp_path / "again.index")
    extended = ner.build_index(map(nlp.make_doc, TEXTS[:2]), base=stored)
    merged = stored.merge(ner.build_index(map(nlp.make_doc, TEXTS[:2])))
    for index in (stored, CorpusIndex.from_disk(tmp_path / "again.index"), extended, merged):
        with ner.use_corpus(index):
            found = {"size": len(index), "entities": describe(nlp.pipe(TEXTS))}
        assert_same(found, released("index", release))


@EACH_RELEASE
def test_tagged_docs_keep_their_confidence_and_evidence(release):
    docs = read_docs(release / "tagged.spacy")
    expected = released("index", release)["entities"]
    assert describe(docs) == expected
    assert docs[0]._.supporting_sentences == [
        row for ent in expected[0] for row in ent["supporting_sentences"]
    ]
    joined = describe([spacy.tokens.Doc.from_docs(docs[:2])])[0]
    assert [ent["confidence"] for ent in joined] == [
        ent["confidence"] for ent in expected[0] + expected[1]
    ]


@pytest.mark.parametrize("preset", ["default", "fast", "lin2019", "zhang2018"])
def test_a_generated_config_trains(preset, tmp_path):
    overrides = {
        "paths.train": str(RELEASE / "dev.spacy"),
        "paths.dev": str(RELEASE / "dev.spacy"),
        "paths.vectors": str(RELEASE / "vectors"),
        "training.max_steps": 4,
        "training.eval_frequency": 4,
    }
    train(RELEASE / "configs" / f"{preset}.cfg", tmp_path, overrides=overrides)
    nlp = spacy.load(tmp_path / "model-last")
    assert nlp.meta["performance"]["reliable_ner_loss"] > 0
    ner = nlp.get_pipe("reliable_ner")
    assert {"PER", "ORG", "LOC"} <= set(ner.labels)
    counts = spacy.load(RELEASE / "vectors").vocab.lookups.get_table("reliable_ner_counts")
    assert ner.inspect(nlp.make_doc("the"))[0]["vector_count"] == counts["the"]


@pytest.mark.parametrize(
    ("name", "source", "options"),
    [
        ("collection.jsonl", "texts.jsonl", ["--collection", "--evidence"]),
        ("stdin.jsonl", "-", []),
        ("docs.spacy", "texts.jsonl", []),
    ],
)
@EACH_RELEASE
def test_an_interrupted_job_resumes(release, name, source, options, tmp_path, monkeypatch):
    folder = shutil.copytree(release / "jobs", tmp_path / "jobs") / f"{name}.unfinished"
    monkeypatch.chdir(release)
    output = folder.with_name(name)
    command = ["tag", "pipelines/default", source, output, "--chunk-size", 300, *options]
    result = run(*command, stdin=(release / "texts.jsonl").read_bytes(), status=3)
    assert "Resuming after 3 records" in result.stderr
    assert "line 2: is not valid JSON" in result.stderr
    entities = sum(len(row["ents"]) for row in read_rows(release / "outputs" / "stdin.jsonl"))
    assert f"Records tagged: 7. Entities: {entities}. Bad records, left out: 1." in result.stderr
    read = read_rows if name.endswith(".jsonl") else lambda path: describe(read_docs(path))
    assert_same(read(output), read(release / "outputs" / name))
    assert not folder.exists()
