"""Confidence and supporting sentences, as users meet them."""

import json
from collections import Counter

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from spacy_reliable_ner.core.nn.attention import GatedAttention
from tests.conftest import attending_pipeline, fit, read_sample, sample_examples, set_temperature

pytestmark = pytest.mark.corpus_attention


@pytest.fixture
def docs(trained, test_texts):
    return list(trained.pipe(test_texts))


def records(doc):
    return [(e.text, e._.ner_confidence, e._.supporting_sentences) for e in doc.ents]


def test_evidence_is_real(docs):
    sources = {row["id"]: row["text"] for row in read_sample("train")}
    levels = Counter()
    for doc in docs:
        rows, totals, counts = doc._.supporting_sentences, Counter(), Counter()
        assert json.loads(json.dumps(rows)) == rows
        assert rows == [row for sent in (doc[:],) for row in sent._.supporting_sentences]
        for row in rows:
            token = next(token for token in doc if token.idx == row["token_start"])
            assert (
                token.ent_type_ and row["text"][row["start"] : row["end"]].lower() == token.lower_
            )
            assert row["text"] in (
                doc.text if row["level"] == "document" else sources[row["doc_id"]]
            )
            totals[token.i, row["level"]] += row["weight"]
            counts[token.i, row["level"]] += 1
            levels[row["level"]] += 1
        assert list(totals.values()) == pytest.approx([1] * len(totals), abs=1e-5)
        assert all(n <= {"document": 4, "corpus": 5}[level] for (_, level), n in counts.items())
    assert min(levels["document"], levels["corpus"]) > 50


def test_the_recorded_weights_are_the_attentions_own(trained, test_texts, monkeypatch):
    seen = []
    forward = GatedAttention.forward

    def noting(*arguments):
        seen.extend((result := forward(*arguments))[1].flatten().tolist())
        return result

    monkeypatch.setattr(GatedAttention, "forward", noting)
    trained.get_pipe("reliable_ner").inspect(trained.make_doc(text := " ".join(test_texts[:4])))
    rows = trained(text)._.supporting_sentences
    recorded = {row["weight"] for row in rows if row["level"] == "document"}
    assert len(recorded) > 5
    assert all(min(abs(weight - each) for each in seen) < 5e-4 for weight in recorded)


def test_each_sentence_is_stored_once(docs):
    for doc in docs:
        (stored,) = (value[2:] for key, value in doc.user_data.items() if key[3] is None)
        distinct = {(row["text"], row["doc_id"]) for row in doc._.supporting_sentences}
        assert sorted(zip(*stored, strict=True)) == sorted(distinct)


def test_records_survive_serialisation(docs):
    vocab, expected = spacy.blank("en").vocab, list(map(records, docs))
    assert [records(Doc(vocab).from_bytes(doc.to_bytes())) for doc in docs] == expected
    stored = DocBin().from_bytes(DocBin(docs=docs, store_user_data=True).to_bytes())
    assert list(map(records, stored.get_docs(vocab))) == expected


def test_records_follow_entities_into_other_docs(docs):
    def summary(ents):
        return [(e._.ner_confidence, [r["text"] for r in e._.supporting_sentences]) for e in ents]

    assert summary(Doc.from_docs(docs[:3]).ents) == summary(e for d in docs[:3] for e in d.ents)
    part = docs[0][docs[0].ents[1].start :]
    assert summary(part.as_doc(copy_user_data=True).ents) == summary(part.ents)


def test_recording_can_be_turned_off(trained, docs, test_texts):
    trained.get_pipe("reliable_ner").record_evidence = False
    for doc, before in zip(trained.pipe(test_texts), docs, strict=True):
        assert doc._.supporting_sentences == []
        assert [row[:2] for row in records(doc)] == [row[:2] for row in records(before)]
        assert "Pellmouth" not in str(doc.user_data) and ". " not in str(doc.user_data)


def test_threshold(trained_path, docs, test_texts):
    strict = spacy.load(trained_path, config={"components.reliable_ner.threshold": 0.8})
    every = [row for doc in docs for row in records(doc)]
    kept = [row for doc in strict.pipe(test_texts) for row in records(doc)]
    assert kept == [row for row in every if row[1] >= 0.8] and 0 < len(kept) < len(every)


