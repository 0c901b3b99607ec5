"""How training goes, and how far it has got."""

from dataclasses import dataclass

from pydantic import Field

from ..settings import Count, Settings, Share, Switch


class TrainerSettings(Settings):
    """The component's settings that only training reads."""

    first_phase_epochs: Count = 2
    """Train without the attention for this many epochs at first."""
    first_phase_steps: Count = 600
    """End that first phase after this many steps, if they come sooner."""
    leave_out: Switch = True
    """Leave each training document out of its own words' counts, so that they look new."""
    name_dropout: Share = 0.5
    """The share of rare capitalised words that training disguises as unseen words."""
    case_augmentation: Share = 0.15
    """The share of training documents that are shown in lower, upper or title case."""
    reference_sentences: Share = 0.5
    """The share of training documents that keep their annotated sentence boundaries."""
    average_decay: Share = 0.998
    """The decay of the moving average of the weights, which tags and is saved; 0 for none."""
    learn_rate_scale: float = Field(1.0, gt=0, description="a number above 0")
    """Multiplies the tagger's learning rate, but not that of a `tok2vec` layer or transformer."""


@dataclass
class TrainingState:
    """What a saved component needs, besides its predictor, to go on training.

    The first phase ends when either count reaches its limit.
    """

    first_phase_steps: int
    first_phase_words: int
    steps: int = 0
    words: int = 0
    term_coverage: float = 0.0  # the share of the distinct training names that the term list has
