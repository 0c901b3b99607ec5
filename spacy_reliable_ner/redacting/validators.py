"""What kind of number something is, by Presidio's recognisers and the phone numbering plans."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from ..errors import InputError
from .editing import Labelled

_LABELS = {"IBAN_CODE": "IBAN", "CREDIT_CARD": "CARD"}
_OWN_SHAPES = {"EMAIL_ADDRESS", "URL", "DATE_TIME"}
# Where a language's code is not that of its country.
_REGIONS = {"ar": "SA", "ca": "ES", "cs": "CZ", "da": "DK", "el": "GR", "et": "EE", "ja": "JP"}
_REGIONS |= {"ko": "KR", "nb": "NO", "sl": "SI", "sv": "SE", "uk": "UA", "vi": "VN", "zh": "CN"}
_SURE = 0.4  # A lower score needs one of the recogniser's context words shortly before it.
_CONTEXT = 40
# Presidio's time is quadratic in the length of one call, so a text goes in overlapping blocks.
_BLOCK, _OVERLAP = 2000, 200
_REST_OF_WORD = re.compile(r"[A-Za-z0-9]*")
_DIGIT = re.compile(r"\d")


def require_presidio() -> None:
    """Refuse to run without the extra `redact`."""
    if not find_spec("presidio_analyzer"):
        raise InputError(
            "Redacting needs Presidio, or some identity numbers would be left in. "
            'In a clone, run: pip install ".[redact]"'
        )


class Validators:
    """The recognisers for one language."""

    def __init__(self, lang: str) -> None:
        from phonenumbers import SUPPORTED_REGIONS
        from presidio_analyzer import PatternRecognizer
        from presidio_analyzer import predefined_recognizers as ready

        self._regions = [*{_REGIONS.get(lang, lang.upper())} & SUPPORTED_REGIONS]
        self._regions += ready.PhoneRecognizer.DEFAULT_SUPPORTED_REGIONS
        kinds = (getattr(ready, name) for name in ready.__all__)
        usable: Any = [k for k in kinds if isinstance(k, type) and issubclass(k, PatternRecognizer)]
        self._recognisers = [
            (each, _is_local(each, lang), _any_word(each.context))
            for each in (kind() for kind in usable)
            if each.supported_language in ("en", lang)
            and each.supported_entities[0] not in _OWN_SHAPES
        ]

    def phones(self, run: str, offset: int) -> list[Labelled]:
        """The valid phone numbers in a run of digits that begins at `offset`."""
        from phonenumbers import PhoneNumberMatcher

        for region in self._regions:
            if matches := list(PhoneNumberMatcher(run, region, max_tries=20)):
                return [(offset + m.start, offset + m.end, "PHONE") for m in matches]
        return []

    def identifiers(self, text: str) -> Iterator[Labelled]:
        """Cards, accounts, identity numbers and IP addresses, also those with few digits."""
        for offset in range(0, max(len(text) - _OVERLAP, 1), _BLOCK):
            if not _DIGIT.search(block := text[offset : offset + _BLOCK + _OVERLAP]):
                continue
            for recogniser, is_local, context in self._recognisers:
                entities = recogniser.supported_entities
                is_worth_it = is_local or context.search(block)
                for hit in recogniser.analyze(block, entities) if is_worth_it else ():
                    start = offset + hit.start
                    end = next(_REST_OF_WORD.finditer(text, offset + hit.end)).end()
                    is_sure = is_local and hit.score >= _SURE
                    if _DIGIT.search(text, start, end) and (
                        is_sure or context.search(text, max(start - _CONTEXT, 0), start)
                    ):
                        yield start, end, _LABELS.get(entities[0], "ID")


def _is_local(recogniser: Any, lang: str) -> bool:
    """Presidio files many countries under English. Chance alone passes some of their checksums."""
    country = type(recogniser).__module__.partition("country_specific.")[2].split(".")[0]
    return country in ("", "us", "uk") or recogniser.supported_language == lang != "en"


def _any_word(words: list[str] | None) -> re.Pattern[str]:
    choices = "|".join(map(re.escape, words or ())) or "(?!)"
    return re.compile(rf"(?<![a-z])(?:{choices})(?![a-z])", re.IGNORECASE)
