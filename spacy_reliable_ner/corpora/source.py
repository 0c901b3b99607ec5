"""One input file as text, and messages that point into it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..io.files import open_bytes, plain_suffix
from ..io.tables import read_binary_table
from ..io.text import LINE_END, Numbered, encoding_of
from .documents import Document
from .options import ReadOptions

MAX_LINE_LENGTH = 100_000
# A file's layout is judged by its start: enough for several sentences, and quick for any size.
SAMPLE_ROWS, SAMPLE_CHARACTERS = 200, 10_000
_NOT_TEXT = {
    b"\xd0\xcf\x11\xe0": "a workbook in Excel's old format. Save it as .xlsx",
    b"x\x9c": "a DocBin or other compressed data. The name of a DocBin must end in .spacy",
}


@dataclass
class Report:
    """What the readers found and changed."""

    files: int = 0
    # Each finding, with the files that it holds for.
    detected: dict[str, set[str]] = field(default_factory=dict)
    # Each repair and each thing skipped, beginning with its file and line.
    changes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    dropped_labels: Counter[str] = field(default_factory=Counter)
    # Spans that --nested would have kept.
    dropped_nested: int = 0
    # The number of documents that were left out, by a reason such as "not reviewed".
    left_out: Counter[str] = field(default_factory=Counter)

    def losses(self) -> list[str]:
        """A line for each kind of document or span that was left out, with its count."""
        lines = [f"Documents left out, {why}: {n:,}" for why, n in self.left_out.items() if n]
        if count := self.dropped_nested:
            lines.append(f"Nested or overlapping spans dropped: {count:,}. --nested keeps them.")
        return lines

    def notices(self, limit: int | None = 10) -> list[str]:
        """What a user should be told: the losses, the warnings, and up to `limit` repairs."""
        changes = self.changes[:limit]
        if more := len(self.changes) - len(changes):
            changes.append(f"And {more:,} more repairs, which `reliable-ner convert` lists.")
        return self.losses() + self.warnings + changes


@dataclass
class Source:
    """A file that is being read, with the options and the report of its corpus."""

    path: Path
    name: str
    options: ReadOptions
    report: Report
    text: str = ""
    # The rows of a workbook, Parquet or Arrow file, which has no text.
    table: list[Numbered] | None = None

    @property
    def head(self) -> str:
        """The start of the text, from which the format is detected."""
        return self.text.lstrip()[:SAMPLE_CHARACTERS]

    @property
    def suffix(self) -> str:
        """The file's suffix, without that of any compression."""
        return plain_suffix(self.path)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number, from 1."""
        # Not str.splitlines: it also breaks at characters that tokens contain, such as U+0085.
        for number, line in enumerate(LINE_END.split(self.text), 1):
            if len(line) > MAX_LINE_LENGTH and not line.startswith("# "):
                problem = f"the line has {len(line):,} characters"
                raise self.error(number, f"{problem}, and the limit is {MAX_LINE_LENGTH:,}.")
            yield number, line

    def error(self, line: int | None, message: str) -> InputError:
        """An error that names this file and line, for the caller to raise."""
        return InputError(f"{self.place(line)}: {message}")

    def detect(self, finding: str) -> None:
        """Record what was detected, for the summary."""
        self.report.detected.setdefault(finding, set()).add(self.name)

    def repair(self, line: int, problem: str, outcome: str) -> None:
        """Record that the output departs from the file, or stop if the user asked for that."""
        if self.options.strict:
            raise self.error(line, f"{problem}. Without --strict: {outcome}.")
        self.report.changes.append(f"{self.place(line)}: {problem}: {outcome}")

    def leave_out(self, line: int, problem: str, reason: str, count: int = 1) -> None:
        """Record that whole documents are skipped, and count them under `reason`."""
        self.repair(line, problem, "skipped")
        self.report.left_out[reason] += count

    def place(self, line: int | None) -> str:
        """The file and line, as messages show them."""
        unit = "line" if self.table is None else "row"
        return f"{self.path}, {unit} {line}" if line else str(self.path)


# Each file of a corpus, with its documents.
Files = Sequence[tuple[Source, list[Document]]]


def quote(value: object) -> str:
    """Show a value in a message, shortened and with control characters escaped."""
    shown = repr(value)
    return shown if len(shown) <= 60 else f"{shown[:56]}...{shown[-1]}"


def most(flags: Iterable[object]) -> bool:
    """Whether more than half are true. Detection uses this, so that one odd row does not count."""
    counts = Counter(map(bool, flags))
    return counts[True] > counts[False]


def open_source(path: Path, name: str, options: ReadOptions, report: Report) -> Source:
    """Read a file as a binary table or as text, unpacking it if it is compressed."""
    source = Source(path, name, options, report)
    with open_bytes(path) as stream:
        if rows := read_binary_table(stream, path):
            source.table = list(rows)
            if source.table and (last := source.table[-1]).problem:  # further sheets
                source.repair(last.number, f"this row {last.problem}", "read the first sheet")
                source.table.pop()
            return source
        data = stream.read()
    for signature, kind in _NOT_TEXT.items():
        if data.startswith(signature):
            raise source.error(None, f"this is {kind}.")
    encoding = encoding_of(data, options.encoding)
    try:
        source.text = data.decode(encoding)
    except UnicodeDecodeError as error:
        raise source.error(
            len(error.object[: error.start + 1].splitlines()),
            f"byte 0x{error.object[error.start]:02x} is not valid {encoding}. Name the file's "
            "encoding with --encoding: cp1252 for Latin-1 and Western European Windows, or such as "
            "cp1250, cp1251 or gb18030. If the file mixes two encodings, correct this line.",
        ) from None
    if "\0" in source.text:
        line = len(LINE_END.findall(source.text, 0, source.text.index("\0"))) + 1
        raise source.error(line, "a NUL byte: this is not text, or it needs --encoding.")
    return source
