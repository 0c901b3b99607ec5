"""Records with tokens, and their tags (as on Hugging Face) or spans (as for GLiNER)."""

from collections.abc import Callable, Sequence
from typing import Any

from ...io.tables import read_class_names
from ..documents import Sentence, TokenDocument
from ..offsets import is_whole
from ..source import Source, most, quote
from ..tags import UNKNOWN, name_numbers, parse_tag
from .keys import DOCUMENT, SPANS, TAGS, TEXT, TOKENS, Given, find_keys
from .markers import DOCSTART, Collector
from .records import Record, describe, find_id
from .spans import find_offsets, read_spans, span_fields


def find_token_keys(source: Source, records: Sequence[Record]) -> tuple[str, str] | None:
    """Return the keys of the tokens and their annotation, or None if that counts characters."""

    def first(names: Sequence[str], given: Given, fits: Callable[[Any], bool]) -> str | None:
        keys = (k for _, f in records for k in find_keys(f, names, given) if fits(f[k]))
        return next(keys, None)

    options = source.options
    tokens = first(TOKENS + TEXT, options.token_column, _is_flat_list)
    text = first(TEXT + TOKENS, options.token_column, lambda value: isinstance(value, str))
    tags = first(TAGS, options.tag_column, _is_flat_list)
    spans = first(SPANS, options.tag_column, _is_span_list)
    if (words := tokens or text) and tags:
        could_tag = (_could_tag(fields.get(words), fields.get(tags)) for _, fields in records)
        if (tokens and not spans) or most(could_tag):
            return words, tags
    if tokens and spans and (not text or _count_tokens(records, text, tokens, spans)):
        return tokens, spans
    if tokens and not text:
        line, fields = records[0]
        raise source.error(
            line,
            f"found tokens but no list of tags among the keys {quote(', '.join(fields))}. "
            "Name its key with --tag-column.",
        )
    return None


def _is_flat_list(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and not isinstance(value[0], dict | list)


def _is_span_list(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and isinstance(value[0], dict | list)


def _split(words: Any, tags: list[Any]) -> Any:
    """A text stands for its words or, if it has a tag for each, for its characters."""
    if not isinstance(words, str):
        return words
    return list(words) if len(words) == len(tags) and " " not in words else words.split()


def _could_tag(words: Any, tags: Any) -> bool:
    """Tell a tag for each word from the classes of a whole text, and from parts of speech."""
    if not isinstance(words, str | list) or not _is_flat_list(tags):
        return False
    are_numbers = all(str(tag).lstrip("-").isdecimal() for tag in tags)
    is_aligned = len(tags) == len(_split(words, tags)) > 1
    return any(parse_tag(str(tag)) for tag in tags) or (are_numbers and is_aligned)


def _count_tokens(records: Sequence[Record], text: str, tokens: str, spans: str) -> bool:
    """Beside both a text and its tokens, whether offsets fit the tokens and not the text."""
    misfits = []
    for fields in (fields for _, fields in records if _is_span_list(fields.get(spans))):
        for start, end in map(find_offsets, map(span_fields, fields[spans])):
            words = fields[tokens] if _is_flat_list(fields.get(tokens)) else []
            if start is None or end is None or end > len(words):
                return False
            misfits.append(not is_whole(str(fields.get(text)), start, end))
    return most(misfits)


def read_token_lists(
    source: Source, records: Sequence[Record], token_key: str, tag_key: str
) -> list[TokenDocument]:
    """Read each record as a sentence, with its tokens and annotation under these keys."""
    source.detect(f"records with '{token_key}' and '{tag_key}'")
    has_spans = any(_is_span_list(fields.get(tag_key)) for _, fields in records)
    collector, sentences = Collector(source), []
    for line, fields in records:
        sentence = _read_sentence(source, Record(line, fields), token_key, tag_key, has_spans)
        if sentence.tags and DOCSTART.match(sentence.words[0]):
            del sentence.words[0], sentence.tags[0], sentence.lines[0]
            collector.start_document(None)
        collector.enter("document", find_id(source, line, fields, *DOCUMENT), line)
        collector.add_sentence(sentence, describe(fields, "genre"))
        sentences.append(sentence)
    if has_spans:
        _settle_ends(source, sentences, is_gliner=token_key == "tokenized_text")
        for document in collector.documents:
            document.has_tags = False
    elif not source.options.tag_names and (names := read_class_names(source.path, tag_key)):
        source.detect("tag names stored with the data set")
        name_numbers(source, sentences, names)
    return collector.documents


def _read_sentence(
    source: Source, record: Record, token_key: str, tag_key: str, has_spans: bool
) -> Sentence:
    line, fields = record
    marks = fields.get(tag_key) or []
    if not isinstance(marks, list) or not isinstance(
        words := _split(fields.get(token_key), marks), list
    ):
        raise source.error(line, f"the record needs the lists '{token_key}' and '{tag_key}'.")
    for word in words:
        if type(word) not in (str, int) or (word == "" and has_spans):
            raise source.error(line, f"{quote(word)} is not a token. Write it as a string.")
    if not words:
        source.repair(line, "the record has no tokens", "skipped")
    sentence = Sentence(list(map(str, words)), [], [line] * len(words), describe(fields, "id"))
    sentence.text = describe(fields, *TEXT)
    if has_spans:
        sentence.entities = read_spans(source, line, "", marks)
    elif len(words) == len(marks):
        sentence.tags = [UNKNOWN if t is None else str(t).strip().removesuffix(".0") for t in marks]
    else:
        raise source.error(
            line,
            f"{len(words)} tokens but {len(marks)} tags. There must be one tag for each token.",
        )
    return sentence


def _settle_ends(source: Source, sentences: Sequence[Sentence], is_gliner: bool) -> None:
    """A span's end is its last token for GLiNER, and the token after it for others."""
    spans = [(span, sentence.words) for sentence in sentences for span in sentence.entities]
    if source.options.offsets == "inclusive" or any(span.start == span.end for span, _ in spans):
        inclusive = True
    elif source.options.offsets or any(span.end >= len(words) for span, words in spans):
        inclusive = False
    else:  # Few names are followed by a capital, so then those tokens are their last.
        inclusive = is_gliner or most(
            words[max(s.end, 0)][:1].isupper() for s, words in spans if words
        )
    source.detect(f"spans that count tokens, and end {'at' if inclusive else 'after'} the last")
    for sentence in sentences:
        sentence.entities = [s._replace(end=s.end + inclusive) for s in sentence.entities]
        for span in sentence.entities:
            words = sentence.words[span.start : span.end]
            if not 0 <= span.start < span.end <= len(sentence.words) or (
                span.text and "".join(span.text.split()).lower() != "".join(words).lower()
            ):
                raise source.error(
                    span.line,
                    f"the {span.label} span at {span.start}-{span.end - inclusive} does not fit "
                    "the record's tokens. If it counts characters, add the 'text'.",
                )
