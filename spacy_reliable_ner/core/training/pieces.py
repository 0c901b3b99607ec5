"""Cutting a long document into pieces that each make one step.

Every sentence goes into one piece. Half of a piece is running text, and the rest are sentences from
anywhere in the document that mention the same rare words, so its document evidence is like that
of the whole, at no extra cost.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from spacy.tokens import Doc, Span, SpanGroup
from spacy.training import Example

from ..decoding.spans import expand
from ..text.annotations import Alignment
from ..text.tokens import Tokens, flatten

LONG_TOKENS, PIECE_TOKENS = 2500, 1000  # A document is best kept whole, while its step is short.
_LONGEST_UNIT = 150  # Text with no sentence boundary is cut about this often, but in no name.
_RARE_UNITS = 8  # A lower-case word links the sentences that it is in, if they are this few.
_WHOLE = "reliable_ner_whole"
_POOL = 500  # pieces that wait to be mixed with later documents
_ATTRIBUTES = ["NORM", "LEMMA", "TAG", "POS", "MORPH", "SENT_START", "ENT_IOB", "ENT_TYPE"]


class Whole:
    """A long example, and its units: the sentences that both of its Docs agree on."""

    def __init__(self, example: Example) -> None:
        self.example = example
        self.counted_by: set[int] = set()  # the trainers that have counted its words
        ours, theirs = flatten([example.predicted]), flatten([example.reference])
        self.fingerprint = int(ours.fingerprints[0])
        self._sides = _Side(example.predicted), _Side(example.reference)

        places = np.flatnonzero(~self._sides[1].inside[theirs.positions])
        mine, _, _ = (alignment := Alignment(ours, theirs)).carry(places, places + 1)
        places, mine = (array[alignment.shares_start(places)] for array in (places, mine))
        chosen = (ours.given | ours.guessed)[mine] & (theirs.given | theirs.unsplit)[places]
        blocks, firsts = np.unique(mine // _LONGEST_UNIT, return_index=True)
        chosen[firsts[~np.isin(blocks, mine[chosen] // _LONGEST_UNIT)]] = True
        chosen &= mine > 0
        for side, tokens, cuts in zip(self._sides, (ours, theirs), (mine, places), strict=True):
            side.bounds = np.concatenate([[0], tokens.positions[cuts[chosen]], [len(side.doc)]])
        self._links = _links(ours, np.searchsorted(mine[chosen], np.arange(len(ours)), "right"))

    def pieces(self, size: int, same: bool = False) -> list[Callable[[], Example]]:
        """A random partition, new or always the `same`. A piece is made when it is called for."""
        rng = random.Random(self.fingerprint) if same else random
        lengths = np.diff(self._sides[0].bounds).tolist()
        target = sum(lengths) / -(-sum(lengths) // size)
        mentions: dict[int, list[int]] = defaultdict(list)
        for unit in rng.sample(range(len(lengths)), len(lengths)):
            for _, word in self._links[unit]:
                mentions[word].append(unit)
        unused, running, pieces = set(range(len(lengths))), iter(range(len(lengths))), []

        def fill(piece: list[int], units: Iterable[int], room: float) -> None:
            room -= sum(lengths[unit] for unit in piece)
            for unit in filter(unused.__contains__, units) if room > 0 else ():
                unused.remove(unit)
                piece.append(unit)
                if (room := room - lengths[unit]) <= 0:
                    break

        def linked(words: list[int]) -> Iterator[int]:
            for word in words:
                while mentions[word] and mentions[word][-1] not in unused:
                    mentions[word].pop()
                yield from mentions[word][-1:]

        while unused:
            fill(piece := [], running, target / 2)  # type: ignore[var-annotated]
            links = sorted({link for unit in piece for link in self._links[unit]})
            rng.shuffle(links)
            names, others = ([word for kind, word in links if kind == n] for n in (True, False))
            fill(piece, linked(names * 3 + others), target)
            fill(piece, running, target)
            pieces.append(partial(self._piece, np.sort(piece)))
        return list(pieces)

    def _piece(self, units: np.ndarray) -> Example:
        piece = Example(*(side.part(units) for side in self._sides))
        piece.reference.user_data[_WHOLE] = self  # `nlp.update` copies all else of an example.
        return piece


class _Side:
    """One of an example's Docs, ready to give any set of its units as a Doc."""

    bounds: np.ndarray  # (units + 1,)

    def __init__(self, doc: Doc) -> None:
        self.doc, self._values = doc, doc.to_array(["ORTH", "SPACY", *_ATTRIBUTES])
        self.inside = self._values[:, -2] == 1  # a span goes on from the token before
        self._extents = {}
        for key, group in doc.spans.items():
            extents = np.array([(span.start, span.end) for span in group], dtype=int).reshape(-1, 2)
            self._extents[key] = starts, ends = extents.T
            short = (starts < ends) & (ends - starts < _LONGEST_UNIT)
            self.inside[expand(starts[short] + 1, ends[short])[1]] = True

    def part(self, units: np.ndarray) -> Doc:
        doc, (_, rows) = self.doc, expand(self.bounds[units], self.bounds[units + 1])
        values = self._values[rows]
        words = [doc.vocab.strings[key] for key in values[:, 0].tolist()]
        spaces = (values[:, 1] > 0) | (np.diff(rows, append=rows[-1] + 1) > 1)
        part = Doc(doc.vocab, words, spaces.tolist()).from_array(
            [*_ATTRIBUTES], values[:, 2:].copy()
        )
        part.user_data = {key: v for key, v in doc.user_data.items() if isinstance(key, str)}
        for key, (starts, ends) in self._extents.items():
            group, (first, stop) = doc.spans[key], np.searchsorted(rows, [starts, ends])
            kept = np.flatnonzero((stop - first == ends - starts) & (first < stop)).tolist()
            spans = [Span(part, first[n], stop[n], group[n].label) for n in kept]
            attrs = {
                name: [value[n] for n in kept] if name in ("scores", "layers") else value
                for name, value in group.attrs.items()
            }
            part.spans[key] = SpanGroup(part, name=key, attrs=attrs, spans=spans)
        return part


