"""The first thing that a worker process runs. It imports little, so that it is soon in force."""

import atexit
import contextlib
import gc
import os
import signal
import sys
import threading
import time

import psutil


def begin(caller: int) -> None:
    """Leave Ctrl-C to the ``caller``, and end with it, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow, args=(caller,), daemon=True).start()
    atexit.register(os._exit, 0)  # the caller waits, and unloading the libraries is slow
    sys.warnoptions.append("ignore:resource_tracker")  # or the user's joblib would report a kill
    gc.set_threshold(100_000)  # or importing them sets off many full collections


def _follow(caller: int) -> None:
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(caller)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    os._exit(1)
