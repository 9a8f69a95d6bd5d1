"""Which stored records a study may use: those whose process and bound still behave the same."""

import functools
import itertools
import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ... import __version__
from ...generators.checks import InputError
from ...generators.numerics.scratch import Scratch
from ...sims.bounds.failure import Failure
from ...sims.engine.columns import Column
from ...sims.engine.scoring import simulate
from ...sims.engine.tally import Kept, Tally
from ..results.record import Behaviour, LawAnswer, Record, Records, Sketch
from ..study.changes import conflict, present_keys
from ..study.study import Study
from .behaviour import Observer, alike, drawn_count, what_is_drawn, what_is_returned
from .cell import Cell, cell_key
from .checkpoint import Checkpoint

MOST_REDONE = 2**31
"""Format 1 stored no behaviour. Up to this many values are simulated again, to show it the same."""

_RANDOM = (
    "{} on {} gives other numbers each time, so it cannot be shown to be the same. It must take "
    "all its random numbers from its rng argument"
)
_EDITED = "the code or data of {} has changed: on {} it "


class ChangedError(InputError):
    """The study has changed in a way that would discard or mix results."""


def carry_over(stored: Checkpoint, study: Study, kept: Checkpoint) -> None:
    """Write to ``kept`` all of ``stored`` that ``study`` may use, or raise ``ChangedError``.

    A bound that failed somewhere may have changed: it has been mended, and loses all its records.
    """
    if (old := stored.study) is None:
        return
    failed = functools.cache(lambda: _failed(stored))
    if conflict(old, study.spec, set()) and (change := conflict(old, study.spec, failed())):
        raise ChangedError(change)
    if "versions" not in old:
        _require_same_counts(stored, study, old)
        return
    keys, mended, reused = present_keys(old, study.spec), set[str](), Counter[str]()
    same_laws = old["versions"][-1]["mixcover"] == __version__
    for cell, found in _stored_cells(stored, study, keys):
        records = {key: record for key, record in found.items() if _is_usable(record)}
        for key, change in _changes(cell, records):
            if _owner(key) not in map(keys.get, failed()):
                raise ChangedError(change.format(_named(study, key), cell.place))
            mended.add(_owner(key))
        for key, record in records.items():
            if not same_laws:  # a few replicates say nothing of the code that finds them
                for each in filter(None, (record, record.earlier)):
                    each.law = LawAnswer()
            if record.behaviour and not record.behaviour.broken:
                reused[_owner(key)] += record.tally.reps or bool(record.law.status)
        kept.write({cell.key: records} if records else {})
    for key in kept.cell_keys() if mended else ():
        kept.write({key: {c: r for c, r in kept.read(key).items() if _owner(c) not in mended}})
    kept.reused = sum(reused[key] for key in study.bound_keys if key not in mended)


def _owner(column: str) -> str:
    """The key of a column's bound or measure."""
    return column.partition("|")[0]


def _failed(stored: Checkpoint) -> set[str]:
    records = (item for key in stored.cell_keys() for item in stored.read(key).items())
    return {_owner(column) for column, record in records if record.status == "failed"}


def _stored_cells(
    stored: Checkpoint, study: Study, keys: dict[str, str]
) -> Iterator[tuple[Cell, Records]]:
    """Each stored cell as it is today, with its stored records under today's keys."""
    before = {new: old for old, new in keys.items()}
    for process, n in itertools.product(range(len(study.entries)), study.n):
        present = study.process_keys[process]
        own = {name: name for name in study.entries[process].source.measures}
        key = cell_key(study, process, n).replace(present, before.get(present, ""))
        records = {}
        for column, record in stored.read(key).items():
            name, bar, delta = column.partition("|")
            if now := keys.get(name) or own.get(name):
                if record.tally.kept.pieces:
                    pieces = dict(stored.kept(key, column, record))
                    record.tally = replace(record.tally, kept=Kept(pieces))
                records[now + bar + delta] = record
        if records:
            yield Cell(study, process, n, {}), records


def _is_usable(record: Record) -> bool:
    """Any other is worked out again: why a bound did not apply, or counts with no behaviour."""
    known = record.behaviour is not None and record.behaviour.returned is not None
    return known and bool(record.done or record.law.status) and record.status != "not applicable"


