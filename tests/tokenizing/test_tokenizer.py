import pickle
import random
import re

import numpy as np
import pytest
import spacy

from spacy_reliable_ner.tokenizing import blank_pipeline, tokenizer
from spacy_reliable_ner.tokenizing.markup import as_shown
from tests.conftest import read_sample

NLP, SPACYS = blank_pipeline("en"), spacy.blank("en")


def words(text, nlp=NLP):
    return [token.text for token in nlp(text)]


def shown(doc):
    """The words that the tagger reads, with ¶ for a block's end."""
    spellings, ids = np.unique([token.text for token in doc], return_inverse=True)
    starts, ends = np.array([(token.idx, token.idx + len(token)) for token in doc]).T
    spellings, ids = as_shown(spellings.tolist(), ids, starts, ends, [doc.text], [0, len(doc)])
    return " ".join(" ".join(spellings[n].replace("\n\n", "¶") for n in ids).split())


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("**Ann Lee**, *Gent* and __Bo__ ~~Al~~.", "Ann Lee , Gent and Bo Al ."),
        ("**Note:** ***Ann***", "Note : Ann"),
        ("in <b>Utrecht</b>, <EM>Gent</EM>", "in Utrecht , Gent"),
        ("<a class=x href='a b'\n title=\"A > B\" download>Ann</a>'s", "Ann 's"),
        ("<tr><td>Gent</td><td>Ann<br/>Bo", "¶ ¶ Gent ¶ ¶ Ann ¶ Bo"),
        ('[Ann Lee](https://example.org/A_(b) "A b").', "Ann Lee ."),
        ("[![Ann](a.png)](b.html) [[1]](#note)", "Ann"),
        (
            "Utrecht.[3] Gent[^a][4,5] Bonn¹ Rome.² Oslo<sup>6</sup>",
            "Utrecht . Gent Bonn Rome . Oslo",
        ),
        ("\ufeffGent\u200b, \u202aUt\xadrecht\u202c\u200d.", "Gent , Utrecht ."),
        ("Caf&eacute;&nbsp;Rouge &amp; &quot;Bo&#34;", 'Café Rouge & " Bo "'),
    ],
)
def test_markup_is_read_past(text, read):
    assert shown(NLP(text)) == read


@pytest.mark.parametrize(
    "text",
    [
        "2 * 3 ** 4 *** E*Trade",
        "user_id and ~5",
        "he [Ann Lee] said [sic] (twice) in [1999]",
        "a <b and Ann Lee> c <jan> <Gent>",
        '<person name="Ann Lee"/>',
        "5 km² of R&D; and &nosuch;",
        "می\u200cخواهم",
    ],
)
def test_punctuation_and_spelling_are_not_markup(text):
    for nlp in (NLP, SPACYS):
        assert shown(nlp(text)) == " ".join(words(text, nlp))


def test_markup_is_read_past_in_the_tokens_of_other_tokenizers():
    assert shown(SPACYS("**Ann** in Ut\xadrecht [3]")) == "Ann in Utrecht"
    assert shown(blank_pipeline("zh")("在**北京**和<b>上海</b>[2]")) == "在 北 京 和 上 海"


@pytest.mark.parametrize("lang", ["en", "nl"])
def test_a_name_in_machine_text_is_a_span_of_tokens(lang):
    nlp = blank_pipeline(lang)
    lines = [
        "12;@;2024-01-02",
        "1.5,@,7",
        "x|@|y",
        "10:00:01Z user=@ id=3",
        "from:@:ok",
        '{"a":"hi\\n@","b":1}',
        "/home/@/notes.txt",
        "C:\\Users\\@\\Desktop",
        "greet(@)[0]",
        "<to>@</to>",
        "https://example.org/a?b=c,@,x",
        "contract_@_Final",
    ]
    for line in lines:
        start = line.index("@")
        doc = nlp(line.replace("@", "Émile de Wit"))
        assert doc.char_span(start, start + 12), list(doc)


def test_numbers_links_and_addresses_stay_whole():
    whole = "1,500.25 12:30 1/2 https://example.org/a_B?c=d:e ann_Lee@example.org @ann_Lee :)"
    assert words(whole) == whole.split()


def test_token_match_and_special_cases_are_never_cut():
    nlp = blank_pipeline("en")
    nlp.tokenizer.token_match = re.compile(r"[A-Z]+[/:=]\w+$").match
    nlp.tokenizer.add_special_case("Ann|Bo", [{"ORTH": "Ann|Bo"}])
    expected = "( ABC/Def ) , ID:x7 . abc / Def and/or , ( Ann|Bo )"
    assert words("(ABC/Def), ID:x7. abc/Def and/or, (Ann|Bo)", nlp) == expected.split()


@pytest.mark.parametrize("lang", ["es", "ru"])
def test_a_special_case_with_a_space_is_found_wherever_spacy_finds_it(lang):
    ours, theirs = blank_pipeline(lang), spacy.blank(lang)
    for each in (ours, theirs):
        each.tokenizer.add_special_case("EE. UU.", [{"ORTH": "EE. UU."}])
    phrases = [rule for rule in theirs.tokenizer.rules if " " in rule.strip()]
    for frame in ("{}", "apdo.{}", "a ({}), b", "x{}", "{}x", "abc-{} {}"):
        for text in (frame.replace("{}", phrase) for phrase in phrases):
            assert words(text, ours) == words(text, theirs)


