"""From annotated files to a calibrated pipeline, its config and its report.

Training runs its whole schedule, so no checkpoint is picked by chance. What is held out serves
only for the score and the temperature.
"""

import hashlib
import math
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.util import is_package
from thinc.api import Config

from ..annotating.folds import FOLDS, Part, divide, fit, others
from ..bulk.reading import read_texts
from ..corpora.building import SPANS_KEY
from ..corpora.corpus import read_corpus
from ..corpora.reader import create_reader
from ..errors import InputError
from ..evaluation import Mode
from ..evaluation.calibrate import TEMPERATURES, fit_temperature, outcomes
from ..evaluation.disagreements import rows_of_errors
from ..evaluation.gold import gold_key
from ..evaluation.matching import match
from ..evaluation.prediction import evidence_users, joined_docs, output_key, timed_predict
from ..evaluation.rendering import as_page
from ..evaluation.scores import summarize
from ..features.hub import HubModel
from ..io.atomic import atomic_path
from ..io.files import STANDARD_STREAM, walk
from ..io.outputs import check_files, check_pipeline_folder, check_unnamed_file, save_pipeline
from ..pipeline.compacting import compact
from ..pipeline.component import ReliableNER
from ..pipeline.presets import make_config
from ..pipeline.privacy import without_text
from .distilling import distill
from .pipelines import load_pipeline

ENOUGH_ENTITIES = 3000  # A tenth of them gives a temperature, and F1 to about 2 points.

Judged = list[tuple[Language, list[Part]]]  # models, each with parts that it was not trained on


def train(
    data: str | Path,
    output_dir: str | Path,
    *,
    lang: str,
    dev: str | Path | None = None,
    vectors: str | None = None,
    word_pieces: str | None = None,
    start_from: str | None = None,
    text: str | Path | None = None,
    teacher: str | Path | None = None,
) -> dict[str, Any]:
    """Write model-best, config.cfg and report.html, and return the report as `evaluate` would.

    data, dev: anything that `convert` reads with no options, or .spacy files.
    text: unlabelled text, for the `teacher` to label, or else to index as evidence, and for
    the pipeline `start_from` to label.
    """
    if teacher and not text:
        raise InputError("A teacher needs unlabelled text to label. Give it with --text.")
    if teacher and start_from:
        raise InputError("--teacher and --start-from both label --text. Give one of them.")
    output = Path(output_dir)
    _check_output(output, [data, dev, vectors, word_pieces, start_from, text, teacher])
    if str(text) == STANDARD_STREAM:
        raise InputError("--text is read several times. Give a file or a folder, not -.")
    check_sources(vectors, word_pieces, start_from, text)
    docs, held = _read(Path(data), lang), _read(Path(dev), lang) if dev else []
    gold, method = held or docs, f"{dev}"
    is_large = sum(len(doc.ents) for doc in docs) >= ENOUGH_ENTITIES
    if not held and (is_large or teacher):  # A teacher is too slow to train for each fold.
        count = 10 if is_large else 5
        folds = divide(docs, count)
        docs = others(folds, folds[-1])
        gold = held = [part.reference for part in folds[-1]]
        method = f"one part in {count} of the data"
    config = make_config(
        lang,
        vectors=vectors,
        words=sum(map(len, docs)),
        text=str(text) if text and not teacher else None,
        nested=any(doc.spans.get(SPANS_KEY) for doc in docs),
        word_pieces=word_pieces,
        start_from=start_from,
    )

    folds = [] if held else divide(docs)
    taught: dict[str, Any] = {}
    if teacher and text:
        nlp, taught = _teach(config, output, docs, held, text, teacher)
    else:
        nlp = fit(config, docs, "Training")
    compact(nlp)
    judged: Judged = [(nlp, [Part(n, doc[:], doc) for n, doc in enumerate(held)])]
    if folds:
        method = f"each of {FOLDS} folds, from a model that was trained on the others"
        judged = [
            (compact(fit(config, others(folds, own), f"Fold {n} of {FOLDS}", vocab=nlp.vocab)), own)
            for n, own in enumerate(folds, start=1)
        ]
    _calibrate(judged)
    if folds:
        _carry_temperature(judged, nlp, docs)
    predicted, seconds = _predict(judged, len(gold))
    spans_key = gold_key(gold, output_key(nlp))
    matchings = match(gold, predicted, spans_key, output_key(nlp))
    report = summarize(matchings, docs if held else None, spans_key)
    report |= {"model": str(output / "model-best"), "mode": asdict(Mode()), "held_out": method}
    report |= taught
    report["speed"], report["data"]["path"] = sum(map(len, gold)) / seconds, str(dev or data)

    with (
        atomic_path(output / "config.cfg") as settings,
        atomic_path(output / "report.html") as page,
    ):
        settings.write_text(_signed(nlp.config.to_str(interpolate=False)), encoding="utf-8")
        page.write_text(as_page(report, rows_of_errors(matchings)), encoding="utf-8")
        save_pipeline(without_text(nlp), output / "model-best", "tagger")
    return report


