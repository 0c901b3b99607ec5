"""What training tells the user about their data."""

import logging
import warnings

import numpy as np

from ..features.annotations import Gold
from ..features.words import WordFeatures

# A child of spaCy's logger, so that it prints where spaCy's does, but without --verbose.
logger = logging.getLogger("spacy.reliable_ner")
logger.setLevel(logging.INFO)

# The splitter finds a second sentence in a few lines of any sentence-level corpus.
_SINGLE_SENTENCE_SHARE = 0.9


def count_entities(gold: Gold) -> np.ndarray:
    """A summable (all, misaligned, divided)."""
    return np.array([gold.entities, gold.misaligned, gold.divided])


def report_alignment(counts: np.ndarray, which: str) -> None:
    entities, misaligned, divided = counts
    logger.log(
        logging.WARNING if misaligned + divided > entities / 20 else logging.INFO,
        f"reliable_ner: of {entities} {which} entities, {misaligned} are misaligned with the "
        f"tokens and {divided} cross a predicted sentence boundary. Those count as unknown.",
    )


def report_vectors(features: WordFeatures, source: str) -> None:
    if features.vectors is None:
        logger.info("reliable_ner: training without word vectors.")
        return
    words = features.lexicon.words()
    blocks = (words[start : start + 10_000] for start in range(0, len(words), 10_000))
    borrowed, present = sum(
        (features.find(b).features[:, 3:].sum(axis=0) for b in blocks), np.zeros(2)
    ) / max(len(words), 1)
    logger.info(
        f"reliable_ner: {present:.1%} of the {len(words)} training words have a vector "
        f"({borrowed:.1%} have a borrowed one). Word counts: {source}."
    )
    if not features.ranked and features.true_counts is None:
        logger.warning(
            "reliable_ner: the vectors are not in order of frequency, so every word's is trusted "
            "alike. Set counts under [initialize.components], or use other vectors: spaCy's "
            "en_core_web_lg is in order, and en_core_web_md is not."
        )


def warn_of_single_sentences(sentences_per_doc: np.ndarray) -> None:
    if np.mean(sentences_per_doc <= 1) >= _SINGLE_SENTENCE_SHARE:
        warnings.warn(
            "All or nearly all training Docs are a single sentence, so the document attention of "
            "reliable_ner has nothing to use. Train on whole documents (no gold_preproc or "
            "max_length in the corpus reader), or set model.document_mentions = 0.",
            stacklevel=2,
        )