def test_plain_prose_has_spacys_tokens_and_norms():
    texts = [row["text"] for row in read_sample("train")]
    texts += [" I can't (won't), Dr. Lee's  \n\n \"gonna\" be 3.5km away... ", "", " ", "a\tb\xa0c"]
    columns = ["ORTH", "SPACY", "IDX", "NORM", "SHAPE", "IS_PUNCT"]
    for text in texts * 2:
        assert NLP(text).to_array(columns).tolist() == SPACYS(text).to_array(columns).tolist()


def test_any_text_is_kept_exactly():
    rng = random.Random(0)
    parts = [*"ab Z1 \n\t*_~<>[]()\"'=;,:/\\|&#@.!¹\xad\u200b\u200c", "<a b=", "](", "&#32;"]
    parts += ["&nbsp;", "&quot;", "&shy;", "&#10;", "&#1;", "www.", "n't", "x" * 90, "</p>"]
    for _ in range(2000):
        text = "".join(rng.choices(parts, k=rng.randint(1, 12)))
        doc = NLP(text)
        assert doc.text == text
        assert all(text[token.idx :].startswith(token.text) for token in doc)


@pytest.mark.parametrize("unit", ["*", "a", ".'", "a-", "<a b=c ", "](", "[a", "a@", "\xada"])
def test_the_quadratic_rules_of_spacy_never_see_a_long_run(unit):
    lengths = [0]
    own = tokenizer.NameTokenizer(NLP.vocab, suffix_search=lambda s: lengths.append(len(s)))
    assert len(own(unit * 5000).text) == len(unit) * 5000
    assert max(lengths) <= tokenizer.LONGEST_PIECE


def test_a_changed_rule_takes_effect_and_is_saved_but_the_cache_is_not(tmp_path):
    nlp, text = blank_pipeline("xx"), "(St. Abbs) Zyxwv+Qq;<b>x"
    assert words(text, nlp) == ["(", "St", ".", "Abbs", ")", "Zyxwv+Qq", ";", "<b>", "x"]
    nlp.tokenizer.add_special_case("St. Abbs", [{"ORTH": "St. Abbs"}])
    nlp.tokenizer.infix_finditer = re.compile(r"\+").finditer
    expected = ["(", "St. Abbs", ")", "Zyxwv", "+", "Qq", ";", "<b>", "x"]
    assert words(text, nlp) == expected
    nlp.to_disk(tmp_path)
    assert b"Zyxwv" not in (tmp_path / "tokenizer").read_bytes()
    assert words(text, spacy.load(tmp_path)) == expected
    assert words(text, pickle.loads(pickle.dumps(nlp))) == expected
    assert [[t.text for t in doc] for doc in nlp.pipe([text] * 2, n_process=2)] == [expected] * 2


def test_the_cache_outlives_a_memory_zone_and_is_bounded(monkeypatch):
    monkeypatch.setattr(tokenizer, "CACHED_CHUNKS", 50)
    strings = len(NLP.vocab.strings)
    for number in range(100):
        with NLP.memory_zone():
            doc = NLP(f"Qwrtz, won't W{number}x")
            assert [t.norm_ for t in doc] == ["qwrtz", ",", "will", "not", f"w{number}x"]
    assert len(NLP.vocab.strings) == strings
    assert len(NLP.tokenizer._splits) <= 50


@pytest.mark.parametrize(
    ("setting", "rule", "expected"),
    [
        ("suffix_search", re.compile(r"(?<=\w{4})ssa$").search, "Helsingi ssa iPhone"),
        ("prefix_search", re.compile("^Hel").search, "Hel singissa iPhone"),
        ("infix_finditer", re.compile("(?<=[a-z])(?=[A-Z])").finditer, "Helsingissa i Phone"),
        ("infix_finditer", lambda text: re.finditer("ng", text), "Helsi ng issa iPhone"),
    ],
)
def test_a_rule_that_cuts_between_letters_is_followed(setting, rule, expected):
    nlp = blank_pipeline("xx")
    assert words("Helsingissa iPhone", nlp) == ["Helsingissa", "iPhone"]
    setattr(nlp.tokenizer, setting, rule)
    assert words("Helsingissa iPhone", nlp) == expected.split()


@pytest.mark.parametrize("lang", ["nl", "en", "de", "fr", "ca", "id", "hu", "tr", "fi", "ro"])
def test_new_words_get_spacys_tokens_and_attributes(lang):
    """Words are made of the rules' own letters, so that the rules have something to find."""
    ours, theirs, rng = blank_pipeline(lang), spacy.blank(lang), random.Random(lang)
    rules = " ".join([*theirs.Defaults.prefixes, *theirs.Defaults.suffixes])
    parts = sorted(
        {run for run in re.findall(r"[^\W\d_]+", rules) if len(run) < 7 and run.isalpha()}
    )
    parts += [*"aaaBBéÖž", "Straat", "EU", "12", "2001"] * (1 + len(parts) // 12)
    chunks = [
        rng.choice(["", "", "-"]).join(rng.choices(parts, k=rng.randint(1, 3))) for _ in range(600)
    ]
    chunks += ["example.org", "ann@example.org", "http://a", "x" * 70 + "1"]
    columns = sorted(theirs.vocab.lex_attr_getters.keys() - {spacy.attrs.LANG}) + [spacy.attrs.ORTH]
    for chunk in chunks:
        assert ours(chunk).to_array(columns).tolist() == theirs(chunk).to_array(columns).tolist(), (
            chunk
        )
