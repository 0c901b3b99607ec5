"""Every training run of the experiments."""

from dataclasses import dataclass, field, replace
from functools import partial

from .common import ENCODERS, EWT_GENRES, ONTONOTES_GENRES

PHASE = 2400  # steps of each of `zhang2018`'s two
# The encoder that `spacy init config --optimize accuracy` gives `ner`.
WIDE = {"components.tok2vec.model.encode.width": 256, "components.tok2vec.model.encode.depth": 8}
LOWER_CASE = {"corpora.train.augmenter": {"@augmenters": "spacy.lower_case.v1", "level": 0.15}}
PEERS = {"": {}, "-dropout": {"training.dropout": 0.35}, "-augmented": LOWER_CASE, "-wide": WIDE}
CROSSNER = ("music", "ai", "science")
FEW = {
    "unshared": {"settings": {"model.share_tags": False}},
    "default": {},
    "pieces": {"word_pieces": True},
    "start": {"word_pieces": True, "start": True},
}
BEST_PEERS = ("ner-nl", "ner-nl500-dropout")  # on the development split, with seed 0


@dataclass(frozen=True)
class Run:
    name: str
    dataset: str
    preset: str = "default"  # or "ner" or "spancat", for spaCy's component
    settings: dict = field(default_factory=dict)  # config paths; see `presets.apply_settings`
    scorings: tuple[str, ...] = ("gold",)  # see `scoring.SCORINGS`
    tests: tuple[str, ...] = ()  # data sets to score on, if not the training one
    seeds: int = 1  # how many to run, unless --seeds says otherwise
    seed: int = 0
    vectors: bool = True
    counts: bool = False  # true ones for the vectors; see `common.counts`
    fitted: bool = False  # take the schedule of `init-config --train`
    last: bool = False  # keep the last step's weights, as `train` does, and only score on dev
    word_pieces: bool = False  # see `common.ENCODERS`
    start: bool = False  # from what the vectors' own pipeline finds in Wikipedia
    continues: str | None = None  # a run whose weights this one starts from
    keep: bool = False  # save the pipeline, for other benchmarks to load

    def with_seed(self, seed):
        return replace(self, name=seeded(self.name, seed), seed=seed)


def seeded(name, seed):
    return f"{name}.seed{seed}" if seed else name


