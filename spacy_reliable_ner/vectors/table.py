"""A table of word vectors, and the blank spaCy pipeline that stores it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy
from spacy.language import Language
from spacy.strings import get_string_id
from spacy.vectors import Vectors

from ..core.words.frequencies import COUNTS_TABLE
from ..io.outputs import VECTORS_META_KEY, save_pipeline


@dataclass
class VectorRows:
    """Vectors as read or trained.

    words: one for each row of `data`. Empty for floret, whose rows are hash buckets.
    counts: occurrences in the corpus that trained the vectors. Empty if not known.
    floret: the subword settings of floret vectors, as `spacy.vectors.Vectors` takes them.
    notes: what the user should know about the reading, such as skipped rows.
    """

    words: list[str]
    data: numpy.ndarray
    counts: dict[str, int] = field(default_factory=dict)
    floret: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def keep_most_frequent(self, limit: int | None = None) -> None:
        """Order the rows by falling count, and keep `limit` of them. Ties keep their order."""
        if self.floret:
            return
        if self.counts:
            counts = numpy.array([self.counts.get(word, 0) for word in self.words])
            rows = numpy.argsort(-counts, kind="stable")[:limit]
            self.words, self.data = [self.words[row] for row in rows], self.data[rows]
            self.counts = {word: self.counts[word] for word in self.words if word in self.counts}
        else:
            self.words, self.data = self.words[:limit], self.data[:limit]


def write_pipeline(nlp: Language, table: VectorRows, output: Path, origin: dict[str, Any]) -> None:
    """Put the table into the blank pipeline `nlp`, and save it with its `origin` in the meta.

    The words may be from private text, so only their hashes are stored.
    """
    nlp.vocab.vectors = Vectors(
        strings=nlp.vocab.strings,
        data=numpy.asarray(table.data, dtype="float32"),
        keys=list(map(get_string_id, table.words)) or None,
        name=f"{nlp.lang}_reliable_ner.vectors",
        **table.floret,
    )
    if table.counts:
        nlp.vocab.lookups.add_table(COUNTS_TABLE, table.counts)
    nlp.meta["name"] = "vectors"
    nlp.meta[VECTORS_META_KEY] = origin
    save_pipeline(nlp, output, "vectors")