def _named(study: Study, column: str) -> str:
    keys, names = study.bound_keys + study.measure_keys, study.bound_names + study.measure_names
    key, _, delta = column.partition("|")
    name = dict(zip(keys, names, strict=True)).get(key, key)
    return name if delta == "None" or len(study.delta) == 1 else f"{name} at delta = {delta}"


def _changes(cell: Cell, records: Records) -> Iterator[tuple[str, str]]:
    """The columns that no longer behave as stored, each with a message to fill in with its name
    and place. The rest are brought up to date.
    """
    was = {key: r.behaviour for key, r in records.items() if r.behaviour}
    for count, drawn in {b.count: b.drawn for b in was.values()}.items():
        if not alike(drawn, now := what_is_drawn(cell.stream, count)):
            if not alike(now, what_is_drawn(cell.stream, count)):
                raise ChangedError(_RANDOM.format(f"the process {cell.place}", "one seed"))
            raise ChangedError(f"{cell.place} has changed: it gives other values or another truth")
    for paths in {b.paths for b in was.values()}:
        group = [key for key, behaviour in was.items() if behaviour.paths == paths]
        columns = {key: cell.columns[key] for key in group if key in cell.columns}
        started = time.perf_counter()
        returned = what_is_returned(cell.stream, columns, paths)
        seconds = (time.perf_counter() - started) / max(paths, 1)
        same: dict[str, Column] = {}
        for key in group:
            found, record = returned.get(key, cell.records[key].failure), records[key]
            if isinstance(found, Failure) and found.status == "failed":
                record.failure, record.behaviour = found, replace(was[key], broken=True)
            elif not isinstance(found, list):
                yield key, _EDITED + "no longer applies"
            elif not alike(was[key].returned or [], found):
                yield key, _how_changed(cell, key, was[key], found)
            else:
                record.behaviour = replace(was[key], broken=False)
                if was[key].count != drawn_count(cell.study.reps):
                    same[key] = columns[key]
        if same:  # More replicates afford a closer look.
            closer = Observer(cell.stream, same, cell.study.reps, saved=True).behaviours(seconds)
            for key, behaviour in closer.items():
                records[key].behaviour = behaviour


def _how_changed(cell: Cell, key: str, was: Behaviour, found: Sketch) -> str:
    again = Cell(cell.study, cell.process, cell.stream.n, {}).columns
    columns = {key: again[key]} if key in again else {}
    second = what_is_returned(cell.stream, columns, was.paths).get(key)
    if isinstance(second, list) and alike(found, second):
        return _EDITED + "gives other numbers than it did"
    return _RANDOM


def _require_same_counts(stored: Checkpoint, study: Study, old: dict[str, Any]) -> None:
    """Format 1 can be shown to be the same only by simulating all of it again."""
    widths = sum(entry.source.width for entry in study.entries)
    if old["reps"] * sum(old["n"]) * widths > MOST_REDONE:
        raise ChangedError(
            "mixcover 0.1.0 did not record how its processes and bounds behaved, and this study is "
            "too large to check by running it again"
        )
    for cell, records in _stored_cells(stored, study, present_keys(old, study.spec)):
        for key, record in records.items():
            was, now = record.preset, cell.records[key].preset
            widths_agree = not was or (now and _close(was.half_width, now.half_width))
            if not widths_agree or (record.done and not _counts_agree(cell, key, record)):
                raise ChangedError(
                    f"{_named(study, key)} on {cell.place} has changed since mixcover 0.1.0"
                )


def _counts_agree(cell: Cell, key: str, record: Record) -> bool:
    if key not in cell.columns:
        return False
    was, now = record.tally, Tally()
    for span in record.done:
        [tally] = simulate(cell.stream, [cell.columns[key]], range(*span), Scratch())[1]
        if isinstance(tally, Failure):
            return False
        now += tally
    names = "misses", "undefined", "vacuous", "first_miss"
    counted = all(getattr(was, name) == getattr(now, name) for name in names)
    return counted and _close(was.values.mean, now.values.mean)


def _close(was: float | None, now: float | None) -> bool:
    if was is None or now is None:
        return was is now
    return math.isclose(was, now, rel_tol=1e-9) or (math.isnan(was) and math.isnan(now))
