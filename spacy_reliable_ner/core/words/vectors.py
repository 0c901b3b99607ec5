"""Looking words up in spaCy's vectors, and estimating how often each was seen."""

import zlib
from typing import Any, NamedTuple

import numpy as np
from spacy.vectors import Vectors
from thinc.api import get_array_module
from thinc.backends import get_array_ops

from ...errors import InputError
from ..text.tokens import hash_words
from .quantised import Quantised, quantise

# With no true counts, Zipf's law estimates one: this number over the word's rank.
ZIPF_TOP_COUNT = 2e7
# A pruned table lends a rare word its neighbour's vector, which is trusted ten times less.
BORROWED_DISCOUNT, BORROWED_MAX_COUNT = 10, 99
UNRANKED_COUNT = 99  # for every word of a table whose order says nothing
EARLY_RANK = 10_000  # in a table in order of frequency, most common words come before this
_KEPT = "keys", "rows", "ranks", "borrowed", "fingerprint"  # of a table that is projected


class Found(NamedTuple):
    """What a vector table has for some words."""

    vectors: Any  # (words, width), on the table's device
    counts: np.ndarray  # (words,) occurrences in the vectors' corpus; 0 for no vector
    features: np.ndarray  # (words, 5) see `VectorTable.find`


class Counts(NamedTuple):
    """True counts, by the sorted hashes of the words."""

    keys: np.ndarray
    values: np.ndarray


