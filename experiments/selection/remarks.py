"""What the reader of a selection must know of its rows and its assumptions."""

from .result import Rows, SelectionRecord
from .spelling import noun

UNSEEN = (
    "Losses cannot reveal a field that was filled in after the outcome, or candidates that "
    "were tuned on these rows: those look good on every split."
)


def data_remarks(found: SelectionRecord) -> list[str]:
    """What bears on the meaning of the verdict."""
    remarks = [*found.selection.remarks, *_problems(found, found.selection, "selection")]
    if found.test:
        remarks += [*found.test.remarks, *_problems(found, found.test, "test")]
    if found.method == "separate":
        remarks.append(
            "This record is of version 0.1.0, which made the set apart from the intervals, so the "
            "two may disagree. For one verdict, run select again."
        )
    units = f", in {found.units}" if found.units else ""
    better = "higher" if found.higher_is_better else "lower"
    assumed = (
        f"Every column is a {noun(found)}{units}: {better} is better. "
        f"The asymptotic intervals assume {found.loss.assumption}."
    )
    if found.horizon is None and found.asserted["window"] is None:
        assumed += " Labels are taken not to overlap. If they do, give --horizon."
    remarks.append(assumed)
    if found.bounded and found.gap is None and (found.asserted["window"] or found.asserted["beta"]):
        remarks.append(
            "If the candidates were trained on this series, give the rows dropped since as --gap."
        )
    if not found.bounded and (found.asserted["window"] or found.asserted["beta"]):
        remarks.append("For a theorem, also declare all that a loss can be, with --range LOW HIGH.")
    if found.in_sample and found.selected != found.baseline:
        remarks.append("To measure the gain without optimism, give later rows with --test.")
    return list(dict.fromkeys(remarks))  # both blocks may have the same one


def _problems(found: SelectionRecord, rows: Rows, block: str) -> list[str]:
    """The verdict has told those of the difference that it reports."""
    subjects = {"loss": repr(found.selected), "baseline_loss": repr(found.baseline)}
    if found.selected == found.baseline:
        del subjects["baseline_loss"]
    if found.test and rows is found.selection:
        subjects["difference"] = "the difference from the baseline"
    return [
        f"On the {block} rows, {subjects[name]} has no interval. "
        + " ".join(problem.message for problem in problems)
        for name, problems in rows.problems.items()
        if name in subjects
    ]
