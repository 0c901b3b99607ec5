"""What the tests of `reliable-ner tag` share."""

import json
import os
import random
import re
import subprocess
import sys
import zipfile
from dataclasses import replace
from io import BytesIO
from itertools import count
from pathlib import Path
from unittest.mock import patch

import spacy
import typer
from spacy.util import import_file
from typer.testing import CliRunner

from spacy_reliable_ner.bulk.journal import Journal
from spacy_reliable_ner.cli.tag import tag_command

TROUBLES = Path(__file__).with_name("troubles.py")
NAMES = {"Ada Byron": "PER", "Zoë": "PER", "Oslo": "LOC"}

app = typer.Typer(pretty_exceptions_enable=False)
app.command()(tag_command)


def tag(*arguments, stdin=None, code=TROUBLES):
    arguments = [*map(str, arguments), *(["--code", str(code)] if code else [])]
    return CliRunner().invoke(app, arguments, input=stdin, catch_exceptions=False)


def tag_in_new_process(*arguments):
    program = "from tests.bulk.support import app; app()"
    return subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments), "--code", TROUBLES],
        env={**os.environ, "PYTHONPATH": str(TROUBLES.parents[2])},
        stdout=subprocess.PIPE,
    )


def save_ruler(folder):
    """Save a pipeline that finds NAMES. It logs its loads in `folder`, and looks there for cues."""
    import_file("troubles", TROUBLES)
    nlp = spacy.blank("en", config={"nlp": {"batch_size": 4}})
    patterns = [{"label": label, "pattern": name} for name, label in NAMES.items()]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("troubles", config={"folder": str(folder)})
    nlp.to_disk(folder / "ruler")
    (folder / "loads").unlink()
    return folder / "ruler"


def make_rows(length):
    generator = random.Random(0)
    words = [*NAMES, "met", "😀", "in", "\n", "名", "\u2028"]
    return [
        {"id": i, "text": " ".join(generator.choices(words, k=i % 9)), "meta": {"page": [i]}}
        for i in range(length)
    ]


def expected_row(row):
    """The answer by regular expression, without spaCy."""
    ents = [
        {"start": m.start(), "end": m.end(), "label": NAMES[m[0]], "text": m[0], "confidence": None}
        for m in re.finditer("|".join(NAMES), row["text"])
    ]
    return {**row, "ents": ents}


def to_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def write_rows(path, rows):
    path.write_text(to_lines(rows))
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def make_pdf(text):
    """One page, with the text in Helvetica."""
    from pypdf import PdfWriter
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    page = (writer := PdfWriter()).add_blank_page(200, 200)
    font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page.update(named(Resources=named(Font=named(F1=font))))
    (content := ContentStream(None, None)).set_data(f"BT /F1 9 Tf ({text}) Tj ET".encode())
    page.replace_contents(content)
    writer.write(written := BytesIO())
    return written.getvalue()


def _word_xml(block):
    if isinstance(block, str):
        return f"<w:p><w:r><w:t>{block}</w:t></w:r></w:p>"
    rows = ("".join(f"<w:tc>{_word_xml(cell)}</w:tc>" for cell in row) for row in block)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"


def make_docx(*blocks):
    """A block is a paragraph, or a table as its rows."""
    schemas = "http://schemas.openxmlformats.org"
    related = f"{schemas}/officeDocument/2006/relationships"
    body = "".join(map(_word_xml, blocks))
    with zipfile.ZipFile(written := BytesIO(), "w") as archive:
        archive.writestr(
            "_rels/.rels",
            f'<Relationships xmlns="{schemas}/package/2006/relationships"><Relationship Id="r1" '
            f'Type="{related}/officeDocument" Target="word/document.xml"/></Relationships>',
        )
        archive.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="{schemas}/wordprocessingml/2006/main" xmlns:r="{related}">'
            f"<w:body>{body}</w:body></w:document>",
        )
    return written.getvalue()


class Stop(BaseException):
    pass


def stop_in_write(number, *arguments, **keywords):
    """Run a job that ends half-way through saving a chunk. Return whether it got to that one."""
    append, writes = Journal.append, count()

    def cut_off(outputs):
        yield from outputs[:1]
        raise Stop

    def failing(journal, fingerprint, chunk=None):
        if chunk and next(writes) == number:
            chunk = replace(chunk, outputs=cut_off(chunk.outputs))
        append(journal, fingerprint, chunk)

    with patch.object(Journal, "append", failing):
        try:
            tag(*arguments, **keywords)
        except Stop:
            return True
    return False


def sample_rows():
    """Articles that the tiny pipeline was not trained on. Each is followed by its own opening,
    so that every name recurs in another record."""
    articles = read_rows(Path(__file__).parents[2] / "assets/sample/test.jsonl")[:8]
    texts = [text for row in articles for text in (row["text"], row["text"][:200])]
    return [{"id": f"row-{number}", "text": text} for number, text in enumerate(texts)]
