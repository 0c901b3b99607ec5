"""What leaves the user's hands under the default settings holds none of their text."""

import json

import numpy as np
import pytest
import spacy
from spacy.cli.package import package
from spacy.cli.train import train
from spacy.kb import InMemoryLookupKB
from spacy.strings import get_string_id, hash_string
from spacy.tokens import DocBin
from typer.testing import CliRunner

from spacy_reliable_ner import without_text
from spacy_reliable_ner.cli import app
from spacy_reliable_ner.core.pipeline.privacy import REMOVED
from spacy_reliable_ner.core.words.lexicon import lower_form
from spacy_reliable_ner.explanation import explain
from tests.conftest import TINY_MODEL, confidences, fit, marked, predictor_of, sample_examples

pytestmark = pytest.mark.filterwarnings("ignore:The development set")
NAMES = {"train": "Wrexabold", "dev": "Jolquimby", "text": "Fennzorath"}
GUESSABLE = ["0471902233", "w.rexa@clinic.example", "Zq7x"]
SIGNATURE = " Call 0471902233 or write to w.rexa@clinic.example today."
TEXTS = [
    f"Mayor Fennzorath opened {thing}. Case Zq7x is Fennzorath's.{SIGNATURE}"
    for thing in ("a bridge", "a school", "the quay")
]


def planted(nlp, split):
    own = (
        f"Doctor [{NAMES[split]} PER] saw {'them again ' * n}here.{SIGNATURE}" for n in range(12)
    )
    rare = marked(nlp, f"[{NAMES[split]} PER] has the file Zq7x. It is thin.")
    return [*sample_examples(nlp, split)[:10], *(marked(nlp, text) for text in own), rare]


def leaks(folder):
    """The planted strings and other words that any file has, and the hashes that it must not."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    saved = b"".join(path.read_bytes() for path in files)
    words = [*NAMES.values(), *GUESSABLE, "Pellmouth", "harbour"]
    found = [word for word in words if word.lower().encode() in saved.lower()]
    for word in GUESSABLE:
        keys = hash_string(word), get_string_id(word.lower()), hash_string(lower_form(word))
        found += [
            word for key in keys for order in ("little", "big") if key.to_bytes(8, order) in saved
        ]
    return found


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With `training/model-last`, from a generated config with unlabelled text."""
    folder, nlp = tmp_path_factory.mktemp("private"), spacy.blank("en")
    for split in ("train", "dev"):
        DocBin(docs=[each.reference for each in planted(nlp, split)]).to_disk(
            folder / f"{split}.spacy"
        )
    (folder / "text.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in TEXTS))
    run("init-config", folder / "c.cfg", "--lang", "en", "--text", folder / "text.jsonl")
    overrides = {f"components.reliable_ner.model.{key}": n for key, n in TINY_MODEL.items()}
    overrides |= {f"paths.{split}": str(folder / f"{split}.spacy") for split in ("train", "dev")}
    overrides |= {"training.max_steps": 90, "training.eval_frequency": 90}
    overrides |= {"training.optimizer.learn_rate.start": 0.02, "training.dropout": 0.1}
    train(folder / "c.cfg", folder / "training", overrides=overrides)
    return folder


def run(*arguments):
    assert CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).exit_code == 0


def test_a_trained_calibrated_and_packaged_pipeline(folder):
    run("calibrate", folder / "training/model-last", folder / "dev.spacy", folder / "calibrated")
    (folder / "package").mkdir()
    package(folder / "calibrated", folder / "package", create_sdist=False)
    assert len(list((folder / "package").rglob("model.bin"))) == 1
    assert [leaks(folder / name) for name in ("training", "calibrated", "package")] == [[], [], []]
    assert not [f for f in folder.glob("*/**/config.cfg") if str(folder) in f.read_text("utf-8")]


def test_a_student(folder):
    config = spacy.util.load_config(folder / "training/model-last/config.cfg")
    config["paths"].update({name: str(folder / f"{name}.spacy") for name in ("train", "dev")})
    config["paths"]["text"] = str(folder / "text.jsonl")
    config.to_disk(folder / "student.cfg")
    options = "--text", folder / "text.jsonl", "--teacher", folder / "training/model-last"
    run("distill", folder / "student.cfg", folder / "taught", *options, "--steps", 50)
    assert leaks(folder / "taught/model-best") == []
    assert len(predictor_of(spacy.load(folder / "taught/model-best")).store.index)


