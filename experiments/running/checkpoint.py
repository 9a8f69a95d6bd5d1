"""The checkpoint: every cell's records in SQLite, committed as the run goes."""

import contextlib
import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ...generators.checks import InputError
from ..results.migrate import upgraded_record
from ..results.record import Record, Records

_STUDY = "study"


class DamagedError(InputError):
    """A checkpoint cannot be read."""


class Checkpoint:
    """Rows of compressed JSON, by key. Without a ``path`` it lasts only for the run."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        with self._explained():
            self._db = sqlite3.connect(path or "")
            self._db.execute("CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, value BLOB)")

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, zlib.error, TypeError, ValueError) as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(
                ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")
            ):
                raise InputError(
                    f"cannot write {self.path or 'a temporary file'}: {error}. Free some space, "
                    "and the same command resumes"
                ) from error
            raise DamagedError(
                f"the checkpoint {self.path} is damaged ({error}). Delete it to redo its work"
            ) from error

    def _get(self, key: str) -> Any:
        with self._explained():
            row = self._db.execute("SELECT value FROM rows WHERE key = ?", (key,)).fetchone()
            return None if row is None else _unpacked(key, row[0])

    def put(self, rows: Iterable[tuple[str, bytes]]) -> None:
        """Store packed rows, all or none."""
        with self._explained(), self._db:
            self._db.executemany("INSERT OR REPLACE INTO rows VALUES (?, ?)", rows)

    def rows(self) -> Iterator[tuple[str, bytes]]:
        with self._explained():
            yield from self._db.execute("SELECT key, value FROM rows ORDER BY key")

    @property
    def study(self) -> dict[str, Any] | None:
        """The ``Study.spec`` that the records belong to."""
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

    def write(self, cells: Mapping[str, Records]) -> None:
        states = (
            (key, {c: r.state() for c, r in records.items()}) for key, records in cells.items()
        )
        self.put([(key, _packed(key, state)) for key, state in states])

    def cell_keys(self) -> list[str]:
        return [key for key, _ in self.rows() if key != _STUDY]

    def close(self) -> None:
        self._db.close()


def _packed(key: str, value: Any) -> bytes:
    """zlib's checksum covers the key too, so damage cannot pass one cell off as another."""
    return zlib.compress(json.dumps([key, value], separators=(",", ":")).encode(), 1)


def _unpacked(key: str, blob: bytes) -> Any:
    stored_key, value = json.loads(zlib.decompress(blob))
    if stored_key != key:
        raise ValueError("a row is under the wrong key")
    return value
