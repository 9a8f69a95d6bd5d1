"""Numbers as people spell them. The patterns suit both Python's ``re`` and Arrow's."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...generators.checks import Floats, InputError

Flags = NDArray[np.bool_]
Blame = Callable[[int, str], InputError]
"""Makes the error for a row of one column, given what is wrong with its cell."""

MISSING = (
    *("", ".", "-", "--", "\u2013", "\u2014", "?"),
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none"),
)
_MISSING = pa.array(MISSING)
_TRUE, _FALSE = "true|yes|wahr|vrai", "false|no|falsch|faux"
_GARBLED = "\ufffd"  # a byte that is not UTF-8: it may have been a currency sign, a gap or a minus
_SPACERS = f" '\u2019\u00a0\u202f{_GARBLED}"
_MONEY = f"$\u20ac\u00a3\u00a5{_GARBLED}"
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


def matches(cells: pa.Array, pattern: str) -> Flags:
    """Which cells hold ``pattern``, in any letter case."""
    return np.asarray(pc.match_substring_regex(cells, pattern, ignore_case=True))


def is_missing(cells: pa.Array) -> Flags:
    """Which cells stand for no value."""
    return np.asarray(pc.is_in(pc.ascii_lower(cells), _MISSING))


def _undress(cells: pa.Array, blame: Blame, spellings: list[str]) -> pa.Array:
    """The numbers without their words and symbols, which are noted in ``spellings``."""
    if (garbled := matches(cells, _GARBLED)).any():
        raise blame(int(garbled.argmax()), "has a sign that is not UTF-8. Save it as CSV UTF-8")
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


def read_numbers(
    cells: pa.Array, blame: Blame, commas_likely: bool
) -> tuple[Floats, list[str]] | None:
    """The values of a column and how they were spelled, or None for a column of text.

    ``commas_likely`` says that the file looks like one with decimal commas, so that a column
    with nothing but the likes of 1.234 may be counting thousands.
    """
    missing = is_missing(cells)
    cells = pc.if_else(pa.array(missing), None, cells)
    spellings: list[str] = []
    if not commas_likely:
        try:
            return np.asarray(pc.cast(cells, pa.float64())), spellings
        except pa.ArrowInvalid:
            pass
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
    if (point & comma).all() and (marked := matches(cells, "[.,]" if commas_likely else ",")).any():
        raise blame(
            int(marked.argmax()),
            "could hold decimals or thousands. Save the numbers without thousands separators, "
            "or with other than three decimals",
        )
    cells = pc.replace_substring(cells, "." if decimal_comma else ",", "")
    if decimal_comma:
        cells = pc.replace_substring(cells, ",", ".")
        spellings.append("decimal commas")
    if matches(cells, "[^-+.0-9]").any():
        cells = _undress(cells, blame, spellings)
    return np.where(missing, np.nan, np.asarray(pc.cast(cells, pa.float64()))), spellings
