"""What is hidden, and under which stand-in."""

import random
import re

import pytest
import spacy

from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.redacting import redact_texts
from spacy_reliable_ner.redacting.editing import Editor, merge
from spacy_reliable_ner.redacting.finding import HIDDEN_FROM, FindTask
from spacy_reliable_ner.redacting.job import stand_ins
from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("OKAFOR's dog; okafor, tobias; Okafors", "[PER-1]'s dog; [PER-1], [PER-1]; [PER-1]"),
        ("t.okafor@intranet, tokafor, TobiasOkafor2", "[EMAIL-1], [PER-1], [PER-1]2"),
        ("Tobias\r\n> Okafor, Oka\xadfor, Okaforth", "[PER-1]\r\n, [PER-1], Okaforth"),
        ("Zoë Brandt, Zoe\u0308, zoe_b in Oslo", "[PER-2], [PER-2], [PER-2]_b in [LOC-1]"),
        ("Ada Okafor; Ada; Okafor; Tobias", "[PER-2]; [PER-2]; [PER-3]; [PER-1]"),
        ("Ada Okafor met Okafor", "[PER-2] met [PER-3]"),
        ("t.okafor@mail.corp or T.Okafor@mail.corp", "[EMAIL-1] or [EMAIL-1]"),
        ('see "https://acme.example.org/~t?u=1" now', 'see "[URL-1]" now'),
        ("(212) 555-0147, 212.555.0147, +31 20 624 1111", "[PHONE-1], [PHONE-1], [PHONE-2]"),
        ("NL91 ABNA 0417 1643 00; 4111 1111 1111 1111", "[IBAN-1]; [CARD-1]"),
        ("Order A12345678; passport A12345679", "Order [NUMBER-1]; passport [ID-1]"),
        ("Get resume.doc from acme.community.", "Get resume.doc from [URL-1]."),
        ("Zoë Brandt, Zo&euml;, a%2COkafor", "[PER-2], [PER-2], a%2C[PER-1]"),
        ('<img alt="Zoë Brandt"> Brandt', '<img alt="[PER-2]"> [PER-2]'),
        ("It is 536-90-4399.", "It is [ID-1]."),
        (f"x\n{'VG9iaWFz' * 9}\nT2thZm9y\n\nBye", "x\n[DATA-1]\n\n\nBye"),
        ("a =?utf-8?b?T2thZm9y?= or T2thZm9yIHNhbmc=", "a [DATA-1] or [DATA-2]"),
        ("begin 644 a.txt\n&3VMA9F]R\n`\nend\nBye", "[DATA-1]\n\n\n\nBye"),
        (
            "Oka=\nfor, Ｏｋａｆｏｒ, \\u004fkafor, &#79;kafor",
            "[PER-1]\n, [PER-1], [PER-1], [PER-1]",
        ),
        ("CORP\\tokafor", "CORP\\[PER-1]"),
        ('[page](people/17 "Zoë Brandt")', '[page]([URL-1] "[PER-2]")'),
        ('<span data-user="Susan Miller">', '<span data-user="[PER-2]">'),
        ("10.1.11.1, 10.11.1.1, 101111, 10.1.11.1", "[ID-1], [ID-2], [ID-3], [ID-1]"),
        ("ref55-01\n> 234 and (5) 555-0729", "[NUMBER-1]\n and [NUMBER-2]"),
        ("2024-03-04 212-555-0147", "2024-03-04 [PHONE-1]"),
        ("06-12-34-56-78 or 1985-10-12-1234", "[PHONE-1] or [NUMBER-1]"),
        ("http://hr:81/a%20b?c=d, then", "[URL-1], then"),
        ("<http://hr/staff/\nbrandt> or hr.corp/x", "<[URL-1]\n> or [URL-2]"),
        ("jo.b at x.example, jo [at] x dot org, jo%40x", "[EMAIL-1], [EMAIL-2], [EMAIL-3]"),
        ("\nDate of birth: 4 May 1985\nNote: a.md", "\nDate of birth: [BIRTH-1]\nNote: a.md"),
        ("write at jo.ann.b_x@hr\nPassword: open up", "write at [EMAIL-1]\nPassword: [SECRET-1]"),
        ("Password: hunter. The pin is 4821", "Password: [SECRET-1]. The pin is [SECRET-2]"),
        ("I set my password to Sn0w#9 today", "I set my password to [SECRET-1] today"),
        ("use password: old horse tea, then go", "use password: [SECRET-1], then go"),
        ("the door code is 7391", "the door code is [SECRET-1]"),
        ("log in as tokafo", "log in as [PER-1]"),
        ('password for the VPN is "open up"', 'password for the VPN is "[SECRET-1]"'),
    ],
)
def test_names_and_numbers_get_their_stand_ins(ruler, text, expected):
    assert redact_texts(ruler, [f"Tobias Okafor: {text}"]) == [f"[PER-1]: {expected}"]


