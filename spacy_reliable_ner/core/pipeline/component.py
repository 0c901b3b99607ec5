"""The `reliable_ner` pipeline component."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.scorer import Scorer
from spacy.tokens import Doc, Span
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer

from ...errors import InputError
from ...io import container
from ..decoding.spans import NO_SPANS
from ..evidence.citations import cite
from ..evidence.index import CorpusIndex
from ..runtime.model import check_model, on_device, predict_tok2vec
from ..runtime.predictor import Predictor, Scored
from ..text.tokens import by_token_budget, only_docs
from ..training.state import TrainingState
from ..words.term_lists import with_terms
from . import saving
from .collections import OpenBlocks, index_collection
from .compacting import with_projected_vectors
from .inspecting import token_rows, tracing
from .learnt import Learnt, require_torch
from .migrations import MIGRATIONS
from .options import ComponentSettings
from .predictions import Predictions, annotate, find_candidates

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
        check_model(model)
        self.vocab, self.model, self.name, self.scorer = vocab, model, name, scorer
        self.cfg: dict[str, Any] = {}
        self._settings, self._serving = settings, settings.serving
        self._first_labels: list[str] = []  # those added before it is initialised
        self._learnt: Learnt | None = None
        self._losses: dict[str, float] = {}  # of the last update
        self._blocks = OpenBlocks()

    # Labels and terms

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels, sorted."""
        return tuple(sorted(self.label_data))

    @property
    def label_data(self) -> list[str]:
        """The labels in the network's order, as `spacy init labels` writes them."""
        return list(self._first_labels if self._learnt is None else self._learnt.labels)

    def add_label(self, label: str) -> int:
        """Add a label, which is not predicted until an update has had an entity of it."""
        if not isinstance(label, str) or not label:
            raise InputError(f"A label must be a string that is not empty, not {label!r}.")
        if label in self.label_data:
            return 0
        self._intern(label)
        if self._learnt is None:
            self._first_labels.append(label)
        else:
            self._learnt.trainer.add_labels([label])
        return 1

    def add_terms(self, terms: Iterable[tuple[str, str | None]]) -> None:
        """Add (text, label or None) pairs to the term list. They take effect at once."""
        listed = with_terms(self.predictor.words.terms, terms, self.predictor.labels)
        self._initialized.set_terms(listed)

    # Tagging

    def __call__(self, doc: Doc) -> Doc:
        """Tag one Doc in place."""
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

    def predict(self, docs: Iterable[Doc]) -> Predictions | None:
        """Find the Docs' entities with their confidence and evidence, and change nothing."""
        if not (docs := list(docs)):
            return None
        scored, predictor = self.run(docs), self.predictor
        tokens = scored.tokens if scored else predictor.read(docs)
        spans = scored.chosen(predictor.thresholds, predictor.labels) if scored else NO_SPANS
        spans = spans.reaching(self.threshold)
        attended = scored.attended if scored and self.record_evidence else None
        citations, key = cite(tokens, spans, attended), self.spans_key
        return Predictions(tokens, spans, predictor.labels, citations, key, self._sets_ents)

    def set_annotations(self, docs: Iterable[Doc], predictions: Predictions | None) -> None:
        """Write what `predict` found onto the same Docs."""
        if predictions is not None:
            annotate(list(docs), predictions, self.name)

    def entities(self, doc: Doc) -> list[Span]:
        """The spans where this component writes them: its span group, or else `doc.ents`."""
        return list(doc.ents if self.spans_key is None else doc.spans.get(self.spans_key, doc.ents))

    def candidates(self, docs: Iterable[Doc], least: float) -> list[list[tuple[Span, float]]]:
        """Each Doc's spans of at least this probability, whether on the best path or not."""
        if not 0 < least <= 1:
            raise InputError(f"The least probability is {least}. Give one above 0, up to 1.")
        return find_candidates(self.batches(docs), self.run, least, self.label_data)

    def inspect(self, doc: Doc) -> list[dict[str, Any]]:
        """The frequencies, mean gate values and term of each token that is not whitespace."""
        scored = self.run([doc], trace=True)
        return token_rows(scored, self.predictor) if scored else []

    def build_index(self, docs: Iterable[Doc], *, base: CorpusIndex | None = None) -> CorpusIndex:
        """Index a stream of unlabelled Docs, added to those of `base` if it is given."""
        with on_device(self.model):
            return index_collection(self._trained(), self.name, docs, base)

    @contextmanager
    def use_corpus(self, docs: Iterable[Doc] | CorpusIndex) -> Iterator[CorpusIndex]:
        """Within the block, draw corpus evidence from `docs` as well as the stored index."""
        is_index = isinstance(docs, CorpusIndex)
        index = self.build_index((), base=docs) if is_index else self.build_index(docs)  # type: ignore[arg-type]
        with self._blocks.opened(index):
            with on_device(self.model):  # Now, so that forked workers do not each do it.
                self._blocks.applied_to(self.predictor, self.save_sentences)
            yield index

    # For this package's own commands

    @property
    def predictor(self) -> Predictor:
        """The latest predictor, with no collection. Calibrating sets it to one with another
        temperature or other thresholds."""
        return self._initialized.predictor

    @predictor.setter
    def predictor(self, predictor: Predictor) -> None:
        self._initialized.predictor = predictor

    def batches(self, docs: Iterable[Doc], limit: int | None = None) -> Iterator[list[Doc]]:
        """Batches that fit the token budget, of at most `limit` Docs."""
        store = self._learnt.latest.store if self._learnt else self._settings.evidence
        return by_token_budget(docs, store.token_budget, limit)

    def run(self, docs: list[Doc], *, trace: bool = False) -> Scored | None:
        """The network's scores for one of `batches`, or None if that is all whitespace."""
        score = self.scorer_of(docs, trace=trace)
        return score and score()

    def scorer_of(self, docs: list[Doc], *, trace: bool = False) -> Callable[..., Scored] | None:
        """`Predictor.score` for these Docs, which are read once however often it is called.
        With `trace`, it notes the gates' values."""
        with on_device(self.model):
            predictor = self._blocks.applied_to(base := self._trained(), self.save_sentences)
            if not len(tokens := predictor.read(docs)):
                return None
            rows = predict_tok2vec(self.model, docs)
        presets, quoting = not self.spans_key, self.save_sentences or predictor is not base
        scorer = tracing(predictor) if trace else predictor

        def score(**options: Any) -> Scored:
            with on_device(self.model):
                return scorer.score(tokens, rows, presets=presets, quoting=quoting, **options)

        return score

    def project_vectors(self) -> bool:
        """See `compact`. Returns whether it now does without the pipeline's vectors."""
        if (predictor := with_projected_vectors(self.predictor)) is not self.predictor:
            self._start(predictor, self._initialized.state)
        return predictor.words.vectors is None or not predictor.words.vectors.floret

    # Training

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
        require_torch("Training reliable_ner")
        from ..training.initialize import first_predictor, first_state, read_corpus_once
        from ..transformers.frozen import load_frozen_transformers

        validate_get_examples(get_examples, "ReliableNER.initialize")
        corpus, sample = read_corpus_once(get_examples(), self._settings.evidence, self.spans_key)
        if nlp is not None:
            load_frozen_transformers(nlp)
        predictor = first_predictor(
            corpus,
            self.model,
            self._settings.evidence,
            sample=sample,
            labels=[*(labels or ()), *self.label_data],
            vectors=self.vocab.vectors,
            nlp=nlp,
            counts=counts,
            terms=terms,
            word_pieces=word_pieces,
            text=() if text is None else only_docs(text(nlp or Language(self.vocab))),
        )
        state = first_state(corpus, predictor.words.terms, self._settings.training, nlp)
        self._start(predictor, state)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from a batch. With no optimizer, its gradient waits for `finish_update`."""
        validate_examples(examples := list(examples), "ReliableNER.update")
        with on_device(self.model):
            loss = self._initialized.trainer.update(examples, drop, self.spans_key)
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
        with on_device(self.model):
            loss = self._initialized.trainer.rehearse([each.predicted for each in examples], drop)
        return self._updated(loss, sgd, losses)

    def finish_update(self, sgd: Optimizer) -> None:
        """Apply the gradient that the updates have added."""
        with on_device(self.model):
            if loss := self._initialized.trainer.step(sgd, self.spans_key):
                self._losses[self.name] += loss

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """The scorer's scores, the span group's, and `final_f`, which generated configs choose
        their checkpoint by: the F1, but 0 while the attentions have still to join in."""
        examples, learnt, key = list(examples), self._initialized, self.spans_key
        scores = dict(super().score(examples, **kwargs)) if self._sets_ents else {}
        if key is not None:
            options: Any = {"getter": lambda doc, _: self.entities(doc), "allow_overlap": True}
            scores |= Scorer.score_spans(examples, f"spans_{key}", **options)
        if learnt.has_updated:
            entities = sum(len(self.entities(example.reference)) for example in examples)
            learnt.trainer.monitor.check_development_set(entities)
        network, main = self.predictor.network, f"spans_{key}_f" if key else "ents_f"
        finished = network.second_phase or not network.settings.attends
        return {**scores, "final_f": scores.get(main) if finished else 0.0}

    def _updated(self, loss: float, sgd: Any, losses: dict[str, float] | None) -> dict[str, float]:
        self._losses = losses = {} if losses is None else losses
        losses[self.name] = losses.get(self.name, 0.0) + loss
        if self._initialized.latest.thresholds:
            self._initialized.trainer.monitor.warn_of_thresholds(self.name)
        if sgd not in (None, False):
            self.finish_update(sgd)
        return losses

    @property
    def _rehearsal_model(self) -> Model | None:
        """`nlp.resume_training` sets this to a copy of the model, and so starts fine-tuning."""
        return None

    @_rehearsal_model.setter
    def _rehearsal_model(self, model: Model) -> None:
        if self._learnt is not None:
            self._start(self.predictor, self._learnt.state)
            self._initialized.trainer.old_model = model

    # Saving

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """All that the component has learnt, as the bytes of its file."""
        return container.pack("component", self._dump(), MIGRATIONS)

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "ReliableNER":
        """Load what `to_bytes` gave, in this release or an earlier one."""
        source = f"The data for '{self.name}'"
        return self._restore(container.unpack(bytes_data, "component", source, MIGRATIONS))

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Write the component's one file into this folder."""
        saving.write_component(Path(path), self._dump())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "ReliableNER":
        """Load what `to_disk` wrote, in this release or an earlier one."""
        return self._restore(container.read_file(Path(path) / saving.FILE, "component", MIGRATIONS))

    def _dump(self) -> dict[str, Any]:
        configured = dict(self._settings.serving)
        changes = {k: [configured[k], now] for k, now in self._serving if now != configured[k]}
        data: dict[str, Any] = {"labels": self.label_data, "settings": changes, "predictor": None}
        if self._learnt is not None:
            data |= saving.dump_learnt(self._learnt, self.model, self.vocab, self.save_sentences)
        return data

    def _restore(self, data: dict[str, Any]) -> "ReliableNER":
        self._learnt, self._first_labels = None, list(data["labels"])  # A refused load won't tag.
        if data["predictor"] is not None:
            self._start(
                *saving.restore_learnt(data, self.model, self.vocab, self._settings.evidence)
            )
        for name, (configured, assigned) in data["settings"].items():
            if getattr(self._settings.serving, name) == configured:  # An edited config wins.
                setattr(self, name, assigned)
        return self

    # The component's state

    def _start(self, predictor: Predictor, state: TrainingState) -> None:
        self._learnt = Learnt(self.model, predictor, state, self._settings.training)
        for label in predictor.labels:
            self._intern(label)

    def _intern(self, label: str) -> None:
        # It must outlive any memory zone that is open.
        self.vocab.strings.add(label, allow_transient=False)  # type: ignore[call-arg]

    @property
    def _sets_ents(self) -> bool:
        return self.spans_key is None or self.predictor.network.shape.layers > 1

    @property
    def _initialized(self) -> Learnt:
        if self._learnt is None:
            raise InputError(
                f"The component '{self.name}' has not been initialized. Load a trained pipeline "
                "with spacy.load, or train it: `reliable-ner init-config`, then `spacy train`; or "
                "ner.initialize(lambda: examples, nlp=nlp), which leaves the other components as "
                "they are, then nlp.update."
            )
        return self._learnt

    def _trained(self) -> Predictor:
        if not self._initialized.state.words:
            warnings.warn(
                f"The component '{self.name}' has not been trained, so its entities are random. "
                "Train it with `spacy train` or nlp.update.",
                stacklevel=4,
            )
        return self.predictor
