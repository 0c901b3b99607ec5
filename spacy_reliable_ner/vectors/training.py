"""Training word2vec on text, tokenised as a spaCy pipeline will tokenise it."""

import itertools
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy
from tqdm import tqdm

from ..core.words.lexicon import is_guessable, is_personal
from ..errors import InputError
from ..tokenizing import blank_pipeline
from ..tokenizing.markup import as_shown
from .table import VectorRows

# gensim ignores whatever follows this many words in one sentence.
_MAX_SENTENCE_WORDS = 10_000
# A tokenizer remembers every word that it meets, so it is replaced when it has this many.
_MAX_LEXEMES = 500_000
# A word with a digit may still be somebody's code, unless it is this common.
_COMMON_COUNT = 100


@dataclass(frozen=True)
class Word2VecSettings:
    """The training options of `reliable-ner vectors`, with their defaults."""

    dimensions: int = 100
    min_count: int = 5
    window: int = 5
    epochs: int = 5
    skip_gram: bool = False
    workers: int = min(os.cpu_count() or 1, 4)
    seed: int = 0


class _TokenFile:
    """Sentences on disk, one JSON list a line, since a token may contain a space."""

    def __init__(self, path: Path, sentences: Iterable[list[str]]) -> None:
        self.path, self.words, self.sentences = path, 0, 0
        with path.open("w", encoding="utf-8") as file:
            for sentence in sentences:
                self.words, self.sentences = self.words + len(sentence), self.sentences + 1
                file.write(json.dumps(sentence, ensure_ascii=False, separators=(",", ":")) + "\n")
        self.passes = itertools.count(1)

    def __iter__(self) -> Iterator[list[str]]:
        description = f"Pass {next(self.passes)}"
        with self.path.open(encoding="utf-8") as file:
            yield from map(json.loads, tqdm(file, description, self.sentences, disable=None))


def tokenize(texts: Iterable[str], lang: str) -> Iterator[list[str]]:
    """Yield the words that the tagger would read in each text, in lists that gensim takes whole."""
    nlp = blank_pipeline(lang)
    for text in texts:
        if len(nlp.vocab) > _MAX_LEXEMES:
            nlp = blank_pipeline(lang)
        doc = nlp.tokenizer(text)
        starts, lengths = doc.to_array(["IDX", "LENGTH"]).astype(int).reshape(-1, 2).T
        tokens, ids = [token.text for token in doc], numpy.arange(len(doc))
        shown, ids = as_shown(tokens, ids, starts, starts + lengths, [text], [0, len(doc)])
        words = [shown[i] for i in ids if not shown[i].isspace()]
        for start in range(0, len(words), _MAX_SENTENCE_WORDS):
            yield words[start : start + _MAX_SENTENCE_WORDS]


def _may_identify(word: str, count: int) -> bool:
    """Whether a word may be an address or a personal number, whose hash can be found by trying."""
    return is_personal(word) or (is_guessable(word) and count < _COMMON_COUNT)


def train_vectors(
    texts: Iterable[str], lang: str, settings: Word2VecSettings, scratch_parent: Path
) -> VectorRows:
    """Train word2vec. The texts are read once, into a temporary file in `scratch_parent`."""
    from gensim.models import Word2Vec
    from gensim.utils import RULE_DEFAULT, RULE_DISCARD

    model = Word2Vec(
        vector_size=settings.dimensions,
        min_count=settings.min_count,
        window=settings.window,
        epochs=settings.epochs,
        sg=int(settings.skip_gram),
        workers=settings.workers,
        seed=settings.seed,
    )
    with tempfile.TemporaryDirectory(dir=scratch_parent, prefix=".tokens-") as scratch:
        sentences = _TokenFile(Path(scratch) / "tokens.jsonl", tokenize(texts, lang))
        if not sentences.words:
            raise InputError("The corpus has no text. Check the path and --format.")
        model.build_vocab(
            sentences,
            trim_rule=lambda word, count, _: (
                RULE_DISCARD if _may_identify(word, count) else RULE_DEFAULT
            ),
        )
        if not len(model.wv):
            raise InputError(
                f"No word occurs {settings.min_count} times in the corpus's {sentences.words:,} "
                "tokens. Give more text, or lower --min-count."
            )
        model.train(sentences, total_words=sentences.words, epochs=settings.epochs)
    words = list(model.wv.index_to_key)
    counts = {word: int(model.wv.get_vecattr(word, "count")) for word in words}
    share = sum(counts.values()) / sentences.words
    note = f"Trained on {sentences.words:,} tokens, of which {share:.1%} have a vector."
    return VectorRows(words, model.wv.vectors, counts, notes=[note])
