"""The registered architecture, and building one around a network of the user's own."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from spacy import registry
from thinc.api import Model, noop
from thinc.compat import has_torch

from ..runtime.model import assemble
from ..sizes import NetworkSettings
from .learnt import require_torch

if TYPE_CHECKING:
    from ..nn.tagger import Tagger


@registry.architectures("spacy_reliable_ner.Tagger.v1")
def build_tagger(
    tok2vec: Model | None = None,
    use_vectors: bool = True,
    word_width: int = 96,
    table_rows: int = 20000,
    table_width: int = 32,
    table_min_count: int = 3,
    char_embedding_width: int = 24,
    char_filters: int = 48,
    char_filter_widths: Sequence[int] = (2, 3, 4),
    char_width: int = 32,
    spelling_features: bool = True,
    label_counts: bool = True,
    layout_features: bool = True,
    word_gate: str = "reliability",
    signals: bool = True,
    signal_dropout: float = 0.2,
    feature_dropout: float = 0.25,
    hidden_width: int = 96,
    context_gates: bool = True,
    context_window: int = 3,
    cloze_weight: float = 0.1,
    document_mentions: int = 4,
    corpus_mentions: int = 8,
    skip_common_words: bool = True,
    evidence_width: int = 64,
    upper_width: int = 48,
    learn_transitions: bool = True,
    miss_cost: float = 0.0,
    max_sentence_length: int = 80,
    mixed_precision: bool = False,
    corpus_vote: float = 4.0,
    tune_vectors: bool = False,
    replace_scores: bool = False,
    share_tags: bool = True,
    direct_scores: bool = False,
) -> Model:
    """The tagger's network, in a `PyTorchWrapper`. docs/reference/settings.md has the arguments.

    thinc can make no such wrapper where torch is missing. The model is then only a place for the
    settings and the tok2vec layer, which is all that tagging needs.
    """
    settings = NetworkSettings(**locals())
    if not has_torch:
        return assemble(noop(), tok2vec, settings, _refuse, _refuse)
    from ..training.wrapper import wrap

    return wrap(settings, tok2vec)


def _refuse(*arguments: object, **options: object) -> None:
    require_torch("Running the thinc model of reliable_ner")


def build_model(network: type["Tagger"], **settings: Any) -> Model:
    """The model of `spacy_reliable_ner.Tagger.v1` with these arguments, around a subclass."""
    from ..training.wrapper import shim_of

    model = build_tagger(**settings)
    shim_of(model).kind, model.attrs["own_network"] = network, True
    return model
