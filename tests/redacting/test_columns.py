"""Tables and JSON are read by their columns."""

import json
import re
from datetime import date
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow
import pytest
import spacy
from pyarrow import parquet

from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.redacting import redact, redact_texts
from tests.bulk.support import make_docx
from tests.release.support import run


def redacted(nlp, text, suffix=".csv", **options):
    Path(f"a{suffix}").write_text(text, "utf-8")
    redact(nlp, f"a{suffix}", f"b{suffix}", **options)
    return Path(f"b{suffix}").read_text("utf-8-sig")


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("a;b\nOslo;1,5\n", "a;b\n[LOC-1];1,5\n"),
        ("a|Oslo", "a|[LOC-1]\n"),
        ("first_name,LastName\nThandiwe,Mokoena\n", "first_name,LastName\n[PER-1],[PER-2]\n"),
        ("DOB,Zip,file name\n1990-01-02,1012,a\n", "DOB,Zip,file name\n[BIRTH-1],[POSTCODE-1],a\n"),
        ("List, 2024\n\nid;name;x\n1;Ngozi;y\n", "List, 2024\n\nid;name;x\n1;[PER-1];y\n"),
        ("List\n\nname\nNgozi\n", "List\n\nname\n[PER-1]\n"),
        ("555 0147 1,http://hr/x\n2,b\n", "[NUMBER-1],[URL-1]\n2,b\n"),
        ('a,b\n"-1,234.50",- item\n', 'a,b\n"-1,234.50",- item\n'),
        ("Name,Ngozi\nJob,cook\nDOB,4 May\n", "Name,[PER-1]\nJob,cook\nDOB,[BIRTH-1]\n"),
        ("name,Ngozi\nNino,a\nLi,b\nBo,c\n", "name,[PER-1]\n[PER-2],a\n[PER-3],b\n[PER-4],c\n"),
        ("x\nOslo\nNgozi\nOslo\n", "x\n[LOC-1]\n[LOC-2]\n[LOC-1]\n"),
        ("x\nin Oslo\nto Oslo\nhome\n", "x\nin [LOC-1]\nto [LOC-1]\nhome\n"),
        (
            "name,x\nYoung,\n,young\n,young\n,Young\n",
            "name,x\n[PER-1],\n,young\n,young\n,[PER-1]\n",
        ),
    ],
)
def test_a_table_keeps_its_layout_and_hides_its_columns(ruler, table, expected):
    assert redacted(ruler, table) == expected


def as_html(rows):
    cells = ("".join(f"<td> <b>{cell}</b>\n</td>" for cell in row) for row in rows)
    inner = "\n".join(f"<tr>{row}</tr>" for row in cells)
    return f"<table><tr><td>Contact</td></tr><tr><td>Hi<table>{inner}</table>Bye</td></tr></table>"


def as_markdown(rows):
    first, *rest = (f"| {' | '.join(row)} |\r\n" for row in rows)
    return f"Hi\r\n{first}{'|---' * len(rows[0])}|\r\n{''.join(rest)}Bye"


def as_tabs(rows):
    return "\n\n".join(["Hi", "\n".join(map("\t".join, rows)), "Bye"])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            [["Given name", "x", "Surname"], ["", "a", "Mokoena"], ["Ngozi", "b", "Li"]],
            [
                ["Given name", "x", "Surname"],
                ["", "a", "[PER-1]"],
                ["[PER-2]", "b", "[PER-3]"],
            ],
        ),
        (
            [["Name:", "Ngozi"], ["Job:", "cook"], ["Street:", "1 Elm"]],
            [["Name:", "[PER-1]"], ["Job:", "cook"], ["Street:", "[ADDRESS-1]"]],
        ),
        ([["", "call my phone"], ["", "or not"]],) * 2,
    ],
)
def test_a_table_within_a_page_is_read_by_its_columns(ruler, rows, expected):
    for suffix, write in [(".html", as_html), (".md", as_markdown), (".txt", as_tabs)]:
        assert redacted(ruler, write(rows), suffix) == write(expected).replace("\r", "")
    assert redact_texts(ruler, [as_tabs(rows)]) == [as_tabs(expected)]
    mail = redacted(ruler, f"From: a@x.example\nSubject: a\n\n{as_tabs(rows)}", ".eml")
    assert as_tabs(expected) in mail
    Path("a.docx").write_bytes(make_docx("Hi", rows, "Bye"))
    redact(ruler, "a.docx", "c.txt")
    assert Path("c.txt").read_text() == as_tabs(expected)


