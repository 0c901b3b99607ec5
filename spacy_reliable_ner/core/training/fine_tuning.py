"""What further training may change in a tagger that has already learnt.

The live weights train freely, but those that tag follow them only by the new documents' share of
the evidence. So five sentences cannot undo a corpus, and a new corpus still counts in full. While
that share is small, the corrected names get weights of their own.

New documents are often annotated for some labels only. For a label that they never mark, the
earlier tagger's entities therefore stand in. A document with no entity at all is there to correct
a false name, so it is taken as annotated for every label but those that the other new documents
visibly leave unmarked.
"""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from ..decoding.spans import Spans, joined
from ..runtime.predictor import Predictor
from ..words.names import NameWeights
from .corrections import fit_name_weights
from .gold import ANNOTATED_LABELS, Gold
from .reports import logger

# What the tagger knew weighs as much as this many new words, or a twentieth of its training.
KNOWN_WORDS, EPOCHS = 1000, 20
# A new word counts by the share of the old labels that are annotated, but for at least this.
LEAST_SHARE = 0.08
ENOUGH_TRUST = 0.75  # Above it, the network itself has learnt the new names.


class FineTuning:
    """Follows the new documents, to protect what the `earlier` tagger knew."""

    def __init__(self, earlier: Predictor, words_trained: int) -> None:
        self._earlier, self._weight = earlier, min(KNOWN_WORDS, words_trained / EPOCHS)
        self._marked: set[str] = set()
        self._declared: set[str] = set()
        # Labels that the earlier tagger finds, unmarked, in documents that have other entities.
        self._overlooked: set[str] = set()
        self._reported: set[str] = set()
        self._sizes: dict[int, int] = {}  # of the distinct new documents
        self._words = 0
        self._corrections: dict[bytes, Gold] = {}

    @property
    def trust(self) -> float:
        """How far the weights that tag follow the live ones, from 0 to 1."""
        old = self._earlier.labels
        share = len((self._marked | self._declared).intersection(old)) / max(len(old), 1)
        words = self._words * max(share, LEAST_SHARE)
        return words / (words + self._weight)

    def leaves_open(self, gold: Gold) -> bool:
        """Take in a batch's labels, and say whether it may hold names that it does not mark."""
        self._marked.update(gold.names)
        return bool(self._with_labels(gold, self._marked).open_labels(self._earlier.labels).any())

    def consult(self, gold: Gold, tok2vec: Any) -> Spans:
        """What the earlier tagger finds in a batch, apart from the batch's own entities."""
        tokens, own = gold.tokens, gold.spans
        found = self._earlier.score(tokens, tok2vec, presets=False).best()
        found = found.take(~found.touching(gold.missing))
        for layer in np.unique(own.layers):
            marked = own.take(own.layers == layer).covered(len(tokens))
            found = found.take((found.layers != layer) | ~found.touching(marked))
        telling = gold.has_spans[tokens.doc_of[found.starts]] & (found.probabilities >= 0.5)
        self._overlooked.update(self._earlier.labels[n] for n in found.labels[telling])
        return found

    def read(self, gold: Gold) -> Gold:
        """With the labels that each Doc is annotated for, where it does not say."""
        return self._with_labels(gold, self._marked | {*self._earlier.labels} - self._overlooked)

    def completed(self, gold: Gold, labels: tuple[str, ...], found: Spans) -> Gold:
        """With what the earlier tagger `found` of the labels that a Doc leaves open."""
        known, doc_of = self._earlier.labels, gold.tokens.doc_of
        found = found.take(gold.open_labels(known)[doc_of[found.starts], found.labels])
        taught = list(compress(known, self._earlier.network.possible[1::4]))
        return gold._replace(
            names=list(labels),
            spans=joined(gold.numbered(labels), found),
            fits=np.append(gold.fits, np.ones(len(found.starts), dtype=bool)),
            annotated=[each if each is None else [*each, *taught] for each in gold.annotated],
        )

    def observe(self, gold: Gold) -> None:
        """Count whole documents, and keep them while they are few."""
        tokens = gold.tokens
        sizes = zip(tokens.fingerprints.tolist(), np.diff(tokens.doc_starts).tolist(), strict=True)
        new = {document: size for document, size in sizes if document not in self._sizes}
        self._sizes |= new
        self._marked.update(gold.names)
        self._declared.update(*filter(None, gold.annotated))
        self._words += sum(new.values())
        if self.trust >= ENOUGH_TRUST:
            self._corrections.clear()
        elif new or len(tokens.texts) == 1:  # One Doc may come back with other labels.
            self._corrections[tokens.fingerprints.tobytes()] = gold

    def name_weights(self, predictor: Predictor) -> NameWeights:
        """Those for a predictor of the weights so far. Earlier ones fade as the trust grows."""
        if kept := self._overlooked - self._marked - self._declared - self._reported:
            self._reported |= kept
            logger.warning(
                f"reliable_ner: the new documents never mark {', '.join(sorted(kept))}, so the "
                "tagger keeps such entities in them. If those are mistakes, list the labels in "
                f"each reference Doc's user_data[{ANNOTATED_LABELS!r}]."
            )
        names = self._earlier.words.names
        names = names._replace(weights=names.weights * np.float32(1 - self.trust))
        if predictor.network.shape.tok2vec_width:  # That layer is not held back, and learns them.
            return names
        predictor = replace(predictor, words=replace(predictor.words, names=names))
        return fit_name_weights(predictor, list(map(self.read, self._corrections.values())))

    def _with_labels(self, gold: Gold, if_empty: set[str]) -> Gold:
        def labels(own: Any, has_spans: bool) -> Any:
            assumed = self._marked if has_spans else if_empty
            return (
                sorted(assumed) if own is None and not assumed >= {*self._earlier.labels} else own
            )

        return gold._replace(annotated=list(map(labels, gold.annotated, gold.has_spans)))
