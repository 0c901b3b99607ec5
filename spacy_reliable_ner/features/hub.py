"""Reading a model from the Hugging Face hub or a folder. Its own code is never run."""

from typing import Any

from ..errors import InputError


class HubModel:
    """Its weights are read only when they are needed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.config = self.load("AutoConfig")
        kinds = self.config.architectures or ()
        self.is_tagger = any(kind.endswith("ForTokenClassification") for kind in kinds)

    def load(self, auto_class: str) -> Any:
        try:
            import transformers
        except ImportError as error:
            raise InputError(
                f"{self.name} is read as a Hugging Face model, which needs the extra: "
                'pip install ".[transformers]"'
            ) from error
        try:
            loader = getattr(transformers, auto_class)
            return loader.from_pretrained(self.name, trust_remote_code=False)
        except Exception as error:  # The hub and each file format raise errors of their own.
            raise InputError(
                f"Cannot load {self.name} as a Hugging Face model. Check its name or folder. "
                f"transformers says: {error}"
            ) from error

    def tokenizer(self) -> Any:
        tokenizer = self.load("AutoTokenizer")
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise InputError(f"{self.name} has no tokenizer. Save one beside the model.")
        return tokenizer

    def tokenizer_rules(self) -> str:
        """In the JSON of the `tokenizers` library, which runs them without transformers."""
        if not hasattr(tokenizer := self.tokenizer(), "backend_tokenizer"):
            raise InputError(
                f"The tokenizer of {self.name} is written in Python, so a pipeline cannot store "
                "it. Take the word pieces of another encoder, such as BERT or XLM-R."
            )
        return tokenizer.backend_tokenizer.to_str()
