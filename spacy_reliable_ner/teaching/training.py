"""The `train` command: from annotations to a calibrated pipeline, its config and its report.

Training runs its whole schedule, so no checkpoint is picked by chance. What is held out serves
only for the scores and the calibration.
"""

import hashlib
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Config

from ..bulk.driver import say
from ..core.pipeline.compacting import compact
from ..core.pipeline.fitting import read_config
from ..core.pipeline.presets import make_config
from ..core.pipeline.privacy import without_text
from ..core.pipeline.schedules import fit_schedule
from ..core.transformers.preset import has_encoder
from ..corpora.building import SPANS_KEY
from ..corpora.options import ReadOptions
from ..errors import InputError
from ..evaluation.disagreements import rows_of_errors
from ..evaluation.rendering import as_page
from ..io.atomic import atomic_path
from ..io.outputs import check_files, check_pipeline_folder, check_unnamed_file, save_pipeline
from .distilling import distill
from .inputs import check_sources, read_labelled
from .model_card import describe, previous_scores
from .planning import Plan, announce_downloads, plan_runs, with_time_estimate
from .validation import first_words, score_and_calibrate, train_runs
from .verdict import next_command, verdict

BEST, FLOAT32 = "model-best", "model-float32"
PRESETS = {"efficiency": "default", "accuracy": "transformer"}
_COMPARED_WORDS = 5000  # of the training data, on which 8 bits must agree with float32
# Each option, and those that cannot go with it.
_CONFLICTS = {
    "config": ("optimize", "encoder", "vectors", "word_pieces", "start_from"),
    "teacher": ("start_from", "minutes", "encoder"),
}


def train(
    data: str | Path,
    output_dir: str | Path,
    *,
    lang: str | None = None,
    dev: str | Path | None = None,
    optimize: str | None = None,
    encoder: str | None = None,
    minutes: float | None = None,
    config: str | Path | None = None,
    vectors: str | None = None,
    word_pieces: str | None = None,
    start_from: str | None = None,
    text: str | Path | None = None,
    teacher: str | Path | None = None,
    reading: ReadOptions | None = None,
) -> dict[str, Any]:
    """Write model-best, config.cfg and report.html. The arguments are the command's options.

    Returns the report, with the keys that `evaluate` gives and the lines of its `verdict`.
    """
    options, output = dict(locals()), Path(output_dir)
    preset = _check_options(options)
    given = read_config(config)[0] if config else None
    if given and (lang := lang or given["nlp"]["lang"]) != given["nlp"]["lang"]:
        raise InputError(f"--lang is {lang}, but {config} is for {given['nlp']['lang']}.")
    if not lang:
        raise InputError("Name the language of the data, as in --lang en.")
    encodes = has_encoder(given) if given else preset == "transformer"
    inputs = [data, dev, encoder, vectors, word_pieces, start_from, text, teacher]
    # A config that is edited where `train` left it stays as it is.
    in_place = config and Path(config).resolve() == (output / "config.cfg").resolve()
    config_file = None if in_place else output / "config.cfg"
    _check_output(output, [BEST, FLOAT32] if encodes else [BEST], config_file, [*inputs, config])
    check_sources(vectors, word_pieces, start_from, text)

    docs, left_out = read_labelled(data, lang, reading)
    dev_docs, dev_left_out = read_labelled(dev, lang, reading) if dev else ([], [])
    plan = plan_runs(docs, dev_docs, encoder=encodes, teacher=bool(teacher))
    words = sum(map(len, plan.train))
    settings = given or make_config(
        lang,
        preset=preset,
        encoder=encoder,
        vectors=vectors,
        words=words,
        text=str(text) if text and not teacher else None,
        nested=any(doc.spans.get(SPANS_KEY) for doc in docs),
        word_pieces=word_pieces,
        start_from=start_from,
    )
    if given:
        settings = _with_steps(given, words)
        if given["corpora"].get("train") != make_config("xx")["corpora"]["train"]:
            say(f"`train` learns from DATA as it is, and does not use [corpora] of {config}.")
    previous, facts = previous_scores(output / BEST), {}

    if teacher and text:
        nlp, facts["teacher"] = _distill(settings, output, plan, text, teacher)
        models, half = [nlp], None
    else:
        announce_downloads(settings)
        settings = with_time_estimate(settings, plan, minutes)
        nlp, models, half = train_runs(settings, plan)
    report, matchings = score_and_calibrate(compact(nlp), models, half, plan)
    report |= {"model": str(output / BEST), **facts}
    report["data"]["path"] = str(dev or data)
    report["notes"] = [*left_out, *(f"In --dev: {line}" for line in dev_left_out)]
    describe(nlp, settings, report, teacher)
    best = _in_8_bits(nlp, plan.train, report["notes"]) if encodes else nlp
    advice = next_command(report, settings, options)
    report["verdict"] = verdict(report, plan.train, previous, advice)

    with atomic_path(output / "report.html") as page:
        page.write_text(as_page(report, rows_of_errors(matchings)), encoding="utf-8")
        if encodes:
            save_pipeline(without_text(nlp), output / FLOAT32, "tagger")
        save_pipeline(without_text(best), output / BEST, "tagger")
    if config_file:
        with atomic_path(config_file) as scratch:
            scratch.write_text(_signed(settings.to_str(interpolate=False)), encoding="utf-8")
    return report


