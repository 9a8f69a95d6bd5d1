"""``mixcover replay``."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from .common import count


def replay(
    result: Annotated[Path, typer.Argument(help="A saved result.")],
    process: Annotated[str, typer.Option(help="Its label, or its position counting from 0.")],
    n: Annotated[int, typer.Option("--n", "-n", parser=count, metavar="N", help="The size.")],
    replicate: Annotated[int, typer.Option(help="Its number, counting from 0.")],
    study: Annotated[
        Path | None, typer.Option(help="The study file, if it uses your code.")
    ] = None,
) -> None:
    """Print the losses of one replicate of a saved result, one on each line."""
    from ..replay import replay

    path = replay(
        result, int(process) if process.isdecimal() else process, n, replicate, code=study
    )
    sys.stdout.write("\n".join(["loss", *map(repr, path.values.tolist()), ""]))
    print(f"{path.process}: mean {path.values.mean():.6g}, risk {path.risk:.6g}", file=sys.stderr)
