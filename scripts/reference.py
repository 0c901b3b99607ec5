"""Write the generated parts of docs/reference/, from the commands' help and the settings' schemas.

    python -m scripts.reference

A part stands between the lines `<!-- generated NAME -->` and `<!-- end -->`.
"""

import ast
import inspect
import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from enum import Enum, EnumType
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_type_hints

import typer

from spacy_reliable_ner.cli import app
from spacy_reliable_ner.core.pipeline.architectures import build_tagger
from spacy_reliable_ner.core.pipeline.options import read_settings
from spacy_reliable_ner.core.sizes import NetworkSettings
from spacy_reliable_ner.corpora.options import ReadOptions

PAGES = [Path(__file__).parents[1] / f"docs/reference/{n}.md" for n in ("commands", "settings")]
SHARED_FROM = 3  # An option that so many commands have is listed once.
VALUES = {int: "N", float: "NUMBER", Path: "PATH"}


class Parameter(NamedTuple):
    """An argument or option of a command."""

    name: str
    usage: str
    meaning: str
    required: bool


def table(*rows: Iterable[str]) -> str:
    """A Markdown table, whose header is the first row."""
    header, *body = ([cell.replace("|", r"\|") for cell in row] for row in rows)
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))


def describe(parameter: Any, annotation: Any) -> Parameter:
    """This reads the declaration, since typer's own layout of it changes with the version."""
    flag, meaning, default = parameter.opts[0], parameter.help, parameter.default
    if not flag.startswith("--"):
        return Parameter(parameter.name, parameter.metavar or flag.upper(), meaning, True)
    kinds = annotation, *get_args(annotation)
    enums: list[Any] = [kind for kind in kinds if isinstance(kind, EnumType)]
    choices = [each.value for kind in enums for each in kind]
    if not parameter.is_flag:
        kind = next((VALUES[kind] for kind in kinds if kind in VALUES), "TEXT")
        flag += " " + (parameter.metavar or "|".join(choices) or kind)
        if default is not None and "default:" not in meaning.lower():
            meaning += f" Default: {default.value if isinstance(default, Enum) else default}."
    return Parameter(parameter.name, flag, meaning, parameter.required)


def parameter_table(parameters: Iterable[Parameter]) -> str:
    """What each parameter means."""
    return table(("Name", "Meaning"), *((f"`{p.usage}`", p.meaning) for p in parameters))


def commands() -> Iterator[str]:
    """A section for each command, and then those of the options that they share."""
    group: Any = typer.main.get_command(app)
    taken = {
        name: [describe(p, get_type_hints(command.callback)[p.name]) for p in command.params]
        for name, command in group.commands.items()
    }
    reading = [p for p in taken["convert"] if p.name in {f.name for f in fields(ReadOptions)}]
    counts = Counter(p for parameters in taken.values() for p in parameters if not p.required)
    shared = [p for p, count in counts.items() if count >= SHARED_FROM and p not in reading]
    for name, parameters in taken.items():
        yield f"## `{name}`\n"
        yield group.commands[name].help + "\n"
        needed = " ".join(p.usage for p in parameters if p.required)
        yield f"```sh\nreliable-ner {name} {needed}\n```\n"
        yield parameter_table(p for p in parameters if p not in reading + shared)
        others = [f"[`{p.usage.split()[0]}`](#shared-options)" for p in parameters if p in shared]
        if any(p in reading for p in parameters):
            others.append("[options for reading annotations](#options-for-reading-annotations)")
        if others:
            yield f"Also: {', '.join(others)}.\n"
    yield from ("## Shared options\n", parameter_table(shared))
    yield from ("## Options for reading annotations\n", parameter_table(reading))


def meanings(schema: type) -> dict[str, str]:
    """The docstring under each field of a class."""
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(schema))).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): " ".join(ast.literal_eval(below.value).split())
        for field, below in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def settings_table(defaults: Mapping[str, Any], *schemas: type) -> str:
    """Each setting's default, as a config writes it, and its meaning."""
    described = {key: text for schema in schemas for key, text in meanings(schema).items()}
    if missing := defaults.keys() - described.keys():
        raise SystemExit(f"Write a docstring under these settings: {', '.join(sorted(missing))}")
    rows = ((f"`{key}`", f"`{json.dumps(defaults[key])}`", described[key]) for key in described)
    return table(("Key", "Default", "Meaning"), *rows)


def component() -> Iterator[str]:
    """The settings under `[components.reliable_ner]`."""
    groups = read_settings({})
    yield settings_table({k: v for group in groups for k, v in group}, *map(type, groups))


def model() -> Iterator[str]:
    """The settings under `[components.reliable_ner.model]`."""
    arguments = inspect.signature(build_tagger).parameters
    defaults = {key: arguments[key].default for key in NetworkSettings.model_fields}
    yield settings_table(defaults, NetworkSettings)


def fill(text: str) -> str:
    """The page, with its generated parts written anew."""
    parts = {part.__name__: part for part in (commands, component, model)}
    return re.sub(
        r"(<!-- generated (\w+) -->\n).*?(<!-- end -->)",
        lambda match: match[1] + "\n".join(parts[match[2]]()) + match[3],
        text,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(fill(page.read_text("utf-8")), "utf-8")
