"""What the name of a column, a JSON field or a form's field says about its values."""

import re
from functools import lru_cache

from .editing import PERSON

SECRET_WORDS = (
    r"pass(?:word|wort|wd|code|[ _-]?phrase)|wachtwoord|kennwort|mot de passe|contrase[nñ]a"
    r"|(?<![a-z])(?:pwd?|pin(?:[ _-]?code)?|cv[vc]|senha|secret(?=[\"']?\s?[:=]|$)"
    r"|token(?=[\"']?\s?[:=]|$))|(?:api|access|secret|private)[ _-]?(?:key|token)"
    r"|(?:access|alarm|door|entry|gate|security|verification)[ _-]?code"
)
# Searched in this order in a name's words. A space is optional, and a last "s" or digit too.
_NAMED = {
    "SECRET": SECRET_WORDS.replace("[ _-]?", " "),
    "EMAIL": "e mail|e mail address|mail address|correo|courriel",
    "URL": "url|href|website|homepage",
    "PHONE": "(?:tele|cell|mobile)? phone(?: number| no)?|tel|mobile|fax|msisdn"
    "|telefoo?no?(?: nummer)?",
    "USER": "user name|login|screen name|handle|gebruikers naam|benutzer name",
    "BIRTH": "birth(?: date| day| year| place)?|date of birth|d o b|born|geboorte datum"
    "|geburts datum|naissance|nacimiento",
    "IBAN": "iban",
    "ID": "ssn|social security|passport|bsn|nino|mrn|ip(?: address)?|mac address|licen[cs]e plate"
    "|(?:national|tax|patient) id|(?:account|card|licen[cs]e) (?:number|no)",
    "POSTCODE": "post(?:al)? code|zip(?: code)?|plz|postleitzahl|code postal|codigo postal",
    "ADDRESS": "(?:street )?addr(?:ess(?:es)?)?|street|house (?:number|no)|adres(?:se)?|straat"
    "|strasse|anschrift|direccion|lat|latitude|lon|lng|longitude",
    PERSON: "(?:first|last|given|family|middle|full|maiden|sur|fore|nick|display|f|l)? name"
    "|initials|(?:voor|achter)? naam|(?:vor|nach) name|(?:pre)?nom|nombre|apellido",
}
_PATTERNS = {
    label: re.compile(rf"\b(?:{words.replace(' ', ' ?')})s?\b") for label, words in _NAMED.items()
}
# "phone_type" holds no phone number, and "file_name" no person.
_ABOUT = re.compile(
    r"\b(?:type|kind|count|status|verified|valid|at)$|mail (?:body|text|subject|content)"
    r"|\b(?:file|product|item|host|event|field|column|table|project|category|company) names?\b"
    r"|^(?:is|has) |\blast login"
)
_WHO = re.compile(
    r"(?:author|sender|recipient|owner|assignee|customer|patient|contact|user|client|employee"
    r"|manager|applicant|attendee)s?|first|last|created by|next of kin|emergency contact"
)
# These have no shape by which they could be found without their field.
SHAPELESS = (PERSON, "BIRTH", "ADDRESS", "POSTCODE", "USER", "SECRET")
# Fields that are not personal, but show that a row or a column holds names of fields.
PLAIN_FIELDS = frozenset(
    "age amount category city comment comments company country date department dept description "  # noqa: SIM905
    "employer expires field gender id job message note notes occupation organisation organization "
    "position question role room server sex status subject team ticket time title topic total "
    "type value".split()
)


@lru_cache(1 << 12)
def plain_name(name: str) -> str:
    """A column's name in any case style, as lower-case words: "first name" for "firstName"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.casefold().translate({233: "e", 243: "o"})))


@lru_cache(1 << 12)
def column_label(name: str, is_leaf: bool = True) -> str | None:
    """The label of what a column or field of this name holds, if that is personal.

    A field such as "customer" holds a name only where it has no fields of its own.
    """
    words = plain_name(name)
    if _ABOUT.search(words) or words.count(" ") > 7:
        return None
    if is_leaf and _WHO.fullmatch(words.removeprefix("data ")):
        return PERSON
    return next((label for label, pattern in _PATTERNS.items() if pattern.search(words)), None)


@lru_cache(1 << 12)
def is_personal_field(text: str) -> bool:
    """Whether a text is nothing but the name of a personal field, such as "Your name"."""
    words = plain_name(text.partition("(")[0]).removeprefix("your ") if len(text) < 50 else ""
    return any(pattern.fullmatch(words) for pattern in (*_PATTERNS.values(), _WHO))


def is_field(text: str) -> bool:
    """Whether a cell reads as the name of a field, and not as a value."""
    if len(text) >= 50:
        return False
    is_plain = plain_name(text).removeprefix("your ") in PLAIN_FIELDS
    return is_plain or text.rstrip("* ").endswith(":") or is_personal_field(text)
