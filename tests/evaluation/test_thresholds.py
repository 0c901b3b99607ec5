import numpy as np
import pytest
import spacy
from scipy.stats import binomtest
from spacy.tokens import DocBin

from spacy_reliable_ner.core.decoding.spans import Spans
from spacy_reliable_ner.core.runtime.thresholds import beyond
from spacy_reliable_ner.errors import InputError
from spacy_reliable_ner.evaluation import evaluate
from spacy_reliable_ner.evaluation.calibrate import calibrate
from spacy_reliable_ner.evaluation.thresholds import Trial, choose, fit_thresholds, wilson
from tests.conftest import confidences, predictor_of, sample_examples
from tests.release.support import run


@pytest.fixture(scope="module")
def gold():
    nlp = spacy.blank("en")
    return [each.reference for split in ("dev", "test") for each in sample_examples(nlp, split)]


def hidden(nlp, gold):
    """By label, whether redacting `doc.ents` removes each gold entity."""
    outcomes = {}
    for doc, tagged in zip(gold, nlp.pipe(doc.text for doc in gold), strict=True):
        for ent in doc.ents:
            gone = all(t.ent_type or t.is_punct or t.is_space for t in tagged[ent.start : ent.end])
            outcomes.setdefault(ent.label_, []).append(gone)
    return outcomes


def test_the_interval_is_wilsons():
    assert wilson(0.9, 20) == pytest.approx(
        binomtest(18, 20).proportion_ci(0.9, "wilson"), abs=1e-4
    )


def simulated(rng, goal, size, label="A"):
    """A calibrated tagger's predictions; or names of which a share of 0.3 √t is missed at t."""
    if goal == "precision":
        levels = rng.beta(2, 0.5, size)
        return [Trial(label, f"{label}{n}", p, rng.random() < p) for n, p in enumerate(levels)]
    return [Trial(label, f"{label}{n}", (u / 0.3) ** 2) for n, u in enumerate(rng.random(size))]


@pytest.mark.parametrize("goal, target", [("precision", 0.9), ("recall", 0.95)])
def test_the_target_is_met_on_new_data_nine_times_in_ten(goal, target):
    rng = np.random.default_rng(0)
    _, _, levels, correct = map(np.array, zip(*simulated(rng, goal, 20_000), strict=True))
    shares = []
    for _ in range(60):
        kept = levels >= choose(simulated(rng, goal, 300), ["A"], goal, target)["A"]
        shares.append(correct[kept].mean() if goal == "precision" else kept.mean())
    assert np.quantile(shares, 0.1) >= target and np.mean(shares) < (1 + target) / 2


@pytest.mark.parametrize("goal, sign", [("precision", 1), ("recall", -1)])
@pytest.mark.parametrize("seed", range(5))
def test_a_higher_target_is_never_laxer(goal, sign, seed):
    rng = np.random.default_rng(seed)
    trials = simulated(rng, goal, 20 * seed + 5) + simulated(rng, goal, 8, "B")
    chosen = [[*choose(trials, "ABC", goal, t).values()] for t in np.linspace(0.5, 0.999, 12)]
    assert (sign * np.diff(chosen, axis=0) >= 0).all()


def test_a_label_leaves_the_shared_threshold_only_on_its_own_evidence():
    sure = [Trial("A", str(n), 1.0) for n in range(1000)]
    few = [Trial("B", f"b{n}", 1.0 if n else 0.002) for n in range(23)]
    short = [Trial("C", f"c{n}", 1.0 if n % 2 else 0.1) for n in range(23)]
    least = choose(sure + few + short, "ABCD", "recall", 0.95)
    assert least == {"A": 0.5, "B": 0.5, "C": pytest.approx(0.1, rel=0.12), "D": 0.5}


def test_the_mentions_of_a_name_are_one_trial():
    trials = simulated(np.random.default_rng(0), "recall", 100)
    assert choose(trials * 9, "A", "recall", 0.9) == choose(trials, "A", "recall", 0.9)


