"""The output formats: encoding one tagged record, and assembling the finished output."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from spacy.tokens import Doc, DocBin, Span
from spacy.util import minibatch

from ..errors import InputError
from ..io.table_writing import write_table
from .texts import TextRecord

TABLE_COLUMNS = ("start", "end", "label", "text", "confidence", "context")
_CONTEXT = 60  # characters on each side of an entity
_SHARD_NAME = re.compile(r"shard-\d{8}\.spacy")
# A transformer's activations are a thousand times the size of the text.
_TRANSFORMER_OUTPUT: Any = ("._.", "trf_data", None, None)
# JSON allows these in a string, but str.splitlines and some editors end a line at them.
_LINE_SEPARATORS = re.compile("[\x85\u2028\u2029]")


@dataclass(frozen=True)
class TaggedRecord:
    """A record with its Doc, ready to be encoded."""

    record: TextRecord
    doc: Doc
    entities: list[Span]  # in order of their start; they may nest
    labels: list[str]  # all that the pipeline knows
    with_evidence: bool


Encoder = Callable[[TaggedRecord], bytes]  # It gives what the journal keeps.


def encode_row(tagged: TaggedRecord) -> bytes:
    """Return the record's fields and entities as one line of JSON."""
    return json_line({**tagged.record.fields, "ents": _describe_all(tagged)})


def encode_entities(tagged: TaggedRecord) -> bytes:
    """Return the record's rows of the table, one for each entity, as one line of JSON."""
    record = tagged.record
    fields = {} if "id" in record.fields else {"id": record.id}
    for name, value in record.fields.items():
        if name != record.text_key:
            while name in (*TABLE_COLUMNS, "supporting_sentences") or name in fields:
                name = f"input_{name}"
            fields[name] = value
    rows = _describe_all(tagged)
    for row in rows:
        around = record.text[max(row["start"] - _CONTEXT, 0) : row["end"] + _CONTEXT]
        row["context"] = " ".join(around.split())
    return json_line([fields | row for row in rows])


def json_line(value: Any, indent: int | None = None) -> bytes:
    """The value as JSON in UTF-8, with a line end."""
    line = json.dumps(value, ensure_ascii=False, indent=indent)
    line = _LINE_SEPARATORS.sub(lambda found: f"\\u{ord(found[0]):04x}", line)
    return f"{line}\n".encode()


def _describe_all(tagged: TaggedRecord) -> list[dict[str, Any]]:
    if tagged.doc.text != tagged.record.text:
        raise ValueError(
            "the pipeline changed the text, so the offsets would not fit it. Write a DocBin instead"
        )
    return [_describe(entity, tagged.with_evidence) for entity in tagged.entities]


def _describe(entity: Span, evidence: bool) -> dict[str, Any]:
    description = {
        "start": entity.start_char,
        "end": entity.end_char,
        "label": entity.label_,
        "text": entity.text,
        "confidence": entity._.ner_confidence,
    }
    if evidence:
        description["supporting_sentences"] = entity._.supporting_sentences
    return description


def encode_doc(tagged: TaggedRecord) -> bytes:
    """Return a DocBin of this one Doc."""
    record, doc = tagged.record, tagged.doc
    for key, value in record.fields.items():
        if key not in (record.text_key, "ents"):
            doc.user_data.setdefault(key, value)
    doc.user_data.pop(_TRANSFORMER_OUTPUT, None)
    return DocBin(docs=[doc], store_user_data=True).to_bytes()


def write_rows(encoded: Iterable[bytes], target: Path) -> None:
    """Write the encoded records one after another."""
    with target.open("wb") as file:
        file.writelines(encoded)


def write_entities(read: Callable[[], Iterable[bytes]], target: Path) -> None:
    """Join the rows from `encode_entities` into a table."""
    write_table(target, lambda: chain.from_iterable(map(json.loads, read())), last=TABLE_COLUMNS)


def write_docbin(encoded: Iterator[bytes], target: Path, shard_size: int | None) -> None:
    """Join Docs from `encode_doc` into one DocBin, or a folder of them with `shard_size` each."""
    if shard_size is None:
        _save(_join(encoded), target)
        return
    target.mkdir()
    for number, shard in enumerate(minibatch(encoded, shard_size)):
        _save(_join(shard), target / f"shard-{number:08d}.spacy")


def check_shards(output: Path) -> None:
    """Refuse a folder that holds more than an earlier run's shards."""
    if output.exists() and not (
        output.is_dir() and all(_SHARD_NAME.fullmatch(name) for name in os.listdir(output))
    ):
        raise InputError(f"{output} exists, and is not a folder of shards. Choose another output.")


def _join(singles: Iterable[bytes]) -> DocBin:
    joined = DocBin(store_user_data=True)
    for single in singles:
        joined.merge(DocBin(store_user_data=True).from_bytes(single))
    return joined


def _save(docbin: DocBin, path: Path) -> None:
    try:
        path.write_bytes(docbin.to_bytes())
    except ValueError as error:
        raise InputError(
            f"{len(docbin):,} documents are too many for one DocBin. Run the command again "
            "with a smaller --shard-size: the tagging is kept."
        ) from error