def _links(tokens: Tokens, unit_of: np.ndarray) -> dict[int, list[tuple[bool, int]]]:
    """Each unit's words that could be names, as (always capitalised, word). Labels play no part."""
    spellings = set(tokens.words)
    names = np.array([word[0].isupper() and word.lower() not in spellings for word in tokens.words])
    letters = np.array([word[0].isalpha() for word in tokens.words])
    units, words = np.divmod(np.unique(unit_of * len(names) + tokens.word_ids), len(names))
    spread = np.bincount(words)
    linking = ((spread > 1) & (names | letters & (spread <= _RARE_UNITS)))[words]
    links, kinds = defaultdict(list), names.tolist()
    for unit, word in zip(units[linking].tolist(), words[linking].tolist(), strict=True):
        links[unit].append((kinds[word], word))
    return links


def whole_of(example: Example) -> Whole | None:
    """What an example is a piece of."""
    return example.reference.user_data.get(_WHOLE)


def is_long(example: Example, limit: int = LONG_TOKENS) -> bool:
    """Whether the example is to be cut into pieces."""
    long = len(example) > limit and whole_of(example) is None
    return long and len(flatten([example.predicted])) > 0


def in_pieces(
    examples: Iterable[Example], size: int, same: bool = False, *, longer_than: int = LONG_TOKENS
) -> Iterator[Example]:
    """The examples, with those over `longer_than` tokens cut into pieces of about `size`, which
    are spread among the examples that follow. With `same`, every epoch has the same cuts."""
    pool: list[Callable[[], Example]] = []
    for example in examples:
        if is_long(example, max(size, longer_than)):
            pool += Whole(example).pieces(size, same)
        else:
            yield example
        random.shuffle(pool)
        for _ in range(max(len(pool) - _POOL, int(len(pool) / 20 + random.random()))):
            yield pool.pop()()
    while pool:
        yield pool.pop()()
