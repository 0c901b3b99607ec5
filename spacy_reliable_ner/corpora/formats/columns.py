"""Files with one token a row: CoNLL columns, and tables from a spreadsheet."""

import re
from dataclasses import dataclass

from ..documents import TokenDocument
from ..source import Source, most, quote
from ..tags import LAYER_SEPARATOR, parse_tag
from .cells import DELIMITERS, Row, close_gaps
from .column_roles import ColumnRoles, find_header, find_roles
from .markers import DOCSTART, SETTING, Collector, is_document_comment

# The lines of markup around the documents and sentences of a vertical file.
_ELEMENT = re.compile(
    r"""\s*<(/?)(doc|document|text|s|p)\b(?:[^<>]*?\bid=["']?([^"'>]+))?[^<>]*>\s*""", re.IGNORECASE
)
# What can go on a label after a space. An id or a score cannot.
_LABEL_WORDS = re.compile(r"\d{0,2}(?:[^\W\d_]|[ &/()'-])*\d{0,2}")


def read_token_rows(source: Source, rows: list[Row], delimiter: str = "") -> list[TokenDocument]:
    """Find the header and the columns' roles, and gather the rows into documents."""
    if header := find_header(source, rows):
        for row in rows[: rows.index(header)]:
            if row.cells and not row.text.startswith("#"):
                source.repair(row.line, f"{quote(row.text)} is above the header", "skipped")
        rows = [row for row in rows[rows.index(header) :] if row.cells != header.cells]
    elif delimiter == "\t":
        rows = close_gaps(rows)
    breaks = {row.line for row in rows if not row.cells or _ELEMENT.fullmatch(row.text)}
    filled = [row for row in rows if row.line not in breaks and not _is_docstart(row)]
    plain = [row for row in filled if not row.cells[0].startswith("#")]
    if not (plain := plain or [row for row in filled if parse_tag(row.cells[-1])]):
        return []
    has_gaps = any(plain[0].line < line < plain[-1].line for line in breaks)
    roles = find_roles(source, plain, header, has_gaps=has_gaps)
    separated = f" separated by {DELIMITERS[delimiter]}" if delimiter else ""
    source.detect(f"{roles.width} columns{separated}: {roles}")
    # Where few rows are as wide as the others, a wider one says nothing about its token.
    is_even = roles.width == 2 or most(len(row.cells) == roles.width for row in plain)
    tags = {row.get(roles.tag) for row in plain}
    reader = _RowReader(source, roles, delimiter, bool(header), is_even, tags, Collector(source))
    for row in rows:
        reader.read(row)
    return reader.collector.documents


def _is_docstart(row: Row) -> bool:
    has_marker = "docstart" in row.text.lower() and any(map(DOCSTART.match, row.cells))
    return has_marker and not SETTING.match(row.text)


