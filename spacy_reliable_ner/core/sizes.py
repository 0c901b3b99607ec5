"""The sizes and switches of the network."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from .settings import Count, Settings, Size, Switch

Rate = Annotated[float, Field(ge=0, lt=1, description="a number from 0 to below 1")]
Weight = Annotated[float, Field(ge=0, lt=100, description="a number from 0 to below 100")]

N_LAYOUT_MARKS = 11
MANY_LABELS = 20
FEATURE_WIDTH = 32  # of a word's spelling features and label counts, together
OWN_ROW_SHARE = 0.25  # see `TagScores`


class NetworkSettings(Settings):
    """The arguments of `spacy_reliable_ner.Tagger.v1`."""

    prefix: ClassVar[str] = "model."

    use_vectors: Switch
    """Use the pipeline's word vectors, if it has any."""
    word_width: Size
    """The width to which a word's vector and its trained embedding are projected."""
    tune_vectors: Switch
    """Fine-tune the training words' vectors, as the papers do, in place of a separate table."""
    table_rows: Count
    """How many words get a trained embedding; 0 for none."""
    table_width: Size
    """The width of a trained embedding, unless `tune_vectors` is on."""
    table_min_count: Size
    """A word that the training data has less often gets no trained embedding."""
    char_embedding_width: Size
    """The width of a character's embedding."""
    char_filters: Count
    """Filters of each width in the character CNN; 0 for none, with `word_gate = "none"`."""
    char_filter_widths: Sequence[Size] = Field(
        min_length=1, description="a list of positive whole numbers"
    )
    """The widths of those filters, in characters."""
    char_width: Size
    """The width of the character features that bypass the word gates."""
    spelling_features: Switch
    """Add features for capitals, digits, and how common each casing is in the vectors."""
    label_counts: Switch
    """Add features for how often the training data gives the word each label."""
    layout_features: Switch
    """Read line breaks and case, ignore logs and code, and let names cross guessed sentences."""
    word_gate: Literal["reliability", "rei", "none"] = Field(
        description="one of reliability, rei, none"
    )
    """What mixes vector and characters: `reliability` (Lin et al.), `rei` (one gate) or `none`."""
    signals: Switch
    """Tell the gates how often each word occurs in the vectors' corpus and the training data."""
    signal_dropout: Rate
    """Dropout on those frequency signals."""
    feature_dropout: Rate
    """Dropout on the word vector and on the character filters."""
    hidden_width: Size
    """The width of each direction of the sentence's BiLSTM."""
    context_gates: Switch
    """Gate each BiLSTM state against features of the context alone (Lin et al.)."""
    context_window: Count
    """How many earlier tokens' frequency signals the context gates see."""
    cloze_weight: Weight
    """The weight of a side task, guessing a word from its context. It needs `context_gates`."""
    document_mentions: Count
    """How many other mentions in the document a token attends to; 0 for none."""
    corpus_mentions: Count
    """How many mentions in other documents a token draws on; 0 for none."""
    corpus_vote: Weight
    """The weight of those mentions' votes, or 0 to attend to them instead (Zhang et al.)."""
    skip_common_words: Switch
    """Look up no mentions of punctuation, numbers, or common words that are seldom in names."""
    evidence_width: Count
    """The width in which attention works; 0 for that of the BiLSTM's state."""
    upper_width: Count
    """The width of each direction of the BiLSTM after the attention; 0 for a linear layer."""
    replace_scores: Switch
    """The scores after the attention replace the first ones (Zhang et al.), and are not added."""
    share_tags: Switch
    """With under 1,000 entities a label, share the output weights between tags."""
    direct_scores: Switch
    """Give the `tok2vec` layer its own output layer and loss, so that it keeps learning."""
    learn_transitions: Switch
    """Learn scores for pairs of tags. If false, the CRF only rules out malformed sequences."""
    miss_cost: Weight
    """The extra loss for tagging part of an entity `O`. Raise it for recall."""
    max_sentence_length: int = Field(ge=8, description="a whole number of at least 8")
    """A sentence of more tokens is read in overlapping windows."""
    mixed_precision: Switch
    """On a GPU, multiply matrices in bfloat16."""

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        if self.word_gate != "none" and not self.char_filters:
            self.refuse("word_gate", self.word_gate, '"none" when char_filters is 0')

    @property
    def attention_levels(self) -> list[str]:
        """Those of "document" and "corpus" that have attention."""
        return ["document"] * bool(self.document_mentions) + ["corpus"] * self.attends_to_corpus

    @property
    def attends(self) -> bool:
        """Whether the network has a second phase."""
        return bool(self.document_mentions) or self.attends_to_corpus

    @property
    def attends_to_corpus(self) -> bool:
        """Whether corpus evidence goes through attention, and not through votes."""
        return bool(self.corpus_mentions and not self.corpus_vote)

    @property
    def votes(self) -> bool:
        """Whether an index describes a mention by its tag probabilities, and not by its state."""
        return not self.attends or bool(self.corpus_vote)

    @property
    def state_width(self) -> int:
        """The width in which attention works."""
        return self.evidence_width or 2 * self.hidden_width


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
