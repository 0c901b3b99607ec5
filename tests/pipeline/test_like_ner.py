"""What `ner` and `reliable_ner` must both do, run against each."""

import pickle
import random

import pytest
import spacy
from spacy import displacy
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import fix_random_seed

from tests.conftest import TINY_MODEL

DATA = [
    ("Ilsa Drummock flew to Pellmouth.", [(0, 13, "PER"), (22, 31, "LOC")]),
    (
        "We like Harnwick and Tolvey Marine. Harnwick agrees.",
        [(8, 16, "LOC"), (21, 34, "ORG"), (36, 44, "LOC")],
    ),
    ("Nothing happened today.", []),
]
TEXT = DATA[0][0]
CONFIGS = {"ner": {}, "reliable_ner": {"model": TINY_MODEL}}


def entities(doc):
    return [(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents]


def examples_for(nlp, data=DATA):
    return [Example.from_dict(nlp.make_doc(text), {"entities": ents}) for text, ents in data]


def blank(factory):
    nlp = spacy.blank("en")
    nlp.add_pipe(factory, name="tagger", config=CONFIGS[factory])
    return nlp


def overfit(nlp, examples, optimizer=None, steps=60, seed=0):
    fix_random_seed(seed)
    optimizer = optimizer or nlp.initialize(lambda: examples)
    if nlp.get_pipe_meta("tagger").factory == "reliable_ner":
        optimizer.learn_rate = 0.02
    return [nlp.update(examples, sgd=optimizer)["tagger"] for _ in range(steps)]


@pytest.fixture(scope="module", params=list(CONFIGS))
def factory(request):
    return request.param


@pytest.fixture(scope="module")
def saved(factory):
    nlp = blank(factory)
    losses = overfit(nlp, examples_for(nlp))
    assert min(losses[-3:]) < losses[0] / 10
    return nlp.to_bytes()


@pytest.fixture
def nlp(factory, saved):
    return blank(factory).from_bytes(saved)


def assert_knows_the_data(nlp):
    assert [entities(doc) for doc in nlp.pipe(text for text, _ in DATA)] == [e for _, e in DATA]


def test_overfit_save_and_reload(nlp, tmp_path):
    assert_knows_the_data(nlp)
    nlp.to_disk(tmp_path)
    assert_knows_the_data(spacy.load(tmp_path))
    assert_knows_the_data(pickle.loads(pickle.dumps(nlp)))
    assert nlp.get_pipe("tagger").labels == ("LOC", "ORG", "PER")


@pytest.mark.parametrize("seed", range(1, 9))
def test_three_sentences_are_learnt_from_any_seed(seed):
    overfit(nlp := blank("reliable_ner"), examples_for(nlp), seed=seed)
    assert_knows_the_data(nlp)


def test_scores_and_metadata(nlp):
    scores = nlp.evaluate(examples_for(nlp))
    assert scores["ents_f"] == scores["ents_per_type"]["ORG"]["f"] == 1
    meta = nlp.get_pipe_meta("tagger")
    assert meta.assigns == ["doc.ents", "token.ent_iob", "token.ent_type"]
    assert nlp.config["training"]["score_weights"]["ents_f"] == 1


def test_every_token_is_annotated(nlp):
    assert [token.ent_iob_ for token in nlp(TEXT)] == list("BIOOBO")
    assert "Ilsa Drummock" in displacy.render(nlp(TEXT), style="ent")


@pytest.mark.parametrize("label", ["ORG", "NEVER_SEEN"])
def test_a_ruler_entity_keeps_its_label_and_id(nlp, label):
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": label, "pattern": "Pellmouth", "id": "pell"}])
    assert [(e.text, e.label_, e.id_) for e in nlp(TEXT).ents] == [
        ("Ilsa Drummock", "PER", ""),
        ("Pellmouth", label, "pell"),
    ]


def test_a_preset_entity_keeps_its_kb_id_and_constrains_its_neighbours(nlp):
    doc = nlp.make_doc(TEXT)
    doc.set_ents([Span(doc, 1, 3, "LOC", kb_id="Q1")], default="missing")
    found = [(e.start, e.end, e.label_, e.kb_id_) for e in nlp(doc).ents]
    assert (1, 3, "LOC", "Q1") in found and (4, 5, "LOC", "") in found


def test_blocked_tokens_stay_blocked_and_preset_o_does_not_bind(nlp):
    doc = nlp.make_doc(TEXT)
    doc.set_ents([], blocked=[doc[4:5]], default="outside")
    doc = nlp(doc)
    assert entities(doc) == [(0, 13, "PER")]
    assert (doc[4].ent_iob_, doc[4].ent_type_) == ("B", "")


def test_no_entity_crosses_a_sentence(nlp):
    doc = nlp.make_doc(TEXT)
    for token in doc:
        token.is_sent_start = token.i < 2
    assert all(not (ent.start < 1 < ent.end) for ent in nlp(doc).ents)


def test_no_entity_starts_on_whitespace(nlp):
    rng = random.Random(0)
    words = ["Ilsa", "Drummock", "Pellmouth", "to", "\n", " "]
    docs = nlp.pipe(Doc(nlp.vocab, rng.choices(words, k=8)) for _ in range(30))
    found = [ent for doc in docs for ent in doc.ents]
    assert found and not any(ent[0].is_space for ent in found)


def test_empty_docs(nlp):
    assert [entities(doc) for doc in nlp.pipe(["", " ", TEXT, ""])] == [[], [], DATA[0][1], []]
    assert [len(doc) for doc in nlp.pipe(["", ""])] == [0, 0]
    assert list(nlp.pipe([])) == []


def test_memory_zone(nlp):
    nlp(TEXT)
    size = len(nlp.vocab.strings)
    for word in ("Zyxwv", "Qwertz"):
        with nlp.memory_zone():
            assert entities(nlp(f"{TEXT} {word} came."))[0] == (0, 13, "PER")
    assert len(nlp.vocab.strings) == size
    assert_knows_the_data(nlp)


def test_sourcing(nlp):
    other = spacy.blank("en")
    other.add_pipe("tagger", name="renamed", source=nlp)
    assert_knows_the_data(other)


def test_uninitialised(factory):
    with pytest.raises(ValueError, match="initialize"):
        blank(factory)(TEXT)


def test_add_label(nlp):
    tagger = nlp.get_pipe("tagger")
    assert (tagger.add_label("SHIP"), tagger.add_label("SHIP"), tagger.add_label("PER")) == (
        1,
        0,
        0,
    )
    assert "SHIP" in tagger.labels
    assert_knows_the_data(nlp)


def test_resuming_learns_a_label_from_the_data(nlp):
    new = ("They sank the Marigold.", [(14, 22, "SHIP")])
    overfit(nlp, examples_for(nlp, [*DATA, new]), nlp.resume_training())
    assert entities(nlp(new[0])) == new[1]
    assert_knows_the_data(nlp)


def test_labels_given_to_initialize(nlp, factory):
    other = blank(factory)
    labels = nlp.get_pipe("tagger").label_data
    other.get_pipe("tagger").initialize(lambda: examples_for(other, DATA[2:]), labels=labels)
    assert other.get_pipe("tagger").labels == ("LOC", "ORG", "PER")


def test_missing_labels_are_not_taught_as_o(nlp):
    unlabelled = [Example(nlp.make_doc(text), nlp.make_doc(text)) for text, _ in DATA]
    assert overfit(nlp, unlabelled, nlp.resume_training(), steps=3) == pytest.approx(
        [0] * 3, abs=1e-4
    )
    assert_knows_the_data(nlp)
