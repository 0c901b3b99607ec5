"""The sizes and switches of the network."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from ..settings import Count, Settings, Size, Switch

Rate = Annotated[float, Field(ge=0, lt=1, description="a number from 0 to below 1")]
Weight = Annotated[float, Field(ge=0, lt=100, description="a number from 0 to below 100")]

N_LAYOUT_MARKS = 11
MANY_LABELS = 20


class NetworkSettings(Settings):
    prefix: ClassVar[str] = "model."

    use_vectors: Switch
    word_width: Size
    tune_vectors: Switch
    table_rows: Count
    table_width: Size
    table_min_count: Size
    char_embedding_width: Size
    char_filters: Count
    char_filter_widths: Sequence[Size] = Field(
        min_length=1, description="a list of positive whole numbers"
    )
    char_width: Size
    spelling_features: Switch
    label_counts: Switch
    layout_features: Switch
    word_gate: Literal["reliability", "rei", "none"] = Field(
        description="one of reliability, rei, none"
    )
    signals: Switch
    signal_dropout: Rate
    feature_dropout: Rate
    hidden_width: Size
    context_gates: Switch
    context_window: Count
    cloze_weight: Weight
    document_mentions: Count
    corpus_mentions: Count
    corpus_vote: Weight
    skip_common_words: Switch
    evidence_width: Count
    upper_width: Count
    replace_scores: Switch
    share_tags: Switch
    direct_scores: Switch
    learn_transitions: Switch
    miss_cost: Weight
    max_sentence_length: int = Field(ge=8, description="a whole number of at least 8")
    mixed_precision: Switch

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        if self.word_gate != "none" and not self.char_filters:
            self.refuse("word_gate", self.word_gate, '"none" when char_filters is 0')

    @property
    def attends(self) -> bool:
        return bool(self.document_mentions) or self.attends_to_corpus

    @property
    def attends_to_corpus(self) -> bool:
        return bool(self.corpus_mentions and not self.corpus_vote)


class Shape(NamedTuple):
    """What is fixed when training starts, and is saved with the weights."""

    labels: int
    vector_width: int
    tok2vec_width: int
    layers: int  # chains of tags; more than one for nested names
    layout: bool  # it reads line breaks and case, and joins names across guessed boundaries
    terms: bool  # it has learnt how far to trust a term list
    alphabet: int = 0  # characters of its corpus that have rows beyond the common ones
    full_tables: bool = False  # it is never `lean`, since it was not when training started
    shared_tags: bool = False  # see `TagScores`

    @property
    def lean(self) -> bool:
        """Whether it does without tables of labels by labels, and keeps its voters short."""
        return self.labels >= MANY_LABELS and not self.full_tables

    @property
    def marks(self) -> int:
        """Features of a token's place: the layout's, then a term's tag, unlabelled terms first."""
        return N_LAYOUT_MARKS * self.layout + 4 * (1 + self.labels) * self.terms
