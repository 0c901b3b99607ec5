"""Choosing the mentions that Docs offer to a corpus index."""

from collections.abc import Iterable

import numpy as np

from ..text.tokens import Tokens
from ..text.windows import Windows
from .document import Groups
from .index import (
    MENTION,
    MENTIONS_PER_DOCUMENT,
    CorpusIndex,
    Passage,
    Scheme,
    combine,
    empty_index,
    mix,
)

_MIN_PENDING = 50_000


def choose_mentions(
    tokens: Tokens, windows: Windows, groups: Groups, clusters: np.ndarray, scheme: Scheme
) -> CorpusIndex:
    """A batch's candidates, unsorted: only `combine` may read the result."""
    nth = np.arange(len(groups.mention_tokens)) - groups.starts[groups.mention_group]
    chosen = groups.mention_tokens[nth < MENTIONS_PER_DOCUMENT]
    nth = nth[nth < MENTIONS_PER_DOCUMENT].astype(np.uint64)
    docs, window = tokens.doc_of[chosen], windows.of_tokens(chosen)
    first = windows.starts[window]
    place = (chosen - tokens.doc_starts[docs]).astype(np.uint64)

    mentions = np.zeros(len(chosen), dtype=MENTION)
    mentions["key"] = tokens.keys[chosen]
    mentions["document"] = tokens.fingerprints[docs]
    # A document's first mention of a word outranks any document's second.
    mentions["priority"] = nth << 62 | mix(mentions["document"] + place) >> 2
    mentions["cluster"] = clusters[docs]
    used, mentions["passage"] = np.unique(window, return_inverse=True)
    mentions["token"] = chosen - first
    mentions["start"] = tokens.char_starts[chosen] - tokens.char_starts[first]
    mentions["end"] = tokens.char_ends[chosen] - tokens.char_starts[first]

    offsets = np.stack([tokens.char_starts, tokens.char_ends], axis=1).astype("<i4")
    passages = []
    for start, end in zip(windows.starts[used].tolist(), windows.ends[used].tolist(), strict=True):
        doc, origin = tokens.doc_of[start], offsets[start, 0]
        text = tokens.texts[doc][origin : offsets[end - 1, 1]]
        passages.append(Passage(text, tokens.doc_ids[doc], (offsets[start:end] - origin).tobytes()))
    return CorpusIndex(scheme, mentions, passages)


def collect(candidates: Iterable[CorpusIndex], scheme: Scheme) -> CorpusIndex:
    """Combine a stream in bounded memory. Waiting until as many mentions are pending as
    are kept makes the total time about linear."""
    parts, pending = [empty_index(scheme)], 0
    for part in candidates:
        parts.append(part)
        pending += len(part)
        if pending > max(len(parts[0]), _MIN_PENDING):
            parts, pending = [combine(parts)], 0
    return combine(parts)
