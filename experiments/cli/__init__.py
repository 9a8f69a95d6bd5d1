"""The command line. Each command is a thin layer over a Python function, imported when it runs."""

import atexit
import gc
import io
import sys
from collections.abc import Callable

import typer

from ... import __version__
from . import bound, calibrate, monitor, replay, report, run, select, verify
from .options import Command

app = typer.Typer(
    help="Check whether error bounds really hold on dependent data.",
    epilog="For a command's options and an example, add --help, as in mixcover calibrate --help.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
_EXAMPLES: dict[Callable[..., None], list[str]] = {
    run.run: ["run", "run study.toml --reps 1000 -o trial.nc"],
    run.studies: ["studies", "studies quick > study.toml"],
    bound.bound: [
        "bound --n 2000 --beta exp:0.35 --mean 0.44",
        "bound --half-width 0.02 --window 5",
    ],
    calibrate.calibrate: [
        "calibrate losses.csv --column new --against 0.5",
        "calibrate losses.csv --column new --minus old --report answer.html",
    ],
    select.select: [
        "select losses.csv --baseline old --test later.csv",
        "select forecasts.csv --baseline old --actual sales --loss squared",
    ],
    monitor.monitor: ["monitor losses.csv --column new --against 0.5 -o band.png"],
    verify.verify: ["verify mine.py:my_bound --n 500 --delta 0.01"],
    report.report: [
        "report quick.nc",
        "report quick.nc --rows bound --columns process --values size -o table.tex",
    ],
    replay.replay: ["replay quick.nc --process 0 --n 2000 --replicate 7 > replicate.csv"],
}
for _command, _lines in _EXAMPLES.items():
    _shown = "".join(f"\nmixcover {line}" for line in _lines)
    app.command(cls=Command, epilog=f"\b\nFor example:{_shown}")(_command)  # \b: do not rewrap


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
