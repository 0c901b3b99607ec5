"""Tags to entities, in whichever scheme a file uses."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from .documents import LabelledSpan, Sentence
from .overlaps import SKIPPED
from .source import Source, most, quote

UNKNOWN = "-"
# The later ones are what pandas, R, SQL and spreadsheets write for an empty cell.
BLANKS = ("", "_", "nan", "NaN", "<NA>", "None", "NA", "NULL", "null", "N/A", "n/a", "#N/A")
OUTSIDE_WORDS = ("other", "others", "outside", "out", "none", "nil")
LAYER_SEPARATOR = "|"
# A position is begin, inside, end or single. Each scheme has its own letters for them.
_POSITIONS = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S", "W": "S"}
_PREFIXED = re.compile(r"([BIMELSUW])[-_\u2010-\u2015\u2212](\S.*)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(\S+)[-_]([BIES])")
_LOOSELY_PREFIXED = re.compile(r"([BIELSU])([^\w|-]*)(\w[^|]*)")
_BARE = re.compile(r"[^\W\d](?![-_]$)[^|;,]*")
# Nested entities written into one cell, as in B-ORG|B-LOC.
_STACKED = re.compile(r"[|;,+# ]([BIELSU]-|O$)")
# Cyrillic and Greek capitals that look like Latin ones.
_LOOKALIKES = str.maketrans("АВСЕНКМОРТХΑΒΕΗΙΚΜΝΟΡΤΧ", "ABCEHKMOPTXABEHIKMNOPTX")


class Tag(NamedTuple):
    """A tag's prefix and label: B-PER is Tag("B", "PER")."""

    letter: str
    label: str = ""

    @property
    def position(self) -> str:
        """B, I, E or S, whichever letter the scheme has for it."""
        return _POSITIONS.get(self.letter, self.letter)


OUTSIDE = Tag("O")


@lru_cache(4096)
def parse_tag(text: str) -> Tag | None:
    """Read `O`, `-`, `B-PER` and their like. Return None for anything else."""
    if text == UNKNOWN or (len(text) == 1 and label_key(text) == "O"):
        return Tag(UNKNOWN) if text == UNKNOWN else OUTSIDE
    if match := _PREFIXED.fullmatch(unicodedata.normalize("NFKC", text[:2]) + text[2:]):
        return Tag(match[1].upper(), match[2])
    if match := _SUFFIXED.fullmatch(text):
        return Tag(match[2], match[1])
    return None


@lru_cache(4096)
def label_key(label: str) -> str:
    """What the spellings of one label share: PER, per, PER. and a full-width or Cyrillic one."""
    visible = re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFKC", label))
    return " ".join(visible.upper().translate(_LOOKALIKES).strip(".,;:。").split())


def continues(previous: Tag, tag: Tag) -> bool:
    """Whether a tag belongs to the same entity as the one before it."""
    is_open = previous.position in "BI" and tag.position in "IE"
    return is_open and label_key(tag.label) == label_key(previous.label)


def are_paired(tags: Collection[Tag]) -> bool:
    """Whether some label has both a B- and an I- tag."""
    return any(tag.letter == "I" and Tag("B", tag.label) in tags for tag in tags)


def count_entities(cells: Sequence[str]) -> int:
    """The number of entities in a column of tags."""
    tags = [parse_tag(cell) or OUTSIDE for cell in ["O", *cells]]
    return sum(bool(tag.label) and not continues(before, tag) for before, tag in pairwise(tags))


def name_numbers(source: Source, sentences: Sequence[Sentence], names: Sequence[str]) -> None:
    """Replace integer tags by their names."""
    # Hugging Face marks a token without a label as -1, and one that the loss ignores as -100.
    table = {str(n): name for n, name in enumerate(names)} | {"-1": UNKNOWN, "-100": UNKNOWN}
    for sentence in sentences:
        for tag, line in zip(sentence.tags, sentence.lines, strict=True):
            if tag.isdigit() and tag not in table:
                raise source.error(
                    line,
                    f"tag {tag} has no name: there are {len(names)}, counted from 0. "
                    "List them all with --tag-names.",
                )
        sentence.tags = [table.get(tag, tag) for tag in sentence.tags]


def decode_tags(source: Source, sentences: Sequence[Sentence]) -> None:
    """Set each sentence's entities and unknown tokens from its tags, and report every repair."""
    if not (sentences := [sentence for sentence in sentences if sentence.tags]):
        return
    if source.options.tag_names:
        name_numbers(source, sentences, source.options.tag_names)
    if not source.options.nested:
        return _decode_layer(source, sentences, [sentence.tags for sentence in sentences])
    stacks = [[tag.split(LAYER_SEPARATOR) for tag in s.tags] for s in sentences]
    _decode_layer(source, sentences, [[tags[0] for tags in stack] for stack in stacks])
    for depth in range(1, max(len(tags) for stack in stacks for tags in stack)):
        # Only the first layer says what is unknown.
        layer = [["".join(tags[depth : depth + 1]) for tags in stack] for stack in stacks]
        layer = [["O" if tag in (UNKNOWN, *BLANKS) else tag for tag in row] for row in layer]
        _decode_layer(source, sentences, layer)


