"""Building a message anew from its decoded parts."""

import csv
import re
from contextlib import suppress
from datetime import datetime
from email.generator import BytesGenerator
from email.headerregistry import Address
from email.message import EmailMessage, MIMEPart
from email.utils import parsedate_to_datetime
from io import BytesIO, StringIO
from typing import Any

from ..io.mail import ADDRESS_HEADERS, MailPart, read_mail
from ..io.tables import read_csv
from ..io.text import read_lines
from .columns import rewrite_row, rewrite_value
from .editing import PERSON, Editor
from .headers import with_columns
from .markup import rewrite_html

_SEPARATOR = "From redacted Thu Jan  1 00:00:00 1970"
_ID_HEADERS = {"message-id", "in-reply-to", "references"}
_REWRITTEN_HEADERS = {"mime-version", "content-type", "content-transfer-encoding"}
_DOMAIN = "redacted.invalid"


def rewrite_mail(data: bytes, encoding: str, in_mbox: bool, line_end: str, editor: Editor) -> bytes:
    """Redact one message. `encoding` serves for the parts that state no charset."""
    new = _rewrite_message(read_mail(data, encoding), editor, 0)
    if editor.is_collecting:
        return b""
    new.set_unixfrom(_SEPARATOR)
    BytesGenerator(written := BytesIO(), mangle_from_=in_mbox).flatten(new, in_mbox, line_end)
    return written.getvalue() + line_end.encode() * in_mbox


def _rewrite_message(old: MailPart, editor: Editor, depth: int) -> EmailMessage:
    new = EmailMessage()
    for name, text in old.headers.items():
        value: Any = None
        if text is None and name == "subject":
            editor.left_out.append("the subject: its charset is unknown. Give its --encoding")
        elif name in ADDRESS_HEADERS:
            value = [_address(shown, address, editor) for shown, address in text]
        elif name in _ID_HEADERS:
            ids = re.findall(r"[^<>\s]+", text or "")
            value = " ".join(f"<{_bare(editor.edit(each, 'ID'))}@{_DOMAIN}>" for each in ids)
        elif name == "subject":
            value = _one_line(editor.edit(text))
        elif not (value := name == "date" and _date(text or "")):
            editor.dropped_headers += [name] * (name not in _REWRITTEN_HEADERS)
        if value and not editor.is_collecting:  # A malformed value would make the library raise.
            new[name.title().replace("-Id", "-ID")] = value
    if not _fill(new, old.parts[0], editor, depth):
        new.set_content("")
    if "MIME-Version" not in new:
        new["MIME-Version"] = "1.0"
    return new


def _date(text: str) -> datetime | None:
    for parse in (parsedate_to_datetime, datetime.fromisoformat):
        with suppress(ValueError, OverflowError):
            return parse(text)
    return None


def _address(name: str, address: str, editor: Editor) -> Address:
    shown = _one_line(editor.edit(name, "EMAIL" if "@" in name else PERSON)) if name else ""
    hidden = editor.edit(address, "EMAIL") if address else ""
    kept = re.fullmatch(r"([\w.+-]+)@([\w.-]+)", hidden, re.ASCII)
    return Address(shown, *(kept.groups() if kept else (_bare(hidden), _DOMAIN)))


def _one_line(text: str) -> str:
    """A mail program must find nothing more to decode in a header."""
    return " ".join(text.replace("=?", "= ?").split())


def _bare(stand_in: str) -> str:
    return re.sub(r"[^A-Za-z0-9-]", "", stand_in) or "unknown"


def _fill(new: MIMEPart, old: MailPart, editor: Editor, depth: int, number: int = 1) -> bool:
    """Give `new` the redacted content of `old`. Return False if all that had to be left out."""
    if old.kind == "unread":
        editor.left_out.append(old.text)
        return False
    if old.kind == "message":
        new.set_content(_rewrite_message(old, editor, depth + 1))
    elif old.kind in ("mixed", "alternative"):
        for place, part in enumerate(old.parts, 1):
            if _fill(child := MIMEPart(), part, editor, depth + 1, place):
                new.attach(child)
        if new.is_multipart():
            new["Content-Type"] = f'multipart/{old.kind}; boundary="=_part-{depth}-"'
        return new.is_multipart()
    else:
        rewrite = {"html": rewrite_html, "csv": _rewrite_csv}.get(old.kind, rewrite_value)
        name = f"part-{number}.{old.kind.replace('plain', 'txt')}" if old.is_attachment else None
        new.set_content(rewrite(old.text, editor), old.kind, cte="quoted-printable", filename=name)
    return True


def _rewrite_csv(text: str, editor: Editor) -> str:
    writer = csv.writer(written := StringIO(), lineterminator="\n")
    for row, names in with_columns(read_csv(read_lines(StringIO(text, newline="")))):
        if row.problem:
            editor.left_out.append(f"line {row.number} of an attached table, which {row.problem}")
        else:
            writer.writerow(rewrite_row(row.value, names, editor))
    return written.getvalue()
