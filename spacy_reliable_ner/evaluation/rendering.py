"""Sections as terminal text, and as a page that needs no other file."""

import base64
import hashlib
import textwrap
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from wasabi import table

from .sections import Report, Section, facts, percent, sections


def as_text(report: Report, only: Sequence[str] = ()) -> str:
    """The report for a terminal, with all of its sections or `only` those of these keys."""
    shown = (each for key, each in sections(report).items() if key in only or not only)
    blocks = ["\n".join(f"{name:<10}{value}" for name, value in facts(report))]
    blocks = ["\n".join(report["verdict"]), *blocks] if "verdict" in report else blocks
    return "\n\n".join([*blocks, *map(as_table, shown)])


def as_table(section: Section) -> str:
    """One section for a terminal."""
    lines = [section.title, textwrap.fill(section.note, width=88)]
    if section.rows:
        columns = zip(section.header, *section.rows, strict=True)
        rendered = table(
            section.rows,
            header=section.header,
            divider=True,
            spacing=2,
            widths=[max(map(len, column)) for column in columns],
            aligns=["r" if column else "l" for column in range(len(section.header))],
        )
        lines.append(textwrap.indent(rendered.strip("\n"), "  "))
    return "\n".join(lines)


def as_page(report: Report, rows: Sequence[Mapping[str, Any]] = ()) -> str:
    """The report as an HTML page. `rows` are its errors, from `disagreements`."""
    p, r, f = (percent(report[f"ents_{key}"]) for key in "prf")
    title = f"F1 {f}, precision {p}, recall {r}"
    return render(title, rows, facts=facts(report), sections=sections(report), report=report)


def render(title: str, rows: Sequence[Mapping[str, Any]], **parts: Any) -> str:
    """Fill the page's template. The page may run its own script, and nothing else."""
    template, style, script = (
        files(__package__).joinpath(f"page.{suffix}").read_text("utf-8")
        for suffix in ("html.jinja", "css", "js")
    )
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["percent"] = percent
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    parts = {"facts": (), "sections": {}, "report": {}, "style": style, "script": script, **parts}
    return environment.from_string(template).render(title=title, rows=rows, digest=digest, **parts)
