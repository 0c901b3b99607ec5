"""What training tells the user about their data."""

import logging
import warnings
from collections.abc import Sequence

import numpy as np
from spacy.tokens import Doc

from ..text.tokens import Tokens
from ..words.resources import WordResources
from .gold import TEACHER_KEY, Gold

# A child of spaCy's logger, so that it prints where spaCy's does, but without --verbose.
logger = logging.getLogger("spacy.reliable_ner")
logger.setLevel(logging.INFO)

# The splitter finds a second sentence in a few lines of any sentence-level corpus.
_SINGLE_SENTENCE_SHARE = 0.9
_FEW_DEV_ENTITIES = 200  # F1 on so many has a standard error of about 3 points.
_EMPTY_TOKENS = 2000  # More text than this with no entity is hardly a set of corrections.


def count_entities(gold: Gold, gaps: np.ndarray, layers: int) -> np.ndarray:
    """A summable (all, misaligned, divided, too deep), without a teacher's spans."""
    own, deep = ~gold.taught[gold.tokens.doc_of[gold.spans.starts]], gold.spans.layers >= layers
    divided = gold.fits & ~deep & ~gold.usable(gaps, layers)
    return np.sum([own, own & ~gold.fits, own & divided, own & gold.fits & deep], axis=1)


def report_alignment(counts: np.ndarray, which: str) -> None:
    """Log how many entities cannot be learnt, from the counts of `count_entities`."""
    entities, misaligned, divided, deep = counts
    logger.log(
        logging.WARNING if misaligned + divided + deep > entities / 20 else logging.INFO,
        f"reliable_ner: of {entities} {which} entities, {misaligned} are misaligned with the "
        f"tokens and {divided} cross a sentence boundary. Those count as unknown."
        + f" {deep} lie deeper inside others than the model's layers reach."
        * bool(deep),
    )


def report_vectors(resources: WordResources, words: list[str], source: str) -> None:
    """Log how many training words have a vector, and warn of vectors in no useful order."""
    if (table := resources.vectors) is None:
        logger.info("reliable_ner: training without word vectors.")
        return
    blocks = (words[start : start + 10_000] for start in range(0, len(words), 10_000))
    borrowed, present = sum(
        (table.find(b).features[:, 3:].sum(axis=0) for b in blocks), np.zeros(2)
    ) / max(len(words), 1)
    logger.info(
        f"reliable_ner: {present:.1%} of the {len(words)} training words have a vector "
        f"({borrowed:.1%} have a borrowed one). Word counts: {source}."
    )
    if not table.ranked and table.true_counts is None:
        logger.warning(
            "reliable_ner: the vectors are not in order of frequency, so every word's is trusted "
            "alike. Set counts under [initialize.components], or use other vectors: spaCy's "
            "en_core_web_lg is in order, and en_core_web_md is not."
        )


def warn_of_single_sentences(batches: list[Tokens]) -> None:
    """Warn if the documents are too short for the document attention."""
    counts = [np.diff(np.searchsorted(each.sentence_starts, each.doc_starts)) for each in batches]
    if np.mean(np.concatenate(counts) <= 1) >= _SINGLE_SENTENCE_SHARE:
        warnings.warn(
            "All or nearly all training Docs are a single sentence, so the document attention of "
            "reliable_ner has nothing to use. Train on whole documents (no gold_preproc or "
            "max_length in the corpus reader), or set model.document_mentions = 0.",
            stacklevel=2,
        )


def warn_if_nothing_to_learn(corpus: Sequence[Gold], sample: Sequence[Doc] = ()) -> None:
    """`sample` is some of the corpus's reference Docs."""
    if any(gold.fits.any() for gold in corpus):
        return
    groups = sorted({key for doc in sample for key in doc.spans if doc.spans[key]} - {TEACHER_KEY})
    if any(len(gold.fits) for gold in corpus):
        cause = "No entity fits the tokenizer's tokens. Check nlp.lang, and the entities' offsets."
    elif groups:
        cause = (
            f"The spans are in doc.spans[{groups[0]!r}], not in doc.ents. Set the component's "
            f'spans_key = "{groups[0]}", as `reliable-ner init-config --nested` does.'
        )
    elif all(gold.missing.all() for gold in corpus):
        cause = (
            "All entity annotation is missing. Set doc.ents on the reference Docs, or make the "
            "file with `reliable-ner convert`."
        )
    else:
        cause = (
            "Every token is marked as outside an entity. Check the summary of `reliable-ner "
            "convert`: it may have read the wrong column or field."
        )
    warnings.warn(f"reliable_ner has no entity to learn from. {cause}", stacklevel=3)


class Monitor:
    """Watches the updates, and says each thing once."""

    def __init__(self, *, fine_tuning: bool) -> None:
        self._new = np.zeros(4, dtype=int)  # see `count_entities`
        # The updates so far, until one has an entity. In other training, `initialize` has looked.
        self._empty: dict[bytes, Gold] | None = {} if fine_tuning else None
        self._said: set[str] = set()

    def _warn_once(self, message: str, about: str) -> None:
        if about not in self._said:
            self._said.add(about)
            warnings.warn(message, stacklevel=4)

    def warn_of_thresholds(self, component: str) -> None:
        """Say that training has made the fitted thresholds stale."""
        self._warn_once(
            f"'{component}' keeps the thresholds that were fitted before this training, and may "
            "now miss their target. Run `reliable-ner calibrate` again afterwards.",
            "thresholds",
        )

    def add_new(self, gold: Gold, gaps: np.ndarray, layers: int) -> None:
        """Count the entities of documents that `initialize` did not see."""
        self._new += count_entities(gold, gaps, layers)

    def report_new(self) -> None:
        """Log those counts, if any of the entities cannot be learnt."""
        if self._new[1:].any():
            report_alignment(self._new, "new")
            self._new[:] = 0

    def check_development_set(self, entities: int) -> None:
        """Warn if there are too few entities to choose a checkpoint by."""
        if entities < _FEW_DEV_ENTITIES:
            self._warn_once(
                f"The development set has only {entities} entities, so chance decides which "
                f"checkpoint becomes model-best. Give it {_FEW_DEV_ENTITIES} or more. Or, for "
                "`spacy train`, fit the schedule with `reliable-ner init-config --train` and use "
                "model-last.",
                "development set",
            )

    def watch(self, gold: Gold) -> None:
        """In fine-tuning, warn if much text goes by with no entity in it."""
        if self._empty is None or gold.fits.any():
            self._empty = None
            return
        self._empty[gold.tokens.fingerprints.tobytes()] = gold
        if sum(len(each.tokens) for each in self._empty.values()) >= _EMPTY_TOKENS:
            warn_if_nothing_to_learn(list(self._empty.values()))
            self._empty = None
