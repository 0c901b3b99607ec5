"""How a Dutch pipeline copes with markup, machine text and pasted tables.

    python -m benchmarks.messy_text PIPELINE [--split dev] [--retokenize] [--parts markup tables]

All text is made from the split and from seeded generators, so that two pipelines see the same.
Each part is a function of a pipeline and the gold Docs, and returns percentages or counts.
"""

import argparse
import base64
import configparser
import datetime
import fractions
import http
import importlib
import ipaddress
import json
import random
import re
import sysconfig
import traceback
import uuid
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import spacy

from spacy_reliable_ner.tokenizing.tokenizer import create_tokenizer

from . import common


def _same(text):
    return text


def _hyphenated(text):
    return re.sub(r"[^\W\d]{3}(?=[^\W\d]{3})", "\\g<0>\xad", text)


# What goes before a name, what goes after it, and what is done to all the text.
MARKUP = {
    "clean": ("", "", _same),
    "bold": ("**", "**", _same),
    "tags": ("<b>", "</b>", _same),
    "links": ("[", "](https://example.org/wiki/Pagina_{n})", _same),
    "anchors": ('<a class="ref" href="/wiki/Pagina_{n}">', "</a>", _same),
    "footnotes": ("", "[{n}]", _same),
    "soft hyphens": ("", "", _hyphenated),
    "zero-width spaces": ("\u200b", "\u200b", _same),
}
_WORDS = (
    "account batch buffer cache client config cursor event export handler index invoice item job "
    "order parser payment pool queue record request retry server session socket stream task worker"
)
_STATES = ["OK", "FAILED", "OPEN", "pending", "done", "NULL", "true", "N/A"]


def _words(rng, count, between="_", case=_same):
    return between.join(map(case, rng.sample(_WORDS.split(), count)))


def _class(rng):
    return _words(rng, rng.randint(1, 3), "", str.title)


def _date(rng):
    return f"20{rng.randint(10, 25)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"


def _time(rng):
    return ":".join(f"{rng.randrange(limit):02}" for limit in (24, 60, 60))


def _hex(rng, size):
    return rng.randbytes(size).hex()


def _log(rng):
    level, number = rng.choice(["INFO", "WARN", "ERROR", "DEBUG"]), rng.randint(100, 99999)
    return rng.choice(
        [
            f"{_date(rng)}T{_time(rng)}Z {level} [{_class(rng)}] {_words(rng, 2)}={number} "
            f"id={_hex(rng, 6)} status={rng.choice(_STATES)}",
            f"Mar {rng.randint(1, 31)} {_time(rng)} srv{number % 20} {_words(rng, 1)}d[{number}]: "
            f"{_words(rng, 3, ' ')} after {number % 900}ms",
            f'192.0.2.{number % 255} - - [{_date(rng)}:{_time(rng)} +0100] "GET '
            f'/{_words(rng, 2, "/")}/{number} HTTP/1.1" 200 {number}',
        ]
    )


def _link(rng):
    query = f"{_words(rng, 1)}={_hex(rng, 8)}&ref={_class(rng)}"
    return f"https://{_words(rng, 1)}.example.org/{_words(rng, 2, '/')}?{query}"


def _json(rng):
    values = [rng.randint(0, 9999), _hex(rng, 4), rng.choice(_STATES), _date(rng), None]
    record = {_words(rng, 2): value for value in rng.sample(values, 4)}
    return json.dumps(record, separators=rng.choice([(",", ":"), (", ", ": ")]))


def _code(rng):
    name, other, kind = _words(rng, 2), _words(rng, 1), _class(rng)
    return rng.choice(
        [
            f"    {name} = {kind}({other}, timeout={rng.randint(1, 60)})",
            f"if ({other}.get{kind}() != null) {{ return {name}[i]; }}",
            f"SELECT {other}, COUNT(*) FROM {name} WHERE id > {rng.randint(1, 999)};",
            f"def {name}(self, {other}: {kind}) -> None:",
        ]
    )


def _trace(rng):
    kind, line = _class(rng), rng.randint(1, 999)
    return rng.choice(
        [
            f"\tat org.example.{_words(rng, 2, '.')}.{kind}.{_words(rng, 1)}({kind}.java:{line})",
            f'  File "/srv/{_words(rng, 3, "/")}.py", line {line}, in {_words(rng, 2)}',
            f"{kind}Error: {_words(rng, 3, ' ')}",
        ]
    )


