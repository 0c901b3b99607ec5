"""What `train` and `distill` are given, read and checked before any long stage starts."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy import util
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from thinc.api import Config

from ..bulk.driver import say
from ..bulk.reading import InputFormat, name_passed_over, read_texts
from ..core.pipeline.fitting import read_config
from ..core.training.gold import read_gold
from ..core.words.hub import HubModel
from ..corpora.corpus import read_annotations
from ..corpora.docbins import has_entities
from ..corpora.options import ReadOptions
from ..errors import InputError
from ..io.files import STANDARD_STREAM
from .pipelines import load_pipeline
from .stages import digest, digest_content

Annotations = str | Path | Sequence[Doc]


def read_labelled(
    path: str | Path, lang: str, reading: ReadOptions | None
) -> tuple[list[Doc], list[str]]:
    """The Docs of anything that `convert` reads, and lines that count what was left out."""
    docs, report = read_annotations(path, lang, reading)
    if not any(map(has_entities, docs)):
        raise InputError(f"{path} has no entities. Give labelled data with some.")
    for notice in report.notices():
        say(notice)
    repairs = [f"Repaired or skipped while reading: {len(report.changes):,}"] * bool(report.changes)
    return [doc for doc in docs if doc.text.strip()], report.losses() + repairs


def check_sources(
    vectors: str | None, word_pieces: str | None, start_from: str | None, text: str | Path | None
) -> None:
    """Refuse now the vectors, models and text that would fail when training starts."""
    if str(text) == STANDARD_STREAM:
        raise InputError("--text is read several times. Give a file or a folder, not -.")
    if word_pieces:
        HubModel(word_pieces).tokenizer_rules()
    if start_from:
        load_pipeline(start_from, "--start-from")
    if vectors and not (util.is_package(vectors) or (Path(vectors) / "vocab").is_dir()):
        raise InputError(
            f"--vectors {vectors} is neither an installed pipeline nor a pipeline's folder. "
            "Get one with `spacy download`, or make one from text or a vectors file with "
            "`reliable-ner vectors`."
        )
    if text is not None and next(read_texts(text), None) is None:
        raise InputError(f"--text {text} holds no text. Give a file or folder of documents.")
    if text is not None:
        name_passed_over(text, InputFormat.AUTO)


class DistillInputs:
    """The student's config and the labelled data.

    `nlp` is the config's pipeline, never trained: every stage uses its tokenizer and vocabulary.
    """

    def __init__(
        self,
        config: Config | str | Path,
        train: Annotations | None,
        dev: Annotations | None,
        steps: int | None,
        reading: ReadOptions | None = None,
    ) -> None:
        self.config, self.nlp, tagger = read_config(config)
        self.name, self.spans_key, self.steps = tagger.name, tagger.spans_key, steps
        self.digests: dict[str, str | None] = {"train": None, "dev": None}
        self.train, self.dev = self._read("train", train, reading), self._read("dev", dev, reading)
        # On the annotated tokens, which no name can fail to fit.
        gold = [Example(each.reference, each.reference) for each in self.train or self.dev]
        self.labels = read_gold(gold, "exact", self.spans_key).names if gold else []

    @property
    def tokenizer(self) -> Any:
        """The settings that decide the student's tokens."""
        return [self.config["nlp"][key] for key in ("lang", "tokenizer", "after_creation")]

    def training_digest(self, config: Config) -> str:
        """A digest of a config, the labelled data, and the files and pipelines that it names."""
        settings = config.interpolate()
        sources = [each.get("source") for each in settings["components"].values()]
        first = settings["initialize"]
        inputs = first, first["components"].get(self.name, {}), first["after_init"] or {}
        names = [*sources, *(value for section in inputs for value in section.values())]
        contents = [digest_content(name) for name in names if isinstance(name, str)]
        for split in ("train", "dev"):
            settings["paths"][split] = settings["corpora"][split]["path"] = None
        return digest(settings, contents, self.digests)

    def _read(
        self, split: str, given: Annotations | None, reading: ReadOptions | None
    ) -> list[Example]:
        """The examples as the config's corpus reader makes them, which reads only DocBins."""
        if not (docs := given or self.config["paths"].get(split)):
            return []
        if isinstance(docs, str | Path):
            docs = read_labelled(docs, str(self.nlp.lang), reading)[0]
        with tempfile.TemporaryDirectory() as folder:
            DocBin(docs=docs, store_user_data=True).to_disk(path := Path(folder, "docs.spacy"))
            self.digests[split], config = digest_content(path), self.config.copy()
            config["paths"][split] = str(path)
            settings = config.interpolate()
            [corpus] = util.resolve_dot_names(settings, [settings["training"][f"{split}_corpus"]])
            return list(corpus(self.nlp))
