"""Finding the components of a pipeline that set entities."""

from collections.abc import Iterable, Iterator

from spacy.language import Language
from spacy.tokens import Doc

from ...errors import InputError
from .component import ReliableNER


def find_taggers(nlp: Language) -> dict[str, ReliableNER]:
    """The pipeline's active reliable_ner components, by name."""
    return {name: pipe for name, pipe in nlp.pipeline if isinstance(pipe, ReliableNER)}


def tagger_of(nlp: Language, name: str | None = None) -> ReliableNER:
    """The active reliable_ner component of this name, or else the first."""
    taggers = find_taggers(nlp)
    if not taggers:
        raise InputError(
            "The pipeline has no active reliable_ner component (components: "
            f"{', '.join(nlp.pipe_names) or 'none'}). Train one with `reliable-ner train`."
        )
    if name is not None and name not in taggers:
        raise InputError(
            f"The component '{name}' is not an active reliable_ner. "
            f"Choose from: {', '.join(taggers)}."
        )
    return taggers[name or next(iter(taggers))]


def entity_setters(nlp: Language) -> list[str]:
    """The names of the active components of any kind that set `doc.ents`."""
    return [name for name in nlp.pipe_names if "doc.ents" in nlp.get_pipe_meta(name).assigns]


def entity_labels(nlp: Language) -> list[str]:
    """The labels of all the `entity_setters`, each once."""
    labels = (label for name in entity_setters(nlp) for label in nlp.pipe_labels.get(name, ()))
    return list(dict.fromkeys(labels))


def until(nlp: Language, name: str, docs: Iterable[Doc | str]) -> Iterator[Doc]:
    """The Docs as the component `name` would get them."""
    return nlp.pipe(docs, disable=nlp.pipe_names[nlp.pipe_names.index(name) :])
