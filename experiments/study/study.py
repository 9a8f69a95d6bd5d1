"""A study: processes, sizes, levels and bounds, checked and ready to run."""

import functools
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from ...generators.checks import InputError, listed, number, whole
from ...generators.source import Losses, Source, as_source
from ...sims.bounds.facts import MAX_ROWS, Facts, Side
from ...sims.engine.streams import STREAM_VERSION, Stream
from ...sims.estimators.measures import ESTIMATORS
from .specs import Describer, build_bound, build_bounds
from .tables import flattened, key_of
from .user_code import Files, Turn

DEFAULT_BOUNDS = ("naive", "ess", "blocking")
OPTIONAL = {"side": "both", "looks": None, "keep": False, "precision": None}
"""The settings that a result records only if they differ from these."""
SETTINGS = ("title", "n", "delta", "reps", "seed", "exact", *OPTIONAL)
"""The keys of a study file that hold plain values."""
DEFAULT_REPS = 10_000
LAW_BUDGET = 3.0
"""The estimated seconds that one exact law may cost, unless ``exact`` gives a number."""

MAX_SIMULATED_ROWS = 10**8
MAX_REPS = 10**12
MAX_CELLS = 100_000
MAX_ENTRIES = 2_000_000
MAX_KEPT = 10_000_000
MAX_LOOKS = 100_000


def stream_name(source: Source) -> str:
    """The canonical text of a source's randomness. Of a user's object, only its name counts."""
    parts = flattened(Describer()(source.randomness))
    return json.dumps(sorted(item for item in parts.items() if item[0][-1] != "fingerprint"))


@dataclass(frozen=True)
class ProcessEntry:
    """One entry along ``process``: a source, and any facts that replace its own."""

    source: Source
    assume: Mapping[str, Any] = field(default_factory=dict)
    label: str | None = None
    swept: Mapping[tuple[str, ...], Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.assume, Mapping):
            raise InputError(f"assume must map facts to values, not be {self.assume!r}")
        Facts(1, 0.5).assuming(self.assume)

    def facts(self, n: int, delta: float, side: Side = "both") -> Facts:
        return Facts.of(self.source, n, delta, side).assuming(self.assume)

    def named(self) -> str:
        if self.label is not None:
            return self.label
        assumed = [f"{fact} = {getattr(v, '__name__', v)}" for fact, v in self.assume.items()]
        return self.source.label + (f", assuming {', '.join(assumed)}" if assumed else "")


def check_size(processes: int, sizes: int, columns: int) -> None:
    """Refuse a study past the size limits, before any of it is built."""
    if processes * sizes > MAX_CELLS:
        raise InputError(
            f"the study has {processes * sizes:,} cells (processes times sizes); "
            f"the limit is {MAX_CELLS:,}. Split it"
        )
    if processes * sizes * columns > MAX_ENTRIES:
        raise InputError(
            f"the study has {processes * sizes * columns:,} results (cells times deltas times "
            f"bounds); the limit is {MAX_ENTRIES:,}. Split it"
        )


def _distinct(name: str, values: list[Any], shown: Iterable[Any] | None = None) -> tuple[Any, ...]:
    if not values:
        raise InputError(f"{name} is empty: give at least one")
    counts = Counter(values)
    for value, text in zip(values, shown or values, strict=True):
        if counts[value] > 1:
            raise InputError(f"{name} lists {text} twice")
    return tuple(values)


def _checked_looks(looks: Any, sizes: Sequence[int]) -> list[int] | Literal["all"] | None:
    if looks is None:
        return None
    if isinstance(looks, str) and looks.lower() != "all":
        raise InputError(f'looks must be a list of numbers of rows, or "all", not {looks!r}')
    if (max(sizes) if isinstance(looks, str) else len(looks := listed(looks))) > MAX_LOOKS:
        raise InputError(f"a cell may have at most {MAX_LOOKS:,} looks. List fewer")
    if isinstance(looks, str):
        return "all"
    found = sorted(
        _distinct("looks", [whole("a look, at most n,", k, 1, max(sizes)) for k in looks])
    )
    if found[0] > min(sizes):
        raise InputError(f"no look comes within n = {min(sizes):,} rows. Add one, or drop that n")
    return found


def _numbered(names: list[str]) -> tuple[str, ...]:
    """Names on one line, made distinct by #2, #3..."""
    names = [" ".join(name.replace("\0", " ").split()) for name in names]
    seen, distinct = Counter[str](), []
    taken = set(names)
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} #{seen[name]}" in taken:
            seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return tuple(distinct)


