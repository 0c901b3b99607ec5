"""Cross-validation: each part of a corpus is judged by a model that was trained on the rest."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc, Span
from thinc.api import Config

from ..core.pipeline.fitting import fit
from ..core.pipeline.lookup import find_taggers, until
from ..core.pipeline.schedules import fit_schedule
from ..errors import InputError
from ..evaluation.concordance import sentence_starts
from ..evaluation.matching import Entity
from .excerpts import cut, excerpt, inside_spans, unlabelled

FOLDS = 4
LEAST = 1e-4  # A span that is less probable counts as this probable.
_STEPS_PER_ROOT_WORD, _FEWEST_STEPS = 3.0, 300
_PARTS_PER_FOLD = 4  # A document is cut only if it is too large a share of the corpus.

Guesses = dict[Entity, float]


class Part(NamedTuple):
    """A Doc of a corpus, or a run of its sentences."""

    number: int  # the index of its Doc in the corpus
    span: Span
    reference: Doc


def divide(docs: Sequence[Doc], count: int = FOLDS) -> list[list[Part]]:
    """Folds of about one size. Copies of a text share a fold, so that none is judged unfairly."""
    size = math.ceil(sum(map(len, docs)) / count / _PARTS_PER_FOLD)
    copies: dict[str, list[Part]] = {}
    for part in (part for each in enumerate(docs) for part in _parts(*each, size)):
        copies.setdefault("".join(part.span.text.lower().split()), []).append(part)
    if len(copies) < count:
        raise InputError(
            f"The data has too little text to divide into {count} folds. Give more sentences."
        )
    folds: list[list[Part]] = [[] for _ in range(count)]
    sizes = [0] * count
    for group in sorted(copies.values(), key=lambda group: -len(group[0].span)):
        smallest = sizes.index(min(sizes))
        folds[smallest] += group
        sizes[smallest] += len(group[0].span)
    return folds


def others(folds: Sequence[list[Part]], fold: list[Part]) -> list[Doc]:
    """The annotated Docs of every fold but this one."""
    return [part.reference for other in folds if other is not fold for part in other]


def cross_validate(config: Config, docs: Sequence[Doc]) -> list[Guesses]:
    """Each Doc's possible spans, on its own tokens, with their held-out probabilities."""
    words, folds = sum(map(len, docs)), divide(docs)
    steps = max(round(_STEPS_PER_ROOT_WORD * math.sqrt(words)), _FEWEST_STEPS)
    steps = min(steps, config["training"]["max_steps"] or steps)
    guesses: list[Guesses] = [{} for _ in docs]
    for number, fold in enumerate(folds):
        nlp = train_briefly(config, others(folds, fold), steps, f"Fold {number + 1} of {FOLDS}")
        [(name, ner)] = find_taggers(nlp).items()
        ner.predictor = replace(ner.predictor, temperature=1.0)  # It has had no time to overfit.
        held_out = until(nlp, name, (unlabelled(nlp.vocab, part.reference) for part in fold))
        for part, doc in zip(fold, held_out, strict=True):
            doc.set_ents([], default="missing")  # A ruler's entities would bind the lattice.
            offset = part.span.start_char
            for span, probability in ner.candidates([doc], LEAST)[0]:
                entity = Entity(offset + span.start_char, offset + span.end_char, span.label_)
                guesses[part.number][entity] = probability
    return guesses


def train_briefly(config: Config, docs: Sequence[Doc], steps: int, description: str) -> Language:
    """Train on the annotated tokens, without the attentions, which need thousands of steps."""
    config = fit_schedule(config, sum(map(len, docs)), steps)
    for section in config["components"].values():
        if section.get("factory") == "reliable_ner":
            section["model"].update(document_mentions=0, corpus_mentions=0)
    return fit(config, docs, description, make_input=unlabelled)


def _parts(number: int, doc: Doc, size: int) -> list[Part]:
    if len(doc) < 2 * size:
        return [Part(number, doc[:], doc)] if doc.text.strip() else []
    starts = sorted(set(sentence_starts(doc)) - inside_spans(doc))
    return [Part(number, span, excerpt(span)) for span in cut(doc, starts, size)]