def _decode_layer(source: Source, sentences: Sequence[Sentence], layer: list[list[str]]) -> None:
    first_lines: dict[str, int] = {}
    for sentence, texts in zip(sentences, layer, strict=True):
        for text, line in zip(texts, sentence.lines, strict=True):
            first_lines.setdefault(text, line)
    table = _read_tag_set(source, Counter(text for row in layer for text in row), first_lines)
    rows = [[table[text] for text in texts] for texts in layer]
    scheme = _detect_scheme(rows)
    source.detect(f"{scheme} tags")
    for sentence, tags in zip(sentences, rows, strict=True):
        starts = [i for i in range(1, len(tags)) if not continues(tags[i - 1], tags[i])]
        for start, end in pairwise([0, *starts, len(tags)]):
            span = LabelledSpan(start, end, tags[start].label, sentence.lines[start])
            if span.label:
                _add_entity(source, sentence, span, tags, scheme)
            elif tags[start].letter == UNKNOWN:
                sentence.unknown.append(span)


def _read_tag_set(source: Source, counts: Counter[str], lines: dict[str, int]) -> dict[str, Tag]:
    """What each of a file's tags means, given how often and on which line it first occurs."""
    table = {t: tag for t in counts if (tag := parse_tag(t)) and not _STACKED.search(tag.label)}
    if OUTSIDE not in table.values() and not all(text.lstrip("-").isdigit() for text in counts):
        # OTHER is a label if it is rare, like MISC.
        words = [text for text in counts if text.casefold() in OUTSIDE_WORDS]
        if "0" in counts or sum(map(counts.__getitem__, words)) >= max(counts.values()):
            table |= dict.fromkeys(words := ["0"] if "0" in counts else words, OUTSIDE)
            source.detect(f"{' and '.join(words)} for tokens outside a name")
    has_outside = OUTSIDE in table.values()
    blanks = [text for text in counts if text in BLANKS and text not in table]
    for text in blanks:
        # Where nobody wrote O, leaving the tag out was their way of writing it.
        table[text] = Tag(UNKNOWN) if has_outside else OUTSIDE
        source.repair(
            lines[text],
            f"the tag is blank ({text!r}), here and on {counts[text] - 1:,} later tokens",
            "read as unknown, since the file also has O" if has_outside else "read as O",
        )
    if not (others := [text for text in counts if text not in table]):
        return table
    loose = [match for text in others if (match := _LOOSELY_PREFIXED.fullmatch(text))]
    tags = {match[0]: Tag(match[1], match[3]) for match in loose}
    if len(tags) == len(others) and (
        are_paired(tags.values()) or all(m[2] and m[1] in "BI" for m in loose)
    ):
        source.detect(f"tags without a hyphen after the prefix, such as {quote(others[0])}")
        return table | tags
    if (
        "B" in others
        and set(others) <= set(_POSITIONS)
        and not any(t.label for t in table.values())
    ):
        source.detect("tags without a label: the entities are labelled ENTITY")
        return table | {text: Tag(text, "ENTITY") for text in others}
    # Among bare labels, E-SHOP is one too. Without any O, they are more likely parts of speech.
    prefixed = [text for text, tag in table.items() if tag.label]
    is_bare = len(prefixed) < len(others) and not any(table[t].letter in "BI" for t in prefixed)
    is_bare = is_bare and bool(has_outside or blanks or source.options.tag_column)
    for text in (text for text in others if not (is_bare and _BARE.fullmatch(text))):
        remedy = "No row is tagged O: give every token a tag, or every name its offsets"
        if LAYER_SEPARATOR in text and all(map(parse_tag, text.split(LAYER_SEPARATOR))):
            remedy = "It stacks the tags of nested entities, which --nested reads"
        elif text.lstrip("-").isdigit() and not prefixed:
            remedy = "Name the numbers in order from 0, as in --tag-names O,B-PER,I-PER"
        elif prefixed and lines[text] == min(lines.values()):
            remedy = f"Correct it, or if this is a header, give --tag-column {text!r}"
        elif prefixed or has_outside:
            remedy = "Correct it"
        raise source.error(
            lines[text], f"{quote(text)} is not a tag such as O, B-PER or -. {remedy}."
        )
    source.detect("labels without B- or I-: neighbours with the same label form one entity")
    return table | {text: Tag("I", text) for text in others + prefixed}


def _detect_scheme(rows: Sequence[Sequence[Tag]]) -> str:
    letters = {tag.letter for row in rows for tag in row}
    if letters & {"L", "U"}:
        return "BILOU"
    if letters & {"E", "S", "W"}:
        return "BIOES" if letters & {"B", "S", "W"} else "IOE"
    # IOB1 writes B- only between neighbours with the same label.
    opens_inside = most(
        tag.position == "I"
        for row in rows
        for previous, tag in pairwise([OUTSIDE, *row])
        if tag.label and tag.label != previous.label and previous.letter != UNKNOWN
    )
    return "IOB2" if not opens_inside else "IOB1" if "B" in letters else "IO or IOB1"


def _add_entity(
    source: Source, sentence: Sentence, span: LabelledSpan, tags: Sequence[Tag], scheme: str
) -> None:
    first, last = tags[span.start], tags[span.end - 1]
    unopened = scheme in ("IOB2", "BIOES", "BILOU") and first.position in "IE"
    unclosed = scheme in ("BIOES", "BILOU") and last.position in "BI"
    if unopened or unclosed:
        fault = f"begins with {'-'.join(first)}" if unopened else f"ends with {'-'.join(last)}"
        fault = f"{quote(' '.join(sentence.words[span.start : span.end]))} {fault}"
        before, after = tags[: span.start][-1:], tags[span.end :][:1]
        if (unopened and Tag(UNKNOWN) in before) or (unclosed and Tag(UNKNOWN) in after):
            source.repair(span.line, f"{fault} beside an unknown tag", SKIPPED)
            return sentence.unknown.append(span)
        source.repair(span.line, f"{fault} in a file of {scheme} tags", f"read as one {span.label}")
    sentence.entities.append(span)
