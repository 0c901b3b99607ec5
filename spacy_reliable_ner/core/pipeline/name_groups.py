"""`span._.name_group`: which names in a document name the same thing.

Names are taken fullest first. Each joins the one group that it could be short for. If it could be
short for several, it stays apart, and nothing joins it.
"""

import html
import re
import unicodedata
import weakref
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from spacy.tokens import Doc, Span

_PERSON_LABELS = {"PER", "PERS", "PERSON", "PRS", "PS", "PERSNAME", "NAME", "PATIENT", "DOCTOR"}
# What a title allows its bearer to be: a man (m), or a woman who goes by Mrs (w), by Miss (u) or by
# her rank (r).
_ANYONE, _MAN, _WOMAN = frozenset("mwur"), frozenset("m"), frozenset("wur")
_TITLES = {
    title: frozenset(allowed)
    for allowed, titles in {
        "m": "mr mister sir lord master king prince count duke uncle brother father monsieur herr "
        "dhr meneer mijnheer heer senor signor",
        "w": "mrs madame mme senora sra signora",
        "u": "miss mademoiselle mlle fraulein senorita srta signorina",
        "wu": "ms lady dame madam queen princess countess duchess aunt sister mother frau mevrouw "
        "mevr mw dona",
        "mr": "captain capt colonel col major general lieutenant sergeant",
        "mwur": "dr doctor prof professor rev reverend hon judge president senator cousin mx drs",
    }.items()
    for title in titles.split()
}
# Endings that mostly tell a given name's gender. Only Mr and Mrs are chosen between by them.
_ENDINGS = {
    _WOMAN: ("a", "tte", "ine", "lle", "beth", "ly", "san", "ren", "fer", "ther"),
    _MAN: ("o", "rt", "rd", "nd", "er", "as", "us", "es", "k", "ld", "ph", "rge", "hn", "w"),
}
_PET_LIST = (
    "andrew andy, anthony tony, caroline carrie, catherine kate kitty cathy, charles charlie, "
    "daniel danny, david dave, edward ed ted ned, elizabeth beth liz lizzie betty, henry harry, "
    "james jim jimmy, john jack johnny, joseph joe, josephine jo, katherine kate kathy, "
    "lawrence larry, margaret meg maggie peggy, michael mike, nicholas nick, richard dick rick, "
    "robert bob bobby, stephen steve, steven steve, susan sue, thomas tom tommy, william bill billy"
)
_PET_NAMES = {full: short for full, *short in map(str.split, _PET_LIST.split(","))}
_OPENERS = {"the", "old", "young", "poor", "little", "dear", "dearest", "good", "my", "her", "his"}
_OPENERS |= {"hi", "hello", "thanks", "beste", "lieve", "liebe", "lieber", "cher", "chere"}
_LINKS = {"the", "of", "and", "for", "van", "von", "de", "der", "den", "het", "la", "del", "du"}
_LEGAL_FORMS = {"inc", "corp", "corporation", "co", "ltd", "llc", "plc", "gmbh", "ag", "bv", "nv"}
_GENERATIONS = {"jr", "sr", "ii", "iii", "iv"}
_WORD = re.compile(r"[^\s.,;:()<>\"“”&/_]+")
_POSSESSIVE = re.compile(r"\s?['’]s?\s*$", re.IGNORECASE)
_LAST_WORD = re.compile(r"(?<!\w)(\w+)( ?\.)?\s$")
CHECKED_TOKENS = 10_000  # A longer Doc is checked for changes once in each pass over its entities.
_cache: "weakref.WeakKeyDictionary[Doc, tuple[Any, dict, tuple]]" = weakref.WeakKeyDictionary()


class ParsedName(NamedTuple):
    """A name, split into the parts by which its mentions are compared."""

    label: str
    words: tuple[str, ...]  # folded, without titles
    bearer: frozenset[str] = _ANYONE


def fold(text: str) -> str:
    """The text without case, Latin accents or invisible characters."""
    text = unicodedata.normalize("NFKD", html.unescape(text)).casefold().replace("’", "'")
    return re.sub("[\u0300-\u036f\xad\u200b-\u200d\u2060]", "", text)


def is_person(label: str) -> bool:
    """Whether a label is one of the usual ones for people."""
    return label.upper() in _PERSON_LABELS


def with_title(text: str, start: int, end: int, label: str) -> str:
    """The name at these offsets, with the title that most corpora leave outside the entity."""
    before = _LAST_WORD.search(text[max(start - 20, 0) : start]) if is_person(label) else None
    # After a long title, a full stop ends a sentence.
    if before and fold(before[1]) in _TITLES and (len(before[1]) < 5 or not before[2]):
        return f"{before[1]} {text[start:end]}"
    return text[start:end]


