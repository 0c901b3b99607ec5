"""When two spellings are one name, and finding a known name again whatever its case and accents."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from ..core.pipeline.name_groups import ParsedName, fold, fullest_forms, is_person, parse_name
from ..tokenizing.languages import UNSPACED
from .fields import PLAIN_FIELDS, is_personal_field

_CHECKED = {"PHONE", "IBAN", "CARD"}  # Their digits alone say which one is meant.
_SHAPES = {*_CHECKED, "EMAIL", "URL", "NUMBER", "DATA"}  # found anywhere by their shape
VALUE_LABELS = {*_SHAPES, "ID", "SECRET", "USER", "BIRTH", "POSTCODE", "ADDRESS", "FIELD", "TERM"}
# In a sender such as "Customer Support", these are no part of anybody's name.
_ROLES = PLAIN_FIELDS.union(
    "account accounts admin administrator alerts billing care customer customers daemon delivery "  # noqa: SIM905
    "department desk help helpdesk human info information mail marketing news newsletter no "
    "notification notifications office orders recipients reply resources sales security service "
    "services staff subsystem support system team technical undisclosed unknown".split()
)
_LETTER = rf"[^\W\d_{UNSPACED}]"
# Letters up to a change from lower to upper case, digits, or a character of an unspaced script.
_WORD = re.compile(rf"{_LETTER}(?:(?!(?<=[a-z])[A-Z]){_LETTER}|[\u0300-\u036f])*|\d+|[{UNSPACED}]")
_GAP = re.compile(r"\S{0,3}|[().,& \t*_-]{0,6}(?:\r?\n[> \t]*)?")
_POSSESSIVE = re.compile(r"['’][sS]\b")
_MOST_WORDS = 20  # of a spelling that is searched for. It keeps the search linear.
_LONGEST_LOGIN = 8  # Many systems cut a login short, to at most this many letters.
_fold = lru_cache(1 << 16)(fold)


class Name(NamedTuple):
    """What a span stands for. Equal names share a stand-in."""

    label: str
    words: tuple[str, ...]  # folded, without titles
    extras: tuple[str, ...] = ()  # the small words within it, such as "van" and "Ltd"
    bearer: frozenset[str] = ParsedName("", ()).bearer  # whom its title allows


class Spelling(NamedTuple):
    """One way to write a name."""

    letters: str  # folded and joined
    has_spaces: bool  # Otherwise "Isa" would be found in "is a".
    name: Name


def words_of(text: str, folded: bool = True) -> list[str]:
    """The words and numbers of a text."""
    return list(map(_fold, _WORD.findall(text))) if folded else _WORD.findall(text)


def identify(text: str, label: str) -> Name:
    """The name that a plain text spells. A value must be written alike to be the same."""
    if label in _CHECKED:
        return Name(label, ("".join(words_of(text)),))
    if label in VALUE_LABELS:
        is_exact = label in ("SECRET", "DATA", "URL")
        return Name(label, tuple((text if is_exact else fold(text)).split()))
    parsed = parse_name(text, label)
    written, kept = words_of(fold(text)), words_of(" ".join(parsed.words))
    first = next((n for n, word in enumerate(written) if word in kept), len(written))
    extras = tuple(word for word in written[first:] if word not in kept and len(word) > 1)
    return Name(label, parsed.words or (fold(text),), extras, parsed.bearer)


def fullest_names(names: Iterable[Name]) -> dict[Name, Name]:
    """For each name, the one fuller name that it is surely short for, or else itself."""
    distinct = sorted(dict.fromkeys(names), key=_fullness, reverse=True)
    heads: dict[Name, Name] = {}
    by_word: dict[tuple[str, str], list[Name]] = defaultdict(list)
    titled: dict[tuple[str, ...], list[Name]] = defaultdict(list)
    for name in distinct:
        titled[name.words] += [name] * is_person(name.label)
    for name in distinct:
        keys = [(name.label, word) for word in name.words if len(word) > 1]
        near = min((by_word[key] for key in keys), key=len, default=[])
        fitting = (head for head in near if _is_short_for(name, head, titled[name.words]))
        first_two = list(islice(fitting, 2))
        heads[name] = first_two[0] if len(first_two) == 1 else name
        for key in () if first_two or name.label in VALUE_LABELS else set(keys):
            by_word[key].append(name)
    return heads


def spellings_of(text: str, name: Name) -> Iterator[Spelling]:
    """The name as written. For a person, also each word, and the forms that logins take."""
    whole = words_of(text)
    letters = "".join(whole)
    if letters in ("name", "address", "phone") or whole[1:] and is_personal_field(text):
        return  # A form's label, which was hidden with its column.
    if name.label in VALUE_LABELS:  # A short or everyday value would be found by chance.
        is_everyday = name.label == "SECRET" and text.isalpha() and text.islower()
        if name.label not in _SHAPES and len(letters) > 3 + letters.isdigit() and not is_everyday:
            yield Spelling(letters, len(whole) > 1, name)
        return
    if len(letters) > 1 and letters not in _ROLES:
        yield Spelling(letters, len(whole) > 1, name)
    if not is_person(name.label):
        if len(bare := "".join(words_of(" ".join(name.words)))) > 1:
            yield Spelling(bare, len(name.words) > 1, name)
        return
    words = words_of(" ".join(name.words).replace("'", ""))
    words = [word for word in words if len(word) > 1 and word.isalpha() and word not in _ROLES]
    for word in words:
        yield Spelling(word, False, name)
    for word in (word for word in words if len(word) > 3):
        yield Spelling(f"{word}s", False, name)
    if len(words) > 1:
        first, last = words[0], words[-1]
        yield from (Spelling(first + last, True, name), Spelling(last + first, False, name))
        for end in range(5, min(len(last), _LONGEST_LOGIN)):
            yield Spelling(first[0] + last[:end], False, name)
        if len(last) > 4:
            yield from (Spelling(both, False, name) for both in (first[0] + last, last + first[0]))


class SpellingIndex:
    """Spellings to search for."""

    def __init__(self, spellings: Iterable[Spelling]) -> None:
        self._known: dict[str, Spelling] = {}
        for letters, has_spaces, name in spellings:
            earlier = self._known.get(letters)
            if earlier and earlier.name[1:3] != name[1:3] and is_person(name.label):
                name = Name(name.label, (letters,))  # What two people share stands for neither.
            elif earlier:
                name = earlier.name
            has_spaces |= bool(earlier and earlier.has_spaces)
            self._known[letters] = Spelling(letters, has_spaces, name)
        self._sorted = sorted(self._known)

    def search(self, text: str) -> list[tuple[int, int, Name]]:
        """Every occurrence, whatever its case, accents, punctuation and line breaks."""
        found = []
        words = list(_WORD.finditer(text)) if self._known else []
        for first, opening in enumerate(words):
            letters = ""
            for last in range(first, min(first + _MOST_WORDS, len(words))):
                if last > first and not _is_gap(text, words[last - 1].end(), words[last].start()):
                    break
                letters += _fold(words[last][0])
                place = bisect_left(self._sorted, letters)
                if place == len(self._sorted) or not self._sorted[place].startswith(letters):
                    break
                start, end, spelling = opening.start(), words[last].end(), self._known.get(letters)
                if spelling and (spelling.has_spaces or len(text[start:end].split()) == 1):
                    found.append((start, end, spelling.name))
        return found


def _fullness(name: Name) -> tuple[int, ...]:
    return sum(len(w) > 1 for w in name.words), len(name.words), len(name.extras), -len(name.bearer)


def _is_short_for(short: Name, full: Name, namesakes: list[Name]) -> bool:
    """One word of a person's name, with any initials, is short for it. A pet name is not."""
    if short.extras not in ((), full.extras):
        return False
    if not is_person(short.label):
        return short.words == full.words
    rest = iter(full.words)
    is_part = sum(len(word) > 1 for word in short.words) == 1 and all(
        any(word in (other, other[:1]) for other in rest) for word in short.words
    )
    if not (is_part or short.words == full.words):
        return False
    # Their titles must agree too: of Mr and Mrs Okafor, only one is Tobias Okafor.
    parsed = [ParsedName(name.label, name.words, name.bearer) for name in (short, full, *namesakes)]
    heads = fullest_forms(parsed)
    return heads[parsed[0]] == heads[parsed[1]]


def _is_gap(text: str, start: int, end: int) -> bool:
    """Whether this may stand between two words of a name."""
    return bool(_GAP.fullmatch(text, start, end)) and not _POSSESSIVE.match(text, start)
