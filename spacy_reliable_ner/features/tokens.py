"""A batch of Docs as flat arrays. Whitespace tokens are left out, so that no entity
can start or end on one."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from spacy import attrs
from spacy.strings import get_string_id
from spacy.tokens import Doc

from ..errors import InputError
from .splitter import Text, split

MATCH_KEYS = ("exact", "lower", "norm", "lemma")
IOB_MISSING, IOB_INSIDE, IOB_OUTSIDE, IOB_BEGIN = range(4)
_KEY_COLUMNS = {"norm": attrs.NORM, "lemma": attrs.LEMMA}
_COLUMNS = [attrs.ORTH, attrs.SPACY, attrs.IDX, attrs.SENT_START, attrs.ENT_IOB, attrs.ENT_TYPE]
_NOT_LETTERS = re.compile(r"\W+")


@dataclass
class Tokens:
    """Arrays with one value a token, unless noted."""

    words: list[str]  # the distinct spellings
    word_ids: np.ndarray
    doc_of: np.ndarray
    positions: np.ndarray  # counting whitespace tokens too, through the whole batch
    char_starts: np.ndarray  # in the token's own Doc
    char_ends: np.ndarray
    doc_starts: np.ndarray  # (docs + 1,)
    sentence_starts: np.ndarray  # (sentences + 1,)
    unsplit: np.ndarray  # (docs,) the Doc came with no sentences
    doc_offsets: np.ndarray  # (docs + 1,) in `positions`
    entity_columns: np.ndarray  # (all positions, 2) the Docs' ENT_IOB and ENT_TYPE
    match: str
    attribute: np.ndarray | None  # the norm or lemma, if that is the match key
    texts: list[str]  # one a Doc
    given_ids: list[object]  # one a Doc: user_data["id"]

    def __len__(self) -> int:
        return len(self.word_ids)

    @cached_property
    def lower_hashes(self) -> np.ndarray:
        """One a distinct word."""
        return np.array([get_string_id(word.lower()) for word in self.words], dtype=np.uint64)

    @cached_property
    def keys(self) -> np.ndarray:
        """Tokens with the same key are mentions of each other."""
        if self.match == "lower":
            return self.lower_hashes[self.word_ids]
        if self.attribute is None:
            return np.array(list(map(get_string_id, self.words)), dtype=np.uint64)[self.word_ids]
        if not self.has_keys:
            raise InputError(
                f'reliable_ner has match = "{self.match}", but a Doc has no {self.match}s. Run a '
                "lemmatizer before it (in training, list that in annotating_components), "
                'or set match = "lower".'
            )
        return self.attribute

    @property
    def has_keys(self) -> bool:
        if self.attribute is None:
            return True
        return len(np.unique(self.doc_of[self.attribute != 0])) == len(np.unique(self.doc_of))

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """One a Doc. Case, spacing and punctuation do not count, so that an augmented
        or retokenised copy is still the same document."""
        digests = (
            hashlib.blake2b(_NOT_LETTERS.sub("", text).casefold().encode(), digest_size=8).digest()
            for text in self.texts
        )
        return np.frombuffer(b"".join(digests), dtype="<u8")

    def doc_id(self, doc: int) -> str:
        given = self.given_ids[doc]
        return f"{self.fingerprints[doc]:016x}" if given is None else str(given)


def flatten(docs: Sequence[Doc], match: str = "exact") -> Tokens:
    """Flatten one or more Docs. Those with no sentences get the built-in splitter's."""
    columns = [*_COLUMNS, _KEY_COLUMNS[match]] if match in _KEY_COLUMNS else _COLUMNS
    table = np.concatenate([doc.to_array(columns).reshape(-1, len(columns)) for doc in docs])
    doc_offsets = np.cumsum([0, *map(len, docs)])
    hashes, all_ids = np.unique(table[:, 0], return_inverse=True)
    spellings = _spell(docs, hashes.tolist(), all_ids)
    spaces, offsets, marks = table[:, 1:4].astype(np.int64).T

    pieces = np.array([spellings, [word + " " for word in spellings]], dtype=object)
    pieces = pieces[spaces, all_ids].tolist()
    texts = ["".join(pieces[a:b]) for a, b in zip(doc_offsets, doc_offsets[1:], strict=False)]

    visible = np.array([bool(word.strip()) for word in spellings], dtype=bool)
    positions = np.flatnonzero(visible[all_ids])
    words = [word for word, keep in zip(spellings, visible.tolist(), strict=True) if keep]
    word_ids = (np.cumsum(visible) - 1)[all_ids[positions]]
    doc_starts = np.searchsorted(positions, doc_offsets)
    doc_of = np.repeat(np.arange(len(docs)), np.diff(doc_starts))
    char_starts = offsets[positions]
    char_ends = char_starts + np.array(list(map(len, words)), dtype=np.int64)[word_ids]

    def since_last_token(values: np.ndarray) -> np.ndarray:
        return np.diff(np.cumsum(values)[positions], prepend=0)

    starts = since_last_token(marks == 1) > 0
    unsplit = np.array([not doc.has_annotation("SENT_START") or len(doc) == 1 for doc in docs])
    if unsplit[doc_of].any():
        newlines = np.zeros(len(spellings), dtype=np.int64)
        newlines[~visible] = [spellings[i].count("\n") for i in np.flatnonzero(~visible)]
        breaks = since_last_token(newlines[all_ids])
        guessed = split(Text(words, word_ids, doc_of, char_starts, char_ends, breaks))
        starts = np.where(unsplit[doc_of], guessed, starts)
    # No entity may be predicted across whitespace that is blocked, or is an entity itself.
    walled = since_last_token(~visible[all_ids] & (table[:, 4] == IOB_BEGIN)) > 0
    starts |= walled & (table[positions, 4] != IOB_INSIDE)
    return Tokens(
        words=words,
        word_ids=word_ids,
        doc_of=doc_of,
        positions=positions,
        char_starts=char_starts,
        char_ends=char_ends,
        doc_starts=doc_starts,
        sentence_starts=np.union1d(np.flatnonzero(starts), doc_starts),
        unsplit=unsplit,
        doc_offsets=doc_offsets,
        entity_columns=table[:, 4:6],
        match=match,
        attribute=table[positions, 6] if match in _KEY_COLUMNS else None,
        texts=texts,
        given_ids=[doc.user_data.get("id") for doc in docs],
    )


def _spell(docs: Sequence[Doc], hashes: list[int], ids: np.ndarray) -> list[str]:
    strings = docs[0].vocab.strings
    if all(doc.vocab.strings is strings for doc in docs):
        return [strings[key] for key in hashes]
    owner = np.empty(len(hashes), dtype=np.int64)
    owner[ids] = np.repeat(np.arange(len(docs)), list(map(len, docs)))
    return [docs[n].vocab.strings[key] for n, key in zip(owner.tolist(), hashes, strict=True)]
