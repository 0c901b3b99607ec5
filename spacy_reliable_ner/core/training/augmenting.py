"""Data augmentation: making a training batch look like the unseen text that the model will meet.

A model soon knows its training names by heart, and then has no mistakes to learn from.
"""

from dataclasses import replace

import numpy as np
from thinc.api import get_array_module

from ..decoding.spans import Spans, certain, joined
from ..decoding.tags import LINE
from ..text.splitter import split
from ..text.tokens import Tokens
from ..words.lexicon import Lexicon, is_common
from ..words.resources import WordFacts, WordResources
from ..words.terms import UNLABELLED
from ..words.vectors import Found
from .batching import View
from .machine_text import MachineText
from .state import TrainerSettings

# Name dropout picks a word at its full rate if it is capitalised and rare.
LOWER_CASE_SHARE, HALF_RATE_COUNT = 0.25, 50
VECTOR_DROPOUT = 0.5  # the share of picked words that also lose their vector and corpus evidence
CASINGS, CASING_SHARES = (str.lower, str.upper, str.capitalize), (0.55, 0.35, 0.1)
# Of the Docs that have no line break, this share gets one before each sentence, and this share
# is wrapped at some width.
LINED_SHARE, WRAPPED_SHARE, WIDTHS = 0.4, 0.2, (50, 100)
# A term is hidden, has another label, or is made up from a rare word, at these rates.
TERM_HIDDEN, TERM_RELABELLED, TERM_INVENTED = 0.15, 0.03, 0.01


class Augmenter:
    """Changes what each training step sees. `term_coverage`: see `TrainingState`."""

    def __init__(self, settings: TrainerSettings, term_coverage: float) -> None:
        self.settings, self._term_coverage = settings, term_coverage
        self.machine_text = MachineText()

    def view(
        self, tokens: Tokens, gaps: np.ndarray, tags: np.ndarray, words: WordResources
    ) -> View:
        """The batch as the network is to see it. `tags` are its tokens' gold tags."""
        shares: list[np.ndarray | None] = [None] * len(tokens.texts)
        if self.settings.leave_out:
            shares = _own_shares(words.lexicon, tokens, tags)
        return disguise(tokens, gaps, words, shares, self.settings, self._term_coverage)


def _own_shares(lexicon: Lexicon, tokens: Tokens, tags: np.ndarray) -> list[np.ndarray | None]:
    """What to leave out of the counts for each Doc: its whole document, unless that is most of the
    corpus. Then nothing would be left to learn the counts' use from, and only the piece goes."""
    shares = [lexicon.shares.get(fingerprint) for fingerprint in tokens.fingerprints.tolist()]
    for doc in tokens.parts_of:
        if (share := shares[doc]) is not None and len(share) > lexicon.entries / 2:
            shares[doc] = list(lexicon.shares_of(tokens, tags))[doc]
    return shares


def vary_layout(
    tokens: Tokens, sentences: np.ndarray, settings: TrainerSettings, lines: bool
) -> Tokens:
    """Give some Docs that have no sentences their annotated ones, and with `lines` line breaks.

    sentences: see `Gold`.
    """
    docs, doc_of = len(tokens.texts), tokens.doc_of
    borrowing = np.random.random(docs) < settings.reference_sentences
    borrowing &= tokens.unsplit & (np.bincount(doc_of, sentences >= 0, docs) > 0)
    starts = np.where(sentences >= 0, sentences > 0, tokens.guessed)
    newlines = tokens.newlines
    if lines:
        plain = np.bincount(doc_of, newlines, docs) == 0
        lined, wrapped = np.random.random((2, docs)) < [[LINED_SHARE], [WRAPPED_SHARE]]
        line = tokens.char_ends // np.random.randint(*WIDTHS, docs)[doc_of]
        wraps = (np.diff(line, prepend=0) > 0) & (tokens.char_starts > np.roll(tokens.char_ends, 1))
        breaks = (lined & plain)[doc_of] & starts | (wrapped & plain)[doc_of] & wraps
        newlines = newlines + (breaks & (np.diff(doc_of, prepend=-1) == 0))
    given, unsplit = tokens.given | borrowing[doc_of] & starts, tokens.unsplit & ~borrowing
    guessed = split(tokens.text._replace(newlines=newlines), unsplit)
    return replace(tokens, given=given, guessed=guessed, unsplit=unsplit, newlines=newlines)


