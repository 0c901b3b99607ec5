"""A Hugging Face token classifier as a pipeline component, for tagging with no training."""

from collections.abc import Iterable, Iterator

import numpy as np
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.tokens import Doc, Span
from spacy.util import compile_infix_regex, registry

from ...tokenizing import blank_pipeline
from ...tokenizing.languages import UNSPACED
from ..decoding.moves import legal_moves
from ..decoding.spans import NO_SPANS
from ..evidence.citations import cite
from ..runtime.predictor import Scored
from ..text.annotations import preset_tokens
from ..text.tokens import by_token_budget, flatten
from ..transformers.serving import require
from ..words.hub import HubModel
from .predictions import Predictions, annotate, find_candidates

FACTORY = "reliable_ner_huggingface"
# A transformer that has learnt its training data by heart is too sure of other text.
TEMPERATURE = 1.75
_TOKEN_BUDGET = 5000


@Language.factory(FACTORY, assigns=["doc.ents", "token.ent_iob", "token.ent_type"])
def make_hub_tagger(nlp: Language, name: str, model: str, mixed_precision: bool = False) -> Pipe:
    """Make the component. `model` is a name or folder, which is saved in place of the weights."""
    require(nlp, "transformer")
    return HubTagger(name, HubModel(model), mixed_precision)


class HubTagger(Pipe):
    """Sets entities and their confidence. Its methods do what those of `ReliableNER` do."""

    spans_key = None

    def __init__(self, name: str, source: HubModel, mixed_precision: bool) -> None:
        from ..transformers.classifier import TokenClassifier

        self.name, self.classifier = name, TokenClassifier(source, mixed_precision)
        self.scorer = registry.scorers.get("spacy.ner_scorer.v1")()

    @property
    def labels(self) -> tuple[str, ...]:
        """The entity labels, in the order of the lattice's tags."""
        return tuple(self.classifier.labels)

    @property
    def label_data(self) -> list[str]:
        """The labels, as a list."""
        return self.classifier.labels

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        """Tag a stream. Entities that a Doc has already are kept."""
        for docs in self.batches(stream, batch_size):
            if (scored := self.run(docs)) is not None:
                tokens, spans = scored.tokens, scored.best()
                found = Predictions(
                    tokens, spans, self.labels, cite(tokens, spans, None), None, True
                )
                annotate(docs, found, self.name)
            yield from docs

    def batches(self, docs: Iterable[Doc], limit: int | None = None) -> Iterator[list[Doc]]:
        """Group Docs for `run`, at most `limit` at a time."""
        return by_token_budget(docs, _TOKEN_BUDGET, limit)

    def run(self, docs: list[Doc]) -> Scored | None:
        """The tag scores of one of `batches`, or None if that is all whitespace."""
        if not len(tokens := flatten(docs)):
            return None
        scores = self.classifier.score(tokens)[None]
        return Scored(
            tokens=tokens,
            gaps=tokens.gaps(joining=True),
            terms=NO_SPANS,
            scores=scores,
            moves=legal_moves(scores.shape[-1]),
            allowed=np.ones(1, dtype=bool),
            preset=preset_tokens(tokens),
            temperature=TEMPERATURE,
            attended=None,  # type: ignore[arg-type]
            gates={},
        )

    def entities(self, doc: Doc) -> list[Span]:
        """The spans where this component writes them."""
        return list(doc.ents)

    def candidates(self, docs: Iterable[Doc], least: float) -> list[list[tuple[Span, float]]]:
        """Each Doc's spans of at least this probability, whether on the best path or not."""
        return find_candidates(self.batches(docs), self.run, least, self.labels)


def hub_pipeline(model: str, mixed_precision: bool = False) -> Language:
    """A pipeline that tags with a Hugging Face token classifier, given by name or folder.

    A model does not say its language, so the tokenizer is the multilingual one, with a token for
    each character of the scripts that have no spaces.
    """
    nlp = blank_pipeline("xx")
    infixes = [*(nlp.Defaults.infixes or ()), f"(?=[{UNSPACED}])|(?<=[{UNSPACED}])(?=.)"]
    nlp.tokenizer.infix_finditer = compile_infix_regex(infixes).finditer  # type: ignore
    nlp.add_pipe(FACTORY, config={"model": model, "mixed_precision": mixed_precision})
    return nlp
