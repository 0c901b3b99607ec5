"""The sizes and switches of the network. docs/settings.md describes each."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from ..errors import InputError

WORD_GATES = ("reliability", "rei", "none")
_MINIMUM = {
    "word_width": 1,
    "table_width": 1,
    "table_min_count": 1,
    "char_embedding_width": 1,
    "char_width": 1,
    "hidden_width": 1,
    "max_sentence_length": 8,
}


@dataclass(frozen=True)
class NetworkSettings:
    use_vectors: bool
    word_width: int
    table_rows: int
    table_width: int
    table_min_count: int
    char_embedding_width: int
    char_filters: int
    char_filter_widths: Sequence[int]
    char_width: int
    spelling_features: bool
    label_counts: bool
    word_gate: str
    signals: bool
    signal_dropout: float
    feature_dropout: float
    hidden_width: int
    context_gates: bool
    context_window: int
    cloze_weight: float
    document_mentions: int
    corpus_mentions: int
    skip_common_words: bool
    evidence_width: int
    upper_width: int
    learn_transitions: bool
    miss_cost: float
    max_sentence_length: int
    mixed_precision: bool

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            least = _MINIMUM.get(field.name, 0)
            if field.type is int and (type(value) is not int or value < least):
                _refuse(field.name, value, f"a whole number of at least {least}")
            if field.type is bool and not isinstance(value, bool):
                _refuse(field.name, value, "true or false")
            limit = 1 if field.name.endswith("dropout") else 100
            if field.type is float and not (isinstance(value, int | float) and 0 <= value < limit):
                _refuse(field.name, value, f"a number from 0 to below {limit}")
        if self.word_gate not in WORD_GATES:
            _refuse("word_gate", self.word_gate, f"one of {', '.join(WORD_GATES)}")
        if self.word_gate != "none" and not self.char_filters:
            _refuse("word_gate", self.word_gate, '"none" when char_filters is 0')
        widths = self.char_filter_widths
        if not widths or any(type(width) is not int or width < 1 for width in widths):
            _refuse("char_filter_widths", widths, "a list of positive whole numbers")

    @property
    def attends(self) -> bool:
        return bool(self.document_mentions or self.corpus_mentions)


def _refuse(name: str, value: object, expected: str) -> None:
    raise InputError(f"The reliable_ner setting model.{name} is {value!r}. Set it to {expected}.")
