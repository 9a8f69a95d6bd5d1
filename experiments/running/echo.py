"""What a user's code prints, logs and warns of in a worker process, said again in the caller."""

import contextlib
import inspect
import io
import logging
import logging.handlers
import sys
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .surroundings import Surroundings

_PRINTING = threading.Lock()  # or the lines of two tasks would run into each other
_warned: dict[Any, Any] = {}  # for the modules that are not in sys.modules


class _Printing(io.TextIOBase):
    def __init__(self, stream: str, printed: list[tuple[str, str]]) -> None:
        self._stream, self._printed = stream, printed

    def write(self, text: str) -> int:
        self._printed.append((self._stream, text))
        return len(text)


@dataclass
class Echo:
    """All that was said while one task ran."""

    printed: list[tuple[str, str]] = field(default_factory=list)
    logged: list[logging.LogRecord] = field(default_factory=list)
    warned: list[tuple[str, type[Warning], str, int, str]] = field(default_factory=list)

    @contextlib.contextmanager
    def listening(self, surroundings: Surroundings) -> Iterator[None]:
        queue: Any = self
        logging.root.addHandler(handler := logging.handlers.QueueHandler(queue))
        try:
            with (
                contextlib.redirect_stdout(_Printing("stdout", self.printed)),
                contextlib.redirect_stderr(_Printing("stderr", self.printed)),
                warnings.catch_warnings(),
            ):
                surroundings.set_filters()
                warnings.showwarning = self._note_warning
                yield
        finally:
            logging.root.removeHandler(handler)

    def put_nowait(self, record: logging.LogRecord) -> None:
        self.logged.append(record)

    def _note_warning(
        self, message: Any, category: Any, filename: str, lineno: int, file: Any = None,
        line: Any = None,
    ) -> None:  # fmt: skip
        frame = inspect.currentframe()
        while frame and frame.f_code.co_filename != filename:
            frame = frame.f_back
        module = frame.f_globals.get("__name__", "") if frame else ""
        self.warned.append((str(message), category, filename, lineno, module))

    def repeat(self) -> None:
        """Say it all here. A warning that is an error here is raised before any printing."""
        for text, category, filename, lineno, module in self.warned:
            names = vars(sys.modules[module]) if module in sys.modules else _warned
            registry = names.setdefault("__warningregistry__", {})
            warnings.warn_explicit(text, category, filename, lineno, module, registry)
        for record in self.logged:
            logging.getLogger(record.name).handle(record)
        with _PRINTING:
            for stream, text in self.printed:
                print(text, end="", file=getattr(sys, stream))
