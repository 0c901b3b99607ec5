"""Computing a frozen transformer's output for each Doc once, rather than in every epoch."""

import hashlib
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from spacy import registry
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

MAX_BYTES = 8 << 30  # At about 5 kB a word. Beyond it, Docs are computed every time.


class _CachedPipe:
    """Stands in for a transformer's `pipe`, and keeps its outputs in a temporary file."""

    def __init__(self, transformer: Any) -> None:
        self._transformer, self._compute = transformer, transformer.pipe
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._places: dict[bytes, tuple[int, int]] = {}

    def __call__(self, docs: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        from spacy_transformers import TransformerData

        for batch in minibatch(docs, batch_size):
            known = [doc for doc in batch if _key(doc) in self._places]
            for doc in self._compute([doc for doc in batch if _key(doc) not in self._places]):
                if (end := self._file.seek(0, 2)) < MAX_BYTES:
                    self._places[_key(doc)] = end, self._file.write(doc._.trf_data.to_bytes())
            for doc in known:
                start, size = self._places[_key(doc)]
                self._file.seek(start)
                data = TransformerData.empty().from_bytes(self._file.read(size))
                # It comes back in NumPy's arrays, which a listener on a GPU cannot join.
                outputs, ops = data.model_output, self._transformer.model.ops
                if "last_hidden_state" in outputs:
                    outputs["last_hidden_state"] = ops.asarray(outputs["last_hidden_state"])
                doc._.trf_data = data
            yield from batch

    def update(self, *arguments: Any, **options: Any) -> Any:
        """Stop caching, since the transformer is being trained and its outputs will change."""
        del self._transformer.pipe, self._transformer.update
        return self._transformer.update(*arguments, **options)


def _key(doc: Doc) -> bytes:
    return hashlib.sha256(doc.to_array(["ORTH", "SPACY", "SENT_START"]).tobytes()).digest()


def load_frozen_transformers(nlp: Language) -> None:
    """Load the pretrained weights of each frozen transformer that has none yet.

    spaCy does not initialise frozen components, so only a sourced one would have any.
    """
    for name in nlp.disabled:
        pipe: Any = nlp.get_pipe(name)
        frozen = name in nlp.config["training"]["frozen_components"]
        attrs = getattr(getattr(pipe, "model", None), "attrs", {})
        if frozen and attrs.get("has_transformer") is False:
            pipe.initialize(lambda: [])
            for _, component in nlp.pipeline:
                pipe.find_listeners(component)


@registry.callbacks("spacy_reliable_ner.cache_frozen.v1")
def cache_frozen() -> Callable[[Language, dict[str, Any]], None]:
    """A `[training.before_update]` callback that caches the output of frozen transformers."""

    def before_update(nlp: Language, info: dict[str, Any]) -> None:
        for name in nlp.config["training"]["frozen_components"] if info["step"] == 0 else ():
            pipe: Any = nlp.get_pipe(name)
            if nlp.get_pipe_meta(name).factory == "transformer":
                pipe.pipe = _CachedPipe(pipe)
                pipe.update = pipe.pipe.update

    return before_update