# Upper case marks what must be hidden. All else must stay as it is.
@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".csv", "First name,THANDIWE\nLast name,MOKOENA\nCompany,Acme\nMessage,Please call\n"),
        (".csv", "Field,Value\nSurname,MOKOENA\nTeam,Ops\nGrade,b\nShoe,c\n"),
        (".csv", "Surname,x,y\nMOKOENA,a,b\n,user,type\nDLAMINI,NGOZI,\n"),
        (".txt", "1.\tChange of address\n2.\tBudget\n"),
        (".csv", "Surname,Dept\nMOKOENA,Sales\n\nDept,Surname\nLegal,DLAMINI\n"),
        (".csv", "Name,,Room\nFirst,Last,\nTHANDIWE,MOKOENA,1\n"),
        (".csv", "channel,visits\nEmail,120\nWebsite,340\n"),
        (".txt", "Your name\tMOKOENA\nYour message\tCall me"),
        (".txt", "Name\tMOKOENA"),
        (".txt", "Name:\tMOKOENA\tD.O.B.:\tMAY\nShoe:\tb\tPostcode:\tLEEDS\n"),
        (".txt", "Ticket\tSurname\tQty\n10233\tMOKOENA\t340\n10234\tDLAMINI\t560\n"),
        (".txt", "Dept\t\tSurname\nEngineering\tMOKOENA\n"),
        (".txt", "> Surname\tDept\n> MOKOENA\tSales\n"),
        (".txt", "Surname\tDept\n\nMOKOENA\tSales\n\nDLAMINI\tLegal\n"),
        (".txt", "+--+--+\n| Surname | x |\n+--+--+\n| MOKOENA | y |\n+--+--+\n"),
        (".txt", "See | below\nSurname | Dept\nMOKOENA | Sales\n"),
        (
            ".md",
            "| x | Surname |\n|-|-|\n| a \\| b | MOKOENA |\nc | DLAMINI\n\n| a | b |\n| c | d |",
        ),
        (".md", "| Small | Large |\n| --- | --- |\n| 1200 | 3400 |\n"),
        (".md", "**Surname**: MOKOENA\n1. Name (required): THANDIWE, Born: MAY\nStreet:\nELM\n"),
        (".jsonl", '{"fields": [{"name": "surname", "value": "MOKOENA"}]}\n'),
        (".html", "<dl><dt>Surname</dt><dd>MOKOENA</dd><dt>Job</dt><dd><del>cook</del></dd></dl>"),
        (".html", "<table><tr><td>Surname<tr><td>MOKOENA</table>"),
        (".html", "<table><tr><td>x<td>Name<tr><td>y<td><table><tr><td>MOKOENA</table></table>"),
        (
            ".html",
            '<table><tr><th colspan="2">Work<th>Surname<th>Room<tr><td rowspan="2">Sales<td>Desk'
            "<td>MOKOENA<td>12<tr><td>Shop<td>DLAMINI<td>14</table>",
        ),
    ],
)
def test_a_value_is_hidden_by_the_name_above_or_beside_it(ruler, suffix, text):
    result = re.sub(r"\[[A-Z]+-\d+]", "#", redacted(ruler, text, suffix))
    assert result == re.sub(r"[A-Z]{3,}", "#", text)


def test_tabs_with_no_header_may_part_one_number(ruler):
    assert not re.search(r"\d\d", *redact_texts(ruler, ["212\t555\t0147\n212\t555\t0148"]))