# Calls of the standard library that fail on a made-up word.
_FAILING = [
    json.loads,
    datetime.date.fromisoformat,
    fractions.Fraction,
    importlib.import_module,
    ipaddress.ip_address,
    uuid.UUID,
    zipfile.ZipFile,
    ElementTree.fromstring,
    lambda word: datetime.datetime.strptime(word, "%Y-%m-%d"),
    lambda word: re.compile(f"({word}"),
    lambda word: Path(word).read_text(),
    lambda word: configparser.ConfigParser().get(word, word),
    lambda word: json.dumps({word: {word}}),
    lambda word: http.HTTPStatus[word],
]


def _traceback(rng):
    """A real Python traceback, with the same paths on any machine."""
    try:
        rng.choice(_FAILING)(_words(rng, 3))
    except Exception:
        text = traceback.format_exc().rstrip()
    text = text.replace(__file__, f"/srv/{_words(rng, 2, '/')}.py")
    return text.replace(sysconfig.get_path("stdlib"), "/usr/lib/python3")


def _cells(rng):
    code, amount = f"{_words(rng, 1)[:2].upper()}-{rng.randint(100, 9999)}", rng.randint(1, 999)
    return [str(rng.randint(1, 99999)), _date(rng), code, f"{amount}.50", rng.choice(_STATES)]


# Each makes a line, or a few, with no name.
MACHINE = {
    "logs": _log,
    "links": _link,
    "base64": lambda rng: base64.b64encode(rng.randbytes(57)).decode(),
    "hex": lambda rng: f"{_hex(rng, 4)}  {rng.randbytes(16).hex(' ')}",
    "json": _json,
    "code": _code,
    "traces": _trace,
    "tracebacks": _traceback,
    "rows": lambda rng: ";".join(_cells(rng)),
}


def _row_around(rng, separator):
    cells, place = _cells(rng), rng.randint(1, 4)
    return separator.join([*cells[:place], ""]), separator.join(["", *cells[place:]])


# Each makes what stands before and after a person's name in one line.
AROUND_A_NAME = {
    "log field": lambda rng: (f"{_log(rng)} user=", f" {_words(rng, 1)}={_hex(rng, 3)}"),
    "log message": lambda rng: (f"{_date(rng)} {_time(rng)} INFO Login by ", " from 192.0.2.7"),
    "json": lambda rng: (_json(rng)[:-1] + ',"name":"', '"}'),
    "semicolons": lambda rng: _row_around(rng, ";"),
    "commas": lambda rng: _row_around(rng, ","),
    "pipes": lambda rng: _row_around(rng, "|"),
}
SEPARATORS = {"tabs": "\t", "commas": ",", "semicolons": ";", "pipes": " | "}


def spans(nlp, texts):
    """Each text's entities, as a set of (start, end, label) in characters."""
    return [{(e.start_char, e.end_char, e.label_) for e in doc.ents} for doc in nlp.pipe(texts)]


def typed(tokens, before="", after="", change=_same):
    """A Doc or Span as people type it, with no space before a comma, and its names' offsets."""
    text, names, rng = "", set(), random.Random(0)
    firsts, lasts = {e.start for e in tokens.ents}, {e.end - 1 for e in tokens.ents}
    for token in tokens:
        if text and text[-1] != "(" and token.text not in list(",.:;!?)"):
            text += " "
        if token.i in firsts:
            number = rng.randint(1, 99)
            start = len(text := text + before.format(n=number))
        text += change(token.text)
        if token.i in lasts:
            names.add((start, len(text), token.ent_type_))
            text += after.format(n=number)
    return text, names


def f_score(found, wanted):
    right = sum(len(a & b) for a, b in zip(found, wanted, strict=True))
    return 200 * right / sum(map(len, [*found, *wanted]))


def markup(nlp, gold):
    """F1 from raw text for each kind of markup."""
    result = {}
    for kind, how in MARKUP.items():
        texts, names = zip(*(typed(doc, *how) for doc in gold), strict=True)
        result[kind] = f_score(spans(nlp, texts), names)
    return result


def machine_text(kind, lines, rng):
    return "\n".join(MACHINE[kind](rng) for _ in range(lines))


def coverage(nlp, gold=None):
    """The share of characters that entities cover, in documents of machine text alone."""
    result = {}
    for kind in MACHINE:
        rng = random.Random(0)
        texts = [machine_text(kind, lines, rng) for lines in (1, 3, 10, 30) * 3]
        covered = sum(end - start for found in spans(nlp, texts) for start, end, _ in found)
        result[kind] = 100 * covered / sum(map(len, texts))
    return result


