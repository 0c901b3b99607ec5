import pkgutil
import sys

import pytest
import spacy.lang

from spacy_reliable_ner.core.pipeline.presets import make_config
from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.tokenizing import blank_pipeline, tokenizer_config

LANGUAGES = [module.name for module in pkgutil.iter_modules(spacy.lang.__path__) if module.ispkg]
OWN = {"ja": "Japanese", "ko": "Korean", "th": "Thai", "vi": "Vietnamese", "zh": "Chinese"}
NAMES = {
    "ja": ("私は", "東京", "に住む。"),
    "ko": ("", "서울", "에 산다."),
    "th": ("ผมอยู่ที่", "กรุงเทพ", "ครับ"),
    "vi": ("Tôi ở ", "Hà Nội", "."),
    "zh": ("在", "北京", "。"),
}


@pytest.mark.parametrize("lang", LANGUAGES)
def test_every_language_gets_a_tokenizer_that_frees_a_name(lang):
    try:
        block = tokenizer_config(lang)
    except InputError as error:
        assert lang in OWN
        pytest.skip(str(error))
    own = f"spacy.{lang}.{OWN.get(lang)}Tokenizer"
    assert block["@tokenizers"] == (own if lang in OWN else "spacy_reliable_ner.Tokenizer.v1")
    before, name, after = NAMES.get(lang, ("1;", "Gent", "<br>"))
    nlp = spacy.blank(lang, config={"nlp": {"tokenizer": block}})
    assert nlp(before + name + after).char_span(len(before), len(before + name)).text == name
    if lang not in OWN:
        words = "Rpabc Amsterdam kilometer iPhone USD Tk de Ärger Москва"
        theirs = spacy.tokenizer.Tokenizer.__call__(nlp.tokenizer, words)
        assert [token.text for token in nlp(words)] == [token.text for token in theirs]


@pytest.mark.parametrize(
    ("lang", "package"), [("ja", "sudachipy"), ("ko", "natto"), ("th", "pythainlp"), ("vi", "pyvi")]
)
def test_a_missing_package_is_named(lang, package, monkeypatch):
    for name in [package, *(name for name in sys.modules if name.startswith(f"{package}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    for function in (tokenizer_config, blank_pipeline):
        with pytest.raises(InputError, match=f"tokenizer for '{lang}'.*pip install {package}"):
            function(lang)


@pytest.mark.parametrize("lang", ["qq", "", "punctuation", "en.x"])
def test_an_unknown_language_is_refused(lang):
    with pytest.raises(InputError, match="spaCy has no language"):
        tokenizer_config(lang)


@pytest.mark.parametrize(("lang", "words"), [("zh", [*"在北京;a"]), ("xx", ["在北京", ";", "a"])])
def test_a_generated_config_has_the_tokenizer(lang, words):
    nlp = spacy.util.load_model_from_config(make_config(lang))
    assert [token.text for token in nlp.make_doc("在北京;a")] == words
