"""The component's settings, apart from the model's. docs/settings.md describes each."""

from dataclasses import dataclass, fields

import numpy as np

from .errors import InputError
from .features.tokens import MATCH_KEYS

_SHARES = ("threshold", "name_dropout", "case_augmentation", "reference_sentences", "average_decay")
_POSITIVE = ("topics", "max_index_mentions", "token_budget", "learn_rate_scale")


@dataclass
class Options:
    threshold: float = 0.0
    record_evidence: bool = True
    save_sentences: bool = True
    match: str = "lower"
    topics: int = 20
    other_topics: bool = True
    max_index_mentions: int = 500_000
    token_budget: int = 8000
    first_phase_epochs: int = 2
    first_phase_steps: int = 600
    leave_out: bool = True
    name_dropout: float = 0.5
    case_augmentation: float = 0.0
    reference_sentences: float = 0.5
    average_decay: float = 0.998
    learn_rate_scale: float = 1.0

    def __setattr__(self, name: str, value: object) -> None:
        kind = next(field.type for field in fields(self) if field.name == name)
        if isinstance(value, np.generic):
            value = value.item()
        expected = None
        if kind is str:
            expected = None if value in MATCH_KEYS else f"one of {', '.join(MATCH_KEYS)}"
        elif kind is bool:
            expected = None if isinstance(value, bool) else "true or false"
        elif not isinstance(value, int if kind is int else int | float):
            expected = "a whole number" if kind is int else "a number"
        elif name in _SHARES and not 0 <= value <= 1:
            expected = "a number from 0 to 1"
        elif name in _POSITIVE and not value > 0:
            expected = "a number above 0"
        elif value < 0:
            expected = "0 or more"
        if expected:
            raise InputError(f"The reliable_ner setting {name} is {value!r}. Set it to {expected}.")
        super().__setattr__(name, value)
