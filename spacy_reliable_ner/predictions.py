"""What the component predicts for a batch, and writing that onto its Docs."""

from typing import Any, NamedTuple

import numpy as np
from spacy import attrs
from spacy.tokens import Doc

from .evidence.records import Attended, write_records
from .features.annotations import expand
from .features.tokens import IOB_BEGIN, IOB_INSIDE, IOB_MISSING, IOB_OUTSIDE, Tokens
from .nn.crf import Entities

_NONE = np.zeros(0, dtype=np.int64)
NO_ENTITIES = Entities(_NONE, _NONE, _NONE, np.zeros(0))


class Predictions(NamedTuple):
    tokens: Tokens
    entities: Entities  # those that are not preset
    labels: list[str]
    attended: Attended | None


def annotate(docs: list[Doc], predictions: Predictions, component: str) -> None:
    """Add the entities. Preset entities and blocked tokens are left exactly as they are."""
    tokens, entities, labels, attended = predictions
    write_records(docs, component, tokens, entities, labels, attended)
    columns: Any = tokens.entity_columns.copy()
    columns[columns[:, 0] == IOB_MISSING] = IOB_OUTSIDE, 0
    for strings in {id(doc.vocab): doc.vocab.strings for doc in docs}.values():
        types = np.array([strings.add(label) for label in labels], dtype=np.uint64)
    starts = tokens.positions[entities.starts]
    entity, inside = expand(starts, tokens.positions[entities.ends - 1] + 1)
    columns[inside, 0] = IOB_INSIDE
    columns[inside, 1] = types[entities.labels[entity]]
    columns[starts, 0] = IOB_BEGIN
    for doc, start in zip(docs, tokens.doc_offsets.tolist(), strict=False):
        if len(doc):
            doc.from_array([attrs.ENT_IOB, attrs.ENT_TYPE], columns[start : start + len(doc)])