@pytest.mark.parametrize(
    "text",
    [
        "on 02.04.2012 14:20, 2025-03-04T09:12:00.123+01:00 or 01/02/2020-03/04/2020",
        "from 09:00-17:00, in 1990-2000, on 3/4/25 14:20 and March 12, 2001, 15 came",
        "$12500000, 1,234,567.89, EUR 1.234.567,89, 1 250 000 €, -12345.67 and 3.14159265",
        "the password expires on the 2nd at 10.30am. Room B12 is free",
        "1, 2, 3, 4, 5, 6, 7, 8 and/or 123456",
        "Ann at 10.30am: my password is not working, so a password reset was internationalised",
    ],
)
def test_dates_times_amounts_and_prose_stay(ruler, text):
    assert redact_texts(ruler, [text]) == [text]


def finder(**names):
    nlp = spacy.blank("en")
    patterns = [{"label": label, "pattern": n} for label, each in names.items() for n in each]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    return nlp


def test_two_people_never_share_a_stand_in():
    names = ["Jan de Vries", "Jan van Vries", "Chris Lee", "Christine Lee", "Al Orr", "Al Orr Jr"]
    [text] = redact_texts(finder(PER=names), ["; ".join([*names, "Lee", "Christine", "[PER-2]"])])
    assert re.findall(r"\d", text) == list("134567852")


def test_numbers_that_identify_nobody_stay_unless_asked_for():
    nlp = finder(CARDINAL=["three"], DATE=["Monday"])
    assert redact_texts(nlp, ["three on Monday"]) == ["three on [DATE-1]"]
    assert redact_texts(nlp, ["three"], labels=["CARDINAL"]) == ["[CARDINAL-1]"]


def test_terms_are_hidden_and_kept(ruler):
    text = "Oslo, BLUE-bird, oslo@x.example, 555 0147 1, Tobias Okafor and Tobias"
    hidden = redact_texts(ruler, [text], hide=["Blue Bird"], keep=["oslo", "555-0147-1", "Tobias"])
    assert hidden == ["Oslo, [TERM-1], [EMAIL-1], 555 0147 1, [PER-1] and Tobias"]
    assert redact_texts(ruler, ["Will"], hide=["will"], keep=["will"]) == ["[TERM-1]"]


def test_a_text_over_the_pipelines_limit_is_read_in_sections():
    nlp = finder(PER=["Zoë"])
    nlp.max_length = 50
    assert redact_texts(nlp, ["a b c\n" * 30 + "Zoë"]) == ["a b c\n" * 30 + "[PER-1]"]


def test_a_name_has_one_stand_in_in_all_texts_even_where_the_model_missed_it(ruler):
    texts = ["ask TOBIAS OKAFOR", "Zoë Brandt, Tobias Okafor", "Brandt left Oslo", ""]
    expected = ["ask [PER-1]", "[PER-2], [PER-1]", "[PER-2] left Oslo", ""]
    assert redact_texts(ruler, texts, labels=["PER"]) == expected


