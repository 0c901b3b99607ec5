"""What is hidden for its shape alone: long numbers, addresses, passwords and encoded data."""

import re
from collections.abc import Iterator

from spacy.lang.en.stop_words import STOP_WORDS

from ..tokenizing.languages import UNSPACED
from .editing import Labelled, merge, uncovered
from .fields import SECRET_WORDS, SHAPELESS, column_label
from .validators import Validators
from .view import DATA_MARK, WRAP, PlainView

_LEAST_DIGITS = 7
_WITH_DIGIT = r"[A-Za-z]*\d[A-Za-z\d]*"
_SEPARATOR = rf"(?:(?![,;|] )(?:[^\w\r\n]|_){{1,3}}|[.)-]?{WRAP}[(-]?)"
# Words with a digit, joined by a few signs or a line wrap, but not by the ", " of a list.
_RUN = re.compile(rf"\(?\+?\(?(?<![A-Za-z\d]){_WITH_DIGIT}(?:{_SEPARATOR}{_WITH_DIGIT})*")

_YEAR, _DAY, _MONTH = r"(?:19|20)\d\d", r"(?:[012]?\d|3[01])", r"(?:0?\d|1[012]|[A-Z][A-Za-z]{2})"
_CLOCK = r"(?:[01]?\d|2[0-4]):[0-5]\d"
_TIME = rf"{_CLOCK}:[0-5]\d(?:[.,]\d{{1,9}})?(?: ?[+-][01]\d:?[034][05])?"
_DATE = "|".join(
    rf"{_YEAR}{mark}{_MONTH}{mark}{_DAY}|(?:{_DAY}{mark}{_MONTH}|{_MONTH}{mark}{_DAY}){mark}{_YEAR}"
    for mark in ("-", "/", r"\. ?")
)
_MONEY = (
    r"(?:[$€£¥₹]|(?<![A-Z])(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|[Ee]uros?|dollars?)(?![a-z]))"
)
_SUM = r"(?:[1-9]\d{0,2}(?:[,.' ]\d{3}){1,3}|[1-9]\d{0,8})(?:[.,]\d\d?)?"
# These are surely a date, a time or an amount, whatever number stands beside them.
_SURELY_HARMLESS = re.compile(
    rf"(?<![\d+])(?<!\d[-./:])(?:{_DATE}|{_TIME})(?:[-T_: ](?:{_DATE}|{_TIME}|{_CLOCK})){{0,3}}"
    rf"(?![-./:]?\d)|{_MONEY} ?{_SUM}(?![-., ]?\d)|(?<![\d+])(?<!\d[-.,/: ])"
    rf"(?:{_SUM} ?{_MONEY}|[1-9]\d{{0,2}}(?:(?:,\d{{3}}){{2,4}}(?:\.\d+)?|(?:,\d{{3}})\.\d+"
    r"|(?:[.' ]\d{3}){1,3},\d\d)(?![-.,/]?\d))"
)
# These may also be a part of an oddly written number, so they count only if little else is left.
_LIKELY_HARMLESS = re.compile(
    rf"(?<!\d)(?<!\d[./:])(?:{_CLOCK}(?: ?[+-][01]\d:?00)?|{_YEAR} ?[-–/] ?{_YEAR}"
    rf"|{_DAY}/{_DAY}/\d\d|[1-9]\d{{0,6}}[.,]\d\d|[1-9]?\d\.\d+)(?![./:]?\d)"
)
_COORDINATES = re.compile(r"(?<![\d.])\d\d?\.\d{4,}, ?-?\d{1,3}\.\d{4,}")

