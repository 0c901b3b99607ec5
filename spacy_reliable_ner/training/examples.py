"""Reading training examples, and showing their words to the network."""

from collections.abc import Sequence

import numpy as np
from spacy.training import Example

from ..batching import View
from ..features.tokens import Tokens, flatten
from ..features.words import Noise
from ..options import Options

UPPER_CASE_SHARE = 0.2  # of the documents whose case is changed; the rest go to lower case


def read_examples(examples: Sequence[Example], match: str) -> tuple[Tokens, Tokens, list[str]]:
    """The predicted tokens, the reference tokens, and the sorted labels in the references."""
    tokens = flatten([example.predicted for example in examples], match)
    references = [example.reference for example in examples]
    reference = flatten(references)
    tokens.given_ids = [
        theirs if own is None else own
        for own, theirs in zip(tokens.given_ids, reference.given_ids, strict=True)
    ]
    types, places = np.unique(reference.entity_columns[:, 1], return_index=True)
    owners = np.searchsorted(reference.doc_offsets, places, side="right") - 1
    labels = [
        references[owner].vocab.strings[key]
        for key, owner in zip(types.tolist(), owners.tolist(), strict=True)
        if key
    ]
    return tokens, reference, sorted(labels)


def training_view(tokens: Tokens, options: Options) -> View:
    """Give each Doc its own words, so that each can be left out of their counts, have its
    own names dropped and have its case changed."""
    pairs, word_ids = np.unique(
        tokens.doc_of * len(tokens.words) + tokens.word_ids, return_inverse=True
    )
    docs, spellings = np.divmod(pairs, len(tokens.words))
    words = [tokens.words[n] for n in spellings.tolist()]
    if rate := options.case_augmentation:
        draws = np.random.random(len(tokens.texts))[docs]
        for n in np.flatnonzero(draws < rate).tolist():
            words[n] = words[n].upper() if draws[n] < rate * UPPER_CASE_SHARE else words[n].lower()
    leave_out = tokens.fingerprints[docs] if options.leave_out else None
    return View(
        words, word_ids, Noise(leave_out, options.name_dropout, np.random.random(len(words)))
    )
