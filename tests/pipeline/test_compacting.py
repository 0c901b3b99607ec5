import numpy as np
import pytest
import spacy
from spacy.vectors import Vectors

from spacy_reliable_ner import compact
from spacy_reliable_ner.core.words.quantised import quantise
from tests.conftest import confidences, fit, marked, sample_examples, tiny_pipeline


def with_vectors(nlp, width=300):
    """Every third word has none, and the last ones borrow theirs."""
    splits = (sample_examples(nlp, split) for split in ("train", "test"))
    words = sorted({token.text for each in splits for eg in each for token in eg.reference})
    words = [word for n, word in enumerate(words) if n % 3]
    data = np.random.default_rng(0).normal(size=(len(words) - 50, width)).astype("f")
    nlp.vocab.vectors = Vectors(data=data, keys=list(map(nlp.vocab.strings.add, words[:-50])))
    for row, word in enumerate(words[-50:]):
        nlp.vocab.vectors.add(nlp.vocab.strings.add(word), row=row)
    return nlp


@pytest.fixture(scope="module", params=[False, True], ids=["frozen", "tuned"])
def path(request, tmp_path_factory):
    nlp = tiny_pipeline(with_vectors(spacy.blank("en")), model={"tune_vectors": request.param})
    fit(nlp, sample_examples(nlp)[:40], epochs=6, batch_size=2).to_disk(
        path := tmp_path_factory.mktemp("whole")
    )
    return path


def size(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def assert_alike(found, expected):
    sure = {key: value for key, value in expected.items() if value > 0.55}
    assert len(sure) > 20 and {key: found.get(key) for key in sure} == pytest.approx(sure, abs=0.02)


def test_it_tags_alike_without_the_vectors_wherever_it_is_sourced(path, tmp_path, test_texts):
    expected = confidences(nlp := spacy.load(path), test_texts)
    before = nlp.get_pipe("reliable_ner").inspect(nlp.make_doc(test_texts[0]))
    table_bytes = nlp.vocab.vectors.data.nbytes
    compact(compact(nlp)).to_disk(tmp_path)
    assert size(path) - size(tmp_path) > 0.85 * table_bytes
    small, other = spacy.load(tmp_path), with_vectors(spacy.blank("en"), 5)
    with pytest.warns(UserWarning, match="W113"):  # spaCy compares the pipelines' vectors.
        other.add_pipe("reliable_ner", source=small)
    for each in (
        nlp,
        small,
        spacy.blank("en").from_config(small.config).from_bytes(small.to_bytes()),
        other,
    ):
        assert_alike(confidences(each, test_texts), expected)
    after = small.get_pipe("reliable_ner").inspect(small.make_doc(test_texts[0]))
    assert [row["vector_count"] for row in after] == [row["vector_count"] for row in before]


def test_it_is_fine_tuned_as_any_other(path, tmp_path):
    nlp = compact(spacy.load(path))
    example = marked(nlp, "They flew the [Zorblax Nine CRAFT] home.")
    fit(nlp, [example], epochs=4, optimizer=nlp.resume_training()).to_disk(tmp_path)
    assert [(e.text, e.label_) for e in spacy.load(tmp_path)(example.text).ents] == [
        ("Zorblax Nine", "CRAFT")
    ]


def test_vectors_that_another_model_reads_stay(path):
    nlp = spacy.load(path)
    nlp.add_pipe("tok2vec", config={"model": {"pretrained_vectors": True}})
    assert compact(nlp).vocab.vectors.size


def test_a_row_is_off_by_at_most_half_a_unit():
    table = np.random.default_rng(0).normal(size=(50, 9)) * np.logspace(-6, 6, 50)[:, None]
    table[3] = 0
    errors = np.abs(quantise(table).rows(np.arange(50)) - table)
    assert (errors <= np.abs(table).max(axis=1, keepdims=True) / 253).all()
