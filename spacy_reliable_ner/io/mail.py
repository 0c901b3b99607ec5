"""Reading mail as a mail program shows it, whatever is wrong with its headers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError, InvalidBase64LengthDefect
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from itertools import chain, pairwise
from typing import Any, NamedTuple

from ..errors import InputError
from .documents import decode_html, html_text, pdf_text, word_text
from .files import plain_suffix
from .text import decode_labelled, encoding_of

ADDRESS_HEADERS = ("from", "sender", "reply-to", "to", "cc", "bcc")
ENCODED_WORD = r"=\?[\w*:.-]{1,40}\?[BbQq]\?[^?\n]*\?="
_HEADER = re.compile(rb"^([A-Za-z][\w-]*)[ \t]*:", re.MULTILINE)
_USUAL_HEADER = re.compile(
    rb"^(?:from|to|cc|subject|date|received|return-path|m\w+-(?:id|version)|(?:x|content)-[\w-]+)"
    rb"[ \t]*:",
    re.IGNORECASE | re.MULTILINE,
)
_BLANK_LINE = re.compile(rb"\n\n|\Z")
_SEPARATOR = re.compile(rb"From (?:\S*\s*$|.{0,200}\d:\d\d.{1,20}\d{4})")  # of an mbox
_RECIPIENT = re.compile(r'(?:"[^"]*"|\([^()]*\)|[^,;])+')
_ADDRESS = re.compile(r'<([^<>]*)>|(?<![^\s"(:])([^\s<>"():@]+(?:@| at )[^\s<>"()]+)')
_DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
# The kinds of part that can be read as text, each with its media types and its suffixes.
_KINDS = {
    "plain": ("text/plain", "text/markdown", "application/json", ".txt", ".md", ".json", ".log"),
    "html": ("text/html", ".html", ".htm"),
    "csv": ("text/csv", "text/tab-separated-values", ".csv", ".tsv"),
    "message": ("message/rfc822", "message/global", ".eml"),
    "pdf": ("application/pdf", ".pdf"),
    "word": (_DOCX, ".docx"),
}
_KIND_OF = {name: kind for kind, names in _KINDS.items() for name in names}
_TRANSFER = re.compile(r"\W*(?:(base-?64)|(quoted.?printable)|[78][ -]?bit|binary|plain|none|$)")
_MAX_DEPTH = 30


class MailPart(NamedTuple):
    """A message, or a part of one.

    kind: "plain", "html" or "csv", with `text`; "mixed", "alternative" or "message", with
        `parts`; or "unread", with the reason as its `text`.
    headers: a message's, by lower-case name. One of `ADDRESS_HEADERS` is a list of (name,
        address), and any other is text, or None if its charset is unknown.
    """

    kind: str
    text: str = ""
    parts: Sequence["MailPart"] = ()
    headers: dict[str, Any] = {}
    is_attachment: bool = False


def is_mail(start: bytes) -> bool:
    """Whether a file begins with the headers of a message, and not just with a note's "From:"."""
    head = _BLANK_LINE.split(_as_bytes(start).lstrip(), 1)[0]
    names = {name.lower() for name in _HEADER.findall(head)}
    signs = names & {b"message-id", b"mime-version", b"content-type", b"received", b"return-path"}
    return b"from" in names and bool(signs) or len(signs) > 1 or is_mbox(start)


def is_mbox(start: bytes) -> bool:
    """Whether a file begins with the line that an mbox has before each message."""
    first, _, rest = _as_bytes(start).lstrip().partition(b"\n")
    return bool(_SEPARATOR.match(first) and _HEADER.match(rest))


def split_messages(stream: Any) -> Iterator[bytes]:
    """Yield each message of a buffered mbox, or the whole of any other file."""
    start = stream.peek(1024)
    if not is_mbox(start):
        yield _as_bytes(stream.read())
        return
    is_plain = encoding_of(start) == "utf-8"
    lines: Iterable[bytes] = stream if is_plain else _as_bytes(stream.read()).splitlines(True)
    message: list[bytes] = []
    for line, following in pairwise(chain(lines, [b"", b""])):
        if line and not (_SEPARATOR.match(line) and _HEADER.match(following)):
            message.append(line[1:] if line.startswith(b">From ") else line)
        elif (data := _as_bytes(b"".join(message))).strip():
            yield data[:-1] if data.endswith(b"\n\n") else data
            message = []


def read_mail(data: bytes, encoding: str, depth: int = 0) -> MailPart:
    """Decode a message. `encoding` serves for the parts that state no charset."""
    above, data = _mend_headers(_as_bytes(data))
    message = message_from_bytes(data, _Unparsed, policy=_RawHeaders())
    charset = next(filter(None, message.get_charsets()), None)
    headers: dict[str, Any] = {}
    text: str | None
    for name, value in message.items():
        raw, name = value.encode("ascii", "surrogateescape"), name.lower()
        try:
            text = " ".join(decode_labelled(raw, charset, encoding).split())
        except InputError:
            text = raw.decode("latin-1") if name in ADDRESS_HEADERS else None
        if name in ADDRESS_HEADERS:
            headers.setdefault(name, []).extend(_addresses(text or ""))
        else:
            headers.setdefault(name, text and _decode_words(text))
    body = _read_part(message, encoding, depth)
    if above.strip():
        note = _read_part(message_from_bytes(b"\n" + above), encoding, depth)
        body = MailPart("mixed", parts=[note, body])
    return MailPart("message", parts=[body], headers=headers)


