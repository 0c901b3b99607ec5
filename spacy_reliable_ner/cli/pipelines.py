"""Loading the pipeline that a command names."""

import re
from pathlib import Path

import spacy
from spacy.language import Language

from ..core.pipeline.hub_tagger import hub_pipeline
from ..errors import InputError

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def use_gpu(gpu_id: int) -> None:
    """Put every model that is made from now on on that GPU, if `gpu_id` is 0 or more."""
    if gpu_id >= 0:
        try:
            spacy.require_gpu(gpu_id)
        except ValueError as error:
            raise InputError(f"--gpu-id {gpu_id}: {error}. Install CuPy, or use -1.") from error


def is_hub_model(model: str) -> bool:
    """Whether MODEL means a Hugging Face model: its folder, or OWNER/NAME on the hub.

    A mistyped path in a folder that exists, such as training/model-bset, is never sent to the hub.
    """
    path = Path(model)
    if path.exists():
        return (path / "config.json").is_file() and not (path / "config.cfg").is_file()
    return bool(_HUB_NAME.fullmatch(model)) and not path.parent.exists()


def load_pipeline(model: str, gpu_id: int = -1) -> Language:
    """Load a spaCy pipeline, or make one of a Hugging Face token classifier, by folder or name.
    It runs on the GPU if `gpu_id` is 0 or more."""
    use_gpu(gpu_id)
    try:
        return hub_pipeline(model) if is_hub_model(model) else spacy.load(model)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the pipeline '{model}'. Give a folder such as training/model-best, the "
            "name of an installed package, or a Hugging Face token classifier such as "
            f"dslim/bert-base-NER. spaCy says: {error}"
        ) from error
