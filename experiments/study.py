"""A study: processes, sizes, levels and bounds, checked and ready to run."""

import functools
import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..generators.checks import InputError, number, whole
from ..generators.draw import Source
from ..generators.losses import Losses, as_losses
from ..sims.bounds import built_in
from ..sims.facts import MAX_ROWS, Facts
from ..sims.measures import ESTIMATORS
from ..sims.streams import STREAM_VERSION, Stream
from .specs import Describer, build_bound, flattened
from .user_code import Files

DEFAULT_BOUNDS = ("naive", "ess", "blocking")
DEFAULT_REPS = 10_000
LAW_BUDGET = 3.0
"""The estimated seconds that one exact law may cost, unless ``exact`` gives a number."""

MAX_SIMULATED_ROWS = 10**8
MAX_REPS = 10**12
MAX_CELLS = 100_000
MAX_ENTRIES = 2_000_000


def key_of(spec: Any) -> str:
    return hashlib.sha256(json.dumps(spec, sort_keys=True).encode()).hexdigest()[:20]


def stream_name(source: Source) -> str:
    """The canonical text of a source's randomness. Of a user's object, only its name counts."""
    parts = flattened(Describer()(source.randomness))
    return json.dumps(sorted(item for item in parts.items() if item[0][-1] != "fingerprint"))


@dataclass(frozen=True)
class Subject:
    """One entry along ``process``: a source, and any facts that replace its own."""

    source: Source
    assume: Mapping[str, Any] = field(default_factory=dict)
    label: str | None = None
    swept: Mapping[tuple[str, ...], Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.assume, Mapping):
            raise InputError(f"assume must map facts to values, not be {self.assume!r}")
        Facts(1, 0.5).assuming(**self.assume)

    def facts(self, n: int, delta: float) -> Facts:
        return Facts(n, delta, **{**self.source.facts(), **self.assume})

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


def listed(values: Any) -> list[Any]:
    """One value or many, as a list."""
    if isinstance(values, np.ndarray):
        return list(np.atleast_1d(values).tolist())
    many = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    return list(values) if many else [values]


def _distinct(name: str, values: list[Any], shown: Iterable[Any] | None = None) -> tuple[Any, ...]:
    if not values:
        raise InputError(f"{name} is empty: give at least one")
    counts = Counter(values)
    for value, text in zip(values, shown or values, strict=True):
        if counts[value] > 1:
            raise InputError(f"{name} lists {text} twice")
    return tuple(values)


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
        self.title, self.text = title.replace("\0", " "), text

        processes, bounds, measures = listed(processes), listed(bounds), listed(measures)
        assumptions = listed({} if assume is None else assume)
        columns = len(self.delta) * len(bounds) + len(measures)
        check_size(len(processes) * len(assumptions), len(self.n), columns)
        files = files or Files()
        estimators = {name: estimator.function for name, estimator in ESTIMATORS.items()}
        self.bounds = [build_bound(bound, built_in(), files) for bound in bounds]
        self.measures = [build_bound(m, estimators, files, "measure") for m in measures]
        self.subjects: list[Subject] = []
        for process in processes:
            if isinstance(process, Subject):
                self.subjects.append(process)
            else:
                source = process.refreshed() if isinstance(process, Losses) else as_losses(process)
                self.subjects += [Subject(source, assumed) for assumed in assumptions]
        self._identify()

    def _identify(self) -> None:
        describe = Describer()
        self.process_specs = [
            describe(s.source) | ({"assume": describe(s.assume)} if s.assume else {})
            for s in self.subjects
        ]
        self.bound_specs, self.measure_specs = describe(self.bounds), describe(self.measures)
        self.modules = frozenset(describe.modules)
        self.labels = _numbered([subject.named() for subject in self.subjects])
        self.bound_names = _numbered([bound.name for bound in self.bounds])
        self.measure_names = _numbered([measure.name for measure in self.measures])
        self.process_keys = _distinct("process", list(map(key_of, self.process_specs)), self.labels)
        self.bound_keys = _distinct("bounds", list(map(key_of, self.bound_specs)), self.bound_names)
        self.measure_keys = tuple(map(key_of, self.measure_specs))
        for subject, label in zip(self.subjects, self.labels, strict=True):
            if self.reps and max(self.n) * subject.source.width > MAX_SIMULATED_ROWS:
                raise InputError(
                    f"one replicate of {label} at n = {max(self.n):,} is over the limit of "
                    f"{MAX_SIMULATED_ROWS:,} values"
                )

    @property
    def cells(self) -> int:
        return len(self.subjects) * len(self.n)

    def stream(self, process: int, n: int) -> Stream:
        source = self.subjects[process].source
        return Stream(source, stream_name(source), n, self.seed)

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
            "stream_version": STREAM_VERSION,
            "process": entries(self.labels, self.process_specs),
            "bounds": entries(self.bound_names, self.bound_specs),
            "measures": entries(self.measure_names, self.measure_specs),
        }
