"""A batch of Docs as flat arrays. Whitespace and markup are left out, so that no entity
can start or end on them."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, compress, pairwise
from typing import TypeVar

import numpy as np
from spacy import attrs
from spacy.strings import get_string_id
from spacy.tokens import Doc

from ...errors import InputError
from ...tokenizing.markup import as_shown
from ..decoding.neighbours import changes, preceding
from ..decoding.tags import GUESSED, HARD, LINE, WITHIN
from .splitter import Text, after_short_line, row_starts, split

T = TypeVar("T", bound=Sized)

IOB_MISSING, IOB_INSIDE, IOB_OUTSIDE, IOB_BEGIN = range(4)
_KEY_COLUMNS = {"norm": attrs.NORM, "lemma": attrs.LEMMA}
_COLUMNS = [attrs.ORTH, attrs.SPACY, attrs.IDX, attrs.SENT_START, attrs.ENT_IOB, attrs.ENT_TYPE]
_NOT_LETTERS = re.compile(r"\W+")


@dataclass(frozen=True)
class Tokens:
    """Arrays with one value a token, unless noted."""

    words: list[str]  # the distinct spellings
    word_ids: np.ndarray
    doc_of: np.ndarray
    positions: np.ndarray  # counting whitespace tokens too, through the whole batch
    char_starts: np.ndarray  # in the token's own Doc
    char_ends: np.ndarray
    doc_starts: np.ndarray  # (docs + 1,)
    newlines: np.ndarray  # between the token and the one before it in its Doc
    given: np.ndarray  # a boundary that no name may cross lies before it
    guessed: np.ndarray  # the splitter starts a sentence with it
    unsplit: np.ndarray  # (docs,) the Doc came with no sentences
    doc_offsets: np.ndarray  # (docs + 1,) in `positions`
    entity_columns: np.ndarray  # (all positions, 2) the Docs' ENT_IOB and ENT_TYPE
    match: str
    attribute: np.ndarray | None  # the norm or lemma, if that is the match key
    texts: list[str]  # one a Doc
    given_ids: list[object]  # one a Doc: user_data["id"]
    parts_of: dict[int, int] = field(default_factory=dict)  # by Doc, its whole's fingerprint

    def __len__(self) -> int:
        return len(self.word_ids)

    @cached_property
    def sentence_starts(self) -> np.ndarray:
        """(sentences + 1,)"""
        return np.concatenate([self.given | self.guessed, [True]]).nonzero()[0]

    @cached_property
    def text(self) -> Text:
        """What the sentence splitter reads."""
        places = self.doc_of, self.char_starts, self.char_ends
        return Text(self.words, self.word_ids, *places, self.newlines)

    def gaps(self, *, joining: bool) -> np.ndarray:
        """What lies before each token, for the lattice. Unless `joining`, guesses are hard."""
        if not joining:
            return np.where(self.given | self.guessed, HARD, WITHIN)
        gaps = np.where(self.guessed, GUESSED, WITHIN)
        if self.newlines.any():
            gaps[after_short_line(self.text, lists=True)] = LINE
        gaps[self.given] = HARD
        return gaps

    @cached_property
    def lower_hashes(self) -> np.ndarray:
        """One a distinct word."""
        return hash_words(map(str.lower, self.words))

    @cached_property
    def keys(self) -> np.ndarray:
        """Tokens with the same key are mentions of each other."""
        if self.match == "lower":
            return self.lower_hashes[self.word_ids]
        if self.attribute is None:
            return hash_words(self.words)[self.word_ids]
        if not self.has_keys:
            raise InputError(
                f'reliable_ner has match = "{self.match}", but a Doc has no {self.match}s. Run a '
                "lemmatizer before it (in training, list that in annotating_components), "
                'or set match = "lower".'
            )
        return self.attribute

    @property
    def has_keys(self) -> bool:
        """Whether every Doc has the attribute that mentions are matched by."""
        if self.attribute is None:
            return True
        return len(np.unique(self.doc_of[self.attribute != 0])) == len(np.unique(self.doc_of))

    @cached_property
    def fingerprints(self) -> np.ndarray:
        """One a Doc. Case, spacing and punctuation do not count, so that an augmented
        or retokenised copy is still the same document."""
        bare = [word if word.isalnum() else _NOT_LETTERS.sub("", word) for word in self.words]
        letters = np.array(bare, dtype=object)[self.word_ids].tolist()
        texts = ("".join(letters[start:end]) for start, end in pairwise(self.doc_starts.tolist()))
        digests = (hashlib.blake2b(t.casefold().encode(), digest_size=8).digest() for t in texts)
        fingerprints = np.frombuffer(bytearray().join(digests), dtype="<u8")
        for doc, whole in self.parts_of.items():
            fingerprints[doc] = whole
        return fingerprints

    @cached_property
    def doc_ids(self) -> list[str]:
        """Each Doc's `user_data["id"]`, or else its fingerprint."""
        ids = enumerate(self.given_ids)
        return [f"{self.fingerprints[n]:016x}" if own is None else str(own) for n, own in ids]


