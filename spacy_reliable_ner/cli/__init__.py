"""The `reliable-ner` command."""

import sys

import typer

from ..errors import InputError

app = typer.Typer(
    help="Prepare data for, run and inspect the reliable_ner name tagger.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _commands() -> None:
    pass


def main() -> None:
    try:
        app(prog_name="reliable-ner")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
