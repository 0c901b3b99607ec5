"""Dividing a corpus by document."""

import math
import random
from collections.abc import Mapping, Sequence

from spacy.tokens import Doc

from ..errors import InputError

# A part with fewer documents is too narrow a sample to choose a model by.
_FEWEST_DOCUMENTS = 20


def documents_wanted(shares: Mapping[str, float]) -> int:
    """How many documents it takes to give the smallest part a fair sample."""
    return math.ceil(_FEWEST_DOCUMENTS * sum(shares.values()) / min(shares.values()))


def split_documents(
    docs: Sequence[Doc], shares: Mapping[str, float], seed: int
) -> dict[str, list[Doc]]:
    """Deal documents into parts, each in the corpus's order. Copies of a text stay together."""
    texts = [doc.text for doc in docs]
    distinct = list(dict.fromkeys(texts))
    if len(distinct) < len(shares):
        raise InputError(
            f"--split: {len(distinct)} distinct documents cannot fill {len(shares)} parts. If the "
            "file marks no documents, make them smaller with --sentences-per-document."
        )
    random.Random(seed).shuffle(distinct)
    scale = len(distinct) / sum(shares.values())
    sizes = dict.fromkeys(shares, 1)
    for _ in range(len(distinct) - len(shares)):
        sizes[max(shares, key=lambda name: shares[name] * scale - sizes[name])] += 1
    names = [name for name, size in sizes.items() for _ in range(size)]
    part_of = dict(zip(distinct, names, strict=True))
    return {
        name: [doc for doc, text in zip(docs, texts, strict=True) if part_of[text] == name]
        for name in shares
    }
