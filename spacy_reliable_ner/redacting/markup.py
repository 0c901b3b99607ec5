"""Rebuilding HTML from what is known to be harmless, with its text passed through an editor."""

import re
from html import escape

from ..io.documents import HtmlTag, HtmlText, parse_html
from .columns import named_cells
from .editing import IDENTIFIER, Editor

_LAYOUT = {"align", "bgcolor", "border", "cellpadding", "cellspacing", "color", "colspan", "dir"}
_LAYOUT |= {"face", "height", "lang", "rowspan", "size", "style", "valign", "width"}
_LABELS = {"alt": None, "title": None, "href": "URL", "src": "URL"}
# An escape, a comment or a function such as url() could carry text past the editor.
_OPAQUE_STYLE = re.compile(r"[\\@%][^; ]|(?<!rgb)(?<!rgba)\(|/\*|content")


def rewrite_html(html: str, editor: Editor) -> str:
    """Scripts, style sheets, comments, and unknown tags and attributes are dropped."""
    paths = _column_paths(parsed := parse_html(html))
    parts = [
        part
        if isinstance(part, HtmlTag)
        else escape(editor.edit(part.text, gap=part.gap, path=paths.get(number, ())), False)
        for number, part in enumerate(parsed)
    ]
    layouts: dict[str, str] = {}
    # Attributes come last, so that they do not part the words on either side of a tag.
    return "".join(p if isinstance(p, str) else _write_tag(p, editor, layouts) for p in parts)


def _column_paths(parts: list[HtmlTag | HtmlText]) -> dict[int, tuple[str, ...]]:
    """The column of each text that lies in a table, by the text's place among the parts."""
    tables: list[list[list[dict[int, str]]]] = []  # rows, of cells, of texts
    around: list[list] = []  # the tables that are open, the innermost last
    for number, part in enumerate(parts):
        if isinstance(part, HtmlText):
            if around and around[-1][-1]:
                around[-1][-1][-1][number] = part.gap + part.text
        elif part.attributes is None:
            around = around[:-1] if part.name == "table" else around
        elif part.name == "table":
            tables.append([[]])
            around.append(tables[-1])
        elif part.name == "tr" and around:
            around[-1].append([])
        elif part.name in ("td", "th") and around:
            around[-1][-1].append({})
    worded = (
        [[(cell, " ".join("".join(cell.values()).split())) for cell in row] for row in table]
        for table in tables
    )
    return {n: (name,) for table in worded for cell, name in named_cells(table) for n in cell}


def _write_tag(tag: HtmlTag, editor: Editor, layouts: dict[str, str]) -> str:
    """layouts: the edited values of layout attributes, which repeat all through a page."""
    if tag.attributes is None:
        return f"</{tag.name}>"
    kept = {}
    for name, value in tag.attributes:
        if name in _LABELS and value and not value.lstrip().startswith(("data:", "cid:")):
            address = value.removeprefix("mailto:")
            kept[name] = editor.edit(address, _LABELS[name] if address == value else "EMAIL")
        elif name in _LAYOUT and value and not _OPAQUE_STYLE.search(value.lower()):
            kept[name] = layouts[value] = layouts.get(value) or editor.edit(value, IDENTIFIER)
    written = "".join(f' {name}="{escape(value)}"' for name, value in kept.items())
    return f"<{tag.name}{written}>" + '<meta charset="utf-8">' * (tag.name == "head")