@pytest.mark.parametrize("seed", range(10))
def test_each_free_token_goes_to_its_best_candidate(seed):
    rng = np.random.default_rng(seed)
    starts = rng.integers(0, 9, 6)
    spans = Spans(starts, starts + rng.integers(1, 4, 6), np.arange(6), 0 * starts, rng.random(6))
    best, candidates = spans.take(np.array([0])), spans.take(np.arange(1, 1 + seed % 6))
    expected = {
        token: label
        for start, end, label, *_ in sorted(zip(*candidates, strict=True), key=lambda s: s[4])
        for token in range(start, end)
        if not best.starts[0] <= token < best.ends[0]
    }
    more = zip(*beyond(best, candidates, 11)[:3], strict=True)
    assert [(t, label) for a, b, label in more for t in range(a, b)] == sorted(expected.items())


def test_a_precision_is_stored_and_reached(trained, trained_path, gold, tmp_path):
    DocBin(docs=gold).to_disk(data := tmp_path / "dev.spacy")
    printed = run("calibrate", trained_path, data, tmp_path / "strict", "--precision", 0.9).output
    strict = spacy.load(tmp_path / "strict")
    before, after = evaluate(trained, gold), evaluate(strict, gold)
    assert before["ents_p"] < 0.9 <= after["ents_p"]
    assert f"{100 * before['ents_r']:.2f} > {100 * after['ents_r']:.2f}" in printed
    texts = [doc.text for doc in gold]
    assert confidences(strict, texts).keys() < confidences(trained, texts).keys()

    printed = run("calibrate", tmp_path / "strict", data, tmp_path / "plain").output
    assert "removed its thresholds" in printed
    assert evaluate(spacy.load(tmp_path / "plain"), gold)["counts"] == before["counts"]


def test_a_recall_goes_beyond_the_best_path(trained, gold):
    texts = [doc.text for doc in gold]
    calibrate(trained, "reliable_ner", gold)
    best, before = confidences(trained, texts), hidden(trained, gold)
    fitted = fit_thresholds(trained, "reliable_ner", gold, recall=0.99)
    ner = trained.get_pipe("reliable_ner")
    ner.from_bytes(ner.to_bytes())
    after = hidden(trained, gold)
    assert np.concatenate([*before.values()]).mean() < 0.99
    assert np.concatenate([*after.values()]).mean() >= 0.99
    for label, outcomes in after.items():
        assert fitted["after"][label]["covered"] == pytest.approx(np.mean(outcomes))
    found = confidences(trained, texts)
    assert best.items() < found.items()
    exact = {
        (n, span.start, span.end, span.label_): probability
        for n, spans in enumerate(ner.candidates(map(trained.make_doc, texts), 1e-4))
        for span, probability in spans
    }
    assert list(found.values()) == pytest.approx([exact.get(key, 0) for key in found], abs=1e-4)
    assert [len(doc.ents) for doc in trained.pipe(["", " ", "."])] == [0, 0, 0]


def test_too_little_data_is_said_to_be_so(trained_path, gold, tmp_path):
    DocBin(docs=gold[:2]).to_disk(data := tmp_path / "dev.spacy")
    printed = run("calibrate", trained_path, data, tmp_path / "model", "--recall", 0.98).output
    assert "NOT ASSURED" in " ".join(printed.split())
    assert "It takes 133 distinct names" in " ".join(printed.split())


def test_scoring_fits_nothing_and_training_keeps_the_thresholds(trained, gold):
    fit_thresholds(trained, "reliable_ner", gold[:5], precision=0.9)
    before = predictor_of(trained)
    trained.evaluate(sample_examples(trained, "test")[:2])
    assert predictor_of(trained) is before
    with pytest.warns(UserWarning, match="calibrate` again"):
        trained.update(sample_examples(trained)[:1])
    assert predictor_of(trained).thresholds == before.thresholds is not None


@pytest.mark.parametrize(
    "targets, message",
    [
        ({"precision": 95}, "such as 0.95"),
        ({"recall": float("nan")}, "such as 0.95"),
        ({"precision": 0.9, "recall": 0.9}, "either"),
    ],
)
def test_bad_targets(trained, gold, targets, message):
    with pytest.raises(InputError, match=message):
        fit_thresholds(trained, "reliable_ner", gold, **targets)


def test_a_recall_takes_away_the_threshold_that_would_undo_it(trained, gold):
    trained.get_pipe("reliable_ner").threshold = 0.99
    fitted = fit_thresholds(trained, "reliable_ner", gold, recall=0.9)
    assert fitted["after"][None]["covered"] >= 0.9
