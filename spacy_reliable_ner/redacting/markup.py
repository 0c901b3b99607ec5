"""Rebuilding HTML from what is known to be harmless, with its text passed through an editor."""

import re
from html import escape

from ..io.documents import HtmlTag, HtmlText, parse_html
from .columns import edit_cell
from .editing import IDENTIFIER, Editor
from .headers import names_within_page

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
        else escape(edit_cell(part.text, editor, paths.get(number, ()), part.gap), False)
        for number, part in enumerate(parsed)
    ]
    layouts: dict[str, str] = {}
    # Attributes come last, so that they do not part the words on either side of a tag.
    return "".join(p if isinstance(p, str) else _write_tag(p, editor, layouts) for p in parts)


class _Grid:
    """An HTML table's cells, each with its texts by their place among the page's parts."""

    def __init__(self) -> None:
        self.rows: list[list[dict[int, str]]] = [[]]
        self._taken_until: dict[int, int] = {}  # by column, the last row of a cell that spans it

    def add_cell(self, attributes: dict[str, str | None]) -> None:
        row, number = self.rows[-1], len(self.rows)
        while self._taken_until.get(len(row), 0) >= number:
            row.append({})
        wide, high = (_span(attributes.get(name)) for name in ("colspan", "rowspan"))
        self._taken_until |= dict.fromkeys(range(len(row), len(row) + wide), number + high - 1)
        row.append({})


def _span(value: str | None) -> int:
    return max(int(value), 1) if value and re.fullmatch(r"[0-9]{1,2}", value) else 1


def _column_paths(parts: list[HtmlTag | HtmlText]) -> dict[int, tuple[str, ...]]:
    """The name of each text that lies in a table or a description list, by its place."""
    grids: list[_Grid] = []
    around: list[_Grid] = []  # the open ones, the innermost last
    for number, part in enumerate(parts):
        if isinstance(part, HtmlText):
            for grid in (grid for grid in around[-2:] if grid.rows[-1]):
                grid.rows[-1][-1][number] = part.gap + part.text
        elif part.name in ("table", "dl") and part.attributes is None:
            del around[-1:]
        elif part.name in ("table", "dl"):
            grids.append(_Grid())
            around.append(grids[-1])
        elif around and part.attributes is not None:
            if part.name in ("tr", "dt"):
                around[-1].rows.append([])
            if part.name in ("td", "th", "dt", "dd"):
                around[-1].add_cell(dict(part.attributes))
    paths: dict[int, tuple[str, ...]] = {}
    for grid in grids:
        texts = [[" ".join("".join(cell.values()).split()) for cell in row] for row in grid.rows]
        for row, names in zip(grid.rows, names_within_page(texts), strict=True):
            for cell, name in zip(row, names or (), strict=False):
                paths |= dict.fromkeys(cell if name else (), (name,))
    return paths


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
