"""The corpus index: from a match key to a bounded number of mentions in each topic cluster."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...errors import InputError
from ...io.container import read_file, write_file
from ...tokenizing.markup import ENCODED, decode
from ..decoding.spans import expand
from ..words.lexicon import is_guessable

MENTIONS_PER_DOCUMENT = 2

MENTION = np.dtype(
    [
        ("key", "<u8"),
        ("priority", "<u8"),  # a hash of the document and the place in it; lower is kept first
        ("document", "<u8"),  # its fingerprint
        ("cluster", "<i4"),
        ("passage", "<i4"),  # -1 for none; see `without_sentences`
        ("token", "<i4"),  # within the passage
        ("start", "<i4"),  # characters within the passage
        ("end", "<i4"),
    ]
)


class Passage(NamedTuple):
    """A sentence, or one window of an overlong sentence."""

    text: str
    doc_id: str
    offsets: bytes  # little-endian int32 pairs: each token's start and end in the text

    def words(self) -> list[str]:
        """Its tokens, as a reader sees them."""
        offsets, text = iter(np.frombuffer(self.offsets, "<i4").tolist()), self.text
        words = (text[start:end] for start, end in zip(offsets, offsets, strict=True))
        return [word if word.isalnum() else ENCODED.sub(decode, word) for word in words]


class Scheme(NamedTuple):
    """What decides the mentions that an index holds."""

    match: str
    topics: str  # the topic model's fingerprint
    per_cluster: int
    cap: int


@dataclass(frozen=True, repr=False, eq=False)
class CorpusIndex:
    """Mentions from a collection, for `ReliableNER.use_corpus`. Make one with
    `ReliableNER.build_index`. It never changes, and `len` gives its number of mentions.

    Which mentions are kept is decided by a hash, so the result does not depend on the
    order of the documents or on how they were divided among merged indexes.
    """

    scheme: Scheme
    mentions: np.ndarray  # MENTION records, sorted by key and then priority
    passages: list[Passage]
    states: np.ndarray | None = None  # (mentions, width)
    stamp: str = ""  # identifies the weights that encoded the states; "" if they are stale

    @cached_property
    def keys(self) -> np.ndarray:
        """Each mention's key."""
        # A binary search of the strided field would copy it on every lookup.
        return np.ascontiguousarray(self.mentions["key"])

    def __len__(self) -> int:
        return len(self.mentions)

    def __repr__(self) -> str:
        return f"<CorpusIndex of {len(self)} mentions in {len(self.passages)} sentences>"

    def merge(self, other: "CorpusIndex") -> "CorpusIndex":
        """An index of both collections, within the cap."""
        return combine([self, other])

    def to_disk(self, path: str | Path) -> None:
        """Write one file. It contains sentences of the collection."""
        write_file(Path(path), "index", index_to_dict(self))

    @classmethod
    def from_disk(cls, path: str | Path) -> "CorpusIndex":
        """Read what `to_disk` wrote."""
        return index_from_dict(read_file(Path(path), "index"))


def empty_index(scheme: Scheme) -> CorpusIndex:
    """An index with no mentions."""
    return CorpusIndex(scheme, np.zeros(0, dtype=MENTION), [])


def check_scheme(index: CorpusIndex, scheme: Scheme) -> None:
    """Refuse an index that was built with another `match` or topic model."""
    if index.scheme.match != scheme.match:
        raise InputError(
            f'The index was built with match = "{index.scheme.match}", not "{scheme.match}". '
            "Set match back, or build the index again with this pipeline."
        )
    if index.scheme.topics != scheme.topics:
        raise InputError(
            "The index was built by a pipeline with other weights and another topic model, so "
            "its clusters mean nothing here. Build it again with this pipeline's build_index."
        )


