"""The manual's generated parts, links and examples."""

import re
import shutil

import pytest
import spacy

from scripts import reference
from spacy_reliable_ner import CorpusIndex
from spacy_reliable_ner.core.settings import Settings, Switch
from tests.conftest import ROOT, confidences

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("assets/*.md"), *ROOT.glob("docs/**/*.md")]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", reference.PAGES, ids=lambda page: page.name)
def test_the_reference_is_that_of_the_code(page):
    text = page.read_text("utf-8")
    assert "<!-- generated" in text
    assert reference.fill(text) == text, "Run: python -m scripts.reference"


def test_a_setting_without_a_meaning_stops_the_reference():
    class Lamp(Settings):
        lit: Switch
        """Whether it shines."""
        dimmed: Switch

    assert "| `lit` | `true` | Whether it shines. |" in reference.settings_table(
        {"lit": True}, Lamp
    )
    with pytest.raises(SystemExit, match="dimmed"):
        reference.settings_table({"lit": True, "dimmed": False}, Lamp)


def test_the_python_examples_run(trained_path, trained, test_texts, tmp_path, monkeypatch, capsys):
    shutil.copytree(trained_path, tmp_path / "training" / "model-best")
    shutil.copytree(ROOT / "assets", tmp_path / "assets")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(examples("README.md")[0], names)
    assert len(names["doc"].ents) and names["doc"].ents[0].text in capsys.readouterr().out

    for code in examples("docs/reference/python.md"):
        if "build_model" not in code:  # tests/training/test_model.py trains that one.
            exec(code, names)
    f1, p_value = map(float, capsys.readouterr().out.split())
    assert 0.5 < f1 <= 1 and 0 < p_value <= 1
    assert len(CorpusIndex.from_disk("news.index")) == len(names["index"]) > 0
    assert confidences(spacy.load("small"), test_texts[:2]) == confidences(trained, test_texts[:2])


def anchors(page):
    """Those that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def resolves(folder, link):
    name, _, anchor = link.partition("#")
    return (folder / name).exists() and (not anchor or anchor in anchors(folder / name))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    links = re.findall(r"]\((?!https?:)([^)]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    links = [page.name + link if link.startswith("#") else link for link in links]
    assert [link for link in links if not resolves(page.parent, link)] == []


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    pages = [page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if f"]({page})" not in readme] == []


def test_the_code_names_only_pages_that_exist():
    folders = "spacy_reliable_ner", "scripts", "benchmarks", "tests"
    files = [ROOT / "project.yml", *(f for name in folders for f in (ROOT / name).rglob("*.py"))]
    named = {n for f in files for n in re.findall(r"docs/[\w/-]+\.md[#\w-]*", f.read_text("utf-8"))}
    assert named and [name for name in named if not resolves(ROOT, name)] == []
