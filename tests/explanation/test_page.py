"""The page in a real browser, on data written by hand so that every number is known."""

import re

import pytest

from spacy_reliable_ner.explanation import Explanation
from tests.browser import browse, needs_browser

pytestmark = needs_browser

MARKUP = "</script><img/src=x/onerror=\"document.title='changed'\"><!--<script>&amp;{{7*7}}"

# Runs after the page's own script, acts as a user, and sends what it sees to the outer window.
DRIVER = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const press = (key) =>
  document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const pick = (index) => {
  all("select")[0].selectedIndex = index;
  all("select")[0].dispatchEvent(new Event("change"));
};
const seen = { errors: [] };
window.addEventListener("error", (event) => seen.errors.push(event.message));
const look = (step) => {
  const text = all("#text")[0].cloneNode(true);
  text.querySelectorAll(".tag, .inner").forEach((tag) => tag.remove());
  seen[step] = {
    text: text.textContent,
    header: texts("header > span, option"),
    pressed: texts("[aria-pressed=true]"),
    tabbable: all(".entity").filter((node) => node.tabIndex === 0).map((node) => node.textContent),
    focused: texts(".entity").filter((_, i) => all(".entity")[i] === document.activeElement),
    chosen: texts("#chosen > *"),
    evidence: texts("#evidence :is(p, .effect, .sentence, .source)"),
    marks: texts("#evidence mark"),
    map: all("#heat-map tr").map((row) => [...row.cells].map((cell) => cell.textContent)),
    shades: all("#heat-map tbody:nth-of-type(2) td").map((c) => c.style.backgroundColor),
    foreign: all("img, link, [src], [href]").length,
    title: document.title,
  };
};
look("opened");
STEPS
window.parent.postMessage(seen, "*");
</script>"""
COLLECTOR = """<pre id="seen"></pre><script>
const reports = [];
window.addEventListener("message", (event) => {
  reports.push(event.data);
  document.getElementById("seen").textContent = JSON.stringify(reports);
});
</script>"""
STEPS = """
all(".entity")[1].click(); look("clicked");
press("ArrowLeft"); look("left");
press("End"); press("ArrowRight"); look("end");
all("#previous")[0].click(); look("previous");
pick(1); look("markup");
pick(2); press("ArrowRight"); all("#next")[0].click(); look("empty");
pick(3); look("long"); all("#next")[0].click(); look("long_next");
pick(4); look("outer"); press("ArrowRight"); look("twin"); press("ArrowRight"); look("inner");
"""


def document(identifier, text, entities=()):
    tokens = [
        {
            "i": i,
            "text": word[0],
            "start": word.start(),
            "sentence": text[: word.start()].count(" ."),
            "vector_count": 12_000 * i,
            "train_count": i,
            "gates": {"word": i % 11 / 10, "corpus": 0.25 if word[0] == "Vey" else None},
        }
        for i, word in enumerate(re.finditer(r"\S+", text))
    ]
    return {"id": identifier, "text": text, "tokens": tokens, "entities": list(entities)}


def entity(start, text, label, confidence, rows=()):
    keys = ("text", "start", "end", "level", "doc_id", "weight", "token_start")
    return {
        "start": start,
        "end": start + len(text),
        "text": text,
        "label": label,
        "confidence": confidence,
        "confidence_without": {"document": 0.5, "corpus": 0.25} if rows else None,
        "supporting_sentences": [dict(zip(keys, row, strict=True)) for row in rows],
        "effects": [(0.6 - row[5]) / 10 for row in rows],
    }


def explanation_data(*documents):
    return {"pipeline": MARKUP, "component": MARKUP, "note": MARKUP, "documents": list(documents)}


TEXT = "🙂 Oslo won .\n\nAda Vey ran . Bo did ."
STORY = document(
    "story",
    TEXT,
    [
        entity(2, "Oslo", "LOC", 0.99999),
        entity(
            14,
            "Ada Vey",
            "PER",
            0.875,
            [
                ("🙂🙂 Vey sang.", 3, 6, "corpus", "song", 0.3, 18),
                ("Dr Vey left.", 3, 6, "corpus", "visit", 0.7, 18),
                ("Ada is here.", 0, 3, "document", "story", 1.0, 14),
                ("Ada Vey sat.", 4, 7, "document", "story", 0.5, 18),
                ("Ada Vey sat.", 0, 3, "document", "story", 0.5, 14),
            ],
        ),
        entity(28, "Bo", "__proto__", None),
    ],
)
MARKED_UP = document(
    MARKUP,
    f"{MARKUP} {MARKUP}",
    [entity(0, MARKUP, MARKUP, 0.5, [(MARKUP * 2, 0, len(MARKUP), "corpus", MARKUP, 1.0, 0)])],
)
LONG = document(None, "a " * 100, [entity(158, "a a", "LOC", 0.5)])
NESTED = document(
    None,
    f"At Bank of {MARKUP} Road today",
    [
        entity(3, f"Bank of {MARKUP}", "ORG", 0.9),
        entity(3, f"Bank of {MARKUP}", "FAC", 0.6),
        entity(11, MARKUP, "LOC", 0.8),
        entity(11, f"{MARKUP} Road", "WAY", 0.7),
    ],
)
NESTED["tokens"][3]["term"] = {"text": MARKUP, "label": "LOC"}


def driven(data, steps):
    class Driven(Explanation):
        @property
        def html(self):
            return super().html + COLLECTOR + DRIVER.replace("STEPS", steps)

    return Driven(data)


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    data = explanation_data(STORY, MARKED_UP, document(None, " "), LONG, NESTED)
    (seen,) = browse(driven(data, STEPS).html, tmp_path_factory.mktemp("page"))
    assert seen["errors"] == []
    return seen


def test_the_page_opens_on_the_first_entity(seen):
    page = seen["opened"]
    assert page["text"] == TEXT
    assert page["chosen"] == ["Oslo", "LOC", "Confidence 99.9%"]
    assert page["evidence"] == ["The model attended to no other mention of these words."]


def test_choosing_an_entity_shows_its_sentences_once_each_by_their_effect(seen):
    page = seen["clicked"]
    assert page["pressed"] == page["tabbable"] == ["Ada VeyPER 87%"]
    assert page["chosen"] == ["Ada Vey", "PER", "Confidence 87.5%"]
    assert page["evidence"] == [
        "Without document evidence 50.0%Without corpus evidence 25.0%",
        *("+3.0", "🙂🙂 Vey sang.", "song", "+1.0", "Ada Vey sat.", "this document"),
        *("−1.0", "Dr Vey left.", "visit", "−4.0", "Ada is here.", "this document"),
    ]
    assert page["marks"] == ["Vey", "Ada", "Vey", "Vey", "Ada"]


def test_the_heat_map_shows_the_chosen_sentence(seen):
    assert seen["clicked"]["map"] == [
        ["", "Ada", "Vey", "ran", "."],
        ["Count in vectors' corpus", "48K", "60K", "72K", "84K"],
        ["Count in training data", "4", "5", "6", "7"],
        ["Word vector", "0.40", "0.50", "0.60", "0.70"],
        ["Corpus evidence", "–", "0.25", "–", "–"],
    ]
    reds = [int(re.search(r"\d+", shade)[0]) for shade in seen["clicked"]["shades"]]
    assert reds[0] > reds[1] > reds[2] > reds[3]
    assert seen["previous"]["map"] == seen["clicked"]["map"]


def test_keys_move_the_choice_and_the_focus(seen):
    assert seen["left"]["pressed"] == seen["left"]["focused"] == ["OsloLOC 99%"]
    assert seen["end"]["pressed"] == seen["end"]["focused"] == ["Bo__proto__"]
    assert seen["end"]["chosen"] == ["Bo", "__proto__", "Set by another component"]


def test_markup_stays_text(seen):
    page = seen["markup"]
    assert (page["foreign"], page["title"]) == (0, "Entities explained")
    assert page["header"][:4] == [f"{MARKUP} · {MARKUP}", MARKUP, "1. story", f"2. {MARKUP}"]
    assert page["text"] == f"{MARKUP} {MARKUP}"
    assert page["chosen"][:2] == page["map"][0][1:] == [MARKUP, MARKUP]
    assert page["evidence"][1:] == ["−4.0", MARKUP * 2, MARKUP]


def test_an_empty_document_shows_nothing_of_the_last_one(seen):
    page = seen["empty"]
    assert page["chosen"] == ["This document has no entities."]
    assert page["evidence"] == page["map"] == []


def test_a_long_sentence_is_shown_in_parts_that_keep_entities_whole(seen):
    assert seen["long"]["text"] == LONG["text"]
    assert [len(seen[step]["map"][0]) - 1 for step in ("long", "long_next")] == [81, 19]


def test_overlapping_spans_each_have_a_button_and_the_text_stays_whole(seen):
    assert seen["outer"]["text"] == NESTED["text"]
    assert [seen[step]["pressed"] for step in ("outer", "twin", "inner")] == [
        [f"Bank of {MARKUP}ORG 90%"],
        ["FAC 60%"],
        [f"{MARKUP}LOC 80%"],
    ]


def test_a_term_is_shown_with_its_entity_and_in_the_heat_map(seen):
    page = seen["inner"]
    assert page["evidence"][0] == f"The term list has {MARKUP} as LOC" and page["foreign"] == 0
    assert page["map"][-1] == ["Term list", "–", "–", "–", "LOC", "–", "–"]


def test_the_address_chooses_the_entity(tmp_path):
    html = driven(explanation_data(LONG, STORY), "").html
    (seen,) = browse(html, tmp_path, "#document=2&entity=2")
    assert seen["opened"]["chosen"][0] == "Ada Vey"


def test_several_explanations_work_in_one_notebook(tmp_path):
    steps = 'press("End"); look("end");'
    frames = [driven(explanation_data(doc), steps)._repr_html_() for doc in (STORY, MARKED_UP)]
    reports = browse('<meta charset="utf-8">' + COLLECTOR + "".join(frames), tmp_path)
    assert sorted(report["end"]["chosen"][0] for report in reports) == [MARKUP, "Bo"]
    assert [report["errors"] for report in reports] == [[], []]
