import json
from collections import Counter
from html.parser import HTMLParser

import pytest
import spacy
import typer
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab
from typer.testing import CliRunner

from spacy_reliable_ner.cli.evaluate import evaluate_command
from spacy_reliable_ner.errors import InputError

MARKUP = "</td><script>alert('x')</script>\""


def run(*arguments):
    app = typer.Typer()
    app.command()(evaluate_command)
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = Counter(), set(), []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    vocab = Vocab()
    words, tags = ["Ada", "left", "Oslo", MARKUP], ["B-PER", "O", "B-LOC", f"B-{MARKUP}"]
    gold = Doc(vocab, words=words, ents=tags, sent_starts=[True, False, True, False])
    DocBin(docs=[gold] * 8).to_disk(folder / "gold.spacy")
    DocBin(docs=[Doc(vocab, words=["Ada"], ents=["B-PER"])]).to_disk(folder / "train.spacy")
    DocBin(docs=[Doc(vocab, words=words)]).to_disk(folder / "unlabelled.spacy")
    DocBin().to_disk(folder / "empty.spacy")
    (folder / "text.spacy").write_text("Ada B-PER\n")
    (folder / "cut.spacy").write_bytes((folder / "gold.spacy").read_bytes()[:60])
    nlp = spacy.blank("xx")
    ruler = nlp.add_pipe("entity_ruler")
    for name, label, pattern in [("worse", "PER", "Ada"), ("better", "LOC", "Oslo")]:
        ruler.add_patterns([{"label": label, "pattern": pattern}])
        nlp.to_disk(folder / name)
    return folder


def test_table_json_and_page(folder, tmp_path):
    output = tmp_path / "new" / "report.json"
    options = ["--train", folder / "train.spacy", "--output", output]
    printed = run(folder / "better", folder / "gold.spacy", *options)
    assert "raw text, each document alone" in printed
    assert "(all) 100.00 66.67 80.00 24" in " ".join(printed.split())

    report = json.loads(output.read_text(encoding="utf-8"))
    assert [report[f"ents_{key}"] for key in "prf"] == pytest.approx([1, 2 / 3, 0.8])
    assert report["ents_per_type"]["LOC"] == {"p": 1, "r": 1, "f": 1}
    assert report["names"]["unseen"] == {"gold": 16, "found": 8, "recall": 0.5}
    assert report["speed"] > 0
    assert report["calibration"] is None

    page = Page(output.with_suffix(".html"))
    assert "svg" in page.tags
    assert (
        page.tags["script"] == 1
        and "link" not in page.tags
        and not page.attributes & {"src", "href"}
    )
    assert MARKUP in page.texts
    rows = (tmp_path / "new" / "report.errors.jsonl").read_text(encoding="utf-8").splitlines()
    assert [json.loads(row)["doc_id"] for row in rows] == list("12345678")


def test_comparison(folder, tmp_path):
    options = ["--compare", folder / "worse", "--compare-by-sentence", "--gold-segmentation"]
    printed = run(
        folder / "better", folder / "gold.spacy", *options, "--output", tmp_path / "r.json"
    )
    test = json.loads((tmp_path / "r.json").read_text(encoding="utf-8"))["comparison"]
    assert (test["f"], test["other"]["ents_f"]) == (0.8, 0.5)
    assert test["p_value"] == pytest.approx(2 / 2**8, abs=0.003)  # All 8 swapped, or none.
    printed = " ".join(printed.split())
    assert "F1 difference +30.00" in printed
    assert "second pipeline's input: gold tokens and sentences, each sentence alone" in printed


def test_a_pipeline_that_sets_nothing_is_pointed_out(folder):
    printed = run(folder / "better", folder / "gold.spacy", "--lower-case")
    assert "raw text in lower case" in printed
    assert "The pipeline set no entities" in printed


@pytest.mark.parametrize(
    "data, options, message",
    [
        ("absent.spacy", [], "absent.spacy: no such file"),
        ("text.spacy", [], "text.spacy is not a spaCy DocBin"),
        ("cut.spacy", [], "cut.spacy is not a spaCy DocBin, or is damaged"),
        ("empty.spacy", [], "found no annotated documents"),
        ("unlabelled.spacy", [], "has entity annotation"),
        ("gold.spacy", ["--collection"], "Leave out --collection"),
        ("gold.spacy", ["--compare-by-sentence"], "Name it with --compare"),
        ("gold.spacy", ["--errors", "report.html"], "Two outputs"),
        ("gold.spacy", ["--errors", "errors.txt"], "Cannot write rows"),
        ("gold.spacy", ["--output", "report.html"], "ends in .json"),
    ],
)
def test_bad_input_is_named_and_leaves_no_file(
    folder, tmp_path, monkeypatch, data, options, message
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        run(folder / "better", folder / data, "--output", "report.json", *options)
    assert not list(tmp_path.iterdir())