_PART = rf"(?:[^\W{UNSPACED}]|[{DATA_MARK}-])"  # of a host's name
_LOCAL = rf"(?:{_PART}|[.+%'=])"
_DOT = rf"(?:\.|\.?{WRAP}\.|\.{WRAP}(?=(?:com|org|net|edu|gov)\b)| ?[\[(]dot[\])] ?| dot )"
# Also as archives write one, "jo at example dot org", and wrapped beside the @.
_EMAIL = re.compile(
    rf"(?<!{_LOCAL})(?P<local>{_LOCAL}+(?: dot {_LOCAL}+){{0,3}}|\"[^\"\n]{{1,64}}\"(?=@))"
    rf"(?:@(?:{WRAP})?(?:{_PART}+(?:{_DOT}{_PART}+)*|\[[\d.]+\])"
    rf"|(?:(?: |{WRAP})@ ?| ?[\[({{]at[\])}}] ?|(?P<at>\sat\s))(?!www\.|{_LOCAL}+@)"
    rf"(?:{_PART}+{_DOT})+[a-z]{{2,}}(?!{_PART}))",
    re.IGNORECASE,
)
_HANDLE = re.compile(r"(?<![\w@.])@[A-Za-z_]\w{2,}(?:\.\w+)*")
# An address goes on to the next space, and over a line's end where the next line looks like more.
_LINK_TEXT = r"(?:[^\s<>\"\\，。]|\\[^nrt\"\s])"
_REST = (
    rf"{_LINK_TEXT}*(?:(?:(?<=[/=&?_-]){WRAP}(?=[a-z\d])|{WRAP}(?=[\w.%-]+(?:[/=&?_]\w|>)))"
    rf"{_LINK_TEXT}+)*"
)
_IP = r"\d{1,3}(?:\.\d{1,3}){3}"
_URL = re.compile(
    rf"""(?: (?<!\\) (?i: [a-z]{{2,8}}:\\?/\\?/ | www\d?\.(?=\w) )
           | \b(?:mailto|tel|sip|skype):(?=\S)
           | (?<![\w.-]) (?: [A-Za-z][\w-]*:\d{{2,5}} | {_IP}(?::\d+)? ) (?=/\w) ) {_REST}
      | (?<![\w\\]) \\\\ \w[\w.-]* \\ [^\s<>"]+                      # a Windows share
      | (?<=\]\() [^\s()\[\]]+ (?=[ )])                           # a Markdown link's target
      | (?<!{_PART}) (?<!{_PART}\.)
        (?P<host> (?:{_PART}+\.)+ (?: [a-z]{{2,}} | [A-Z]{{2,}} | [A-Z][a-z]+(?=/) ) )
        (?!{_PART}|:/) (?P<path> (?::\d+)? (?:/|[?\#]\w) {_REST} | :\d+ )?""",
    re.VERBOSE,
)
_LINK_WORD = r"[:=]\*{0,2}|-(?= )|\b(?:is|was|ist|est|now|(?:changed|set|reset) to)\b"
_SECRET = re.compile(
    rf"(?:{SECRET_WORDS})(?![a-z])(?: (?:for|to|of|on) [^\n:=]{{1,40}}?(?=[:=]| is ))?[\"'*]{{0,2}}"
    rf"(?=(?P<link>(?:\s{{0,4}}(?:{_LINK_WORD})){{0,3}})"
    r"\s{0,40}(?:([\"'“])(?P<quoted>[^\n\"'”]{1,200})[\"'”]|(?P<value>\S{1,200})))",
    re.IGNORECASE,
)
_CLAUSE = re.compile(r"(?:(?![.,;!?](?:\s|$))[^\r\n\"<>]){0,80}")
# Letters with digits or signs, but no ordinal or time, such as "2nd" or "10.30am".
_ODD_WORD = re.compile(r"(?<!\S)(?![\d.:]+[a-z]{1,2}\b)(?=\S*[A-Za-z])\S*[\d#$%]\S*")
# An attribute, or JSON within a text: user="kwilson" or "surname": "Wilson".
_FIELD = re.compile(r"(?<![\w-])([\w-]{2,40})(?:=|[\"']: ?)([\"'])(\w[^\n\"<>]{0,200}?)\2(?!\w)")
# A field of a form, such as "Date of birth: 4 March 1985". A line may have several.
_FORM_LINE = re.compile(
    r"""(?: ^[> \t*-]{0,8} (?:\d\d?[.)]\ \**)? | (?<=[\t|;,])\ ?\** )
        (\w[\w .]{1,25}?) (?:\ ?\([^()\n]{1,20}\))? \*{0,3}:\** (?:[ \t]{1,40}|[ \r\n]{1,6})
        (\w[^\n:\t|]{0,80}?) (?= [ .\r]{0,40}(?:$|[\t|]) | [;,]\ [\w .()]{2,26}: )""",
    re.MULTILINE | re.VERBOSE,
)


