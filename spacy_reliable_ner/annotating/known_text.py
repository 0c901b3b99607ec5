"""Recognising text of a corpus, however it is cased, spaced, punctuated and divided."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from spacy.tokens import Doc

from ..evaluation.concordance import sentence_starts

RUN = 5  # A sentence of fewer words may well recur by chance.

Words = tuple[str, ...]


def words_of(text: str) -> Words:
    """The text's words in lower case, without punctuation."""
    return tuple(re.findall(r"\w+", text.casefold()))


def sentences_of(doc: Doc) -> list[Words]:
    """The `words_of` each sentence."""
    return [words_of(doc[a:b].text) for a, b in pairwise([*sentence_starts(doc), len(doc)])]


class KnownText:
    """The sentences of some Docs, as hashes of their runs of words."""

    def __init__(self, docs: Iterable[Doc]) -> None:
        self._hashes: set[int] = set()
        for doc in docs:
            self._hashes.update(_runs(words_of(doc.text)), map(hash, sentences_of(doc)))

    def __contains__(self, sentence: Words) -> bool:
        """Whether every run of its words is known; or if it is short, the sentence itself."""
        return self._hashes.issuperset(_runs(sentence))

    def overlaps(self, sentences: list[Words]) -> bool:
        """Whether a passage has a known sentence that is no coincidence, or nothing else."""
        known = [words for words in sentences if not words or words in self]
        whole = len(known) == len(sentences) or tuple(chain(*sentences)) in self
        return whole or any(len(words) >= RUN for words in known)


def _runs(words: Words) -> Iterator[int]:
    return (hash(words[start : start + RUN]) for start in range(max(len(words) - RUN, 0) + 1))
