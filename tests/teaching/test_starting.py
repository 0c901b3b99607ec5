import pytest
import spacy
import torch

from spacy_reliable_ner.core.pipeline.fitting import fit, initialized
from spacy_reliable_ner.core.pipeline.presets import apply_settings, make_config
from spacy_reliable_ner.core.training.wrapper import shim_of
from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.evaluation import evaluate
from spacy_reliable_ner.teaching import starting
from tests.conftest import ROOT, TINY_MODEL, marked, sample_examples

TEXT = ROOT / "assets" / "sample" / "train.jsonl"


def configure(start=None, text=TEXT):
    config = make_config("en", preset="fast", start_from=start and str(start), text=str(text))
    settings = {"training.max_steps": 12, "training.optimizer.learn_rate": 0.01}
    apply_settings(config, settings | {f"model.{key}": value for key, value in TINY_MODEL.items()})
    return config


@pytest.fixture(autouse=True)
def lessons(monkeypatch):
    """Each start is learnt briefly, and noted."""
    learnt = []

    def briefly(config, *arguments, **options):
        apply_settings(config, {"training.max_steps": 70, "training.optimizer.learn_rate": 0.02})
        learnt.append(fit(config, *arguments, **options))
        return learnt[-1]

    monkeypatch.setattr(starting, "fit", briefly)
    monkeypatch.setattr(starting, "_latest", {})
    return learnt


def renamed(split):
    docs = [each.reference for each in sample_examples(spacy.blank("en"), split)]
    for doc in docs:
        doc.ents = [spacy.tokens.Span(doc, e.start, e.end, f"my {e.label_}") for e in doc.ents]
    return docs


def test_a_start_with_other_labels_helps_and_is_learnt_once(trained_path, lessons):
    few, test = renamed("dev")[:3], renamed("test")
    first, again, plain = (fit(configure(s), few, "") for s in (trained_path, trained_path, None))
    assert len(lessons) == 1 and first.to_bytes(exclude=["vocab"]) == again.to_bytes(
        exclude=["vocab"]
    )
    assert all(label.startswith("my ") for label in first.get_pipe("reliable_ner").labels)
    assert evaluate(first, test)["ents_f"] > evaluate(plain, test)["ents_f"] + 0.1


def test_words_keep_their_rows_and_labels_start_afresh(trained_path, lessons):
    text = "Zq Zq Zq of of of the the the [Bo A]"
    nlp = initialized(configure(trained_path), lambda nlp: [marked(nlp, text)])
    ours, theirs = (each.get_pipe("reliable_ner") for each in (nlp, *lessons))
    pretrained = {name: torch.tensor(v) for name, v in theirs.predictor.network.weights.items()}
    weights = shim_of(ours.model).network.state_dict(), pretrained

    def rows(tagger, own):
        words = tagger.predictor.words
        numbers = words.features(words.look_up(["the", "of", "Zq"])).table_rows
        return own["encoder.words.table.weight"][numbers]

    assert torch.equal(rows(ours, weights[0]), expected := rows(theirs, weights[1]))
    assert expected.any(dim=1).tolist() == [True, True, False]
    assert torch.equal(*(each["encoder.lstm.recurrent_weight"] for each in weights))
    assert not weights[0]["crf.transitions"].any()


def test_what_cannot_give_a_start_is_refused(trained_path, tmp_path):
    with pytest.raises(InputError, match="given with --text"):
        make_config("en", start_from=str(trained_path))
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "X", "pattern": "Zq"}])
    nlp.to_disk(tmp_path / "ruler")
    for start, message in ("ruler", "finds no name in"), ("absent", "Cannot load --start-from"):
        with pytest.raises(InputError, match=message):
            fit(configure(tmp_path / start), renamed("dev"), "")
