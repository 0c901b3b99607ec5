"""Run `distill`, and score its student on the test split.

    python -m benchmarks.teaching nl-500 nl-500-large wnut wikigold [--seed 1] [--work FOLDER]

The student has the teacher's word pieces. The stages stay in the work folder, so a run resumes, and
another seed has the same teacher.
"""

import argparse
import json
import os
from pathlib import Path
from typing import NamedTuple

import spacy
import torch
from threadpoolctl import threadpool_limits

from spacy_reliable_ner.core.pipeline.presets import make_config
from spacy_reliable_ner.corpora import read_corpus
from spacy_reliable_ner.evaluation import report
from spacy_reliable_ner.teaching import distill
from spacy_reliable_ner.teaching.distilling import answers
from spacy_reliable_ner.teaching.inputs import DistillInputs
from spacy_reliable_ner.teaching.teachers import appoint, load_quick

from . import common
from .scoring import score


class Lesson(NamedTuple):
    dataset: str
    teacher: str | None
    texts: tuple[str, ...]  # files of unlabelled/, or else the rest of the Dutch training split
    lines: int = 1  # make a document, since the Wikipedia text is in order


LESSONS = {
    "nl-500": Lesson("nl-500", "FacebookAI/xlm-roberta-base", ()),
    "nl-500-large": Lesson("nl-500", "FacebookAI/xlm-roberta-large", ()),
    "wnut": Lesson("wnut", "FacebookAI/roberta-base", ("en-tweets",)),
    "wikigold": Lesson("wikigold", "dslim/bert-base-NER", ("en-wikipedia",), lines=16),
}


def unlabelled(lesson, folder):
    lines = common.text_lines(lesson.texts) or common.unlabelled(lesson.dataset)
    texts = map(" ".join, spacy.util.minibatch(lines, lesson.lines))
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / "text.jsonl").write_text(
        "".join(json.dumps({"text": t}) + "\n" for t in texts)
    )
    return path


def teacher_f(lesson, config, data, folder, test):
    if (folder / "teacher").exists():
        return score(load_quick(folder / "teacher"), "raw", test, None)["ents_f"]
    inputs = DistillInputs(config, data.get("train"), data.get("dev"), None)
    teachers = appoint(lesson.teacher, {}, inputs, folder / "stages")
    docs = answers([doc.text for doc in test], teachers, inputs, "the test split")
    return report(test, docs)["ents_f"]


def run(name, seed, work):
    lesson, folder, lang = LESSONS[name], work / name, common.language(LESSONS[name].dataset)
    config = make_config(lang, vectors=common.vectors(lang), word_pieces=lesson.teacher)
    config["system"]["seed"] = seed
    if lesson.dataset == "wikigold":  # All of it is the test, and there is no other label.
        data, training = {}, None
        test = read_corpus(Path(os.environ["BENCHMARK_DATA"], "wikigold", "wikigold.conll"), "en")
    else:
        data = {split: common.corpus(lesson.dataset, split) for split in ("train", "dev")}
        training, test = (common.gold(lesson.dataset, split) for split in ("train", "test"))
    result = distill(
        config,
        folder,
        text=unlabelled(lesson, folder),
        teacher=lesson.teacher,
        **data,
    )
    nlp = spacy.load(folder / "model-best")
    result["test"] = {way: score(nlp, way, test, training) for way in ("gold", "raw")}
    print(name, result["student"], {way: each["ents_f"] for way, each in result["test"].items()})
    result["teacher_test_f"] = teacher_f(lesson, config, data, folder, test)
    for scores in result["test"].values():
        del scores["document_counts"]
    print(name, json.dumps(result), flush=True)
    common.save_result(f"teaching-{name}-seed{seed}", {"settings": lesson._asdict(), **result})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=LESSONS)
    parser.add_argument("--seed", type=int, default=0, help="the student's")
    parser.add_argument("--work", type=Path, default=common.WORK / "teaching")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    for name in arguments.names:
        run(name, arguments.seed, arguments.work)


if __name__ == "__main__":
    main()
