"""Every bound that some facts allow, with no data and no simulation."""

import functools
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, TypedDict, Unpack

import numpy as np

from ..generators.checks import InputError, number, unknown, whole
from ..sims.bound import Bound, NotApplicableError, Width
from ..sims.bounds import built_in
from ..sims.bounds.blocking import shared_by, trade_off
from ..sims.facts import DEPENDENCE, Beta, Decay, Facts, as_beta
from .document import Block, Document, Heading, Listing, Shown, digits, standing_text

_INDEPENDENT = "independent rows"
_MULTIPLES = (0.4, 0.6, 0.8, 1, 1.2, 1.6, 2, 4)  # of the chosen block length, in the trade-off


class Given(TypedDict, total=False):
    """The facts that ``calculate`` and ``rows_needed`` take."""

    delta: float
    beta: Beta | str | None
    tau: float | None
    window: int | None
    spectral: float | None
    horizon: int | None
    candidates: int
    gap: int | None
    vc_dimension: int | None
    estimated: Sequence[str]


@dataclass(frozen=True)
class Answer:
    """One bound. ``half_width`` is None if it is vacuous; ``low`` and ``high`` are clipped."""

    standing: str
    assumption: str
    half_width: float | None
    excess_risk: float | None
    low: float | None
    high: float | None
    block_length: int | None
    rows: range
    """The rows whose mean is the centre."""
    target: str
    fixed: bool
    """Whether the width is the same whatever the data."""
    details: dict[str, Any] = field(default_factory=dict)


def facts_from(n: int, given: Given) -> Facts:
    """The given facts, and those that a window implies: beta is 0 from there on, tau at most it."""
    known: dict[str, Any] = {"delta": 0.05} | {k: v for k, v in given.items() if v is not None}
    estimated = set(known.pop("estimated", ()))
    for name in estimated - set(DEPENDENCE):
        raise unknown("estimated fact", name, DEPENDENCE)
    if "gap" in known and not known.keys() & {"beta", "window"}:
        raise InputError("the cost of a gap is beta(gap + 1), so it needs beta, or a window")
    if (dimension := known.pop("vc_dimension", None)) is not None:
        known["growth"] = functools.partial(_sauer, whole("vc_dimension", dimension, 1, 100_000))
    if "window" in known:
        window = whole("window", known["window"], 1)
        if "window" in estimated:
            estimated |= {"beta", "tau", "horizon"} - (known.keys() - {"beta"})
        beta = as_beta(known["beta"]) if "beta" in known else lambda lags: 1.0
        known = {"tau": window, "horizon": window, **known}
        known["beta"] = lambda lags: np.where(np.asarray(lags) < window, beta(lags), 0.0)
    return Facts(n, **known, estimated=frozenset(estimated))


def _sauer(dimension: int, rows: int) -> int:
    """The most patterns that a class of this VC dimension gives to so many rows."""
    total = term = 1
    for k in range(min(dimension, rows)):
        term = term * (int(rows) - k) // (k + 1)
        total += term
    return total


def offered_bounds(extra: Sequence[Any], block_length: int | None) -> list[Bound]:
    """The built-in bounds that need no data, the three core ones first, and then ``extra``."""
    found = [Bound(function, stem=name) for name, function in built_in().items()]
    found.sort(key=lambda bound: bound.name not in ("naive", "ess", "blocking"))
    if block_length is not None:
        options = {"block_length": block_length}
        found = [
            replace(b, options=options, label=b.name) if "block_length" in b.parameters else b
            for b in found
        ]
    own = [bound if isinstance(bound, Bound) else Bound(bound) for bound in extra]
    for bound in own:
        if bound.data_driven:
            raise InputError(f"{bound.name} needs the data, so the calculator cannot evaluate it")
        while bound.name in (other.name for other in found):
            bound = replace(bound, label=f"your {bound.name}")
        found.append(bound)
    return [bound for bound in found if not bound.data_driven]


