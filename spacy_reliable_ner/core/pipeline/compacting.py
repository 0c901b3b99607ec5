"""Making a pipeline small: a tagger reads only a narrow projection of each word vector."""

from dataclasses import replace

from spacy.language import Language
from spacy.vectors import Vectors
from thinc.api import Model

from ..runtime.predictor import Predictor
from ..words.vectors import ProjectedTable, project


def with_projected_vectors(predictor: Predictor) -> Predictor:
    """One that has its own table in place of the pipeline's vectors, if it reads any.

    floret's stay as they are, since spaCy computes them from a word's characters.
    """
    table = predictor.words.vectors
    if table is None or table.floret or isinstance(table, ProjectedTable):
        return predictor
    network, weight = predictor.network.without_projection(table.width)
    words = replace(predictor.words, vectors=project(table, weight))
    store = predictor.store.with_network(network, words)
    return replace(predictor, network=network, words=words, store=store)


def compact(nlp: Language) -> Language:
    """Give each reliable_ner its vectors projected and quantised, and drop the pipeline's own
    unless a component's model still reads them. It changes and returns `nlp`."""
    needed = False
    for _, pipe in nlp.components:
        if hasattr(pipe, "project_vectors"):
            needed |= not pipe.project_vectors()
        if isinstance(model := getattr(pipe, "model", None), Model):
            needed |= any(node.name == "static_vectors" for node in model.walk())
    if not needed:
        nlp.vocab.vectors = Vectors()
    return nlp
