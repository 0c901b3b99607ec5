"""The experiments' arithmetic, and that the docs show their results."""

import re

import pytest

from benchmarks import cells, common, nested, tables
from benchmarks.grid import RUNS


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.name)
def test_the_tables_are_those_of_the_results(page):
    text = page.read_text("utf-8")
    assert tables.fill(text) == text, "Run: python -m benchmarks.tables"


def test_a_run_without_a_result_shows_no_figure(tmp_path, monkeypatch):
    monkeypatch.setattr(common, "RESULTS", tmp_path)
    for name in tables.TABLES.keys() - {"zhang", "lin_models", "lin_gates"}:
        assert not re.search(r"\d", tables.markdown(name).partition("\n")[2]), name
    common.save_result("nested-flat", {"test": {"all": 0.5, "outer": 0.625, "inner_recall": 0}})
    assert tables.markdown("nested").splitlines()[2:] == ["| `default` | 50.0 | 62.5 | 0.0 |"]


def test_the_ablation_compares_like_seeds(tmp_path, monkeypatch):
    monkeypatch.setattr(common, "RESULTS", tmp_path)
    whole = [{"gold": 60, "raw": 50, "collection": 61}, {"gold": 70, "raw": 70, "collection": 73}]
    common.save_result("ablation-nl-500", {"nothing": whole, "gates": [{"gold": 58, "raw": 51}]})
    assert list(tables.ablation())[1:] == [
        ("gates", "–", "−2.0", "+1.0", "–", "–"),
        ("votes", "–", "−2.0", "–", "–", "–"),
    ]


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
