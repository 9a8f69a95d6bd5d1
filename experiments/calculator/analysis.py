"""From facts to every bound that they allow, and back from a half-width to the rows it takes."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...generators.checks import InputError, listed, number, suggesting_keywords, whole
from ...sims.bounds import catalogue
from ...sims.bounds.blocking import shared_by, trade_off
from ...sims.bounds.evaluate import Applied, explained
from ...sims.bounds.facts import Beta, Facts
from ...sims.bounds.protocol import Bound
from ...sims.bounds.sample_size import fewest_rows
from .result import Calculation, RowsNeeded

_MULTIPLES = (0.4, 0.6, 0.8, 1, 1.2, 1.6, 2, 4)  # of the chosen block length, in the trade-off


def _facts(n: int, **given: Any) -> Facts:
    asserted: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if "gap" in asserted and not asserted.keys() & {"beta", "window"}:
        raise InputError("the cost of a gap is beta(gap + 1), so it needs beta, or a window")
    bare, estimated = Facts(n, asserted.pop("delta", 0.05)), listed(asserted.pop("estimated", ()))
    if (dimension := asserted.pop("vc_dimension", None)) is not None:
        dimension = whole("vc_dimension", dimension, 1, 100_000)
        bare = replace(bare, growth=functools.partial(_sauer, dimension))
    return bare.assuming(asserted, estimated)


def _sauer(dimension: int, rows: int) -> int:
    """The most patterns that a class of this VC dimension gives to so many rows.

    The binomial coefficients are summed as logarithms, since their digits can run to millions.

    >>> _sauer(2, 10)
    56
    """
    k = np.arange(min(dimension, rows))
    terms = np.append(0, np.log2((rows - k) / (k + 1)).cumsum())
    whole_bits = int(terms.max())
    rest = np.exp2((terms - whole_bits).clip(-100)).sum()
    return ((int(rest * 2**60) << whole_bits) + 2**59) >> 60


def _applicable(
    facts: Facts, mean: float | None, block_length: int | None, own: Any
) -> dict[str, Applied]:
    """The bounds that need no more of the data than ``mean``, and the user's ``own``."""
    if block_length is not None and facts.beta is None:
        raise InputError("a block length needs beta, or a window")
    if own := listed(own):
        from ..study.specs import build_bounds  # it loads SciPy, which nothing else here needs

        own = build_bounds(own)

    def wanted(each: Applied) -> bool:
        return each.fixed or (each.rule is not None and mean is not None and each.rows.step == 1)

    return catalogue.applicable(facts, own, wanted, block_length=block_length)


