"""From each earlier format of a saved component to the next. Released ones never change."""

from typing import Any

import srsly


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


MIGRATIONS = (separate_predictor_from_training,)
