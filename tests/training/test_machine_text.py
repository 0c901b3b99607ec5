"""Logs, tables and other text that is not prose."""

import base64
import random

import numpy as np
import pytest
from spacy.tokens import Doc

from spacy_reliable_ner.core.text.tokens import flatten
from spacy_reliable_ner.core.training import machine_text
from spacy_reliable_ner.core.training.gold import read_gold
from spacy_reliable_ner.tokenizing import blank_pipeline
from tests.conftest import fit, marked, predictor_of, sample_examples, set_network, tiny_pipeline

NLP = blank_pipeline("en")


def test_training_teaches_that_strange_words_need_not_be_names(monkeypatch):
    rng = random.Random(0)
    codes = [base64.b64encode(rng.randbytes(18)).decode() for _ in range(30)]
    text = "\n".join(
        f"10:{n} WARN JobRunner{n} Key={code} Host{n}X" for n, code in enumerate(codes)
    )

    def covered(share):
        monkeypatch.setattr(machine_text, "SHARE", share)
        nlp = tiny_pipeline(blank_pipeline("en"), model={"corpus_mentions": 0})
        fit(nlp, sample_examples(nlp), 5, batch_size=2)
        assert not predictor_of(nlp).words.lexicon.find(["|", "{"]).any(), "It is never counted."
        return sum(len(ent.text) for ent in nlp(text).ents) / len(text)

    assert covered(machine_text.SHARE) < 0.1 and covered(0) > 0.3


def test_made_up_lines_have_the_batchs_names_and_spare_the_shapes_of_its_codes(monkeypatch):
    monkeypatch.setattr(machine_text, "SHARE", 100)
    random.seed(0)
    gold = read_gold([marked(NLP, "[Ann Lee PER] sent order [4711 CODE] today")], "lower", None)
    made = [machine_text.MachineText().example(gold, gold.names).reference for _ in range(40)]
    assert {(e.text, e.label_) for doc in made for e in doc.ents} == {
        ("Ann Lee", "PER"),
        ("4711", "CODE"),
    }
    outside = {token.text for doc in made for token in doc if token.ent_iob_ == "O"}
    assert {len(word) for word in outside if word.isdigit()} == {1, 2, 3}
    assert not any(word in NLP.vocab.strings for word in outside if len(word) > 12)


@pytest.mark.parametrize(
    ("text", "walled"),
    [
        ("Jan Peeters\tUtrecht\tPhilips\nAn Maes\tGent\nDe rest", "Jan Utrecht Philips An Gent De"),
        ("Jan Peeters,41,Utrecht\nAn Maes,38,Gent\nDe rest", "Jan An De"),
        ('"Jan";"Utrecht"\nAn;Gent', '" An'),
        ("Jan, 41, Utrecht\nAn, 38, Gent\nPiet, 2, Hoorn", "Jan An Piet"),
        (
            'He said, well, that Jan\n\tPeeters, who left, was "late," and\nhe was "right," too',
            "He",
        ),
    ],
)
def test_no_name_may_cross_a_cell_or_a_row(text, walled):
    tokens = flatten([NLP("a,b"), NLP(text)])
    assert [tokens.words[n] for n in tokens.word_ids[tokens.given]][1:] == walled.split()


def test_a_corpus_s_own_characters_get_their_own_rows():
    nlp = tiny_pipeline(model={"corpus_mentions": 0})
    twins = [chr(0x4E00), chr(0x4E00 + 720), chr(0x4E00 + 1440)]  # They would share a row.
    fit(nlp, [marked(nlp, f"[{twins[0]} X] {twins[1]} {twins[2]}. {twins[0]} {twins[1]}")], 1)
    words = predictor_of(nlp.from_bytes(nlp.to_bytes())).words
    rows = words.features(words.look_up([*twins, chr(0x4E00 + 2160)])).char_windows[::2, 1].tolist()
    assert len(set(rows)) == 3 and rows[2] == rows[3]


def test_no_entity_is_punctuation_alone(trained):
    set_network(trained, {"output.bias": -100 * np.eye(13, dtype="f")[0]})
    doc = trained(Doc(trained.vocab, [",", "Ann", "!", "?"], sent_starts=[1, 1, 1, 0]))
    assert [ent.text for ent in doc.ents] == ["Ann"]
