"""One input file as text, and messages that point into it."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from .options import Options
from .report import Report

# Windows writes "\r\r\n" when a program adds its own "\r" in text mode.
LINE_END = re.compile(r"\r{0,2}\n|\r")

# The languages whose files, when not Unicode, are Latin-1 or its superset Windows-1252.
_WESTERN = {"af", "ca", "da", "de", "en", "es", "eu", "fi", "fo", "fr", "ga", "gd", "id", "is"}
_WESTERN |= {"it", "la", "lb", "ms", "nb", "nl", "nn", "pt", "sq", "sv", "tl"}

_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a ZIP archive. Save the sheet as CSV, or unpack the archive",
    b"\xd0\xcf\x11\xe0": "a workbook. Save the sheet as CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"PAR1": "a Parquet file. Export it as JSON Lines, for example with Dataset.to_json",
    b"x\x9c": "a DocBin or other compressed data. A .spacy file needs no converting",
}


@dataclass
class Source:
    path: Path
    name: str
    text: str
    options: Options
    report: Report

    def error(self, line: int | None, message: str) -> InputError:
        return InputError(f"{self.place(line)}: {message}")

    def detect(self, finding: str) -> None:
        self.report.detected[finding] += 1

    def repair(self, line: int, problem: str, outcome: str) -> None:
        """Record that the output departs from the file, or stop if the user asked for that."""
        if self.options.strict:
            raise self.error(line, f"{problem}. Without --strict: {outcome}.")
        self.report.changes.append(f"{self.place(line)}: {problem}: {outcome}")

    def place(self, line: int | None) -> str:
        return f"{self.path}, line {line}" if line else str(self.path)


def quote(value: object) -> str:
    """Show a value in a message, shortened and with control characters escaped."""
    shown = repr(value)
    return shown if len(shown) <= 60 else f"{shown[:56]}...{shown[-1]}"


def open_source(path: Path, name: str, lang: str, options: Options, report: Report) -> Source:
    source = Source(path, name, "", options, report)
    data = path.read_bytes()
    for signature, kind in _NOT_TEXT.items():
        if data.startswith(signature) and (signature != b"PAR1" or data.endswith(signature)):
            raise source.error(None, f"this is {kind}.")
    # Despite its home, this knows nothing of JSON: it tells the Unicode encodings apart.
    encoding = options.encoding or json.detect_encoding(data)
    try:
        text = data.decode(encoding)
        source.detect(f"encoding {encoding.removesuffix('-sig')}")
    except LookupError:
        raise InputError(f"--encoding {encoding}: unknown. Try utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        line = len(LINE_END.findall(data[: error.start].decode(encoding, "replace"))) + 1
        has_utf8 = re.search(rb"\xc3[\x80-\xbf]|\xe2\x80[\x80-\xbf]|\xf0\x9f", data)
        if options.encoding or encoding != "utf-8" or lang not in _WESTERN or has_utf8:
            raise source.error(
                line,
                f"byte 0x{error.object[error.start]:02x} is not valid {encoding}. Name the file's "
                "encoding with --encoding, such as cp1250, cp1251, latin-1 or gb18030. If the "
                "file mixes two encodings, correct this line.",
            ) from None
        text = data.decode("latin-1").translate(_windows_1252())
        before = re.split(r"\s", text[max(error.start - 20, 0) : error.start])[-1]
        example = before + re.split(r"[ \t\r\n]", text[error.start : error.start + 20])[0]
        source.detect("encoding Latin-1 (Windows-1252)")
        report.warnings.append(
            f"{source.place(line)} is not UTF-8. If {quote(example)} is misspelt, give --encoding."
        )
    if "\0" in text:
        line = len(LINE_END.findall(text[: text.index("\0")])) + 1
        raise source.error(line, "a NUL byte: this is not text, or it needs --encoding.")
    # Joining files leaves byte-order marks inside, and DOS ends a file with Ctrl-Z.
    source.text = re.sub(r"(?<![^\r\n])\ufeff(?![ \t])", "", text).removesuffix("\x1a")
    return source


def _windows_1252() -> dict[int, str]:
    """What Windows puts in Latin-1's control range. Python's codec refuses the five gaps."""
    return {byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(128, 160)}
