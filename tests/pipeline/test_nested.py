"""Span groups: nested names, and a flat tagger that leaves `doc.ents` alone."""

import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_reliable_ner.core.pipeline.presets import make_config
from tests.conftest import fit, sample_examples, tiny_pipeline

TEXT = "She left the University of Pellmouth for Tolvey Marine. Pellmouth was wet. So was Harnwick."
# Inner, nested in its own label, and with two labels.
SPANS = [
    (3, 6, "ORG"),
    (5, 6, "LOC"),
    (7, 9, "ORG"),
    (7, 8, "ORG"),
    (10, 11, "LOC"),
    (16, 17, "LOC"),
    (16, 17, "ORG"),
]
OUTER = [(3, 6, "ORG"), (7, 9, "ORG"), (10, 11, "LOC"), (16, 17, "LOC")]


def extents(spans):
    return [(span.start, span.end, span.label_) for span in spans]


def example_for(nlp):
    reference = nlp.make_doc(TEXT)
    reference.spans["sc"] = [Span(reference, *span) for span in SPANS]
    return Example(nlp.make_doc(TEXT), reference)


@pytest.fixture(scope="module")
def nested_path(tmp_path_factory):
    nlp = tiny_pipeline(spans_key="sc")
    fit(nlp, [example_for(nlp)], 90).to_disk(path := tmp_path_factory.mktemp("nested"))
    return path


@pytest.fixture
def nested(nested_path):
    return spacy.load(nested_path)


def test_it_learns_and_writes_the_group_and_the_outermost_spans(nested):
    doc = Doc(nested.vocab).from_bytes(nested(TEXT).to_bytes())
    assert extents(doc.spans["sc"]) == SPANS and extents(doc.ents) == OUTER
    scores = [span._.ner_confidence for span in doc.spans["sc"]]
    assert scores == list(doc.spans["sc"].attrs["scores"]) and scores[-1] != scores[-2]
    inner = doc.spans["sc"][1]._.supporting_sentences
    assert [row["text"] for row in inner] == ["Pellmouth was wet."]
    assert len(doc._.supporting_sentences) == 2
    scores = nested.evaluate([example_for(nested)])
    assert scores["spans_sc_f"] == scores["final_f"] == 1
    assert [len(doc.spans["sc"]) for doc in nested.pipe(["", " "])] == [0, 0]


def test_threshold(nested):
    spans = list((doc := nested(TEXT)).spans["sc"])
    nested.get_pipe("reliable_ner").threshold = cut = sorted(doc.spans["sc"].attrs["scores"])[2]
    assert extents(nested.get_pipe("reliable_ner").entities(nested(TEXT))) == extents(
        s for s in spans if s._.ner_confidence >= cut
    )


def test_a_preset_entity_stays_and_the_group_is_whole(nested):
    doc = nested.make_doc(TEXT)
    doc.set_ents([Span(doc, 2, 4, "OTHER")], default="missing")
    assert extents(nested(doc).spans["sc"]) == SPANS
    assert extents(doc.ents) == [(2, 4, "OTHER"), (5, 6, "LOC"), *OUTER[1:]]


@pytest.mark.parametrize("kind", ["missing", "annotated_labels"])
def test_what_is_not_annotated_is_not_taught_as_absent(nested, kind):
    def loss(declared):
        reference = (example := example_for(nested)).reference
        reference.spans["sc"] = [span for span in reference.spans["sc"] if span.label_ == "ORG"]
        if declared and kind == "missing":
            reference.set_ents([], missing=[reference[n : n + 1] for n in (5, 10, 16)])
        only = declared and kind == "annotated_labels"
        reference.user_data["annotated_labels"] = (
            ["ORG"] if only else nested.pipe_labels["reliable_ner"]
        )
        spacy.util.fix_random_seed(0)
        return nested.update([example] * 4, sgd=False)["reliable_ner"]

    assert loss(declared=True) < 0.6 * loss(declared=False)


def test_a_flat_tagger_writes_a_group_and_leaves_the_entities_alone(trained, test_texts):
    expected = trained(test_texts[0])
    trained.get_pipe("reliable_ner").spans_key = "names"
    doc = trained.make_doc(test_texts[0])
    doc.set_ents(
        [Span(doc, expected.ents[0].start, expected.ents[0].end + 1, "DATE")], default="missing"
    )
    before = doc.to_array(["ENT_IOB", "ENT_TYPE"])
    assert (trained(doc).to_array(["ENT_IOB", "ENT_TYPE"]) == before).all()
    assert [(*extents([s]), s._.ner_confidence) for s in doc.spans["names"]] == [
        (*extents([e]), e._.ner_confidence) for e in expected.ents
    ]
    assert trained.evaluate(sample_examples(trained, "dev"))["spans_names_f"] > 0.6


def test_init_config_nested():
    config = make_config("en", nested=True)
    assert config["components"]["reliable_ner"]["spans_key"] == "sc"
    assert "spans_sc_p" in config["training"]["score_weights"]