def test_a_tagged_doc_gets_the_votes_but_not_the_sentences(folder):
    nlp = spacy.load(folder / "training/model-last")
    text, ner = "Doctor Fennzorath came late.", nlp.get_pipe("reliable_ner")
    (entity,) = (explained := explain(nlp, text)).data["documents"][0]["entities"]
    assert entity["confidence"] != pytest.approx(entity["confidence_without"]["corpus"])
    assert "opened" not in explained.html and b"opened" not in nlp(text).to_bytes()
    mine = nlp.make_doc("We met Fennzorath.")
    mine.user_data["id"] = "mine"
    with ner.use_corpus([mine]):
        rows = nlp(text)._.supporting_sentences
    assert [(row["doc_id"], row["text"], row["weight"]) for row in rows] == [
        ("mine", mine.text, pytest.approx(1 / 7))
    ]


@pytest.mark.parametrize("vote", [4.0, 0.0])
def test_a_pipeline_from_python_tags_alike_without_its_sentences(vote, test_texts, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "SHIP", "pattern": "Petrel"}])
    config = {"first_phase_steps": 5, "model": {**TINY_MODEL, "corpus_vote": vote}}
    ner, examples = nlp.add_pipe("reliable_ner", config=config), planted(nlp, "train")
    ner.initialize(lambda: examples, nlp=nlp, text=lambda _: map(nlp.make_doc, TEXTS))
    fit(nlp, examples, 10, optimizer=nlp.create_optimizer())
    texts = [*TEXTS, examples[0].text, examples[-1].text, test_texts[0], "The Petrel sank."]
    expected = confidences(nlp, texts)
    assert not any(row["level"] == "corpus" for t in texts for row in nlp(t)._.supporting_sentences)

    without_text(nlp).to_disk(tmp_path / "closed")
    loaded = spacy.load(tmp_path / "closed")
    assert leaks(tmp_path / "closed") == [] and "Wrexabold" in nlp.vocab.strings
    assert confidences(loaded, texts) == pytest.approx(expected, abs=1e-4)
    mentions = predictor_of(loaded).store.index.mentions
    # Nothing links the words of one document.
    assert len(np.unique(mentions["document"])) > 0.9 * len(
        np.unique(mentions[["key", "document"]])
    )
    again, own = ner.build_index(map(nlp.make_doc, TEXTS[:2])), loaded.get_pipe("reliable_ner")
    with ner.use_corpus(again), own.use_corpus(again):
        assert confidences(loaded, texts) == pytest.approx(confidences(nlp, texts), abs=1e-4)
        if vote:  # A document that is both stored and given counts once.
            rows = loaded("Doctor Fennzorath came late.")._.supporting_sentences
            assert [row["weight"] for row in rows] == pytest.approx([1 / 6] * 4)

    new = [marked(loaded, "The [Marigold BOAT] sank. Fennzorath swam.")]
    fit(loaded, new, 1, optimizer=loaded.resume_training()).to_disk(tmp_path / "tuned")
    index = predictor_of(spacy.load(tmp_path / "tuned")).store.index
    assert len(index) >= len(mentions) and index.states.any(axis=1).all() and not index.passages

    ner.save_sentences = True
    without_text(nlp).to_disk(tmp_path / "open")
    assert "Fennzorath" in leaks(tmp_path / "open")


def test_a_knowledge_base_keeps_its_own_strings_alone(tmp_path):
    def make_kb(vocab):
        kb = InMemoryLookupKB(vocab, 3)
        kb.add_entity("Q42", 1, [1, 2, 3])
        kb.add_alias("Petrel", ["Q42"], [1.0])
        return kb

    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    linker = nlp.add_pipe("entity_linker")
    linker.set_kb(make_kb)
    nlp.initialize()
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "SHIP", "pattern": "Petrel"}])
    nlp(TEXTS[0])
    without_text(nlp).to_disk(tmp_path)
    assert leaks(tmp_path) == [] and linker.kb.vocab is nlp.vocab is linker.vocab
    assert spacy.load(tmp_path)("The Petrel sank.").ents[0].kb_id_ == "Q42"


def test_only_the_stand_in_loses_its_paths_and_only_those_that_loading_can_spare(tmp_path):
    nlp = spacy.blank("en")
    nlp.vocab.lookups.add_table("lexeme_norm", {"a": "b"})
    paths = {"train": "a.spacy", "vectors": "/ward/vectors", "rules": "/rules", "other": "spacy"}
    nlp.config["paths"].update(paths)
    nlp.config["nlp"]["after_creation"] = {"@callbacks": "ours", "path": "${paths.rules}"}
    nlp.config["initialize"]["components"]["ner"] = {"counts": str(tmp_path), "kind": "word"}
    before, getters = nlp.config.copy(), dict(nlp.vocab.lex_attr_getters)
    saved = without_text(nlp).config
    assert [saved["paths"][key] for key in paths] == [None, REMOVED, "/rules", "spacy"]
    assert saved["initialize"]["components"]["ner"] == {"counts": REMOVED, "kind": "word"}
    assert nlp.config == before and nlp.vocab.lex_attr_getters == getters
