"""Tagging on a CPU: the compiled network, and a cache of what it computes for each word."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from torch import Tensor

from ..evidence.document import Support
from ..evidence.store import EvidenceStore
from ..evidence.support import Hidden, find_support
from ..features.marks import mark_values
from ..features.tokens import Tokens
from ..features.windows import Windows
from ..features.words import WordResources
from ..nn.compiled import CompiledTagger, Evidence
from ..nn.matrices import aligned
from ..nn.tagger import Tagger

CACHED_WORDS, LONGEST_CACHED = 16_000, 50


class _WordCache:
    """A row for each word that has been seen. When it is full, it starts again."""

    def __init__(self, width: int, size: int) -> None:
        self.rows: dict[str, int] = {}
        self.used, self.table = 0, aligned(size, width)
        self.kinds = np.empty((size, 2), dtype=bool)  # it needs evidence; it is capitalised


class TunedPath:
    def __init__(self, network: Tagger, words: WordResources) -> None:
        self._network, self._words, self._compiled = network, words, CompiledTagger(network)
        self._idle: list[_WordCache] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return TunedPath, (self._network, self._words)

    def score(
        self,
        tokens: Tokens,
        codes: np.ndarray,
        windows: Windows,
        store: EvidenceStore,
        tok2vec: Tensor | None,
        hidden: Hidden,
    ) -> tuple[np.ndarray, dict[str, tuple[Support, np.ndarray]]]:
        """(tokens, tags * layers) scores, and each level's mentions with their weights."""
        network, compiled = self._network, self._compiled
        upper = compiled.upper if network.attends else None
        runs, parts = list(windows.runs(store.token_budget)), []
        states = np.empty((len(tokens), upper.width if upper else 0), dtype=np.float32)
        kinds = np.empty((len(tokens), 2), dtype=bool)
        for read, run in runs:
            words, ids = tokens.words, tokens.word_ids[read]
            if len(runs) > 1:
                distinct, ids = np.unique(ids, return_inverse=True)
                words = [words[n] for n in distinct.tolist()]
            marks = mark_values(codes[read], network.shape)
            extra = None if tok2vec is None else tok2vec[read]
            with self._cached(words) as (cache, rows):
                kinds[read] = cache.kinds[rows := rows[ids]]
                encoded, scores = compiled.first_phase(cache.table, rows, marks, extra, run[:])
            parts.append(scores)
            if upper is not None:
                states[read][run.own[0] : run.own[-1]] = upper.describe(encoded, scores)
        scores = np.concatenate(parts)
        if upper is None:
            return scores, {}

        support = find_support(tokens, windows, store, kinds[:, 0], kinds[:, 1], hidden)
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
            scores[read][run.own[0] : run.own[-1]] += upper.correction(
                states[read], evidence, run[:]
            )
        return scores, {level: (each, weights[level]) for level, each in support.items()}

    @contextmanager
    def _cached(self, words: list[str]) -> Iterator[tuple[_WordCache, np.ndarray]]:
        """A cache that no other thread has meanwhile, and the row of each word in it."""
        width = self._compiled.table_width
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = _WordCache(width, max(CACHED_WORDS, len(words)))
        get = cache.rows.get
        rows = np.array([get(word, -1) for word in words])
        missing = np.flatnonzero(rows < 0)
        if cache.used + len(missing) > len(cache.table):
            cache, missing = _WordCache(width, max(CACHED_WORDS, len(words))), np.arange(len(words))
        if len(missing):
            new, place = [words[n] for n in missing.tolist()], slice(cache.used, None)
            facts, numbers = self._words.look_up(new), range(cache.used, cache.used + len(new))
            self._compiled.describe_words(
                self._words.features(facts), cache.table[place][: len(new)]
            )
            cache.kinds[place][: len(new)] = self._words.kinds(facts)
            cache.rows.update(
                pair for pair in zip(new, numbers, strict=True) if len(pair[0]) <= LONGEST_CACHED
            )
            rows[missing], cache.used = np.arange(numbers.start, numbers.stop), numbers.stop
        yield cache, rows
        self._idle.append(cache)