def steps(count, evaluations=5):
    return {"training.max_steps": count, "training.eval_frequency": count // evaluations}


def headline():
    """The configs that `init-config --train` writes."""
    every = ("gold", "collection", "raw", "lines")
    run = partial(Run, fitted=True, keep=True)
    yield run("headline-nl-default", "nl", scorings=(*every, "lower", "upper"), seeds=3)
    for dataset in ("nl", "nl-500"):
        name, plain = f"headline-{dataset.replace('-', '')}", partial(run, scorings=("gold", "raw"))
        yield plain(f"{name}-fast", dataset, "fast")
        yield plain(f"{name}-pieces", dataset, word_pieces=True)
    for dataset in ("es", "ewt", "wnut"):
        yield run(f"headline-{dataset}-default", dataset, scorings=every)
    yield run("headline-nl500-default", "nl-500", scorings=every, seeds=3)
    yield run("headline-nlnovectors-default", "nl", scorings=every, vectors=False)


def few_labels():
    for domain in CROSSNER:
        for name, options in FEW.items():
            run = Run(f"few-{domain}-{name}", f"crossner-{domain}", seeds=3, fitted=True, last=True)
            yield replace(
                run, scorings=("raw",), keep=name == "pieces" and domain == "music", **options
            )

    yield Run("few-music-fast", "crossner-music", "fast", {}, ("raw",), fitted=True, last=True)


def spacy_ner():
    scorings = ("sentences",)
    for name, settings in PEERS.items():
        cased = (*scorings, "lower_sentences")
        full = Run(f"ner-nl{name}", "nl", "ner", settings, cased, keep=not name)
        brief = steps(800, 2) if settings is WIDE else steps(1600, 4)
        small = Run(f"ner-nl500{name}", "nl-500", "ner", brief | settings, scorings)
        music = replace(
            small,
            settings=steps(600, 3) | settings,
            name=f"ner-music{name}",
            dataset="crossner-music",
        )
        for run in (full, small, music):
            yield replace(run, seeds=3) if run.name in BEST_PEERS else run
    for dataset in ("es", "ewt", "wnut"):
        yield Run(f"ner-{dataset}", dataset, "ner", {}, scorings)
    no_vectors = {"components.tok2vec.model.embed.include_static_vectors": False}
    yield Run("ner-nlnovectors", "nl", "ner", no_vectors, scorings, vectors=False)


def transformer():
    """The Dutch one is the teacher of `benchmarks.teaching`."""
    name = {"components.transformer.model.name": ENCODERS["en"]}
    run = Run("transformer-music", "crossner-music", "transformer", name, ("raw",), vectors=False)
    yield replace(run, fitted=True, last=True)


def partial_annotation():
    for marked_as in ("missing", "outside"):
        yield Run(f"partial-{marked_as}", f"nl-{marked_as}", "fast", steps(900, 3))


ZHANG = {"baseline": (0, 0), "document": (4, 0), "corpus": (0, 5), "both": (4, 5)}


def zhang():
    """The preset, in two runs, so that the variants of a seed share their first phase."""

    def attending(variant):
        return dict(
            zip(("model.document_mentions", "model.corpus_mentions"), ZHANG[variant], strict=True)
        )

    rate = "training.optimizer.learn_rate"
    for dataset, variants in (("nl", ZHANG), ("es", ("baseline", "corpus"))):
        first = f"zhang-{dataset}-first"
        settings = {**attending("baseline"), **steps(PHASE, 3), f"{rate}.total_steps": 2 * PHASE}
        yield Run(first, dataset, "zhang2018", settings, (), keep=True)
        for variant in variants:
            settings = {**attending(variant), **steps(PHASE, 6), "first_phase_steps": 0}
            yield Run(
                f"zhang-{dataset}-{variant}",
                dataset,
                "zhang2018",
                settings | {f"{rate}.initial_rate": 0.0015, f"{rate}.total_steps": PHASE},
                ("gold", *["collection"] * bool(ZHANG[variant][1])),
                seeds=3 if dataset == "nl" and variant in ("baseline", "both") else 1,
                continues=first,
            )


LIN = {
    "baseline": {"model.word_gate": "none", "model.context_gates": False},
    "no-signals": {"model.signals": False},
    "full": {},
}


def lin(family, genres):
    """The paper's preset. EWT's genres are small, and need a higher rate and more epochs."""
    longer = {"training.optimizer.learn_rate.initial_rate": 0.003, "training.max_epochs": 0}
    schedule = (
        longer
        | steps(1200, 4)
        | {"model.table_rows": 8000, "training.optimizer.learn_rate.total_steps": 1200}
        if family == "ewt"
        else {}
    )
    tests = tuple(f"{family}-{genre}" for genre in genres)
    for dataset in tests:
        for variant, switches in LIN.items():
            name, settings = f"lin-{dataset}-{variant}", switches | schedule
            yield Run(
                name,
                dataset,
                "lin2019",
                settings,
                tests=tests,
                seeds=3,
                counts=True,
                fitted=True,
            )


def papers():
    yield Run("paper-lin2019", "nl", "lin2019", fitted=True)


RUNS = {
    run.name: run
    for run in (
        *headline(),
        *few_labels(),
        *spacy_ner(),
        *transformer(),
        *partial_annotation(),
        *zhang(),
        *lin("ewt", EWT_GENRES),
        *lin("ontonotes", ONTONOTES_GENRES),
        *papers(),
    )
}
