"""How often, and with which tags, each word occurs in the training data. Words are hashes."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress, count
from typing import Any

import numpy as np
from spacy.strings import hash_string  # type: ignore[attr-defined]

from ..decoding.constraints import UNKNOWN
from ..text.tokens import Tokens

# A word is common if training has it this often, and rarely in a name.
COMMON_COUNT, COMMON_NAME_SHARE = 10, 0.05
# Counting stops here, so that an endless training stream cannot exhaust memory.
MAX_FORMS, MAX_ENTRIES = 1_000_000, 20_000_000
YEAR_DIGITS, NEVER = 4, 1 << 30


def lower_form(word: str) -> str:
    """The form under which all the casings of a word are counted together."""
    return " " + word.lower()


def is_guessable(word: str) -> bool:
    """Whether it may be a number or an address, whose hash can be reversed by trying them all."""
    return not word.isalpha() and ("@" in word or any(map(str.isdigit, word)))


def is_personal(word: str) -> bool:
    """Whether it may be an address, or a number with more digits than a year or B-52 has."""
    return "@" in word or sum(map(str.isdigit, word)) > YEAR_DIGITS


def least_count(word: str) -> int:
    """How often training must have a word before even its hash is kept. A signature repeats its
    telephone number and address, so those are never common enough."""
    if not is_guessable(word) or word.strip() == "@":
        return 0
    return NEVER if is_personal(word) else COMMON_COUNT


class Lexicon:
    """Tag counts by form. Row 0 stands for every unknown form, and stays zero.

    Each training document's own share is kept, so that it can be left out when the
    document is trained on, and replaced if the document comes back relabelled.
    """

    def __init__(self, tags: int) -> None:
        self.rows: dict[int, int] = {}  # by the form's hash
        self.counts = np.zeros((1, tags), dtype=np.int32)
        self.table_rows = np.zeros(1, dtype=np.int32)  # each form's row in the trained table
        self.least = np.zeros(1, dtype=np.int32)  # each form's `least_count`
        self.discreet = True  # whether a form below that count is unknown, as once it is saved
        self.taught_common: frozenset[int] = frozenset()  # see `note_common`
        self.shares: dict[int, np.ndarray | None] = {}  # by fingerprint: (row, tag, count) rows
        self.entries = 0

    def find(self, forms: list[str]) -> np.ndarray:
        """Each form's row, or 0 if it is unknown."""
        rows = self._rows_of(forms)
        if self.discreet and len(doubtful := self.least[rows].nonzero()[0]):
            own = rows[doubtful]
            rows[doubtful] *= self.counts[own].sum(axis=1) >= self.least[own]
        return rows

    def find_both(self, words: list[str]) -> np.ndarray:
        """(words, 2): the rows of each word as it is written, and in any case."""
        return self.find(_both(words)).reshape(2, -1).T

    def copy(self) -> "Lexicon":
        """A copy that further counting does not change."""
        other = Lexicon(0)
        vars(other).update({name: copy.copy(value) for name, value in vars(self).items()})
        return other

    def add_tags(self, tags: int) -> None:
        """Widen the counts to this many tags."""
        self.counts = np.pad(self.counts, ((0, 0), (0, tags - self.counts.shape[1])))

    def observe(self, tokens: Tokens, tags: np.ndarray) -> bool:
        """Count a batch of training documents, each only once however often it comes.

        Returns whether any was new.
        """
        before = len(self.shares)
        self._add(_both(tokens.words))
        shares = self.shares_of(tokens, tags)
        for fingerprint, share in zip(tokens.fingerprints.tolist(), shares, strict=True):
            if not len(share):  # An unlabelled copy must not wipe out a labelled one.
                continue
            rows, columns, counts = share.T
            if fingerprint in self.shares:
                old = self.shares[fingerprint]
                if old is None:  # It was counted, but its share was not saved: assume the same.
                    self.counts[rows, columns] -= np.minimum(counts, self.counts[rows, columns])
                elif _same_labels(old, share):  # Perhaps an augmenter changed its spelling.
                    continue
                else:
                    self.counts[old[:, 0], old[:, 1]] -= old[:, 2]
            elif self.entries >= MAX_ENTRIES:
                continue
            else:
                self.entries += len(share)
            self.counts[rows, columns] += counts
            self.shares[fingerprint] = share
        return len(self.shares) > before

    def note_common(self, guesses: Iterable[tuple[Tokens, np.ndarray, np.ndarray]]) -> None:
        """Mark the words that are common in a teacher's text: in batches, with whether each token
        is the teacher's and whether it is in a name. A student that is told more of them, by label
        counts or an embedding, learns its text by heart."""
        counts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2, dtype=int))
        for tokens, taught, named in guesses:
            own = np.bincount(
                (2 * tokens.word_ids + named)[taught], minlength=2 * len(tokens.words)
            )
            for word, pair in zip(tokens.words, own.reshape(-1, 2), strict=True):
                counts[word] += pair
        common = is_common(np.array(list(counts.values())).reshape(-1, 2))
        self.taught_common = frozenset(
            hash_string(word) for word in compress(counts, common) if least_count(word) < NEVER
        )

    def common(self, words: list[str], counts: np.ndarray) -> np.ndarray:
        """Which words are common by these (words, tags) counts, or in a teacher's text."""
        if not self.taught_common:
            return is_common(counts)
        taught = [hash_string(word) in self.taught_common for word in words]
        return is_common(counts) | np.array(taught, dtype=bool)

    def shares_of(self, tokens: Tokens, tags: np.ndarray) -> Iterator[np.ndarray]:
        """What each Doc adds to the counts, as (row, tag, count) rows."""
        rows, width = self._rows_of(_both(tokens.words)).reshape(2, -1).T, self.counts.shape[1]
        for start, end in zip(tokens.doc_starts, tokens.doc_starts[1:], strict=False):
            known = start + np.flatnonzero(tags[start:end] != UNKNOWN)
            cells = rows[tokens.word_ids[known]] * width + tags[known, None]
            cells, counts = np.unique(cells[cells >= width], return_counts=True)
            yield np.c_[cells // width, cells % width, counts].astype(np.int32)

    def counts_without(self, rows: np.ndarray, share: np.ndarray) -> np.ndarray:
        """The tag counts of `rows`, less one document's share."""
        forms, inverse = np.unique(rows, return_inverse=True)
        counts, own = self.counts[forms], share[np.isin(share[:, 0], forms, kind="table")]
        counts[np.searchsorted(forms, own[:, 0]), own[:, 1]] -= own[:, 2]
        return np.maximum(counts, 0)[inverse]

    def allot_table_rows(self, forms: Iterable[str], limit: int, min_count: int) -> None:
        """Give free rows of the trained table to these forms, commonest first."""
        rows, used = self.find(sorted(set(forms))), int(self.table_rows.max())
        totals = self.counts[rows].sum(axis=1)
        wanting = np.flatnonzero((totals >= min_count) & (self.table_rows[rows] == 0))
        chosen = wanting[np.argsort(-totals[wanting], kind="stable")][: max(limit - used, 0)]
        self.table_rows[rows[chosen]] = used + 1 + np.arange(len(chosen))

    def commonest(self, words: list[str], limit: int) -> list[str]:
        """Up to `limit` of the words, of those that are common."""
        counts = self.counts[self.find(words)]
        order = np.argsort(-counts.sum(axis=1), kind="stable")
        common = [words[n] for n in order[is_common(counts)[order]][:limit]]
        return common or [word for word in words if hash_string(word) in self.taught_common]

    def to_dict(self, *, whole: bool) -> dict[str, Any]:
        """Unless `whole`, without each document's words, and the forms that are too rare."""
        keys = np.array(sorted(self.rows), dtype=np.uint64)  # not in the order of the text
        order = np.array([self.rows[key] for key in keys.tolist()], dtype=np.int64)
        if not whole:
            kept = self.counts[order].sum(axis=1) >= np.maximum(self.least[order], 1)
            keys, order = keys[kept], order[kept]
        order = np.append(0, order)
        renumbered = np.argsort(order).astype(np.int32)
        shares: list[np.ndarray | None] = []
        for fingerprint in sorted(self.shares):
            share = self.shares[fingerprint] if whole else None
            shares.append(share if share is None else np.c_[renumbered[share[:, 0]], share[:, 1:]])
        rows, tags = np.nonzero(counts := self.counts[order])
        return {
            "keys": keys,
            "tags": counts.shape[1],
            "counts": np.stack([rows, tags, counts[rows, tags]], axis=1).astype(np.int32),
            "table_rows": self.table_rows[order],
            "least": self.least[order],
            "discreet": self.discreet or not whole,
            "taught_common": sorted(self.taught_common),
            "fingerprints": sorted(self.shares),
            "shares": shares,
            "entries": self.entries,
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Lexicon":
        """The inverse of `to_dict`."""
        lexicon = cls(data["tags"])
        lexicon.rows = {key: row for row, key in enumerate(data["keys"].tolist(), 1)}
        lexicon.counts = np.zeros((len(lexicon.rows) + 1, data["tags"]), dtype=np.int32)
        rows, tags, counts = data["counts"].T
        lexicon.counts[rows, tags] = counts
        lexicon.table_rows, lexicon.least = data["table_rows"].copy(), data["least"].copy()
        lexicon.discreet, lexicon.entries = data["discreet"], data["entries"]
        lexicon.taught_common = frozenset(data["taught_common"])
        lexicon.shares = dict(zip(data["fingerprints"], data["shares"], strict=True))
        return lexicon

    def _rows_of(self, forms: list[str]) -> np.ndarray:
        get = self.rows.get
        return np.array([get(hash_string(form), 0) for form in forms], dtype=np.int64)

    def _add(self, forms: list[str]) -> None:
        new = {key: form for form in forms if (key := hash_string(form)) not in self.rows}
        added, first = list(new)[: MAX_FORMS - len(self.rows)], len(self.rows) + 1
        self.rows.update(zip(added, count(first)))
        if len(self.rows) >= len(self.counts):
            room = len(self.rows) * 5 // 4 + 1 - len(self.counts)
            self.counts = np.pad(self.counts, ((0, room), (0, 0)))
            self.table_rows = np.pad(self.table_rows, (0, room))
            self.least = np.pad(self.least, (0, room))
        self.least[first : first + len(added)] = [least_count(new[key]) for key in added]


def _both(words: list[str]) -> list[str]:
    return [*words, *map(lower_form, words)]


def _same_labels(share: np.ndarray, other: np.ndarray) -> bool:
    """Whether two shares have as many tokens of each tag inside names."""
    first, second = [np.bincount(each[:, 1], each[:, 2])[1:] for each in (share, other)]
    return np.array_equal(first, second)


def is_common(counts: np.ndarray) -> np.ndarray:
    """Which of (words, tags) counts belong to words that need no evidence."""
    totals = counts.sum(axis=1)
    return (totals >= COMMON_COUNT) & (totals - counts[:, 0] < COMMON_NAME_SHARE * totals)
