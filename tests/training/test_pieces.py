"""Long documents."""

import random
from collections import Counter

import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_reliable_ner.core.pipeline.loop import batch_by_pieces
from spacy_reliable_ner.core.text.tokens import flatten
from spacy_reliable_ner.core.training import augmenting
from spacy_reliable_ner.core.training.pieces import Whole
from tests.conftest import fit, marked, predictor_of, sample_examples, tiny_pipeline, trainer_of

pytestmark = pytest.mark.filterwarnings("ignore:.*W102")


def merged(nlp, examples):
    reference = Doc.from_docs([example.reference for example in examples], exclude=["user_data"])
    return Example(nlp.make_doc(reference.text), reference)


def contents(docs):
    spans = [span for doc in docs for span in (*doc.ents, *doc.spans.get("sc", ()))]
    return Counter(t.text for doc in docs for t in doc), Counter((s.text, s.label_) for s in spans)


@pytest.mark.parametrize("seed", range(6))
def test_pieces_are_bounded_and_lose_nothing(seed):
    rng, nlp = random.Random(seed), spacy.blank("en")
    stops = [".", "\n\n", "Inc."] * (seed % 2)  # Half of the texts are one endless sentence.
    words = rng.choices(["Ann", "Pell", "can't", "a-b", "saw", "it", "\n", *stops], k=3000)
    reference = Doc(nlp.vocab, words)
    starts = [n for n in range(0, 2990, 9) if words[n].strip() and words[n + 3].strip()]
    reference.ents = [Span(reference, n, n + 4, "X") for n in starts]
    reference.spans["sc"] = [Span(reference, n + 3, n + 6, "Y") for n in starts[::3]]
    example = Example(nlp.make_doc(reference.text), reference)
    pieces = [make() for make in Whole(example).pieces(400)]
    assert max(map(len, pieces)) < 700 and len(pieces) <= len(example) / 400 + 1
    for side in ("predicted", "reference"):
        assert contents([getattr(p, side) for p in pieces]) == contents([getattr(example, side)])
    assert all(piece.predicted.text.split() == piece.reference.text.split() for piece in pieces)


def test_a_piece_has_mentions_from_the_other_end_of_the_document():
    nlp, filler = spacy.blank("en"), "It was as wet as it had ever been. " * 300
    example = marked(nlp, f"Mayor [Ilsa Drummock PER] won. {filler} Then [Drummock PER] left.")
    first = Whole(example).pieces(200)[0]()
    assert [ent.text for ent in first.reference.ents] == ["Ilsa Drummock", "Drummock"]


def test_the_batcher_bounds_every_step():
    nlp = spacy.blank("en")
    short = sample_examples(nlp)
    examples = [merged(nlp, short[:40]), *short[40:]]
    batches = list(batch_by_pieces(400)(examples))
    assert max(sum(map(len, batch)) for batch in batches) < 1200
    assert contents([e.reference for b in batches for e in b]) == contents(
        [e.reference for e in examples]
    )


def test_pieces_count_and_leave_out_their_whole_document(trained, monkeypatch):
    seen, disguise = [], augmenting.disguise
    monkeypatch.setattr(augmenting, "disguise", lambda *a: seen.append(a) or disguise(*a))
    example = merged(trained, sample_examples(trained, "test") + sample_examples(trained, "dev"))
    before = predictor_of(trained).words.lexicon.counts.sum()
    for batch in list(batch_by_pieces(400)([example]))[:2]:
        trained.update(batch)
    lexicon, whole = predictor_of(trained).words.lexicon, flatten([example.predicted])
    assert lexicon.counts.sum() - before == 2 * len(whole)
    for tokens, _, _, shares, *_ in seen:
        assert set(tokens.fingerprints) == set(whole.fingerprints)
        assert shares[0][:, 2].sum() == 2 * len(whole) > 4 * len(tokens)


def test_one_document_that_is_the_whole_corpus_trains_in_steps():
    nlp = tiny_pipeline()
    fit(nlp, [merged(nlp, sample_examples(nlp))], 7)
    assert trainer_of(nlp).state.steps > 70
    assert predictor_of(nlp).network.weights["encoder.words.table.weight"].any()
    assert nlp.evaluate(sample_examples(nlp, "dev"))["ents_f"] > 0.6