def combine(indexes: Sequence[CorpusIndex], cap: int | None = None) -> CorpusIndex:
    """Join indexes, and keep each mention once and the first by priority within the limits.

    The states are kept if the same weights encoded them all. Otherwise the result is encoded
    when it is first used, as far as it has sentences.
    """
    scheme = indexes[0].scheme
    for index in indexes:
        check_scheme(index, scheme)
    if cap is not None:
        scheme = scheme._replace(cap=cap)
    parts = [index for index in indexes if len(index)]
    if not parts:
        return empty_index(scheme)
    mentions = np.concatenate([part.mentions for part in parts])
    firsts = np.cumsum([0] + [len(part.passages) for part in parts[:-1]], dtype=np.int32)
    bare = mentions["passage"] < 0
    mentions["passage"] += np.repeat(firsts, list(map(len, parts))) * ~bare

    keep = np.lexsort((mentions["priority"], mentions["key"]))
    if bare.any():  # A document that comes again with its sentences counts once.
        pairs = mentions["key"] ^ _blinded(mentions)
        keep = keep[~(bare & np.isin(pairs, pairs[~bare], kind="sort"))[keep]]
    keys, priorities = mentions["key"][keep], mentions["priority"][keep]
    new_key = np.append(True, keys[1:] != keys[:-1])
    distinct = new_key | np.append(True, priorities[1:] != priorities[:-1])
    keep, key_numbers = keep[distinct], np.cumsum(new_key)[distinct]
    cells = key_numbers * (mentions["cluster"].max() + 1) + mentions["cluster"][keep]
    by_cell = np.argsort(cells, kind="stable")
    keep = keep[np.sort(by_cell[_places(cells[by_cell]) < scheme.per_cluster])]
    if len(keep) > scheme.cap:
        keep = keep[np.sort(np.argsort(mentions["priority"][keep], kind="stable")[: scheme.cap])]

    mentions = mentions[keep]
    used, mentions["passage"][~bare[keep]] = np.unique(
        mentions["passage"][~bare[keep]], return_inverse=True
    )
    passages = [passage for part in parts for passage in part.passages]
    joined = CorpusIndex(scheme, mentions, [passages[n] for n in used.tolist()])
    stamp = parts[0].stamp if len({part.stamp for part in parts}) == 1 else ""
    if not (stamp or bare.any()):
        return joined
    width = next(part.states.shape[1] for part in parts if part.states is not None)
    states = [np.zeros((len(p), width), "f") if p.states is None else p.states for p in parts]
    return replace(joined, states=np.concatenate(states)[keep], stamp=stamp)


def without_sentences(index: CorpusIndex) -> CorpusIndex:
    """Of an encoded index, the states under their words' hashes, and nothing that shows which
    words stood together. Its mentions keep their order, after those of any other index."""
    if not index.passages:
        return index
    assert index.states is not None
    places = zip(*(index.mentions[n].tolist() for n in ("passage", "start", "end")), strict=True)
    kept = np.array([n < 0 or not is_guessable(index.passages[n].text[a:b]) for n, a, b in places])
    known, bare = index.mentions[kept], np.zeros(kept.sum(), dtype=MENTION)
    bare["key"], bare["cluster"], bare["passage"] = known["key"], known["cluster"], -1
    bare["document"] = _blinded(known)
    bare["priority"] = np.uint64(3 << 62) + _places(known["key"]).astype(np.uint64)
    return replace(index, mentions=bare, passages=[], states=index.states[kept])


def look_up(
    index: CorpusIndex,
    keys: np.ndarray,
    documents: np.ndarray,
    topic_places: np.ndarray,
    *,
    limit: int,
    other_topics: bool,
    skipped: np.ndarray | None = None,
) -> np.ndarray:
    """(queries, limit) mentions of each key from other documents, padded with -1.

    Mentions in the query's own cluster come first, then with `other_topics` those of
    the clusters nearest to its document. topic_places: (queries, topics).
    skipped: for each query, a passage to choose without.
    """
    query, rows = expand(
        np.searchsorted(index.keys, keys), np.searchsorted(index.keys, keys, "right")
    )
    places = topic_places[query, index.mentions["cluster"][rows]]
    sources, passages = index.mentions["document"][rows], index.mentions["passage"][rows]
    own = np.where(passages < 0, _blind(documents, keys)[query], documents[query])
    usable = (sources != own) & (other_topics | (places == 0))
    if skipped is not None:
        usable &= (passages != skipped[query]) | (passages < 0)
    query, rows, places = query[usable], rows[usable], places[usable]
    rows = rows[np.argsort(query * topic_places.shape[1] + places, kind="stable")]
    slots = _places(query)
    found = np.full((len(keys), limit), -1)
    found[query[slots < limit], slots[slots < limit]] = rows[slots < limit]
    return found


def index_to_dict(index: CorpusIndex) -> dict[str, Any]:
    """The index as data that msgpack can write."""
    return {
        "scheme": index.scheme._asdict(),
        "mentions": index.mentions.tobytes(),
        "passages": index.passages,
        "states": index.states,
        "stamp": index.stamp,
    }


def index_from_dict(data: dict[str, Any]) -> CorpusIndex:
    """The inverse of `index_to_dict`."""
    return CorpusIndex(
        Scheme(**data["scheme"]),
        np.frombuffer(data["mentions"], dtype=MENTION),
        [Passage(*passage) for passage in data["passages"]],
        None if data["states"] is None else data["states"].copy(),
        data["stamp"],
    )


def mix(values: np.ndarray) -> np.ndarray:
    """The finaliser of the SplitMix64 generator."""
    values = (values ^ values >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> 27) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> 31


def _blind(documents: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Sixteen bits that let a document pass over its own mention, and differ for each word."""
    return mix(documents ^ mix(keys)) >> 48


def _blinded(mentions: np.ndarray) -> np.ndarray:
    documents = mentions["document"]
    return np.where(mentions["passage"] < 0, documents, _blind(documents, mentions["key"]))


def _places(values: np.ndarray) -> np.ndarray:
    """Each element's place among its equals in a sorted array."""
    return np.arange(len(values)) - np.searchsorted(values, values)
