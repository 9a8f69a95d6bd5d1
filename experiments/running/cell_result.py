"""What a finished cell adds to a result. Whoever finishes the cell works it out."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...generators.source import Source
from ...sims.bounds.failure import Failure
from ...sims.engine.tally import Tally
from ...sims.engine.verdict import far_off, off_target
from ...sims.estimators.measures import truth_of
from ..results.record import LawAnswer, Preset, Record, Records, Sketch
from ..study.study import Study
from .cell import column_key

_COUNTS = ("reps", "misses", "undefined", "vacuous", "first_miss")
SIDES = ("too_low", "too_high")


def _first(*values: float | None) -> float:
    for value in values:
        if value is not None and not math.isnan(value):
            return float(value)
    return math.nan


def _entry(
    record: Record, delta: float, exact: bool, moments: dict[int, tuple[float, float]]
) -> dict[str, Any]:
    """One bound at one delta in one cell. Exact figures replace simulated ones.

    Bounds often share their errors, so the ``moments`` of those are remembered.
    """
    tally, preset, law = (
        record.tally,
        record.preset or Preset(),
        record.law if exact else LawAnswer(),
    )
    if id(errors := tally.errors) not in moments:
        moments[id(errors)] = errors.mean, errors.sd
    bias, error_sd = moments[id(errors)]
    sided = tally.too_low + tally.too_high == tally.misses
    return {
        **{name: getattr(tally, name) for name in _COUNTS},
        "half_width": _first(preset.half_width, law.half_width, tally.values.mean),
        **{name: _first(getattr(tally, name) if sided else None) for name in SIDES},
        "median_half_width": _first(preset.half_width, tally.median_half_width),
        "bias": bias,
        "error_sd": error_sd,
        "tightest": _first(law.tightest, tally.tightest(delta)),
        "exact_miss": float(law.miss),
        "at_most": float(law.miss_at_most),
        "block_length": _first(preset.block_length),
        "mostly_vacuous": 2 * tally.vacuous > tally.reps if tally.reps else preset.vacuous,
        "applies": record.status in ("done", "failed"),
        "status": record.status,
        "law": law.status,
        "note": record.failure.reason if record.failure else law.reason,
    }


def _measured(record: Record, truth: float) -> dict[str, Any]:
    sums = record.tally.values
    return {
        "measure_mean": sums.mean,
        "measure_sd": sums.sd,
        "measure_se": sums.sd / math.sqrt(sums.count or 1),
        "measure_truth": truth,
        "measure_reps": sums.count,
        "measure_status": record.status,
        "measure_note": record.failure.reason if record.failure else "",
    }


def _doubted(source: Source, tallies: list[Tally], delta: float, largest_n: bool) -> bool:
    """Whether the estimates contradict the source's truth. Only a mean is sure to have no bias."""
    estimand, tallies = source.estimand, [tally for tally in tallies if tally.reps]
    if not source.declares_truth:
        return False
    if estimand.is_mean:
        shared = {id(tally.errors): tally.errors for tally in tallies}.values()
        span = estimand.high - estimand.low
        return any(off_target(e, span) if span < math.inf else far_off(e, 0.1) for e in shared)
    # The middle of a lopsided interval is no estimate, so there the intervals must miss as well.
    off = [
        far_off(t.errors, 1) and (estimand.estimated or t.misses > delta * t.reps) for t in tallies
    ]
    return largest_n and bool(off) and all(off)


class CellResult(NamedTuple):
    """A cell's numbers, without the tallies that they came from."""

    claims: list[tuple[Any, ...]]
    """The values of ``_entry``, for each delta and then each bound."""
    measures: dict[str, tuple[Any, ...]]
    drawn: tuple[int, Sketch] | None
    doubted: bool
    failures: list[Failure]

    @classmethod
    def of(cls, study: Study, process: int, n: int, records: Records) -> "CellResult":
        source, exact = study.entries[process].source, bool(study.law_budget)
        seen = (record.behaviour for record in records.values())
        drawn = max(((b.count, b.drawn) for b in seen if b and b.count), default=None)
        # What a failed bound has from earlier runs is kept for later ones, but says nothing now.
        failures = {key: record.failure for key, record in records.items() if record.failure}
        records = records | {key: Record(failure=failure) for key, failure in failures.items()}
        claims = [(records[column_key(k, d)], d) for d in study.delta for k in study.bound_keys]
        truths = dict.fromkeys(source.measures, math.nan) | {
            key: float(truth_of(measure.function, source.facts(), measure.options))
            for key, measure in zip(study.measure_keys, study.measures, strict=True)
        }
        tallies, moments = [record.tally for record, _ in claims], dict[int, tuple[float, float]]()
        return cls(
            [tuple(_entry(record, delta, exact, moments).values()) for record, delta in claims],
            {k: tuple(_measured(records[column_key(k)], t).values()) for k, t in truths.items()},
            drawn,
            _doubted(source, tallies, max(study.delta), n == max(study.n)),
            list(failures.values()),
        )


def _table(shape: tuple[int, ...], entry: dict[str, Any]) -> Any:
    """An array with a field for each key of ``entry``, which fills it."""
    fields = [(name, object if isinstance(v, str) else type(v)) for name, v in entry.items()]
    return np.full(shape, np.array(tuple(entry.values()), fields))


class CellResults:
    """Those of a whole study, in arrays on process and n."""

    def __init__(self, study: Study) -> None:
        own = (name for entry in study.entries for name in entry.source.measures)
        self.own_measures = list(dict.fromkeys(own))
        self._keys = [*study.measure_keys, *self.own_measures]
        self._places = {n: place for place, n in enumerate(study.n)}
        shape = len(study.entries), len(study.n)
        absent = Record(failure=Failure("not applicable", "not a measure of this process"))
        self._absent = tuple(_measured(absent, math.nan).values())
        self.claims = _table(
            (*shape, len(study.delta), len(study.bounds)), _entry(absent, 1, False, {})
        )
        self.measures = _table((*shape, len(self._keys)), _measured(absent, math.nan))
        self.drawn = np.empty(shape, object)
        self.doubted = np.zeros(len(study.entries), bool)

    def add(self, process: int, n: int, result: CellResult) -> None:
        place = process, self._places[n]
        self.claims[place].reshape(-1)[:] = result.claims
        if self._keys:
            self.measures[place] = [result.measures.get(key, self._absent) for key in self._keys]
        self.drawn[place] = result.drawn
        self.doubted[process] |= result.doubted
