"""The command line. Each command is a thin layer over a Python function, imported when it runs."""

import atexit
import gc
import io
import sys

import typer

from ... import __version__
from . import bound, calibrate, monitor, replay, report, run, select, verify

app = typer.Typer(
    help="Check whether error bounds really hold on dependent data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(run.run)
app.command()(run.studies)
app.command()(bound.bound)
app.command()(calibrate.calibrate)
app.command()(select.select)
app.command()(monitor.monitor)
app.command()(verify.verify)
app.command()(report.report)
app.command()(replay.replay)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"mixcover {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass


def main() -> None:
    """Run a command. Bad input exits with 2 and one message."""
    gc.set_threshold(100_000)  # or importing the libraries sets off many full collections
    atexit.register(gc.freeze)  # or the exit takes their objects apart, one by one
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="mixcover")
    except (ValueError, OSError) as error:
        from ...generators.checks import InputError

        if not isinstance(error, InputError | OSError):
            raise
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
