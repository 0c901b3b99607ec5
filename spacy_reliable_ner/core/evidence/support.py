"""The mentions that a batch's tokens attend to, at both levels."""

from typing import NamedTuple

import numpy as np

from ..text.tokens import Tokens
from ..text.windows import Windows
from .document import Groups, Support, beside_a_name, document_support, group_tokens
from .store import EvidenceStore


class Withheld(NamedTuple):
    """Evidence that is withheld, to measure its effect."""

    level: str | None = None
    # (tokens,) a sentence that is to each token as if it had been deleted, or -1.
    # The batch's windows are numbered first, and then the index's passages.
    sentences: np.ndarray | None = None


NOTHING_WITHHELD = Withheld()


def find_support(
    tokens: Tokens,
    windows: Windows,
    store: EvidenceStore,
    wanted: np.ndarray,
    capitalised: np.ndarray,
    withheld: Withheld = NOTHING_WITHHELD,
) -> dict[str, Support]:
    """The levels at which any token attends. The two arrays have a boolean for each token."""
    settings, support = store.network.settings, {}
    corpus = settings.attends_to_corpus and len(store.index)
    if len(windows.starts) == 1 and not corpus:
        return {}
    groups = group_tokens(tokens, windows, wanted)
    if settings.document_mentions and len(groups.mention_group) >= len(groups.starts):
        in_full = beside_a_name(wanted & capitalised, tokens.sentence_starts)[groups.mention_tokens]
        skipped = None
        if withheld.sentences is not None:
            skipped = groups.mentions_in(withheld.sentences[groups.tokens], windows)
        support["document"] = document_support(groups, settings.document_mentions, in_full, skipped)
    if corpus:
        support["corpus"] = corpus_support(tokens, groups, windows, store, withheld)
    return {n: each for n, each in support.items() if len(each.tokens) and n != withheld.level}


def corpus_support(
    tokens: Tokens, groups: Groups, windows: Windows, store: EvidenceStore, withheld: Withheld
) -> Support:
    """The mentions that the index has for the grouped tokens."""
    deleted = withheld.sentences
    skipped = None if deleted is None else deleted[groups.tokens] - len(windows.starts)
    rows = store.find(tokens, groups, skipped)
    return Support(groups.tokens, rows).take(rows[:, 0] >= 0)
