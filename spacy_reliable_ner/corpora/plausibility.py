"""Refusing files that were parsed without an error, but whose tokens are not words."""

import os
import re
from collections.abc import Sequence

from .documents import Document, Sentence, TextDocument, passages
from .source import SAMPLE_ROWS, Source, most, quote
from .spacing import UNSPACED
from .tags import parse_tag

# Fewer tokens than a short sentence has may all be odd by chance.
FEWEST_TOKENS = 8
_ADDRESSES = (
    r"(/data/(upload|local-files)|(s3|gs|azure-blob)://)\S.*|(https?:/)?/\S+\.(txt|html?|pdf)(\?\S*)?",
    "addresses (URLs) of files. The annotation tool did not export what the files say. "
    "Replace each address in its JSON export with that file's text",
)
_SENTENCES = (
    rf"(\S+\s+){{4}}.*|.*{UNSPACED}{{12}}.*|.*{UNSPACED}{{4}}[。，！？].*",
    "whole sentences, with one tag each. Export JSON with offsets, or a tag for each word",
)
# Real text can look like these, so they are accepted when --token-column is given.
_ODD_WORDS = [
    (
        r"\d+|[A-Za-z]*\d+([-_.:][A-Za-z]*\d+)+",
        "numbers or ids. Name the words' column with --token-column",
    ),
    (r"[▁Ġ].*", "word pieces, with a prefix that marks a space. Export whole words"),
    (
        r".+[/_|][A-Z$.,:]{1,6}|[^\0-\x7f]\d\d?",
        "words with a suffix that marks their class or place. Remove it",
    ),
]
_LETTERS = "[a-zà-ÿα-ωа-я]", "single characters, a row each. Export JSON with offsets instead"
_LANGUAGE = re.compile(r"[a-z]{2,3}(-[a-z-]+)?:(?=.)")


def check_text(source: Source, documents: Sequence[Document]) -> None:
    """Refuse tokens and texts that are something else, and drop marks and empty tokens."""
    parts = [part for document in documents if not document.note for part in passages(document)]
    sentences = [part for part in parts if isinstance(part, Sentence) and part.words]
    items = [(part.text, part.line) for part in parts if isinstance(part, TextDocument)]
    items += [pair for part in sentences for pair in zip(part.words, part.lines, strict=True)]
    words = [word for sentence in sentences for word in sentence.words]
    faults = [_ADDRESSES, _SENTENCES] if words else [_ADDRESSES]
    if len(words) >= FEWEST_TOKENS:
        faults += _ODD_WORDS * (source.options.token_column is None) + [_LETTERS] * ("" in words)
    sample = items[:: len(items) // SAMPLE_ROWS + 1]
    for pattern, what in faults:
        found = [(item, line) for item, line in sample if re.fullmatch(pattern, item[:1000])]
        if 2 * len(found) > len(sample):
            kind = "tokens" if words else "texts"
            raise source.error(
                found[0][1], f"the {kind}, such as {quote(found[0][0])}, are {what}."
            )
    if len(words) == len(sentences) > FEWEST_TOKENS and most(s.tags == ["O"] for s in sentences):
        raise source.error(None, "every sentence has one token. Remove the blank line after each.")
    if len(set(words)) > FEWEST_TOKENS // 2:
        _check_marks(source, sentences, words)
    for part in (part for document in documents for part in passages(document)):
        while isinstance(part, Sentence) and "" in part.words:
            i = part.words.index("")
            line, tag, _ = part.lines.pop(i), part.tags.pop(i), part.words.pop(i)
            if (parsed := parse_tag(tag)) and parsed.label:
                raise source.error(line, f"{tag} has no token. Add it or remove the row.")
            source.repair(line, "an empty token", "skipped")


def _check_marks(source: Source, sentences: Sequence[Sentence], words: list[str]) -> None:
    line = sentences[0].lines[0]
    prefix = os.path.commonprefix(words)
    suffix = os.path.commonprefix([word[::-1] for word in words])[::-1]
    if all(map(_LANGUAGE.match, words)):  # as in WikiANN
        source.repair(line, f"every token has a prefix, as in {quote(words[0])}", "removed it")
        for sentence in sentences:
            sentence.words = [word.partition(":")[2] for word in sentence.words]
    elif mark := re.search(r".*\W.*", prefix.lstrip("#@") or suffix):
        raise source.error(
            line,
            f"every token carries the mark {quote(mark[0])}, as in {quote(words[0])}. Remove it.",
        )
