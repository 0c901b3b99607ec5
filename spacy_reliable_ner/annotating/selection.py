"""Choosing the passages whose annotation would teach a tagger most, in one pass."""

import heapq
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from ..bulk.texts import TextRecord
from ..core.pipeline.component import ReliableNER
from ..core.pipeline.extensions import JSON_KEYS
from ..core.pipeline.hub_tagger import HubTagger
from ..core.pipeline.lookup import until
from ..core.pipeline.predictions import by_doc
from ..errors import InputError
from .excerpts import cut, unlabelled
from .known_text import KnownText, words_of

# A document of up to WHOLE tokens is one passage. A longer one is cut between sentences, into
# passages of at least SHORTEST tokens, and within a sentence after LONGEST.
SHORTEST, WHOLE, LONGEST = 8, 50, 120
OVERHEAD = 10  # what it costs to turn to another passage, in tokens
REPEAT_WORTH = 0.3  # multiplies a word's worth for each picked passage that has it
_LEAST_DOUBT, _BUCKETS = 0.02, 2**20
_SHORTLIST, _CHUNK_CHARACTERS = 5, 100_000


class _Passage(NamedTuple):
    """A passage as plain data, which outlives the memory zone of its Doc."""

    source: str
    offset: int
    text: str
    words: list[str]
    spaces: list[bool]
    spans: list[tuple[int, int, str, float | None]]
    doubts: dict[int, float]  # the entropy of each doubtful word's tag, by its bucket


def select(
    nlp: Language,
    texts: Iterable[str | Doc | TextRecord],
    n: int = 200,
    *,
    exclude: Iterable[Doc] = (),
) -> list[Doc]:
    """The `n` passages most worth annotating, the best first, each with its predictions.

    `user_data` has the `source` document's id, or else its number from 1, the passage's character
    `offset` in it, and an `id` made of both. No passage has a sentence of `exclude`.
    """
    if n < 1:
        raise InputError(f"n is {n}. Ask for 1 passage or more.")
    ner = find_tagger(nlp)
    known, totals = KnownText(exclude), np.zeros(_BUCKETS)
    shortlist: dict[tuple[str, ...], _Passage] = {}
    for chunk in _chunks(texts):
        with nlp.memory_zone():
            docs = until(nlp, ner.name, [_make_doc(nlp, *each) for each in chunk])
            for passage in (p for batch in ner.batches(docs) for p in _passages(ner, batch, known)):
                if (key := words_of(passage.text)) not in shortlist:
                    shortlist[key] = passage
                    totals[list(passage.doubts)] += list(passage.doubts.values())
        if len(shortlist) > 4 * _SHORTLIST * n:
            shortlist = {
                words_of(p.text): p for p in _choose([*shortlist.values()], _SHORTLIST * n, totals)
            }
    return [_as_doc(nlp, ner, each) for each in _choose([*shortlist.values()], n, totals)]


def find_tagger(nlp: Language) -> ReliableNER | HubTagger:
    """The pipeline's first component that can say how sure it is of each token."""
    for _, pipe in nlp.pipeline:
        if isinstance(pipe, ReliableNER | HubTagger):
            return pipe
    raise InputError(
        "The pipeline has no reliable_ner component. Give one that has, or a Hugging Face token "
        "classifier such as dslim/bert-base-NER."
    )


def passage_spans(doc: Doc, starts: list[int]) -> list[Span]:
    """Divide a Doc into passages, each of which begins at one of the tokens `starts`."""
    return [doc[:]] if len(doc) <= WHOLE else cut(doc, starts, SHORTEST)


def _choose(passages: list[_Passage], n: int, totals: np.ndarray) -> list[_Passage]:
    """Pick greedily, by uncertainty per token. Often uncertain words count for more.

    A passage's worth only falls as others are picked, so only the heap's top is computed again.
    """
    asked: Counter[int] = Counter()
    gains = [
        {word: doubt * (1 + np.log1p(totals[word])) for word, doubt in each.doubts.items()}
        for each in passages
    ]

    def entry(number: int) -> tuple[float, int]:
        gain = sum(value * REPEAT_WORTH ** asked[word] for word, value in gains[number].items())
        return -gain / (len(passages[number].words) + OVERHEAD), number

    heap, chosen = sorted(map(entry, range(len(passages)))), list[_Passage]()
    while heap and len(chosen) < n:
        fresh = entry(heapq.heappop(heap)[1])
        if heap and fresh > heap[0]:
            heapq.heappush(heap, fresh)
        else:
            chosen.append(passages[fresh[1]])
            asked.update(chosen[-1].doubts.keys())
    return chosen


