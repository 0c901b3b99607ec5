"""`redact` beside Presidio as it comes, on EWT's emails.

    python -m benchmarks.redaction dev|test [PIPELINE]
    python -m benchmarks.redaction scaling

Both read the same untokenised text. `dev` also tries other values of `HIDDEN_FROM`. `scaling` times
awkward texts at two sizes, with a pipeline of rules, to show that time grows only with the size.
"""

import argparse
import base64
import random
import re
import time
from collections import defaultdict

import spacy
import tldextract
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import NlpEngineProvider

from spacy_reliable_ner.redacting.finding import HIDDEN_FROM, FindTask
from spacy_reliable_ner.redacting.job import stand_ins

from . import common

_CLOSING = re.compile(r"[.,;:!?)\]>%]+|n't|'(s|m|d|re|ve|ll)", re.IGNORECASE)


def raw_text(doc):
    """The text with its punctuation closed up, and each token's offsets and annotation."""
    text, tokens = "", []
    for token in doc:
        if token.i and token.is_sent_start:
            text += " " if text[-1] in ".?!" else "\n"
        elif token.i and not (_CLOSING.fullmatch(token.text) or text[-1] in "([<$"):
            text += " "
        tokens.append((len(text), len(text) + len(token), token))
        text += token.text
    return text, tokens


def score(documents, results):
    """A person is the mentions in one email that are linked by a shared word."""
    people, mentions, others, unnamed = [], [], [], []
    for (text, tokens), spans in zip(documents, results, strict=True):
        covered = {i for start, end, *_ in spans for i in range(start, end)}
        hidden = {}
        for start, end, token in tokens:
            if letters := [i in covered for i in range(start, end) if text[i].isalnum()]:
                hidden[token.i] = all(letters)
                if token.ent_type_ != "PER":
                    others.append(any(letters))
                    unnamed += [any(letters)] * (not token.ent_type_)
        groups = defaultdict(list)
        for entity in (entity for entity in tokens[0][2].doc.ents if entity.label_ == "PER"):
            mentions.append(all(hidden.get(token.i, True) for token in entity))
            words = {token.text.lower() for token in entity if len(token.text.strip(".,'")) > 1}
            linked = [key for key in groups if key & words]
            outcomes = [each for key in linked for each in groups.pop(key)]
            groups[frozenset(words.union(*linked))] += [*outcomes, mentions[-1]]
        people += map(all, groups.values())
    return [(sum(each), len(each)) for each in (people, mentions, others, unnamed)]


def presidio():
    """The default analyzer. It gets the model's path, and its bundled list of domains."""
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    configuration = NlpEngineProvider().nlp_configuration
    configuration["models"][0]["model_name"] = common.vectors("en")
    return AnalyzerEngine(
        nlp_engine=NlpEngineProvider(nlp_configuration=configuration).create_engine()
    )


def scaling(size=8000):
    """Processor seconds for texts of `size` characters, and of ten times as many."""
    nlp, draw = spacy.blank("en"), random.Random(0)
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Tobias Okafor"}])
    texts = {
        "prose": "Dear Tobias Okafor, call 212-555-0147 or write to t@x.example by 3 May. ",
        "repeated base64": "AAAA",
        "random base64": base64.b64encode(draw.randbytes(10 * size)).decode(),
        "wrapped base64": base64.encodebytes(draw.randbytes(10 * size)).decode(),
        "spaced digits": " ".join(draw.choices("0123456789", k=5 * size)),
        "dates": "2025-03-04 09:12:00 ",
        "dotted words": "ab.",
        "escapes": "a%20&amp;\\n=C3=AB ",
        "one name": "Okafor Tobias ",
        "spaces": " ",
    }
    print(f"text | {size:,} characters | {10 * size:,} | ratio")
    task = FindTask(lambda: nlp, None)
    stand_ins(task, [texts["prose"]])
    for name, unit in texts.items():
        seconds = []
        for length in (size, 10 * size):
            start = time.process_time()
            stand_ins(task, [(unit * (length // len(unit) + 1))[:length]])
            seconds.append(time.process_time() - start)
        print(f"{name} | {seconds[0]:.3f} | {seconds[1]:.3f} | {seconds[1] / seconds[0]:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=["dev", "test", "scaling"])
    parser.add_argument("pipeline", nargs="?")
    arguments = parser.parse_args()
    if arguments.split == "scaling":
        return scaling()
    documents = list(map(raw_text, common.gold("ewt-email", arguments.split)))
    texts = [text for text, _ in documents]

    systems = {}

    def report(name, hide):
        start = time.process_time()
        results = hide()
        speed = sum(map(len, texts)) / (time.process_time() - start)
        systems[name] = score(documents, results)
        cells = (f"{100 * part / whole:.1f} ({part}/{whole})" for part, whole in systems[name])
        print(name, *cells, f"{speed:,.0f}", sep=" | ", flush=True)

    print("system | people | mentions | other words | words outside names | characters a second")
    analyzer = presidio()
    contacts = [
        e
        for e in analyzer.get_supported_entities()
        if e not in ("LOCATION", "NRP", "DATE_TIME", "ORGANIZATION")
    ]
    for name, entities in (("Presidio", None), ("Presidio, people", contacts)):
        analyzer.analyze(texts[0], "en")
        report(
            name,
            lambda e=entities: [
                [(r.start, r.end) for r in analyzer.analyze(t, "en", e)] for t in texts
            ],
        )
    nlp = spacy.load(arguments.pipeline or common.model_path("headline-ewt-default"))
    for least in (0.5, 0.4, 0.3, 0.2, 0.1) if arguments.split == "dev" else (HIDDEN_FROM,):
        for name, labels in (("redact", None), ("redact --labels PER", ["PER"])):
            stand_ins(task := FindTask(lambda: nlp, labels, least), texts[:1])
            report(f"{name}, from {least}", lambda task=task: stand_ins(task, texts))
    if arguments.split == "test":
        common.save_result("redaction", {"systems": systems})


if __name__ == "__main__":
    main()
