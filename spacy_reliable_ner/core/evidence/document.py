"""A word's other mentions in its own document."""

from typing import NamedTuple

import numpy as np

from ..decoding.neighbours import changes, following, preceding
from ..text.tokens import Tokens
from ..text.windows import Windows
from ..words.vectors import search


class Support(NamedTuple):
    """The tokens that have evidence at one level, in order."""

    tokens: np.ndarray  # (queries,)
    rows: np.ndarray  # (queries, mentions) -1 where a token has fewer; the real ones come first

    def take(self, which: np.ndarray) -> "Support":
        """The queries that an index or a mask selects."""
        return Support(self.tokens[which], self.rows[which])


class Groups(NamedTuple):
    """Some tokens, grouped by document and match key.

    A group's *mentions* are its first token in each sentence, in reading order.
    """

    tokens: np.ndarray  # (tokens,) in reading order
    own_mention: np.ndarray  # (tokens,) the mention in the token's own sentence
    mention_tokens: np.ndarray  # (mentions,)
    mention_group: np.ndarray  # (mentions,)
    starts: np.ndarray  # (groups + 1,) each group's mentions

    def mentions_in(self, sentences: np.ndarray, windows: Windows) -> np.ndarray:
        """For each token, its group's mention in the sentence given for it, or -1."""
        size = len(windows.starts)
        keys = self.mention_group * size + windows.of_tokens(self.mention_tokens)
        places, found = search(keys, self.mention_group[self.own_mention] * size + sentences)
        return np.where(found & (sentences >= 0) & (sentences < size), places, -1)


def group(tokens: np.ndarray, keys: np.ndarray, docs: np.ndarray, sentences: np.ndarray) -> Groups:
    """The other three arrays have one value for each of `tokens`."""
    order = keys.argsort(kind="stable")
    new_group = changes(keys[order]) | changes(docs[order])
    new_mention = new_group | changes(sentences[order])
    own_mention = np.empty_like(order)
    own_mention[order] = new_mention.cumsum() - 1
    opens = new_group[new_mention]
    (starts,) = np.concatenate([opens, [True]]).nonzero()
    return Groups(tokens, own_mention, tokens[order][new_mention], opens.cumsum() - 1, starts)


def group_tokens(tokens: Tokens, windows: Windows, wanted: np.ndarray) -> Groups:
    """Group the `wanted` tokens by their document and match key."""
    chosen = np.flatnonzero(wanted)
    return group(chosen, tokens.keys[chosen], tokens.doc_of[chosen], windows.of_tokens(chosen))


def beside_a_name(names: np.ndarray, sentence_starts: np.ndarray) -> np.ndarray:
    """Whether each token has one that `names` marks next to it in its sentence."""
    before, after = preceding(names), following(names)
    before[sentence_starts[:-1]] = after[sentence_starts[1:] - 1] = False
    return before | after


def document_support(
    groups: Groups, limit: int, in_full: np.ndarray, skipped: np.ndarray | None = None
) -> Support:
    """Each token's mentions in up to `limit` other sentences.

    They are those around its own, except that the first mention and the first that `in_full`
    marks, (mentions,), displace the outermost: that is where a text says what a name is.
    skipped: for each token, another mention that it is to choose without, or -1.
    """
    own, total = groups.own_mention, len(groups.mention_tokens)
    low, high = (groups.starts[groups.mention_group[own] + n] for n in (0, 1))
    by_fullness = np.lexsort((~in_full, groups.mention_group))
    fullest, gone = by_fullness[low], np.full(len(own), total)
    if skipped is not None:  # Those after it move up by one until the choice is made.
        gone = np.where(skipped < 0, total, skipped)
        fullest = by_fullness[low + (fullest == gone)]
        own, high, fullest = (each - (each > gone) for each in (own, high, fullest))
    found = high - low > 1
    own, low, high, fullest, gone = (a[found, None] for a in (own, low, high, fullest, gone))
    mentions = np.maximum(np.minimum(own - limit // 2, high - limit - 1), low) + np.arange(limit)
    mentions += mentions >= own
    for slot, wanted in ((0, low), (-1, fullest)):
        absent = ((mentions != wanted) & (own != wanted)).all(axis=1)
        mentions[absent, slot] = wanted[absent, 0]
    rows = groups.mention_tokens[np.minimum(mentions + (mentions >= gone), total - 1)]
    return Support(groups.tokens[found], np.where(mentions < high, rows, -1))
