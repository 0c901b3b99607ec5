"""What a worker does with a chunk: index it, or tag it."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from threadpoolctl import threadpool_limits

from ..core.evidence.index import CorpusIndex
from ..core.pipeline.component import ReliableNER
from ..core.pipeline.lookup import entity_labels, find_taggers
from ..errors import InputError
from .fingerprints import digest_records
from .texts import AnyRecord, BadRecord, TextRecord
from .writing import Encoder, TaggedRecord

Indexes = dict[str, CorpusIndex]  # for each reliable_ner component, by name


@dataclass(frozen=True)
class TaggedChunk:
    """What a task made of a chunk."""

    digest: str  # of its records
    size: int  # their number, bad ones included
    entity_count: int
    problems: list[str]  # the reports of the bad records
    outputs: Iterable[bytes]  # of the others


class BulkTask:
    """A picklable function of a chunk. Each worker's copy loads the pipeline at its first call.

    `fatal` has the positions of the chunk's records that are known to kill a worker.
    """

    def __init__(self, load: Callable[[], Language], *, cited: bool = False) -> None:
        self._load, self._cited = load, cited

    @cached_property
    def nlp(self) -> Language:
        """This worker's pipeline."""
        return self._load()

    def warm_up(self) -> None:
        """Load the pipeline and the taggers' compiled code now, and not at the first call."""
        for tagger in self.taggers().values():
            with suppress(InputError):  # It may need earlier components, which fail by the record.
                tagger(Doc(tagger.vocab, ["A", "a"], sent_starts=[True, True]))

    def taggers(self, needed_by: str | None = None) -> dict[str, ReliableNER]:
        """The reliable_ner components by name. `needed_by` is an option that needs one."""
        if not (taggers := find_taggers(self.nlp)) and needed_by:
            raise InputError(
                f"{needed_by} needs a reliable_ner component, but the pipeline has "
                f"{', '.join(self.nlp.pipe_names) or 'no components'}. Leave the option out."
            )
        return taggers

    @cached_property
    def labels(self) -> list[str]:
        """The labels of all the components that set entities."""
        return entity_labels(self.nlp)

    def entities(self, doc: Doc) -> list[Span]:
        """`doc.ents` and the taggers' span groups. Of two that start together, the longer first."""
        own = (span for tagger in self.taggers().values() for span in tagger.entities(doc))
        distinct = {(span.start, -span.end, span.label_): span for span in (*doc.ents, *own)}
        return [distinct[key] for key in sorted(distinct)]

    def process(
        self, records: list[AnyRecord], fatal: tuple[int, ...], disable: list[str]
    ) -> list[Doc | BadRecord]:
        """Run the pipeline on the records together or, if it raises, on each one alone."""
        nlp = self.nlp
        records = [
            BadRecord(record.location, "kills the worker that tags it") if i in fatal else record
            for i, record in enumerate(records)
        ]

        def make_doc(record: Any) -> Doc:
            doc = record.make_doc(nlp)
            if self._cited:  # A sentence of a record with no id is credited to its file and line.
                doc.user_data.setdefault("id", record.id)
            return doc

        results: list[Any] = [
            _attempt(record, make_doc, record) if isinstance(record, TextRecord) else record
            for record in records
        ]
        positions = [i for i, result in enumerate(results) if isinstance(result, Doc)]
        try:
            docs = nlp.pipe([results[i] for i in positions], disable=disable)
            for i, doc in zip(positions, docs, strict=True):
                results[i] = doc
        except InputError:
            raise
        except Exception:

            def alone(record: Any) -> Doc:
                # A new Doc, because the failed run may have left entities on the first one.
                [doc] = nlp.pipe([make_doc(record)], disable=disable)
                return doc

            for i in positions:
                results[i] = _attempt(records[i], alone, records[i])
        return results

    def prepare(
        self, records: list[AnyRecord], fatal: tuple[int, ...], tagger: str
    ) -> list[Doc | BadRecord]:
        """Run what comes before a tagger, which may set the sentences and lemmas that it needs."""
        names = self.nlp.pipe_names
        return self.process(records, fatal, [*names[names.index(tagger) :], *self.taggers()])


class IndexTask(BulkTask):
    """Build the chunk's shard of the collection's index."""

    def __init__(self, load: Callable[[], Language]) -> None:
        super().__init__(load, cited=True)

    def __call__(self, chunk: list[AnyRecord], fatal: tuple[int, ...] = ()) -> Indexes:
        taggers = self.taggers("--collection")
        shards = {}
        with one_thread(), self.nlp.memory_zone():
            for name, tagger in taggers.items():
                results = self.prepare(chunk, fatal, name)
                # The tagging pass meets the same bad records, and reports them.
                shards[name] = tagger.build_index(d for d in results if isinstance(d, Doc))
        return shards


class TagTask(BulkTask):
    """Tag the chunk and encode it for the output."""

    def __init__(
        self, load: Callable[[], Language], indexes: Indexes, *, evidence: bool, encode: Encoder
    ) -> None:
        super().__init__(load, cited=evidence)
        self._indexes = indexes
        self._evidence = evidence
        self._encode = encode
        self._open_corpora: ExitStack | None = None

    def _set_up(self) -> None:
        """Opening a collection copies its index, so it stays open for as long as the worker."""
        taggers = self.taggers("--evidence" if self._evidence else None)
        with one_thread(), ExitStack() as stack:
            for name, tagger in taggers.items():
                tagger.record_evidence = self._evidence
                if name in self._indexes:
                    stack.enter_context(tagger.use_corpus(self._indexes[name]))
            self._open_corpora = stack.pop_all()

    def __call__(self, chunk: list[AnyRecord], fatal: tuple[int, ...] = ()) -> TaggedChunk:
        if self._open_corpora is None:
            self._set_up()
        outputs: list[bytes] = []
        problems = []
        entity_count = 0
        with one_thread(), self.nlp.memory_zone():
            for record, doc in zip(chunk, self.process(chunk, fatal, []), strict=True):
                if isinstance(doc, BadRecord):
                    problems.append(str(doc))
                    continue
                entities = self.entities(doc)
                assert isinstance(record, TextRecord)
                tagged = TaggedRecord(record, doc, entities, self.labels, self._evidence)
                data = _attempt(record, self._encode, tagged)
                if isinstance(data, BadRecord):
                    problems.append(str(data))
                else:
                    outputs.append(data)
                    entity_count += len(entities)
        return TaggedChunk(digest_records(chunk), len(chunk), entity_count, problems, outputs)


def _attempt(record: AnyRecord, step: Callable[..., Any], *arguments: Any) -> Any:
    """Return the step's result, or a BadRecord if it raises. An InputError stops the whole job."""
    try:
        return step(*arguments)
    except InputError:
        raise
    except Exception as error:
        message = " ".join(str(error).split())[:500]
        return BadRecord(record.location, f"cannot be tagged ({type(error).__name__}: {message})")


@contextmanager
def one_thread() -> Iterator[None]:
    """Compute on one thread, so that every engine rounds alike. Load the pipeline first."""
    with threadpool_limits(1, user_api="blas"), ExitStack() as stack:
        if torch := sys.modules.get("torch"):  # A pipeline that needs it has imported it.
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