def answer_of(bound: Bound, facts: Facts, mean: float | None) -> Answer | None:
    """None if a built-in bound needs a fact, or a mean, that was not given."""
    if facts.gap is not None and answer_of(bound, replace(facts, gap=None), mean) is None:
        return None  # a gap that uses up delta would hide what else the bound needs
    try:
        rule = bound.rule(facts)
        rows, fixed = rule.rows or range(facts.n), isinstance(rule, Width)
        width = float(rule) if isinstance(rule, Width) else math.nan
        ends: tuple[float | None, float | None] = None, None
        if mean is not None and rows.step == 1:
            # The rows left out may hold anything, so the mean of those kept is known only roughly.
            kept = np.clip((facts.n * mean - np.array([facts.n - len(rows), 0])) / len(rows), 0, 1)
            low, high = rule.limits(kept if len(rows) < facts.n else np.full(2, mean))
            width = width if fixed else (high[1] - low[0]) / 2
            ends = max(float(low[0]), 0.0), min(float(high[1]), 1.0)
        elif not fixed:
            raise NotApplicableError("needs the mean of the rows that it averages")
    except NotApplicableError as reason:
        if bound.stem is None:
            raise InputError(f"{bound.name} {reason}") from None
        return None
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{bound.name} failed: {error!r}") from error
    half_width = float(width) if width < 1 and (fixed or ends != (0, 1)) else None
    details = {k: v for k, v in rule.details.items() if k != "block_length"}
    return Answer(
        bound.standing(facts),
        bound.declaration.assumption,
        half_width,
        2 * half_width if half_width is not None and fixed else None,
        *(ends if not math.isnan(width) else (None, None)),
        rule.details.get("block_length"),
        rows,
        bound.declaration.target,
        fixed,
        details,
    )


