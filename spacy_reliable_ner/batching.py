"""From a batch's tokens to the network's input."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from .evidence.document import Groups, Support, document_support, group
from .evidence.index import CorpusIndex, look_up
from .evidence.topics import Topics
from .features.chunks import make_chunks
from .features.tokens import Tokens
from .features.windows import Windows, make_windows
from .features.words import Noise, WordFeatures
from .nn.inputs import Batch, Chunk, Mentions, Words
from .options import Options

T = TypeVar("T")


class View(NamedTuple):
    """The words as the network is to see them. Training gives each Doc its own."""

    words: list[str]
    word_ids: np.ndarray  # (tokens,)
    noise: Noise | None = None


class Prepared(NamedTuple):
    batch: Batch
    windows: Windows
    corpus: CorpusIndex | None
    support: dict[str, Support]
    order: dict[str, np.ndarray]  # where each query's weights are among those of all chunks


def by_token_budget(
    items: Iterable[T],
    budget: int,
    max_items: int | None = None,
    size: Callable[[T], int] = len,  # type: ignore[assignment]
) -> Iterator[list[T]]:
    """Batches of at most `budget` tokens; a longer item is a batch of its own."""
    batch: list[T] = []
    total = 0
    for item in items:
        length = max(size(item), 1)
        if batch and total + length > budget:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += length
        if len(batch) == max_items:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def group_tokens(tokens: Tokens, windows: Windows, wanted: np.ndarray) -> Groups:
    chosen = np.flatnonzero(wanted)
    return group(chosen, tokens.keys[chosen], tokens.doc_of[chosen], windows.of_tokens(chosen))


def prepare(
    tokens: Tokens,
    view: View,
    features: WordFeatures,
    *,
    second_phase: bool,
    corpus: tuple[CorpusIndex, torch.Tensor] | None,
    topics: Topics,
    options: Options,
) -> Prepared:
    settings = features.settings
    windows = make_windows(tokens.sentence_starts, settings.max_sentence_length)

    def describe(ids: np.ndarray) -> Words:
        words = [view.words[n] for n in ids.tolist()]
        return features(words, noise=view.noise and view.noise.of(ids))

    chunks = list(make_chunks(view.word_ids, windows, options.token_budget, describe))
    support: dict[str, Support] = {}
    if second_phase and settings.attends:
        wanted = features.needs_evidence(view.words, view.noise)[view.word_ids]
        groups = group_tokens(tokens, windows, wanted)
        if settings.document_mentions:
            in_full = _beside_a_name(view, wanted, tokens.sentence_starts)[groups.mention_tokens]
            support["document"] = document_support(groups, settings.document_mentions, in_full)
        if corpus is not None:
            firsts = groups.mention_tokens[groups.starts[:-1]]
            docs = tokens.doc_of[firsts]
            rows = look_up(
                corpus[0],
                tokens.keys[firsts],
                tokens.fingerprints[docs],
                topics.rank(tokens)[docs],
                limit=settings.corpus_mentions,
                other_topics=options.other_topics,
            )[groups.mention_group[groups.own_mention]]
            found = rows[:, 0] >= 0
            if view.noise is not None:
                # The stored mentions would hand back the vector that name dropout hid.
                found &= ~view.noise.may_lose_vector[view.word_ids[groups.tokens]]
            support["corpus"] = Support(groups.tokens[found], rows[found])
    order = {}
    for level, queries in support.items():
        chunks, order[level] = _attach(chunks, level, queries)
    index, states = corpus or (None, None)
    batch = Batch(chunks, tokens.sentence_starts, torch.from_numpy(tokens.positions), states)
    return Prepared(batch, windows, index, support, order)


def _beside_a_name(view: View, wanted: np.ndarray, sentence_starts: np.ndarray) -> np.ndarray:
    """Whether each token has a capitalised word that needs evidence next to it in its sentence."""
    names = np.array([word[0].isupper() for word in view.words])[view.word_ids] & wanted
    before, after = np.roll(names, 1), np.roll(names, -1)
    before[sentence_starts[:-1]] = after[sentence_starts[1:] - 1] = False
    return before | after


def _attach(chunks: list[Chunk], level: str, support: Support) -> tuple[list[Chunk], np.ndarray]:
    """Give each chunk its queries. One in a margin between two chunks goes to both."""
    order = np.empty(len(support.tokens), dtype=np.int64)
    attached, done = [], 0
    for chunk in chunks:
        low, high = np.searchsorted(support.tokens, [chunk.start, chunk.end])
        if high > low:
            rows = support.rows[low:high]
            arrays = support.tokens[low:high] - chunk.start, np.maximum(rows, 0), rows >= 0
            chunk = chunk._replace(**{level: Mentions(*map(torch.from_numpy, arrays))})  # type: ignore[arg-type]
            order[low:high] = np.arange(done, done + high - low)
            done += high - low
        attached.append(chunk)
    return attached, order