def mail_text(part: MailPart) -> str:
    """What a reader sees: the people, the subject, one form of the body, and the attachments."""
    texts = [html_text(part.text) if part.kind == "html" else part.text] * (part.kind != "unread")
    for name in ADDRESS_HEADERS:
        people = (f"{a} <{b}>" if a and b else a or b for a, b in part.headers.get(name, ()))
        texts += [f"{name.title()}: {line}" for line in [", ".join(people)] if line]
    if subject := part.headers.get("subject"):
        texts.append(f"Subject: {subject}")
    inner = [text for text in map(mail_text, part.parts) if text.strip()]
    return "\n\n".join(filter(None, texts + (inner[:1] if part.kind == "alternative" else inner)))


def unread_parts(part: MailPart) -> list[str]:
    """Describe each part of a message that could not be decoded."""
    inner = chain.from_iterable(map(unread_parts, part.parts))
    return [part.text] if part.kind == "unread" else list(inner)


class _RawHeaders(Compat32):
    def header_fetch_parse(self, name: str, value: str) -> str:
        return value


class _Unparsed(Message):
    """Keeps the parser out of an attached message, which may have to be decoded first."""

    def get_content_maintype(self) -> str:
        return super().get_content_maintype().replace("message", "application")


def _as_bytes(data: bytes) -> bytes:
    """Mail that an editor saved may have a byte order mark, be UTF-16, or end lines otherwise."""
    if (encoding := encoding_of(data)) != "utf-8":
        data = data[3:] if encoding == "utf-8-sig" else data.decode(encoding, "replace").encode()
    return re.sub(rb"\r{1,2}\n?", b"\n", data)


def _mend_headers(data: bytes) -> tuple[bytes, bytes]:
    """Return what stands above the headers, and the message with its stray lines folded."""
    if not (first := _USUAL_HEADER.search(data)):
        return b"", b"\n" + data
    start = next(_HEADER.finditer(data, data.rfind(b"\n\n", 0, first.start()) + 1)).start()
    end = next(_BLANK_LINE.finditer(data, start)).start()
    *_, last = _USUAL_HEADER.finditer(data, start, end)
    head = _HEADER.sub(rb"\1:", data[start : last.end()])
    return data[:start], re.sub(rb"\n(?![\w-]+:|[ \t])", b"\n ", head) + data[last.end() :]


def _decode_words(text: str) -> str:
    """Decode encoded words, also those that were encoded twice. A damaged one stays as it is."""

    def decode(run: re.Match[str]) -> str:
        with suppress(InputError, HeaderParseError, TypeError):
            return "".join(decode_labelled(*word, "utf-8") for word in decode_header(run[0]))
        return run[0]

    for _ in range(2):
        text = re.sub(rf"{ENCODED_WORD}(?:\s*{ENCODED_WORD})*", decode, text)
    return text


def _addresses(header: str) -> Iterator[tuple[str, str]]:
    """Each name and address. The standard parsers give up on a list with one fault."""
    for item in _RECIPIENT.findall(header):
        item = re.sub(r'^[^"<@=(]*:|^\s*\([^()]*\)\s*$', "", item)  # a group's name, or a remark
        found = max(_ADDRESS.finditer(item), key=lambda each: bool(each[1]), default=None)
        name = item.replace(found[0], " ") if found else item
        name = " ".join(re.sub(r'["()\\<>]', " ", _decode_words(name)).split()).strip("'")
        if name or found:
            yield name, (found[1] or found[2] or "").strip("' ") if found else ""


def _read_part(part: Any, encoding: str, depth: int) -> MailPart:
    media, name = re.split(r"\s", part.get_content_type())[0], part.get_filename() or ""
    what = f"the attachment {_decode_words(name)}" if name else f"a part of type {media}"
    if depth > _MAX_DEPTH:
        return MailPart("unread", f"{what}: it is nested too deeply")
    if part.is_multipart():
        parts = [_read_part(each, encoding, depth + 1) for each in part.get_payload()]
        return MailPart("alternative" if media.endswith("/alternative") else "mixed", parts=parts)
    # A multipart whose boundary never comes has a plain body.
    kind = "plain" if media.startswith("multipart/") else _KIND_OF.get(media)
    kind = _KIND_OF.get(plain_suffix(_decode_words(name)), kind)
    transfer = _TRANSFER.match(str(part.get("content-transfer-encoding", "")).lower())
    if not kind or not transfer:
        return MailPart("unread", what)
    del part["content-transfer-encoding"]
    if transfer.lastindex:
        part["content-transfer-encoding"] = "base64" if transfer[1] else "quoted-printable"
    data, charset = part.get_payload(decode=True), part.get_content_charset()
    try:
        if any(isinstance(defect, InvalidBase64LengthDefect) for defect in part.defects):
            raise InputError("it is in damaged base64")
        if kind == "message":
            return read_mail(data, encoding, depth + 1)
        if kind in ("pdf", "word"):
            kind, text = "plain", pdf_text(data) if kind == "pdf" else word_text(data)
        elif kind == "html":
            text = decode_html(data, encoding, charset)
        else:
            text = decode_labelled(data, charset, encoding)
    except InputError as error:
        return MailPart("unread", f"{what}: {error}")
    text = text.replace("\r\n", "\n")
    if str(part.get_param("format")).lower() == "flowed":  # A space at a line's end continues it.
        joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?<!^--) \n(?:>+ ?| )?(?!\n)", joint, text, flags=re.MULTILINE)
    return MailPart(kind, text, is_attachment=bool(name))
