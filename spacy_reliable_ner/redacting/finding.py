"""What a worker does with a chunk: find what to hide. Its results hold offsets, and no text."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from functools import cached_property
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..bulk.fingerprints import digest_records
from ..bulk.tasks import BulkTask, TaggedChunk, one_thread
from ..bulk.texts import AnyRecord, BadRecord, TextRecord
from ..core.pipeline.name_groups import is_person
from ..errors import InputError
from ..io.text import cut_text
from .editing import Labelled
from .shapes import ShapeFinder
from .view import PlainView

HIDDEN_FROM = 0.1  # a word's probability of being in a name; chosen by benchmarks/redaction.py
REVIEWED_FROM = 0.01
NUMBER_LABELS = {"CARDINAL", "ORDINAL", "PERCENT", "QUANTITY"}  # They identify nobody.
_LEAST_SPAN = 0.002
_SECTION = 100_000  # The model reads a longer text in sections of up to so many characters.
# A name lies within a paragraph, begins with a letter or digit, and leaves its possessive out.
_NAME = re.compile(r"\w(?:(?!\n\s*\n).)*", re.DOTALL)
_TAIL = re.compile(r"(?:['’]s)?[^\w.)\u0300-\u0dff]{0,20}\Z")
# A tagger passes over markup, so the value of an attribute and a link's title are read apart.
_IN_MARKUP = re.compile(
    r"""(?:=|\]\([^\s()]{0,500} )(["'])([^\n"<>]{2,300}?)\1(?!\w)|\w=([^\W\d][\w.-]{1,50})(?=/?>)"""
)


class Findings(NamedTuple):
    """What was found in one text. `doubtful` is None if the pipeline gives no probabilities."""

    length: int  # of the text. Even a hash would give a short one away.
    lang: str
    person: str  # the pipeline's label for people
    names: list[Labelled]
    shapes: list[Labelled]
    doubtful: list[tuple[int, int, str, float]] | None


class FindTask(BulkTask):
    """Each record has one output: its `Findings`, or why there are none, as JSON."""

    def __init__(
        self,
        load: Callable[[], Language],
        labels: Collection[str] | None,
        hidden_from: float = HIDDEN_FROM,
    ) -> None:
        super().__init__(load)
        self._asked, self._hidden_from = labels, hidden_from

    @cached_property
    def _shapes(self) -> ShapeFinder:
        return ShapeFinder(self.nlp.lang or "xx")

    @cached_property
    def _scorers(self) -> dict[str, Any]:
        """The components that give a probability to each span."""
        return {name: pipe for name, pipe in self.nlp.pipeline if hasattr(pipe, "candidates")}

    def _is_wanted(self, label: str) -> bool:
        return label not in NUMBER_LABELS if self._asked is None else label in self._asked

    def _check_labels(self) -> None:
        if not self.labels:
            raise InputError("The pipeline has no component that finds names. Give a trained one.")
        if self._asked is not None and not (self._asked and set(self._asked) <= set(self.labels)):
            raise InputError(
                f"--labels {','.join(self._asked)}: choose among the pipeline's labels, "
                f"{', '.join(sorted(set(self.labels)))}."
            )

    def __call__(self, chunk: list[AnyRecord], fatal: tuple[int, ...] = ()) -> TaggedChunk:
        self._check_labels()
        views = {n: PlainView(r.text) for n, r in enumerate(chunk) if isinstance(r, TextRecord)}
        size = min(_SECTION, self.nlp.max_length)
        sections = [(n, *s) for n, view in views.items() for s in _sections(view.text, size)]
        records: list[AnyRecord] = [TextRecord("", {"text": text}) for *_, text in sections]
        fatal = tuple(i for i, (number, *_) in enumerate(sections) if number in fatal)
        problems: dict[int, str] = {}
        spans: dict[int, list[tuple]] = defaultdict(list)
        with one_thread(), self.nlp.memory_zone(), ExitStack() as stack:
            for tagger in self.taggers().values():  # An unsure entity is hidden too.
                stack.callback(setattr, tagger, "threshold", tagger.threshold)
                tagger.threshold = 0.0
            candidates = self._candidates(records, fatal)
            for i, doc in enumerate(self.process(records, fatal, [])):
                number, offset, text = sections[i]
                if isinstance(doc, BadRecord):  # An error's message may quote the text.
                    problems[number] = re.sub(r":.*", ")", doc.reason)
                elif doc.text != text:
                    problems[number] = "was changed by the pipeline, so its offsets do not fit"
                else:
                    for span, probability in self._likely_names(doc, candidates[i]):
                        places = _trimmed(text, span, offset)
                        spans[number] += [(*place, span.label_, probability) for place in places]
        outputs = [
            problems.get(n) or self._findings(views[n], spans[n]) if n in views else ""
            for n in range(len(chunk))
        ]
        encoded = [json.dumps(output).encode() for output in outputs]
        return TaggedChunk(digest_records(chunk), len(chunk), 0, [], encoded)

    def _findings(self, view: PlainView, spans: list[tuple]) -> Findings:
        spans = view.to_source(spans)
        return Findings(
            len(view.source),
            self.nlp.lang or "xx",
            next(filter(is_person, self.labels), "PER"),
            [span[:3] for span in spans if span[3] >= self._hidden_from],
            self._shapes(view),
            [span for span in spans if span[3] < self._hidden_from] if self._scorers else None,
        )

    def _candidates(self, records: list[AnyRecord], fatal: tuple[int, ...]) -> dict[int, list]:
        """On a tagged Doc, the entities would count as given, and rule their rivals out."""
        found: dict[int, list] = defaultdict(list)
        for name, scorer in self._scorers.items():
            docs = enumerate(self.prepare(records, fatal, name))
            good = {number: doc for number, doc in docs if isinstance(doc, Doc)}
            for n, pairs in zip(good, scorer.candidates(good.values(), _LEAST_SPAN), strict=True):
                found[n] += [pair for pair in pairs if self._is_wanted(pair[0].label_)]
        return found

    def _likely_names(self, doc: Doc, candidates: list) -> list[tuple[Span, float]]:
        """The entities, and for each other word that may be in a name, its likeliest span."""
        names = [(span, 1.0) for span in self.entities(doc) if self._is_wanted(span.label_)]
        covered = {token.i for span, _ in names for token in span}
        shares: dict[int, float] = defaultdict(float)
        likeliest = {}
        for span, probability in sorted(candidates, key=lambda pair: pair[1]):
            for i in range(span.start, span.end):
                shares[i] += probability
                likeliest[i] = span
        for i in sorted(shares, key=lambda i: (-shares[i], i)):
            if i not in covered and shares[i] >= REVIEWED_FROM and re.search(r"\w", doc[i].text):
                covered.update(range(likeliest[i].start, likeliest[i].end))
                names.append((likeliest[i], shares[i]))
        return names


def _sections(text: str, size: int) -> Iterator[tuple[int, str]]:
    """What the model reads of a text, each part with its offset."""
    yield from cut_text(text, size)
    for found in _IN_MARKUP.finditer(text):
        if not (value := found[group := found.lastindex or 0]).islower() or " " in value:
            yield found.start(group), value


def _trimmed(text: str, span: Span, offset: int) -> Iterator[tuple[int, int]]:
    for match in _NAME.finditer(text, span.start_char, span.end_char):
        yield offset + match.start(), offset + match.start() + len(_TAIL.sub("", match[0]))
