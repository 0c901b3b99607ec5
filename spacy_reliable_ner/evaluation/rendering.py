"""A report as terminal text, and as a page that needs no other file."""

import textwrap

from jinja2 import Environment, PackageLoader, StrictUndefined
from wasabi import table

from .sections import ERROR_NAMES, Report, facts, percent, sections


def as_text(report: Report) -> str:
    blocks = ["\n".join(f"{name:<10}{value}" for name, value in facts(report))]
    for section in sections(report).values():
        lines = [section.title, textwrap.fill(section.note, width=88)]
        if section.rows:
            columns = zip(section.header, *section.rows, strict=True)
            rendered = table(
                section.rows,
                header=section.header,
                divider=True,
                widths=[max(map(len, column)) for column in columns],
                aligns=["r" if column else "l" for column in range(len(section.header))],
            )
            lines.append(textwrap.indent(rendered.strip("\n"), "  "))
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks)


def as_page(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader("spacy_reliable_ner", "evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = percent
    return environment.get_template("report.html.jinja").render(
        report=report, facts=facts(report), sections=sections(report), error_names=ERROR_NAMES
    )
