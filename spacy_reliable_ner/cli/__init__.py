"""The `reliable-ner` command."""

import io
import sys

import typer

from ..errors import InputError
from .audit import audit_command
from .calibrate import calibrate_command
from .convert import convert_command
from .distill import distill_command
from .evaluate import evaluate_command
from .explain import explain_command
from .init_config import init_config_command
from .redact import redact_command
from .select import select_command
from .tag import tag_command
from .train import train_command
from .vectors import vectors_command

app = typer.Typer(
    help="Prepare data for, run and inspect the reliable_ner name tagger.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("train")(train_command)
app.command("convert")(convert_command)
app.command("vectors")(vectors_command)
app.command("init-config")(init_config_command)
app.command("distill")(distill_command)
app.command("calibrate")(calibrate_command)
app.command("evaluate")(evaluate_command)
app.command("audit")(audit_command)
app.command("select")(select_command)
app.command("tag")(tag_command)
app.command("redact")(redact_command)
app.command("explain")(explain_command)

# The requirements that an installation for serving leaves out, by the name of their module.
_NOT_FOR_SERVING = {
    "torch": "torch",
    "sklearn": "scikit-learn",
    "gensim": "gensim",
    "pyarrow": "pyarrow",
    "openpyxl": "openpyxl",
}


def main() -> None:
    """Run the command line, and turn bad input or a missing package into a short message."""
    # Redirected output has the locale's encoding, which on Windows lacks most of Unicode.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="reliable-ner")
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:
        if not (package := _NOT_FOR_SERVING.get(str(error.name).partition(".")[0])):
            raise
        sys.exit(
            f"Error: this needs {package}, which is not installed. To install the package with "
            "all its requirements, run `pip install .` in a clone."
        )
