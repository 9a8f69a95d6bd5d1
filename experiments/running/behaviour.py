"""What a process and its bounds really return on a few replicates, as a few numbers.

Stored counts are used again only where this is found to be the same. It is compared within a
tolerance, not hashed, since the last bits of a number depend on the CPU and on libraries.
"""

import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...generators.checks import Floats
from ...generators.numerics.scratch import Scratch
from ...generators.problem import numbers_in
from ...generators.source import Draw
from ...sims.bounds.ends import Limits, Rule, Width
from ...sims.bounds.failure import Failure
from ...sims.engine.columns import Claim, Column
from ...sims.engine.scoring import observe
from ...sims.engine.streams import Stream
from ..results.record import Behaviour, Sketch

_WEIGHTS = 0.5 + np.arange(4096) ** 2 * 2654435761 % 2**32 / 2**32
_AT_ONCE = 2**20  # values, so that a long path is not copied whole
_MEANS = np.linspace(0.01, 0.99, 50)
_LOOKS = 64  # the most at which a rule is read
_SECONDS = 0.5  # a slow bound is watched on fewer paths, so that its first counts are saved soon


@dataclass(frozen=True)
class _Probe(Stream):
    """A stream that draws few paths, even of a process that is otherwise drawn in whole chunks."""

    drawn: list[Draw] = field(default_factory=list)

    def draw(self, first: int, needed: int, scratch: Scratch) -> Draw:
        reps = min(needed + -needed % 4, self.chunk)
        self.drawn.append(self.source.draw(self.n, reps, self.rng(first), scratch))
        return self.drawn[-1]

    @classmethod
    def of(cls, stream: Stream) -> "_Probe":
        return cls(stream.source, stream.name, stream.n, stream.seed)