def _check_options(options: dict[str, Any]) -> str:
    """Refuse options that contradict each other. Returns the preset that they ask for."""
    for name, others in _CONFLICTS.items():
        for other in others:
            if options[name] and options[other]:
                flag = other.replace("_", "-")
                raise InputError(f"--{name} cannot be combined with --{flag}. Give one of them.")
    optimize = options["optimize"] or ("accuracy" if options["encoder"] else "efficiency")
    if optimize not in PRESETS:
        raise InputError(f"--optimize {optimize}: choose {' or '.join(PRESETS)}.")
    if options["encoder"] and optimize != "accuracy":
        raise InputError("Only --optimize accuracy has an encoder. Leave out one of the two.")
    if options["teacher"] and optimize == "accuracy":
        raise InputError("A --teacher trains the small model. Leave out --optimize accuracy.")
    if options["teacher"] and not options["text"]:
        raise InputError("A teacher needs unlabelled text to label. Give it with --text.")
    if options["config"] and options["text"] and not options["teacher"]:
        raise InputError("With --config, --text is only for a --teacher. Set paths.text instead.")
    if options["minutes"] is not None and not options["minutes"] > 0:
        raise InputError(f"--minutes {options['minutes']}: give a number above 0.")
    return PRESETS[optimize]


def _with_steps(config: Config, words: int) -> Config:
    """A user's config as it is, unless it has no `max_steps` or its `max_epochs` end sooner."""
    training, fitted = config.interpolate()["training"], fit_schedule(config, words)
    sooner = training["max_epochs"] > 0 and fitted["training"]["max_steps"] < training["max_steps"]
    return fitted if sooner or not training["max_steps"] else config


def _check_output(output: Path, pipelines: list[str], config: Path | None, inputs: list) -> None:
    for name in pipelines:
        check_pipeline_folder(output / name, "tagger", inputs=inputs)
    check_files(config, output / "report.html", inputs=inputs)
    check_unnamed_file(output / "report.html", "<dt>Held out</dt>")
    if config and config.exists():
        settings = config.read_text("utf-8", "replace").partition("\n")[2]
        check_unnamed_file(config, _signed(settings).partition("\n")[0])


def _signed(settings: str) -> str:
    """The digest tells a config that may be replaced from one that the user has edited."""
    digest = hashlib.sha256(settings.encode()).hexdigest()[:12]
    return f"# Written by `reliable-ner train` ({digest})\n{settings}"


def _distill(
    config: Config, output: Path, plan: Plan, text: str | Path, teacher: str | Path
) -> tuple[Language, dict[str, Any]]:
    """The student, and what the report says of its teacher."""
    dev = [part.reference for part in plan.splits[0].held_out]
    report = distill(config, output, text=text, train=plan.train, dev=dev, teacher=teacher)
    speed = report["words_a_second"]["teacher"]
    about = {"model": str(output / "teacher" if speed else teacher), "speed": speed}
    return spacy.load(output / BEST), report["teacher"] | about


def _in_8_bits(nlp: Language, docs: list[Doc], notes: list[str]) -> Language:
    """The pipeline with an 8-bit encoder, or `nlp` if that tags otherwise. A note says which."""
    from ..core.transformers.quantising import MAX_DISAGREEMENT, disagreement, quantise_pipeline

    say("Converting the encoder to 8 bits.")
    try:
        small = quantise_pipeline(nlp, FLOAT32)
    except InputError as error:  # An unusual encoder must not cost the user the training.
        notes.append(f"{BEST} is float32. {error}")
        return nlp
    texts = [doc[:_COMPARED_WORDS].text for doc in first_words(docs, _COMPARED_WORDS)]
    share = disagreement(nlp, small, texts)
    agrees = share <= MAX_DISAGREEMENT
    kept = "has an 8-bit encoder, which" if agrees else "is float32, since 8 bits"
    notes.append(
        f"{BEST} {kept} changed {share:.1%} of the entities in the training data. The scores "
        f"and the speed here are for float32, as in {FLOAT32}."
    )
    return small if agrees else nlp
