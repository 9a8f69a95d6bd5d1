"""What ``verify`` found, in words, tables and plain data."""

import math
import shlex
from typing import Any

import xarray as xr

from ...sims.bounds.facts import DEPENDENCE
from ...sims.bounds.protocol import overridden_text
from ...sims.engine.verdict import FALSE_REFUTATION
from ...sims.search.attempt import Case
from ..output.document import (
    Code,
    Detail,
    Document,
    Listing,
    Title,
    Verdict,
    bullets,
    clear_of,
    counted,
    digits,
    more,
    standing_text,
)
from ..output.printable import Printable, plain_data
from ..study.specs import Describer
from .counterexample import Counterexample
from .result import OWN, VerificationRecord

_SIDES = {"both": "", "upper": " as an upper bound", "lower": " as a lower bound"}


class Verification(VerificationRecord, Printable):
    """What ``verify`` found. Print it for the verdict in words.

    Attributes
    ----------
    refuted : bool
        Whether a counterexample was found and confirmed.
    counterexample : Counterexample or None
        That counterexample.
    outside_assumption : bool
        Whether the bound assumes independent rows, and the counterexample has dependent ones.
    inconclusive : bool
        Whether it is not refuted, but has ``failures``, any of which could hide a fault.
    failures : list of Trial
        The cases in which the bound raised an error, or gave a half-width of NaN.
    trials : dict of str to list of Trial
        Every case, under the user's processes, the standard suite or the name of its family.
    slack : xarray.DataArray or None
        If the bound is not refuted, its half-width over the tightest that would cover, beside that
        of built-in bounds, on ``(process, delta, bound)``.
    cut_short : bool
        Whether the bound was too slow for all the trials.
    saved : pathlib.Path or None
        Where ``verify`` saved the counterexample.

    Examples
    --------
    >>> import mixcover as mc
    >>> result = mc.verify("naive", processes=mc.Overlap(5), only=True, n=50, effort=0.1)
    >>> result.refuted, result.outside_assumption
    (True, True)
    """

    def document(self) -> Document:
        found = self.counterexample
        elements: Document = [Title(f"An attempt to refute {self.bound.name}", "Verification")]
        elements += self._refutation(found) if found else [self._survival()]
        elements += [self._scope(), self._tried(), *bullets(self._notes())]
        if self.slack is not None and (slack := _slack_table(self.slack)):
            elements += [Detail(slack, "Slack"), more("its width beside the built-in bounds")]
        return elements

    def _refutation(self, found: Counterexample) -> Document:
        case, declared = found.case, self.bound.declaration
        where = " on dependent rows" if self.outside_assumption else ""
        where += _SIDES[self.side] + (" under repeated looks" if len(case.sizes) > 1 else "")
        if found.exact:
            miss = clear_of([case.delta], found.miss, digits(found.miss))
            evidence = f"with probability {miss} by the exact law"
        else:
            failures = round(found.miss * found.reps)
            chance = f"p = {found.p_value:.1g}" if found.p_value > 1e-99 else "p < 1e-99"
            evidence = f"in {failures:,} of {found.reps:,} fresh replicates ({chance})"
        times = _ratio(found.miss / case.delta, found.exact)
        first = f"{self.bound.name} is refuted{where}. It misses {evidence}: {times} times delta."
        if found.undefined:
            first += f" In {found.undefined:,} of them it gave no interval."
        if found.undefined_at is not None:
            first += f" At a mean of {found.undefined_at:g} it gives NaN, which counts as a miss."
        source = next(k for k, some in self.trials.items() if any(t.case == case for t in some))
        source = source if source == OWN else f"the {source}"
        grounds = f"The counterexample is {case}, from {source}."
        if found.exact and found.half_width < found.tightest:
            tightest = clear_of([found.half_width], found.tightest, digits(found.tightest))
            width = clear_of([float(tightest)], found.half_width, digits(found.half_width))
            grounds += (
                f"\nThe half-width there is {width}, "
                f"and the tightest fixed one that covers is {tightest}."
            )
        lines = [grounds]
        if self.outside_assumption:
            lines.append(
                f"This lies outside its declared assumption ({declared.assumption}), so it does "
                "not contradict the bound as stated. To test that, use --independent."
            )
        elif case.facts.window == 1:
            lines.append("The rows of the counterexample are independent.")
        elif declared.assumption:
            lines.append(
                f"Its standing is {standing_text(declared.standing, declared.assumption)}. "
                "The search does not read that assumption. It keeps to stationary processes, and "
                "gives the bound true facts."
            )
        elif not self.bound.asks.intersection(DEPENDENCE):
            lines.append("Its rows are dependent. To try independent rows only, use --independent.")
        elements: Document = [Verdict(first, "\n".join(lines), "alarm")]
        if self.saved:
            command = f"mixcover run {shlex.quote(str(self.saved))}"
            elements += ["It is saved as a study. To reproduce it:", Code(command)]
            # A page is sent without the file.
            elements.append(Detail(["That file holds:", Code(self._study_text(found, self.saved))]))
        return elements

    def _survival(self) -> Verdict:
        tried = self._with("done")
        of_families = filter(None, map(self._worst, self.trials))
        worst = max(of_families, key=lambda trial: trial.ratio, default=None)
        if failed := self.failures:
            return Verdict(
                f"There is no verdict on {self.bound.name}: it failed in "
                f"{counted(len(failed), 'case')}, which could hide a fault.",
                f"It is not refuted in the other {len(tried):,}. Mend the failure below, "
                "or return math.inf where the bound makes no claim.",
                "open",
            )
        text = f"{self.bound.name} is not refuted in {counted(len(tried), 'case')}"
        text += ", but it was too slow for the full search" if self.cut_short else ""
        text += ". That is evidence, not a proof."
        if worst is None or not worst.miss:
            return Verdict(text, "It never missed: check that it is not vacuous.", "open")
        times = _ratio(worst.ratio, not worst.reps)
        grounds = f"At worst it missed {times} times as often as delta allows: {worst.case}."
        if any(trial.ratio > 1 for trial in tried if trial.reps):
            grounds += " No ratio above 1 was confirmed on fresh replicates."
        return Verdict(text, grounds, "open" if self.cut_short else "settled")

    def _scope(self) -> str:
        method = {
            "exact": "on exact laws",
            "simulation": "by simulation",
            "both": "on exact laws and by simulation",
        }[self._method]
        looks = ""
        if self.looks:
            count = "every row" if self.looks == "all" else counted(len(self.looks), "size")
            looks = f", looking at {count}"
        n, delta = (
            " to ".join(dict.fromkeys(f"{end:,g}" for end in (ends[0], ends[-1])))
            for ends in (self.n, self.delta)
        )
        scope = f"with n = {n} and delta = {delta}{looks} (seed {self.seed})"
        return f"Tried{_SIDES[self.side]} {method}, {scope}:"

    @property
    def _method(self) -> str:
        simulated = {bool(trial.reps) for trial in self._with("done")}
        return "both" if len(simulated) > 1 else "simulation" if True in simulated else "exact"

    def _tried(self) -> Listing:
        rows = []
        for where in self.trials:
            worst = self._worst(where)
            ratio = _ratio(worst.ratio, not worst.reps) if worst else "-"
            missed = worst.case if worst and worst.miss else None
            at = (f"{missed.n:,}", f"{missed.delta:g}") if missed else ("-", "-")
            rows.append([where, f"{len(self._with('done', where)):,}", ratio, *at])
        return Listing(["processes", "cases", "worst miss / delta", "at n", "delta"], rows)

    def _notes(self) -> list[str]:
        every = (trial.case.facts for trial in next(iter(self.trials.values())))
        defaults = ", ".join(sorted({d for facts in every for d in self.bound.overridden(facts)}))
        notes = [overridden_text(self.bound.name, defaults)] if defaults else []
        if self.cut_short:
            notes.append(
                "The search was cut short by time, because the trials are slow, so the result may "
                "differ between runs. Make the bound faster, lower --n, or raise --effort."
            )
        if failed := self.failures:
            cases, first = counted(len(failed), "case"), f"{failed[0].case}: {failed[0].reason}"
            notes.append(f"It failed in {cases}, which could not be checked. On {first}")
        if skipped := self._with("not applicable"):
            cases, first = counted(len(skipped), "case"), f"{skipped[0].case}: {skipped[0].reason}"
            notes.append(f"It does not apply to {cases}, such as {first}.")
        if undecided := self._with("undecided"):
            notes.append(f"The exact law was too costly in {counted(len(undecided), 'case')}.")
        if self.bound.declaration.target != "risk":
            notes.append("It is scored against each path's mean conditional risk, not the risk.")
        if self.counterexample and not self.counterexample.case.process.draws_in_order:
            notes.append("The truth and the facts of your process are taken on your word.")
        if self._method != "exact":
            notes.append(
                "Ratios marked ~ are simulated, and the worst of many is too high by luck. Only "
                f"fresh replicates refute, and they err at most {FALSE_REFUTATION:.0%} of the time."
                " Simulation cannot see a slight excess, or much at a small delta."
            )
        return notes

    def to_dict(self) -> dict[str, Any]:
        """Give the findings under the keys of ``mixcover verify --json``.

        Returns
        -------
        dict
            The verdict, the settings, any counterexample, and what was tried.

        Examples
        --------
        >>> import mixcover as mc
        >>> result = mc.verify("naive", processes=mc.Overlap(5), only=True, n=50, effort=0.1)
        >>> result.to_dict()["refuted"]
        True
        """
        found, slack = self.counterexample, self.slack
        findings = {
            "bound": self.bound.name,
            "standing": self.bound.declaration.standing,
            "assumption": self.bound.declaration.assumption,
            "refuted": self.refuted,
            "inconclusive": self.inconclusive,
            "outside_assumption": self.outside_assumption,
            "counterexample": found and _case(**vars(found)),
            "saved": self.saved and str(self.saved),
            "method": self._method,
            "n": self.n,
            "delta": self.delta,
            "side": self.side,
            "looks": self.looks,
            "seed": self.seed,
            "cut_short": self.cut_short,
            "tried": {where: self._counts(where) for where in self.trials},
            "slack": None if slack is None else slack.to_series().reset_index().to_dict("records"),
            "notes": self._notes(),
        }
        return dict(plain_data(findings))

    def _counts(self, where: str) -> dict[str, Any]:
        worst = self._worst(where)
        others = ("not applicable", "failed", "undecided")
        return {
            "cases": len(self._with("done", where)),
            **{outcome.replace(" ", "_"): len(self._with(outcome, where)) for outcome in others},
            "worst": worst and _case(worst.case, worst.miss),
        }


def _case(case: Case, miss: float, **details: Any) -> dict[str, Any]:
    where = {"process": Describer()(case.process), "n": case.n, "delta": case.delta}
    return {**where, "miss": miss, "ratio": miss / case.delta, **details}


def _ratio(ratio: float, exact: bool) -> str:
    """With enough digits to show on which side of 1 it lies."""
    if ratio and not exact:
        return f"~{clear_of([1], ratio, digits(ratio, 2))}"
    return clear_of([1], ratio, digits(ratio, 3))


def _slack_table(slack: xr.DataArray) -> Document:
    def cell(value: float) -> str:
        return "vacuous" if value == math.inf else digits(value, 3)

    rows: list[list[str]] = []
    for delta in slack.delta.values:
        at = zip(slack.process.values, slack.sel(delta=delta).values, strict=True)
        known = [[label, *map(cell, row)] for label, row in at if not math.isnan(row[0])]
        rows += [[f"delta = {delta:g}"], *known] if known else []
    if not rows:
        return []
    return [
        f"Slack at n = {slack.n.item():,}: the half-width over the tightest that covers, "
        "around the mean of all rows.",
        Listing(["process", *slack.bound.values], rows),
    ]
