"""A file or folder of annotations, in any supported format, as Docs."""

import re
import warnings
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import InputError
from ..io.files import walk
from ..tokenizing import blank_pipeline
from .building import build_docs
from .copies import resolve_copies
from .docbins import has_entities, read_docs
from .documents import Document, Sentence, TextDocument, TokenDocument, passages
from .empty_documents import settle_empty_documents
from .formats import read_documents
from .formats.brat import NOTE_SUFFIX
from .grouping import divide
from .labels import check_labels
from .offsets import correct_offsets
from .options import ReadOptions
from .plausibility import check_text
from .selection import select_from_docs, select_from_files
from .source import Report, Source, open_source
from .tags import decode_tags

_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|copying|notice|changelog)(\.\w+)?|thumbs\.db|desktop\.ini"
    r"|(dataset_info|dataset_dict|state)\.json|cache-\w+\.arrow"  # Hugging Face's save_to_disk
    r"|~\$.*|.*(~|\.(bak|md|pdf|py|sh|ya?ml|conf|config\.xml|note\.json))",
    re.IGNORECASE,
)


def read_corpus(path: str | Path, lang: str | Language, **options: Any) -> list[Doc]:
    """Read a file, or every file under a folder, as Docs with entities.

    `lang` is a language code, or a pipeline whose tokenizer and vocabulary to use. `options`
    are those of `reliable-ner convert`, such as `keep_labels=["PER", "ORG"]`. Repairs and
    skipped spans are listed in a warning. A file that cannot be read raises `InputError`.
    """
    docs, report = read_annotations(path, lang, ReadOptions(**options))
    if notices := report.notices(limit=None):
        warnings.warn("\n".join(notices), stacklevel=2)
    return docs


def read_annotations(
    path: str | Path, lang: str | Language, options: ReadOptions | None = None, wanted: int = 0
) -> tuple[list[Doc], Report]:
    """Read any annotation file, .spacy file or folder, and report what was changed or left out.

    wanted: divide files that mark no documents finely enough to give this many, if possible.
    """
    path, options, report = Path(path), options or ReadOptions(), Report()
    paths = list_files(path, report)
    report.files = len(paths)
    if {file.suffix for file in paths} == {".spacy"}:
        vocab = (blank_language(lang) if isinstance(lang, str) else lang).vocab
        docs = [doc for file in paths for doc in read_docs(file, vocab)]
        report.detected["spaCy's DocBin"] = set(map(str, paths))
        select_from_docs(path, docs, options, report)
    else:
        docs = _read_files(path, paths, lang, options, report, wanted)
    if not any(map(len, docs)):
        reasons = "".join(f"\n  {notice}" for notice in report.notices(limit=5))
        raise InputError(f"{path}: found no annotated documents.{reasons}")
    if not any(map(has_entities, docs)):
        report.warnings.append(f"{path} has no entities at all. Is it the annotated export?")
    return docs, report


def _read_files(
    root: Path,
    paths: list[Path],
    lang: str | Language,
    options: ReadOptions,
    report: Report,
    wanted: int,
) -> list[Doc]:
    nlp = blank_language(lang) if isinstance(lang, str) else lang
    files = []
    for path in paths:
        name = path.relative_to(root).as_posix() if root.is_dir() else path.name
        source = open_source(path, name, options, report)
        files.append((source, _read_file(source)))
        source.text = ""  # The documents hold what is needed of it.
    resolve_copies(files)
    divide(files, wanted)
    for source, documents in files:
        for number, document in enumerate(documents, 1):
            if document.note:
                document.genre = document.note.user_data.get("genre", document.genre)
            document.id = document.id or f"{source.name}:{number}"
    select_from_files(root, files, options, report)
    settle_empty_documents(files, options.empty_documents)
    has_text = any(isinstance(each, TextDocument) for _, documents in files for each in documents)
    if isinstance(lang, str) and has_text:
        nlp = blank_pipeline(lang)
    return [doc for source, documents in files for doc in build_docs(source, nlp, documents)]


def blank_language(lang: str) -> Language:
    """A blank pipeline for tokenised data, which needs no tokenizer package such as Sudachi."""
    try:
        return spacy.blank(
            lang, config={"nlp": {"tokenizer": {"@tokenizers": "spacy.Tokenizer.v1"}}}
        )
    except (ImportError, AttributeError, ValueError):
        raise InputError(
            f"--lang {lang}: give a code such as en, or xx for any language."
        ) from None


def list_files(path: Path, report: Report) -> list[Path]:
    """The annotation files that a file or folder stands for."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    if not path.is_dir():
        is_brat = path.suffix == ".txt" and path.with_suffix(".ann").is_file()
        return [path.with_suffix(".ann") if is_brat else path]
    files = list(walk(path))
    # OntoNotes keeps skeletons, parses and automatic annotation beside the gold files.
    if gold := [file for file in files if file.name.endswith("gold_conll")]:
        if len(gold) < len(files):
            report.warnings.append(f"Read only the *_gold_conll files, of {len(files):,} files.")
        return gold
    # brat's reader finds the files that belong to each .ann. A text without one is not annotated.
    brat = {
        f.with_suffix(end) for f in files if f.suffix == ".ann" for end in (".txt", NOTE_SUFFIX)
    }
    folders = {file.parent for file in brat}
    files = [file for file in files if file not in brat]
    read = [
        file
        for file in files
        if not _NOT_DATA.fullmatch(file.name)
        and (file.suffix != ".txt" or file.parent not in folders)
    ]
    # A .spacy file beside other annotations was probably converted from them.
    read = [file for file in read if file.suffix != ".spacy"] or read
    passed = sorted(file for file in set(files).difference(read) if file.suffix != ".conf")
    if names := ", ".join(str(file.relative_to(path)) for file in passed):
        report.warnings.append(f"Not read, as they are not the annotation files: {names}.")
    return read


def _read_file(source: Source) -> list[Document]:
    # Joining files leaves byte-order marks inside, and DOS ends a file with Ctrl-Z.
    source.text = re.sub(r"(?<![^\r\n])\ufeff(?![ \t])", "", source.text).removesuffix("\x1a")
    documents = read_documents(source)
    check_text(source, documents)
    parts = [part for document in documents for part in passages(document)]
    decode_tags(source, [part for part in parts if isinstance(part, Sentence)])
    correct_offsets(source, [part for part in parts if isinstance(part, TextDocument)])
    check_labels(source, documents)
    kept: list[Document] = []
    for document in documents:
        if isinstance(document, TokenDocument):
            document.sentences = [sentence for sentence in document.sentences if sentence.words]
        if isinstance(document, TextDocument) and not document.text.strip():
            source.leave_out(document.line, "the text is empty", "with no text")
        elif passages(document):
            kept.append(document)
    return kept
