"""The student's config and the labelled data, read and checked before any long stage starts."""

from pathlib import Path
from typing import Any

from spacy import util
from spacy.training import Example
from thinc.api import Config, get_torch_default_device, set_gpu_allocator

from ..errors import InputError
from ..evaluation import read_gold as check_annotated
from ..pipeline import driving
from ..pipeline.component import ReliableNER
from ..training.gold import read_gold
from .stages import digest, digest_content


class Setup:
    """`nlp` is the config's pipeline, never trained: its tokenizer and vocabulary serve all."""

    def __init__(
        self,
        config: Config | str | Path,
        train: str | Path | None,
        dev: str | Path | None,
        steps: int | None,
    ) -> None:
        source, (self.nlp, _) = driving.config_name(config), driving.untrained_pipeline(config)
        self.config, self.steps = self.nlp.config.copy(), steps
        allocator = self.config.interpolate()["training"]["gpu_allocator"]
        if allocator and get_torch_default_device().type == "cuda":
            set_gpu_allocator(allocator)
        taggers = [pipe for _, pipe in self.nlp.pipeline if isinstance(pipe, ReliableNER)]
        if len(taggers) != 1:
            raise InputError(f"{source} has {len(taggers)} reliable_ner components. Give it one.")
        self.name, self.spans_key = taggers[0].name, taggers[0].spans_key

        self.digests: dict[str, str | None] = {}
        self.train, self.dev = self._read("train", train), self._read("dev", dev)
        self.labels: list[str] = []
        for split, examples in (("dev", self.dev), ("train", self.train)):
            if examples:
                self.labels = self._labels(examples)
                if not self.labels:
                    path = self.config["paths"][split]
                    raise InputError(f"{path} has no entities. Give labelled data with some.")

    @property
    def tokenizer(self) -> Any:
        return [self.config["nlp"][key] for key in ("lang", "tokenizer", "after_creation")]

    def training_digest(self, config: Config) -> str:
        """Of a config, the labelled data, and the vectors, terms and pipelines that it names."""
        settings = config.interpolate()
        sources = [each.get("source") for each in settings["components"].values()]
        first = settings["initialize"]
        inputs = first, first["components"].get(self.name, {}), first["after_init"] or {}
        names = [*sources, *(value for section in inputs for value in section.values())]
        contents = [digest_content(name) for name in names if isinstance(name, str)]
        for split in ("train", "dev"):
            settings["paths"][split] = settings["corpora"][split]["path"] = None
        return digest(settings, contents, self.digests)

    def _read(self, split: str, given: str | Path | None) -> list[Example]:
        paths = self.config["paths"]
        path = paths[split] = paths.get(split) if given is None else str(given)
        self.digests[split] = digest_content(path and Path(path))
        if path is None:
            return []
        check_annotated(path)
        settings = self.config.interpolate()
        [corpus] = util.resolve_dot_names(settings, [settings["training"][f"{split}_corpus"]])
        return list(corpus(self.nlp))

    def _labels(self, examples: list[Example]) -> list[str]:
        """On the annotated tokens, which no name can fail to fit."""
        references = [Example(each.reference, each.reference) for each in examples]
        return read_gold(references, "exact", self.spans_key).names
