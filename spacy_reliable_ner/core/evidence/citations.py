"""The sentences that the tokens of each predicted span attended to."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..decoding.spans import Spans, expand
from ..text.tokens import Tokens
from ..text.windows import Windows
from ..words.vectors import search
from .document import Support
from .index import CorpusIndex

LEVELS = ("document", "corpus")
Weighted = dict[str, tuple[Support, np.ndarray]]  # by level; the weights are shaped like the rows


class Attended(NamedTuple):
    """What a batch's tokens attended to."""

    windows: Windows
    corpus: CorpusIndex
    levels: Weighted
    quoting: bool  # Those of the corpus's mentions that have sentences may be cited.


class Citations(NamedTuple):
    """One row for each mention that a span attended to, in the order of the spans.

    A mention's five places are the attending token's offset in the span, the level's number, the
    sentence's number in its Doc's list, and the mention's start and end in that sentence.
    """

    spans: np.ndarray
    weights: np.ndarray
    places: np.ndarray
    sentences: dict[int, dict[tuple[str, str], int]]  # by Doc, its (text, doc id) pairs


def cite(tokens: Tokens, spans: Spans, attended: Attended | None) -> Citations:
    """List the sentences that the spans' tokens attended to."""
    if attended is None or not attended.levels or not len(spans.starts):
        return Citations(np.zeros(0), np.zeros(0), np.zeros(0), {})
    windows, parts = attended.windows, []
    for level, span, token, seen, weights in _attentions(spans, attended):
        offsets = tokens.char_starts[token] - tokens.char_starts[spans.starts[span]]
        sentence = _sentences(attended, level, seen)
        if level == "document":
            origins = tokens.char_starts[windows.starts[sentence]]
            starts, ends = tokens.char_starts[seen] - origins, tokens.char_ends[seen] - origins
        else:
            starts, ends = (attended.corpus.mentions[edge][seen] for edge in ("start", "end"))
        places = [offsets, np.full(len(seen), LEVELS.index(level)), sentence, starts, ends]
        parts.append((span, weights, np.stack(places, axis=1)))
    span, weight, place = map(np.concatenate, zip(*parts, strict=True))
    sentences, place[:, 2] = _number_sentences(
        tokens, attended, tokens.doc_of[spans.starts[span]], place[:, 2]
    )
    order = np.argsort(span, kind="stable")
    return Citations(span[order], weight[order], place[order], sentences)


def cited_sentences(spans: Spans, attended: Attended) -> set[tuple[int, int]]:
    """Pairs of a span and a sentence that it attended to."""
    return {
        pair
        for level, span, _, seen, _ in _attentions(spans, attended)
        for pair in zip(span.tolist(), _sentences(attended, level, seen).tolist(), strict=True)
    }


def quote(tokens: Tokens, attended: Attended, sentence: int) -> tuple[str, str]:
    """A sentence's text and its document's id."""
    starts, ends, _ = attended.windows
    if sentence >= len(starts):
        return attended.corpus.passages[sentence - len(starts)][:2]
    first, last = starts.item(sentence), ends.item(sentence) - 1
    doc = tokens.doc_of.item(first)
    text = tokens.texts[doc][tokens.char_starts.item(first) : tokens.char_ends.item(last)]
    return text, tokens.doc_ids[doc]


def _attentions(spans: Spans, attended: Attended) -> Iterator[tuple[Any, ...]]:
    """Each level, with arrays of: the span, its token that attends, the mention, the weight."""
    owners, inside = expand(spans.starts, spans.ends)
    for level, (support, weights) in attended.levels.items():
        queries, attends = search(support.tokens, inside)
        cited = attends[:, None] & ((rows := support.rows[queries]) >= 0)
        if level == "corpus":
            cited &= attended.quoting & (attended.corpus.mentions["passage"][rows] >= 0)
        token, slot = np.nonzero(cited)
        cells = queries[token], slot
        yield level, owners[token], inside[token], support.rows[cells], weights[cells]


def _sentences(attended: Attended, level: str, mentions: np.ndarray) -> np.ndarray:
    """The index's passages are numbered after the batch's windows."""
    if level == "document":
        return attended.windows.of_tokens(mentions)
    return len(attended.windows.starts) + attended.corpus.mentions["passage"][mentions]


def _number_sentences(
    tokens: Tokens, attended: Attended, docs: np.ndarray, sentences: np.ndarray
) -> tuple[dict[int, dict[tuple[str, str], int]], np.ndarray]:
    """Each Doc's distinct (text, doc id) pairs, and each mention's number among them."""
    total = len(attended.windows.starts) + len(attended.corpus.passages)
    distinct, inverse = np.unique(docs * total + sentences, return_inverse=True)
    pairs: dict[int, dict[tuple[str, str], int]] = defaultdict(dict)
    numbers = [
        pairs[doc].setdefault(quote(tokens, attended, n), len(pairs[doc]))
        for doc, n in zip((distinct // total).tolist(), (distinct % total).tolist(), strict=True)
    ]
    return pairs, np.array(numbers, dtype=np.int64)[inverse]