def search(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each of `wanted` is among the sorted, non-empty `keys`, and whether it is there."""
    places = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return places, keys[places] == wanted


class VectorTable:
    """A read-only view of `vocab.vectors`, with what is known of their corpus.

    If the table is not `ranked` by frequency, all of its words count as equally common.
    """

    def __init__(
        self, vectors: Vectors, true_counts: Counts | None = None, ranked: bool = True
    ) -> None:
        self.vectors, self.true_counts, self.ranked = vectors, true_counts, ranked
        self._accepted = vectors, _state_of(vectors)
        self.width = int(vectors.shape[1]) if vectors.size else 0
        self.floret = vectors.mode == "floret"
        size = len(vectors.key2row)
        keys = np.fromiter(vectors.key2row, dtype=np.uint64, count=size)
        rows = np.fromiter(vectors.key2row.values(), dtype=np.int64, count=size)
        # Most tables keep their keys in order of falling frequency, and a row's first key owns it.
        owners = np.full(vectors.shape[0], size)
        np.minimum.at(owners, rows, np.arange(size))
        order = np.argsort(keys)
        self.keys, self.rows, self.ranks = keys[order], rows[order], (order + 1).astype(np.int32)
        self.borrowed = owners[self.rows] != order
        data = np.ascontiguousarray(get_array_ops(vectors.data).to_numpy(vectors.data), "<f4")
        checksum = zlib.crc32(data.data, zlib.crc32(self.keys.data, zlib.crc32(self.rows.data)))
        self.fingerprint = f"{vectors.shape[0]}x{self.width}:{checksum:08x}" if self.width else ""
        sample = data[:: max(len(data) // 5000, 1)].astype(np.float64)
        self.scale = 1 / (float(np.sqrt(np.mean(sample**2))) or 1) if self.width else 1.0

    def check(self, vectors: Vectors) -> None:
        """Refuse any other vectors. It is quick, and so misses values that are edited in place."""
        if vectors is not self._accepted[0] or _state_of(vectors) != self._accepted[1]:
            check_fingerprint(self.fingerprint, VectorTable(vectors).fingerprint)
            self._accepted = vectors, _state_of(vectors)

    def ranks_early(self, common_words: list[str]) -> bool:
        """Whether the order of the keys looks like one of falling frequency."""
        if self.floret or not common_words:
            return True
        places, known = search(self.keys, hash_words(common_words))
        return not known.any() or bool(np.median(self.ranks[places[known]]) < EARLY_RANK)

    def find(self, words: list[str]) -> Found:
        """Look each word up as written, or else in its commoner other casing.

        The features are how common the word is as written, in lower case and
        capitalised, whether its vector is borrowed, and whether it has any.
        """
        true_counts, ranked = self.true_counts, self.ranked
        forms = words + [word.lower() for word in words] + [word.capitalize() for word in words]
        hashes = hash_words(forms).reshape(3, -1)
        features = np.zeros((len(words), 5), dtype=np.float32)
        if self.floret:
            vectors = self.vectors.get_batch([word[:100] for word in words])
            keys, present = hashes[0], np.ones(len(words), dtype=bool)
            counts = np.full(len(words), UNRANKED_COUNT, dtype=np.float64)
        else:
            order = hashes.argsort(axis=None)  # In order, the searches find the keys in the cache.
            places, known = np.empty(hashes.shape, int), np.empty(hashes.shape, bool)
            places.flat[order], known.flat[order] = search(self.keys, hashes.flat[order])
            ranks = np.where(
                known, self.ranks[places] if ranked else ZIPF_TOP_COUNT / UNRANKED_COUNT, np.inf
            )
            # Headlines put any word in capitals; only short ones are likely to be acronyms.
            shouted = np.array([len(word) > 3 and word.isupper() for word in words])
            choice = np.where(known[0] & ~shouted, 0, ranks.argmin(axis=0)), np.arange(len(words))
            place, present, keys = places[choice], known[choice], hashes[choice]
            borrowed = self.borrowed[place] & present & ranked
            counts = ZIPF_TOP_COUNT / ranks[choice]
            counts[borrowed] = np.minimum(counts[borrowed] / BORROWED_DISCOUNT, BORROWED_MAX_COUNT)
            features[:, :3] = np.log1p(ZIPF_TOP_COUNT / ranks.T) / 5
            features[:, 3] = borrowed
            vectors = self.data_of(self.rows[place])
        if true_counts is not None:
            places, counted = search(true_counts.keys, keys)
            exact = np.where(counted & present, true_counts.values[places], 0)
            counts = np.where(features[:, 3], np.minimum(exact, BORROWED_MAX_COUNT), exact)
        features[:, 4] = present
        vectors = vectors.astype("float32", copy=False)
        vectors *= get_array_module(vectors).asarray(features[:, 4:] * np.float32(self.scale))
        return Found(vectors, counts, features)

    def data_of(self, rows: np.ndarray) -> Any:
        """The vectors in these rows."""
        return self.vectors.data[get_array_module(self.vectors.data).asarray(rows)]


class ProjectedTable(VectorTable):
    """A table as one network reads it. It is saved with that network, and is on the host."""

    floret, scale = False, 1.0

    def __init__(self, true_counts: Counts | None, ranked: bool, **parts: Any) -> None:
        self.true_counts, self.ranked, self._parts = true_counts, ranked, parts
        vars(self).update({name: parts[name] for name in _KEPT})
        self._table = Quantised(parts["values"], parts["units"])
        self.width = self._table.values.shape[1]

    def to_dict(self) -> dict[str, Any]:
        """The arguments that make this table again."""
        return self._parts

    def check(self, vectors: Vectors) -> None:
        """It does not read the pipeline's vectors, so any will do."""

    def data_of(self, rows: np.ndarray) -> np.ndarray:
        """The vectors in these rows."""
        return self._table.rows(rows)


def project(table: VectorTable, weight: np.ndarray) -> ProjectedTable:
    """weight: (the table's width, the new width)."""
    data = get_array_ops(table.vectors.data).to_numpy(table.vectors.data)
    parts = {name: getattr(table, name) for name in _KEPT}
    parts["rows"] = table.rows.astype(np.int32)
    parts |= quantise(data @ (weight * np.float32(table.scale)))._asdict()
    return ProjectedTable(table.true_counts, table.ranked, **parts)


def check_fingerprint(trained: str, present: str) -> None:
    """Refuse vectors that are not those of training."""
    if present != trained:
        raise InputError(
            f"reliable_ner was trained with other word vectors (shape and checksum {trained}) "
            f"than this pipeline has ({present or 'none'}). Give the pipeline the vectors that it "
            "was trained with, or train it again with these."
        )


def _state_of(vectors: Vectors) -> tuple[object, ...]:
    return vectors.shape, len(vectors.key2row), id(vectors.data)
