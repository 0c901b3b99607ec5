"""A Hugging Face tagger as a teacher."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from spacy.tokens import Doc
from thinc.api import get_torch_default_device

from ..bulk.fingerprints import digest_files
from ..decoding.lattice import Lattice
from ..decoding.tags import BEGIN, END, INSIDE, SINGLE
from ..errors import InputError
from ..features.hub import HubModel
from ..features.tokens import Tokens, flatten
from ..features.wordpieces import PieceReader, quick_precision
from .guesses import LEAST, Guess, with_guesses

# A transformer that has learnt its training data by heart is too sure of other text.
TEMPERATURE = 1.75
_PREFIXED = re.compile(r"([BIELSU])[-_](.+)")


def model_digest(model: HubModel) -> str:
    if (folder := Path(model.name)).is_dir():
        return digest_files(sorted(filter(Path.is_file, folder.iterdir())), folder)
    return f"{model.name} {getattr(model.config, '_commit_hash', '')}"


def model_labels(model: HubModel) -> list[str]:
    return sorted({label for label, _ in _tags(model) if label})


def _tags(model: HubModel) -> list[tuple[str, bool]]:
    """A tagger's outputs: the label of each ("" for O), and whether it opens a name."""
    tags = []
    for _, name in sorted(model.config.id2label.items()):
        match = _PREFIXED.fullmatch(name)
        tags.append((match[2], match[1] in "BSU") if match else (name * (name != "O"), False))
    if all(label for label, _ in tags):
        raise InputError(
            f"--teacher {model.name} is no name tagger: its id2label has no O tag, but "
            f"{', '.join(list(model.config.id2label.values())[:5])}. Name its tags in its "
            "config.json, as in O, B-PER, I-PER."
        )
    return tags


class HubTeacher:
    """A token classifier, whose IO, IOB1, IOB2, BIOES or BILOU tags become the lattice's."""

    def __init__(self, source: HubModel, make_doc: Callable[[str], Doc]) -> None:
        self.labels, self.make_doc = model_labels(source), make_doc
        wanted = [("", False), *((n, opens) for n in self.labels for opens in (True, False))]
        self.table = torch.tensor(
            [[float(tag == each) for each in wanted] for tag in _tags(source)]
        )
        self.reader = PieceReader(source.tokenizer(), source.config)
        model = source.load("AutoModelForTokenClassification")
        self.model = model.float().to(get_torch_default_device())

    def label(self, texts: Sequence[str]) -> list[Doc]:
        docs = [self.make_doc(text) for text in texts]
        tokens = flatten(docs)
        guesses: list[list[Guess]] = [[] for _ in docs]
        if len(tokens):
            scores = self.score(tokens)[None]
            lattice = Lattice(scores, tokens.gaps(joining=True), temperature=TEMPERATURE)
            spans = lattice.candidates(LEAST)
            places = tokens.positions - tokens.doc_offsets[tokens.doc_of]
            owners, starts = tokens.doc_of[spans.starts], places[spans.starts]
            ends = places[spans.ends - 1] + 1
            columns = (column.tolist() for column in (owners, starts, ends, *spans[2:]))
            for owner, start, end, label, layer, probability in zip(*columns, strict=True):
                guesses[owner].append(Guess(start, end, self.labels[label], layer, probability))
        return [with_guesses(doc, own) for doc, own in zip(docs, guesses, strict=True)]

    @torch.inference_mode()
    def score(self, tokens: Tokens) -> np.ndarray:
        """(words, tags) log probabilities, from each word's first piece."""
        reader, pieces = self.reader, self.reader.read(tokens)
        windows = pieces.windows(reader.limit)
        rows = [pieces.ids[start:end] for start, end in windows]
        with quick_precision(self.model.device):
            logits = zip(reader.run(self.model, "logits", rows), rows, strict=True)
        firsts = torch.cat([own[reader.edges(row)[:, 0].tolist()] for own, row in logits])
        chances = firsts.cpu().softmax(dim=1) @ self.table
        begin, inside = chances[:, 1::2], chances[:, 2::2]
        already_open = (begin + inside).roll(1, dims=0)
        already_open[[start for start, _ in windows]] = 0
        names = chances.new_empty(*begin.shape, 4)
        # An I tag opens a name too, unless it follows its own label.
        names[..., [BEGIN, SINGLE]] = (begin + inside * (1 - already_open).clamp(min=0))[..., None]
        names[..., [INSIDE, END]] = inside[..., None]
        return torch.cat([chances[:, :1], names.flatten(1)], dim=1).clamp(min=1e-30).log().numpy()
