"""Converting a file's offsets to Python's character offsets."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from .documents import LabelledSpan, TextDocument, is_unchanged
from .source import Source, most, quote
from .spacing import UNSPACED

# JavaScript, and so any tool that runs in a browser, counts each of these as two.
ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_READINGS = ("characters", "utf-16", "without-cr", "without-cr and utf-16")


def cuts_word(text: str, offset: int) -> bool:
    """Whether an offset lies between two letters or digits."""
    pair = text[offset - 1 : offset + 1] if offset > 0 else ""
    return len(pair) == 2 and all(unicodedata.category(c)[0] in "LMN" for c in pair)


def is_whole(text: str, start: int, end: int) -> bool:
    """Whether these are whole words. Where words have no spaces, any edge may be right."""
    found = text[start:end]
    is_cut = (cuts_word(text, start) or cuts_word(text, end)) and not re.search(UNSPACED, found)
    return bool(found) and found == found.strip() and not is_cut


def correct_offsets(source: Source, documents: Sequence[TextDocument]) -> None:
    """Settle what the offsets count, and skip the spans that still miss their text."""
    for document in documents:
        if document.note:  # We wrote it. If nobody has changed it, there is nothing to guess.
            written = replace(document, entities=_recount(document, document.note.offsets))
            if is_unchanged(written):
                document.entities, document.exact = written.entities, True
    documents = [document for document in documents if not document.exact]
    spans = [(document.text, span) for document in documents for span in document.entities]
    given = source.options.offsets
    one_short = (
        len(s.text) == s.end - s.start + 1 and not _fits(text, s) for text, s in spans if s.text
    )
    if given == "inclusive" or (not given and most(one_short)):
        source.detect("offsets whose end is the span's last character (inclusive)")
        for document in documents:
            document.entities = [span._replace(end=span.end + 1) for span in document.entities]
    reading = given or _choose_reading(source, documents)
    if "utf-16" in reading:
        source.detect("offsets in UTF-16 units")
    if "without-cr" in reading and not given:
        source.repair(0, "the offsets count \\r\\n as one character", "moved the spans after each")
    misfits = [misfit for document in documents for misfit in _place(source, document, reading)]
    if source.options.misaligned is None and 2 * len(misfits) > len(spans):
        line, problem = misfits[0]
        raise source.error(
            line,
            f"{problem}. Correct it, or say what the offsets count, as in --offsets characters.",
        )
    for line, problem in misfits:
        source.repair(line, problem, "skipped, and marked the rest of its text unknown")


def _recount(document: TextDocument, reading: str) -> list[LabelledSpan]:
    """The spans in Python's characters, if their offsets count in this way."""
    spans = document.entities
    text = document.text.replace("\r\n", "\n") if "without-cr" in reading else document.text
    if "utf-16" in reading:
        wide = [match.start() + i for i, match in enumerate(ASTRAL.finditer(text))]
        spans = [_shift(span, wide, -1) for span in spans]
    if "without-cr" in reading:
        breaks = [match.start() - i for i, match in enumerate(re.finditer("\r\n", document.text))]
        spans = [_shift(span, breaks, 1) for span in spans]
    return spans


def _shift(span: LabelledSpan, places: list[int], step: int) -> LabelledSpan:
    start, end = (offset + step * bisect_left(places, offset) for offset in span[:2])
    return span._replace(start=start, end=end)


def _choose_reading(source: Source, documents: Sequence[TextDocument]) -> str:
    """The way of counting under which the file's spans look most like names."""
    doubtful = [
        (document.text, dict(zip(_READINGS, spans, strict=True)))
        for document in documents
        for spans in zip(*(_recount(document, each) for each in _READINGS), strict=True)
        if len(set(spans)) > 1
    ]
    scores = {r: sum(_likeness(text, spans[r]) for text, spans in doubtful) for r in _READINGS}
    best, *rivals = (each for each in _READINGS if scores[each] == max(scores.values()))
    if noted := [d.note.offsets for d in documents if d.note and d.note.offsets in (best, *rivals)]:
        return noted[0]
    for text, spans in (pair for pair in doubtful if scores[best]):
        for rival in (
            each for each in rivals if spans[each] != spans[best] and not spans[best].text
        ):
            raise source.error(
                spans[best].line,
                f"a span is {_show(text, spans[best])} with --offsets {best}, and "
                f"{_show(text, spans[rival])} with --offsets {rival}. Give one of them.",
            )
    return best


def _likeness(text: str, span: LabelledSpan) -> int:
    """A point for each way in which a span is like a name, and all of them for its own text."""
    found = text[span.start : span.end]
    signs = (
        is_whole(text, *span[:2]),
        found[:1].isalnum(),
        found[-1:].isalnum(),
        found[:1].isupper(),
    )
    return _fits(text, span) * (len(signs) if span.text else sum(signs))


def _fits(text: str, span: LabelledSpan) -> bool:
    if not span.text or not 0 <= span.start <= span.end:
        return 0 <= span.start <= span.end <= len(text)
    # Label Studio writes a line break in a span's text as a backslash and an n.
    found, stated = (
        re.sub(r"\s|\\n", "", unicodedata.normalize("NFKC", each)).casefold()
        for each in (text[span.start : span.end], span.text)
    )
    return found == stated


def _show(text: str, span: LabelledSpan) -> str:
    return quote(text[span.start : span.end])


def _place(source: Source, document: TextDocument, reading: str) -> list[tuple[int, str]]:
    """Move a document's spans onto its text, and return the line and fault of each that fails."""
    text, placed, misfits = document.text, [], []
    ways = zip(*(_recount(document, each) for each in (reading, *_READINGS)), strict=True)
    for span, stated, *others in ways:
        if source.options.offsets:
            span = span._replace(text=None)
        # Imported spans may be counted otherwise than the tool's own, or with a byte-order mark.
        others += [stated, *(_shift(span, [-1], step) for step in (-1, 1))]
        found = next((s for s in [span, *others * bool(span.text)] if _fits(text, s)), None)
        problem = f"the span at {stated.start}-{stated.end} is {_show(text, stated)}"
        if found is None:
            fault = f"not {quote(span.text)}" if span.text else "and does not fit the text"
            misfits.append((span.line, f"{problem}, {fault}"))
            continue
        if found != span and found != stated:
            source.repair(span.line, problem, f"moved to {found.start}-{found.end}")
        placed.append(found._replace(end=min(found.end, len(text))))
    # The name that a lost span meant may be anywhere in the text.
    document.entities, document.partial = placed, document.partial or bool(misfits)
    return misfits
