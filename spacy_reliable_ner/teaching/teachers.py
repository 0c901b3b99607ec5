"""Finding out what kind of teacher was named, and getting it ready when it is first needed."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.training import Example
from thinc.api import Config

from ..errors import InputError
from ..evaluation.calibrate import calibrate
from ..features.hub import HubModel
from ..io.outputs import save_pipeline
from ..pipeline.presets import apply_settings, make_config
from ..pipeline.privacy import without_text
from . import student
from .guesses import Teacher
from .huggingface import HubTeacher, model_digest, model_labels
from .inputs import Setup
from .pipelines import PipelineTeacher, entity_labels, is_pipeline, load_pipeline
from .stages import Appointment, digest, digest_content, say

OWN_TEACHERS = 3
CHECKPOINT_STEPS = 200  # of an encoder's fine-tuning


def appoint(
    name: str | None, renames: Mapping[str, str], setup: Setup, stages: Path
) -> list[Appointment]:
    """The named teacher, and our own models for the training labels that it does not know."""

    def appointment(
        names: Mapping[str, str], prepare: Callable[[Path], Teacher], *inputs: object
    ) -> Appointment:
        folder = stages / f"teacher-{digest(*inputs)}"
        return Appointment(names, folder, functools.cache(lambda: prepare(folder)))

    def own(names: Mapping[str, str]) -> Appointment:
        inputs = setup.training_digest(_own_config(setup, 0)), OWN_TEACHERS
        return appointment(names, functools.partial(_train_own, setup), *inputs)

    def matched(labels: Sequence[str]) -> dict[str, str]:
        return _match_labels(labels, renames, setup.labels)

    if name is None:
        _require_labels(setup, "With no --teacher, models that are trained here teach")
        return [own(matched(setup.labels))]
    if is_pipeline(name):
        nlp = load_pipeline(name, "--teacher")
        names = matched(entity_labels(nlp))
        first = appointment(names, lambda _: PipelineTeacher([nlp]), digest_content(name))
    elif (model := HubModel(name)).is_tagger:
        names, identity = matched(model_labels(model)), (model_digest(model), setup.tokenizer)
        first = appointment(names, lambda _: HubTeacher(model, setup.nlp.make_doc), *identity)
    else:
        _require_labels(setup, f"--teacher {name} is an encoder, which has to be fine-tuned")
        inputs = model_digest(model), setup.tokenizer, setup.digests, setup.spans_key
        folder = stages / f"teacher-{digest(*inputs)}"
        tuned = functools.partial(_tune_encoder, name, setup, folder)
        prepare = functools.cache(lambda: PipelineTeacher([load_quick(tuned())]))
        first = Appointment(matched(setup.labels), folder, prepare, tuned)
    rest = {label: label for label in setup.labels if label not in first.names.values()}
    if not (rest and setup.train):
        return [first]
    reason = f"The teacher has no {', '.join(rest)}, which models that are trained here must teach"
    _require_labels(setup, reason)
    say(f"{reason}.")
    return [first, own(rest)]


def load_quick(pipeline: Path) -> Language:
    """A fine-tuned encoder as it labels: in bfloat16, where that is native."""
    return spacy.load(pipeline, config={"components.transformer.model.mixed_precision": True})


def _match_labels(
    theirs: Sequence[str], renames: Mapping[str, str], gold: Sequence[str]
) -> dict[str, str]:
    """The student's name for each of the teacher's labels that it is to learn."""
    known = f"The teacher's labels are {', '.join(theirs)}."
    if unknown := [label for label in renames if label not in theirs]:
        raise InputError(f"--rename-labels names {', '.join(unknown)}. {known}")
    if gold and (strange := sorted(set(renames.values()) - {"", *gold})):
        raise InputError(
            f"--rename-labels gives {', '.join(strange)}, but the labelled data has only "
            f"{', '.join(gold)}. Use those, or nothing after the = to drop a label."
        )
    names = {label: renames.get(label, label) for label in theirs}
    names = {old: new for old, new in names.items() if new and (new in gold or not gold)}
    if not names:
        ours = f" The labelled data has {', '.join(gold)}." if gold else ""
        raise InputError(
            f"The teacher has no label to teach. {known}{ours} "
            "Match them as in --rename-labels PERSON=PER,GPE=LOC."
        )
    if dropped := [label for label in theirs if label not in names]:
        say(f"The student does not learn the teacher's {', '.join(dropped)}; see --rename-labels.")
    return names


def _require_labels(setup: Setup, reason: str) -> None:
    if not (setup.train and setup.dev):
        raise InputError(
            f"{reason}, so give both --train and --dev. To start with no labels, give a --teacher "
            "that tags names already: a spaCy pipeline or a Hugging Face tagger."
        )


def _tune_encoder(name: str, setup: Setup, folder: Path) -> Path:
    """Train and calibrate the `transformer` preset, unless `folder` holds the result.

    It takes only its tokenizer and span group from the student's config, so students share it.
    """
    pipeline, checkpoint = folder / "pipeline", folder / "unfinished.bin"
    if not pipeline.exists():
        theirs, gold = setup.config.interpolate(), [each.reference for each in setup.train]
        config = make_config(theirs["nlp"]["lang"], preset="transformer", words=sum(map(len, gold)))
        settings = {f"nlp.{key}": theirs["nlp"][key] for key in ("tokenizer", "after_creation")}
        settings["initialize.tokenizer"] = theirs["initialize"]["tokenizer"]
        settings["components.transformer.model.name"] = name
        settings["training.eval_frequency"] = CHECKPOINT_STEPS
        apply_settings(config, {**settings, "spans_key": setup.spans_key})
        lessons = student.Lessons([Example(setup.nlp.make_doc(doc.text), doc) for doc in gold])
        nlp = student.start(config, lessons)
        student.train(nlp, lessons, (), checkpoint, "Training the teacher")
        say(f"Calibrating the teacher on {sum(map(len, setup.dev)):,} words of development data.")
        calibrate(nlp, "reliable_ner", [example.reference for example in setup.dev])
        save_pipeline(without_text(nlp), pipeline, "tagger")
    checkpoint.unlink(missing_ok=True)
    return pipeline


def _own_config(setup: Setup, number: int) -> Config:
    words = sum(map(len, setup.train))
    config = student.with_schedule(setup.config, words)
    if setup.steps and setup.steps < config["training"]["max_steps"]:
        config = student.with_schedule(setup.config, words, setup.steps)
    config["system"]["seed"] = config["training"]["seed"] = 100 + number
    return config


def _train_own(setup: Setup, folder: Path) -> Teacher:
    pipelines, lessons = [], student.Lessons(setup.train)
    for number in range(OWN_TEACHERS):
        pipelines.append(nlp := student.start(_own_config(setup, number), lessons, setup.nlp.vocab))
        description = f"Training teacher {number + 1} of {OWN_TEACHERS}"
        student.train(nlp, lessons, setup.dev, folder / f"model-{number + 1}.bin", description)
    return PipelineTeacher(pipelines)
