"""Python literals such as spaCy's `TRAIN_DATA`, which are parsed and never executed."""

import ast
import json
import re
import warnings
from collections.abc import Sequence

from ...io.text import SURROGATE
from ..documents import Document
from ..source import Source
from .records import Record, unwrap
from .shapes import read_records

_PREAMBLE = r"(?:(?:#|import |from \S+ import |\w+ = )[^\r\n]*[\r\n]\s*)*?"
_GAP = r"(?:\s|#[^\r\n]*[\r\n])*"
# What JSON cannot begin with: a name, a tuple or a single quotation mark.
_START = re.compile(
    rf"""{_PREAMBLE}(\w+\s*=\s*\[{_GAP}[(\[{{]|\[{_GAP}(\({_GAP}[ur]?['"\[]|[\[{{]\s*')"""
    r"""|\{'\w+'\s*:|\(['"].{2,}['"],\s*\{)"""
)


def matches(source: Source) -> bool:
    """Whether the file starts as Python does and JSON cannot."""
    has_tuples = source.head[:1] in "[{" and re.search(r'"entities":\s*\[\s*\(', source.head)
    return source.suffix == ".py" or bool(_START.match(source.head) or has_tuples)


def read(source: Source) -> Sequence[Document]:
    """Read the file's one list of examples as records."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of backslashes that escape nothing
            statements = ast.parse(source.text.lstrip(" \t")).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = getattr(error, "msg", error)
        raise source.error(getattr(error, "lineno", None), f"not valid Python ({cause}).") from None
    lists: dict[str, list[ast.expr]] = {}
    for statement in statements:
        match statement:
            case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
                continue
            case ast.Assign(targets=[ast.Name(name)], value=ast.List(items)):
                if not all(isinstance(item, ast.Constant) for item in items):  # such as LABELS
                    lists.setdefault(name, []).extend(items)
            case ast.Expr(value=ast.List(items) | ast.Tuple([ast.Tuple(), *_] as items)):
                lists.setdefault("", []).extend(items)
            case ast.Expr(value=ast.Tuple() | ast.Dict() as example):
                lists.setdefault("", []).append(example)
            case _:
                source.repair(statement.lineno, "this is code, not a list of examples", "skipped")
    if len(lists) > 1:
        names = " and ".join(lists)  # One may be for testing.
        raise source.error(None, f"{names} are separate lists. Put each in a file of its own.")
    source.detect("Python literals")
    records: list[Record] = []
    for item in (item for items in lists.values() for item in items):
        try:
            text = json.dumps(ast.literal_eval(item), ensure_ascii=False)
            # Python keeps an emoji written as two escapes in two halves.
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        except (ValueError, TypeError):
            raise source.error(
                item.lineno, "this example holds code, which is not run. Write out its values."
            ) from None
        records += unwrap(source, item.lineno, json.loads(SURROGATE.sub("\ufffd", text)))
    return read_records(source, records)
