import pytest
import spacy

from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.teaching.guesses import best_spans
from spacy_reliable_ner.teaching.huggingface import HubModel, HubTeacher

NLP = spacy.blank("en")


def answers(teacher, *texts):
    return [[(span.text, span.label_) for span in best_spans(doc)] for doc in teacher.label(texts)]


@pytest.mark.parametrize(
    "first, last, single",
    [("B-", "I-", "B-"), ("I-", "I-", "I-"), ("", "", ""), ("B-", "E-", "S-"), ("B_", "L_", "U_")],
)
def test_a_tagger_is_read_in_any_scheme(tagger, first, last, single):
    tags = {"Ada": f"{first}PER", "Quill": f"{last}PER", "Ghent": f"{single}LOC"}
    teacher = HubTeacher(HubModel(tagger(tags)), NLP.make_doc)
    assert answers(teacher, "Ghent met Ada \n Quill Ghent [SEP] \u200b", "", " ", "Ghent") == [
        [("Ghent", "LOC"), ("Ada \n Quill", "PER"), ("Ghent", "LOC")],
        [],
        [],
        [("Ghent", "LOC")],
    ]


def test_names_are_found_all_through_a_sentence_longer_than_the_model(tagger):
    teacher = HubTeacher(HubModel(tagger({"Ada": "B-PER", "Quill": "I-PER"})), NLP.make_doc)
    text = f"xqz Ada Quill Ada and {'x' * 90} " * 40
    assert answers(teacher, text) == [[("Ada Quill", "PER"), ("Ada", "PER")] * 40]


def test_a_classifier_with_no_outside_tag_is_refused(tagger):
    model = HubModel(tagger({"Ada": "NOUN"}))
    model.config.id2label = {0: "LABEL_0", 1: "LABEL_1"}
    with pytest.raises(InputError, match="no O tag, but LABEL_0, LABEL_1"):
        HubTeacher(model, NLP.make_doc)
