"""Rebuilding HTML from what is known to be harmless, with its text passed through an editor."""

import re
from html import escape

from ..io.documents import HtmlTag, parse_html
from .editing import IDENTIFIER, Editor

_LAYOUT = {"align", "bgcolor", "border", "cellpadding", "cellspacing", "color", "colspan", "dir"}
_LAYOUT |= {"face", "height", "lang", "rowspan", "size", "style", "valign", "width"}
_LABELS = {"alt": None, "title": None, "href": "URL", "src": "URL"}
# An escape, a comment or a function such as url() could carry text past the editor.
_OPAQUE_STYLE = re.compile(r"[\\@%][^; ]|(?<!rgb)(?<!rgba)\(|/\*|content")


def rewrite_html(html: str, editor: Editor) -> str:
    """Scripts, style sheets, comments, and unknown tags and attributes are dropped."""
    parts = [
        part if isinstance(part, HtmlTag) else escape(editor.edit(part.text, gap=part.gap), False)
        for part in parse_html(html)
    ]
    layouts: dict[str, str] = {}
    # Attributes come last, so that they do not part the words on either side of a tag.
    return "".join(p if isinstance(p, str) else _write_tag(p, editor, layouts) for p in parts)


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
