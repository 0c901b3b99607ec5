"""Reading term lists: lines, tables and `entity_ruler` patterns."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...io.files import plain_suffix
from ...io.json_values import read_json
from ...io.tables import TABLE_SUFFIXES, read_table
from ...io.text import Numbered, open_text, read_lines
from .terms import NO_TERMS, UNLABELLED, Terms

Term = tuple[str, str | None]
_TERM_COLUMNS = ("term", "terms", "text", "pattern", "name", "names", "phrase", "entity", "word")
_LABEL_COLUMNS = ("label", "type", "tag", "category", "class", "entity_type")
_LITERAL_KEYS = {"ORTH", "TEXT", "LOWER"}


def read_terms(path: str | Path, labels: Sequence[str]) -> Terms:
    """The file's terms, without those of labels that the tagger lacks."""
    terms = list(read_term_file(Path(path)))
    if not any(label for _, label in terms):  # The label may follow a space or a comma.
        typed = re.compile(rf"(.*?)[\s,;]+({'|'.join(map(re.escape, labels))})")
        if labels and all(typed.fullmatch(text) for text, _ in terms):
            terms = [typed.findall(text)[0] for text, _ in terms]
    numbers = _numbers(labels)
    foreign = Counter(
        label for _, label in terms if label not in numbers and _folded(label) not in numbers
    )
    if foreign:
        message = (
            f"{foreign.total():,} terms in {path} have labels that the training data lacks "
            f"({', '.join(repr(label) for label, _ in foreign.most_common(5))}). Give them one of "
            f"{', '.join(labels)}, or no label."
        )
        if foreign.total() == len(terms):
            raise InputError(message)
        warnings.warn(f"{message} They are left out.", stacklevel=2)
    return with_terms(NO_TERMS, (term for term in terms if term[1] not in foreign), labels)


def with_terms(known: Terms, terms: Iterable[Term], labels: Sequence[str]) -> Terms:
    """The known terms and these. A malformed term or an unknown label is refused."""
    numbers, texts, chosen = _numbers(labels), [], []
    for term in terms:
        pair = isinstance(term, tuple | list) and len(term) == 2
        if not (pair and isinstance(term[0], str) and term[0].strip()):
            raise InputError(f"A term is a pair of a text and a label or None, not {term!r}.")
        number = numbers.get(term[1], numbers.get(_folded(term[1])))
        if number is None:
            raise InputError(
                f"The term {term[0]!r} has the label {term[1]!r}, which the tagger lacks. Use "
                f"one of {', '.join(labels)}, or None."
            )
        texts.append(term[0])
        chosen.append(number)
    return known.extended(texts, chosen)


def read_term_file(path: Path) -> Iterator[Term]:
    """Each term of a file of lines, a table or `entity_ruler` patterns, with its label."""
    if not path.is_file():
        raise InputError(f"There is no term list {path}. Check --terms, or paths.terms.")
    found = False
    for number, cells, problem in _rows(path):
        if problem:  # This file is read with no options.
            problem = problem.replace("Give its --encoding", "Save it as UTF-8")
            raise InputError(f"{path}, line {number}, {problem}.")
        text, label, *rest = [
            "" if cell is None else str(cell).strip() for cell in [*cells, None, None]
        ]
        if any(rest) or label and not text:
            raise InputError(
                f"{path}, line {number}, is not a term with an optional label. For a wider table, "
                "name its columns 'term' and 'label' in a first row."
            )
        if text:
            found = True
            yield text, label or None
    if not found:
        raise InputError(f"{path} has no terms. Write one on each line.")


def _rows(path: Path) -> Iterator[Numbered]:
    if plain_suffix(path) in TABLE_SUFFIXES:
        yield from _under_header(read_table(path))
        return
    with open_text(path) as file:
        if plain_suffix(path) in (".json", ".jsonl", ".ndjson"):
            yield from map(_pattern, read_json(file))
        else:
            yield from _under_header(
                n._replace(value=n.value.split("\t")) for n in read_lines(file)
            )


def _under_header(rows: Iterable[Numbered]) -> Iterator[Numbered]:
    columns: list[int] | None = None  # empty if the first row is no header
    for row in rows:
        if (
            columns is None
            and not row.problem
            and any(str(cell or "").strip() for cell in row.value)
        ):
            names = [str(cell).strip().lower() for cell in row.value]
            term, label = (
                [names.index(n) for n in kind if n in names][:1]
                for kind in (_TERM_COLUMNS, _LABEL_COLUMNS)
            )
            columns = (
                term + label
                if term
                else [1 - label[0], *label]
                if label and len(names) == 2
                else []
            )
            if columns:
                continue
        if columns and not row.problem:
            row = row._replace(
                value=[row.value[n] if n < len(row.value) else None for n in columns]
            )
        yield row


def _pattern(record: Numbered) -> Numbered:
    value: Any = record.value
    if record.problem:
        return record
    if not isinstance(value, dict):
        return record._replace(value=value if isinstance(value, list) else [value])
    text = next((value[key] for key in _TERM_COLUMNS if key in value), None)
    if isinstance(text, list) and all(map(_is_literal, text)):
        text = " ".join(word for token in text for word in token.values())
    if not isinstance(text, str):
        problem = "has no pattern of plain words. Keep patterns with operators in an entity_ruler"
        return record._replace(problem=problem)
    return record._replace(value=[text, value.get("label")])


def _is_literal(token: object) -> bool:
    if not isinstance(token, dict) or len(token) != 1:
        return False
    return all(key.upper() in _LITERAL_KEYS and isinstance(v, str) for key, v in token.items())


def _numbers(labels: Sequence[str]) -> dict[str | None, int]:
    numbers: dict[str | None, int] = {label: number for number, label in enumerate(labels)}
    return {None: UNLABELLED} | {_folded(label): n for label, n in numbers.items()} | numbers


def _folded(label: str | None) -> str | None:
    return label.casefold() if isinstance(label, str) else label
