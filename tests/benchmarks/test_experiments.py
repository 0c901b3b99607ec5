"""The experiments' arithmetic, and that the docs show their results."""

import pytest

from benchmarks import cells, common, nested, tables
from benchmarks.grid import RUNS
from tests.conftest import ROOT

PAGES = "benchmarks confidence distill few-labels papers saving training"


@pytest.mark.parametrize("page", ["README", *(f"docs/{name}" for name in PAGES.split())])
def test_the_tables_are_those_of_the_results(page):
    text = (ROOT / f"{page}.md").read_text("utf-8")
    assert "<!-- table" in text and tables.fill(text) == text


def test_cells_cover_every_seed(tmp_path, monkeypatch):
    monkeypatch.setattr(common, "RESULTS", tmp_path)

    def save(name, found):
        row = {"ents_f": 2 * found / (4 + found), "document_counts": [[found, 0, 4 - found]] * 4}
        common.save_result(name, {"scores": {"nl": {"gold": row}}})

    for seed, found in enumerate([4, 1]):
        save(RUNS["zhang-nl-both"].with_seed(seed).name, found)
    save("peer.seed2", 1)  # Seeds need not be run in order.
    assert list(cells.by_seed("peer")) == [2]
    ours, peer = cells.scores("zhang-nl-both"), cells.scores("peer")
    assert [cells.mean_and_range(rows) for rows in (ours, peer, [])] == [
        "70.0 (40.0–100.0)",
        "40.0",
        "–",
    ]
    # Of the 16 ways to swap four like documents, two are as extreme as the result.
    assert float(cells.p_value(ours, peer)) == pytest.approx(2 / 16, abs=0.02)


def test_an_inner_name_counts_only_inside_another():
    found = {(0, 0, 3, "ORG"), (0, 2, 3, "LOC"), (0, 5, 6, "LOC"), (1, 2, 3, "LOC")}
    assert nested.inside_another(found) == {(0, 2, 3, "LOC")}
