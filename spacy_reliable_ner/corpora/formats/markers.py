"""Gathering tokens into sentences and documents, by the markers, comments and ids between them."""

import re

from ..documents import Sentence, TokenDocument
from ..source import Source, quote

DOCSTART = re.compile(r"(?i:-+DOCSTART-*)(?:\s|$)|[#=<*]*DOCSTART[-#=>*]*$")
_NEWDOC = re.compile(
    r"#+\s*(?:(?<=\s)newdoc\b|newdoc(?=$|_id| id)|new[ _]doc(?:ument)?\b|-?doc[ _-]?start\b-?"
    r"|(?:begin|start)(?: of)?[ _]doc(?:ument)?\b|(?<=###)MEDLINE(?=:)|doc(?:ument)?(?=$| \d+$))"
    r"(?:[ _]id)?\s*[=:]?\s*(.*)",
    re.IGNORECASE,
)
_DOCUMENT_ID = re.compile(
    r"#\s*(?:\w+:+)?(?:(?:doc|document|article|file)(?:[ _-]?(?:id|name))?|pmid)\s*[=:]\s*(.+)",
    re.IGNORECASE,
)
SETTING = re.compile(r"#\s*(?:meta::)?([\w.:-]+)(?: id)?\s*=\s*(.*)")


def is_document_comment(text: str) -> bool:
    """Whether a comment starts or names a document."""
    return bool(_NEWDOC.match(text) or _DOCUMENT_ID.match(text))


class Collector:
    """Builds documents from tokens and boundaries, in the order of the file."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.documents = [TokenDocument(marked=False)]
        self.sentence: Sentence | None = None
        # The text of the sentence to come.
        self.text: str | None = None
        # The ids met so far, the latest last.
        self.ids: dict[str, dict[str, None]] = {"sentence": {}, "document": {}}

    def start_document(self, name: str | None) -> None:
        """Begin a document that the file marks."""
        self.documents[0].marked = True
        self.documents.append(TokenDocument(id=name))
        self.ids["sentence"].clear()
        self.end_sentence()

    def end_sentence(self) -> None:
        """Make the next token start a sentence."""
        self.sentence = None

    def enter(self, role: str, name: str | None, line: int) -> None:
        """Start a sentence or document if its id is new. A blank id repeats the last."""
        seen = self.ids[role]
        if not name or name == next(reversed(seen), None):
            return
        if name in seen:
            raise self.source.error(
                line,
                f"{role} {quote(name)} came earlier, with others between. Sort the file into "
                "reading order, or name the ids with --sentence-column and --document-column.",
            )
        seen[name] = None
        if role == "document":
            self.start_document(name)
        self.end_sentence()

    def read_comment(self, text: str) -> None:
        """Take a document's start, its genre or a sentence's text from a comment."""
        if match := _NEWDOC.match(text):
            self.start_document(match[1] or None)
        elif (match := _DOCUMENT_ID.match(text)) and match[1] != self.documents[-1].id:
            self.start_document(match[1])
        elif (match := SETTING.match(text)) and match[1] == "text":
            self.text = match[2]
        elif match and match[1] == "genre" and not self.documents[-1].sentences:
            self.documents[-1].genre = match[2]

    def add_sentence(self, sentence: Sentence, genre: str | None = None) -> None:
        """Append a sentence to the current document."""
        last = self.documents[-1]
        if not last.marked and last.sentences and genre != last.genre:  # No run spans two genres.
            self.documents.append(last := TokenDocument(marked=False))
        last.genre = last.genre or genre
        last.sentences.append(sentence)

    def add_token(self, word: str, tag: str, line: int, genre: str | None = None) -> None:
        """Append a token to the current sentence, or start one."""
        if self.sentence is None:
            self.sentence, self.text = Sentence(text=self.text), None
            self.add_sentence(self.sentence, genre or self.documents[-1].genre)
        self.sentence.add(word, tag, line)