def hash_words(words: Iterable[str]) -> np.ndarray:
    """The keys that spaCy's vocabulary and vectors have for these words."""
    return np.fromiter(map(get_string_id, words), dtype=np.uint64)


def flatten(docs: Sequence[Doc], match: str = "exact") -> Tokens:
    """Flatten one or more Docs. Those with no sentences get the built-in splitter's."""
    columns = [*_COLUMNS, _KEY_COLUMNS[match]] if match in _KEY_COLUMNS else _COLUMNS
    table = np.concatenate([doc.to_array(columns).reshape(-1, len(columns)) for doc in docs])
    bounds = [0, *accumulate(map(len, docs))]
    hashes = np.sort(table[:, 0])
    ids = (hashes := hashes[changes(hashes)]).searchsorted(table[:, 0])
    words = _spell(docs, hashes.tolist(), ids)
    spaces, starts, marks = table[:, 1:4].astype(np.int64).T

    pieces = np.array(words + [word + " " for word in words], dtype=object)
    pieces = pieces[ids + len(words) * spaces].tolist()
    texts = ["".join(pieces[start:end]) for start, end in pairwise(bounds)]
    ends = starts + np.array([*map(len, words)], dtype=np.int64)[ids]
    words, ids = as_shown(words, ids, starts, ends, texts, bounds)

    doc_offsets = np.array(bounds)
    unsplit = np.array([not doc.has_annotation("SENT_START") or len(doc) == 1 for doc in docs])
    doc_of = np.arange(len(docs)).repeat(doc_offsets[1:] - doc_offsets[:-1])
    text = Text(words, ids, doc_of, starts, ends, np.zeros(len(ids), dtype=np.int64))
    positions, given = np.arange(len(ids)), (marks == 1) & ~unsplit[doc_of]
    if any(map(str.isspace, words)):
        text, positions, given = _without_whitespace(text, given, table[:, 4])
    return Tokens(
        *text[:3],
        positions=positions,
        char_starts=text.char_starts,
        char_ends=text.char_ends,
        doc_starts=positions.searchsorted(doc_offsets),
        newlines=text.newlines,
        given=given | changes(text.doc_of),
        guessed=split(text, unsplit),
        unsplit=unsplit,
        doc_offsets=doc_offsets,
        entity_columns=table[:, 4:6].copy(),
        match=match,
        attribute=table[positions, 6] if match in _KEY_COLUMNS else None,
        texts=texts,
        given_ids=[doc.user_data.get("id") for doc in docs],
    )


def _without_whitespace(
    text: Text, given: np.ndarray, iob: np.ndarray
) -> tuple[Text, np.ndarray, np.ndarray]:
    """The other tokens, with the line breaks before each; their positions; and whether a boundary
    that no name may cross lies before each."""
    visible = np.array([not word.isspace() for word in text.words])
    (positions,) = visible[text.word_ids].nonzero()
    inner = ~changes(text.doc_of[positions])

    def since_last_token(values: np.ndarray) -> np.ndarray:
        totals = values.cumsum()[positions]
        return (totals - preceding(totals)) * inner

    def count(character: str) -> np.ndarray:
        counts = np.zeros(len(visible), dtype=np.int64)
        counts[~visible] = [word.count(character) for word in text.words if word.isspace()]
        return since_last_token(counts[text.word_ids])

    # No entity may be predicted across whitespace that is blocked, or is an entity itself.
    walled = since_last_token(~visible[text.word_ids] & (iob == IOB_BEGIN)) > 0
    given = (since_last_token(given) > 0) | walled & (iob[positions] != IOB_INSIDE)
    # Nor may one run across a table's cells.
    newlines = count("\n")
    tabs = (count("\t") > 0) & (newlines == 0)
    words = list(compress(text.words, visible.tolist()))
    ids = (visible.cumsum() - 1)[text.word_ids[positions]]
    shown = Text(words, ids, *(column[positions] for column in text[2:5]), newlines)  # type: ignore[call-arg]
    return shown, positions, given | tabs | row_starts(shown, tabs)


def _spell(docs: Sequence[Doc], hashes: list[int], ids: np.ndarray) -> list[str]:
    strings = docs[0].vocab.strings
    if all(doc.vocab.strings is strings for doc in docs):
        return [strings[key] for key in hashes]
    owner = np.empty(len(hashes), dtype=np.int64)
    owner[ids] = np.repeat(np.arange(len(docs)), list(map(len, docs)))
    return [docs[n].vocab.strings[key] for n, key in zip(owner.tolist(), hashes, strict=True)]


def by_token_budget(
    items: Iterable[T], budget: int, max_items: int | None = None
) -> Iterator[list[T]]:
    """Batches of at most `budget` tokens; a longer item is a batch of its own."""
    batch: list[T] = []
    total = 0
    for item in items:
        length = max(len(item), 1)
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


def only_docs(docs: Iterable[Doc]) -> Iterator[Doc]:
    """The same stream, with an error for anything that is not a Doc."""
    for doc in docs:
        if not isinstance(doc, Doc):
            raise InputError(
                f"A collection is made of Docs, not of {type(doc).__name__}. For texts, pass "
                "map(nlp.make_doc, texts)."
            )
        yield doc
