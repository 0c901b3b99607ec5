"""A file or folder of annotations, in any supported format, as Docs."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..errors import InputError
from .alignment import align_documents
from .columns import read_columns
from .documents import Document, TokenDocument
from .exports import read_exports
from .offsets import correct_offsets
from .ontonotes import BEGIN, read_ontonotes
from .options import Options
from .records import read_records
from .report import Report
from .source import Source, open_source
from .token_lists import DATASET_INFO, find_token_keys, read_token_lists

_NOT_DATA = re.compile(
    rf"(readme|licen[cs]e|copying|notice|changelog)(\.\w+)?|{DATASET_INFO}|thumbs\.db|desktop\.ini"
    r"|~\$.*|.*(~|\.(bak|md|pdf|py|sh|spacy|ya?ml))",
    re.IGNORECASE,
)
_JSON_START = re.compile(r'\s*(\[\s*)*(\{\s*("|\}\s*[\]{,]|\}\s*$)|\[\s*("|\]\s*$))|\[{100}')
AnyDocument = TypeVar("AnyDocument", bound=Document)


def read_corpus(path: str | Path, lang: str | Language, **options: Any) -> list[Doc]:
    """Read a file, or every file under a folder, as Docs with entities.

    `lang` is a language code, or a pipeline whose tokenizer and vocabulary to use. `options`
    are those of `reliable-ner convert`, such as `keep_labels=["PER", "ORG"]`. Repairs and
    skipped spans are listed in a warning. A file that cannot be read raises `InputError`.
    """
    docs, report = read_with_report(Path(path), lang, Options(**options))
    if report.changes or report.warnings:
        warnings.warn("\n".join([*report.changes, *report.warnings]), stacklevel=2)
    return docs


def read_with_report(
    path: Path, lang: str | Language, options: Options
) -> tuple[list[Doc], Report]:
    report = Report()
    files = _list_files(path, report)
    nlp = _blank(lang) if isinstance(lang, str) else lang
    selection = _Selection(options, report)
    docs = []
    for file in files:
        name = file.relative_to(path).as_posix() if file != path else file.name
        source = open_source(file, name, nlp.lang or "xx", options, report)
        report.files += 1
        if source.text.strip():
            docs += _read_file(source, nlp, selection)
        else:
            report.warnings.append(f"{file} is empty.")
    selection.check(path)
    if not docs:
        reasons = "".join(f"\n  {change}" for change in report.changes[:5])
        raise InputError(f"{path}: found no annotated documents.{reasons}")
    return docs, report


def _blank(lang: str) -> Language:
    try:
        return spacy.blank(lang)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"--lang {lang}: give a code such as en or nl, or xx for any language. "
            f"spaCy says: {error}"
        ) from None


def _list_files(path: Path, report: Report) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    if not path.is_dir():
        return [path]
    files = _walk(path, set())
    # OntoNotes keeps skeletons, parses and automatic annotation beside the gold files.
    gold = [file for file in files if file.name.endswith("gold_conll")]
    if gold:
        if len(gold) < len(files):
            report.warnings.append(f"Read only the *_gold_conll files, of {len(files):,} files.")
        return gold
    if passed := [file for file in files if _NOT_DATA.fullmatch(file.name)]:
        names = ", ".join(str(file.relative_to(path)) for file in passed)
        report.warnings.append(f"Not read, as they are not annotations: {names}.")
    return [file for file in files if not _NOT_DATA.fullmatch(file.name)]


def _walk(folder: Path, visited: set[Path]) -> list[Path]:
    """List files in sorted order. Unlike Path.rglob, follow links and hide no error."""
    visited.add(folder.resolve())
    files = []
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if not entry.is_dir():
            files.append(entry)
        elif entry.resolve() not in visited:
            files += _walk(entry, visited)
    return files


def _detect_format(source: Source) -> str:
    start = source.text[:10_000].lstrip()
    if BEGIN.match(start):
        return "ontonotes"
    if source.path.suffix.lower() in (".json", ".jsonl", ".ndjson") or _JSON_START.match(start):
        return "json"
    return "columns"


def _read_file(source: Source, nlp: Language, selection: "_Selection") -> list[Doc]:
    kind = source.options.format or _detect_format(source)
    if kind == "columns":
        tokenised = read_columns(source)
    elif kind == "ontonotes":
        tokenised = read_ontonotes(source)
    else:
        records = read_records(source)
        if keys := find_token_keys(source, records):
            tokenised = read_token_lists(source, records, *keys)
        else:
            texts = read_exports(source, records)
            correct_offsets(source, texts)
            for text in texts:
                if not text.text.strip():
                    source.repair(text.line, "the text is empty", "skipped")
            texts = selection.apply(source, [text for text in texts if text.text.strip()])
            return list(map(_describe, align_documents(source, nlp, texts), texts))
    return [_describe(_to_doc(nlp, item), item) for item in selection.apply(source, tokenised)]


def _to_doc(nlp: Language, document: TokenDocument) -> Doc:
    starts = set(document.sentence_starts)
    # Without `spaces`, spaCy's own corpus reader keeps these tokens instead of making its own.
    doc = Doc(
        nlp.vocab,
        words=document.words,
        sent_starts=[i in starts for i in range(len(document.words))] if starts else None,
    )
    doc.set_ents(
        [Span(doc, entity.start, entity.end, label=entity.label) for entity in document.entities],
        missing=[doc[i : i + 1] for i in document.unknown],
        default="outside",
    )
    return doc


def _describe(doc: Doc, document: Document) -> Doc:
    doc.user_data["id"] = document.id
    if document.genre:
        doc.user_data["genre"] = document.genre
    return doc


class _Selection:
    """Applies --genre, --rename-labels and --keep-labels, and checks that they matched."""

    def __init__(self, options: Options, report: Report) -> None:
        self.options = options
        self.report = report
        self.genres: set[str] = set()
        self.labels: Counter[str] = Counter()
        renamed = options.rename_labels
        # A label is kept by its new name, or by an old one that nothing is renamed to.
        self.keep = {
            label if label in renamed.values() else renamed.get(label, label)
            for label in options.keep_labels
        }

    def apply(self, source: Source, documents: Sequence[AnyDocument]) -> list[AnyDocument]:
        selected = []
        for number, document in enumerate(documents, 1):
            document.id = document.id or f"{source.name}:{number}"
            self.genres.add(document.genre or "")
            if self.options.genre not in (None, document.genre):
                continue
            entities = []
            for entity in document.entities:
                self.labels[entity.label] += 1
                label = self.options.rename_labels.get(entity.label, entity.label)
                if not self.keep or label in self.keep:
                    entities.append(entity._replace(label=label))
                else:
                    self.report.dropped_labels[label] += 1
            document.entities = entities
            selected.append(document)
        return selected

    def check(self, path: Path) -> None:
        genre, renamed = self.options.genre, self.options.rename_labels
        if genre is not None and genre not in self.genres:
            known = ", ".join(sorted(self.genres - {""}))
            found = f"its genres are {known}" if known else "it gives no genres"
            raise InputError(f"--genre {genre} matches nothing in {path}: {found}.")
        labels = {renamed.get(label, label) for label in self.labels}
        listed = f"The labels in {path} are {', '.join(sorted(self.labels)) or 'none'}."
        if self.keep and labels and not self.keep & labels:
            raise InputError(f"--keep-labels would keep no entity. {listed}")
        for option, absent in (
            ("--keep-labels", self.keep - labels),
            ("--rename-labels", renamed.keys() - self.labels.keys()),
        ):
            if absent:
                names = ", ".join(sorted(absent))
                self.report.warnings.append(f"{option}: no entity is labelled {names}. {listed}")
        spellings = Counter(label.casefold() for label in labels)
        if alike := sorted(label for label in labels if spellings[label.casefold()] > 1):
            self.report.warnings.append(
                f"The labels {', '.join(alike)} differ only in case. Use --rename-labels."
            )
