"""spaCy pipelines as teachers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..core.pipeline.component import ReliableNER
from ..core.pipeline.hub_tagger import HubTagger
from ..core.pipeline.lookup import entity_labels, entity_setters, until
from ..errors import InputError
from .guesses import LEAST, MAX_LAYERS, Guess, with_guesses

Weighted = list[tuple[Span, float]]


def is_pipeline(name: str) -> bool:
    """Whether this is an installed package or the folder of a spaCy pipeline."""
    return spacy.util.is_package(name) or Path(name, "config.cfg").is_file()


def load_pipeline(name: str, option: str) -> Language:
    """Load the pipeline that a command's `option` names, which must set entities."""
    try:
        nlp = spacy.load(name)
    except Exception as error:  # A package's or a component's own code may raise anything.
        raise InputError(f"Cannot load {option} {name} as a spaCy pipeline: {error}") from error
    if not entity_labels(nlp):
        raise InputError(f"{option} {name} has no component that sets entities. Choose another.")
    return nlp


class PipelineTeacher:
    """The mean of the pipelines' probabilities. Several must share a tokenizer.

    A pipeline's last tagger gives probabilities if it is a reliable_ner or a Hugging Face
    classifier. All other entities count as certain.
    """

    def __init__(self, pipelines: Sequence[Language]) -> None:
        self.pipelines = pipelines

    def label(self, texts: Sequence[str]) -> list[Doc]:
        """One Doc a text, with the teacher's guesses."""
        docs = []
        for answers in zip(*(_weigh(nlp, texts) for nlp in self.pipelines), strict=True):
            totals: dict[tuple[int, int, str], float] = {}
            for span, probability in (pair for _, weighted in answers for pair in weighted):
                key = span.start, span.end, span.label_
                totals[key] = totals.get(key, 0.0) + probability / len(answers)
            docs.append(with_guesses(answers[0][0], in_layers(totals)))
        return docs


def in_layers(spans: dict[tuple[int, int, str], float]) -> list[Guess]:
    """Put each span, longest first, in the first layer that still has room for its probability.
    So rivals share a layer, and a name inside a likely name goes below it."""
    room = np.ones((MAX_LAYERS, max((end for _, end, _ in spans), default=0)))
    guesses = []
    for start, end, label in sorted(spans, key=lambda span: (span[0] - span[1], span)):
        probability = spans[start, end, label]
        free = room[:, start:end].min(axis=1)
        layer = int(np.minimum(free, 0.75 * probability).argmax())
        if free[layer] > 0:
            room[layer, start:end] -= probability
            guesses.append(Guess(start, end, label, layer, probability))
    return guesses


def _weigh(nlp: Language, texts: Sequence[str]) -> list[tuple[Doc, Weighted]]:
    """Each text's Doc, and its possible entities with their probabilities."""
    name = entity_setters(nlp)[-1]
    last, place = nlp.get_pipe(name), nlp.pipe_names.index(name)
    if isinstance(last, ReliableNER | HubTagger):
        docs = list(until(nlp, name, texts))
        found = last.candidates(docs, LEAST)
    else:
        docs = list(nlp.pipe(texts, disable=nlp.pipe_names[place + 1 :]))
        found = [[] for _ in docs]
    return [
        (doc, [*((ent, 1.0) for ent in doc.ents), *weighted])
        for doc, weighted in zip(docs, found, strict=True)
    ]
