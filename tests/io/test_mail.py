"""Mail with the faults that real archives have reads as the clean message does."""

from base64 import b64encode
from io import BufferedReader, BytesIO

import pytest

from spacy_reliable_ner.io.mail import is_mail, mail_text, read_mail, split_messages

HEAD = "From: Ada Orr <a@x.example>\nSubject: Hello there\nMIME-Version: 1.0\n"
CLEAN = f"{HEAD}Content-Transfer-Encoding: base64\n\nZ28gdG8gT3Nsbw==\n"
SHOWN = "From: Ada Orr <a@x.example>\n\nSubject: Hello there\n\ngo to Oslo"
SEPARATOR = "From a@x.example Tue Mar  4 09:12:00 2025\n"


def shown(data):
    messages = split_messages(BufferedReader(BytesIO(data)))
    return [mail_text(read_mail(message, "utf-8")).strip() for message in messages]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (": base64", ":\n\tBASE64 "),
        ("MIME-Version:", "MIME-Version :"),
        ("Hello there", "Hello\nthere"),
        ("Hello there", "=?x-cp1252?q?Hello_?=\n =?utf-8?q?=3D=3Futf-8=3Fq=3Fthere=3F=3D?="),
        ("Ada Orr <a@x.example>", 'a@x.example (Ada Orr), "'),
        ("MIME", "To: nobody:; (no header)\nMessage-ID: <[\nMIME"),
        ("MIME", "Content-Type: multipart/mixed; boundary=x\nMIME"),
        ("base64\n\nZ28gdG8gT3Nsbw==", "8bits\ngo to Oslo"),
        (
            "base64\n\nZ28gdG8gT3Nsbw==",
            "7bit\nContent-Type: text/plain; format=flowed; delsp=yes\n\ngo to Os \nlo",
        ),
    ],
)
def test_a_fault_in_the_headers_costs_nothing(old, new):
    assert shown(CLEAN.replace(old, new).encode()) == [SHOWN]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_an_mbox_is_split_at_its_separators_only(encoding, line_end, gap):
    prose = "From now on\nNote: no\n>From here"
    box = f"{SEPARATOR}{HEAD}\n{prose}\n{gap}{SEPARATOR}{CLEAN}"
    assert is_mail(data := box.replace("\n", line_end).encode(encoding))
    assert shown(data) == [SHOWN.replace("go to Oslo", prose.replace(">", "")), SHOWN]


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [("iso-8859-1", "cp1252", "€5"), ("shift_jis", "cp932", "名①"), ("koi8-r", "utf-8", "Zoë")],
)
def test_a_charset_means_what_it_does_in_a_browser(charset, codec, text):
    head = f"From: {text} <a@x>\nContent-Type: text/plain; charset={charset}\n\n"
    assert shown((head + text).encode(codec)) == [f"From: {text} <a@x>\n\n{text}"]


def test_an_encoded_attached_message_and_a_line_above_the_headers_are_read():
    head = b"Exported\nContent-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    assert shown(head + b64encode(CLEAN.encode())) == [f"Exported\n\n\n{SHOWN}"]
    assert not is_mail(b"From: Ada\nTo: Zoe\n\nMessage-ID: none")
