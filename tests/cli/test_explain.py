import json
import re
from pathlib import Path

import pytest
import spacy
import typer
from spacy.tokens import DocBin
from typer.testing import CliRunner

from spacy_reliable_ner.cli.explain import explain_command
from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.explanation import explain

pytestmark = pytest.mark.corpus_attention

SAMPLE = Path(__file__).parents[2] / "assets" / "sample"
TEXT = json.loads((SAMPLE / "train.jsonl").read_text(encoding="utf-8").splitlines()[0])["text"]


def run(*arguments, stdin=None):
    app = typer.Typer()
    app.command()(explain_command)
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def page_data(path):
    html = path.read_text(encoding="utf-8")
    return json.loads(re.search('type="application/json">(.*?)</script>', html)[1])


@pytest.fixture(scope="module")
def expected(trained_path):
    return explain(spacy.load(trained_path), TEXT).data["documents"][0]


@pytest.mark.parametrize("name", ["story.txt", "story.jsonl", "story.spacy"])
def test_each_format_gives_the_numbers_of_the_function(trained_path, expected, tmp_path, name):
    (tmp_path / "story.txt").write_bytes(TEXT.encode())
    (tmp_path / "story.jsonl").write_text(json.dumps({"text": TEXT}))
    doc = spacy.blank("en")(TEXT)
    doc.ents = [doc.char_span(0, len(doc[0]), "GOLD")]
    DocBin(docs=[doc]).to_disk(tmp_path / "story.spacy")
    printed = run(trained_path, tmp_path / name, tmp_path / "page.html", "--max-docs", 1)
    data = page_data(tmp_path / "page.html")
    (document,) = data["documents"]
    assert document["tokens"] == expected["tokens"]
    assert [(e["start"], e["label"], e["confidence"]) for e in document["entities"]] == [
        (e["start"], e["label"], e["confidence"]) for e in expected["entities"]
    ]
    assert f"entities: {len(expected['entities'])}" in printed
    assert data["note"] is None and "--max-docs" not in printed


def test_the_cap_is_announced_and_does_not_limit_the_collection(trained_path, tmp_path):
    text = "Yesterday Anika Zyzzqua said that she had met Barnabas Quzzyx in Xyzwick."
    later = "Both Zyzzqua and Quzzyx live in Xyzwick."
    rows = [{"id": "shown", "text": text}, {"text": "Nothing."}, {"id": "later", "text": later}]
    stdin = "\n".join(map(json.dumps, rows))
    page = tmp_path / "page.html"
    for options in ([], ["--collection"]):
        printed = run(trained_path, "-", page, "--max-docs", 1, *options, stdin=stdin)
        data = page_data(page)
        assert data["note"] == "The input goes on after document 1."
        assert f"{data['note']} Raise --max-docs" in printed
        (document,) = data["documents"]
        sources = {row["doc_id"] for e in document["entities"] for row in e["supporting_sentences"]}
        assert ("later" in sources) == bool(options)


@pytest.mark.parametrize(
    "content, source, output, message",
    [
        ('{"text": "a"}\n{"body": "b"}', "in.jsonl", "out.html", 'line 2: has no "text" field'),
        ("", "in.jsonl", "out.html", "holds no documents"),
        ("a", "in.txt", "out.json", "ends in .html"),
        ("a", "in.html", "in.html", "overlaps the input"),
        pytest.param("a" * 1_000_001, "in.txt", "out.html", "in.txt: .* max_length", id="long"),
    ],
)
def test_bad_input_is_named_and_leaves_no_page(
    trained_path, tmp_path, content, source, output, message
):
    (tmp_path / source).write_text(content)
    with pytest.raises(InputError, match=message):
        run(trained_path, tmp_path / source, tmp_path / output)
    assert [path.read_text() for path in tmp_path.iterdir()] == [content]
