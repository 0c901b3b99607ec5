"""What a saved component holds. docs/reference/formats.md describes the format."""

import json
from pathlib import Path
from typing import Any

from spacy.util import load_config
from spacy.vectors import Vectors
from spacy.vocab import Vocab
from thinc.api import Model

from ...errors import InputError
from ...io import container
from ...io.atomic import atomic_path
from ..evidence.index import (
    check_scheme,
    index_from_dict,
    index_to_dict,
    without_sentences,
)
from ..evidence.store import EvidenceStore, IndexSettings
from ..evidence.topics import Topics
from ..runtime.model import on_device, tok2vec_of
from ..runtime.network import Network
from ..runtime.predictor import Predictor
from ..runtime.thresholds import Thresholds
from ..training.state import TrainingState
from ..words.lexicon import Lexicon
from ..words.names import NO_NAMES, NameWeights
from ..words.piece_table import PieceTable
from ..words.quantised import Quantised
from ..words.resources import WordResources
from ..words.terms import NO_TERMS, make_terms
from ..words.vectors import Counts, ProjectedTable, VectorTable, check_fingerprint
from .learnt import Learnt
from .migrations import MIGRATIONS

FILE = "model.bin"


def write_component(folder: Path, data: dict[str, Any]) -> None:
    """Write one file, replaced in one step, so that no interruption can leave a mixture."""
    changes = {name: now for name, (_, now) in data["settings"].items()}
    if _fit_into_pipeline(folder, (data["predictor"] or {}).get("vectors", ""), changes):
        data["settings"] = {}
    container.write_file(folder / FILE, "component", data, MIGRATIONS)


def dump_learnt(learnt: Learnt, model: Model, vocab: Vocab, sentences: bool) -> dict[str, Any]:
    """All that an initialised component needs to tag and to go on training.

    sentences: whether to keep the index's sentences, and each training document's words.
    """
    with on_device(model):
        predictor = _dump_predictor(learnt.predictor, vocab.vectors, sentences)
    tok2vec = None if (layer := tok2vec_of(model)) is None else layer.to_bytes()
    return {"predictor": predictor, "training": vars(learnt.state), "tok2vec": tok2vec}


def restore_learnt(
    data: dict[str, Any], model: Model, vocab: Vocab, settings: IndexSettings
) -> tuple[Predictor, TrainingState]:
    """Read what `dump_learnt` gave. The model's tok2vec layer is loaded in place."""
    _restore_tok2vec(model, data["tok2vec"])
    network = Network.from_dict(data["predictor"]["network"], model.attrs["settings"])
    if not model.attrs.get("own_network"):  # torch checks the weights of a subclass.
        network.check_settings()
    predictor = _restore_predictor(
        data["predictor"], data["labels"], vocab.vectors, network, settings
    )
    return predictor, TrainingState(**data["training"])


def _dump_predictor(predictor: Predictor, vectors: Vectors, sentences: bool) -> dict[str, Any]:
    network, words, store = predictor.network, predictor.words, predictor.store
    table = words.vectors
    projected = table.to_dict() if isinstance(table, ProjectedTable) else None
    if table is not None and not projected:  # This also notices vectors edited in place.
        check_fingerprint(table.fingerprint, VectorTable(vectors).fingerprint)
    index = store.encoded(store.index) if network.reads_corpus or not sentences else store.index
    return {
        "network": network.to_dict(),
        "temperature": predictor.temperature,
        "thresholds": predictor.thresholds and predictor.thresholds._asdict(),
        "vectors": table.fingerprint if table and not projected else "",
        "projected": projected,
        "vectors_ranked": table.ranked if table else True,
        "true_counts": table and table.true_counts and table.true_counts._asdict(),
        "lexicon": words.lexicon.to_dict(whole=sentences),
        "terms": words.terms[:2] if len(words.terms.keys) else None,
        "names": words.names if len(words.names.keys) else None,
        "alphabet": words.alphabet,
        "pieces": words.pieces and [words.pieces.rules, *words.pieces.table],
        "topics": store.topics._asdict(),
        "index": index_to_dict(index if sentences else without_sentences(index)),
    }


def _restore_predictor(
    data: dict[str, Any],
    labels: list[str],
    vectors: Vectors,
    network: Network,
    index_settings: IndexSettings,
) -> Predictor:
    table: VectorTable | None = None
    counts = data["true_counts"] and Counts(**data["true_counts"])
    if data.get("projected"):
        table = ProjectedTable(counts, data["vectors_ranked"], **data["projected"])
    elif data["vectors"]:
        table = VectorTable(vectors, counts, data["vectors_ranked"])
        check_fingerprint(data["vectors"], table.fingerprint)
    terms = make_terms(*data["terms"]) if data["terms"] else NO_TERMS
    names = NameWeights(*data["names"]) if data["names"] else NO_NAMES
    pieces = data.get("pieces") and PieceTable(data["pieces"][0], Quantised(*data["pieces"][1:]))
    lexicon = Lexicon.from_dict(data["lexicon"])
    words = WordResources(network.settings, lexicon, table, terms, names, data["alphabet"], pieces)
    index, topics = index_from_dict(data["index"]), Topics(**data["topics"])
    store = EvidenceStore(index, topics, index_settings, network, words)
    check_scheme(index, store.scheme)
    thresholds = data["thresholds"] and Thresholds(**data["thresholds"])
    return Predictor(network, tuple(labels), words, store, data["temperature"], thresholds)


def _restore_tok2vec(model: Model, blob: bytes | None) -> None:
    try:
        if bool(blob) != ((tok2vec := tok2vec_of(model)) is not None):
            raise ValueError("Only one of the two has such a layer.")
        if blob and tok2vec is not None:
            tok2vec.from_bytes(blob)
    except ValueError as error:
        raise InputError(
            "The saved reliable_ner has other layers than model.tok2vec in the config gives it. "
            f"Load it with the config that it was trained with. {error}"
        ) from error


def _fit_into_pipeline(folder: Path, vectors: str, changes: dict[str, Any]) -> bool:
    """Whether `folder` is a component's in a pipeline, whose config then gets the `changes`.

    A component is not told its pipeline, but spaCy writes the config and the meta before it.
    `vectors` is the fingerprint of those that the component needs.
    """
    config_path, meta_path = folder.parent / "config.cfg", folder.parent / "meta.json"
    if not (config_path.is_file() and meta_path.is_file()):
        return False
    config = load_config(config_path)
    section = config.get("components", {}).get(folder.name, {})
    if section.get("factory") != "reliable_ner":
        return False
    present = json.loads(meta_path.read_bytes()).get("vectors", {})
    shape = f"{present.get('vectors')}x{present.get('width')}"
    if vectors and not vectors.startswith(f"{shape}:"):
        check_fingerprint(vectors, shape if present.get("width") else "")
    if changes:
        section.update(changes)
        with atomic_path(config_path) as scratch:
            config.to_disk(scratch, interpolate=False)
    return True
