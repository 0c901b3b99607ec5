"""The `reliable_ner` pipeline component."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.scorer import Scorer
from spacy.tokens import Doc, Span
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, get_current_ops, set_current_ops

from ..decoding.spans import NO_SPANS
from ..errors import InputError
from ..evidence.citations import cite
from ..evidence.index import CorpusIndex, combine, empty_index
from ..features.term_lists import with_terms
from ..features.tokens import by_token_budget
from ..inference.predictor import Predictor, Scored
from ..io import container
from ..nn.threads import make_forks_safe, on_device
from ..training.initialize import first_predictor, first_state, read_corpus_once
from ..training.reports import warn_if_nothing_to_learn
from ..training.state import TrainingState
from ..training.trainer import Trainer
from ..training.wrapper import predict_tok2vec, shim_of, tok2vec_of
from . import saving
from .collections import OpenBlocks
from .compacting import with_projected_vectors
from .frozen import load_frozen_transformers
from .migrations import MIGRATIONS
from .options import ComponentSettings
from .predictions import Predictions, annotate, by_doc

_FILE = "model.bin"
_REHEARSAL_DROPOUT = 0.3


def _setting(name: str) -> Any:
    def assign(self: "ReliableNER", value: object) -> None:
        self._serving = self._serving.changed(**{name: value})

    return property(lambda self: getattr(self._serving, name), assign)


class ReliableNER(TrainablePipe):
    """A name tagger with confidence and evidence. Make one with `nlp.add_pipe("reliable_ner")`."""

    threshold: float = _setting("threshold")
    record_evidence: bool = _setting("record_evidence")
    save_sentences: bool = _setting("save_sentences")
    spans_key: str | None = _setting("spans_key")

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        *,
        settings: ComponentSettings,
        scorer: Callable | None,
    ) -> None:
        self.vocab, self.model, self.name, self.scorer = vocab, model, name, scorer
        self.cfg: dict[str, Any] = {}
        self._settings, self._serving = settings, settings.serving
        self._first_labels: list[str] = []  # those added before it is initialised
        shim_of(model)  # Any other architecture is refused now.
        self._trainer: Trainer | None = None
        self._published: tuple[object, Predictor] | None = None  # with the trainer's version then
        self._losses: dict[str, float] = {}  # of the last update
        self._blocks = OpenBlocks()

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted(self.label_data))

    @property
    def label_data(self) -> list[str]:
        return list(self._first_labels if self._trainer is None else self._trainer.labels)

    @property
    def predictor(self) -> Predictor:
        """The latest predictor, with no collection. It is for this package's own commands, which
        may set it to one with another temperature or other thresholds."""
        trainer = self._initialized()
        assert self._published is not None
        if self._published[0] != trainer.version:
            self._published = trainer.version, trainer.publish(self._published[1])
        return self._published[1]

    @predictor.setter
    def predictor(self, predictor: Predictor) -> None:
        self._published = self._initialized().version, predictor

    def add_label(self, label: str) -> int:
        """Add a label, which is not predicted until an update has had an entity of it."""
        if not isinstance(label, str) or not label:
            raise InputError(f"A label must be a string that is not empty, not {label!r}.")
        if label in self.label_data:
            return 0
        self._intern(label)
        if self._trainer is None:
            self._first_labels.append(label)
        else:
            self._trainer.add_labels([label])
        return 1

    def add_terms(self, terms: Iterable[tuple[str, str | None]]) -> None:
        """Add (text, label or None) pairs to the term list. They take effect at once."""
        predictor, trainer = self.predictor, self._initialized()
        listed = with_terms(predictor.words.terms, terms, predictor.labels)
        trainer.words = replace(trainer.words, terms=listed)
        self.predictor = replace(predictor, words=replace(predictor.words, terms=listed))

    def project_vectors(self) -> bool:
        """See `compact`. Returns whether it now does without the pipeline's vectors."""
        if (predictor := with_projected_vectors(self.predictor)) is not self.predictor:
            self._start(predictor, self._initialized().state)
        return predictor.words.vectors is None or not predictor.words.vectors.floret

    def __call__(self, doc: Doc) -> Doc:
        for _ in self.pipe([doc]):
            pass
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        """Tag a stream. The error handler gets the Docs that fail, not their whole batch."""
        for docs in self.batches(stream, batch_size):
            try:
                self.set_annotations(docs, self.predict(docs))
            except Exception as error:
                if len(docs) == 1:
                    self.get_error_handler()(self.name, self, docs, error)
                else:
                    yield from self.pipe(docs, batch_size=1)
            else:
                yield from docs

    def batches(self, docs: Iterable[Doc], limit: int | None = None) -> Iterator[list[Doc]]:
        store = self._published and self._published[1].store
        return by_token_budget(docs, (store or self._settings.evidence).token_budget, limit)

    def run(self, docs: list[Doc], *, trace: bool = False) -> Scored | None:
        """The network's view of one of `batches`, or None if that is all whitespace."""
        score = self.scorer_of(docs)
        return score and score(trace=trace)

    def scorer_of(self, docs: list[Doc]) -> Callable[..., Scored] | None:
        """`Predictor.score` for these Docs, which are read once however often it is called."""
        with self._on_device():
            predictor = self._blocks.applied_to(base := self._trained(), self.save_sentences)
            if not len(tokens := predictor.read(docs)):
                return None
            rows = predict_tok2vec(self.model, docs)
        quoting = self.save_sentences or predictor is not base
        score = partial(predictor.score, tokens, rows, presets=not self.spans_key, quoting=quoting)
        return self._on_device()(score)

    @contextmanager
    def _on_device(self) -> Iterator[None]:
        """A thread starts with thinc's CPU ops and the first GPU, whatever the program chose.
        thinc would then hand CuPy host memory."""
        earlier, device = get_current_ops(), self._initialized().network.device
        set_current_ops(self.model.ops)
        try:
            with on_device(device):
                yield
        finally:
            set_current_ops(earlier)

    def predict(self, docs: Iterable[Doc]) -> Predictions | None:
        if not (docs := list(docs)):
            return None
        scored, predictor = self.run(docs), self.predictor
        tokens = scored.tokens if scored else predictor.read(docs)
        spans = scored.chosen(predictor.thresholds, predictor.labels) if scored else NO_SPANS
        spans = spans.take(spans.probabilities >= self.threshold)
        citations = cite(
            tokens, spans, scored.attended if scored and self.record_evidence else None
        )
        return Predictions(
            tokens, spans, self.label_data, citations, self.spans_key, self._sets_ents
        )

    def set_annotations(self, docs: Iterable[Doc], predictions: Predictions | None) -> None:
        if predictions is not None:
            annotate(list(docs), predictions, self.name)

    @property
    def _sets_ents(self) -> bool:
        return self.spans_key is None or self.predictor.network.shape.layers > 1

    def entities(self, doc: Doc) -> list[Span]:
        """The spans where this component writes them: its span group, or else `doc.ents`."""
        return list(doc.ents if self.spans_key is None else doc.spans.get(self.spans_key, doc.ents))

    def candidates(self, docs: Iterable[Doc], least: float) -> list[list[tuple[Span, float]]]:
        """Each Doc's spans of at least this probability, whether on the best path or not."""
        if not 0 < least <= 1:
            raise InputError(f"The least probability is {least}. Give one above 0, up to 1.")
        found: list[list[tuple[Span, float]]] = []
        for batch in self.batches(docs):
            if (scored := self.run(batch)) is None:
                found += [[] for _ in batch]
            else:
                found += by_doc(batch, scored.tokens, scored.candidates(least), self.label_data)
        return found

    def inspect(self, doc: Doc) -> list[dict[str, Any]]:
        """The frequencies, mean gate values and term of each token that is not whitespace."""
        if (scored := self.run([doc], trace=True)) is None:
            return []
        tokens, terms = scored.tokens, scored.terms
        facts = self.predictor.words.look_up(tokens.words)
        columns = {name: values.float().tolist() for name, values in scored.gates.items()}
        rows: list[dict[str, Any]] = [
            {
                "i": int(tokens.positions[n]),
                "text": tokens.words[word],
                "vector_count": int(facts.found.counts[word]),
                "train_count": int(facts.counts[word, 0].sum()),
                "gates": {name: None if np.isnan(v[n]) else v[n] for name, v in columns.items()},
            }
            for n, word in enumerate(tokens.word_ids.tolist())
        ]
        for start, end, label in zip(*terms[:3], strict=True):
            text = tokens.texts[0][tokens.char_starts[start] : tokens.char_ends[end - 1]]
            for row in rows[start:end]:
                row["term"] = {
                    "text": text,
                    "label": self.label_data[label] if label >= 0 else None,
                }
        return rows

    def build_index(self, docs: Iterable[Doc], *, base: CorpusIndex | None = None) -> CorpusIndex:
        """Index a stream of unlabelled Docs, added to those of `base` if it is given."""
        predictor = self._trained()
        store = predictor.store
        if not predictor.network.settings.corpus_mentions:
            message = f"'{self.name}' has model.corpus_mentions = 0, so a collection has no effect."
            warnings.warn(message, stacklevel=2)
            return empty_index(store.scheme)
        with self._on_device():
            parts = [] if base is None else [store.encoded(base)]
            index = store.build(map(predictor.read, self.batches(_only_docs(docs))))
            return combine([store.encoded(index), *parts])

    @contextmanager
    def use_corpus(self, docs: Iterable[Doc] | CorpusIndex) -> Iterator[CorpusIndex]:
        """Within the block, draw corpus evidence from `docs` as well as the stored index."""
        predictor = self._trained()
        if isinstance(docs, CorpusIndex) and predictor.network.settings.corpus_mentions:
            with self._on_device():
                index = predictor.store.encoded(docs)
        else:
            index = self.build_index(() if isinstance(docs, CorpusIndex) else docs)
        with self._blocks.opened(index):
            with self._on_device():
                # Now, so that forked workers do not each do it.
                self._blocks.applied_to(predictor, self.save_sentences)
            yield index

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """The scorer's scores, the span group's, and `final_f`, which generated configs choose
        their checkpoint by: the F1, but 0 while the attentions have still to join in."""
        examples, trainer, key = list(examples), self._initialized(), self.spans_key
        scores = dict(super().score(examples, **kwargs)) if self._sets_ents else {}
        if key is not None:
            scores |= Scorer.score_spans(
                examples,
                f"spans_{key}",
                getter=lambda doc, _: self.entities(doc),
                allow_overlap=True,
            )
        if trainer.has_updated:
            entities = sum(len(self.entities(example.reference)) for example in examples)
            trainer.monitor.check_development_set(entities)
        network, main = trainer.network, f"spans_{key}_f" if key else "ents_f"
        finished = network.second_phase or not network.settings.attends
        return {**scores, "final_f": scores.get(main) if finished else 0.0}

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
        counts: str | None = None,
        terms: str | None = None,
        word_pieces: str | None = None,
        text: Callable[[Language], Iterable[Doc]] | None = None,
    ) -> None:
        """Start afresh. `counts` is a file of the word counts of the vectors' corpus, `terms` a
        term list, `word_pieces` an encoder, and `text` gives unlabelled Docs for the index."""
        validate_get_examples(get_examples, "ReliableNER.initialize")
        examples, settings = iter(get_examples()), self._settings
        sample = list(islice(examples, 10))
        corpus = read_corpus_once(chain(sample, examples), settings.evidence, self.spans_key)
        if [example.text for example in sample] != ["x y z "]:  # what a bare nlp.initialize() gives
            warn_if_nothing_to_learn(corpus, [example.reference for example in sample])
        if nlp is not None:
            load_frozen_transformers(nlp)
        predictor = first_predictor(
            corpus,
            self.model,
            settings.evidence,
            sample=[example.predicted for example in sample],
            labels=[*(labels or ()), *self.label_data],
            vectors=self.vocab.vectors,
            nlp=nlp,
            counts=counts,
            terms=terms,
            word_pieces=word_pieces,
            text=() if text is None else _only_docs(text(nlp or Language(self.vocab))),
        )
        self._start(predictor, first_state(corpus, predictor.words.terms, settings.training, nlp))

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        validate_examples(examples := list(examples), "ReliableNER.update")
        with self._on_device():
            loss = self._initialized().update(examples, drop, self.spans_key)
        return self._updated(loss, sgd, losses)

    def rehearse(
        self,
        examples: Iterable[Example],
        *,
        drop: float = _REHEARSAL_DROPOUT,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Train on what the model predicted when `nlp.resume_training` was called."""
        validate_examples(examples := list(examples), "ReliableNER.rehearse")
        with self._on_device():
            loss = self._initialized().rehearse([each.predicted for each in examples], drop)
        return self._updated(loss, sgd, losses)

    def _updated(self, loss: float, sgd: Any, losses: dict[str, float] | None) -> dict[str, float]:
        self._losses = losses = {} if losses is None else losses
        losses[self.name] = losses.get(self.name, 0.0) + loss
        if self._published and self._published[1].thresholds:
            self._initialized().monitor.warn_once(
                f"'{self.name}' keeps the thresholds that were fitted before this training, and "
                "may now miss their target. Run `reliable-ner calibrate` again afterwards.",
                "thresholds",
            )
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        with self._on_device():
            if loss := self._initialized().step(sgd, self.spans_key):
                self._losses[self.name] += loss

    @property
    def _rehearsal_model(self) -> Model | None:
        """`nlp.resume_training` sets this to a copy of the model, and so starts fine-tuning."""
        return None

    @_rehearsal_model.setter
    def _rehearsal_model(self, model: Model) -> None:
        if self._trainer is not None:
            self._start(self.predictor, self._trainer.state, model)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return container.pack("component", self._dump(), MIGRATIONS)

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "ReliableNER":
        source = f"The data for '{self.name}'"
        return self._restore(container.unpack(bytes_data, "component", source, MIGRATIONS))

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        data = self._dump()
        changes = {name: now for name, (_, now) in data["settings"].items()}
        if saving.fit_into_pipeline(
            Path(path), (data["predictor"] or {}).get("vectors", ""), changes
        ):
            data["settings"] = {}
        # One file, replaced in one step: no interruption can leave a mixture.
        container.write_file(Path(path) / _FILE, "component", data, MIGRATIONS)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "ReliableNER":
        return self._restore(container.read_file(Path(path) / _FILE, "component", MIGRATIONS))

    def _dump(self) -> dict[str, Any]:
        configured = dict(self._settings.serving)
        changes = {k: [configured[k], now] for k, now in self._serving if now != configured[k]}
        data: dict[str, Any] = {"labels": self.label_data, "settings": changes, "predictor": None}
        if self._trainer is not None:
            vectors, tok2vec = self.vocab.vectors, tok2vec_of(self.model)
            with self._on_device():
                data["predictor"] = saving.dump_predictor(
                    self.predictor, vectors, self.save_sentences
                )
            data["training"] = vars(self._trainer.state)
            data["tok2vec"] = None if tok2vec is None else tok2vec.to_bytes()
        return data

    def _restore(self, data: dict[str, Any]) -> "ReliableNER":
        self._trainer, self._first_labels = None, list(data["labels"])  # A refused load won't tag.
        if data["predictor"] is not None:
            saving.restore_tok2vec(self.model, data["tok2vec"])
            predictor = saving.restore_predictor(
                data["predictor"],
                data["labels"],
                self.vocab.vectors,
                self.model,
                self._settings.evidence,
            )
            self._start(predictor, TrainingState(**data["training"]))
        for name, (configured, assigned) in data["settings"].items():
            if getattr(self._settings.serving, name) == configured:  # An edited config wins.
                setattr(self, name, assigned)
        return self

    def _start(self, predictor: Predictor, state: TrainingState, old: Model | None = None) -> None:
        self._trainer = Trainer(self.model, predictor, state, self._settings.training, old)
        self.predictor = predictor
        for label in predictor.labels:
            self._intern(label)
        make_forks_safe()

    def _intern(self, label: str) -> None:
        # It must outlive any memory zone that is open.
        self.vocab.strings.add(label, allow_transient=False)  # type: ignore[call-arg]

    def _initialized(self) -> Trainer:
        if self._trainer is None:
            raise InputError(
                f"The component '{self.name}' has not been initialized. Load a trained pipeline "
                "with spacy.load, or train it: `reliable-ner init-config`, then `spacy train`; or "
                "ner.initialize(lambda: examples, nlp=nlp), which leaves the other components as "
                "they are, then nlp.update."
            )
        return self._trainer

    def _trained(self) -> Predictor:
        if not self._initialized().state.words:
            warnings.warn(
                f"The component '{self.name}' has not been trained, so its entities are random. "
                "Train it with `spacy train` or nlp.update.",
                stacklevel=4,
            )
        return self.predictor


def _only_docs(docs: Iterable[Doc]) -> Iterator[Doc]:
    for doc in docs:
        if not isinstance(doc, Doc):
            raise InputError(
                f"A collection is made of Docs, not of {type(doc).__name__}. For texts, pass "
                "map(nlp.make_doc, texts)."
            )
        yield doc
