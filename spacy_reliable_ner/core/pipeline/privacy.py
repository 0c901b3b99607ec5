"""Saving a pipeline without the words that it has read, or the paths of the user's files.

spaCy writes every string that its vocabulary has met to `vocab/strings.json`, and again beside a
knowledge base.
"""

import copy
import os
from collections.abc import Callable
from typing import Any

from spacy import registry
from spacy.kb import InMemoryLookupKB
from spacy.language import Language
from spacy.util import is_package
from spacy.vocab import Vocab
from thinc.api import Config

# Unlike null, this stops a training from the saved config until the user has given the path again.
REMOVED = "<local path removed>"


class _BareVocab(Vocab):
    """Shows another vocabulary's vectors. spaCy's setter would copy their strings in."""

    shown: Any = None

    @property
    def vectors(self) -> Any:
        """The other vocabulary's vectors."""
        return self.shown

    @vectors.setter
    def vectors(self, vectors: Any) -> None:
        self.shown = vectors


def without_text(nlp: Language) -> Language:
    """A stand-in to call `to_disk` or `to_bytes` on. `nlp` is not changed.

    Its strings are the components' labels and a knowledge base's own ids and aliases. Vectors,
    lookups and patterns need none. Its config has no local path that only training reads.
    """
    pipes = (pipe for _, pipe in nlp.components)
    labels = [label for pipe in pipes for label in getattr(pipe, "labels", ())]
    bare: Any = copy.copy(nlp)
    strings = [label for label in labels if isinstance(label, str)]
    # Setting the lookups wraps one of the getters, so the stand-in needs its own.
    bare.vocab = _BareVocab(dict(bare.vocab.lex_attr_getters), strings)
    bare.vocab.vectors, bare.vocab.lookups = nlp.vocab.vectors, nlp.vocab.lookups
    bare._components = [(name, _with_bare_kb(pipe, bare.vocab)) for name, pipe in nlp.components]
    bare.config, bare._pipe_configs = nlp.config.copy(), copy.deepcopy(bare._pipe_configs)
    _remove_paths(bare.config)
    for name in bare.component_names:
        _remove_encoder_folders(bare.get_pipe_config(name))
    return bare


def _with_bare_kb(pipe: Any, vocab: Vocab) -> Any:
    kb: Any = getattr(pipe, "kb", None)
    kind: Any = type(kb)
    if kind is not InMemoryLookupKB:
        return pipe
    own = Vocab(strings=[*kb.get_entity_strings(), *kb.get_alias_strings()])
    pipe = copy.copy(pipe)
    pipe.kb = kind(own, kb.entity_vector_length).from_bytes(kb.to_bytes())
    pipe.vocab = vocab
    return pipe


def _remove_paths(config: Config) -> None:
    needed = f"{config['nlp']}{config['components']}"  # Loading reads these sections.
    paths = config.get("paths", {})
    for key, value in paths.items():
        if isinstance(value, str) and not is_package(value) and f"paths.{key}}}" not in needed:
            paths[key] = None if key in ("train", "dev") else REMOVED
    for section in ("corpora", "initialize", "pretraining"):
        _remove_local(config.get(section, {}))
    if (logger := config["training"].get("logger", {})).get("output_file"):
        logger["output_file"] = None


def _remove_local(section: dict[str, Any]) -> None:
    for key, value in section.items():
        if isinstance(value, dict):
            _remove_local(value)
        elif _is_local(value):
            section[key] = REMOVED


def _remove_encoder_folders(section: dict[str, Any]) -> None:
    """An encoder is saved whole, so its name is not read again."""
    if "Encoder.v" in section.get("@architectures", "") and _is_local(section.get("name")):
        section["name"] = REMOVED
    for value in section.values():
        if isinstance(value, dict):
            _remove_encoder_folders(value)


def _is_local(value: object) -> bool:
    if not isinstance(value, str) or not value or is_package(value):
        return False
    return os.path.isabs(value) or os.path.exists(value)


@registry.callbacks("spacy_reliable_ner.without_text.v1")
def create_without_text() -> Callable[[Language], Language]:
    """For `[training.before_to_disk]`."""
    return without_text
