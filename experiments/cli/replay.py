"""``mixcover replay``."""

import sys
from pathlib import Path

from typer import Argument, Option

from .common import count


def replay(
    result: Path = Argument(..., help="A saved result."),
    process: str = Option(..., help="Its label, or its position counting from 0."),
    n: int = Option(..., "--n", "-n", parser=count, metavar="N", help="The size."),
    replicate: int = Option(..., help="Its number, counting from 0."),
    study: Path | None = Option(None, help="The study file, if it uses your code."),
) -> None:
    """Print the losses of one replicate of a saved result, one on each line."""
    import numpy as np
    import xarray as xr

    from ..running.replay import replay

    chosen = int(process) if process.isdecimal() else process
    path = replay(result, chosen, n, replicate, code=study)
    if not isinstance(path, xr.DataArray) or "replicate" not in path.attrs:  # of a Problem
        with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
            return print(path)
    sys.stdout.write("\n".join(["loss", *map(repr, path.values.tolist()), ""]))
    print(f"{path.process}: mean {path.values.mean():.6g}, risk {path.risk:.6g}", file=sys.stderr)