class ShapeFinder:
    """Finds shapes in texts of one language. A validator names a shape, and never lets one stay."""

    def __init__(self, lang: str) -> None:
        from tldextract import TLDExtract

        self._split_domain = TLDExtract(suffix_list_urls=(), cache_dir=None)  # its bundled list
        self._validators = Validators(lang)

    def __call__(self, view: PlainView) -> list[Labelled]:
        """The spans to hide, at offsets of the source."""
        text = view.text
        found: list[tuple] = [*self._emails(text), *_secrets(text), *self._numbers(text)]
        found += [(*m.span(), "USER") for m in _HANDLE.finditer(text)]
        found += [(*m.span(), "ADDRESS") for m in _COORDINATES.finditer(text)]
        found += [(*m.span(), "DATA") for m in re.finditer(DATA_MARK, text)]
        found += [(*m.span(3), kind) for m in _FIELD.finditer(text) if (kind := column_label(m[1]))]
        lines = ((*m.span(2), column_label(m[1], False)) for m in _FORM_LINE.finditer(text))
        found += [line for line in lines if line[2] in SHAPELESS]
        # In the view, a link ends at an escaped space.
        return merge(view.to_source(found) + view.search(self._links))

    def _emails(self, text: str) -> Iterator[Labelled]:
        position = 0
        while found := _EMAIL.search(text, position):
            local, position = found["local"], found.end()
            if found["at"] and local.lower() in STOP_WORDS:
                position = found.end("at")
            else:
                yield found.start() + len(local) - len(local.lstrip(".'=-")), position, "EMAIL"

    def _links(self, text: str) -> list[Labelled]:
        return [
            (found.start(), found.start() + len(found[0].rstrip(".,;:!?')]*")), "URL")
            for found in _URL.finditer(text)
            if found[0].strip(".,;:!?')]*")
            and (not found["host"] or found["path"] or self._is_host(found["host"]))
        ]

    def _is_host(self, name: str) -> bool:
        """Without a path it needs a known suffix, or "resume.doc" and "README.md" would be one."""
        return self._split_domain(name).suffix not in ("", "md", "py", "sh", "zip")

    def _numbers(self, text: str) -> list[Labelled]:
        text = _SURELY_HARMLESS.sub(lambda found: "\n" * len(found[0]), text)
        runs = [run for run in _RUN.finditer(text) if _could_identify(run[0])]
        phones = [span for run in runs for span in self._validators.phones(run[0], run.start())]
        found = merge([*phones, *self._validators.identifiers(text)])
        rest = []
        for run in runs:  # What no validator knows of a run is a NUMBER.
            for start, end in uncovered(found, *run.span()):
                for part in _RUN.finditer(text, start, end):
                    is_bracketed = part[0][0] == "(" and ")" not in part[0]
                    rest.append((part.start() + is_bracketed, part.end(), "NUMBER"))
        return found + rest


def _could_identify(run: str) -> bool:
    if sum(map(str.isdigit, run)) < _LEAST_DIGITS:
        return False
    return "+" in run[:2] or sum(map(str.isdigit, _LIKELY_HARMLESS.sub("", run))) > 4


def _secrets(text: str) -> Iterator[Labelled]:
    """The value after "password:" or "password is", and any odd word in the rest of the clause."""
    for found in _SECRET.finditer(text):
        group = "quoted" if found["quoted"] else "value"
        start, value = found.start(group), found[group].rstrip(".,;")
        clause = next(_CLAUSE.finditer(text, start))
        has_colon = re.search("[:=]", found["link"])
        if has_colon and value.isalpha() and not found[2]:  # It may be a phrase.
            value = max(value, clause[0].rstrip(), key=len)
        is_linked = has_colon or found["link"] and value not in STOP_WORDS
        if re.search(r"\w", value) and (is_linked or found[2] or re.search(r"[\d@#$%]", value)):
            yield start, start + len(value), "SECRET"
        else:
            yield from ((*odd.span(), "SECRET") for odd in _ODD_WORD.finditer(text, *clause.span()))
