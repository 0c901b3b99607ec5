import random

import numpy as np
import pytest
import spacy
import torch
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.teaching import finetuning
from spacy_reliable_ner.teaching.guesses import best_spans
from spacy_reliable_ner.teaching.huggingface import HubModel, load_tagger, tune_encoder
from spacy_reliable_ner.teaching.wordpieces import WordPieces
from spacy_reliable_ner.training.gold import read_gold

NLP = spacy.blank("en")


def answers(teacher, *texts):
    return [[(span.text, span.label_) for span in best_spans(doc)] for doc in teacher.label(texts)]


def gold_of(docs, key=None):
    return read_gold([Example(doc, doc) for doc in docs], "exact", key)


@pytest.mark.parametrize(
    "first, last, single",
    [("B-", "I-", "B-"), ("I-", "I-", "I-"), ("", "", ""), ("B-", "E-", "S-"), ("B_", "L_", "U_")],
)
def test_a_tagger_is_read_in_any_scheme(tagger, first, last, single):
    tags = {"Ada": f"{first}PER", "Quill": f"{last}PER", "Ghent": f"{single}LOC"}
    teacher = load_tagger(HubModel(tagger(tags)), NLP)
    assert answers(teacher, "Ghent met Ada \n Quill Ghent [SEP] \u200b", "", " ", "Ghent") == [
        [("Ghent", "LOC"), ("Ada \n Quill", "PER"), ("Ghent", "LOC")],
        [],
        [],
        [("Ghent", "LOC")],
    ]


def test_names_are_found_all_through_a_sentence_longer_than_the_model(tagger):
    teacher = load_tagger(HubModel(tagger({"Ada": "B-PER", "Quill": "I-PER"})), NLP)
    text = f"xqz Ada Quill Ada and {'x' * 90} " * 40
    assert answers(teacher, text) == [[("Ada Quill", "PER"), ("Ada", "PER")] * 40]


def test_a_classifier_with_no_outside_tag_is_refused(tagger):
    model = HubModel(tagger({"Ada": "NOUN"}))
    model.config.id2label = {0: "LABEL_0", 1: "LABEL_1"}
    with pytest.raises(InputError, match="no O tag, but LABEL_0, LABEL_1"):
        load_tagger(model, NLP)


@pytest.mark.parametrize("seed", range(5))
def test_windows_cover_each_word_once_and_cut_only_overlong_sentences(seed):
    rng = random.Random(seed)
    ids = [[0] * rng.randint(1, 4) for _ in range(300)]
    sentences = np.array([0, *sorted(rng.sample(range(1, 300), 30)), 300])
    docs = np.append(sentences[:-1:7], 300)
    windows = WordPieces(ids, docs, sentences).windows(lambda: 40)
    assert [n for start, end, _ in windows for n in range(start, end)] == list(range(300))
    assert set(docs[:-1]) <= {window.start for window in windows}
    for start, end, size in windows:
        assert size == sum(map(len, ids[start:end])) <= 40
        if end not in sentences:
            own = slice(max(sentences[sentences < end]), min(sentences[sentences > end]))
            assert sum(map(len, ids[own])) > 40


def test_missing_annotation_and_open_labels_are_not_taught_as_outside():
    partial = Doc(NLP.vocab, ["a", "b", " ", "c"], ents=["B-X", "O", "O", None])
    partial.user_data["annotated_labels"] = ["X"]
    full = Doc(NLP.vocab, ["d", "e", "f"], ents=["B-Y", "I-Y", "O"])
    allowed = finetuning.allowed_by(gold_of([partial, full]), ["X", "Y"], 1)[:, 0]
    expected = [[4], [0, 5, 6, 7, 8], list(range(9)), [5], [7], [0]]
    assert [np.flatnonzero(row).tolist() for row in allowed] == expected


@pytest.fixture
def nested_gold(monkeypatch):
    monkeypatch.setattr(finetuning, "HEAD_RATE", 0.1)
    docs = [NLP("a b c d") for _ in range(2)]
    for doc in docs:
        doc.spans["sc"] = [Span(doc, 1, 3, "ORG"), Span(doc, 2, 3, "LOC")]
    return gold_of(docs, "sc")


def test_an_encoder_learns_nested_names_and_is_not_trained_twice(
    encoder, nested_gold, tmp_path, monkeypatch
):
    for _ in range(2):
        teacher = tune_encoder(HubModel(str(encoder)), NLP, nested_gold, tmp_path)
        assert answers(teacher, "a b c d") == [[("b c", "ORG"), ("c", "LOC")]]
        monkeypatch.setattr(finetuning, "plan", None)


def test_bfloat16_changes_probabilities_only_a_little(encoder, nested_gold, tmp_path, monkeypatch):
    teacher = tune_encoder(HubModel(str(encoder)), NLP, nested_gold, tmp_path)
    pieces, chances = teacher.reader.read(nested_gold.tokens), []
    for native in (False, True):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda native=native: native)
        chances.append(np.exp(teacher.reader.score(teacher.network, pieces)))
    assert 0 < np.abs(chances[0] - chances[1]).max() < 0.02


def test_an_encoder_of_four_times_the_base_size_learns_at_a_quarter_of_the_rate(
    encoder, nested_gold, tmp_path, monkeypatch
):
    def tune(base_size, rate):
        monkeypatch.setattr(finetuning, "BASE_SIZE", base_size)
        monkeypatch.setattr(finetuning, "ENCODER_RATE", rate)
        teacher = tune_encoder(HubModel(str(encoder)), NLP, nested_gold, tmp_path / str(base_size))
        return teacher.network.learned()

    large, small = tune(4, 0.004), tune(1000, 0.001)  # The encoder has one layer of width 16.
    assert all(torch.equal(large[name], small[name]) for name in large)


def test_killed_fine_tuning_resumes_to_the_same_weights(
    encoder, nested_gold, tmp_path, monkeypatch
):
    def tune(folder):
        return tune_encoder(HubModel(str(encoder)), NLP, nested_gold, tmp_path / folder)

    steps, forward = [], finetuning.EncoderTagger.forward

    def dying(*arguments):
        steps.append(1)
        if len(steps) == 30 + 5:
            raise KeyboardInterrupt
        return forward(*arguments)

    monkeypatch.setattr(finetuning.EncoderTagger, "forward", dying)
    whole = tune("whole").network.learned()
    assert len(steps) == 30
    monkeypatch.setattr(finetuning, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        tune("killed")
    resumed = tune("killed").network.learned()
    assert len(steps) == 2 * 30 + 1
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    assert [path.name for path in (tmp_path / "killed").iterdir()] == ["weights.pt"]
