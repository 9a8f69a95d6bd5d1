"""The output that commands share."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Any


def show(result: Any, as_json: bool, full: bool) -> None:
    """Print a ``Printable`` that has ``to_dict``."""
    from ..output.printable import plain_data

    if as_json:
        print(json.dumps(plain_data(result.to_dict()), indent=2))
    else:
        print(result.full_text() if full else result)


def save_page(result: Any, path: Path | None, overwrite: bool) -> None:
    if path is not None:
        result.save_html(path, overwrite=overwrite)
        print(f"Saved {path}", file=sys.stderr)


def refuse_page(output: Path | None, saved: str, instead: str) -> None:
    """In other commands ``-o`` makes a page, so here such a name is a slip."""
    from ...generators.checks import InputError

    if output is not None and output.suffix.lower() in (".html", ".htm"):
        raise InputError(f"-o saves {saved}, not a page such as {output}. For that, {instead}")


def quiet() -> contextlib.AbstractContextManager[Any]:
    """While a user's code runs, what it prints goes to stderr: it is not the result."""
    return contextlib.redirect_stdout(sys.stderr)