def disguise(
    tokens: Tokens,
    gaps: np.ndarray,
    resources: WordResources,
    shares: list[np.ndarray | None],
    settings: TrainerSettings,
    term_coverage: float,
) -> View:
    """Give each Doc its own words, so that each can have its share left out of their counts, its
    own names dropped and its case changed."""
    size, lexicon = len(tokens.words), resources.lexicon
    pairs, word_ids = np.unique(tokens.doc_of * size + tokens.word_ids, return_inverse=True)
    docs, spellings = np.divmod(pairs, size)
    bounds = np.searchsorted(docs, np.arange(len(shares) + 1))

    def look_up(words: list[str]) -> WordFacts:
        facts = resources.look_up(words)
        for doc, share in enumerate(shares):
            if share is not None:
                own = slice(*bounds[doc : doc + 2])
                facts.counts[own] = lexicon.counts_without(facts.rows[own], share)
        return facts

    words = [tokens.words[n] for n in spellings.tolist()]
    facts = look_up(words)
    name_like = np.array([word[0].isalpha() and not word[0].islower() for word in words])
    met = facts.counts[:, 0]
    rate = settings.name_dropout * np.where(name_like, 1, LOWER_CASE_SHARE)
    rate *= ~lexicon.common(words, met)
    rate /= 1 + met.sum(axis=1) / HALF_RATE_COUNT
    draws = np.random.random(len(words))
    disguised, lost = draws < rate, draws < rate * VECTOR_DROPOUT

    if len(recased := np.flatnonzero(np.random.random(len(shares)) < settings.case_augmentation)):
        for doc in recased:
            recase = CASINGS[np.random.choice(3, p=CASING_SHARES)]
            words[bounds[doc] : bounds[doc + 1]] = map(recase, words[bounds[doc] : bounds[doc + 1]])
        facts = look_up(words)
    counts = facts.counts
    counts[disguised] = 0
    if resources.settings.tune_vectors:  # Else training would never meet an unknown word.
        counts[np.random.random(len(words)) * (1 + met.sum(axis=1)) < 1] = 0
    width = resources.vectors.width if resources.vectors else 0
    found = _spoil(facts.found, lost, name_like, width)
    facts = facts._replace(found=found, disguised=disguised if rate.any() else None)
    terms = resources.terms.match(words, word_ids, gaps >= LINE)
    if len(resources.terms.keys):
        labelled = (resources.terms.labels[:1000] != UNLABELLED).any()
        terms = _unreliable(terms, word_ids, counts, term_coverage, bool(labelled))
    # The stored mentions would hand back the vector that name dropout hid.
    return View(word_ids, facts, gaps, terms, no_corpus=lost)


def _spoil(found: Found, lost: np.ndarray, name_like: np.ndarray, width: int) -> Found:
    """Take the vectors of the `lost` words away. A name with a borrowed vector gets another
    name's instead, since that is how borrowing goes wrong on unseen names.

    The first `width` columns are those vectors, and the rest are word pieces. A word of several
    pieces loses those too: they identify a training name, and say little of a new one. A word that
    is one piece keeps it, as the encoder has learnt what that word means.
    """
    borrowers = name_like & (found.features[:, 3] > 0)
    swapped = lost & borrowers
    source = np.arange(len(lost))
    if swapped.any():
        source[swapped] = np.random.choice(np.flatnonzero(borrowers), swapped.sum())
    kept = ~lost | swapped
    xp = get_array_module(found.vectors)
    vectors = found.vectors.copy()
    vectors[:, :width] = vectors[xp.asarray(source), :width] * xp.asarray(kept[:, None])
    first, summed = xp.split(vectors[:, width:], 2, axis=1)
    vectors[xp.asarray(lost) & (first != summed).any(axis=1), width:] = 0
    return Found(vectors, found.counts * kept, found.features * kept[:, None])


def _unreliable(
    terms: Spans, word_ids: np.ndarray, counts: np.ndarray, coverage: float, labelled: bool
) -> Spans:
    """Show the list being wrong, alike throughout a Doc.

    A list that has nearly every training name was drawn from them, and will lack most new ones.
    So the higher its coverage, the more often a term is hidden whose words look new.
    """
    hide, relabel, invent = np.random.random((3, len(counts)))[:, word_ids]
    new = terms.touching(counts[word_ids, 1, 1:].sum(axis=1) == 0)
    rate = np.where(new, max(TERM_HIDDEN, (1 - TERM_HIDDEN) * coverage**3), TERM_HIDDEN)
    free = ~terms.covered(len(word_ids)) & ~is_common(counts[:, 1])[word_ids]
    terms = terms.take(hide[terms.starts] >= rate)
    starts = np.flatnonzero(free & (invent < TERM_INVENTED))
    wrong = np.append(relabel[terms.starts] < TERM_RELABELLED, np.full(len(starts), labelled))
    terms = joined(terms, certain(starts, starts + 1, np.full(len(starts), UNLABELLED)))
    others = np.random.randint(UNLABELLED, counts.shape[2] // 4, len(wrong))
    return terms._replace(labels=np.where(wrong, others, terms.labels))
