"""Secrets in random spellings, encodings and files are gone, by a decoder of this test's own."""

import base64
import binascii
import csv
import html
import io
import json
import quopri
import random
import re
import unicodedata
from contextlib import suppress
from email import message_from_bytes
from pathlib import Path
from urllib.parse import unquote

from spacy_reliable_ner.redacting import redact
from tests.redacting.conftest import contents

COUNT, KEPT = 250, "the parcel is late"
SEPARATORS = [
    "",
    " ",
    "-",
    ".",
    "/",
    " - ",
    "\xa0",
    "\u202f",
    "\u2011",
    "\u200b",
    "_",
    "\n",
    "\n> ",
]
WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def make_secret(draw):
    """A phrase, and the letters or digits in it that must not be readable afterwards."""
    word = "".join(draw.choices("bcdfgkmnprsvz", k=9))
    digits = "".join(draw.choices("3456789", k=draw.randint(9, 19)))
    size, between = draw.randint(2, 4), draw.choice(SEPARATORS)
    number = between.join(digits[n : n + size] for n in range(0, len(digits), size))
    at, host = draw.choice(["@", " at ", "[at]", "\n@"]), draw.choice(["x.example", "mail.corp"])
    return draw.choice(
        [
            (draw.choice(["", "tel", "nl84abna", "+"]) + number, digits),
            (f"jo.{word}{at}{host}", word),
            (f"{draw.choice(['http://hr', 'ftp://a:81', 'www.a.corp', host])}/p?u={word}", word),
            (f"{draw.choice(['password:', 'Password is', 'pwd ='])} {word}", word),
            (draw.choice(["Tobias Okafor", "OKAFOR", "t_okafor"]), "okafor"),
        ]
    )


def disguise(draw, text):
    def some(escape):
        return "".join(escape(c) if draw.random() < 0.3 else c for c in text)

    data = text.encode()
    rows = (binascii.b2a_uu(data[n : n + 45], backtick=True) for n in range(0, len(data), 45))
    return draw.choice(
        [
            text,
            text.translate(WIDE),
            some(lambda c: f"&#{ord(c)};"),
            some(lambda c: "".join(f"%{byte:02X}" for byte in c.encode())),
            some(lambda c: f"\\u{ord(c):04x}"),
            json.dumps({"note": text}),
            quopri.encodestring(b"x " * 34 + data).decode(),
            base64.encodebytes(b"please note " + data).decode(),
            f"=?utf-8?b?{base64.b64encode(data).decode()}?=",
            f"\nbegin 644 a.txt\n{b''.join(rows).decode()}`\nend\n",
        ]
    )


def as_mail(draw, text):
    charset = draw.choice(["utf-8", "gb18030"])
    name, encode = draw.choice(
        [
            ("8bit", bytes),
            ("Base64 ", base64.encodebytes),
            ("\n quoted-printable", quopri.encodestring),
        ]
    )
    stray = draw.choice(["", "X-Note : a\n", "X-Note: a\nb\n", 'To: "\n', "Message-ID: <[\n"])
    head = f"From: a@x.example\n{stray}Content-Type: text/plain; charset={charset}\n"
    return f"{head}Content-Transfer-Encoding: {name}\n\n".encode() + encode(text.encode(charset))


def as_file(draw, text):
    csv.writer(table := io.StringIO()).writerows([["id", "note"], [1, text]])
    attached = b"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    return draw.choice(
        [
            (".txt", text.encode(draw.choice(["utf-8", "utf-8-sig", "utf-16"]))),
            (".html", f"<pre>{html.escape(text)}</pre>".encode()),
            (".jsonl", json.dumps({"a": [text]}).encode()),
            (".json", json.dumps({"a": json.dumps({"b": text})}, indent=1).encode()),
            (".csv", table.getvalue().encode()),
            (".eml", as_mail(draw, text)),
            (".eml", attached + base64.encodebytes(as_mail(draw, text))),
            (".mbox", b"From a Tue Mar  4 09:12:00 2025\n" + as_mail(draw, text)),
        ]
    )


def undo_one_layer(text):
    yield html.unescape(text)
    yield unquote(text)
    yield re.sub(r"\\+u([0-9a-f]{4})", lambda m: chr(int(m[1], 16)), re.sub(r"\\+n", "\n", text))
    yield quopri.decodestring(text.encode()).decode(errors="ignore")
    for run in re.findall(r"(?:[A-Za-z0-9+/]{76}\n)*[A-Za-z0-9+/]{8,}", text):
        with suppress(ValueError):
            yield from readings(base64.b64decode(run + "=="), 0)
    with suppress(ValueError):
        rows = re.findall(r"(?m)^[!-M][!-`]{4,}$", text.replace('""', '"'))
        yield b"".join(map(binascii.a2b_uu, rows)).decode(errors="ignore")


def readings(data, depth=4):
    """All the texts that a reader could get from the bytes."""
    codec = "utf-16" if data.startswith(b"\xff\xfe") else "utf-8"
    bodies = [data, *(p.get_payload(decode=True) or b"" for p in message_from_bytes(data).walk())]
    seen = new = {body.decode(c, "ignore") for body in bodies for c in (codec, "gb18030")}
    for _ in range(depth):
        new = {layer for text in new for layer in undo_one_layer(text)} - seen
        seen = seen | new
    return seen


def reveals(data, secret, size):
    """Whether so many characters of the secret stand together, whatever parts them."""
    plain = (re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", t)).lower() for t in readings(data))
    text = "\0".join(plain)
    return any(secret[n : n + size] in text for n in range(len(secret) - size + 1))


def test_no_planted_secret_can_be_read_from_the_output(ruler):
    draw, planted = random.Random(0), {}
    Path("in").mkdir()
    Path("in/known.txt").write_text("Tobias Okafor")
    for number in range(COUNT):
        phrase, secret = make_secret(draw)
        suffix, data = as_file(draw, f"{KEPT}, so {disguise(draw, phrase)} and goodbye")
        Path(f"in/{number}{suffix}").write_bytes(data)
        planted[Path(f"{number}{suffix}")] = secret, data
    assert sum(reveals(data, secret, 6) for secret, data in planted.values()) > 0.95 * COUNT
    done = redact(ruler, "in", "out")
    assert not done.bad_records and not done.left_out
    written = contents("out")
    assert not [
        (s, data, written[n]) for n, (s, data) in planted.items() if reveals(written[n], s, 4)
    ]
    assert all(any(KEPT in text for text in readings(written[name], 0)) for name in planted)
