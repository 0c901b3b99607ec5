"""A fine-tuned encoder in 8 bits, as a `tok2vec` layer that ONNX Runtime runs without torch."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import Any, NoReturn

import numpy as np
import srsly
from spacy import registry
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Model, Shim
from threadpoolctl import ThreadpoolController

from ...errors import InputError
from ..text.tokens import flatten
from .wordpieces import PieceReader, Row

ARCHITECTURE = "spacy_reliable_ner.QuantisedEncoder.v1"
# By the name of the thinc layer that needs the package.
_REQUIREMENTS = {
    "quantised_encoder": "onnxruntime>=1.20,<2",
    "transformer": "spacy-transformers>=2.0.3,<3",
}


@registry.architectures(ARCHITECTURE)
def build_quantised_encoder(float32: str = "model-float32") -> Model:
    """An empty layer, for loading into. `float32` names the pipeline that can be trained."""
    shims: list[Shim] = [OnnxShim({})]
    return Model(
        "quantised_encoder", _forward, init=_refuse, shims=shims, attrs={"float32": float32}
    )


def note_requirements(nlp: Language, model: Model) -> None:
    """Note what an encoder inside this model needs. See `require`."""
    for layer in sorted({node.name for node in model.walk()} & _REQUIREMENTS.keys()):
        require(nlp, layer)


def require(nlp: Language, layer: str) -> None:
    """List the package that this kind of layer needs in the pipeline's meta, for `spacy package`.
    That finds only the packages whose own functions the config names."""
    if _REQUIREMENTS[layer] not in (listed := nlp.meta.get("requirements", [])):
        nlp.meta["requirements"] = [*listed, _REQUIREMENTS[layer]]


def import_onnxruntime() -> Any:
    """Import ONNX Runtime with its telemetry off. By default it reports to Microsoft."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    try:
        import onnxruntime
    except ImportError as error:
        raise InputError("An encoder in 8 bits needs: pip install onnxruntime") from error
    onnxruntime.disable_telemetry_events()  # for Windows, which may not read the variable
    return onnxruntime


class OnnxShim(Shim):
    """thinc's handle on the 8-bit encoder.

    parts: the ONNX `graph`, the `tokenizer` as JSON, the `reader`'s settings and the rows' `width`.
    """

    def __init__(self, parts: dict[str, Any]) -> None:
        super().__init__(None)
        self.parts = parts

    @cached_property
    def _session(self) -> Any:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A pool of its own would not survive a fork.
        providers = ["CPUExecutionProvider"]
        return onnxruntime.InferenceSession(self.parts["graph"], options, providers=providers)

    @cached_property
    def _reader(self) -> PieceReader:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(self.parts["tokenizer"])
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a text is text.

        def encode(texts: list[str]) -> list[list[int]]:
            return [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]

        return PieceReader(encode, **self.parts["reader"])

    def rows(self, docs: list[Doc]) -> list[np.ndarray]:
        """For each Doc, the mean state of each token's first and last piece.

        Each window runs alone and unpadded, because activations are scaled to 8 bits over all of
        one call's input. In a batch, a result would depend on its neighbours.
        """
        reader, session, tokens = self._reader, self._session, flatten(docs)

        def run(row: Row) -> np.ndarray:
            [states] = session.run(None, {"ids": np.array([reader.marked(row)], dtype=np.int64)})
            return states[0][reader.edges(row)].mean(axis=1)

        pieces = reader.read(tokens)
        windows = [slice(*window) for window in pieces.windows(reader.limit)]
        # The rows of whitespace and markup are not used. Zeros would look like a missing encoder.
        rows = np.ones((tokens.doc_offsets[-1], self.parts["width"]), dtype=np.float32)
        threads = min((each["num_threads"] for each in _blas().info()), default=1)
        with ThreadPoolExecutor(threads) as pool:
            results = pool.map(run, [pieces.ids[window] for window in windows])
            for window, result in zip(windows, results, strict=True):
                rows[tokens.positions[window]] = result
        return np.split(rows, tokens.doc_offsets[1:-1])

    def to_bytes(self) -> bytes:
        """The graph, tokenizer and settings as msgpack."""
        return srsly.msgpack_dumps(self.parts)

    def from_bytes(self, data: bytes) -> "OnnxShim":
        """Load what `to_bytes` gave, and start ONNX Runtime."""
        self.__dict__ = {**self.__getstate__(), "parts": srsly.msgpack_loads(data)}
        self._session  # noqa: B018  A missing library shows now, and not at the first text.
        return self

    def to_device(self, device_type: str, device_id: int) -> None:
        """It stays on the CPU."""

    def __getstate__(self) -> dict[str, Any]:
        return {k: value for k, value in vars(self).items() if k not in ("_session", "_reader")}


@cache
def _blas() -> ThreadpoolController:
    """The encoder takes as many threads as NumPy may, so it obeys the same limits."""
    return ThreadpoolController().select(user_api="blas")


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list, Callable]:
    if is_train:
        _refuse(model)
    shim: Any = model.shims[0]
    return [model.ops.asarray(rows) for rows in shim.rows(docs)], lambda _: []


def _refuse(model: Model, X: object = None, Y: object = None) -> NoReturn:
    raise InputError(
        "This pipeline's encoder is in 8 bits, so it can tag but not train. Train the pipeline "
        f"that it was made from, {model.attrs['float32']}, which was saved beside it."
    )