@suggesting_keywords
def calculate(
    n: int,
    *,
    delta: float = 0.05,
    beta: Beta | str | None = None,
    window: int | None = None,
    tau: float | None = None,
    spectral: float | None = None,
    horizon: int | None = None,
    candidates: int = 1,
    vc_dimension: int | None = None,
    gap: int | None = None,
    estimated: Sequence[str] | None = None,
    mean: float | None = None,
    block_length: int | None = None,
    bounds: Any = (),
) -> Calculation:
    """Work out every bound that the given facts allow, for the mean of losses in [0, 1].

    It needs no data. With no fact on dependence, only bounds for independent rows apply.

    Parameters
    ----------
    n : int
        The number of rows, from 1 to 10^12.
    delta : float, default 0.05
        The two-sided miss probability, strictly between 0 and 1.
    beta : str or callable, optional
        Your assertion of an upper bound on the beta-mixing coefficient at lag a. It is a function
        of the lag, or text: "exp:0.35" is exp(-0.35 a), "poly:2" is a^-2, and "exp:0.35,4" is 4
        exp(-0.35 a).
    window : int, optional
        Your assertion that rows this far apart are independent. It implies a beta, a horizon, and
        that tau is at most the window.
    tau : float, optional
        The integrated autocorrelation time of the loss: 1 plus twice the sum of its
        autocorrelations.
    spectral : float, optional
        The norm of the Markov operator on functions of mean zero, from 0 to 1.
    horizon : int, optional
        Each loss is known this many rows after its prediction. This gives "martingale".
    candidates : int, default 1
        The bounds hold for this many models at once.
    vc_dimension : int, optional
        The bounds hold over an infinite class of models with this VC dimension.
    gap : int, optional
        The models were trained on this series, and this many rows were then dropped. That costs
        beta(gap + 1) of delta, so it needs ``beta`` or ``window``.
    estimated : sequence of str, optional
        The facts that are estimates, such as ``["beta"]``. A theorem that reads one is reported as
        a heuristic.
    mean : float, optional
        The mean loss of all the rows. It gives each interval its ends, and adds the bounds whose
        width depends on it.
    block_length : int, optional
        The block length for the bounds that have one. By default each takes its best.
    bounds : str, callable, dict or list of these, default ()
        Further bounds, given as to ``coverage``.

    Returns
    -------
    Calculation
        Its ``bounds`` maps each name to an ``Interval``. Print it for a table.

    Examples
    --------
    >>> import mixcover as mc
    >>> found = mc.calculate(1250, window=5, mean=0.54)
    >>> round(found.bounds["naive"].half_width, 3), round(found.bounds["window"].half_width, 3)
    (0.038, 0.086)
    >>> round(mc.calculate(2000, beta="exp:0.35").bounds["blocking"].half_width, 6)
    0.222846
    """
    facts = _facts(
        n, delta=delta, beta=beta, window=window, tau=tau, spectral=spectral,
        horizon=horizon, candidates=candidates, vc_dimension=vc_dimension, gap=gap,
        estimated=estimated,
    )  # fmt: skip
    mean = None if mean is None else number("mean", mean, 0, 1)
    if mean is not None and abs(facts.n * mean - round(facts.n * mean)) > 0.01:
        facts = replace(facts, binary=False)
    applied = _applicable(facts, mean, block_length, bounds)
    found = {name: each.at(mean) for name, each in applied.items()}
    dependent = filter(catalogue.is_theorem_for_dependent_rows, applied.values())
    theorems = [each for each in dependent if each.fixed and each.standing == "theorem"]
    best, rows = catalogue.narrowest(theorems, mean), []
    if "blocking" in found and (chosen := found["blocking"].block_length):
        left, independent = applied["blocking"].arguments, shared_by(facts.candidates)
        lengths = np.unique(np.clip(np.rint(np.multiply(_MULTIPLES, chosen)), 1, facts.n // 2))
        table = trade_off(facts.n, left["delta"], left["beta"], lengths, independent)
        rows = [table.row(index) for index in range(len(lengths))]
    remarks = catalogue.remarks_on_defaults((each.bound for each in applied.values()), facts)
    narrowest = best.bound.name if best else None
    independent_rows = frozenset(name for name, each in applied.items() if each.bound.independent)
    added = frozenset(
        name for name in found if name not in catalogue.built_in() or name in listed(bounds)
    )
    return Calculation(
        facts, mean, found, narrowest, bool(theorems), rows, remarks, independent_rows, added
    )


@suggesting_keywords
def rows_needed(
    half_width: float,
    *,
    delta: float = 0.05,
    beta: Beta | str | None = None,
    window: int | None = None,
    tau: float | None = None,
    spectral: float | None = None,
    horizon: int | None = None,
    candidates: int = 1,
    vc_dimension: int | None = None,
    gap: int | None = None,
    estimated: Sequence[str] | None = None,
    mean: float | None = None,
    block_length: int | None = None,
    bounds: Any = (),
) -> RowsNeeded:
    """Find how many rows each bound needs to reach a half-width, for losses in [0, 1].

    Each count is enough while one row fewer is not. Blocking and thinning widen a little before
    each change of block length, so check the n that you end up with by ``calculate``.

    Parameters
    ----------
    half_width : float
        The half-width that you want, strictly between 0 and 1.
    delta : float, default 0.05
        The two-sided miss probability, strictly between 0 and 1.
    beta : str or callable, optional
        Your assertion of an upper bound on the beta-mixing coefficient at lag a. It is a function
        of the lag, or text: "exp:0.35" is exp(-0.35 a), "poly:2" is a^-2, and "exp:0.35,4" is 4
        exp(-0.35 a).
    window : int, optional
        Your assertion that rows this far apart are independent. For independent rows it is 1.
    tau : float, optional
        The integrated autocorrelation time of the loss.
    spectral : float, optional
        The norm of the Markov operator on functions of mean zero, from 0 to 1.
    horizon : int, optional
        Each loss is known this many rows after its prediction.
    candidates : int, default 1
        The bounds hold for this many models at once.
    vc_dimension : int, optional
        The bounds hold over an infinite class of models with this VC dimension.
    gap : int, optional
        The rows dropped after training on this series. It needs ``beta`` or ``window``.
    estimated : sequence of str, optional
        The facts that are estimates. A theorem that reads one is reported as a heuristic.
    mean : float, optional
        The mean loss that you expect. It adds the bounds whose width depends on it.
    block_length : int, optional
        The block length for the bounds that have one. By default each takes its best.
    bounds : str, callable, dict or list of these, default ()
        Further bounds, given as to ``coverage``.

    Returns
    -------
    RowsNeeded
        Its ``rows`` maps each bound's name to a count. Print it for a table.

    Examples
    --------
    >>> import mixcover as mc
    >>> rows = mc.rows_needed(0.05, window=5).rows
    >>> rows["naive"], rows["window"]
    (738, 3689)
    """
    half_width = number("half_width", half_width, 0, 1, strict=True)
    mean = None if mean is None else number("mean", mean, 0, 1)
    least = 1 if block_length is None else 2 * whole("block_length", block_length, 1)
    facts = _facts(
        max(least, 1000), delta=delta, beta=beta, window=window, tau=tau, spectral=spectral,
        horizon=horizon, candidates=candidates, vc_dimension=vc_dimension, gap=gap,
        estimated=estimated,
    )  # fmt: skip
    applied = _applicable(facts, mean, block_length, bounds)

    def rows_for(bound: Bound) -> int | None:
        def width_at(n: int) -> float:
            with explained(bound):
                each = Applied(bound, replace(facts, n=n))
            if each.rule is not None and each.rows.step > 1 and not each.fixed:
                return math.inf
            return math.inf if (found := each.at(mean).half_width) is None else found

        return fewest_rows(width_at, half_width, 2 * bound.options.get("block_length", 0) or 1)

    rows = {name: rows_for(each.bound) for name, each in applied.items()}
    remarks = catalogue.remarks_on_defaults((each.bound for each in applied.values()), facts)
    return RowsNeeded(half_width, facts.delta, rows, applied, remarks)