def _passages(gold):
    """Pairs of neighbouring passages, of three sentences each."""
    for doc in gold:
        if len(own := list(doc.sents)) >= 6:
            yield [typed(doc[own[n].start : own[n + 2].end])[0] for n in (0, 3)]


def prose(nlp, gold):
    """With three machine lines between two passages: the F1 of the passages' entities against
    those found without the lines, and the share of the lines that entities cover."""
    passages, result = list(_passages(gold))[:40], {}
    alone = spans(nlp, [f"{first}\n{second}" for first, second in passages])
    for kind in MACHINE:
        rng, kept, covered = random.Random(0), [], 0
        blocks = [machine_text(kind, 3, rng) + "\n" for _ in passages]
        texts = [f"{a}\n{block}{b}" for (a, b), block in zip(passages, blocks, strict=True)]
        for (first, _), block, found in zip(passages, blocks, spans(nlp, texts), strict=True):
            start, size = len(first) + 1, len(block)
            covered += sum(max(min(b, start + size) - max(a, start), 0) for a, b, _ in found)
            later = {(a - size, b - size, label) for a, b, label in found if b > start + size}
            kept.append({each for each in found if each[0] < start} | later)
        result[f"{kind} same"] = f_score(kept, alone)
        result[f"{kind} covered"] = 100 * covered / sum(map(len, blocks))
    return result


def _names(gold, label, fewest_tokens=1):
    found = {e.text for doc in gold for e in doc.ents if e.label_ == label}
    plain = (name for name in found if re.fullmatch(r"[\w -]+", name))
    return sorted(name for name in plain if len(name.split()) >= fewest_tokens)


def _joined(lines):
    """Lines of (text, is a name) pieces, as one text and its names' offsets."""
    text, names = "", set()
    for line in lines:
        for piece, is_name in [*line, ("\n", False)]:
            if is_name:
                names.add((len(text), len(text) + len(piece)))
            text += piece
    return text, names


def names_inside(nlp, gold):
    """The recall of people's full names in machine lines, by exact offsets and label."""
    people, result = _names(gold, "PER", 2), {}
    for kind, around in AROUND_A_NAME.items():
        rng = random.Random(0)
        lines = [(*around(rng), rng.choice(people)) for _ in range(100)]
        lines = [[(a, False), (name, True), (b, False)] for a, b, name in lines]
        texts, names = zip(*(_joined(lines[n::20]) for n in range(20)), strict=True)
        pairs = zip(spans(nlp, texts), names, strict=True)
        right = sum((*name, "PER") in found for found, own in pairs for name in own)
        result[kind] = 100 * right / len(lines)
    return result


def tables(nlp, gold):
    """In tables of people, places and organisations: how many entities there are, how many cross
    a cell's or a row's end, and the share of cells found exactly, under any label."""
    columns, result = [_names(gold, "PER", 2), _names(gold, "LOC"), _names(gold, "ORG")], {}
    for kind, separator in SEPARATORS.items():
        rng, made = random.Random(0), []
        for _ in range(20):
            order = rng.sample(columns, 3)
            rows = [[(rng.choice(column), True) for column in order] for _ in range(5)]
            made.append(
                _joined([a, (separator, False), b, (separator, False), c] for a, b, c in rows)
            )
        texts, cells = zip(*made, strict=True)
        found = [{each[:2] for each in own} for own in spans(nlp, texts)]
        quoted = [text[a:b] for text, own in zip(texts, found, strict=True) for a, b in own]
        result[f"{kind} entities"] = len(quoted)
        result[f"{kind} across cells"] = sum(separator.strip(" ") in each for each in quoted)
        result[f"{kind} across rows"] = sum("\n" in each for each in quoted)
        right = sum(len(a & b) for a, b in zip(found, cells, strict=True))
        result[f"{kind} cells found"] = 100 * right / sum(map(len, cells))
    return result


PARTS = {part.__name__: part for part in (markup, coverage, prose, names_inside, tables)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipeline")
    parser.add_argument("--split", default="dev", choices=["dev", "test"])
    parser.add_argument("--retokenize", action="store_true", help="give it our tokenizer")
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    arguments = parser.parse_args()
    nlp, gold = spacy.load(arguments.pipeline), common.gold("nl", arguments.split)
    if arguments.retokenize:
        nlp.tokenizer = create_tokenizer()(nlp)
    for name in arguments.parts:
        figures = PARTS[name](nlp, gold).items()
        print(f"{name}:", ", ".join(f"{kind} {round(value, 1)}" for kind, value in figures))


if __name__ == "__main__":
    main()
