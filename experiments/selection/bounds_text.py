"""What the distribution-free bounds say of a selection, in words and tables."""

from collections.abc import Iterable

from ..output.document import Document, Listing, by_standing, counted, digits, standing_text
from .result import SelectionRecord


def theorem_text(found: SelectionRecord) -> str:
    """A sentence to follow the verdict, if the user's assertions allow a theorem on the risk."""
    bounds = list((found.test.bounds if found.test else found.bounds).values())
    asked = [each for each in bounds if each.paired]
    if found.selected != found.baseline and (found.asserted["window"] or found.asserted["beta"]):
        asked += [each for each in bounds[:1] if each.target == "risk"]
    for each in asked:
        low, high = each.difference["low"], each.difference["high"]
        if low is not None and high is not None:
            shown = "does not tell them apart" if low <= 0 <= high else "tells them apart"
            standing = standing_text(each.standing, each.assumption)
            return (
                f"\nThe {each.name} bound, a {standing}, {shown}: {digits(low)} to {digits(high)}."
            )
    return ""


def widths_table(found: SelectionRecord, names: Iterable[str]) -> Listing:
    rows = []
    for each in map(found.bounds.__getitem__, names):
        widths = each.half_width, each.excess_risk
        rows.append((each, ["vacuous" if width is None else digits(width) for width in widths]))
    return by_standing(["bound", "half-width", "excess risk"], rows)


def excess_risk(found: SelectionRecord) -> Document:
    table = [widths_table(found, found.bounds)] if found.bounds else []
    if not found.bounded:
        why = "the range has no end" if found.range else "some losses lie outside [0, 1]"
        return [
            f"No distribution-free bound applies: {why}. Declare the least and greatest possible "
            "loss with --range (range= in Python), not those of the sample.",
            *table,
        ]
    name, first = next(iter(found.bounds.items()))
    risk = "risk" if first.target == "risk" else "mean conditional risk on these rows"
    if first.excess_risk is None:
        text = "The bound on the excess risk is vacuous: no narrower than the range of the loss."
    else:
        text = (
            f"With probability {found.level}, the winner's {risk} is within "
            f"{digits(first.excess_risk)} of the best candidate's ({name})."
        )
    if first.ruled_out:
        text += f" That rules out {counted(first.ruled_out, 'candidate')} as the best."
    else:
        means = [entry.loss.mean or 0 for entry in found.candidates.values()]
        spread = digits(max(means) - min(means))
        text += f" It is too wide to rank anything: the means span {spread}."
    return [text, *table]


def bound_remarks(found: SelectionRecord, binary: bool) -> list[str]:
    asserted, remarks = found.asserted, []
    if not (found.range_declared or binary):
        remarks.append("Losses are taken to lie in [0, 1]. If they need not, declare --range.")
    if said := [f"{name} = {value}" for name, value in asserted.items() if value is not None]:
        remarks.append(f"You assert {', '.join(said)}, of all candidates' losses together.")
    remarks.append(
        "martingale is about the mean of each row's expected loss, given what was known a horizon "
        "before it: not about the risk on future rows."
    )
    if asserted["window"] is None and asserted["beta"] is None:
        remarks[-1] += (
            " For that, assert --window or --beta: a horizon does not make rows independent."
        )
    rows = found.selection.rows
    if found.selection.series > 1:
        rows = max(bound.rows for bound in found.bounds.values())
        remarks.append("These bounds are about these very series, and their mean at each time.")
    remarks += [
        f"{name} uses {bound.rows:,} of the {rows:,} selection rows. Its excess risk adds how "
        "far the winner trails on those."
        for name, bound in found.bounds.items()
        if bound.fixed and bound.rows < rows and bound.excess_risk is not None
    ]
    if asserted["beta"] and any(each.paired for each in found.bounds.values()):
        remarks.append("Under beta, betting uses evenly spaced rows alone, as thinned does.")
    if not all(each.fixed for each in found.bounds.values()):
        remarks.append(
            "A width that depends on the losses is valid if it is chosen before they are seen."
        )
    if found.test and asserted["beta"]:
        remarks.append(
            f"On the test block, the bounds that read beta pay beta({found.test.gap + 1:,}) "
            "of delta for the gap after selection. A longer gap costs less."
        )
    return remarks