def _passages(
    ner: ReliableNER | HubTagger, docs: list[Doc], known: KnownText
) -> Iterator[_Passage]:
    """The passages that are not excluded. Uncertainty is per tag, so a near miss counts."""
    if (scored := ner.run(docs)) is None:
        return
    tokens = scored.tokens
    marginals = scored.lattice().marginals()
    doubts = -(marginals * np.log(np.maximum(marginals, 1e-12))).sum(axis=(0, 2))
    buckets = tokens.lower_hashes[tokens.word_ids] % _BUCKETS
    places = tokens.positions - tokens.doc_offsets[tokens.doc_of]
    opens = tokens.given | tokens.guessed
    for number, found in enumerate(by_doc(docs, tokens, scored.best(), ner.label_data)):
        doc, text = docs[number], tokens.texts[number]
        own = np.arange(*tokens.doc_starts[number : number + 2])
        scored_spans = [*found, *((preset, None) for preset in doc.ents)]
        spans = sorted(((s.start, s.end, s.label_, p) for s, p in scored_spans), key=itemgetter(0))
        inside = {i for start, end, *_ in spans for i in range(start + 1, end)}
        sentences = [*places[own[opens[own]]].tolist(), len(doc)]
        starts = (i for a, b in pairwise(sentences) for i in range(a, b, LONGEST))
        runs = passage_spans(doc, [i for i in starts if i not in inside])
        for rows in np.split(own, np.searchsorted(places[own], [run.start for run in runs[1:]])):
            if not len(rows):
                continue
            edges = tokens.char_starts[[rows[0], *rows[1:][opens[rows[1:]]]]].tolist()
            edges.append(tokens.char_ends[rows[-1]])
            if known.overlaps([words_of(text[a:b]) for a, b in pairwise(edges)]):
                continue
            start, end = int(places[rows[0]]), int(places[rows[-1]]) + 1
            low, high = (bisect_left(spans, i, key=itemgetter(0)) for i in (start, end))
            rows = rows[doubts[rows] > _LEAST_DOUBT]
            rows = rows[np.argsort(doubts[rows])]  # A word keeps its greatest doubt.
            yield _Passage(
                source=doc.user_data["id"],
                offset=edges[0],
                text=text[edges[0] : edges[-1]],
                words=[token.text for token in doc[start:end]],
                spaces=[*(bool(token.whitespace_) for token in doc[start : end - 1]), False],
                spans=[(a - start, min(b, end) - start, n, p) for a, b, n, p in spans[low:high]],
                doubts=dict(zip(buckets[rows].tolist(), doubts[rows].tolist(), strict=True)),
            )


def _chunks(
    texts: Iterable[str | Doc | TextRecord],
) -> Iterator[list[tuple[int, str | Doc | TextRecord]]]:
    chunk, size = [], 0
    for number, text in enumerate([texts] if isinstance(texts, str | Doc) else texts, 1):
        chunk.append((number, text))
        size += 1 + len(text if isinstance(text, str) else text.text)
        if size >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    yield chunk


def _make_doc(nlp: Language, number: int, text: str | Doc | TextRecord) -> Doc:
    if isinstance(text, Doc):
        doc, name = unlabelled(nlp.vocab, text), text.user_data.get("id", number)
    else:
        record = TextRecord(str(number), {"text": text}) if isinstance(text, str) else text
        try:
            doc, name = record.make_doc(nlp), record.id
        except ValueError as error:
            raise InputError(f"{record.location}: {error}.") from error
    doc.user_data["id"] = str(name)
    return doc


def _as_doc(nlp: Language, ner: ReliableNER | HubTagger, passage: _Passage) -> Doc:
    source, offset = passage.source, passage.offset
    doc = Doc(nlp.vocab, passage.words, passage.spaces)
    doc.user_data.update(id=f"{source}@{offset}", source=source, offset=offset)
    spans = [Span(doc, *each[:3]) for each in passage.spans]
    doc.set_ents(filter_spans(spans))
    if ner.spans_key is not None:
        doc.spans[ner.spans_key] = spans
    doc._.ner_confidence = [
        dict(zip(JSON_KEYS, (s.start_char, s.end_char, s.label_, p, ner.name), strict=True))
        for s, (*_, p) in zip(spans, passage.spans, strict=True)
        if p is not None
    ]
    return doc
