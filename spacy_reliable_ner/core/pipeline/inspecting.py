"""What `ReliableNER.inspect` says of each token."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..runtime.predictor import Predictor, Scored
from .learnt import require_torch


def tracing(predictor: Predictor) -> Predictor:
    """The same predictor, noting the gates' values. Only the torch modules give those."""
    require_torch("Reading the gates' values")
    from ..training.torch_network import in_torch

    return replace(predictor, network=in_torch(predictor.network, trace=True))


def token_rows(scored: Scored, predictor: Predictor) -> list[dict[str, Any]]:
    """From one Doc's traced scores: each token's counts, mean gate values and term."""
    tokens, facts = scored.tokens, predictor.words.look_up(scored.tokens.words)
    gates = {name: values.tolist() for name, values in scored.gates.items()}
    rows: list[dict[str, Any]] = [
        {
            "i": int(tokens.positions[n]),
            "text": tokens.words[word],
            "vector_count": int(facts.found.counts[word]),
            "train_count": int(facts.counts[word, 0].sum()),
            "gates": {name: None if np.isnan(v[n]) else v[n] for name, v in gates.items()},
        }
        for n, word in enumerate(tokens.word_ids.tolist())
    ]
    for start, end, label in zip(*scored.terms[:3], strict=True):
        text = tokens.texts[0][tokens.char_starts[start] : tokens.char_ends[end - 1]]
        for row in rows[start:end]:
            row["term"] = {"text": text, "label": predictor.labels[label] if label >= 0 else None}
    return rows
