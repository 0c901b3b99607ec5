"""The names of a whole run: where else they stand, and which stand-in each gets."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cache, partial

from spacy.util import get_lang_class

from ..core.pipeline.name_groups import fold, is_person, with_title
from .editing import Labelled, merge, outside
from .key import Key
from .rules import Marked
from .spellings import (
    VALUE_LABELS,
    Name,
    Spelling,
    SpellingIndex,
    fullest_names,
    identify,
    spellings_of,
    words_of,
)
from .view import PlainView

Named = tuple[int, int, Name]
_STAND_IN = re.compile(r"(?<![\w-])\w+-\d+(?=\]|@redacted\.invalid)")
_SENTENCE_START = re.compile(r"(?:\A|[.?!:]\s|\n)[\s>\"“]*\Z")
_SUBJECT = re.compile(r" (?:I|you|he|she|it|we|they|the|this|that|there|my|your|our)\b")


class RunNames:
    """Made from all the documents of a run. It adds to `key` as it hands out stand-ins."""

    def __init__(self, documents: Iterable[Marked], key: Key) -> None:
        self.key = key
        self._written: dict[Name, str] = {}  # a spelling of each
        self._stand_ins: dict[Name, str] = {}
        self._counts: Counter[str] = Counter()  # of each label's stand-ins
        self._taken: set[str] = set()  # stand-ins that the input has already
        spellings: dict[Spelling, None] = {}
        labels: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for stand_in, texts in key.items():
            label, _, number = stand_in.rpartition("-")
            self._counts[label] = max(self._counts[label], int(number))
            for text in texts:
                self._stand_ins.setdefault(name := self._identify(text, label), stand_in)
                spellings |= dict.fromkeys(spellings_of(PlainView(text).text, name))
        # Each document votes on a word: up if it is a name there, down if it is an everyday word.
        self._votes = Counter(spelling.letters for spelling in spellings)
        self._certain = set(self._votes)
        for document in documents:
            found, own = self._read(document)
            spellings |= dict.fromkeys(own)
            self._taken.update(_STAND_IN.findall(document.view.text))
            self._certain.update(spelling.letters for spelling in own if own[spelling])
            named = {spelling.letters for spelling in own}
            self._votes.update(named)
            words = set(words_of(document.view.text, folded=False))
            self._votes.subtract({fold(word) for word in words if word.islower()} - named)
            for _, _, name in found:
                labels[name.words][name.label] += name.label not in VALUE_LABELS

        # The model may give one name several labels. The key's holds, or else the commonest.
        chosen = {words: counts.most_common(1)[0][0] for words, counts in labels.items()}
        chosen |= {name.words: name.label for name in self._stand_ins}
        self._relabelled = {
            name: self._identify(text, label)
            for name, text in list(self._written.items())
            if (label := chosen.get(name.words, name.label)) != name.label
            and not VALUE_LABELS & {label, name.label}
        }
        used = dict.fromkeys([*self._stand_ins, *(spelling.name for spelling in spellings)])
        self._heads = fullest_names(self._relabelled.get(name, name) for name in used)
        self._of_head: dict[Name, str] = {}
        for name, stand_in in self._stand_ins.items():
            self._of_head.setdefault(self._heads.get(name, name), stand_in)
        self._index = SpellingIndex(s._replace(name=self._head(s.name)) for s in spellings)

    def stand_ins(self, document: Marked, is_file_name: bool = False) -> list[Labelled]:
        """Each span of the document that is hidden, with its stand-in."""
        found, own = self._read(document)
        view, common = document.view, stop_words(document.findings.lang)
        again = view.search(partial(self._search, SpellingIndex(own), common, False))
        again += view.search(partial(self._search, self._index, common, not is_file_name))
        spans: list[Labelled] = []
        for start, end, name in merge(found + outside(again, document.kept) + document.terms):
            written = view.source[start:end]
            if name.label in VALUE_LABELS:  # 10.1.11.1 has the digits of 10.11.1.1.
                name = self._identify(written, name.label)
            stand_in = self._stand_in(name, written)
            if spans and spans[-1][2] == stand_in and view.source[spans[-1][1] : start] in " ":
                start = spans.pop()[0]
            spans.append((start, end, stand_in))
        return spans

    def _search(
        self, index: SpellingIndex, common: Collection[str], by_vote: bool, text: str
    ) -> list[Named]:
        """by_vote: one mistake of the model must not hide an everyday word in every document."""
        found = []
        for start, end, name in index.search(text):
            written = text[start:end]
            if written.lower() in common:  # "Will" is a name, but not in "will" or "Will you".
                opens = _SENTENCE_START.search(text, max(start - 20, 0), start)
                if written.islower() or opens and _SUBJECT.match(text, end):
                    continue
            is_certain = fold(written) in self._certain and not written.islower()
            if not by_vote or is_certain or self._votes[fold(written)] >= 0:
                found.append((start, end, name))
        return found

    def _identify(self, text: str, label: str) -> Name:
        name = identify(text if label == "DATA" else PlainView(text).text, label)
        self._written.setdefault(name, text)
        return name

    def _read(self, document: Marked) -> tuple[list[Named], dict[Spelling, bool]]:
        """Each span under the fullest name in its document; each spelling, and if it is certain."""
        text, hidden = document.view.source, document.hidden
        names = [self._identify(with_title(text, *span), span[2]) for span in hidden]
        people: dict[tuple[str, ...], str] = {
            (word,): name.label
            for name in names
            if is_person(name.label) and name.words[1:]
            for word in name.words
        }
        names = [
            n if n.label in VALUE_LABELS else n._replace(label=people.get(n.words, n.label))
            for n in names
        ]
        heads = fullest_names(names)
        found = [(start, end, heads[n]) for (start, end, _), n in zip(hidden, names, strict=True)]
        own: dict[Spelling, bool] = defaultdict(bool)
        written = dict.fromkeys((text[a:b], name, a in document.certain) for a, b, name in found)
        for words, name, is_certain in written:
            for spelling in spellings_of(PlainView(words).text, name):
                own[spelling] |= is_certain
        return found, own

    def _head(self, name: Name) -> Name:
        name = self._relabelled.get(name, name)
        return self._heads.get(name, name)

    def _stand_in(self, name: Name, written: str) -> str:
        head, name = self._head(name), self._relabelled.get(name, name)
        if name not in self._stand_ins:
            while head not in self._of_head:
                self._counts[head.label] += 1
                if (free := f"{head.label}-{self._counts[head.label]}") not in self._taken:
                    self._of_head[head] = free
            self._stand_ins[name] = self._of_head[head]
            self.key.setdefault(self._of_head[head], []).append(self._written.get(name, written))
        return self._stand_ins[name]


@cache
def stop_words(lang: str) -> Collection[str]:
    """A language's commonest words. A multilingual pipeline gets the English ones."""
    return get_lang_class("en" if lang == "xx" else lang).Defaults.stop_words
