"""Collections as evidence: indexing one, and which open `use_corpus` block applies."""

import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from spacy.tokens import Doc

from ..evidence.index import CorpusIndex, combine, empty_index
from ..runtime.predictor import Predictor
from ..text.tokens import by_token_budget, only_docs

_entered: ContextVar[tuple[object, ...]] = ContextVar("reliable_ner_blocks", default=())


def index_collection(
    predictor: Predictor, component: str, docs: Iterable[Doc], base: CorpusIndex | None
) -> CorpusIndex:
    """An index of the Docs and of `base`, encoded by this predictor's network."""
    store = predictor.store
    if not predictor.network.settings.corpus_mentions:
        message = f"'{component}' has model.corpus_mentions = 0, so a collection has no effect."
        warnings.warn(message, stacklevel=3)
        return empty_index(store.scheme)
    parts = [] if base is None else [store.encoded(base)]
    index = store.build(map(predictor.read, by_token_budget(only_docs(docs), store.token_budget)))
    return parts[0] if parts and not len(index) else combine([store.encoded(index), *parts])


class _Block:
    def __init__(self, collection: CorpusIndex) -> None:
        self.collection, self.key = collection, object()
        # Every event loop sets these hooks while it runs.
        in_a_task = sys.get_asyncgen_hooks().firstiter is not None
        self.shared = threading.current_thread() is threading.main_thread() and not in_a_task
        self._made: tuple[Predictor, bool, Predictor] | None = None

    def applied_to(self, base: Predictor, quoting: bool) -> Predictor:
        made = self._made
        if made is None or made[:2] != (base, quoting):  # It may be trained inside the block.
            store = base.store.with_collection(self.collection, quoting=quoting)
            made = self._made = base, quoting, replace(base, store=store)
        return made[2]


class OpenBlocks:
    """A thread or task sees its own innermost block, or else one that the main thread opened
    outside any event loop.

    A collection may be confidential, so any other block serves only the code that runs inside it.
    """

    def __init__(self) -> None:
        self._blocks: list[_Block] = []

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker gets the block that applies where it is started."""
        block = self._current()
        return {"collection": block and block.collection}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._blocks = [] if state["collection"] is None else [_Block(state["collection"])]
        for block in self._blocks:
            block.shared = True

    @contextmanager
    def opened(self, collection: CorpusIndex) -> Iterator[None]:
        """A block in which this collection applies."""
        self._blocks.append(block := _Block(collection))
        _entered.set((*_entered.get(), block.key))
        try:
            yield
        finally:
            self._blocks.remove(block)
            _entered.set(tuple(key for key in _entered.get() if key is not block.key))

    def applied_to(self, base: Predictor, quoting: bool) -> Predictor:
        """The predictor with the collection that applies here, if any does.

        quoting: whether the sentences of the stored index may be cited.
        """
        if (block := self._current()) is None or not base.network.reads_corpus:
            return base
        return block.applied_to(base, quoting)

    def _current(self) -> _Block | None:
        blocks = self._blocks[::-1]
        own = [block for block in blocks if block.key in _entered.get()]
        return next(iter(own or [block for block in blocks if block.shared]), None)
