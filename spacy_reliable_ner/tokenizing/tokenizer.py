"""spaCy's tokenizer, with cuts at markup and between fields, and a cache of plain strings."""

import re
from array import array
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain
from operator import itemgetter

import numpy as np
from spacy import attrs, registry
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Token
from spacy.util import compile_infix_regex, compile_prefix_regex, compile_suffix_regex

from .cuts import LONGEST_PIECE, Piece, cut
from .markup import ENCODED, SPACED_MARKUP, decode
from .shortcuts import never_cut, quicken_attributes

NAME = "spacy_reliable_ner.Tokenizer.v1"
CACHED_CHUNKS = 100_000
# `token_match` is not tried on a longer run of text, to keep the time linear.
LONGEST_MATCH = 500

# How a chunk of text is split: its words, one byte per word for a following space, and eight bytes
# per word for the hash of a special case's norm, or 0. As plain data, it outlives a memory zone.
Split = tuple[tuple[str, ...], bytes, bytes]
_WORDS, _SPACES, _NORMS = map(itemgetter, range(3))
_NO_NORM = bytes(8)


class Splits(dict[str, Split]):
    """A cache that starts afresh when it is full."""

    def __init__(self, split: Callable[[str], Split]) -> None:
        self.split = split

    def __missing__(self, chunk: str) -> Split:
        found = self.split(chunk)
        if len(chunk) <= LONGEST_PIECE:
            if len(self) >= CACHED_CHUNKS:
                self.clear()
            self[chunk] = found
        return found


