"""Everything that tagging consults, fixed at one moment of training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from spacy.tokens import Doc
from torch import Tensor

from ..decoding.constraints import allowed_tags, tagged
from ..decoding.lattice import Lattice
from ..decoding.spans import Spans, joined
from ..decoding.tags import LINE, count_tags
from ..evidence.citations import Attended, Weighted
from ..evidence.store import EvidenceStore
from ..evidence.support import NOTHING_HIDDEN, Hidden
from ..evidence.votes import add_votes
from ..features.annotations import preset_tags, preset_tokens
from ..features.marks import mark_codes
from ..features.terms import UNLABELLED, Terms
from ..features.tokens import Tokens, flatten
from ..features.windows import make_windows
from ..features.words import WordResources
from ..nn.compiled import runs_compiled
from ..nn.crf import edge_kinds
from ..nn.inputs import to_host
from ..nn.tagger import Tagger
from ..nn.threads import one_thread
from .batching import View, prepare, visible
from .thresholds import Thresholds, beyond
from .tuned import TunedPath

# What a term adds to each of its tags' scores. A network that was trained with a list gets less,
# and needs some, since training hides many of the matches.
TERM_BONUS, TRAINED_TERM_BONUS = 6.0, 4.0
# A trained network is too sure of itself. This serves until `calibrate` fits a temperature.
TEMPERATURE = 1.3


class Scored(NamedTuple):
    """A batch after the network, and before the lattice."""

    tokens: Tokens
    gaps: np.ndarray
    terms: Spans
    scores: np.ndarray  # (layers, tokens, tags)
    moves: np.ndarray
    allowed: np.ndarray
    preset: np.ndarray  # (tokens,) those that earlier entities and blocks have decided
    temperature: float
    attended: Attended
    gates: dict[str, Tensor]

    def lattice(self) -> Lattice:
        return Lattice(self.scores, self.gaps, self.moves, self.allowed, self.temperature)

    def best(self) -> Spans:
        """The spans that the model adds to the preset ones, in reading order."""
        return self._merged(lattice := self.lattice(), lattice.best())

    def candidates(self, least: float) -> Spans:
        """Like `best`, but every span whose probability is at least `least`."""
        lattice = self.lattice()
        spans = self._merged(lattice, lattice.candidates(least / len(self.scores)))
        return spans.take(spans.probabilities >= least)

    def chosen(self, thresholds: Thresholds | None, labels: Sequence[str]) -> Spans:
        """Like `best`, less or plus what the thresholds say."""
        best = self.best()
        if thresholds is None or not thresholds.adding:
            return thresholds.passing(best, labels) if thresholds else best
        candidates = thresholds.passing(self.candidates(min(thresholds.least.values())), labels)
        lattice, more = self.lattice(), beyond(best, candidates, len(self.tokens))
        more = more._replace(probabilities=lattice.probabilities(more))
        return joined(best, self._merged(lattice, more)).distinct()

    def _merged(self, lattice: Lattice, spans: Spans) -> Spans:
        if self.preset.any():
            spans = spans.take(~spans.touching(self.preset))
        spans = spans.distinct()
        if len(self.scores) == 1:
            return spans
        return spans._replace(probabilities=self.confidences(spans, lattice))

    def confidences(self, spans: Spans, lattice: Lattice | None = None) -> np.ndarray:
        """A nested name's layer depends on the names around it, so its layers' shares add up."""
        layers = (spans._replace(layers=0 * spans.layers + n) for n in range(len(self.scores)))
        return np.minimum(sum(map((lattice or self.lattice()).probabilities, layers)), 1)


@dataclass(frozen=True, eq=False)
class Predictor:
    """Its results never change, so threads and forks share it. Each `with_` makes a new one."""

    network: Tagger
    labels: tuple[str, ...]
    words: WordResources
    store: EvidenceStore
    temperature: float = TEMPERATURE
    thresholds: Thresholds | None = None

    def with_labels(self, labels: Sequence[str]) -> "Predictor":
        """With more labels, which are impossible until they are taught."""
        labels, lexicon = (*self.labels, *labels), self.words.lexicon.copy()
        lexicon.add_tags(count_tags(len(labels)))
        network, words = self.network.with_labels(len(labels)), replace(self.words, lexicon=lexicon)
        store = self.store.with_network(network, words)
        return replace(self, network=network, labels=labels, words=words, store=store)

    def with_terms(self, terms: Terms) -> "Predictor":
        return replace(self, words=replace(self.words, terms=terms))

    def read(self, docs: Sequence[Doc]) -> Tokens:
        if self.words.vectors is not None:
            self.words.vectors.check(docs[0].vocab.vectors)
        return flatten(docs, self.store.settings.match)

    def score(
        self,
        tokens: Tokens,
        tok2vec: Tensor | None,
        *,
        presets: bool = True,
        trace: bool = False,
        hidden: Hidden = NOTHING_HIDDEN,
    ) -> Scored:
        """Run the network on at least one token. With `presets`, earlier entities bind it.

        With `trace` it notes the gates' values, which only the torch modules give.
        """
        network, shape = self.network, self.network.shape
        gates: dict[str, Tensor] = {}
        gaps = tokens.gaps(joining=shape.layout)
        terms = self.words.terms.match(tokens.words, tokens.word_ids, gaps >= LINE)
        windows = make_windows(tokens.sentence_starts, network.settings.max_sentence_length)
        if runs_compiled(network) and not trace:
            codes = mark_codes(tokens, gaps, tokens.words, tokens.word_ids, terms, shape)
            rows = visible(tok2vec, tokens)
            scores, levels = self._tuned.score(tokens, codes, windows, self.store, rows, hidden)
            scores = scores.reshape(len(tokens), -1, shape.layers).transpose(2, 0, 1)
        else:
            view = View(tokens.word_ids, self.words.look_up(tokens.words), gaps, terms)
            scores, levels, gates = self._by_torch(tokens, view, tok2vec, trace, hidden)
        edges, moves = self._chain
        scores = scores + edges[edge_kinds(gaps)]
        voting = network.settings.corpus_vote and len(self.store.index) and hidden.level != "corpus"
        if voting and len((votes := add_votes(scores, tokens, windows, self.store, hidden))[1]):
            levels["corpus"] = votes
        if len(terms.starts):
            _favour(scores[0], terms, TRAINED_TERM_BONUS if shape.terms else TERM_BONUS)

        preset, allowed = preset_tokens(tokens) & presets, network.possible
        if preset.any():
            allowed = allowed_tags(preset_tags(tokens, gaps, self.labels, allowed), allowed)
        attended = Attended(windows, self.store.index, levels)
        return Scored(
            tokens, gaps, terms, scores, moves, allowed, preset, self.temperature, attended, gates
        )

    @one_thread()
    @torch.no_grad()
    def _by_torch(
        self, tokens: Tokens, view: View, tok2vec: Tensor | None, trace: bool, hidden: Hidden
    ) -> tuple[np.ndarray, Weighted, dict[str, Tensor]]:
        prepared = prepare(tokens, view, self.network, self.words, self.store, tok2vec, hidden)
        output = self.network(prepared.batch, trace=trace)
        weights = (torch.cat(output.weights[level]) for level in prepared.support)
        scores, *rest = to_host([output.scores[0], *weights])
        pairs = zip(prepared.support.items(), rest, strict=True)
        levels = {name: (support, own[prepared.order[name]]) for (name, support), own in pairs}
        return scores, levels, output.gates

    @cached_property
    @one_thread()
    def _tuned(self) -> TunedPath:
        return TunedPath(self.network, self.words)

    @cached_property
    @torch.no_grad()
    def _chain(self) -> list[np.ndarray]:
        return to_host(self.network.crf.tables())


def _favour(scores: np.ndarray, terms: Spans, bonus: float) -> None:
    for label in range(scores.shape[1] // 4):
        fitting = terms.take(np.isin(terms.labels, [label, UNLABELLED]))
        _, token, tag = tagged(fitting._replace(labels=np.full_like(fitting.labels, label)))
        scores[token, tag] += bonus
