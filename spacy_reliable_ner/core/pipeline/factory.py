"""Registers `reliable_ner` with spaCy."""

from collections.abc import Callable

from spacy.language import Language
from thinc.api import Model

from ..transformers import frozen  # noqa: F401
from ..transformers.serving import note_requirements
from . import (  # noqa: F401
    architectures,
    hub_tagger,
    loop,
    privacy,
)
from .component import ReliableNER
from .extensions import register_extensions
from .options import read_settings

register_extensions()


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
    """The factory `reliable_ner`. docs/reference/settings.md describes the arguments."""
    settings = read_settings(locals())
    note_requirements(nlp, model)
    return ReliableNER(nlp.vocab, model, name, settings=settings, scorer=scorer)