def test_no_stale_confidence(trained, docs):
    doc = docs[0]
    first, *rest = doc.ents
    doc.ents = [Span(doc, first.start, first.end, "OTHER"), *rest]
    assert doc.ents[0]._.ner_confidence is None and doc.ents[1]._.ner_confidence > 0
    trained(doc).ents = [first, *rest]
    assert doc.ents[0]._.ner_confidence is None and doc.ents[1]._.ner_confidence > 0


def test_a_training_document_never_retrieves_itself(trained):
    found = 0
    for row in read_sample("train")[:20]:
        for text in (row["text"], row["text"].replace("\n\n", " ")):
            sources = [r["doc_id"] for r in trained(text)._.supporting_sentences]
            assert row["id"] not in sources
            found += sum("-" in source for source in sources)
    assert found > 100


@pytest.mark.parametrize(
    ("match", "expected"),
    [
        ("exact", {"Tolvey"}),
        ("lower", {"Tolvey", "TOLVEY"}),
        ("norm", {"Tolvey", "TOLVEY", "Tollvey"}),
        ("lemma", {"Tolvey", "Tolveys"}),
    ],
)
def test_match_keys(match, expected):
    def annotate(doc):
        for token in doc:
            token.lemma_ = token.text.rstrip("s") or "s"
            token.norm_ = token.lower_.replace("ll", "l")
        return doc

    nlp = attending_pipeline(match=match, first_phase_steps=0)
    examples = sample_examples(nlp)[:12]
    for example in examples:
        annotate(example.predicted)
    fit(nlp, examples, 12)
    text = "She met Tolvey. Tolvey left. TOLVEY won. Tollvey ran. The Tolveys sang."
    rows = nlp(annotate(nlp.make_doc(text)))._.supporting_sentences
    mine = [row for row in rows if row["token_start"] == 8 and row["level"] == "document"]
    assert {row["text"][row["start"] : row["end"]] for row in mine} == expected
    if match == "lemma":
        with pytest.raises(ValueError, match="Run a lemmatizer"):
            nlp(text)


@pytest.mark.filterwarnings("ignore:.*W101")
@pytest.mark.parametrize("number", range(8))
def test_a_part_of_a_doc_never_covers_its_neighbours_records(trained, docs, number):
    def summary(ents):
        return [(e._.ner_confidence, [r["text"] for r in e._.supporting_sentences]) for e in ents]

    doc, other = docs[number], docs[number + 1]
    cut = doc.ents[len(doc.ents) // 2].start
    head, tail = (part.as_doc(copy_user_data=True) for part in (doc[:cut], doc[cut:]))
    alone = [trained(part.text) for part in (head, tail)]
    assert summary(alone[0].ents + alone[1].ents) != summary(doc.ents)
    for parts in ([alone[0], tail], [head, alone[1]], [other, tail], [head, other], [tail, head]):
        merged = Doc.from_docs(parts, ensure_whitespace=False)
        assert summary(merged.ents) == summary(e for part in parts for e in part.ents)


def test_records_that_cannot_be_told_apart_give_no_confidence(trained, docs):
    set_temperature(trained, 3.0)
    first, second, cut = docs[0], trained(docs[0].text), docs[0].ents[2].start
    parts = [part.as_doc(copy_user_data=True) for part in (first[:cut], second[cut:])]
    assert {e._.ner_confidence for e in Doc.from_docs(parts, ensure_whitespace=False).ents} == {
        None
    }


def test_confidence_goes_to_json_and_back(trained, test_texts):
    doc = trained(test_texts[0])
    data = json.loads(json.dumps(doc.to_json(underscore=["ner_confidence"])))
    expected = [ent._.ner_confidence for ent in doc.ents]
    assert expected and [row["confidence"] for row in data["_"]["ner_confidence"]] == expected
    restored = Doc(Vocab()).from_json(data)
    assert [ent._.ner_confidence for ent in restored.ents] == expected
    assert trained("").to_json(underscore=["ner_confidence"])["_"] == {"ner_confidence": []}
