"""A Hugging Face token classifier, as a command's MODEL and as a teacher."""

import json
import shutil
from pathlib import Path

import pytest

from spacy_reliable_ner.cli.pipelines import is_hub_model, load_pipeline
from spacy_reliable_ner.core.words.hub import HubModel
from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.teaching.guesses import guesses_of
from spacy_reliable_ner.teaching.pipelines import PipelineTeacher
from spacy_reliable_ner.teaching.teachers import model_digest

NAMES = {"Ada": "B-PER", "Quill": "I-PER"}


def answers(nlp, *texts):
    return [[(span.text, span.label_) for span in doc.ents] for doc in nlp.pipe(texts)]


@pytest.mark.parametrize(
    "first, last, single",
    [("B-", "I-", "B-"), ("I-", "I-", "I-"), ("", "", ""), ("B-", "E-", "S-"), ("B_", "L_", "U_")],
)
def test_a_tagger_is_read_in_any_scheme(tagger, first, last, single):
    tags = {"Ada": f"{first}PER", "Quill": f"{last}PER", "Ghent": f"{single}LOC"}
    nlp = load_pipeline(tagger(tags))
    assert answers(nlp, "Ghent met Ada \n Quill Ghent [SEP] \u200b", "", " ", "Ghent") == [
        [("Ghent", "LOC"), ("Ada \n Quill", "PER"), ("Ghent", "LOC")],
        [],
        [],
        [("Ghent", "LOC")],
    ]


def test_names_are_found_in_overlong_sentences_and_in_text_with_no_spaces(tagger, tmp_path):
    load_pipeline(tagger({**NAMES, "李": "B-PER", "明": "I-PER"})).to_disk(tmp_path / "saved")
    nlp = load_pipeline(str(tmp_path / "saved"))
    assert nlp.meta["requirements"][0].startswith("spacy-transformers")
    text = f"xqz Ada Quill Ada and {'x' * 90} " * 40
    assert answers(nlp, text) == [[("Ada Quill", "PER"), ("Ada", "PER")] * 40]
    assert answers(nlp, "我们昨天在会上见到了李明和Ada。") == [[("李明", "PER"), ("Ada", "PER")]]


def test_the_confidence_is_what_it_teaches_and_earlier_entities_stay(tagger):
    nlp = load_pipeline(tagger(NAMES))
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "X", "pattern": "Ada met"}])
    ruled, found = nlp(text := "Ada met Ada Quill").ents
    assert (ruled.label_, ruled._.ner_confidence, found.text) == ("X", None, "Ada Quill")
    assert 0.9 < found._.ner_confidence < 1
    [doc] = PipelineTeacher([nlp]).label([text])
    taught = {guess[:3]: guess.probability for guess in guesses_of(doc)}
    assert taught == pytest.approx(
        {(0, 2, "X"): 1, (2, 4, "PER"): found._.ner_confidence}, abs=1e-4
    )


def test_what_cannot_tag_is_refused(tagger, encoder):
    with pytest.raises(InputError, match="no token classifier"):
        load_pipeline(str(encoder))
    from safetensors.torch import load_file, save_file

    folder = Path(tagger(NAMES))
    weights = load_file(folder / "model.safetensors")
    save_file({k: v for k, v in weights.items() if "classifier" not in k}, folder / "cut")
    (folder / "cut").replace(folder / "model.safetensors")
    with pytest.raises(InputError, match="such as classifier.bias, so its tags would be random"):
        load_pipeline(str(folder))
    config = json.loads((folder / "config.json").read_text())
    config["id2label"] = {n: f"LABEL_{n}" for n in range(3)}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="no O tag, but LABEL_0, LABEL_1"):
        load_pipeline(str(folder))


@pytest.mark.parametrize("name", ["training/model-bset", "./a/b", "a/b/c", "en_core_web_xx"])
def test_a_mistyped_pipeline_is_not_looked_for_on_the_hub(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "training").mkdir()
    assert is_hub_model("dslim/bert-base-NER") and not is_hub_model(name)
    with pytest.raises(InputError, match="Cannot load the pipeline .* Hugging Face token class"):
        load_pipeline(name)


def test_a_hub_teachers_digest_follows_its_revision(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    (repository := tmp_path / "models--owner--name" / "refs").mkdir(parents=True)
    for commit in ("a" * 40, "b" * 40):
        shutil.copytree(encoder, repository.parent / "snapshots" / commit)
        (repository / "main").write_text(commit)
        assert model_digest(HubModel("owner/name")) == f"owner/name {commit}"
    with pytest.raises(InputError, match="Cannot load the config of owner/other"):
        load_pipeline("owner/other")
