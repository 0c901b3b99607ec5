"""From a batch's tokens and their evidence to the torch network's input."""

from typing import NamedTuple

import numpy as np
import torch
from thinc.api import xp2torch
from torch import Tensor

from ..decoding.spans import Spans
from ..evidence.document import Support
from ..evidence.store import EvidenceStore
from ..evidence.support import NOTHING_WITHHELD, Withheld, find_support
from ..nn.inputs import Batch, Chunk, Mentions, to_device
from ..nn.tagger import Tagger
from ..text.marks import mark_codes
from ..text.tokens import Tokens
from ..text.windows import make_windows
from ..words.inputs import Words
from ..words.resources import WordFacts, WordResources
from .chunks import make_chunks


class View(NamedTuple):
    """The tokens as the network is to see them. Training gives each Doc its own words."""

    word_ids: np.ndarray  # (tokens,)
    facts: WordFacts
    gaps: np.ndarray  # (tokens,)
    terms: Spans
    no_corpus: np.ndarray | None = None  # (words,) those that get no corpus evidence


class Prepared(NamedTuple):
    """The network's input, with the mentions that its tokens attend to."""

    batch: Batch
    support: dict[str, Support]
    order: dict[str, np.ndarray]  # where each query's weights are among those of all chunks


def prepare(
    tokens: Tokens,
    view: View,
    network: Tagger,
    words: WordResources,
    store: EvidenceStore,
    tok2vec: Tensor | None = None,
    withheld: Withheld = NOTHING_WITHHELD,
) -> Prepared:
    """Cut a batch into chunks, and find its tokens' other mentions.

    tok2vec: a row for every token of the Docs, whitespace too.
    """
    shape, facts = network.shape, view.facts
    windows = make_windows(tokens.sentence_starts, network.settings.max_sentence_length)
    codes = mark_codes(tokens, view.gaps, facts.words, view.word_ids, view.terms, shape)
    made = list(make_chunks(view.word_ids, codes, windows, shape, store.token_budget))
    chunks = [chunk for chunk, _ in made]

    support, order, states = {}, {}, None
    if network.second_phase and network.settings.attends:
        wanted, capitalised = words.kinds(facts)[view.word_ids].T
        support = find_support(tokens, windows, store, wanted, capitalised, withheld)
    if "document" in support:
        chunks, order["document"] = _attach(chunks, "document", support["document"])
    if (queries := support.get("corpus")) is not None:
        if view.no_corpus is not None:
            support["corpus"] = queries = queries.take(
                ~view.no_corpus[view.word_ids[queries.tokens]]
            )
        used = np.unique(queries.rows[queries.rows >= 0])
        local = np.where(queries.rows >= 0, np.searchsorted(used, queries.rows), -1)
        chunks, order["corpus"] = _attach(chunks, "corpus", queries._replace(rows=local))
        states = torch.from_numpy(store.states(used))
    features = (as_tensors(words.features(facts.of(ids))) for _, ids in made)
    if tok2vec is not None:
        tok2vec = tok2vec.index_select(0, to_device(tokens.positions, tok2vec.device))
    return Prepared(Batch(chunks, features, states, tok2vec), support, order)


def as_tensors(words: Words) -> Words:
    """The same features for the torch modules. The vectors may already be on a GPU."""
    return Words(*(each if each is None else xp2torch(each) for each in words))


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