def parse_name(text: str, label: str) -> ParsedName:
    """Split a name's text into its parts."""
    text = html.unescape(_POSSESSIVE.sub("", text) or text)
    if not is_person(label):
        words = _WORD.findall(fold(text))
        if all(len(word) == 1 for word in words):  # U.S.A.
            words = ["".join(words)]
        kept = [word for word in words if word not in _LINKS and word not in _LEGAL_FORMS]
        return ParsedName(label, tuple(kept or words))
    surname, _, given = text.partition(",")
    if fold(given).strip(" .") not in _GENERATIONS:  # Okafor, Tobias
        text = f"{given} {surname}"
    words = _WORD.findall(re.split(r"(?<=\w) (?:of|who) ", text)[0])
    bearer, titled = _ANYONE, False
    while words[1:]:
        word = fold(words[0])
        if word in _TITLES and not (titled and word == "king"):
            bearer, titled = (bearer & _TITLES[word]) or bearer, True
        elif word.rpartition("-")[2] not in _OPENERS and not (
            words[0].islower() and words[-1][0].isupper()
        ):
            break
        del words[0]
    folded = [fold(word) for word in words]
    return ParsedName(label, tuple([w for w in folded if w not in _LINKS] or folded), bearer)


def fullest_forms(names: Iterable[ParsedName]) -> dict[ParsedName, ParsedName]:
    """The fullest name of each name's group."""
    distinct = sorted(dict.fromkeys(names), key=_fullness, reverse=True)
    heads = _group_people([name for name in distinct if is_person(name.label)])
    return heads | _group_things([name for name in distinct if not is_person(name.label)])


def _fullness(name: ParsedName) -> tuple[int, ...]:
    sizes = [len(word) for word in name.words]
    return sum(size > 1 for size in sizes), len(sizes), sum(sizes), -len(name.bearer)


def _group_people(names: list[ParsedName]) -> dict[ParsedName, ParsedName]:
    heads: dict[ParsedName, ParsedName] = {}
    bearers: dict[ParsedName, frozenset[str]] = {}  # what the titles in a head's group allow
    by_word: dict[str, list[ParsedName]] = defaultdict(list)
    titles: dict[tuple[str, ...], list[frozenset[str]]] = defaultdict(list)
    for name in names:
        titles[name.words].append(name.bearer)
    for name in names:
        whole = [word for word in name.words if len(word) > 1]
        near = min((by_word[word] for word in whole), key=len, default=[])
        allowed = {h: bearers[h] & _likely_bearer(h, name) for h in near if _is_short_for(name, h)}
        fitting = [head for head in allowed if allowed[head] & name.bearer]
        # With both a Mr and a Mrs Okafor about, nothing says which of them is T. Okafor.
        rivals = [other for other in titles[name.words] if not other & name.bearer]
        sure = [head for head in fitting if not any(allowed[head] & other for other in rivals)]
        heads[name] = head = sure[0] if len(sure) == 1 else name
        bearers[head] = bearers.get(head, _ANYONE) & name.bearer
        for word in () if fitting else {*whole, *_clipped(name)}:
            by_word[word].append(name)
    return heads


def _likely_bearer(full: ParsedName, short: ParsedName) -> frozenset[str]:
    """A guess from the given name, where no title says and only the surname is shared."""
    if full.bearer != _ANYONE or short.words[0] == full.words[0]:
        return _ANYONE
    return next((who for who, ends in _ENDINGS.items() if full.words[0].endswith(ends)), _ANYONE)


def _clipped(name: ParsedName) -> list[str]:
    """Deb for Deborah and Bill for William, but not Eric for Erica."""
    first = "".join(name.words[:1])[:20]
    return [first[:size] for size in range(3, len(first) - 2)] + _PET_NAMES.get(first, [])


def _is_short_for(short: ParsedName, full: ParsedName) -> bool:
    if short.label != full.label:
        return False
    if short.words[1:] and _GENERATIONS & (set(short.words) ^ set(full.words)):
        return False
    words, rest = short.words, iter(full.words)
    is_given = words[1:] or short.bearer in (_ANYONE, _WOMAN)  # Mr Christ is no Christopher.
    if is_given and words[0] in _clipped(full):
        words = (full.words[0], *words[1:])
    return all(any(word in (other, other[:1]) for other in rest) for word in words)


def _group_things(names: list[ParsedName]) -> dict[ParsedName, ParsedName]:
    """A shared word means little here: York is not New York. Only an acronym joins."""
    spelt_out: dict[tuple, list[ParsedName]] = defaultdict(list)
    for name in names:
        if name.words[1:]:
            spelt_out[name.label, ("".join(word[0] for word in name.words),)].append(name)
    fitting = {name: spelt_out[name.label, name.words] for name in names}
    return {name: full[0] if len(full) == 1 else name for name, full in fitting.items()}


def name_group(span: Span) -> int | None:
    """The extension's getter. A Doc's groups are kept until its entities change."""
    doc, key = span.doc, (span.start, span.end, span.label)
    known, groups, last = _cache.get(doc, (None, {}, key))
    state = known
    if len(doc) <= CHECKED_TOKENS or key[0] <= last[0] or key not in groups:
        state = doc.to_array(["ENT_IOB", "ENT_TYPE"]).tobytes(), list(map(len, doc.spans.values()))
    if known != state or key not in groups:
        spans = [*doc.ents, *(s for group in doc.spans.values() for s in group if s.label)]
        text = doc.text
        names = [
            parse_name(with_title(text, s.start_char, s.end_char, s.label_), s.label_)
            for s in spans
        ]
        heads = fullest_forms(names)
        numbers = {head: n for n, head in enumerate(dict.fromkeys(map(heads.get, names)))}
        groups = {
            (span.start, span.end, span.label): numbers[heads[name]]
            for span, name in zip(spans, names, strict=True)
        }
    _cache[doc] = state, groups, key
    return groups.get(key)
