"""The checkpoint: every cell's records in SQLite, committed as the run goes."""

import contextlib
import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...generators.checks import Floats, InputError
from ...sims.engine.tally import Kept
from ..results.migrate import upgraded_record
from ..results.record import Record, Records

Rows = list[tuple[str, bytes]]

BUSY_SECONDS = 15.0
"""How long a run waits for another program that has its checkpoint open."""
NO_LOCKS = "its file system cannot lock files. Choose an output on another, such as a local disk"

_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_STUDY, _KEPT = "study", "kept|"
_BUSY = "it is busy: another program is using it. Close that, and the same command resumes"
_NO_ROOM = "Free some space, and the same command resumes"
_CAUSES = {
    "SQLITE_BUSY": _BUSY,
    "SQLITE_LOCKED": _BUSY,
    "SQLITE_IOERR_LOCK": NO_LOCKS,
    "SQLITE_IOERR_RDLOCK": NO_LOCKS,
    "SQLITE_IOERR": f"the disk gave an error. {_NO_ROOM}",
    "SQLITE_FULL": f"the disk is full. {_NO_ROOM}",
    "SQLITE_CANTOPEN": "it cannot be opened. Check that its folder is writable",
    "SQLITE_READONLY": "it or its folder is not writable",
}


class Checkpoint:
    """Rows of compressed JSON, by key. Without a ``path`` it lasts only for the run."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.reused = 0
        """The replicates of bounds that it held when the run began. An exact law alone is one."""
        with self._explained(), contextlib.ExitStack() as on_error:
            self._db = sqlite3.connect(path or "", timeout=BUSY_SECONDS)
            on_error.callback(self._db.close)
            self._db.execute("CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, value BLOB)")
            on_error.pop_all()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, zlib.error, TypeError, ValueError) as error:
            code, file = getattr(error, "sqlite_errorname", ""), self.path or "a temporary file"
            for start, cause in _CAUSES.items():
                if code.startswith(start):
                    raise InputError(f"cannot write {file}: {cause}") from error
            raise InputError(
                f"the checkpoint {file} is damaged ({error}). Delete it to redo its work"
            ) from error

    def _get(self, key: str) -> Any:
        with self._explained():
            row = self._db.execute("SELECT value FROM rows WHERE key = ?", (key,)).fetchone()
            return None if row is None else _under(key, json.loads(zlib.decompress(row[0])))

    def put(self, rows: Iterable[tuple[str, bytes]], *, alone: bool = False) -> None:
        """Store packed rows, all or none. If they are to be ``alone``, the others go."""
        with self._explained(), self._db:
            if alone:
                self._db.execute("DELETE FROM rows")
            self._db.executemany("INSERT OR REPLACE INTO rows VALUES (?, ?)", rows)

    def rows(self) -> Iterator[tuple[str, bytes]]:
        with self._explained():
            yield from self._db.execute("SELECT key, value FROM rows ORDER BY key")

    @property
    def study(self) -> dict[str, Any] | None:
        """The ``Study.spec`` that the records belong to.

        With it are the ``versions`` that made them, and a digest of the file that it ``replaces``.
        """
        spec: dict[str, Any] | None = self._get(_STUDY)
        return spec

    @study.setter
    def study(self, spec: dict[str, Any]) -> None:
        self.put([(_STUDY, _packed(_STUDY, spec))])

    def read(self, key: str) -> Records:
        return {
            column: Record.from_state(state) if isinstance(state, list) else upgraded_record(state)
            for column, state in (self._get(key) or {}).items()
        }

    def write(self, cells: Mapping[str, Records | Rows]) -> None:
        """Store these cells, of which some may be ``rows_of`` their records already."""
        packed = (c if isinstance(c, list) else rows_of(key, c) for key, c in cells.items())
        self.put([row for rows in packed for row in rows])

    def kept(self, key: str, column: str, record: Record) -> Iterator[tuple[int, Floats]]:
        """The pieces of a record's kept intervals, each with the number of its first replicate."""
        for first in record.tally.kept.pieces:
            with self._explained():
                name = f"{_KEPT}{key}|{column}|{first}"
                (blob,) = self._db.execute(
                    "SELECT value FROM rows WHERE key = ?", (name,)
                ).fetchone()
                heading, _, numbers = zlib.decompress(blob).partition(b"\n")
                yield (
                    first,
                    np.frombuffer(numbers, "<f8").reshape(_under(name, json.loads(heading)), -1),
                )

    def cell_keys(self) -> list[str]:
        with self._explained():
            keys = [key for (key,) in self._db.execute("SELECT key FROM rows ORDER BY key")]
        return [key for key in keys if key != _STUDY and not key.startswith(_KEPT)]

    def close(self) -> None:
        self._db.close()


def rows_of(key: str, records: Records) -> Rows:
    """A cell as it is stored. Its kept intervals go to rows of their own, and leave memory."""
    rows = []
    for column, record in records.items():
        if pieces := record.tally.kept.pieces:
            fresh = ((first, piece) for first, piece in pieces.items() if piece is not None)
            rows += [_packed_piece(f"{_KEPT}{key}|{column}|{at}", piece) for at, piece in fresh]
            record.tally = replace(record.tally, kept=Kept(dict.fromkeys(pieces)))
    return [*rows, (key, _packed(key, {c: record.state() for c, record in records.items()}))]


def _packed(key: str, value: Any) -> bytes:
    """zlib's checksum covers the key too, so damage cannot pass one cell off as another."""
    return zlib.compress(_ENCODER.encode([key, value]).encode(), 1)


def _packed_piece(key: str, rows: Floats) -> tuple[str, bytes]:
    heading = json.dumps([key, len(rows)]).encode()
    return key, zlib.compress(heading + b"\n" + rows.astype("<f8").tobytes(), 0)


def _under(key: str, stored: list[Any]) -> Any:
    stored_key, value = stored
    if stored_key != key:
        raise ValueError("a row is under the wrong key")
    return value
