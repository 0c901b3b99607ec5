import re

import pytest
import spacy
from typer.testing import CliRunner

from spacy_reliable_ner.cli import app
from spacy_reliable_ner.corpora import read_corpus
from spacy_reliable_ner.evaluation import evaluate
from tests.conftest import ROOT, confidences, set_temperature


def run(*arguments):
    return CliRunner().invoke(app, ["calibrate", *map(str, arguments)])


def test_calibration_lowers_the_error_and_drops_only_unlikely_entities(
    trained, test_texts, tmp_path
):
    gold = read_corpus(data := ROOT / "assets" / "sample" / "dev.jsonl", "en")
    set_temperature(trained, 0.2)  # overconfident
    trained.to_disk(tmp_path / "model")
    result = run(tmp_path / "model", data, tmp_path / "calibrated")
    calibrated = spacy.load(tmp_path / "calibrated")
    ner = calibrated.get_pipe("reliable_ner")
    kept, ner.threshold = confidences(calibrated, test_texts), 0.0
    assert kept == {k: p for k, p in confidences(calibrated, test_texts).items() if p >= 0.25}
    assert "below a confidence of 0.25" in result.output
    errors = [evaluate(nlp, gold)["calibration"]["ece"] for nlp in (trained, calibrated)]
    printed = re.search(r"([\d.]+) before, ([\d.]+) after", result.output).groups()
    assert list(map(float, printed)) == pytest.approx(errors, abs=1e-3) and errors[1] < errors[0]
    for text in test_texts:
        assert calibrated(text).to_json()["ents"] == trained(text).to_json()["ents"]
