"""A user's own processes: reading them as a study does, and naming them in a saved one."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...generators.checks import InputError, listed
from ...generators.source import Losses, Source, as_source
from ...sims.bounds.protocol import Bound
from ..study.config import process_entries
from ..study.specs import Describer
from ..study.study import ProcessEntry, Study
from ..study.tables import flattened, is_code
from ..study.to_toml import study_to_toml
from ..study.user_code import Files, is_reference

MAX_PROCESSES = 100


class OwnProcesses:
    """Processes as objects, as ``FILE.py:NAME``, or as the tables of a study file."""

    def __init__(self, given: Any, files: Files) -> None:
        self._files = files
        self._keys: dict[int, dict[tuple[str, ...], Any]] = {}
        """The table that made each source, flattened, by the id of that source."""
        self.entries = [entry for value in listed(given) for entry in self._read(value)]
        if len(self.entries) > MAX_PROCESSES:
            raise InputError(f"verify takes at most {MAX_PROCESSES} processes. Run a study of them")

    def _read(self, value: Any) -> Iterator[ProcessEntry]:
        if not isinstance(value, str | Mapping):
            yield ProcessEntry(value.refreshed() if isinstance(value, Losses) else as_source(value))
            return
        table = _table(value)
        if "assume" in table or "assume" in table.get("sweep", ()):
            raise InputError("verify gives a bound the true facts of a process: leave assume out")
        keys = flattened({k: v for k, v in table.items() if k not in ("sweep", "label")})
        for entry in process_entries(table, self._files):
            self._keys[id(entry.source)] = keys | dict(entry.swept)
            yield entry

    @property
    def searchable(self) -> list[Source]:
        """Those whose losses come from a finite chain, so that many cases are cheap."""
        sources = (entry.source for entry in self.entries if isinstance(entry.source, Losses))
        return [each for each in sources if getattr(next(each.chains(), None), "exact", False)]

    def to_toml(self, study: Study, folder: Path) -> str:
        """The file of a study of one process. One that came from a table is written as that."""
        (entry,), (saved,) = study.entries, study.spec["process"]
        if (keys := self._keys.get(id(entry.source))) is not None:
            describe = Describer()
            saved["spec"] = {
                ".".join(path): describe(self._files.load(v) if is_reference(v) else v)
                for path, v in keys.items()
            }
            study.code |= describe.code
        elif is_code(saved["spec"]):
            raise InputError(
                f"a saved study cannot name the object {entry.named()}. Give it as "
                '"FILE.py:NAME", or as a table with that kind'
            )
        return study_to_toml(study, folder)

    def check_named(self, bound: Bound) -> None:
        """Raise now for a process that could not be saved, not after the search."""
        for entry in self.entries:
            self.to_toml(Study(entry, bound, n=1, files=self._files), Path.cwd())


def _table(value: str | Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(value, str):
        return dict(value)
    if not value.lstrip().startswith("{"):
        return {"kind": value}
    try:
        return dict(tomllib.loads(f"table = {value}")["table"])
    except ValueError as error:
        raise InputError(f"cannot read the process {value} as a TOML table: {error}") from None
