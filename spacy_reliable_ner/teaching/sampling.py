"""Choosing the passages to label from a text of any size, in one pass and bounded memory."""

import hashlib
import heapq
from collections.abc import Iterable, Iterator

from tqdm import tqdm

from ..io.text import cut_text

MAX_WORDS, PASSAGE_CHARACTERS = 500_000, 10_000


def passages(text: str) -> Iterator[str]:
    """A document, or the parts of a long one, without the whitespace around them."""
    return filter(None, (part.strip() for _, part in cut_text(text, PASSAGE_CHARACTERS)))


def count_words(text: str) -> int:
    """Without tokenising. Text with few spaces, such as Chinese, counts by its length."""
    return max(len(text.split()), len(text) // 10)


def sample(texts: Iterable[str], max_words: int, labelled: Iterable[str]) -> list[str]:
    """Distinct passages at random, just enough to reach `max_words`, and none of `labelled`.

    They are those with the highest digests, in that order. So the input's order does not matter,
    and a larger sample begins with the smaller one, whose labels are stored already.
    """
    seen = {_digest(passage) for text in labelled for passage in passages(text)}
    heap: list[tuple[bytes, int, str]] = []
    words = 0
    for text in tqdm(texts, "Reading the text", unit=" documents", mininterval=1, disable=None):
        for passage in passages(text):
            digest = _digest(passage)
            if digest in seen or (words >= max_words and digest < heap[0][0]):
                continue
            seen.add(digest)
            heapq.heappush(heap, (digest, size := count_words(passage), passage))
            words += size
            while words - heap[0][1] >= max_words:
                digest, size, _ = heapq.heappop(heap)
                seen.remove(digest)
                words -= size
    return [passage for _, _, passage in sorted(heap, reverse=True)]


def _digest(passage: str) -> bytes:
    return hashlib.blake2b("".join(passage.split()).encode(), digest_size=12).digest()
