"""Registers `reliable_ner` with spaCy."""

import importlib
from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Model

from . import architectures, frozen, loop, privacy, transformer  # noqa: F401
from .component import ReliableNER
from .extensions import register_extensions
from .options import read_settings

register_extensions()


def _render_parses(docs: list[Doc], *arguments: Any, **options: Any) -> None:
    """`spacy evaluate --displacy-path` draws entities only for the factory `ner`."""
    options["ents"] = options.get("ents", True) or any(doc._.ner_confidence for doc in docs)
    _spacys_render_parses(docs, *arguments, **options)


_evaluate: Any = importlib.import_module("spacy.cli.evaluate")
_spacys_render_parses, _evaluate.render_parses = _evaluate.render_parses, _render_parses


@Language.factory(
    "reliable_ner",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type"],
    default_config={
        "model": {"@architectures": "spacy_reliable_ner.Tagger.v1"},
        "scorer": {"@scorers": "spacy.ner_scorer.v1"},
        **{key: value for group in read_settings({}) for key, value in group},
    },
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_reliable_ner(
    nlp: Language,
    name: str,
    model: Model,
    scorer: Callable | None,
    threshold: float,
    record_evidence: bool,
    save_sentences: bool,
    match: str,
    topics: int,
    other_topics: bool,
    max_index_mentions: int,
    token_budget: int,
    first_phase_epochs: int,
    first_phase_steps: int,
    leave_out: bool,
    name_dropout: float,
    case_augmentation: float,
    reference_sentences: float,
    average_decay: float,
    learn_rate_scale: float,
    spans_key: str | None,
) -> ReliableNER:
    return ReliableNER(nlp.vocab, model, name, settings=read_settings(locals()), scorer=scorer)
