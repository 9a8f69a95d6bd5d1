"""What the calculator's distribution-free bounds say of a winner and its baseline."""

from typing import Any

import numpy as np

from ...generators.checks import Floats
from ...sims.selection import Range
from ..calculator import Answer, Given, calculate

_REPORTED = ("window", "blocking", "thinned", "moment", "martingale", "ess")
"""``naive`` is a window of 1, ``best`` would repeat one, and a KL form has no fixed width."""


def _answers(n: int, given: Given) -> dict[str, Answer]:
    """The bounds that the user's assertions allow. ``ess`` needs a tau of its own."""
    if given.get("beta") is None and given.get("window") is None:
        given = given | {"gap": None}  # only they can price a gap; the martingale pays for none
    return {
        name: answer
        for name, answer in calculate(n, **given).bounds.items()
        if name in _REPORTED and (name != "ess" or given.get("tau") is not None)
    }


def guarantees(
    losses: Floats, winner: int, baseline: int, within: Range | None, given: Given
) -> dict[str, dict[str, Any]]:
    """Each bound, in the units of ``losses`` (candidates by rows), with the one to quote first.

    That is the narrowest theorem about the risk, else the martingale's: the data has no say.
    A bound that keeps only some rows is centred on their means, on which the winner may trail:
    its excess risk is twice the half-width, plus that lag.
    """
    if within is None:
        return {}
    span, found = within[1] - within[0], {}
    for name, answer in sorted(_answers(losses.shape[1], given).items(), key=_preference):
        rows = answer.rows
        means = losses[:, rows.start : rows.stop : rows.step].mean(axis=1)
        lags, centre = means - means.min(), means[winner] - means[baseline]
        reach = 2 * span * (answer.half_width or np.inf)
        ends = [0.0, 0.0] if winner == baseline else [centre - reach, centre + reach]
        low, high = np.clip(ends, -span, span).tolist()
        found[name] = {
            "standing": answer.standing,
            "assumption": answer.assumption,
            "target": answer.target,
            "rows": len(rows),
            "half_width": reach / 2 if answer.half_width else None,
            "excess_risk": float(reach + lags[winner]) if reach + lags[winner] < span else None,
            "ruled_out": int((lags > reach).sum()),
            "difference": {"low": low, "high": high},
        }
    return found


def _preference(item: tuple[str, Answer]) -> tuple[bool, bool, bool, float]:
    answer = item[1]
    width = answer.half_width or np.inf
    return answer.standing != "theorem", width >= 0.5, answer.target != "risk", width
