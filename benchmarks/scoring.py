"""The ways in which a trained pipeline is scored on a test split."""

import time
from bisect import bisect_right
from collections import Counter, defaultdict
from statistics import mean

from spacy.tokens import Doc, Span

from spacy_reliable_ner.evaluation import Mode, predict, report

GOLD = Mode(gold_segmentation=True)
COUNTS = (0, 5, 10, 100, 1000, 10_000)  # the thresholds of Lin's signals


def majority_vote(docs):
    """Give each word the type, or O, that most of its tokens in `docs` have (Zhang et al., 3.3)."""
    votes = defaultdict(Counter)
    for token in (token for doc in docs for token in doc):
        votes[token.orth][token.ent_type_] += 1
    for doc in docs:
        spans = []
        for token in doc:
            counts = votes[token.orth]
            label = max(counts, key=lambda each: (counts[each], each == token.ent_type_))
            opens = token.is_sent_start or (token.ent_iob_ == "B" and label == token.ent_type_)
            if label and spans and spans[-1][1:] == [token.i, label] and not opens:
                spans[-1][1] += 1
            elif label:
                spans.append([token.i, token.i + 1, label])
        doc.ents = [Span(doc, *span) for span in spans]
    return docs


def _with_line_breaks(nlp, gold):
    """Raw text with a line for each sentence. A break takes the place of a space, so the entities
    can go back on the gold text at the same offsets."""
    texts = ["\n".join(sentence.text for sentence in doc.sents) for doc in gold]
    docs = [nlp.make_doc(doc.text) for doc in gold]
    for doc, tagged in zip(docs, nlp.pipe(texts), strict=True):
        doc.ents = [doc.char_span(e.start_char, e.end_char, e.label_) for e in tagged.ents]
    return docs


def _in_upper_case(nlp, gold):
    """Letters whose capital is longer, such as ß, stay, so that no offset moves."""
    shouted = []
    for doc in gold:
        words = ["".join(c.upper() if len(c.upper()) == 1 else c for c in t.text) for t in doc]
        spaces, starts = [bool(t.whitespace_) for t in doc], [t.is_sent_start for t in doc]
        shouted.append(Doc(nlp.vocab, words, spaces, sent_starts=starts))
    docs = [
        Doc(nlp.vocab, [t.text for t in doc], [bool(t.whitespace_) for t in doc]) for doc in gold
    ]
    for doc, tagged in zip(docs, nlp.pipe(shouted), strict=True):
        doc.ents = [Span(doc, e.start, e.end, e.label_) for e in tagged.ents]
    return docs


def _in_mode(**mode):
    return lambda nlp, gold: predict(nlp, gold, Mode(**mode))


SCORINGS = {
    "gold": _in_mode(gold_segmentation=True),
    "collection": _in_mode(gold_segmentation=True, collection=True),
    "raw": _in_mode(),
    "lines": _with_line_breaks,
    "lower": _in_mode(gold_segmentation=True, lower_case=True),
    "upper": _in_upper_case,
    "sentences": _in_mode(gold_segmentation=True, by_sentence=True),
    "lower_sentences": _in_mode(gold_segmentation=True, by_sentence=True, lower_case=True),
    "document_vote": lambda nlp, gold: [majority_vote([d])[0] for d in predict(nlp, gold, GOLD)],
    "corpus_vote": lambda nlp, gold: majority_vote(predict(nlp, gold, GOLD)),
}


def score(nlp, scoring, gold, train):
    started = time.process_time()
    docs = SCORINGS[scoring](nlp, gold)
    speed = sum(map(len, gold)) / (time.process_time() - started)
    full = report(gold, docs, train=train)
    return {
        "words_a_second": round(speed),
        **{key: full[key] for key in ("ents_p", "ents_r", "ents_f", "names", "document_counts")},
        "ece": full["calibration"] and full["calibration"]["ece"],
    }


def gates_by_count(nlp, gold):
    """Each gate's mean over the words that training lacks, by their count for the vectors."""
    values = defaultdict(lambda: defaultdict(list))
    for doc in gold:
        for row in nlp.get_pipe("reliable_ner").inspect(nlp.make_doc(doc.text)):
            least = COUNTS[bisect_right(COUNTS, row["vector_count"]) - 1]
            for gate, value in row["gates"].items() if not row["train_count"] else ():
                values[gate][least].append(value)
    return {gate: {n: mean(v) for n, v in sorted(own.items())} for gate, own in values.items()}
