"""Text that no person wrote, made up for training.

A corpus of prose teaches that a strange word is a name, since its names are the only strange words
in it. These lines have strange words that are not, and now and then one of the corpus's names. They
follow no format: a line is random fields between random marks, and its neighbours are like it.
"""

import random
import string
from collections.abc import Callable, Sequence

from spacy.lang.lex_attrs import word_shape
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab

from ..decoding.tags import OUTSIDE
from .gold import ANNOTATED_LABELS, Gold

SHARE, TOKENS = 0.3, 80  # of the steps that get such a Doc, and about its length
SMALL_BATCH = 200  # A step of fewer tokens gets one less often.
_ALPHABETS = (
    string.digits + "abcdef",
    string.digits + "ABCDEF",
    string.digits + string.ascii_uppercase,
    string.digits + string.ascii_letters,
    string.digits + string.ascii_letters + "+-_",
)
_MARKS = ',;:=|/\\"()[]{}<>#&'
Field = list[tuple[str, str]]  # words with their tags


class MachineText:
    """Makes up examples that look like logs, codes and tables."""

    def __init__(self) -> None:
        # A corpus may label codes or dates. Nothing is said of a word with the shape of one.
        self._name_shapes: set[str] = set()

    def example(self, gold: Gold, labels: Sequence[str]) -> Example | None:
        """Lines with the words and names of the batch's first Doc, or mostly None."""
        if random.random() >= SHARE * min(len(gold.tokens) / SMALL_BATCH, 1) or gold.missing.all():
            return None
        tokens, gaps = gold.tokens, gold.tokens.gaps(joining=True)
        words = [tokens.words[n] for n in tokens.word_ids[: tokens.doc_starts[1]].tolist()]
        spans = gold.spans.take(gold.fits & (gold.spans.ends <= len(words)))
        spans = spans.take((spans.layers == 0) & (spans.probabilities >= 0.8))
        names = [
            [
                (words[n], f"{'I' if n > start else 'B'}-{gold.names[label]}")
                for n in range(start, end)
            ]
            for start, end, label in zip(*spans[:3], strict=True)
        ]
        self._name_shapes |= {word_shape(w) for name in names for w, _ in name if not w.isalpha()}
        tags = gold.tags(labels, gaps, 1)[0]
        outside = tags == OUTSIDE if not gold.taught[0] else ~gold.spans.covered(len(tags))
        plain = [
            w for w, o in zip(words, outside, strict=False) if o and w.isalpha() and w.islower()
        ]
        rows: list[tuple[str, str, bool]] = []
        while len(rows) < TOKENS:
            rows += self._lines(plain, names)
        texts, ents, spaces = map(list, zip(*rows, strict=True))
        vocab = Vocab()  # The pipeline's own would keep every random word.
        reference = Doc(vocab, texts, spaces, ents=ents, user_data={ANNOTATED_LABELS: labels})
        return Example(Doc(vocab, texts, spaces), reference)

    def _lines(self, plain: list[str], names: list[Field]) -> list[tuple[str, str, bool]]:
        marks = random.sample([*_MARKS, "", "", "", "", "", "", "-"], random.choice([1, 2, 4]))
        columns = [
            (self._column(plain, names), random.choice(marks), random.random() < 0.35)
            for _ in range(random.randint(1, 9))
        ]
        rows = []
        for _ in range(random.randint(1, 3)):
            for make, mark, spaced in columns:
                rows += [(word, tag, True) for word, tag in make()]
                if mark:
                    rows[-1:] = [(*rows[-1][:2], mark == "-"), (mark, "O", spaced or mark == "-")]
            if mark and random.random() < 0.7:
                rows.pop()
            rows[-1:] = [(*rows[-1][:2], False), ("\n", "O", False)]
        return rows

    def _column(self, plain: list[str], names: list[Field]) -> Callable[[], Field]:
        def word() -> str:
            return random.choice(plain) if plain and random.random() < 0.5 else _foreign()

        kind = random.random()
        if kind < 0.15 and names:
            return lambda: random.choice(names)
        if kind < 0.35:
            pieces, joints = [_number] * random.randint(1, 6), "-:.,/_T"
        elif kind < 0.5:
            alphabet, size = random.choice(_ALPHABETS), int(2 ** random.uniform(1, 6))
            pieces, joints = [lambda: "".join(random.choices(alphabet, k=size))], ""
        elif kind < 0.7:
            pieces = random.choices([word, word, word, _number], k=random.randint(2, 7))
            joints = random.choice(["", "", "._-", "./", "./:?=&-_%@"])
        else:
            recase = random.choice([str.lower, str.lower, str.upper])
            size = random.randint(1, 2 if recase is str.upper else 4)
            return lambda: [(recase(word()), "O") for _ in range(size)]
        # Words that run together start with capitals.
        recase = (
            random.choice([str.lower, str.upper, str.title, str.lower]) if joints else str.title
        )
        between = ["", *(random.choice(joints or [""]) for _ in pieces[1:])]

        def field() -> Field:
            parts = [recase(p()) if len(pieces) > 1 else p() for p in pieces]
            text = "".join(map(str.__add__, between, parts))
            return [(text, "" if word_shape(text) in self._name_shapes else "O")]

        return field


def _number() -> str:
    return "".join(random.choices(string.digits, k=random.choice([1, 2, 2, 2, 3, 4, 4, 6])))


def _foreign() -> str:
    letters = [
        random.choices(each, k=4) for each in ("bcdfghklmnprstvw", "aeiou", [*"nrstl", *[""] * 6])
    ]
    return "".join(map("".join, zip(*letters, strict=True)))[: random.randint(2, 9)]
