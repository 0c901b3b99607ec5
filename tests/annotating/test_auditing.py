import random

import pytest
import spacy
from spacy.tokens import DocBin, Span

from spacy_reliable_ner.annotating import audit, auditing, folds, for_review
from spacy_reliable_ner.annotating.notes import duplicate_notes, label_notes, shared_notes
from spacy_reliable_ner.annotating.ranking import rank
from spacy_reliable_ner.core.pipeline.presets import apply_settings, make_config
from spacy_reliable_ner.corpora import read_corpus
from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.evaluation.matching import Annotation, Entity
from tests.conftest import TINY_MODEL, marked
from tests.release.support import read_rows, run

NLP = spacy.blank("en")
PEOPLE, PLACES = ["Ada Vey", "Bo Lind", "Cy Moss", "Di Roe"], ["Oslo", "Bath", "Turin", "Lyon"]
PLANTED = {
    "[Ada Vey LOC] went to [Oslo LOC] late.": ("label", "Ada Vey", "LOC", "PER"),
    "[Bo Lind went PER] to [Bath LOC] late.": ("boundary", "Bo Lind went", "PER", "PER"),
    "[Cy Moss PER] went to Turin late.": ("missed", "Turin", None, "LOC"),
    "[Di Roe PER] [went LOC] to [Lyon LOC] late.": ("spurious", "went", "LOC", None),
}


def docs_of(*texts):
    return [marked(NLP, text).reference for text in texts]


def corpus():
    rng = random.Random(0)
    choices = [
        (rng.choice(PEOPLE), rng.choice(PLACES), rng.choice(["late", "on"])) for _ in range(60)
    ]
    clean = [f"[{a} PER] went to [{b} LOC] {c} {n}." for n, (a, b, c) in enumerate(choices)]
    return [*clean[:30], *PLANTED, *clean[30:]]


def tiny_config(steps, **options):
    config = make_config("en", preset="fast", **options)
    settings = {"training.max_steps": steps, "training.batcher.size": 60}
    settings |= {"training.optimizer.learn_rate": 0.02, "training.dropout": 0.1}
    apply_settings(config, settings | {f"model.{key}": value for key, value in TINY_MODEL.items()})
    return config


def summary(rows):
    return [(row["kind"], row["text"], row["given"], row["suggested"]) for row in rows]


def test_the_planted_mistakes_come_first(tmp_path):
    docs = docs_of(*corpus())
    DocBin(docs=docs).to_disk(data := tmp_path / "data.spacy")
    DocBin(docs=docs[:3]).to_disk(dev := tmp_path / "dev.spacy")
    tiny_config(40).to_disk(config := tmp_path / "config.cfg")
    result = run("audit", data, "--config", config, "--output", tmp_path / "a.jsonl", "--dev", dev)
    rows = read_rows(tmp_path / "a.jsonl")
    assert set(summary(rows[:4])) == set(PLANTED.values())
    assert {row["doc_id"] for row in rows[:4]} == {"31", "32", "33", "34"}
    assert all(row["score"] > 0.5 for row in rows[:4]) and "likely to be real" in result.output
    assert all(row["mentions"] for row in rows[:4])
    assert "3 of the 3 development sentences" in result.output


def test_one_long_document_with_a_span_group():
    [doc] = docs_of(" ".join(corpus()))
    *inner, lost = (Span(doc, t.i, t.i + 1, "KIN") for t in doc if t.text == "Vey")
    doc.spans["sc"] = [*doc.ents, *inner]
    rows = audit([doc], tiny_config(50, nested=True)).rows[:6]
    assert {*PLANTED.values(), ("missed", "Vey", None, "KIN")} <= set(summary(rows))
    assert lost.start_char in [row["start"] for row in rows]


def test_no_model_judges_a_text_that_it_was_trained_on(trained, monkeypatch):
    docs = docs_of(*corpus()[:12], *corpus()[:12], " ")
    seen, judged, ner = [], [], trained.get_pipe("reliable_ner")

    def train(config, docs, steps, description):
        seen[:] = [doc.text for doc in docs]
        return trained

    def candidates(docs, least):
        judged.extend((doc.text, doc.text in seen, len(doc.ents)) for doc in docs)
        return [[] for _ in docs]

    monkeypatch.setattr(folds, "train_briefly", train)
    monkeypatch.setattr(ner, "candidates", candidates)
    folds.cross_validate(tiny_config(1), docs)
    assert sorted(judged) == sorted((doc.text, False, 0) for doc in docs[:-1])


@pytest.mark.parametrize("preset", ["lin2019", "zhang2018"])
def test_the_papers_schedules_can_be_shortened(preset):
    nlp = folds.train_briefly(make_config("en", preset=preset), docs_of(*PLANTED), 2, "")
    assert nlp.get_pipe("reliable_ner").labels == ("LOC", "PER")


def simulated(mistakes, false_alarms):
    """200 names. The model is sure that some labels are wrong, and doubts some right ones."""
    docs, guesses = [], []
    for n in range(200):
        docs += docs_of(
            f"We spied [Name{n:03} {'LOC' if n < mistakes or n == 199 else 'PER'}] there"
        )
        doubt = 0.8 if 100 <= n < 100 + false_alarms else 0.999 if n == 199 else 0.001
        guesses.append({Entity(9, 16, "PER"): 1 - doubt, Entity(9, 16, "LOC"): doubt})
    return docs, guesses