class Study:
    """Everything that decides a result. The arguments are those of ``mixcover.coverage``."""

    def __init__(
        self,
        processes: Any,
        bounds: Any = DEFAULT_BOUNDS,
        *,
        n: Any,
        delta: Any = 0.05,
        reps: int = DEFAULT_REPS,
        seed: int = 0,
        exact: bool | float = True,
        assume: Any = None,
        measures: Any = (),
        side: Side = "both",
        looks: Any = None,
        keep: bool = False,
        precision: float | None = None,
        title: str = "",
        files: Files | None = None,
        text: str = "",
    ) -> None:
        self.reps = whole("reps", reps, 0, MAX_REPS)
        self.seed = whole("seed", seed, 0, 2**128 - 1)
        most = MAX_SIMULATED_ROWS if self.reps else MAX_ROWS
        self.n = _distinct("n", [whole("n", size, 1, most) for size in listed(n)])
        self.delta = _distinct(
            "delta", [number("delta", d, 0, 1, strict=True) for d in listed(delta)]
        )
        self.law_budget = (
            LAW_BUDGET * exact if isinstance(exact, bool) else number("exact", exact, 0)
        )
        self.side, self.looks = Facts(1, 0.5, side=side).side, _checked_looks(looks, self.n)
        self.precision = (
            None if precision is None else number("precision", precision, 0, 0.5, strict=True)
        )
        if not isinstance(keep, bool | np.bool_):
            raise InputError(f"keep must be true or false, not {keep!r}")
        self.keep = bool(keep)
        self.title, self.text = title.replace("\0", " "), text

        processes, bounds, measures = listed(processes), listed(bounds), listed(measures)
        assumptions = listed({} if assume is None else assume)
        columns = len(self.delta) * len(bounds) + len(measures)
        check_size(len(processes) * len(assumptions), len(self.n), columns)
        kept = (
            len(processes)
            * len(assumptions)
            * len(self.n)
            * len(self.delta)
            * len(bounds)
            * self.reps
        )
        if keep and kept > MAX_KEPT:
            raise InputError(
                f"keep would store {kept:,} intervals (results times reps); "
                f"the limit is {MAX_KEPT:,}. Lower reps, or split the study"
            )
        self.files = files = files or Files()
        estimators = {name: estimator.function for name, estimator in ESTIMATORS.items()}
        self.bounds = build_bounds(bounds, files)
        self.measures = [build_bound(m, estimators, files, "measure") for m in measures]
        self.entries: list[ProcessEntry] = []
        for process in processes:
            if isinstance(process, ProcessEntry):
                self.entries.append(process)
            else:
                source = process.refreshed() if isinstance(process, Losses) else as_source(process)
                self.entries += [ProcessEntry(source, assumed) for assumed in assumptions]
        self._identify()

    def _identify(self) -> None:
        describe = Describer()
        self.process_specs = [
            describe(s.source) | ({"assume": describe(s.assume)} if s.assume else {})
            for s in self.entries
        ]
        self.bound_specs, self.measure_specs = describe(self.bounds), describe(self.measures)
        self.code, self.turn = describe.code, Turn()
        self.stream_names: dict[int, str] = {}
        self.labels = _numbered([entry.named() for entry in self.entries])
        self.bound_names = _numbered([bound.name for bound in self.bounds])
        self.measure_names = _numbered([measure.name for measure in self.measures])
        self.process_keys = _distinct("process", list(map(key_of, self.process_specs)), self.labels)
        self.bound_keys = _distinct("bounds", list(map(key_of, self.bound_specs)), self.bound_names)
        self.measure_keys = tuple(map(key_of, self.measure_specs))
        for entry, label in zip(self.entries, self.labels, strict=True):
            if self.looks and not entry.source.has_prefixes:
                raise InputError(f"{label} cannot be cut short, so it takes no looks")
            if self.reps and max(self.n) * entry.source.width > MAX_SIMULATED_ROWS:
                raise InputError(
                    f"one replicate of {label} at n = {max(self.n):,} is over the limit of "
                    f"{MAX_SIMULATED_ROWS:,} values"
                )

    @property
    def cells(self) -> int:
        return len(self.entries) * len(self.n)

    def looks_at(self, n: int) -> Sequence[int]:
        """The numbers of rows at which a cell of size n is looked at. The last is n at most."""
        return range(1, n + 1) if self.looks == "all" else [k for k in self.looks or [n] if k <= n]

    def stream(self, process: int, n: int) -> Stream:
        source = self.entries[process].source
        if process not in self.stream_names:
            self.stream_names[process] = stream_name(source)
        return Stream(source, self.stream_names[process], n, self.seed)

    @functools.cached_property
    def spec(self) -> dict[str, Any]:
        """The study as plain data, with every sweep written out."""

        def entries(labels: tuple[str, ...], specs: list[Any]) -> list[dict[str, Any]]:
            return [
                {"label": label, "spec": spec} for label, spec in zip(labels, specs, strict=True)
            ]

        return {
            "title": self.title,
            "n": list(self.n),
            "delta": list(self.delta),
            "reps": self.reps,
            "seed": self.seed,
            "exact": self.law_budget,
            **{
                key: getattr(self, key)
                for key, usual in OPTIONAL.items()
                if getattr(self, key) != usual
            },
            "stream_version": STREAM_VERSION,
            "process": entries(self.labels, self.process_specs),
            "bounds": entries(self.bound_names, self.bound_specs),
            "measures": entries(self.measure_names, self.measure_specs),
        }
