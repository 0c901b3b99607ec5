"""Training a pipeline on gold examples and stored guesses, in a way that can be resumed."""

import itertools
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy import util
from spacy.language import Language
from spacy.training import Example
from spacy.training.loop import create_evaluation_callback
from spacy.vocab import Vocab
from thinc.api import Config
from tqdm import tqdm

from ..io import container
from ..pipeline import driving
from ..pipeline.component import ReliableNER
from ..pipeline.presets import make_config
from .stages import Shard

ROUND_WORDS = 200_000  # of the teacher's labels are in memory, and shuffled, at a time
GOLD_REPEATS, LEAST_GOLD_SHARE = 2, 0.1
_KIND = "training state"


@dataclass
class Lessons:
    """What a model learns from."""

    gold: Sequence[Example]
    shards: Sequence[Shard] = ()
    nested: bool = False

    def rounds(self, nlp: Language, rng: random.Random) -> Iterator[list[Example]]:
        """For ever: some of the shards, shuffled with their share of the gold.

        A pass over the shards brings the gold twice, or as often as makes it a tenth of the words.
        """
        gold_words, words = sum(map(len, self.gold)), sum(shard.words for shard in self.shards)
        ratio = max(GOLD_REPEATS * gold_words / max(words, 1), LEAST_GOLD_SHARE)
        gold = (eg for _ in itertools.count() for eg in rng.sample(self.gold, len(self.gold)))
        shards, owed, kept = list(self.shards), 0.0, None
        while True:
            rng.shuffle(shards)
            parts = max(round(words / ROUND_WORDS), 1)
            for part in range(parts):
                examples = kept or list(self.taught(nlp, shards[part::parts]))
                kept = examples.copy() if parts == 1 else None
                owed += ratio * sum(map(len, examples)) if shards else gold_words
                while owed > 0 and gold_words:
                    examples.append(next(gold))
                    owed -= len(examples[-1])
                rng.shuffle(examples)
                yield examples

    def taught(self, nlp: Language, shards: Sequence[Shard]) -> Iterator[Example]:
        docs = (doc for shard in shards for doc in shard.read(nlp.vocab, nested=self.nested))
        return (Example(nlp.make_doc(doc.text), doc) for doc in docs)


def with_schedule(config: Config, words: int, steps: int | None = None) -> Config:
    """With the steps that `init-config` gives a corpus of this size, unless `steps` says, and a
    rate that falls as far over them."""
    config = config.copy()
    training, fitted = config["training"], make_config("xx", words=words)["training"]
    steps = steps or fitted["max_steps"]
    every = max(steps // 10, min(steps // 3, 300), 1)
    training.update(max_steps=steps, max_epochs=0, patience=0, eval_frequency=every)
    if isinstance(rate := training["optimizer"]["learn_rate"], dict) and "compound" in rate:
        fall = fitted["optimizer"]["learn_rate"]["compound"] ** fitted["max_steps"]
        rate["compound"] = round(fall ** (1 / steps), 7)
    return config


def start(config: Config, lessons: Lessons, vocab: Vocab | bool = True) -> Language:
    """An untrained pipeline that knows the words of the gold and of the first shards."""
    nlp = util.load_model_from_config(config, vocab=vocab, auto_fill=True)
    totals = itertools.accumulate(shard.words for shard in lessons.shards)
    first = lessons.shards[: 1 + sum(total < 2 * ROUND_WORDS for total in totals)]
    driving.initialize(
        nlp, config, lambda: itertools.chain(lessons.gold, lessons.taught(nlp, first))
    )
    return nlp


def train(
    nlp: Language, lessons: Lessons, dev: Sequence[Example], path: Path, description: str
) -> None:
    """Train for the config's `max_steps`, and leave the best checkpoint in `nlp`: with no `dev`,
    the last.

    `path` gets the state at every evaluation. A resumed run goes on from that step's weights,
    with fresh optimizer moments.
    """
    state: dict[str, Any] = {"step": 0, "score": -1.0}
    if path.exists():
        state = container.read_file(path, _KIND)
    if state["step"] < nlp.config["training"]["max_steps"]:
        if state["step"]:
            _restore(nlp, state["last"])
        _go_on(nlp, lessons, dev, state, path, description)
    _restore(nlp, state.get("best", state["last"]))


@contextmanager
def _with_sentences(nlp: Language) -> Iterator[None]:
    """A checkpoint keeps them, or its index could not follow the weights after a resumption."""
    before = [(p, p.save_sentences) for _, p in nlp.pipeline if isinstance(p, ReliableNER)]
    for tagger, _ in before:
        tagger.save_sentences = True
    try:
        yield
    finally:
        for tagger, setting in before:
            tagger.save_sentences = setting


def _restore(nlp: Language, checkpoint: bytes) -> None:
    with _with_sentences(nlp):
        nlp.from_bytes(checkpoint, exclude=["vocab"])


def _go_on(
    nlp: Language,
    lessons: Lessons,
    dev: Sequence[Example],
    state: dict[str, Any],
    path: Path,
    description: str,
) -> None:
    training = driving.resolve_training(nlp)
    optimizer, steps = training["optimizer"], training["max_steps"]
    done, seed = state["step"], (training["seed"] or 0) + 1000 * state["step"]
    util.fix_random_seed(seed)
    for _ in range(done):
        optimizer.step_schedules()
    updates = driving.updates(nlp, training, lessons.rounds(nlp, random.Random(seed)))
    evaluate = create_evaluation_callback(nlp, lambda _: dev, training["score_weights"])
    with tqdm(desc=description, total=steps, initial=done, unit="step", smoothing=0.01) as progress:
        for step, _ in enumerate(updates, start=done + 1):
            progress.update()
            if step % training["eval_frequency"] and step < steps:
                continue
            with nlp.use_params(optimizer.averages):
                score = evaluate()[0] if dev else 0.0
                with _with_sentences(nlp):
                    state.update(step=step, last=nlp.to_bytes(exclude=["vocab"]))
            if dev and score >= state["score"]:
                state.update(best=state["last"], score=score)
            container.write_file(path, _KIND, state)
            if score:  # The first phase scores 0, so that it is never chosen.
                progress.set_postfix_str(f"F1 {100 * score:.1f}, best {100 * state['score']:.1f}")
            if step == steps:
                return
