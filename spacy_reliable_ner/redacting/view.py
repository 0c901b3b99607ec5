"""A plain view of a text: escapes undone, odd characters normalised, and encoded data marked."""

import html
import re
import unicodedata
from base64 import urlsafe_b64decode
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from ..io.mail import ENCODED_WORD

DATA_MARK = "\ufdd0"  # stands in the view for a block of encoded data. Unicode keeps it unused.
WRAP = r"[ \t]{0,3}\r?\n[> \t]{0,12}"  # a line's end, and the next line's quoting
_ENCODED = re.compile(
    rf"""{ENCODED_WORD}(?:\s*{ENCODED_WORD})*
  | (?:begin\ [0-7]{{3,4}}\ [^\n]{{1,200}} | (?<!\S)M[!-`]{{60}})          # uuencode
    (?:{WRAP}[!-`][\ -`]*(?=\r?$))+ (?:{WRAP}end\b)?
  | (?P<base64>[A-Za-z0-9+/_-]{{8,}}={{0,2}})""",
    re.VERBOSE | re.MULTILINE,
)
_MORE_BASE64 = re.compile(rf"(?:(?<!=){WRAP}[A-Za-z0-9+/]+=*(?=[ \r]?$))*", re.MULTILINE)
_ESCAPE = re.compile(
    r"""(?:%[0-9A-Fa-f]{2})+ | &\#?\w{1,32};
  | (?:\\u[0-9A-Fa-f]{4})+ | \\[nrt"/\\]                                   # JSON
  | (?<!=)=\r?\n | (?:=[0-9A-F]{2}){2,}                                    # quoted-printable,
  | =(?:\d[A-F] | [AC-F][0-9A-F](?![A-Z\d]) | [24]0(?!\d))                 # but not id=41
  | .[\u0300-\u036f]+ | [^\0-\x7f]""",
    re.VERBOSE,
)
_JSON_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class PlainView:
    """`text` is the view of `source`. A name or number is searched for there, and mapped back."""

    def __init__(self, source: str) -> None:
        self.source = self.text = source
        # For each round, the changes: start and end in its result, and start and end before it.
        self._rounds: list[list[tuple[int, int, int, int]]] = []
        for _ in range(4):  # An escape may itself be escaped.
            self._change(_encoded_data(self.text))
            if not self._change((*m.span(), _unescape(m[0])) for m in _ESCAPE.finditer(self.text)):
                break

    def to_source(self, spans: Iterable[tuple]) -> list[tuple]:
        """Map spans of the view to the source. One that touches an escape takes all of it."""
        mapped = []
        for start, end, *rest in spans:
            for changes in reversed(self._rounds):
                if before := bisect_right(changes, start, key=lambda change: change[0]):
                    _, new_end, old_start, old_end = changes[before - 1]
                    start = old_start if start < new_end else old_end + start - new_end
                if before := bisect_left(changes, end, key=lambda change: change[0]):
                    _, new_end, _, old_end = changes[before - 1]
                    end = old_end + max(end - new_end, 0)
            mapped.append((start, end, *rest))
        return mapped

    def search(self, find: Callable[[str], list]) -> list[tuple]:
        r"""Search the view, and the source too, in case "DOMAIN\tokafor" held no tab."""
        return self.to_source(find(self.text)) + (find(self.source) if self._rounds else [])

    def _change(self, replacements: Iterable[tuple[int, int, str]]) -> bool:
        parts: list[str] = []
        changes, position, length = [], 0, 0
        for start, end, new in replacements:
            if new != self.text[start:end]:
                parts += self.text[position:start], new
                length += start - position + len(new)
                changes.append((length - len(new), length, start, position := end))
        if changes:
            self.text = "".join(parts) + self.text[position:]
            self._rounds.append(changes)
        return bool(changes)


@lru_cache(1 << 14)
def _unescape(found: str) -> str:
    if found[-1] >= "\x80" and found[0] != "&":
        return _normalise(found)
    if found[0] == "&":
        return html.unescape(found) if found[1] != "#" or len(found) < 12 else found
    if found[:2] == "\\u":
        return bytes.fromhex(found.replace("\\u", "")).decode("utf-16-be", "replace")
    if found[0] == "\\":
        return _JSON_ESCAPES.get(found[1], found[1])
    data = bytes.fromhex(found.replace(found[0], ""))
    try:
        return data.decode()
    except UnicodeError:
        return data.decode("cp1252", "replace")


def _normalise(found: str) -> str:
    """NFKC, except for the signs that a tokenizer knows better as they are, such as ² and ™."""
    category = unicodedata.category(found[0])
    if category in ("No", "So") or found in "，！？；…´":
        return found
    if found in "\u2010\u2011\u2012\u2212":
        return "-"
    return "" if category == "Cf" else unicodedata.normalize("NFKC", found)


def _encoded_data(text: str) -> Iterator[tuple[int, int, str]]:
    position = 0
    while found := _ENCODED.search(text, position):
        position = found.end()
        if not found["base64"] or _is_base64(found[0]):
            if found["base64"]:
                position = next(_MORE_BASE64.finditer(text, position)).end()
            yield found.start(), position, DATA_MARK


def _is_base64(word: str) -> bool:
    """It is longer than any word, or mixes its cases as random data does, or decodes to text."""
    if re.search(r"[A-Za-z0-9+/]{60}", word):
        return True
    if word.isalpha() and word[1:].islower() or word.isupper() and word.isalpha():
        return False
    changes = len(re.findall(r"[a-z][A-Z]|[A-Za-z]\d", word))
    if len(word) >= 24 and 6 * changes >= len(word) and word not in (word.lower(), word.upper()):
        return True
    try:
        return "".join(urlsafe_b64decode(f"{word}==").decode().split()).isprintable()
    except ValueError:
        return False
