import csv
from collections import Counter
from dataclasses import asdict
from itertools import chain, product

import pytest
import spacy
from openpyxl import load_workbook

from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.evaluation import Mode, error_rows, predict, read_gold, report
from spacy_reliable_ner.evaluation.disagreements import write_rows
from spacy_reliable_ner.evaluation.rendering import as_page
from tests.browser import browse, needs_browser
from tests.cli.test_evaluate import Page
from tests.evaluation.test_scores import docs, random_data, tagged
from tests.release.support import read_rows, run


@pytest.mark.parametrize("seed", range(5))
def test_every_error_has_a_row_that_points_at_it(seed):
    gold, predicted = map(docs, random_data(seed))
    rows, errors = error_rows(gold, predicted), report(gold, predicted)["errors"]
    assert {kind: sum(row["kind"] == kind for row in rows) for kind in errors} == {
        kind: error["count"] for kind, error in errors.items()
    }
    matrix = report(gold, predicted)["confusion"]
    cells = zip(product(matrix["labels"], repeat=2), chain(*matrix["counts"]), strict=True)
    assert Counter(dict(cells)) == Counter((row["given"], row["suggested"]) for row in rows)
    for row in rows:
        number, start, end = row["doc"], row["start"], row["end"]
        assert gold[number].text[start:end] == row["text"]
        assert row["sentence"].startswith(row["text"], start - row["sentence_start"])
        for side, place in [
            (gold, (start, end, row["given"])),
            (predicted, (row["suggested_start"], row["suggested_end"], row["suggested"])),
        ]:
            own = [(e.start_char, e.end_char, e.label_) for e in side[number].ents]
            assert place[2] is None or place in own


def test_a_row_has_its_sentence_and_the_mentions_that_disagree():
    first = tagged("Vey/B-PER sang . So Vey/B-LOC did . Vey/B-LOC , Vey/? , Ada/B-PER Vey/I-PER")
    gold = [tagged("Vey ran"), first]
    first.user_data["id"] = "song"
    predicted = [
        gold[0],
        tagged("Vey/B-PER sang . So Vey/B-PER did . Vey/B-LOC , Vey , Ada/B-PER Vey/I-PER"),
    ]
    [row] = error_rows(gold, predicted)
    assert (row["doc_id"], row["start"], row["given"], row["suggested"]) == (
        "song",
        14,
        "LOC",
        "PER",
    )
    assert (row["sentence"], row["disagreeing"]) == ("So Vey did .", 2)
    assert [tuple(mention.values()) for mention in row["mentions"]] == [
        ("song", 0, 3, "PER", "Vey sang ."),
        ("1", 0, 3, None, "Vey ran"),
    ]


def test_text_stays_text_in_every_kind_of_file(tmp_path):
    name = '=HYPERLINK("x")<script>'
    gold = tagged(f"{name}/B-<b> \U0001f642 {name}")
    gold.user_data["id"] = "<i>\u2028"
    rows = error_rows([gold], [tagged(f"{name} \U0001f642 {name}")])
    for suffix in ("jsonl", "html", "csv", "xlsx"):
        write_rows(rows, tmp_path / f"rows.{suffix}", "<u>", ["<em>"])
    assert read_rows(tmp_path / "rows.jsonl") == rows
    page = Page(tmp_path / "rows.html")
    assert {name, "<i>\u2028", "<u>", "<em>", "<b>"} <= set(page.texts)
    assert page.tags["script"] == 1 and not page.tags.keys() & {"i", "u", "em"}
    with open(tmp_path / "rows.csv", encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert list(row) == list(rows[0]) and row["text"] == f"'{name}"
    cell = load_workbook(tmp_path / "rows.xlsx").active["D2"]
    assert (cell.value, cell.data_type) == (name, "s")
    with pytest.raises(InputError, match=r"rows.txt. Name a \.jsonl"):
        write_rows(rows, tmp_path / "rows.txt", "")


DRIVER = """<pre id="seen"></pre><script nonce="test">
const seen = [], $ = (selector) => document.querySelector(selector);
const look = () => seen.push([...document.querySelectorAll("#rows tr:not([hidden]) mark")]
  .map((mark) => mark.textContent).join(" ") + " " + $("output").value);
const set = (selector, value) => {
  $(selector).value = value;
  $(selector).dispatchEvent(new Event("input"));
};
$("button[name=text]").click(); look();
$("button[name=text]").click(); look();
set("select[name=kind]", "missed"); look();
$("#confusion [data-given=PER][data-suggested=LOC]").click(); look();
set("input", "VEY"); look();
$("#confusion [data-given=''][data-suggested=ORG]").click(); look();
$("#seen").textContent = JSON.stringify(seen);
</script>"""


@needs_browser
def test_the_page_filters_and_sorts(tmp_path):
    gold = [tagged(text) for text in ("Vey/B-PER", "Ada/B-PER", "Oslo/B-LOC", "Bo")]
    predicted = [tagged(text) for text in ("Vey/B-LOC", "Ada/B-LOC", "Oslo", "Bo/B-ORG")]
    scores = report(gold, predicted) | {"model": "m", "speed": 1, "mode": asdict(Mode())}
    scores["data"]["path"] = "d"
    page = as_page(scores, error_rows(gold, predicted))
    shown = browse(page.replace("script-src", "script-src 'nonce-test'") + DRIVER, tmp_path)
    assert shown == [
        *("Ada Bo Oslo Vey 4", "Vey Oslo Bo Ada 4", "Oslo 1", "Vey Ada 2", "Vey 1", "Bo 1")
    ]


@pytest.mark.parametrize(
    "name, content, line",
    [
        ("a.conll", "-DOCSTART- O\n\nHi O\n\n\nSo O\nAda B-PER\nVey I-PER\nsang O\n", 7),
        ("a.jsonl", '\n\n{"text": "Hi. So Ada Vey sang", "label": [[7, 14, "PER"]]}\n', 3),
        ("a.jsonl", '{"tokens": ["Hi"], "tags": ["O"]}\n{"tokens": ["Ada"], "tags": ["B-PER"]}', 2),
    ],
)
def test_a_row_has_its_file_and_line(tmp_path, name, content, line):
    (tmp_path / name).write_text(content)
    run("convert", tmp_path / name, tmp_path / "a.spacy", "--lang", "en")
    gold = read_gold(tmp_path / "a.spacy")
    [row] = error_rows(gold, predict(spacy.blank("en"), gold))
    assert (row["file"], row["line"]) == (name, line)