def check_sources(
    vectors: str | None, word_pieces: str | None, start_from: str | None, text: str | Path | None
) -> None:
    """Refuse now what would fail when training starts."""
    if word_pieces:
        HubModel(word_pieces).tokenizer_rules()
    if start_from:
        load_pipeline(start_from, "--start-from")
    if vectors and not (is_package(vectors) or (Path(vectors) / "vocab").is_dir()):
        raise InputError(
            f"--vectors {vectors} is neither an installed pipeline nor a pipeline's folder. "
            "Get one with `spacy download`, or make one from text or a vectors file with "
            "`reliable-ner vectors`."
        )
    if text is not None and next(read_texts(text), None) is None:
        raise InputError(f"--text {text} holds no text. Give a file or folder of documents.")


def _check_output(output: Path, inputs: list[Any]) -> None:
    check_pipeline_folder(output / "model-best", "tagger", inputs=inputs)
    check_files(config := output / "config.cfg", output / "report.html", inputs=inputs)
    check_unnamed_file(output / "report.html", "<dt>Held out</dt>")
    if config.exists():
        settings = config.read_text("utf-8", "replace").partition("\n")[2]
        check_unnamed_file(config, _signed(settings).partition("\n")[0])


def _signed(settings: str) -> str:
    """The digest tells a config that may be replaced from one that the user has edited."""
    digest = hashlib.sha256(settings.encode()).hexdigest()[:12]
    return f"# Written by `reliable-ner train` ({digest})\n{settings}"


def _read(path: Path, lang: str) -> list[Doc]:
    if {file.suffix for file in (walk(path) if path.is_dir() else [path])} == {".spacy"}:
        read = create_reader(path, gold_segmentation=True)  # to get what `spacy train` would
        docs = [example.reference for example in read(spacy.blank("xx"))]
    else:
        try:
            docs = read_corpus(path, lang)
        except InputError as error:
            remedy = "\nOptions for reading go to `reliable-ner convert`. Train on its output."
            raise InputError(f"{error}{remedy * (' --' in str(error))}") from error
    if not any(doc.ents or doc.spans.get(SPANS_KEY) for doc in docs):
        raise InputError(f"{path} has no entities. Give labelled data with some.")
    return [doc for doc in docs if doc.text.strip()]


def _teach(
    config: Config,
    output: Path,
    docs: Sequence[Doc],
    dev: Sequence[Doc],
    text: str | Path,
    teacher: str | Path,
) -> tuple[Language, dict[str, Any]]:
    """The student, and what the report says of its teacher."""
    with tempfile.TemporaryDirectory() as name:
        paths = Path(name, "train.spacy"), Path(name, "dev.spacy")
        for path, part in zip(paths, (docs, dev), strict=True):
            DocBin(docs=part, store_user_data=True).to_disk(path)
        report = distill(config, output, text=text, train=paths[0], dev=paths[1], teacher=teacher)
    speed = report["words_a_second"]["teacher"]
    about = {**report["teacher"], "model": str(output / "teacher" if speed else teacher)}
    student = spacy.load(output / "model-best", config={"paths.train": None, "paths.dev": None})
    return student, {"teacher": {**about, "speed": speed}}


def _calibrate(judged: Judged) -> None:
    """One temperature for all the models, from all that was held out."""
    pooled = [
        outcome
        for model, parts in judged
        for outcome in outcomes(model, _tagger(model), [part.reference for part in parts])
    ]
    temperature = fit_temperature(_tagger(judged[0][0]), pooled).temperature
    for model, _ in judged:
        _set_temperature(model, temperature)


def _carry_temperature(judged: Judged, nlp: Language, docs: Sequence[Doc]) -> None:
    """Give `nlp` the folds' temperature, corrected for the other scale of its scores.

    At one temperature it is as sure of its training data as they are of theirs. That overshoots
    about twice on three development sets, so it goes half of the way there.
    """

    def confidences(model: Language, learnt: Sequence[Doc]) -> list[np.ndarray]:
        return [row for row, _ in outcomes(model, _tagger(model), learnt)]

    folds = [fold for _, fold in judged]
    theirs = [row[-1] for model, fold in judged for row in confidences(model, others(folds, fold))]
    fitted = matched = _tagger(judged[0][0]).predictor.temperature
    if theirs and (own := confidences(nlp, docs)):
        matched = TEMPERATURES[np.abs(np.mean(own, axis=0)[:-1] - np.mean(theirs)).argmin()]
    _set_temperature(nlp, math.sqrt(fitted * matched))


def _tagger(nlp: Language) -> ReliableNER:
    [ner] = evidence_users(nlp).values()
    return ner


def _set_temperature(nlp: Language, temperature: float) -> None:
    _tagger(nlp).predictor = replace(_tagger(nlp).predictor, temperature=temperature)


def _predict(judged: Judged, count: int) -> tuple[list[Doc], float]:
    """Each whole Doc's predictions, from raw text, and the seconds that they took."""
    pieces: list[dict[int, Doc]] = [{} for _ in range(count)]
    total = 0.0
    for model, parts in judged:
        docs, seconds = timed_predict(model, [part.reference for part in parts], Mode())
        total += seconds
        for part, doc in zip(parts, docs, strict=True):
            pieces[part.number][part.span.start] = doc
    return [joined_docs([own[start] for start in sorted(own)]) for own in pieces], total