def sketch(*arrays: Any) -> Sketch:
    """For each array its least and greatest value, and a mean whose weights depend on the place."""
    found: Sketch = []
    for array in arrays:
        if isinstance(array, float | int) and math.isfinite(array):
            found.append([float(array)] * 3)
            continue
        values = np.ravel(
            array if getattr(array, "dtype", None) == np.bool_ else np.asarray(array, float)
        )
        if not (size := values.size):
            continue
        low, high = float(values.min()), float(values.max())
        if not (math.isfinite(low) and math.isfinite(high)):
            finite = np.isfinite(values)
            kinds = np.nan_to_num(np.where(finite, 0, values), nan=1, posinf=2, neginf=3)
            found += sketch(np.where(finite, values, 0), kinds)
            continue
        group = -(-size // len(_WEIGHTS))
        step = group * max(1, _AT_ONCE // group)
        parts = (values[start : start + step] / (2 * size) for start in range(0, size, step))
        sums = np.concatenate([np.add.reduceat(p, np.arange(0, len(p), group)) for p in parts])
        found.append([low, high, float((sums * _WEIGHTS[: len(sums)]).sum())])
    return found


def alike(old: Sketch, new: Sketch) -> bool:
    """Whether two sketches differ by no more than rounding would explain, on any scale."""
    return len(old) == len(new) and all(
        abs(a - b) <= 1e-9 * was[1] - 1e-9 * was[0] + 1e-11 * max(-was[0], was[1])
        for was, now in zip(old, new, strict=True)
        for a, b in zip(was, now, strict=True)
    )


def drawn_count(reps: int) -> int:
    return min(max(reps // 200, 2), 32) if reps else 0


def _sketch_of_draw(stream: Stream, values: Any, truth: Any) -> Sketch:
    estimand = stream.source.estimand
    return sketch(estimand.low, estimand.high, values, truth)


def what_is_drawn(stream: Stream, count: int) -> Sketch:
    """The first ``count`` replicates, their truth and range, and a user's estimate or chain."""
    source, probe = stream.source, _Probe.of(stream)
    if count:
        values = observe(probe, [], count)[0]
        found = _sketch_of_draw(stream, values, probe.drawn[0].truth)
        if not source.estimand.of_paths:
            estimates = probe.drawn[0].score(source.estimand, range(stream.n), None)[0]
            found += sketch(estimates, np.arcsinh(values))  # a column of dates would dwarf the rest
    else:
        found = _sketch_of_draw(stream, [], source.coordinates().get("risk"))
    if not source.draws_in_order:
        with contextlib.suppress(Exception):  # the exact law will meet the same error
            found += sketch(numbers_in(next(source.chains())))
    return found


def what_is_returned(
    stream: Stream, columns: Mapping[str, Column], paths: int, known: Mapping[str, Floats] = {}
) -> dict[str, Sketch | Failure]:
    """What each column gives on the first ``paths`` replicates, and what it is scored against.

    A column is not called if enough of what it returns is ``known``.
    """
    known = {key: rows[:, :paths] for key, rows in known.items() if rows.shape[1] >= paths}
    called = {
        key: column
        for key, column in columns.items()
        if paths and key not in known and not _is_plain_width(column)
    }
    probe = _Probe.of(stream)
    returned = observe(probe, list(called.values()), paths)[1] if called else []
    found: dict[str, Sketch | Failure] = {key: [] for key in columns}
    for key, rows in (*known.items(), *zip(called, returned, strict=True)):
        found[key] = rows if isinstance(rows, Failure) else sketch(*np.atleast_2d(rows))
    for key, column in columns.items():
        if isinstance(column, Claim) and isinstance(so_far := found[key], list):
            so_far += _without_data(column, everywhere=not paths)
            if key in called and (horizon := column.applied.horizon):
                so_far += sketch(probe.drawn[0].conditional(horizon))
    return found


def _is_plain_width(column: Column) -> bool:
    if not isinstance(column, Claim):
        return False
    return isinstance(column.rule, Width) and column.applied.horizon is None


def _without_data(claim: Claim, *, everywhere: bool) -> Sketch:
    """The rows that it averages, and its rules, which an exact law uses at rare means too."""
    applied, rows = claim.applied, claim.applied.rows
    found = sketch(rows.start, rows.stop, rows.step)
    if not everywhere and claim.bound.built_in_name:
        return found + (_of_rule(claim.rule, len(rows)) if isinstance(claim.rule, Width) else [])
    with contextlib.suppress(Exception):  # the exact law will meet the same error
        found += _of_rule(applied.rule_on_coins(), len(rows))
    for size in claim.looks[:: len(claim.looks) // _LOOKS + 1]:
        with contextlib.suppress(Exception):
            found += _of_rule(applied.resized(size).rule_on_coins(), size)
    return found


def _of_rule(rule: Rule | None, n: int) -> Sketch:
    if isinstance(rule, Width):
        width = float(rule.half_width)
        return [[0.0, width, width]] if math.isfinite(width) else sketch(width)
    found: Sketch = []
    if isinstance(rule, Limits):
        few = np.arange(min(n, 8) + 1) / n  # rules often have a case of their own for so few losses
        for means in (_MEANS.copy(), np.concatenate([few, 1 - few])):
            with np.errstate(all="ignore"), contextlib.suppress(Exception):  # it may refuse them
                found += sketch(*rule.limits(means))
    return found


class Observer:
    """Finds the behaviour of ``columns`` in a run of ``reps`` replicates.

    Unless the run is ``saved``, no bound is called: ``replay`` needs only what is drawn.
    """

    def __init__(
        self, stream: Stream, columns: Mapping[str, Column], reps: int, *, saved: bool
    ) -> None:
        self.stream, self.columns, self.reps, self.saved = stream, columns, reps, saved
        self.count = drawn_count(reps)
        self._drawn: Sketch = []
        self._returned: dict[str, Floats] = {}

    def watch(self, draw: Draw, returned: list[list[Floats] | Failure]) -> None:
        """Take from the run itself whatever does not depend on how many paths come at a time."""
        source = self.stream.source
        if not (source.draws_in_order and source.estimand.of_paths and np.isscalar(draw.truth)):
            return
        if len(draw.values) >= self.count:
            self._drawn = _sketch_of_draw(self.stream, draw.values[: self.count], draw.truth)
        for (key, column), arrays in zip(self.columns.items(), returned, strict=True):
            bound, moving = column.bound, isinstance(column, Claim) and column.applied.horizon
            steady = bound and bound.built_in_name and "rng" not in bound.asks and not moving
            if self.saved and steady and isinstance(arrays, list) and arrays:
                self._returned[key] = arrays[0]

    def behaviours(self, seconds: float = 0.0) -> dict[str, Behaviour]:
        """For each column, if a replicate takes ``seconds``."""
        count, drawn = self.count, self._drawn or what_is_drawn(self.stream, self.count)
        if not self.saved:
            return dict.fromkeys(self.columns, Behaviour(count, drawn))
        affordable = min(self.reps // 80, 256, _SECONDS / max(seconds, 1e-9))
        paths = max(int(affordable), 2) if self.reps else 0
        returned = what_is_returned(self.stream, self.columns, paths, self._returned)
        return {
            key: Behaviour(count, drawn, paths, None if isinstance(found, Failure) else found)
            for key, found in returned.items()
        }
