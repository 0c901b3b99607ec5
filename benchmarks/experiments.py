"""Train and score runs of the grid, skipping those that have a result.

    python -m benchmarks.experiments 'zhang-*' 'lin-ewt-*' [--seeds 5]

Each run trains as `spacy train` does, on one thread, and keeps its best checkpoint on the
development split. Several copies of this command can share the work.
"""

import argparse
import fnmatch
import io
import resource
import time

import spacy
import torch
from filelock import FileLock, Timeout
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from threadpoolctl import threadpool_limits

from spacy_reliable_ner.core.pipeline.presets import apply_settings, make_config
from spacy_reliable_ner.core.training.wrapper import shim_of
from spacy_reliable_ner.evaluation.calibrate import calibrate
from spacy_reliable_ner.io.atomic import atomic_path

from . import common
from .grid import RUNS, seeded
from .scoring import gates_by_count, score


class Recorder:
    """A training logger that keeps the learning curve and the best checkpoint."""

    def __init__(self):
        self.started, self.curve, self.best = time.process_time(), [], {}

    def __call__(self, nlp, stdout, stderr):
        trained = list(nlp.pipeline)  # spaCy has disabled the frozen components here

        def log_step(info):
            if info is None:
                return
            point, scores = {key: info[key] for key in ("step", "words")}, info["other_scores"]
            point["cpu_seconds"] = round(time.process_time() - self.started, 1)
            point["dev_f"] = round(100 * (scores.get("spans_sc_f") or scores.get("ents_f") or 0), 2)
            if info["score"] >= max(info["checkpoints"])[0]:
                self.best = {name: pipe.to_bytes(exclude=["vocab"]) for name, pipe in trained}
            self.curve.append(point)
            print(point, flush=True)

        return log_step, lambda: None


@spacy.registry.readers("benchmarks.ReadOnce.v1")
def read_once(reader):
    """Saves tokenising the corpus again in every epoch."""
    examples = []

    def read(nlp):
        if not examples:
            examples.extend(reader(nlp))
        return iter(examples)

    return read


def as_spancat(config):
    """Put `spancat` on the encoder of the `ner` config. 99% of EWT's names have up to 6 tokens."""
    listener = config["components"].pop("ner")["model"]["tok2vec"]
    config["nlp"]["pipeline"] = ["tok2vec", "spancat"]
    config["components"]["spancat"] = {
        "factory": "spancat",
        "suggester": {"@misc": "spacy.ngram_range_suggester.v1", "min_size": 1, "max_size": 6},
        "model": {
            "@architectures": "spacy.SpanCategorizer.v1",
            "reducer": {"@layers": "spacy.mean_max_reducer.v1", "hidden_size": 128},
            "scorer": {"@layers": "spacy.LinearLogistic.v1"},
            "tok2vec": listener,
        },
    }
    config["training"].update(score_weights={"spans_sc_f": 1.0}, max_steps=6000)
    for reader in config["corpora"].values():
        reader["gold_preproc"] = False  # The Docs are sentences, and keep their tokens.


def configure(run):
    lang = common.language(run.dataset)
    if run.preset in ("ner", "spancat"):
        config = spacy.util.load_config(common.HERE / "ner.cfg", {"nlp.lang": lang})
        if run.preset == "spancat":
            as_spancat(config)
    else:
        words = sum(map(len, common.gold(run.dataset, "train"))) if run.fitted else None
        pieces = common.ENCODERS[lang] if run.word_pieces else None
        start = {"start_from": common.vectors(lang), "text": str(common.text_path("en-wikipedia"))}
        options = start if run.start else {}
        config = make_config(lang, preset=run.preset, words=words, word_pieces=pieces, **options)
    config["paths"].update(
        train=str(common.corpus(run.dataset, "train")),
        dev=str(common.corpus(run.dataset, "dev")),
        vectors=common.vectors(lang) if run.vectors else None,
    )
    if run.counts:
        config["initialize"]["components"]["reliable_ner"]["counts"] = common.counts(lang)
    if run.last:
        config["corpora"]["dev"]["limit"] = 1
    apply_settings(config, {**run.settings, "system.seed": run.seed})
    if not run.keep:  # Those that are kept are also timed, so they read as users' runs do.
        for split, reader in config["corpora"].items():
            config["corpora"][split] = {"@readers": "benchmarks.ReadOnce.v1", "reader": reader}
    return config


