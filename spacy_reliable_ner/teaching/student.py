"""Training a pipeline on gold examples and a teacher's labels, in a way that can be resumed."""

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

from ..core.pipeline.fitting import initialized, train_steps
from ..core.pipeline.lookup import tagger_of
from ..io import container
from .stages import Shard

ROUND_WORDS = 200_000  # The teacher's labels are loaded and shuffled this many words at a time.
GOLD_REPEATS, LEAST_GOLD_SHARE = 2, 0.1
_KIND = "training state"


@dataclass
class TrainingSet:
    """Gold examples, and shards of text that a teacher has labelled."""

    gold: Sequence[Example]
    shards: Sequence[Shard] = ()
    nested: bool = False

    def rounds(self, nlp: Language, rng: random.Random) -> Iterator[list[Example]]:
        """Endless lists of examples: some of the shards, shuffled with their share of the gold.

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
                examples = kept or list(self._read(nlp, shards[part::parts]))
                kept = examples.copy() if parts == 1 else None
                owed += ratio * sum(map(len, examples)) if shards else gold_words
                while owed > 0 and gold_words:
                    examples.append(next(gold))
                    owed -= len(examples[-1])
                rng.shuffle(examples)
                yield examples

    def first_examples(self, nlp: Language) -> Iterator[Example]:
        """The gold and the first shards, from which a new pipeline takes its words and labels."""
        totals = itertools.accumulate(shard.words for shard in self.shards)
        first = self.shards[: 1 + sum(total < 2 * ROUND_WORDS for total in totals)]
        return itertools.chain(self.gold, self._read(nlp, first))

    def _read(self, nlp: Language, shards: Sequence[Shard]) -> Iterator[Example]:
        docs = (doc for shard in shards for doc in shard.read(nlp.vocab, nested=self.nested))
        return (Example(nlp.make_doc(doc.text), doc) for doc in docs)


def fit_resumably(
    config: Config,
    data: TrainingSet,
    dev: Sequence[Example],
    path: Path,
    description: str,
    vocab: Vocab | bool = True,
) -> Language:
    """Train a new pipeline, and return its best checkpoint on `dev`, or with no `dev` its last.

    `path` gets the checkpoints at every evaluation. A resumed run goes on from the last one's
    weights, with fresh optimizer moments.
    """
    nlp = initialized(config, data.first_examples, vocab)
    training = nlp.config.interpolate()["training"]
    state: dict[str, Any] = {"step": 0, "score": -1.0}
    if path.exists():
        state = container.read_file(path, _KIND)
        with _with_sentences(nlp):
            nlp.from_bytes(state["last"], exclude=["vocab"])
    util.fix_random_seed(seed := (training["seed"] or 0) + 1000 * state["step"])
    evaluate = create_evaluation_callback(nlp, lambda _: dev, training["score_weights"])
    for step in train_steps(nlp, data.rounds(nlp, random.Random(seed)), description, state["step"]):
        if step % training["eval_frequency"] == 0 or step == training["max_steps"]:
            with _with_sentences(nlp):
                state.update(step=step, last=nlp.to_bytes(exclude=["vocab"]))
            if dev and (score := evaluate()[0]) >= state["score"]:
                state.update(best=state["last"], score=score)
            container.write_file(path, _KIND, state)
    with _with_sentences(nlp):
        return nlp.from_bytes(state.get("best", state["last"]), exclude=["vocab"])


@contextmanager
def _with_sentences(nlp: Language) -> Iterator[None]:
    """A checkpoint keeps the index's sentences, so that a resumed run can encode them again."""
    tagger = tagger_of(nlp)
    before, tagger.save_sentences = tagger.save_sentences, True
    try:
        yield
    finally:
        tagger.save_sentences = before
