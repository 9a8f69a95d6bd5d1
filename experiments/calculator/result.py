"""What the calculator finds, with its words and tables."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...sims.bounds.catalogue import is_theorem_for_dependent_rows
from ...sims.bounds.evaluate import Applied, Interval
from ...sims.bounds.facts import Facts
from ..output.document import (
    Brief,
    Detail,
    Document,
    Listing,
    Title,
    Verdict,
    bullets,
    counted,
    digits,
    more,
    standing_text,
)
from ..output.printable import Printable, plain_data

_ROOM = 13  # bounds that the short form has room for. With a column of excess risks, rows wrap.
_FEW = 5  # that it then keeps, of those for dependent rows


@dataclass(frozen=True, repr=False)
class Calculation(Printable):
    """The bounds that ``calculate`` worked out. Print it for the answer and a table.

    Attributes
    ----------
    bounds : dict of str to Interval
        Every bound that applies, by name.
    narrowest : str or None
        The narrowest fixed-width theorem for dependent rows, if any is not vacuous.
    has_theorem : bool
        Whether the facts allow any such theorem, even a vacuous one.
    mean : float or None
        The mean that was given.
    trade_off : list of dict
        The blocking bound at several block lengths. Each has ``block_length``, ``blocks``,
        ``surcharge``, ``budget`` and ``half_width``.
    remarks : list of str
        What else a reader should know.

    Examples
    --------
    >>> import mixcover as mc
    >>> found = mc.calculate(1250, window=5)
    >>> found.narrowest, found.bounds[found.narrowest].standing
    ('best', 'theorem')
    """

    facts: Facts
    mean: float | None
    bounds: dict[str, Interval]
    narrowest: str | None
    has_theorem: bool
    trade_off: list[dict[str, Any]]
    remarks: list[str]
    for_independent_rows: frozenset[str]
    added: frozenset[str]
    """The bounds that the user asked for."""

    def to_dict(self) -> dict[str, Any]:
        """Give the findings under the keys of ``mixcover bound --json``.

        Returns
        -------
        dict
            The settings, and under "bounds" each bound's half-width, ends and standing.

        Examples
        --------
        >>> import mixcover as mc
        >>> round(mc.calculate(1000).to_dict()["bounds"]["naive"]["half_width"], 4)
        0.0429
        """
        bounds = {}
        for name, each in self.bounds.items():
            fields = {"excess_risk": excess_risk(each), "block_length": None} | plain_data(each)
            rows = {"count": each.rows, "step": each.details.get("step", 1)}
            bounds[name] = fields | each.details | {"rows": rows}
        given = {"n": self.facts.n, "delta": self.facts.delta, "candidates": self.facts.candidates}
        found = {"bounds": bounds, "trade_off": self.trade_off, "remarks": self.remarks}
        return {**given, "mean": self.mean, **plain_data(found)}

    def document(self) -> Document:
        about = f"Bounds for {self.facts.n:,} rows at delta = {self.facts.delta:g}"
        leading, omitted = self._leading(), []
        elements: Document = [
            Title(about, "Calculation"),
            Verdict(self._headline(), "", "settled" if self.narrowest else "open"),
            Brief(self._table(leading)),
            Detail(self._table(self.bounds)),
        ]
        if hidden := len(self.bounds) - len(leading):
            omitted.append(counted(hidden, "more bound"))
        if self.trade_off:
            elements.append(Detail([self._trade_off_table()], "Blocking: the trade-off"))
            omitted.append("blocking at other block lengths")
        return [*elements, more(", and ".join(omitted))] if omitted else elements

    @property
    def _has_excess_risk(self) -> bool:
        return self.facts.candidates > 1 or self.facts.growth is not None

    def _leading(self) -> dict[str, Interval]:
        """All, if there is room. Else the narrowest for dependent rows, and naive to compare."""
        if len(self.bounds) <= _ROOM - 4 * self._has_excess_risk:
            return self.bounds
        dependent = [name for name in self.bounds if name not in self.for_independent_rows]
        dependent.sort(key=lambda name: self.bounds[name].half_width or math.inf)
        kept = {"naive", self.narrowest, *dependent[:_FEW], *self.added}
        return {name: found for name, found in self.bounds.items() if name in kept}

    def _table(self, bounds: dict[str, Interval]) -> Document:
        columns = ["bound", "half-width", "excess risk", "interval", "standing"]
        shown = [True, True, self._has_excess_risk, self.mean is not None, True]
        rows = [
            [
                name,
                "vacuous" if found.half_width is None else digits(found.half_width, 5),
                digits(excess_risk(found), 5),
                "-" if found.low is None else f"{digits(found.low)} to {digits(found.high)}",
                standing_text(found.standing, found.assumption),
            ]
            for name, found in bounds.items()
        ]
        return [Listing(columns, rows).keeping(shown), *bullets(self._remarks(bounds))]

    def _headline(self) -> str:
        facts = self.facts
        given = [facts.spelled(name) for name in ("window", "beta") if name in facts.asserted]
        setting = ", ".join([f"With n = {facts.n:,}", f"delta = {facts.delta:g}", *given])
        setting = " and ".join(setting.rsplit(", ", 1)) if given else setting
        setting += f", for {facts.candidates:,} candidates at once" if facts.candidates > 1 else ""
        if not self.has_theorem:
            needs = "a known beta, window or spectral norm"
            if facts.gap is not None and facts.estimated:
                needs = "a known beta or window to price the gap"
            return f"{setting}, a theorem for dependent rows needs {needs}."
        if self.narrowest is None:
            return f"{setting}, every theorem for dependent rows is vacuous."
        best = self.bounds[self.narrowest]
        answer = f"{setting}, the narrowest fixed-width theorem for dependent rows is {best.name}: "
        answer += f"+-{digits(best.half_width)}"
        if best.low is None:
            return f"{answer}."
        return f"{answer}, so the risk lies in {digits(best.low)} to {digits(best.high)}."

    def _remarks(self, bounds: dict[str, Interval]) -> Iterator[str]:
        yield from self.remarks
        for name, found in bounds.items():
            step, informative = found.details.get("step"), found.half_width is not None
            if informative and step:
                kept = f"1, {1 + step}, {1 + 2 * step}, ..."
                yield f"{name} is about the mean of rows {kept} alone, not of all rows."
            elif informative and found.fixed and found.rows < self.facts.n:
                wider = "" if found.low is None else "; its interval allows for any others"
                yield f"{name} averages the first {found.rows:,} rows{wider}."
            if found.target == "conditional":
                yield f"{name} is about these rows' mean conditional risk, not the risk."
        if "ess" in bounds and "tau" not in self.facts.asserted:
            yield "ess has tau equal to the window, the most that it can be."
        if not all(found.fixed for found in bounds.values()):
            yield "A -kl bound is valid if it is chosen before the mean is seen."

    def _trade_off_table(self) -> Listing:
        chosen = self.bounds["blocking"].block_length
        rows = [
            [
                f"{row['block_length']:,}",
                f"{row['blocks']:,}",
                digits(row["surcharge"], 3),
                digits(row["budget"], 3) if row["budget"] > 0 else "none",
                digits(row["half_width"], 5) if row["half_width"] < 1 else "vacuous",
                ("<- used" if row["block_length"] == chosen and row["half_width"] < 1 else ""),
            ]
            for row in self.trade_off
        ]
        columns = ["block length", "blocks kept", "surcharge", "budget left", "half-width", ""]
        return Listing(columns, rows)


def excess_risk(found: Interval) -> float | None:
    """How far the risk of the candidate with the least mean can lie above the best."""
    return 2 * found.half_width if found.fixed and found.half_width is not None else None


@dataclass(frozen=True, repr=False)
class RowsNeeded(Printable):
    """The counts that ``rows_needed`` found. Print it for a table.

    Attributes
    ----------
    rows : dict of str to int or None
        For each bound, a number of rows that reaches the half-width, or None if 10^12 do not.
    half_width : float
        The half-width that was asked for.
    delta : float
        The miss probability.
    remarks : list of str
        What else a reader should know.

    Examples
    --------
    >>> import mixcover as mc
    >>> mc.rows_needed(0.05).rows["naive"]
    738
    """

    half_width: float
    delta: float
    rows: dict[str, int | None]
    bounds: dict[str, Applied]
    remarks: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Give the findings under the keys of ``mixcover bound --half-width H --json``.

        Returns
        -------
        dict
            The settings, and under "bounds" each bound's rows, standing and assumption.

        Examples
        --------
        >>> import mixcover as mc
        >>> mc.rows_needed(0.05).to_dict()["bounds"]["naive"]["rows_needed"]
        738
        """
        bounds = {}
        for name, each in self.bounds.items():
            said = {"standing": each.standing, "assumption": each.bound.declaration.assumption}
            bounds[name] = {"rows_needed": self.rows[name], **said}
        asked = {"half_width": self.half_width, "delta": self.delta}
        return {**asked, "bounds": bounds, "remarks": self.remarks}

    def document(self) -> Document:
        rows = []
        for name, each in self.bounds.items():
            count = f"{self.rows[name]:,}" if self.rows[name] else "over 10^12"
            said = standing_text(each.standing, each.bound.declaration.assumption)
            rows.append([name, count, said])
        question = f"Rows needed for a half-width of {self.half_width:g} at delta = {self.delta:g}"
        return [
            Title(question, "Calculation"),
            Verdict(f"{question}:{self._fewest()}", "", "settled"),
            Listing(["bound", "rows", "standing"], rows),
            *bullets([*self.remarks, *self._chances()]),
        ]

    def _fewest(self) -> str:
        theorems = {
            name: count
            for name, each in self.bounds.items()
            if (count := self.rows[name])
            and each.standing == "theorem"
            and is_theorem_for_dependent_rows(each)
        }
        if not theorems:
            return ""
        name = min(theorems, key=theorems.__getitem__)
        return f" {theorems[name]:,} if they are dependent, by {name}."

    def _chances(self) -> Iterator[str]:
        yield (
            f"So many rows show a true difference of {self.half_width:g} about half the time. To "
            "show it reliably, ask for half that half-width."
        )
        if varying := [name for name, each in self.bounds.items() if not each.fixed]:
            yield (
                f"The width of {', '.join(varying)} depends on the mean that is seen, so it may be "
                "reached only about half the time."
            )
