import json

import pytest
import spacy

from spacy_reliable_ner.corpora.corpus import read_annotations
from spacy_reliable_ner.corpora.options import ReadOptions
from spacy_reliable_ner.corpora.origins import ORIGIN_KEY


class Result:
    """What a file was read as, in plain values."""

    def __init__(self, docs, report):
        self.docs = docs
        self.changes = report.changes
        self.warnings = report.warnings
        self.losses = report.losses()
        self.detected = "\n".join(report.detected)
        self.dropped = report.dropped_nested
        self.spans = [(span.text, span.label_) for doc in docs for span in doc.spans.get("sc", ())]
        self.ids = [doc.user_data["id"] for doc in docs]
        self.words = [token.text for doc in docs for token in doc]
        self.entities = [(span.text, span.label_) for doc in docs for span in doc.ents]
        self.unknown = [token.text for doc in docs for token in doc if token.ent_iob == 0]

    @property
    def sentences(self):
        return [[[token.text for token in span] for span in doc.sents] for doc in self.docs]


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Write text, bytes or a list of JSON records to a file, and read it."""
    english = spacy.blank("en")
    folder = tmp_path_factory.mktemp("corpora")

    def read(content, name="data.txt", lang=english, **options):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Result(*read_annotations(path, lang, ReadOptions(**options)))

    return read


def own_data(doc):
    """A Doc's user data without its place in the file."""
    return {key: value for key, value in doc.user_data.items() if key != ORIGIN_KEY}