@dataclass
class _RowReader:
    """Sorts rows into markers, comments and tokens."""

    source: Source
    roles: ColumnRoles
    delimiter: str
    has_header: bool
    is_even: bool
    tags: set[str]
    collector: Collector
    number: int = 0

    def read(self, row: Row) -> None:
        if not row.cells:
            if self.roles.sentence is None:
                self.collector.end_sentence()
        elif _is_docstart(row):
            named = re.search(r"\((.+)\)", row.text)
            self.collector.start_document(named[1] if named else None)
        elif element := _ELEMENT.fullmatch(row.text):
            self.collector.end_sentence()
            if not element[1] and element[2].lower() not in ("s", "p"):
                self.collector.start_document(element[3])
        elif row.cells[0].startswith("#") and self._is_comment(row):
            self.source.detect("comment lines")
            is_quoted = row.text.startswith('"')
            self.collector.read_comment(
                row.cells[0] if is_quoted else row.text.strip(f" \t{self.delimiter}")
            )
        else:
            self._read_token(row)

    def _is_comment(self, row: Row) -> bool:
        """Tell a comment from a hashtag, or from the token `#`."""
        if re.match(r"#\s*[\w.:-]+( id)? =( |$)|# ?newdoc( id|_id|$)", row.text):
            return True
        tag = row.get(self.roles.tag)
        fits = len(row.cells) == self.roles.width or self.delimiter != " "
        if tag and fits and (tag in self.tags or parse_tag(tag)):
            return False
        if self.roles.token != 0 or is_document_comment(row.text):
            return True
        is_hashtag = len(row.cells[0]) > 1 and " " not in row.cells[0]
        in_sentence = self.collector.sentence is not None
        if is_hashtag and (in_sentence or (self.has_header and not tag)):
            return False
        if len(row.cells) <= self.roles.width and (is_hashtag or in_sentence):
            self.source.repair(row.line, f"{quote(row.text)} has no tag", "skipped as a comment")
        return True

    def _read_token(self, row: Row) -> None:
        roles, number = self.roles, row.get(self.roles.number)
        if re.fullmatch(r"\d+[-.]\d+", number) and row.get(roles.tag) == "_":
            return  # CoNLL-U's multiword ranges and empty nodes stand beside the real tokens.
        word, tag = row.get(roles.token), row.get(roles.tag)
        is_table = self.has_header or self.delimiter not in (" ", "\t")
        if len(row.cells) > roles.width or (len(row.cells) < roles.width and not is_table):
            word, tag = self._mend(row)
        if roles.label is not None and tag.isalpha() and tag != "O":
            tag = f"{tag}-{row.get(roles.label)}"
        if "\n" in word:
            raise self.source.error(
                row.line,
                f"the token {quote(word)} runs over several lines. In CSV, a token that is a "
                'quotation mark must be written """".',
            )
        self.collector.enter("document", row.get(roles.document), row.line)
        self.collector.enter("sentence", row.get(roles.sentence), row.line)
        if number.isdecimal() and roles.sentence is None:
            previous, self.number = self.number, int(number[:18])
            if self.number <= 1 and self.number < previous:
                self.collector.end_sentence()
        tag = LAYER_SEPARATOR.join([tag.strip(), *map(row.get, roles.layers)])
        self.collector.add_token(word, tag, row.line, row.get(roles.genre) or None)

    def _mend(self, row: Row) -> tuple[str, str]:
        """The token and tag of a row that has too many cells or too few."""
        roles, count = self.roles, len(row.cells)
        word, tag, extra = row.get(roles.token), row.get(roles.tag), row.cells[roles.width :]
        columns = "1 column" if count == 1 else f"{count} columns"
        problem = f"{quote(row.text)} has {columns} where other rows have {roles.width}"
        if count == 1 and row.text[0] in " \t" and parse_tag(row.cells[0]):
            return "", row.cells[0]
        is_last, ends_in_tag = roles.tag in (-1, roles.width - 1), parse_tag(row.cells[-1])
        if extra and is_last and self.delimiter == " ":
            words = row.cells[roles.token : roles.token + len(extra) + 1]
            if ends_in_tag and self.is_even and not any(map(parse_tag, words[1:])):
                self.source.repair(row.line, problem, f"read as the token {quote(' '.join(words))}")
                return " ".join(words), row.cells[-1]
            whole = " ".join(row.cells[roles.width - 1 :])
            # Label Studio writes "word -X- _ tag", with any label.
            is_label = "-X-" in row.cells or _LABEL_WORDS.fullmatch(" ".join(extra))
            if parse_tag(whole) and is_label and not ends_in_tag and extra != [word]:
                self.source.detect("tags that hold a space")
                return word, whole
        is_stacked = is_last and extra and parse_tag(tag) and parse_tag(extra[0])
        is_in_place = parse_tag(tag) and (not extra or self.delimiter == "\t") and not is_stacked
        if count > 1 and (roles.tag < 0 or is_in_place):
            return word, tag
        if roles.token + 1 < count < roles.width and ends_in_tag:
            self.source.repair(row.line, problem, f"read as {quote(word)}, {row.cells[-1]}")
            return word, row.cells[-1]
        if not self.is_even and roles.width > 4:  # More than CoNLL-2003 has.
            remedy = "If each row is a sentence, it needs a header such as text,tags"
        elif not any(map(parse_tag, row.cells[1:])):
            remedy = "Give it a tag, or - if the tag is unknown. A comment must begin with #"
        elif is_stacked:
            remedy = "It has several tags. Stack nested ones as B-ORG|B-LOC, and give --nested"
        elif self.delimiter in " \t":
            remedy = "If its token or label holds a space, separate the columns with tabs"
        else:
            remedy = f'Put a token that holds "{self.delimiter}" in quotation marks'
        raise self.source.error(row.line, f"{problem}. {remedy}.")
