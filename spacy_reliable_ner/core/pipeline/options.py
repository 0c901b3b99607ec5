"""The component's settings. They share one config section, and each stage gets its own."""

from typing import Any, NamedTuple

from pydantic import Field

from ..evidence.store import IndexSettings
from ..settings import Settings, Share, Switch
from ..training.state import TrainerSettings


class ServingSettings(Settings):
    """These are also attributes of the component, which can be set at any time."""

    threshold: Share = 0.0
    """Drop entities of lower confidence. `train`, `distill` and `calibrate` set it."""
    record_evidence: Switch = True
    """Store supporting sentences on each Doc. Entities and confidence do not depend on it."""
    save_sentences: Switch = False
    """Save the stored index's sentences with the pipeline, and quote them in tagged Docs."""
    spans_key: str | None = Field(None, min_length=1, description="a span group's name, or null")
    """The span group to train from and write to, in place of `doc.ents`."""


class ComponentSettings(NamedTuple):
    """The component's settings, by the stage that reads them."""

    serving: ServingSettings
    evidence: IndexSettings
    training: TrainerSettings


def read_settings(config: dict[str, Any]) -> ComponentSettings:
    """Check the values of the component's config section, and fill in the defaults."""
    return ComponentSettings(
        ServingSettings(**config), IndexSettings(**config), TrainerSettings(**config)
    )