@pytest.mark.parametrize("mistakes", [0, 5, 20])
def test_the_scores_tell_mistakes_from_false_alarms_and_no_row_is_dropped(mistakes, monkeypatch):
    docs, guesses = simulated(mistakes, 40)
    monkeypatch.setattr(auditing, "cross_validate", lambda *_: guesses)
    rows = audit(docs, tiny_config(1)).rows
    assert len(rows) == mistakes + 40
    assert {row["doc"] for row in rows if row["score"] > 0.5} == set(range(mistakes))
    assert mistakes - 1 <= sum(row["score"] for row in rows) <= 2 * mistakes + 2


def test_a_name_with_two_labels_is_found_though_the_model_agrees_with_both():
    docs = docs_of(*["[Vey PER] met [Roe LOC]"] * 4, "[Vey LOC] met Roe")
    guesses = [{Entity(e.start_char, e.end_char, e.label_): 0.9 for e in d.ents} for d in docs]
    rows = rank(list(map(Annotation, docs)), guesses)
    assert set(summary(rows)) == {("label", "Vey", "LOC", "PER"), ("missed", "Roe", None, "LOC")}
    assert all(row["inconsistent"] and row["doc"] == 4 for row in rows)


def test_what_was_not_annotated_is_not_missed():
    doc = marked(NLP, "[Ada PER] met Roe and Vey in Oslo", labels=["PER"]).reference
    doc.set_ents([], missing=[doc[2:3]], default="unmodified")
    names = [(0, 3, "PER"), (8, 11, "PER"), (16, 19, "PER"), (23, 27, "LOC")]
    rows = rank([Annotation(doc)], [{Entity(*name): 0.99 for name in names}])
    assert summary(rows) == [("missed", "Vey", None, "PER")]


def test_notes_on_labels():
    texts = ["[a Disease] [b Drug] [c PER] [d ORG] [e L1] [f L2]"] * 10
    docs = docs_of(*texts, "[a Desease] [b drug] [c PRE] [g Gene]")
    notes = list(label_notes(list(map(Annotation, docs))))
    assert [note.split("'")[1::2] for note in notes] == [
        *(["Desease", "Disease"], ["drug", "Drug"], ["PRE", "PER"], ["Gene"])
    ]
    assert notes[3] == "Rare label: 'Gene' (1, in 11)."


def test_notes_on_duplicates_and_shared_text():
    long = "The mayor opened the new bridge."
    docs = docs_of("[Ada PER] sang.", "Ada  sang", f"Yes. {long}", "[Bo PER] ran", "[BO PER] ran!")
    assert list(duplicate_notes(list(map(Annotation, docs)))) == [
        "Duplicate documents, annotated differently (1): 1 = 2.",
        "Duplicate documents, annotated alike (1): 4 = 5.",
    ]
    [note] = shared_notes(docs, docs_of("Yes. The mayor opened the old bridge.", f"No. {long}"))
    assert "1 of the 4 development sentences" in note and note.endswith("in 2.")
    assert not list(shared_notes(docs, docs_of("Nothing of the kind.")))


def test_the_corpus_goes_out_for_review_and_comes_back_whole(tmp_path):
    docs = docs_of(*corpus()[26:38])
    DocBin(docs=docs).to_disk(data := tmp_path / "data.spacy")
    tiny_config(2).to_disk(config := tmp_path / "config.cfg")
    output = tmp_path / "review.json"
    run("audit", data, "--config", config, "--output", output, "--to", "label-studio")
    back = read_corpus(output, "en")
    assert {d.text: d.to_json()["ents"] for d in back} == {
        d.text: d.to_json()["ents"] for d in docs
    }
    suspicions = [doc.user_data["suspicion"] for doc in back]
    assert suspicions[0] > 0 == suspicions[-1]


def test_a_reviewer_is_told_what_to_look_at():
    docs = docs_of("Nothing here.", "To Turin.")
    rows = rank(list(map(Annotation, docs)), [{}, {Entity(3, 8, "LOC"): 0.9}])
    hints = [doc.user_data["suspects"] for doc in for_review(docs, rows)]
    assert hints == ["at 3, nothing may be LOC 'Turin'", ""] and not docs[1].user_data


def test_bad_input(tmp_path):
    docs = docs_of(*PLANTED)
    (tmp_path / "bad.cfg").write_text("[nlp")
    grouped = NLP("Ada sang")
    grouped.spans["sc"] = [Span(grouped, 0, 1, "PER")]
    for data, config, message in [
        (docs, tmp_path / "bad.cfg", "bad.cfg is no training config"),
        (docs, NLP.config, "0 reliable_ner components"),
        (docs[:1], tiny_config(1), "too little text"),
        ([grouped], tiny_config(1), "--nested"),
    ]:
        with pytest.raises(InputError, match=message):
            audit(data, config)
    with pytest.raises(InputError, match="Cannot write rows"):
        run("audit", "absent.spacy", "--config", "absent.cfg", "--output", tmp_path / "out.spacy")
