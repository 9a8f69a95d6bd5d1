"""Numbers as people spell them. The patterns suit both Python's ``re`` and Arrow's."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...generators.checks import Floats, InputError

Blame = Callable[[int, str], InputError]  # the error for a row of one column, given its fault

MISSING = (
    *("", ".", "-", "--", "\u2013", "\u2014", "?"),
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none"),
)
CODE = re.compile(r"(?<![\w.-])(?:-99+|9999+)(?:[.]9+)?(?![.]?\w)")  # such as -99.99, for no value
_TRUE, _FALSE = "true|yes|wahr|vrai", "false|no|falsch|faux"
_SPACERS = " '\u2019\u00a0\u202f"
_MONEY = "$\u20ac\u00a3\u00a5"
_GAP = "[ \u00a0\u202f]?"


def _spelling(decimal: str, thousands: str) -> str:
    whole = f"(?:[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACERS}][0-9]{{3}})+|[0-9]+)"
    digits = f"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    amount = f"{digits}(?:e[-+]?[0-9]+|{_GAP}[%{_MONEY}])?"
    sign, money = "[-+\u2212]?", f"[{_MONEY}]{_GAP}"
    signed = rf"(?:{sign}(?:{money})?|{money}{sign}){amount}|\((?:{money})?{amount}\)"
    return f"^(?:{signed}|{sign}inf(?:inity)?|{_TRUE}|{_FALSE})$"


_POINT, _COMMA = _spelling(".", ","), _spelling(",", ".")
_EITHER = re.compile(f"{_POINT}|{_COMMA}")


def is_number(cell: str) -> bool:
    """Whether ``cell`` spells a number, with either decimal mark."""
    return _EITHER.match(cell.lower()) is not None


def has_decimal_comma(cell: str) -> bool:
    """Whether ``cell`` is a number only if its comma is the decimal mark."""
    return "," in cell and is_number(cell) and not re.match(_POINT, cell.lower())


def matches(cells: pa.Array, pattern: str) -> NDArray[np.bool_]:
    """Which cells hold ``pattern``, in any letter case."""
    return np.asarray(pc.match_substring_regex(cells, pattern, ignore_case=True))


def is_missing(cells: pa.Array) -> NDArray[np.bool_]:
    """Which cells stand for no value."""
    return np.asarray(pc.is_in(pc.ascii_lower(cells), pa.array(MISSING)))


def _undress(cells: pa.Array, blame: Blame, spellings: list[str]) -> pa.Array:
    """The numbers without their words and symbols, which are noted in ``spellings``."""
    if (percent := matches(cells, "%")).any():
        if (plain := ~percent & matches(cells, "[1-9]")).any():
            raise blame(int(plain.argmax()), "lacks the % of other cells. Use it in all or none")
        spellings.append("percentages as fractions (50% is 0.5)")
        cells = pc.replace_substring(cells, "%", "e-2")  # exact, where dividing would round twice
    if matches(cells, f"{_TRUE}|{_FALSE}").any():
        spellings.append("true as 1 and false as 0")
    ornaments = f"[{_SPACERS}{_MONEY})]"
    for old, new in ((_TRUE, "1"), (_FALSE, "0"), ("[(\u2212]", "-"), (ornaments, "")):
        cells = pc.replace_substring_regex(cells, old, new)
    return cells


def read_numbers(cells: pa.Array, blame: Blame, commas: bool) -> tuple[Floats, list[str]] | None:
    """The values of a column and how they were spelled, or None for a column of text.

    ``commas`` says that the file seems to have decimal commas, so that 1.234 may count thousands.
    """
    missing = is_missing(cells)
    cells = pc.if_else(pa.array(missing), None, cells)
    spellings: list[str] = []
    if not commas:
        with suppress(pa.ArrowInvalid):
            pc.cast(cells[:100], pa.float64())  # a long column takes long to fail
            return np.asarray(pc.cast(cells, pa.float64())), spellings
    cells = pc.ascii_lower(cells).fill_null("0")
    point, comma = (np.asarray(pc.match_substring_regex(cells, p)) for p in (_POINT, _COMMA))
    if 2 * ((point | comma) & ~missing).sum() < (~missing).sum():
        return None
    decimal_comma = comma.sum() > point.sum()
    if not (good := comma if decimal_comma else point).all():
        row = int(good.argmin())
        if point[row] or comma[row]:
            raise blame(row, "has another decimal mark than the rest. Use one throughout")
        raise blame(row, "is not a number. Correct it, or leave the cell empty")
    if (point & comma).all() and (marked := matches(cells, "[.,]" if commas else ",")).any():
        mend = "Save the numbers without thousands separators, or with other than three decimals"
        raise blame(int(marked.argmax()), f"could hold decimals or thousands. {mend}")
    cells = pc.replace_substring(cells, "." if decimal_comma else ",", "")
    if decimal_comma:
        cells = pc.replace_substring(cells, ",", ".")
        spellings.append("decimal commas")
    if matches(cells, "[^-+.0-9e]").any():
        cells = _undress(cells, blame, spellings)
    return np.where(missing, np.nan, np.asarray(pc.cast(cells, pa.float64()))), spellings


def without_codes(values: Floats, declared: list[float], blame: Blame) -> Floats:
    """``values`` with NaN for the codes that the file declares. One that it does not is named."""
    values = np.where(np.isin(values, declared), np.nan, values) if declared else values
    for code in (np.fmin.reduce(values), np.fmax.reduce(values)):
        rest = values[np.isfinite(values) & (values != code)] if CODE.match(f"{code:.12g}") else []
        if len(rest) >= 10 and np.abs(rest - code).min() > 5 * np.std(rest) > 0:
            mend = "Leave such cells empty, or declare the code in a line above the table"
            raise blame(int((values == code).argmax()), f"seems to stand for no value. {mend}")
    return values
