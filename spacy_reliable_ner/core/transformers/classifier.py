"""A Hugging Face token classifier's tags, as scores for the lattice."""

import re

import numpy as np
import torch
from thinc.api import get_torch_default_device

from ...errors import InputError
from ..decoding.tags import BEGIN, END, INSIDE, SINGLE
from ..nn.threads import make_forks_safe
from ..text.tokens import Tokens
from ..words.hub import HubModel
from .running import quick_precision, run_windows
from .wordpieces import PieceReader

_PREFIXED = re.compile(r"([BIELSU])[-_](.+)")


def classifier_labels(model: HubModel) -> list[str]:
    """The entity labels of a token classifier, from its config alone."""
    return sorted({label for label, _ in _tags(model) if label})


def _tags(model: HubModel) -> list[tuple[str, bool]]:
    """A classifier's outputs: the label of each ("" for O), and whether it opens a name."""
    if not model.is_tagger:
        raise InputError(
            f"{model.name} is a Hugging Face model, but no token classifier, so it cannot tag. "
            "Give one such as dslim/bert-base-NER, or train this one with `train --encoder`."
        )
    tags = []
    for _, name in sorted(model.config.id2label.items()):
        match = _PREFIXED.fullmatch(name)
        tags.append((match[2], match[1] in "BSU") if match else (name * (name != "O"), False))
    if all(label for label, _ in tags):
        raise InputError(
            f"{model.name} is no name tagger: its id2label has no O tag, but "
            f"{', '.join(list(model.config.id2label.values())[:5])}. Name its tags in its "
            "config.json, as in O, B-PER, I-PER."
        )
    return tags


class TokenClassifier:
    """A loaded classifier, whose IO, IOB1, IOB2, BIOES or BILOU tags become the lattice's."""

    def __init__(self, source: HubModel, mixed_precision: bool) -> None:
        self.labels, self.mixed_precision = classifier_labels(source), mixed_precision
        wanted = [("", False), *((n, opens) for n in self.labels for opens in (True, False))]
        # From the classifier's tags to O, and each label's B and I.
        self.table = torch.tensor(
            [[float(tag == each) for each in wanted] for tag in _tags(source)]
        )
        self.reader = PieceReader.of(source.tokenizer(), source.config)
        model = source.load("AutoModelForTokenClassification")
        self.model = model.float().to(get_torch_default_device())
        make_forks_safe()

    @torch.inference_mode()
    def score(self, tokens: Tokens) -> np.ndarray:
        """(words, tags) log probabilities, from each word's first piece."""
        reader, pieces = self.reader, self.reader.read(tokens)
        windows = pieces.windows(reader.limit)
        rows = [pieces.ids[start:end] for start, end in windows]
        with quick_precision(self.model.device, self.mixed_precision):
            logits = zip(run_windows(self.model, "logits", reader, rows), rows, strict=True)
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