class NameTokenizer(Tokenizer):
    """Frees names from markup and fields. Its rules are set and saved as spaCy's are."""

    def __call__(self, text: str) -> Doc:
        if not text:
            return Doc(self.vocab)
        splits = list(map(self._splits.__getitem__, self._chunk.findall(text)))
        words = list(chain.from_iterable(map(_WORDS, splits)))
        doc = Doc(self.vocab, words, b"".join(map(_SPACES, splits)))  # type: ignore[arg-type]
        if (hashes := b"".join(map(_NORMS, splits))) != _NO_NORM * len(words):
            doc.from_array([attrs.NORM], np.frombuffer(hashes, np.uint64))  # type: ignore[arg-type]
        return doc

    def _flush_cache(self) -> None:
        """spaCy calls this whenever a rule changes."""
        super()._flush_cache()
        for derived in ("_splits", "_chunk", "_special_word", "_never_cut"):
            self.__dict__.pop(derived, None)

    @cached_property
    def _splits(self) -> Splits:
        return Splits(self._split)

    @cached_property
    def _chunk(self) -> re.Pattern[str]:
        """Whitespace, or text up to and with the next space that is in no tag or special case."""
        spaces_in_rules = (
            f"{re.escape(rule[space.end() :])}(?<={re.escape(rule)})"
            for rule in self.rules
            for space in re.finditer(r"(?<=\S) (?=\S)", rule)
        )
        joint = rf"{SPACED_MARKUP}|[<\]]"
        if following := "|".join(spaces_in_rules):
            joint += f"| (?={following})"
        return re.compile(rf"\s+|(?=.)[^\s<\]]*(?:(?:{joint})[^\s<\]]*)* ?")

    @cached_property
    def _special_word(self) -> re.Pattern[str]:
        """The special cases that are words and hold a place to cut, such as and/or."""
        words = [rule for rule in self.rules if re.match(r"\w\w", rule) and len([*cut(rule)]) > 1]
        choices = "|".join(map(re.escape, sorted(words, reverse=True))) or "(?!)"
        return re.compile(rf"(?<![\w/])(?:{choices})(?![\w/])")

    @cached_property
    def _never_cut(self) -> re.Pattern[str]:
        rules = filter(None, (self.prefix_search, self.suffix_search, self.infix_finditer))
        patterns = [getattr(getattr(rule, "__self__", None), "pattern", None) for rule in rules]
        # Nothing is known of a rule that is no regular expression.
        is_cut = (lambda _: True) if None in patterns else self._has_affix
        return never_cut(list(map(str, patterns)), is_cut)

    def _has_affix(self, text: str) -> bool:
        return bool(self.find_prefix(text) or self.find_suffix(text) or self.find_infix(text))

    def _is_word(self, text: str) -> bool:
        """Whether the text is one token. Most new chunks are, and then need no call to spaCy."""
        if len(text) > LONGEST_PIECE or text in self.rules:
            return False
        return bool(self._never_cut.fullmatch(text)) or text.isalpha() and not self._has_affix(text)

    def _split(self, chunk: str) -> Split:
        if chunk.isspace():
            return (chunk,), b"\0", array("Q", [_given_norm(super().__call__(chunk)[0])]).tobytes()
        if self._is_word(text := chunk.removesuffix(" ")):
            return (text,), b"\0" if text == chunk else b"\1", _NO_NORM
        words, spaces, norms, done = [], bytearray(), array("Q"), 0
        for start, end, norm in (*self._decoded_tokens(text), (len(text), len(text), 0)):
            if text[done:start] == " ":
                spaces[-1] = 1
                done = start
            for word, given in (text[done:start], 0), (text[start:end], norm):
                if word:
                    words.append(word)
                    spaces.append(0)
                    norms.append(given)
            done = end
        spaces[-1] = text != chunk
        return tuple(words), bytes(spaces), norms.tobytes()

    def _decoded_tokens(self, text: str) -> Iterator[tuple[int, int, int]]:
        """The tokens of what the text shows, placed in the text. An invisible character is part
        of the token around it, and one at a token's edge is left between two."""
        if not ENCODED.search(text):
            return self._tokens(text)
        shown, starts, ends = list(text), list(range(len(text))), list(range(1, len(text) + 1))
        for match in ENCODED.finditer(text):
            if (character := decode(match)) != match[0]:
                start, end = match.span()
                shown[start:end], ends[start] = [character] + [""] * (end - start - 1), end
        starts = [start for start in starts if shown[start]]
        tokens = self._tokens("".join(shown))
        return ((starts[start], ends[starts[end - 1]], norm) for start, end, norm in tokens)

    def _tokens(self, text: str) -> Iterator[tuple[int, int, int]]:
        """Each token's start, end and given norm."""
        for start, end, whole in self._pieces(text):
            if whole or self._is_word(text[start:end]):
                yield start, end, 0
                continue
            for token in super().__call__(text[start:end]):
                yield start + token.idx, start + token.idx + len(token), _given_norm(token)

    def _pieces(self, text: str) -> Iterator[Piece]:
        """Our cuts, except through a special case or a token that `token_match` accepts."""
        kept = [(*match.span(), False) for match in self._special_word.finditer(text)]
        if text in self.rules:
            kept = [(0, len(text), False)]
        elif self.token_match and len(text) <= LONGEST_MATCH and len([*cut(text)]) > 1:
            matched = (token for token in super().__call__(text) if self.token_match(token.text))
            kept = [(token.idx, token.idx + len(token), True) for token in matched] or kept
        done = 0
        for start, end, whole in kept:
            yield from cut(text, done, start)
            yield start, (done := end), whole
        yield from cut(text, done)


def _given_norm(token: Token) -> int:
    return token.norm if token.norm != token.lex.norm else 0


@registry.tokenizers(NAME)
def create_tokenizer() -> Callable[[Language], NameTokenizer]:
    """The registered function for `[nlp.tokenizer]`."""
    return _for_language


def _for_language(nlp: Language) -> NameTokenizer:
    rules = nlp.Defaults
    quicken_attributes(nlp.vocab)
    return NameTokenizer(
        nlp.vocab,
        rules=rules.tokenizer_exceptions,
        prefix_search=compile_prefix_regex(rules.prefixes).search if rules.prefixes else None,
        suffix_search=compile_suffix_regex(rules.suffixes).search if rules.suffixes else None,
        infix_finditer=compile_infix_regex(rules.infixes).finditer if rules.infixes else None,
        token_match=rules.token_match,
        url_match=rules.url_match,
    )
