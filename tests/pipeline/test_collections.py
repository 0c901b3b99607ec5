"""`use_corpus`, and indexes that users keep."""

import asyncio
import contextlib
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import spacy

from spacy_reliable_ner import CorpusIndex
from tests.conftest import (
    attending_pipeline,
    fit,
    marked,
    predictor_of,
    sample_examples,
    set_network,
)

pytestmark = pytest.mark.corpus_attention


@pytest.fixture
def ner(trained):
    return trained.get_pipe("reliable_ner")


@pytest.fixture
def collection(trained, test_texts):
    docs = list(map(trained.make_doc, test_texts))
    for number, doc in enumerate(docs):
        doc.user_data["id"] = f"mine{number}"
    return docs


def results(nlp, texts):
    return [
        (e.start, e.label_, pytest.approx(e._.ner_confidence, abs=1e-4), sources(e))
        for doc in nlp.pipe(texts)
        for e in doc.ents
    ]


def plain(rows):
    return [(start, label, confidence.expected, ids) for start, label, confidence, ids in rows]


def sources(item):
    return {row["doc_id"] for row in item._.supporting_sentences if row["level"] == "corpus"}


def test_a_collection_is_evidence_within_the_block_only(trained, ner, collection, test_texts):
    before, saved = results(trained, test_texts), ner.to_bytes()
    with pytest.raises(ZeroDivisionError), ner.use_corpus(iter(collection)):
        used = [sources(doc) for doc in trained.pipe(test_texts)]
        assert ner.to_bytes() == saved
        assert plain(results(trained, test_texts)) != before
        raise ZeroDivisionError
    assert all(f"mine{number}" not in ids for number, ids in enumerate(used))
    assert {source.startswith("mine") for ids in used for source in ids} == {True, False}
    assert plain(results(trained, test_texts)) == before
    assert not any(doc.ents or len(doc.user_data) > 1 for doc in collection)


def test_blocks_nest(trained, ner, collection, test_texts):
    with ner.use_corpus(collection):
        outer = results(trained, test_texts)
        with ner.use_corpus([]):
            assert plain(results(trained, test_texts)) != outer
        assert plain(results(trained, test_texts)) == outer


def test_the_input_is_streamed(trained_path, test_texts):
    nlp = spacy.load(trained_path, config={"components.reliable_ner.token_budget": 300})
    alive, most = weakref.WeakSet(), []

    def stream():
        for text in test_texts * 3:
            alive.add(doc := nlp.make_doc(text))
            most.append(len(alive))
            yield doc

    gc.collect()
    assert len(nlp.get_pipe("reliable_ner").build_index(stream()))
    assert max(most) < 8


def test_save_extend_and_merge(trained, ner, collection, test_texts, tmp_path):
    with ner.use_corpus(collection) as whole:
        expected = results(trained, test_texts)
    ner.build_index(collection[:9]).to_disk(tmp_path / "first.index")
    first = CorpusIndex.from_disk(tmp_path / "first.index")
    for index in (
        ner.build_index(collection[6:], base=first),
        ner.build_index(collection[9:]).merge(first),
    ):
        assert len(first) < len(index) == len(whole)
        with ner.use_corpus(index):
            assert plain(results(trained, test_texts)) == expected


def test_the_cap(trained_path, collection):
    nlp = spacy.load(trained_path, config={"components.reliable_ner.max_index_mentions": 40})
    index = nlp.get_pipe("reliable_ner").build_index(collection)
    assert len(index) == 40 >= len(index.passages)


def test_an_index_from_older_weights_is_encoded_again(trained, ner, collection, test_texts):
    old = ner.build_index(collection)
    fit(trained, sample_examples(trained)[:8], 2, optimizer=trained.resume_training())
    with ner.use_corpus(old) as used:
        assert used.passages == old.passages and abs(used.states - old.states).max() > 0.01
    fresh = ner.build_index(collection)
    assert (fresh.mentions["priority"] == used.mentions["priority"]).all()
    assert abs(used.states - fresh.states).max() < 1e-5
    assert old.merge(fresh).states is None


@pytest.mark.parametrize(
    ("settings", "cause"), [({}, "topic model"), ({"match": "exact"}, "match")]
)
def test_an_index_from_another_pipeline_is_refused(ner, collection, settings, cause):
    other = attending_pipeline(**settings)
    foreign = fit(other, sample_examples(other)[:4], 1).get_pipe("reliable_ner").build_index([])
    with pytest.raises(ValueError, match=cause), ner.use_corpus(foreign):
        pass
    with pytest.raises(ValueError, match=cause):
        ner.build_index(collection).merge(foreign)


def test_texts_are_not_docs(ner):
    with pytest.raises(ValueError, match="nlp.make_doc"):
        ner.build_index(["a text"])


def test_each_thread_sees_only_its_own_block(trained, ner, test_texts):
    inside = threading.Barrier(3, timeout=60)

    def request(name):
        docs = list(map(trained.make_doc, test_texts)) if name else []
        for doc in docs:
            doc.user_data["id"] = name
        with ner.use_corpus(docs) if name else contextlib.nullcontext():
            inside.wait()
            seen = set().union(*map(sources, trained.pipe(test_texts)))
            inside.wait()
        return seen & {"left", "right"}

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(request, ["left", "right", None])) == [{"left"}, {"right"}, set()]


def test_a_tasks_block_is_seen_by_no_other_task_or_its_threads(
    trained, ner, collection, test_texts
):
    def sees():
        return "mine" in str([sources(doc) for doc in trained.pipe(test_texts[:6])])

    async def request(opens, together):
        with ner.use_corpus(collection) if opens else contextlib.nullcontext():
            await together.wait()
            seen = sees(), await asyncio.to_thread(sees)
            pooled = await asyncio.get_running_loop().run_in_executor(None, sees)
            await together.wait()
        return *seen, pooled

    async def serve():
        together = asyncio.Barrier(2)
        return await asyncio.gather(request(True, together), request(False, together))

    assert asyncio.run(serve()) == [(True, True, False), (False, False, False)]


def test_one_block_serves_a_pool_of_threads(trained, ner, collection, test_texts):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(trained, test_texts[:4]))
        with ner.use_corpus(collection):
            seen = list(map(sources, pool.map(trained, test_texts)))
            assert seen == list(map(sources, trained.pipe(test_texts))) and "mine" in str(seen)


def test_stored_states_carry_no_labels_of_their_own_document():
    def states(label, leave_out):
        nlp = attending_pipeline(leave_out=leave_out)
        examples = [marked(nlp, f"[Ann PER] left. [Pell LOC] too. We saw [Quorvex {label}].")]
        spacy.util.fix_random_seed(0)
        nlp.initialize(lambda: examples)
        weight = np.random.default_rng(0).normal(size=(9, 2, 32)).astype("f")  # It starts at zero.
        set_network(nlp, {"encoder.words.label_weight": weight})
        store = predictor_of(nlp).store
        return store.encoded(store.index).states.tolist()

    assert states("PER", True) == states("LOC", True) != []
    assert states("PER", False) != states("LOC", False)