def fit(run):
    recorder = Recorder()
    spacy.registry.loggers.register("benchmarks.Recorder.v1", func=lambda: recorder)
    nlp = init_nlp(configure(run))
    if run.continues:
        first = spacy.load(common.model_path(seeded(run.continues, run.seed))).get_pipe(
            "reliable_ner"
        )
        network = shim_of(nlp.get_pipe("reliable_ner").model).network
        weights = {n: torch.tensor(v) for n, v in first.predictor.network.weights.items()}
        network.load_state_dict(weights, strict=False)
    logger = nlp.config["training"]["logger"]
    nlp.config["training"]["logger"] = {"@loggers": "benchmarks.Recorder.v1"}
    train(nlp, None, stdout=io.StringIO())
    nlp.config["training"]["logger"] = logger
    for name, data in () if run.last else recorder.best.items():
        nlp.get_pipe(name).from_bytes(data)
    return nlp, recorder.curve


def finish(run, nlp, curve):
    result = {"curve": curve, "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}
    if run.last:
        dev = score(nlp, "raw", common.gold(run.dataset, "dev"), None)
        result["dev_f"] = round(100 * dev["ents_f"], 2)
        print("development F1", result["dev_f"], flush=True)
    elif "raw" in run.scorings:
        calibration = calibrate(nlp, "reliable_ner", common.gold(run.dataset, "dev"))
        result["temperature"] = calibration.temperature
    if run.keep:
        with atomic_path(common.WORK / "runs" / run.name / "model") as scratch:
            nlp.to_disk(scratch)
    training = common.gold(run.dataset, "train")
    result["scores"] = {}
    for dataset in run.tests or (run.dataset,):
        test = common.gold(dataset, "test")
        result["scores"][dataset] = {way: score(nlp, way, test, training) for way in run.scorings}
        print(dataset, {way: round(s["ents_f"], 4) for way, s in result["scores"][dataset].items()})
    if run.counts and run.settings.get("model.word_gate") != "none":
        result["gates"] = gates_by_count(nlp, common.gold(run.dataset.partition("-")[0], "dev"))
    common.save_result(run.name, result)


def execute(run, wait=False):
    (common.WORK / "runs").mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(common.WORK / "runs" / f"{run.name}.lock", timeout=-1 if wait else 0):
            lost = wait and not (common.WORK / "runs" / run.name / "model").exists()
            if lost or common.load_result(run.name) is None:
                if run.continues:
                    execute(RUNS[run.continues].with_seed(run.seed), wait=True)
                print(run.name, flush=True)
                finish(run, *fit(run))
    except Timeout:
        print(f"{run.name} is running in another process.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="+", help="names of runs, with * for any text")
    parser.add_argument("--seeds", type=int, help="run this many seeds of each")
    arguments = parser.parse_args()
    if unknown := [each for each in arguments.patterns if not fnmatch.filter(RUNS, each)]:
        parser.error(f"No run matches {unknown[0]}. The runs are: {' '.join(RUNS)}")
    torch.set_num_threads(1)
    threadpool_limits(1)
    runs = [RUNS[name] for each in arguments.patterns for name in fnmatch.filter(RUNS, each)]
    seeded_runs = [run.with_seed(n) for run in runs for n in range(arguments.seeds or run.seeds)]
    for run in sorted(seeded_runs, key=lambda run: run.seed):  # A seed's runs share their start.
        execute(run)


if __name__ == "__main__":
    main()