def test_a_cell_that_is_no_name_does_not_spread(ruler):
    table = "Name\tx\nTotal\t1\nHow we Plan to grow in this year\t2\nFirst name\t3"
    assert redact_texts(ruler, [table, text := "Total Plan, First name"])[1] == text


def test_a_column_within_a_page_can_be_corrected(ruler):
    page, options = as_html([["Name", "Job"], ["Ngozi", "cook"]]), {"keep_columns": ["name"]}
    result = redacted(ruler, page, ".html", hide_columns=["job"], **options)
    assert result == page.replace("cook", "[FIELD-1]")


def test_a_table_whose_header_cannot_be_read_is_left_out(ruler):
    Path("a.csv").write_text("Prénom,x\nNgozi,1\n", "cp1252")
    [report] = redact(ruler, "a.csv", "b.csv").bad_records
    assert "--encoding" in report and not Path("b.csv").exists()
    redact(ruler, "a.csv", "b.csv", encoding="cp1252")
    assert "Ngozi" not in Path("b.csv").read_text("utf-8")


def test_ids_times_and_amounts_stay_whatever_the_model_says():
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DATE", "pattern": [{"LIKE_NUM": True}]}])
    row = {"ticket": 10233, "customer": "17", "createdAt": 1748503543, "total": 12500000}
    row["due"] = "-1,234.50"
    result = redacted(nlp, json.dumps(row | {"x": 98765432101234567, "y": "see 10233"}), ".jsonl")
    assert json.loads(result) == row | {"x": "[NUMBER-1]", "y": "see [DATE-1]"}


def test_fields_are_read_at_any_depth_and_in_a_string(ruler):
    value = {"address": {"line1": "1 Elm"}, "raw": '{"surname": "Ngozi"}', "555-0147-1": [0.5]}
    result = redacted(ruler, json.dumps([value], indent=2), ".json")
    new = {
        "address": {"line1": "[ADDRESS-1]"},
        "raw": '{"surname": "[PER-1]"}',
        "[NUMBER-1]": [0.5],
    }
    assert result == json.dumps([new], indent=2) + "\n"


def test_columns_are_reported_and_can_be_corrected(ruler_path):
    Path("a.csv").write_text("Job Title,name,phone\ncook,Oslo,12\n")
    options = ["--hide-column", "job_title", "--keep-column", "NAME"]
    assert (
        "a.csv: Job Title, phone." in run("redact", ruler_path, "a.csv", "b.csv", *options).stderr
    )
    assert Path("b.csv").read_text("utf-8-sig").endswith("\n[FIELD-1],Oslo,[PHONE-1]\n")
    with pytest.raises(InputError, match='no column or field "jobs"'):
        run("redact", ruler_path, "a.csv", "c.csv", "--hide-column", "jobs")


def test_untouched_cells_keep_their_type(ruler):
    kept = {"day": date(2020, 1, 2), "sum": Decimal("-1234.50"), "n": 7, "tags": [{"k": 1.5}]}
    row = kept | {"note": "Zoë Brandt".encode(), "blob": b"\xffBrandt", "born": date(1990, 1, 2)}
    table = pyarrow.Table.from_pylist([row])
    parquet.write_table(table := table.set_column(2, "n", table["n"].cast("int8")), "a.parquet")
    redact(ruler, "a.parquet", "b.parquet")
    new = parquet.read_table("b.parquet")
    assert new.schema.types[:6] == table.schema.types[:6]
    assert new.to_pylist() == [
        kept | {"note": b"[PER-1]", "blob": b"[DATA-1]", "born": "[BIRTH-1]"}
    ]
    redact(ruler, "a.parquet", "b.xlsx")
    redact(ruler, "b.xlsx", "c.xlsx")
    day, amount = (cell.value for cell in openpyxl.load_workbook("c.xlsx").active[2][:2])
    assert (day.date(), amount) == (kept["day"], -1234.5)
