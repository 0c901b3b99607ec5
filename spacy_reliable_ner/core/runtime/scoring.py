"""Tagging on a CPU: a batch through the compiled network, a run of sentences at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ..decoding.spans import Spans
from ..evidence.citations import Weighted
from ..evidence.store import EvidenceStore
from ..evidence.support import Withheld, find_support
from ..text.marks import mark_codes, mark_values
from ..text.tokens import Tokens
from ..text.windows import Windows
from ..words.resources import WordResources
from .cache import WordCache
from .compiled import CompiledTagger, CompiledUpper, Evidence, narrowed


class Question(NamedTuple):
    """All that a network's scores for a batch depend on, besides its words' resources."""

    tokens: Tokens
    gaps: np.ndarray  # (tokens,)
    terms: Spans
    windows: Windows
    store: EvidenceStore
    tok2vec: Any  # an array with a row for every token of the Docs, whitespace too, or None
    withheld: Withheld
    hidden: bool  # whether the encoder's states are wanted


class Scores(NamedTuple):
    """What a network gives for a batch."""

    tags: np.ndarray  # (layers, tokens, tags)
    levels: Weighted  # the mentions that were attended to
    gates: dict[str, np.ndarray]  # (tokens,) each gate's mean, if they were traced
    hidden: np.ndarray | None  # (tokens, 2 * hidden width), if it was wanted


class CompiledScorer:
    """Scores batches with a compiled network, and keeps what it computes for each word."""

    def __init__(self, compiled: CompiledTagger, words: WordResources, attends: bool) -> None:
        self._compiled, self._words = compiled, words
        self._upper = compiled.upper if attends else None
        self._idle: list[WordCache] = []

    def __call__(self, question: Question) -> Scores:
        tokens, gaps, terms, windows, store, tok2vec = question[:6]
        shape, upper = store.network.shape, self._upper
        codes = mark_codes(tokens, gaps, tokens.words, tokens.word_ids, terms, shape)
        runs, parts, kept = list(windows.runs(store.token_budget)), [], []
        states = np.empty((len(tokens), upper.width if upper else 0), dtype=np.float32)
        kinds = np.empty((len(tokens), 2), dtype=bool)
        for read, run in runs:
            words, ids = tokens.words, tokens.word_ids[read]
            if len(runs) > 1:
                distinct, ids = np.unique(ids, return_inverse=True)
                words = [words[n] for n in distinct.tolist()]
            with self._cache() as cache:
                rows = cache.rows_of(words)
                table, kinds[read] = cache.table[rows], cache.kinds[rows[ids]]
            marks = mark_values(codes[read], shape)
            extra = None if tok2vec is None else tok2vec[tokens.positions[read]]
            encoded, scores = self._compiled.first_phase(table, ids, marks, extra, run[:])
            parts.append(scores)
            if question.hidden:
                kept.append(narrowed(encoded, store.network.settings.hidden_width))
            if upper is not None:
                states[read][run.own[0] : run.own[-1]] = upper.describe(encoded, scores)
        scores, levels = np.concatenate(parts), {}
        if upper is not None:
            levels = _add_second_phase(upper, question, runs, states, kinds, scores)
        by_layer = scores.reshape(len(scores), -1, shape.layers).transpose(2, 0, 1)
        return Scores(by_layer, levels, {}, np.concatenate(kept) if kept else None)

    @contextmanager
    def _cache(self) -> Iterator[WordCache]:
        """One that no other thread has meanwhile. A lock could be left shut by a fork."""
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = WordCache(self._compiled, self._words)
        yield cache
        self._idle.append(cache)


def _add_second_phase(
    upper: CompiledUpper,
    question: Question,
    runs: list[tuple[slice, Windows]],
    states: np.ndarray,
    kinds: np.ndarray,
    scores: np.ndarray,
) -> Weighted:
    """Correct the first phase's `scores` in place, and return the mentions with their weights."""
    store, (wanted, capitalised) = question.store, kinds.T
    support = find_support(
        question.tokens, question.windows, store, wanted, capitalised, question.withheld
    )
    scores *= not store.network.settings.replace_scores
    weights = {name: np.empty(each.rows.shape, "f") for name, each in support.items()}
    for read, run in runs:
        evidence = {}
        for level, (queries, rows) in support.items():
            own = slice(*queries.searchsorted([read.start, read.stop]))
            if own.start < own.stop:
                seen = states[rows[own]] if level == "document" else store.states(rows[own])
                attend = upper.attentions[level]
                values, weights[level][own] = attend(states[queries[own]], seen, rows[own] >= 0)
                evidence[level] = Evidence(queries[own] - read.start, values)
        scores[read][run.own[0] : run.own[-1]] += upper.correction(states[read], evidence, run[:])
    return {level: (each, weights[level]) for level, each in support.items()}
