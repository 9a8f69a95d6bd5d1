"""Options and output that commands share."""

import contextlib
import json
import math
import sys
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of words and tables.")]
Delta = Annotated[float, typer.Option(help="The two-sided miss probability.")]


def show(result: Any, as_json: bool) -> None:
    """Print anything with ``to_dict`` and a text form."""
    print(json.dumps(_plain(result.to_dict()), indent=2, allow_nan=False) if as_json else result)


def quiet() -> contextlib.AbstractContextManager[Any]:
    """While a user's code runs, what it prints goes to stderr: it is not the result."""
    return contextlib.redirect_stdout(sys.stderr)


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def count(text: str) -> int:
    """A whole number as people type it: 1000000, 1_000_000 or 1e6."""
    try:
        return int(text)
    except ValueError:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
    if not value.is_integer() or ("." in text and "e" not in text.lower()):
        raise typer.BadParameter(f"{text!r} is not a whole number such as 2000 or 1e6")
    return int(value)
