"""From a teacher and unlabelled text to a calibrated pipeline."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import spacy
from filelock import FileLock, Timeout
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import filter_spans
from thinc.api import Config

from ..bulk.driver import say
from ..bulk.reading import STANDARD_STREAM, InputFormat, name_passed_over, read_texts
from ..core.pipeline.compacting import compact
from ..core.pipeline.privacy import without_text
from ..core.pipeline.schedules import fit_schedule
from ..corpora.options import ReadOptions
from ..errors import InputError
from ..evaluation.calibrate import calibrate
from ..evaluation.scores import evaluate
from ..evaluation.scores import report as score_docs
from ..io.atomic import atomic_path
from ..io.outputs import check_files, check_pipeline_folder, check_unnamed_file, save_pipeline
from .guesses import best_spans
from .inputs import Annotations, DistillInputs
from .model_card import describe
from .sampling import MAX_WORDS, count_words, sample
from .stages import TeacherSpec, digest, digest_content, label_once
from .student import TrainingSet, fit_resumably
from .teachers import appoint

HELD_OUT_WORDS = 20_000


def distill(
    config: Config | str | Path,
    output_dir: str | Path,
    *,
    text: str | Path,
    train: Annotations | None = None,
    dev: Annotations | None = None,
    teacher: str | Path | None = None,
    rename_labels: Mapping[str, str] | None = None,
    max_words: int = MAX_WORDS,
    steps: int | None = None,
    input_format: InputFormat | str = InputFormat.AUTO,
    encoding: str = "utf-8",
    text_key: str = "text",
    reading: ReadOptions | None = None,
) -> dict[str, Any]:
    """Write `output_dir`/model-best, and return what is written beside it as report.json.

    An encoder that is fine-tuned to teach is kept as the pipeline `output_dir`/teacher.
    Stages that `output_dir` holds for the same inputs are not run again.
    `reading` has the options for `train` and `dev`, which may also be Docs.
    """
    if max_words < 1 or (steps is not None and steps < 1):
        raise InputError("--max-words and --steps must be 1 or more.")
    output = Path(output_dir)
    paths = [each for each in (config, text, train, dev, teacher) if isinstance(each, str | Path)]
    check_pipeline_folder(output / "model-best", "tagger", inputs=paths)
    check_files(output / "report.json", inputs=paths)
    check_unnamed_file(output / "report.json", '"labelled_words"')
    inputs, stages = DistillInputs(config, train, dev, steps, reading), output / "stages"
    teachers = appoint(
        None if teacher is None else str(teacher), rename_labels or {}, inputs, stages
    )
    if tuned := teachers[0].tuned:
        check_pipeline_folder(output / "teacher", "tagger", inputs=paths)

    with _claim(output):
        options = {"input_format": InputFormat(input_format), "encoding": encoding}
        passages = _passages(text, {**options, "text_key": text_key}, max_words, inputs, stages)
        examples, teacher_scores, teacher_speed = inputs.dev, None, None
        if tuned:
            teacher_scores, teacher_speed = _measure_once(tuned(), inputs)
        elif examples:
            gold = [example.reference for example in examples]
            guessed = answers([doc.text for doc in gold], teachers, inputs, "the development data")
            teacher_scores = _overall(score_docs(gold, guessed, spans_key=inputs.spans_key))
        else:
            held_out = _hold_out(passages, text)
            guessed = answers(held_out, teachers, inputs, "the held-out text")
            examples = [Example(inputs.nlp.make_doc(doc.text), doc) for doc in guessed]
            if not any(doc.ents for doc in guessed):
                raise InputError(
                    f"The teacher finds no name in the tenth of {text} that is held out to choose "
                    "a checkpoint by. Give more text, another --teacher, or --dev."
                )
        if teacher_scores:
            say(f"The teacher's development F1 is {100 * teacher_scores['f']:.1f}.")
        shards = label_once(passages, teachers, "the text")

        words = sum(shard.words for shard in shards)
        data = TrainingSet(inputs.train, shards, nested=inputs.spans_key is not None)
        config = fit_schedule(inputs.config, words + sum(map(len, inputs.train)), steps)
        taught_by = [(t.folder.name, t.names) for t in teachers], [s.name for s in shards]
        state = stages / f"student-{digest(inputs.training_digest(config), taught_by)}.bin"
        nlp = fit_resumably(config, data, examples, state, "Training the student", inputs.nlp.vocab)

        calibrate(compact(nlp), inputs.name, [example.reference for example in examples])
        scores, speed = _measure(nlp, examples)
        report = {
            "labelled_words": words,
            "scored_against": "dev" if inputs.dev else "teacher",
            "teacher": teacher_scores,
            "student": _overall(scores),
            "words_a_second": {"teacher": teacher_speed, "student": speed},
        }
        if not scores["ents_f"]:
            raise InputError(
                "The student finds no name of the development data, so no pipeline was written. "
                "Give it more --steps or more text."
            )
        scores["held_out"] = "the development data" if inputs.dev else "the teacher's labels"
        describe(nlp, config, scores, teacher)
        save_pipeline(without_text(nlp), output / "model-best", "tagger")
        if tuned:
            check_pipeline_folder(output / "teacher", "tagger")
            with atomic_path(output / "teacher") as scratch:
                shutil.copytree(tuned(), scratch)
        with atomic_path(output / "report.json") as scratch:
            scratch.write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
    return report


@contextmanager
def _claim(output: Path) -> Iterator[None]:
    (output / "stages").mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(output / "stages" / "lock", timeout=0):
            # A run was killed while it wrote these.
            for scratch in list((output / "stages").glob(f"**/.{'[0-9a-f]' * 8}.*")):
                shutil.rmtree(scratch) if scratch.is_dir() else scratch.unlink(missing_ok=True)
            yield
    except Timeout as error:
        raise InputError(f"Another distill is running in {output}. Wait for it to end.") from error


def _passages(
    text: str | Path, options: dict[str, Any], max_words: int, inputs: DistillInputs, stages: Path
) -> list[str]:
    """A sample of the text, stored for the next run unless it comes from a pipe."""
    content = None if str(text) == STANDARD_STREAM else digest_content(Path(text))
    key = digest(content, Path(text).suffixes, options, max_words, inputs.digests)
    if (path := stages / f"text-{key}.json").exists():
        return json.loads(path.read_bytes())
    name_passed_over(text, options["input_format"])
    labelled = [example.reference.text for example in (*inputs.train, *inputs.dev)]
    passages = sample((record.text for record in read_texts(text, **options)), max_words, labelled)
    if not passages:
        raise InputError(f"--text {text} holds no text, or only that of --train and --dev.")
    if (words := sum(map(count_words, passages))) >= max_words:
        say(f"Using a sample of {words:,} words of {text}. For more, raise --max-words.")
    if content:
        with atomic_path(path) as scratch:
            scratch.write_text(json.dumps(passages), encoding="utf-8")
    return passages


def _hold_out(passages: list[str], source: str | Path) -> list[str]:
    """Take every tenth passage out of the list, up to a limit."""
    if len(passages) < 2:
        raise InputError(f"--text {source} is too short to hold a part out. Give more, or --dev.")
    held: list[str] = []
    words = 0
    while words < HELD_OUT_WORDS and (place := 1 + 9 * len(held)) < len(passages):
        held.append(passages.pop(place))
        words += count_words(held[-1])
    return held


def answers(
    texts: Sequence[str], teachers: Sequence[TeacherSpec], inputs: DistillInputs, what: str
) -> list[Doc]:
    """The texts, annotated with the teachers' answer as the student would annotate them."""
    shards, key = label_once(texts, teachers, what), inputs.spans_key
    docs = [doc for shard in shards for doc in shard.read(inputs.nlp.vocab, nested=key is not None)]
    for doc in docs:
        spans = best_spans(doc)
        doc.spans.clear()
        doc.ents = filter_spans(spans)
        if key is not None:
            doc.spans[key] = spans
    return docs


def _measure_once(pipeline: Path, inputs: DistillInputs) -> tuple[dict[str, float], int]:
    if not (path := pipeline.with_name("scores.json")).exists():
        say("Scoring and timing the teacher on the development data.")
        scores, speed = _measure(spacy.load(pipeline), inputs.dev)
        with atomic_path(path) as scratch:
            scratch.write_text(json.dumps([_overall(scores), speed]), encoding="utf-8")
    return json.loads(path.read_bytes())


def _measure(nlp: Language, gold: Sequence[Example]) -> tuple[dict[str, Any], int]:
    """A pipeline's report on raw text, and the words that it tags in a second."""
    nlp("The first call loads the compiled loops.")
    scores = evaluate(nlp, [each.reference for each in gold])
    return scores, round(scores["speed"])


def _overall(scores: dict[str, Any]) -> dict[str, float]:
    return {key: scores[f"ents_{key}"] for key in "prf"}
