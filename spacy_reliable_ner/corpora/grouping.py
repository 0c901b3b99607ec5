"""Dividing the sentences of files that mark no documents."""

from collections.abc import Iterator
from dataclasses import replace

from .documents import Document, TokenDocument
from .source import Files, Source

# Zhang et al. (2018) group Spanish CoNLL-2002, which marks no documents, in this way.
DEFAULT_RUN = 30
# News has about 20 tokens a sentence. Stretches that average this many are documents.
_LONGEST_MEAN_SENTENCE = 150
# Some tools write one marker at the top of a whole corpus. An article has fewer sentences.
_LONGEST_LONE_DOCUMENT = 300


def divide(files: Files, wanted: int) -> None:
    """Cut unmarked stretches into runs of sentences, short enough to give `wanted` documents."""
    everything = [document for _, documents in files for document in documents]
    match everything:
        case [TokenDocument(note=None) as lone]:
            lone.marked &= not wanted and len(lone.sentences) <= _LONGEST_LONE_DOCUMENT
    loose = [d for d in everything if isinstance(d, TokenDocument) and not d.marked]
    run = DEFAULT_RUN
    if wanted > len(everything):
        sentences = sum(len(document.sentences) for document in loose)
        run = max(1, min(run, sentences // (wanted - len(everything) + len(loose))))
    for source, documents in files:
        if tokenised := [item for item in documents if isinstance(item, TokenDocument)]:
            documents[:] = _divide_file(source, tokenised, run)


def _divide_file(source: Source, documents: list[TokenDocument], run: int) -> Iterator[Document]:
    sentences = [sentence for document in documents for sentence in document.sentences]
    marked = any(document.marked for document in documents)
    is_long = sum(len(s.words) for s in sentences) > _LONGEST_MEAN_SENTENCE * len(sentences)
    if is_long and (not marked or len(documents) == len(sentences)):
        source.detect("no sentence boundaries: the tagger will find its own")
        documents, run = [replace(document, has_sentences=False) for document in documents], 1
    size = source.options.sentences_per_document
    if marked and (len(documents) > 1 or size is None):
        source.detect("documents marked in the file")
        yield from documents
        return
    size = run if size is None else size
    how = {0: "each file is a document", 1: "each sentence or record is a document"}.get(
        size, f"grouped into runs of {size} sentences"
    )
    source.detect(f"no document markers: {how} (--sentences-per-document)")
    size = size or len(sentences)
    for document in documents:
        for start in range(0, len(document.sentences), size):
            part = document.sentences[start : start + size]
            name = document.id if len(part) == len(document.sentences) else None
            yield replace(document, id=name or (part[0].id if size == 1 else None), sentences=part)