@dataclass(frozen=True, repr=False)
class Calculation(Shown):
    """``bounds`` maps each name to its ``Answer``; ``trade_off`` is blocking's, by block length."""

    facts: Facts
    mean: float | None
    bounds: dict[str, Answer]
    trade_off: list[dict[str, Any]]

    def to_dict(self) -> dict[str, Any]:
        def plain(answer: Answer) -> dict[str, Any]:
            rows = {"count": len(answer.rows), "step": answer.rows.step}
            return (
                {k: v for k, v in asdict(answer).items() if k != "details"}
                | answer.details
                | {"rows": rows}
            )

        bounds = {name: plain(answer) for name, answer in self.bounds.items()}
        given = {"n": self.facts.n, "delta": self.facts.delta, "candidates": self.facts.candidates}
        return {**given, "mean": self.mean, "bounds": bounds, "trade_off": self.trade_off}

    def document(self) -> Document:
        many = self.facts.candidates > 1 or self.facts.growth is not None
        columns = [
            "bound",
            "half-width",
            *["excess risk"] * many,
            *["interval"] * (self.mean is not None),
            "standing",
        ]
        rows = []
        for name, answer in self.bounds.items():
            cells = {
                "bound": name,
                "half-width": "vacuous"
                if answer.half_width is None
                else digits(answer.half_width, 5),
                "excess risk": digits(answer.excess_risk, 5),
                "interval": "-"
                if answer.low is None
                else f"{digits(answer.low)} to {digits(answer.high)}",
                "standing": standing_text(answer.standing, answer.assumption),
            }
            rows.append([cells[column] for column in columns])
        blocks: list[Block] = [self._headline(), Listing(columns, rows)]
        if remarks := self._remarks():
            blocks.append("\n".join(f"- {remark}" for remark in remarks))
        if self.trade_off:
            blocks += [Heading("Blocking: the trade-off"), self._trade_off_table()]
        return Document(blocks)

    def _headline(self) -> str:
        facts = self.facts
        setting = f"With n = {facts.n:,}, delta = {facts.delta:g}"
        setting += f" and beta(a) = {facts.beta}" * isinstance(facts.beta, Decay)
        setting += f", for {facts.candidates:,} candidates at once" * (facts.candidates > 1)
        dependent = {
            name: answer
            for name, answer in self.bounds.items()
            if answer.standing == "theorem"
            and answer.target == "risk"
            and answer.fixed
            and name != "best"
            and not answer.assumption.startswith(_INDEPENDENT)
        }
        usable = {
            k: a
            for k, a in dependent.items()
            if a.half_width is not None and (self.mean is None or a.low is not None)
        }
        if not dependent:
            return (
                f"{setting}, a theorem for dependent rows needs beta, a window or a spectral norm."
            )
        if not usable:
            return f"{setting}, every theorem for dependent rows is vacuous."
        name, best = min(usable.items(), key=lambda item: item[1].half_width or 0)
        answer = f"{setting}, the narrowest fixed-width theorem for dependent rows is {name}: "
        answer += f"+-{digits(best.half_width)}"
        if best.low is None:
            return f"{answer}."
        return f"{answer}, so the risk lies in {digits(best.low)} to {digits(best.high)}."

    def _remarks(self) -> list[str]:
        remarks = []
        for name, answer in self.bounds.items():
            rows, informative = answer.rows, answer.half_width is not None
            if informative and rows.step > 1:
                kept = f"1, {1 + rows.step}, {1 + 2 * rows.step}, ..."
                remarks.append(f"{name} is about the mean of rows {kept} alone, not of all rows.")
            elif informative and answer.fixed and len(rows) < self.facts.n:
                wider = "" if answer.low is None else "; its interval allows for any others"
                remarks.append(f"{name} averages the first {len(rows):,} rows{wider}.")
            if answer.target == "conditional":
                remarks.append(f"{name} is about these rows' mean conditional risk, not the risk.")
        if "ess" in self.bounds and self.facts.tau == self.facts.window:
            remarks.append("ess has tau equal to the window, the most that it can be.")
        if not all(answer.fixed for answer in self.bounds.values()):
            remarks.append("A -kl bound is valid if it is chosen before the mean is seen.")
        return remarks

    def _trade_off_table(self) -> Listing:
        chosen = self.bounds["blocking"].block_length
        rows = [
            [
                f"{row['block_length']:,}",
                f"{row['blocks']:,}",
                digits(row["surcharge"], 3),
                digits(row["budget"], 3) if row["budget"] > 0 else "none",
                digits(row["half_width"], 5) if row["half_width"] < 1 else "vacuous",
                "<- used" * (row["block_length"] == chosen and row["half_width"] < 1),
            ]
            for row in self.trade_off
        ]
        return Listing(
            ["block length", "blocks kept", "surcharge", "budget left", "half-width", ""], rows
        )


def calculate(
    n: int,
    *,
    mean: float | None = None,
    block_length: int | None = None,
    bounds: Sequence[Any] = (),
    **given: Unpack[Given],
) -> Calculation:
    """Every built-in bound that the ``given`` facts allow, and any further ``bounds``.

    With ``mean``, the mean loss of all n rows, it also gives intervals. A theorem that reads a fact
    named in ``estimated`` is reported as a heuristic.

    >>> round(calculate(2000, beta="exp:0.35").bounds["blocking"].half_width, 6)
    0.222846
    """
    facts = facts_from(n, given)
    mean = None if mean is None else number("mean", mean, 0, 1)
    if block_length is not None and facts.beta is None:
        raise InputError("a block length needs beta, or a window")
    tried = {
        bound.name: answer_of(bound, facts, mean) for bound in offered_bounds(bounds, block_length)
    }
    answers = {name: answer for name, answer in tried.items() if answer is not None}
    rows = []
    if "blocking" in answers and (chosen := answers["blocking"].block_length):
        left = Bound(built_in()["blocking"]).arguments(facts)
        lengths = np.unique(np.clip(np.rint(np.multiply(_MULTIPLES, chosen)), 1, facts.n // 2))
        table = trade_off(
            facts.n, left["delta"], left["beta"], lengths, shared_by(facts.candidates)
        )
        rows = [table.row(index) for index in range(len(lengths))]
    return Calculation(facts, mean, answers, rows)
