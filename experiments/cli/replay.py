"""``mixcover replay``."""

import sys
from pathlib import Path

from typer import Option

from .options import argument, count


def replay(
    result: Path = argument("RESULT"),
    process: str = Option(
        ..., metavar="P", help="The label of the process, or its position from 0."
    ),
    n: int = Option(..., "--n", "-n", parser=count, metavar="N", help="The number of rows."),
    replicate: int = Option(..., metavar="K", help="The number of the replicate, from 0."),
    study: Path | None = Option(
        None, metavar="FILE.toml", help="The study file, if the study uses your own code."
    ),
) -> None:
    """Print the losses of one replicate of a saved result.

    RESULT is the file that mixcover run saved.
    """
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
