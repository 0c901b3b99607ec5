"""From each earlier format of a saved component to the next. Released ones never change."""

from typing import Any

import numpy as np
import srsly
from spacy.strings import hash_string  # type: ignore[attr-defined]

from ..words.lexicon import least_count
from ..words.names import CONSTANT


def separate_predictor_from_training(data: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept the network, with the cloze task's layers, as node 1 of the thinc model.

    Its networks are flat, and have neither layout features nor terms.
    """
    kept = {"labels": data["labels"], "settings": data["options"]}
    if data["progress"] is None:
        return {**kept, "predictor": None}
    model = srsly.msgpack_loads(data["model"])
    network = srsly.msgpack_loads(srsly.msgpack_loads(model["shims"][1][0])["state"])
    weights = network["weights"]
    heads = {name: weights.pop(name) for name in list(weights) if name.startswith("cloze.")}
    network["shape"] |= {"layers": 1, "layout": False, "terms": False}

    tok2vec = {part: nodes[2:] for part, nodes in model.items()}
    for node in tok2vec["nodes"]:
        node["index"] -= 2
        node["refs"] = {name: place and place - 2 for name, place in node["refs"].items()}
    parts = (
        "temperature",
        "vectors",
        "vectors_ranked",
        "true_counts",
        "topics",
        "index",
    )
    return {
        **kept,
        "predictor": {
            "network": network,
            "lexicon": {**data["lexicon"], "taught_common": []},
            "terms": None,
            "thresholds": None,
            **{part: data[part] for part in parts},
        },
        "training": {**data["progress"], "term_coverage": 0.0, "heads": heads},
        "tok2vec": srsly.msgpack_dumps(tok2vec) if tok2vec["nodes"] else None,
    }


def hash_the_words(data: dict[str, Any]) -> dict[str, Any]:
    """Format 2 spelt its words out, and kept the side tasks' weights apart from the network's.

    It was trained with the counts of rare numbers and addresses, and so goes on reading them.
    It keeps its tables of labels by labels, however many labels it has.
    """
    if (predictor := data["predictor"]) is None:
        return data
    heads, lexicon = data["training"].pop("heads"), predictor["lexicon"]
    predictor["network"]["weights"] |= {f"side.{name}": value for name, value in heads.items()}
    predictor["network"]["shape"]["full_tables"] = True
    forms = lexicon.pop("forms")
    lexicon["keys"] = np.array(list(map(hash_string, forms)), dtype=np.uint64)
    lexicon["least"] = np.array([0, *map(least_count, forms)], dtype=np.int32)
    lexicon["taught_common"] = list(map(hash_string, lexicon["taught_common"]))
    lexicon["discreet"] = False
    predictor |= {"names": None, "alphabet": np.zeros(0, dtype=np.int64)}
    return data


def weigh_the_names(data: dict[str, Any]) -> dict[str, Any]:
    """Format 3 added 12 to the scores of each name from fine-tuning, in any context. It gave the
    label -1 to one that was marked with two labels, which now means that it is no name."""
    if (predictor := data["predictor"]) and predictor["names"]:
        keys, labels = predictor["names"]
        weights = np.where(labels < 0, 0, 12 / CONSTANT).astype(np.float32)
        predictor["names"] = keys, labels, weights[:, None]
    return data


MIGRATIONS = (separate_predictor_from_training, hash_the_words, weigh_the_names)
