"""Running the command line, in this process or as a real one."""

import contextlib
import io
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from mixcover.experiments.cli import main

MIXCOVER = [sys.executable, "-c", "from mixcover.experiments.cli import main; main()"]


class Finished(NamedTuple):
    code: int
    out: str
    err: str


def mixcover(*arguments):
    """Run the command here. An exception other than an exit fails the test, as a traceback."""
    out, err, code = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", ["mixcover", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
    return Finished(code, out.getvalue(), err.getvalue())


@contextlib.contextmanager
def started(command, **options):
    """A real process, which is killed when the block ends."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(list(map(str, command)), **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def checkpointed(output):
    """How many cells the checkpoint of ``output`` has seen."""
    path = Path(f"{os.fspath(output)}.checkpoint")
    try:
        with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
            return db.execute("SELECT count(*) FROM rows WHERE key != 'study'").fetchone()[0]
    except sqlite3.Error:
        return 0
