"""Finding out what kind of teacher was named, and getting it ready when it is first needed."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.training import Example
from thinc.api import Config

from ..bulk.driver import say
from ..bulk.fingerprints import digest_files
from ..core.pipeline.hub_tagger import hub_pipeline
from ..core.pipeline.lookup import entity_labels
from ..core.pipeline.presets import apply_settings, make_config
from ..core.pipeline.privacy import without_text
from ..core.pipeline.schedules import fit_schedule
from ..core.words.hub import HubModel
from ..errors import InputError
from ..evaluation.calibrate import calibrate
from ..io.outputs import save_pipeline
from .guesses import Teacher
from .inputs import DistillInputs
from .pipelines import PipelineTeacher, is_pipeline, load_pipeline
from .stages import TeacherSpec, digest, digest_content
from .student import TrainingSet, fit_resumably

OWN_TEACHERS = 3  # models that teach together where no teacher is named
CHECKPOINT_STEPS = 200  # of an encoder's fine-tuning


def appoint(
    name: str | None, renames: Mapping[str, str], inputs: DistillInputs, stages: Path
) -> list[TeacherSpec]:
    """Choose the teachers: the named one, and for the training labels that it does not know, an
    ensemble that is trained here. None is trained or run until its labels are needed."""

    def spec(
        names: Mapping[str, str], prepare: Callable[[Path], Teacher], *sources: object
    ) -> TeacherSpec:
        folder = stages / f"teacher-{digest(*sources)}"
        return TeacherSpec(names, folder, functools.cache(lambda: prepare(folder)))

    def own(names: Mapping[str, str]) -> TeacherSpec:
        sources = inputs.training_digest(_own_config(inputs, 0)), OWN_TEACHERS
        return spec(names, functools.partial(_train_own, inputs), *sources)

    def matched(labels: Sequence[str]) -> dict[str, str]:
        return _match_labels(labels, renames, inputs.labels)

    if name is None:
        _require_labels(inputs, "With no --teacher, models that are trained here teach")
        return [own(matched(inputs.labels))]
    if is_pipeline(name):
        nlp = load_pipeline(name, "--teacher")
        names = matched(entity_labels(nlp))
        first = spec(names, lambda _: PipelineTeacher([nlp]), digest_content(name))
    elif (model := HubModel(name)).is_tagger:
        from ..core.transformers.classifier import classifier_labels  # It imports torch.

        names, identity = matched(classifier_labels(model)), (model_digest(model), inputs.tokenizer)
        first = spec(names, lambda _: _hub_teacher(name, inputs.nlp), *identity)
    else:
        _require_labels(inputs, f"--teacher {name} is an encoder, which has to be fine-tuned")
        sources = model_digest(model), inputs.tokenizer, inputs.digests, inputs.spans_key
        folder = stages / f"teacher-{digest(*sources)}"
        tuned = functools.partial(_tune_encoder, name, inputs, folder)
        prepare = functools.cache(lambda: PipelineTeacher([load_quick(tuned())]))
        first = TeacherSpec(matched(inputs.labels), folder, prepare, tuned)
    rest = {label: label for label in inputs.labels if label not in first.names.values()}
    if not (rest and inputs.train):
        return [first]
    reason = f"The teacher has no {', '.join(rest)}, which models that are trained here must teach"
    _require_labels(inputs, reason)
    say(f"{reason}.")
    return [first, own(rest)]


def model_digest(model: HubModel) -> str:
    """A string that changes whenever the model does, in its folder or on the hub."""
    if (folder := Path(model.name)).is_dir():
        return digest_files(sorted(filter(Path.is_file, folder.iterdir())), folder)
    return f"{model.name} {model.revision}"


def _hub_teacher(name: str, student: Language) -> Teacher:
    nlp = hub_pipeline(name, mixed_precision=True)
    nlp.tokenizer = student.tokenizer
    return PipelineTeacher([nlp])


def load_quick(pipeline: Path) -> Language:
    """Load a fine-tuned encoder to label text with: in bfloat16, where that is native."""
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


def _require_labels(inputs: DistillInputs, reason: str) -> None:
    if not (inputs.train and inputs.dev):
        raise InputError(
            f"{reason}, so give both --train and --dev. To start with no labels, give a --teacher "
            "that tags names already: a spaCy pipeline or a Hugging Face tagger."
        )


def _tune_encoder(name: str, inputs: DistillInputs, folder: Path) -> Path:
    """Train and calibrate the `transformer` preset, unless `folder` holds the result.

    It takes only its tokenizer and span group from the student's config, so students share it.
    """
    pipeline, checkpoint = folder / "pipeline", folder / "unfinished.bin"
    if not pipeline.exists():
        theirs, gold = inputs.config.interpolate(), [each.reference for each in inputs.train]
        lang, words = theirs["nlp"]["lang"], sum(map(len, gold))
        config = make_config(lang, preset="transformer", words=words, encoder=name)
        settings = {f"nlp.{key}": theirs["nlp"][key] for key in ("tokenizer", "after_creation")}
        settings["initialize.tokenizer"] = theirs["initialize"]["tokenizer"]
        settings["training.eval_frequency"] = CHECKPOINT_STEPS
        apply_settings(config, {**settings, "spans_key": inputs.spans_key})
        data = TrainingSet([Example(inputs.nlp.make_doc(doc.text), doc) for doc in gold])
        nlp = fit_resumably(config, data, (), checkpoint, "Training the teacher")
        say(f"Calibrating the teacher on {sum(map(len, inputs.dev)):,} words of development data.")
        calibrate(nlp, "reliable_ner", [example.reference for example in inputs.dev])
        save_pipeline(without_text(nlp), pipeline, "tagger")
    checkpoint.unlink(missing_ok=True)
    return pipeline


def _own_config(inputs: DistillInputs, number: int) -> Config:
    """The student's config, fitted to the labelled data, with a seed for that ensemble member."""
    words = sum(map(len, inputs.train))
    config = fit_schedule(inputs.config, words)
    if inputs.steps and inputs.steps < config["training"]["max_steps"]:
        config = fit_schedule(inputs.config, words, inputs.steps)
    config["system"]["seed"] = config["training"]["seed"] = 100 + number
    return config


def _train_own(inputs: DistillInputs, folder: Path) -> Teacher:
    pipelines, data = [], TrainingSet(inputs.train)
    for number in range(OWN_TEACHERS):
        config, path = _own_config(inputs, number), folder / f"model-{number + 1}.bin"
        title = f"Training teacher {number + 1} of {OWN_TEACHERS}"
        pipelines.append(fit_resumably(config, data, inputs.dev, path, title, inputs.nlp.vocab))
    return PipelineTeacher(pipelines)
