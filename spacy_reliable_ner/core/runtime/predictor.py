"""Everything that tagging consults, fixed at one moment of training."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from spacy.lang.lex_attrs import is_punct
from spacy.tokens import Doc

from ..decoding.constraints import allowed_tags, tagged
from ..decoding.lattice import Lattice
from ..decoding.moves import Moves, edge_kinds
from ..decoding.spans import Spans, joined
from ..decoding.tags import LINE
from ..evidence.citations import Attended
from ..evidence.store import EvidenceStore
from ..evidence.support import NOTHING_WITHHELD, Withheld
from ..evidence.votes import add_votes
from ..text.annotations import preset_tags, preset_tokens
from ..text.tokens import Tokens, flatten
from ..text.windows import make_windows
from ..words.resources import WordResources
from ..words.terms import UNLABELLED
from .network import Network, Scorer
from .scoring import Question
from .thresholds import Thresholds, beyond

# What a term adds to each of its tags' scores. A network that was trained with a list gets less,
# and needs some, since training hides many of the matches.
TERM_BONUS, TRAINED_TERM_BONUS = 6.0, 4.0
# An entity of the best path is dropped if its probability is below this.
LEAST_CONFIDENCE = 1e-4
# A trained network is too sure of itself. This serves until `calibrate` fits a temperature.
TEMPERATURE = 1.3


class Scored(NamedTuple):
    """A batch after the network, and before the lattice."""

    tokens: Tokens
    gaps: np.ndarray
    terms: Spans
    scores: np.ndarray  # (layers, tokens, tags)
    moves: Moves
    allowed: np.ndarray
    preset: np.ndarray  # (tokens,) those that earlier entities and blocks have decided
    temperature: float
    attended: Attended
    gates: dict[str, np.ndarray]
    hidden: np.ndarray | None = None  # see `Scores`

    def lattice(self) -> Lattice:
        """The CRF over these scores."""
        return Lattice(self.scores, self.gaps, self.moves, self.allowed, self.temperature)

    def best(self) -> Spans:
        """The spans that the model adds to the preset ones, in reading order."""
        spans = (lattice := self.lattice()).best()
        return self._usable(spans) if len(self.scores) == 1 else self._merged(lattice, spans)

    def candidates(self, least: float) -> Spans:
        """Like `best`, but every span whose probability is at least `least`."""
        lattice = self.lattice()
        return self._merged(lattice, lattice.candidates(least / len(self.scores))).reaching(least)

    def chosen(self, thresholds: Thresholds | None, labels: Sequence[str]) -> Spans:
        """Like `best`, less or plus what the thresholds say."""
        best = self.best().reaching(LEAST_CONFIDENCE)
        if thresholds is None or not thresholds.adding:
            return thresholds.passing(best, labels) if thresholds else best
        candidates = thresholds.passing(self.candidates(min(thresholds.least.values())), labels)
        lattice, more = self.lattice(), beyond(best, candidates, len(self.tokens))
        more = more._replace(probabilities=lattice.probabilities(more))
        return joined(best, self._merged(lattice, more)).distinct()

    def _merged(self, lattice: Lattice, spans: Spans) -> Spans:
        spans = self._usable(spans).distinct()
        if len(self.scores) == 1:
            return spans
        return spans._replace(probabilities=self.confidences(spans, lattice))

    def _usable(self, spans: Spans) -> Spans:
        """Without the spans that touch a preset token, or are punctuation alone."""
        if self.preset.any():
            spans = spans.take(~spans.touching(self.preset))
        words, ids = self.tokens.words, self.tokens.word_ids
        doubtful = [n for n, word in enumerate(ids[spans.starts].tolist()) if is_punct(words[word])]
        bare = [
            n
            for n in doubtful
            if all(is_punct(words[i]) for i in ids[spans.starts[n] : spans.ends[n]])
        ]
        return spans.take(np.delete(np.arange(len(spans.starts)), bare)) if bare else spans

    def confidences(self, spans: Spans, lattice: Lattice | None = None) -> np.ndarray:
        """A nested name's layer depends on the names around it, so its layers' shares add up."""
        layers = (spans._replace(layers=0 * spans.layers + n) for n in range(len(self.scores)))
        return np.minimum(sum(map((lattice or self.lattice()).probabilities, layers)), 1)


@dataclass(frozen=True, eq=False)
class Predictor:
    """A network with its word tables, index and calibration. It never changes, so threads and
    forks share it."""

    network: Network
    labels: tuple[str, ...]
    words: WordResources
    store: EvidenceStore
    temperature: float = TEMPERATURE
    thresholds: Thresholds | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Without the scorer's cache, which is large and has words of what was tagged."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def read(self, docs: Sequence[Doc]) -> Tokens:
        """The Docs' tokens. It refuses Docs whose vectors are not those of training."""
        if self.words.vectors is not None:
            self.words.vectors.check(docs[0].vocab.vectors)
        return flatten(docs, self.store.settings.match)

    def score(
        self,
        tokens: Tokens,
        tok2vec: Any,
        *,
        presets: bool = True,
        quoting: bool = False,
        hidden: bool = False,
        withheld: Withheld = NOTHING_WITHHELD,
    ) -> Scored:
        """Run the network on at least one token. With `presets`, earlier entities bind it.

        With `quoting`, the index's sentences may be cited.
        With `hidden`, the result has the encoder's states.
        tok2vec: see `Question`.
        """
        network, shape = self.network, self.network.shape
        gaps = tokens.gaps(joining=shape.layout)
        terms = self.words.terms.match(tokens.words, tokens.word_ids, gaps >= LINE)
        windows = make_windows(tokens.sentence_starts, network.settings.max_sentence_length)
        hidden = hidden or len(self.words.names.keys) > 0
        question = Question(tokens, gaps, terms, windows, self.store, tok2vec, withheld, hidden)
        (scores, levels, gates, states), (edges, moves) = self._scorer(question), network.chain
        scores = scores + edges[edge_kinds(gaps)]
        voting = (
            network.settings.corpus_vote and len(self.store.index) and withheld.level != "corpus"
        )
        if voting and len((votes := add_votes(scores, tokens, windows, self.store, withheld))[1]):
            levels["corpus"] = votes
        if len(terms.starts):
            _favour(scores[0], terms, TRAINED_TERM_BONUS if shape.terms else TERM_BONUS)
        if states is not None:
            self.words.names.add_to(scores[0], states, tokens, gaps)

        preset, allowed = preset_tokens(tokens) & presets, network.possible
        if preset.any():
            allowed = allowed_tags(preset_tags(tokens, gaps, self.labels, allowed), allowed)
        attended = Attended(windows, self.store.index, levels, quoting)
        return Scored(
            tokens,
            gaps,
            terms,
            scores,
            moves,
            allowed,
            preset,
            self.temperature,
            attended,
            gates,
            states,
        )

    @cached_property
    def _scorer(self) -> Scorer:
        return self.network.scorer(self.words)


def _favour(scores: np.ndarray, terms: Spans, bonus: float) -> None:
    """A term with no label favours every label."""
    span, token, tag = tagged(terms._replace(labels=np.maximum(terms.labels, 0)))
    free = terms.labels[span] == UNLABELLED
    scores[token[~free], tag[~free]] += bonus
    scores[token[free, None], tag[free, None] + np.arange(0, scores.shape[1] - 1, 4)] += bonus