def test_a_name_that_is_an_ordinary_word_does_not_take_that_word_along():
    nlp = finder(PER=["Will Baker", "Isa", "王小明"])
    texts = [
        "Will Baker: Will will bake. Will you? Isa is a cook. 王小明 说王小明来了",
        "a baker",
        "the baker",
    ]
    first = "[PER-1]: [PER-1] will bake. Will you? [PER-2] is a cook. [PER-3] 说[PER-3]来了"
    assert redact_texts(nlp, texts) == [first, *texts[1:]]


def test_a_number_is_found_wherever_a_long_text_is_cut(ruler):
    texts = [
        ("word " * 900)[:size] + f" {size}@mail.example 4111 1111 1111 1111"
        for size in range(1965, 2005, 5)
    ]
    texts = [text + " a" * 400 for text in texts]
    assert not any(re.search(r"@|111", text) for text in redact_texts(ruler, texts))


def test_every_word_that_is_likely_enough_is_hidden(trained, test_texts):
    texts, beyond = [text.lower() for text in test_texts[:4]], 0
    found = trained.get_pipe("reliable_ner").candidates(map(trained.make_doc, texts), 1e-3)
    for text, pairs, spans in zip(
        texts, found, stand_ins(FindTask(lambda: trained, None), texts), strict=True
    ):
        for token in trained(text):
            share = sum(p for span, p in pairs if span.start <= token.i < span.end)
            if token.is_alpha and (token.ent_type or share > HIDDEN_FROM + 0.05):
                assert any(start <= token.idx < end for start, end, _ in spans), token
                beyond += not token.ent_type
    assert beyond


def test_pieces_are_replaced_as_their_whole_text_would_be():
    generator = random.Random(0)
    for _ in range(300):
        pieces = ["".join(generator.choices("ab", k=generator.randrange(4))) for _ in range(6)]
        whole = "".join(pieces)
        starts = generator.sample(range(len(whole)), min(3, len(whole)))
        raw = [(start, min(start + generator.randint(1, 4), len(whole)), "X") for start in starts]
        editor = Editor(spans := merge(raw))
        expected = "".join(
            "[X]" * any(i == start for start, _, _ in spans)
            + letter * (not any(start <= i < end for start, end, _ in raw))
            for i, letter in enumerate(whole)
        )
        assert "".join(editor.edit(piece, gap="") for piece in pieces) == expected


def test_what_would_leave_names_in_is_refused(ruler, monkeypatch):
    with pytest.raises(InputError, match="PERSON: choose among .* LOC, PER"):
        redact_texts(ruler, ["a"], labels=["PERSON"])
    with pytest.raises(InputError, match="no component that finds names"):
        redact_texts(spacy.blank("en"), ["a"])
    monkeypatch.setattr("spacy_reliable_ner.redacting.validators.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"\[redact\]"):
        redact_texts(ruler, ["a"])


def test_presidio_gets_the_confidence_and_its_context_words(trained, trained_path, test_texts):
    page = (ROOT / "docs/how-to/redact.md").read_text("utf-8")
    [code] = re.findall(r"```python\n(from presidio.*?)```", page, re.DOTALL)
    names = {"text": test_texts[0]}
    exec(code.replace('"training/model-best"', repr(str(trained_path))), names)
    people = [ent for ent in trained(test_texts[0]).ents if ent.label_ == "PER"]
    assert people and {(r.start, r.end): r.score for r in names["results"]} == {
        (ent.start_char, ent.end_char): pytest.approx(ent._.ner_confidence) for ent in people
    }
    plain, named = (
        names["analyzer"].analyze(f"{word} 212-555-0147", "en", ["PHONE_NUMBER"])[0].score
        for word in ("Order", "Phone")
    )
    assert named > plain
