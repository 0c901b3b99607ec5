"""What the compiled network computes for a word out of context, kept for the next time."""

import numpy as np

from ..words.resources import WordResources
from .compiled import CompiledTagger

CACHED_WORDS, LONGEST_CACHED = 32_000, 50


class WordCache:
    """A row for each word. When it is full it starts again, which costs the common words one more
    encoding each. It serves one thread at a time."""

    def __init__(self, compiled: CompiledTagger, resources: WordResources) -> None:
        self._compiled, self._resources = compiled, resources
        self._start(CACHED_WORDS)

    def rows_of(self, words: list[str]) -> np.ndarray:
        """The distinct words' rows in `table` and `kinds`, which hold until the next call."""
        get = self.rows.get
        rows = np.array([get(word, -1) for word in words])
        (missing,) = (rows < 0).nonzero()
        if self._used + len(missing) > len(self.table):
            self._start(max(CACHED_WORDS, len(words)))
            missing = np.arange(len(words))
        if len(missing):
            rows[missing] = self._add([words[n] for n in missing.tolist()])
        return rows

    def _start(self, size: int) -> None:
        self.rows: dict[str, int] = {}
        self.table = np.empty((size, self._compiled.word_width), dtype=np.float32)
        self.kinds = np.empty((size, 2), dtype=bool)  # see `WordResources.kinds`
        self._used = 0

    def _add(self, words: list[str]) -> np.ndarray:
        facts, start, stop = self._resources.look_up(words), self._used, self._used + len(words)
        self.table[start:stop] = self._compiled.encode_words(self._resources.features(facts))
        self.kinds[start:stop], self._used = self._resources.kinds(facts), stop
        self.rows |= {w: n for n, w in enumerate(words, start) if len(w) <= LONGEST_CACHED}
        return np.arange(start, stop)
