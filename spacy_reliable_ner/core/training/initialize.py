"""Reading the training data once, before the first update."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vectors import Vectors
from thinc.api import Model

from ...errors import InputError
from ..decoding.tags import count_tags
from ..evidence.choosing import collect
from ..evidence.index import empty_index
from ..evidence.store import EvidenceStore, IndexSettings
from ..evidence.topics import ONE_TOPIC, fit_topics
from ..runtime.network import Network
from ..runtime.predictor import Predictor
from ..sizes import Shape
from ..text.tokens import Tokens, by_token_budget, flatten
from ..words.characters import find_alphabet
from ..words.frequencies import find_counts
from ..words.lexicon import Lexicon
from ..words.names import NO_NAMES
from ..words.piece_table import load_pieces
from ..words.resources import WordResources
from ..words.term_lists import read_terms
from ..words.terms import NO_TERMS, Terms, hash_terms
from ..words.vectors import VectorTable
from . import reports
from .gold import Gold, read_gold
from .state import TrainerSettings, TrainingState
from .wrapper import shim_of

TABLE_RESERVE = 0.1  # the share of the trained table that is kept for later fine-tuning
ENOUGH_NAMES = 1000  # A corpus with this many to a label can teach each tag its own weights.
# A nested tagger has layers for this share of its training spans, within these limits.
LAYERED_SHARE, LAYER_LIMITS = 0.998, (2, 6)


def read_corpus_once(
    examples: Iterable[Example], settings: IndexSettings, spans_key: str | None
) -> tuple[list[Gold], list[Doc]]:
    """The corpus in batches, and a few of its Docs. It warns if there is no entity to learn."""
    sample = list(islice(examples := iter(examples), 10))
    batches = by_token_budget(chain(sample, examples), settings.token_budget)
    corpus = [read_gold(batch, settings.match, spans_key) for batch in batches]
    if [example.text for example in sample] != ["x y z "]:  # what a bare nlp.initialize() gives
        reports.warn_if_nothing_to_learn(corpus, [example.reference for example in sample])
    return corpus, [example.predicted for example in sample]


def first_predictor(
    corpus: list[Gold],
    model: Model,
    index_settings: IndexSettings,
    *,
    sample: Sequence[Doc],
    labels: Sequence[str],
    vectors: Vectors,
    nlp: Language | None,
    counts: str | None,
    terms: str | None,
    word_pieces: str | None,
    text: Iterable[Doc],
) -> Predictor:
    """The corpus's labels, counts, topics and index, with the model's untrained network.

    `sample` is a few of its Docs. `text` is unlabelled, and is only indexed.
    """
    labels = tuple(dict.fromkeys([*labels, *(name for gold in corpus for name in gold.names)]))
    corpus, settings = [gold for gold in corpus if len(gold.tokens)], shim_of(model).settings
    met: Counter[str] = Counter()
    lexicon, layers = Lexicon(count_tags(len(labels))), _count_layers(corpus)
    losses = np.zeros(4, dtype=int)
    for gold in corpus:
        gaps = gold.tokens.gaps(joining=settings.layout_features)
        lexicon.observe(gold.tokens, gold.counted_tags(labels, gaps, lexicon))
        losses += reports.count_entities(gold, gaps, layers)
        met.update(
            dict(zip(gold.tokens.words, np.bincount(gold.tokens.word_ids).tolist(), strict=True))
        )
    lexicon.note_common(_guesses(gold) for gold in corpus if gold.taught.any())

    table, source = None, ""
    if settings.use_vectors and vectors.size:
        true_counts, source = find_counts(nlp, counts)
        table = VectorTable(vectors, true_counts)
        table.ranked = table.ranks_early(lexicon.commonest(list(met), 100))
    listed, alphabet = read_terms(terms, labels) if terms else NO_TERMS, find_alphabet(met)
    pieces = load_pieces(word_pieces) if word_pieces else None
    words = WordResources(settings, lexicon, table, listed, NO_NAMES, alphabet, pieces)
    words.allot_table_rows(list(met), round(settings.table_rows * (1 - TABLE_RESERVE)))
    names = sum(float(gold.spans.probabilities.sum()) for gold in corpus)
    shape = Shape(
        labels=len(labels),
        vector_width=sum(each.width for each in (table, pieces) if each),
        tok2vec_width=0,
        layers=layers,
        layout=settings.layout_features,
        terms=bool(terms),
        alphabet=len(alphabet),
        shared_tags=settings.share_tags and names < ENOUGH_NAMES * max(len(labels), 1),
    )
    network = shim_of(model.initialize(X=sample, Y=shape)).for_tagging()

    store = _first_store(corpus, text, index_settings, network, words)
    if losses.any():
        reports.report_alignment(losses, "training")
        reports.report_vectors(words, list(met), source)
        if settings.document_mentions:
            reports.warn_of_single_sentences([gold.tokens for gold in corpus])
    return Predictor(network, labels, words, store)


def _guesses(gold: Gold) -> tuple[Tokens, np.ndarray, np.ndarray]:
    tokens, likely = gold.tokens, gold.spans.take(gold.spans.probabilities >= 0.5)
    return tokens, gold.taught[tokens.doc_of], likely.covered(len(tokens))


def _first_store(
    corpus: list[Gold],
    text: Iterable[Doc],
    settings: IndexSettings,
    network: Network,
    words: WordResources,
) -> EvidenceStore:
    """The first index. With votes it has no labelled document: the label counts say more."""
    attends, mentions = network.settings.attends_to_corpus, network.settings.corpus_mentions
    batches = [
        flatten(docs, settings.match) for docs in by_token_budget(text, settings.token_budget)
    ]
    if batches and not mentions:
        raise InputError(
            "reliable_ner was given text to index, but has model.corpus_mentions = 0. Raise that, "
            "or take the text out of [initialize.components]."
        )
    own = [gold.tokens for gold in corpus] if attends else []
    topics = fit_topics([*own, *batches], settings.topics) if attends else ONE_TOPIC
    store = EvidenceStore(
        empty_index(settings.scheme(topics, mentions)), topics, settings, network, words
    )
    offers = [store.offers(tokens, to_save=True) for tokens in batches if len(tokens)]
    for gold in corpus if mentions else ():
        if gold.tokens.has_keys:  # Lemmas may arrive only with the updates.
            only = set(gold.tokens.fingerprints[gold.taught | attends].tolist())
            offers.append(store.offers(gold.tokens, only, to_save=True))
    return replace(store, index=collect(offers, store.scheme))


def first_state(
    corpus: list[Gold], terms: Terms, settings: TrainerSettings, nlp: Language | None
) -> TrainingState:
    """The state before the first update. The first phase is cut to half of `patience`,
    `max_steps` and `max_epochs`, so that training cannot stop before the attention joins in."""
    steps, epochs = settings.first_phase_steps, float(settings.first_phase_epochs)
    if nlp is not None:
        training = nlp.config.interpolate()["training"]
        limits = [training[name] // 2 for name in ("patience", "max_steps") if training[name] > 0]
        steps = min([steps, *limits])
        if 0 < training["patience"] < training["eval_frequency"]:
            warnings.warn(
                "[training] patience is below eval_frequency, so spaCy will stop before it scores "
                "a trained model. Raise patience, or set it to 0.",
                stacklevel=2,
            )
        if training["max_epochs"] > 0:
            epochs = min(epochs, training["max_epochs"] / 2)
    words = sum(len(gold.tokens) for gold in corpus)
    return TrainingState(steps, int(epochs * words), term_coverage=_coverage(corpus, terms))


def _count_layers(corpus: list[Gold]) -> int:
    """More than one if the spans come from a span group, or a teacher's do from several layers."""
    layers = np.concatenate([[0], *(gold.spans.layers for gold in corpus)])
    if not layers.any() and not any((gold.grouped & ~gold.taught).any() for gold in corpus):
        return 1
    return int(np.clip(1 + np.quantile(layers, LAYERED_SHARE, method="higher"), *LAYER_LIMITS))


def _coverage(corpus: list[Gold], terms: Terms) -> float:
    if not len(terms.keys):
        return 0.0
    names = {
        text
        for gold in corpus
        for text in gold.texts_of(
            gold.spans.take(~gold.taught[gold.tokens.doc_of[gold.spans.starts]])
        )
    }
    coverage = len(terms.find(hash_terms(names, acronyms=True)[0])[0]) / max(len(names), 1)
    reports.logger.info(
        f"reliable_ner: the {len(terms.keys):,} terms include {coverage:.0%} of the training names."
    )
    return coverage
