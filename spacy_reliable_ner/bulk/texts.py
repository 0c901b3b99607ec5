"""One document of an input, or the reason why it cannot be used."""

from dataclasses import dataclass
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, DocBin


@dataclass(frozen=True)
class TextRecord:
    """A document to tag. It is plain data, so it can travel to another process.

    location: where it was read, as in "news.jsonl, line 12".
    fields: its JSON fields, in the input's order.
    text_key: the field that holds the text.
    doc_bytes: a DocBin of this one Doc, if the input was a DocBin.
    """

    location: str
    fields: dict[str, Any]
    text_key: str = "text"
    doc_bytes: bytes | None = None

    @property
    def id(self) -> str:
        """Its own id, or else its location."""
        return self.location if self.fields.get("id") is None else str(self.fields["id"])

    @property
    def text(self) -> str:
        """The text to tag."""
        return self.fields[self.text_key]

    def make_doc(self, nlp: Language) -> Doc:
        """Return a new Doc with no entities, and with the record's id in `user_data`.

        A Doc from a DocBin keeps its tokens, sentences and other annotation.
        """
        if len(self.text) > nlp.max_length:
            raise ValueError(
                f"the text has {len(self.text):,} characters, over the pipeline's max_length of "
                f"{nlp.max_length:,}. Split it into documents"
            )
        if self.doc_bytes is None:
            doc = nlp.make_doc(self.text)
        else:
            [doc] = DocBin().from_bytes(self.doc_bytes).get_docs(nlp.vocab)
        if self.fields.get("id") is not None:
            doc.user_data["id"] = self.fields["id"]
        return doc


@dataclass(frozen=True)
class BadRecord:
    """A record that cannot be read or tagged."""

    location: str
    reason: str

    def __str__(self) -> str:
        return f"{self.location}: {self.reason}"


AnyRecord = TextRecord | BadRecord
