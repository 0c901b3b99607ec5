"""Reading a model from the Hugging Face hub or a folder. Its own code is never run."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from ...errors import InputError


class HubModel:
    """A model's name or folder, and its config. The weights are read only when asked for."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.config = self._load("AutoConfig", "config")
        kinds = self.config.architectures or ()
        self.is_tagger = any(kind.endswith("ForTokenClassification") for kind in kinds)

    @property
    def revision(self) -> str:
        """The commit that a name on the hub stands for now, or "" for a folder."""
        from transformers.utils import cached_file

        if Path(self.name).is_dir():
            return ""
        # The cache keeps each commit's files in a folder that is named after it.
        return Path(str(cached_file(self.name, "config.json"))).parent.name

    def download_size(self) -> int | None:
        """The bytes of weights that `load` has still to download, or None if that is not known."""
        from huggingface_hub import errors, hf_hub_download

        if Path(self.name).is_dir():
            return 0
        for file in ("model.safetensors", "pytorch_model.bin"):
            with suppress(OSError, errors.EntryNotFoundError, errors.DryRunError):
                plan = hf_hub_download(self.name, file, dry_run=True)
                return plan.file_size if plan.will_download else 0
        return None

    def load(self, auto_class: str) -> Any:
        """The model with its weights, as that class of the transformers library builds it."""
        model, report = self._load(auto_class, "weights", output_loading_info=True)
        # BERT's pooler is for classifying sentences, and nothing here uses it.
        if missing := sorted(key for key in report["missing_keys"] if "pooler." not in key):
            message = f"{self.name} has no weights for {len(missing)} tensors, such as {missing[0]}"
            if auto_class == "AutoModelForTokenClassification":
                raise InputError(f"{message}, so its tags would be random. Give a trained model.")
            warnings.warn(f"{message}. Those start at random.", stacklevel=2)
        return model

    def tokenizer(self) -> Any:
        """The model's tokenizer, as the transformers library loads it."""
        tokenizer = self._load("AutoTokenizer", "tokenizer")
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise InputError(f"{self.name} has no tokenizer. Save one beside the model.")
        return tokenizer

    def tokenizer_rules(self) -> str:
        """The tokenizer as JSON, which the `tokenizers` library runs without transformers."""
        return tokenizer_rules(self.tokenizer(), self.name)

    def _load(self, auto_class: str, part: str, **options: Any) -> Any:
        try:
            import transformers
        except ImportError as error:
            raise InputError(
                f"{self.name} is read as a Hugging Face model, which needs the extra: "
                'pip install ".[transformers]"'
            ) from error
        try:
            with _quietly(transformers.logging):
                loader = getattr(transformers, auto_class)
                return loader.from_pretrained(self.name, trust_remote_code=False, **options)
        except Exception as error:  # The hub and each file format raise errors of their own.
            raise InputError(
                f"Cannot load the {part} of {self.name} as a Hugging Face model. Check its name "
                f"or folder. transformers says: {error}"
            ) from error


def tokenizer_rules(tokenizer: Any, name: str) -> str:
    """The JSON of a loaded tokenizer. `name` is its model's, for the error."""
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(
            f"The tokenizer of {name} is written in Python, so a pipeline cannot run it without "
            "transformers. Choose another encoder, such as BERT or XLM-R."
        )
    return tokenizer.backend_tokenizer.to_str()


@contextmanager
def _quietly(logging: Any) -> Iterator[None]:
    """Hide transformers' table of unused weights, and its progress bars unless on a terminal."""
    with ExitStack() as undo:
        undo.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled() and not sys.stderr.isatty():
            undo.callback(logging.enable_progress_bar)
            logging.disable_progress_bar()
        yield
