"""Dates as people spell them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...generators.checks import Floats
from .numbers import Blame, matches
from .table import Dates

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = (
    "[0-9]{1,4}[-/][0-9]{1,2}[-/][0-9]{1,4}|[0-9]{4}[.][0-9]{1,2}[.][0-9]{1,2}"
    "|[0-9]{1,2}[.] ?[0-9]{1,2}[.] ?(?:[0-9]{4}|[0-9]{2})"
    "|[0-9]{4}[-/][0-9]{1,2}|[0-9]{1,2}[-/][0-9]{4}|[0-9]{4}[- ]?q[1-4]"
    f"|(?:[0-9]{{1,4}}[-/. ]+)?{_MONTH}[-/., ]+(?:[0-9]{{1,2}}[-/, ]+)?[0-9]{{2,4}}"
)
CLOCK = "[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?([.][0-9]+)?( ?[ap]m)?( ?(?:z|utc|gmt|[-+][0-9:]{2,5}))?"
_WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +"
DATE = f"^(?:{_WEEKDAY})?({_DAY})(?:(t|,? +){CLOCK})?$"
_DATE = re.compile(DATE, re.IGNORECASE | re.ASCII)
_ZONE = ":[0-9.]+( ?[ap]m)? ?(z|utc|gmt|[-+][0-9:]{2,5})$"
_ORDERS = {"ymd": "year first", "dmy": "day first", "mdy": "month first", "ym": "", "my": ""}
_BATCH = 2**15  # of cells that are Python strings at one time
_MEND = "Write dates like 2024-01-31"


def names_dates(name: str) -> bool:
    """Whether a column's name promises dates."""
    return bool(re.search(r"(^|[ _.])(dates?|datum|fecha|datetime|timestamp)$", name.lower()))


def is_date(cell: str) -> bool:
    """Whether ``cell`` has the shape of a date."""
    return _DATE.match(cell) is not None


def to_dates(stamps: object) -> Dates:
    """Timestamps as microseconds, in UTC if they have a zone."""
    return np.asarray(pd.DatetimeIndex(stamps).to_numpy("M8[us]"))


def _field(role: str, token: str) -> str | None:
    if token.isalpha():
        return None if role != "m" else "%b" if len(token) == 3 else "%B"
    if role == "y":
        return {2: "%y", 4: "%Y"}.get(len(token))
    return f"%{role}" if len(token) <= 2 else None


def _format(cell: str, order: str) -> str | None:
    """The strptime format of ``cell`` if its fields are in ``order``, such as "dmy"."""
    if not (found := _DATE.match(cell)):
        return None
    day, joint, seconds, fraction, noon, zone = found.groups("")
    if re.fullmatch(r"\d{4}-\d\d-\d\d", day) and not noon and zone.strip() not in ("UTC", "GMT"):
        return "ISO8601" if order == "ymd" else None
    parts = re.split(r"([-/., ]+)", day)
    fields = [_field(role, token) for role, token in zip(order, parts[::2], strict=False)]
    if len(parts[::2]) != len(order) or None in fields:
        return None
    parts[::2] = fields
    if joint:
        parts += [joint, "%I:%M" if noon else "%H:%M", seconds and ":%S", fraction and ".%f"]
        parts += [re.sub(r"\S+", "%p", noon), re.sub(r"\S+", "%Z" if "T" in zone else "%z", zone)]
    return "".join(parts)


def _parse(text: pd.Series, order: str) -> Dates:
    """Read each spelling in turn, and stop at a cell that has no reading in this order."""
    dates = np.full(len(text), np.datetime64("NaT", "us"))
    for _ in range(8):  # the most spellings in one column
        left = np.flatnonzero(np.isnat(dates))
        if not left.size or not (spelling := _format(text.iloc[left[0]], order)):
            break
        for rows in np.split(left, range(_BATCH, len(left), _BATCH)):
            stamps = pd.to_datetime(text.iloc[rows], format=spelling, errors="coerce", utc=True)
            dates[rows] = to_dates(stamps)
        if np.isnat(dates[left[0]]):
            break
    return dates


def _monotone(dates: Dates) -> bool:
    return bool((dates[1:] >= dates[:-1]).all() or (dates[1:] <= dates[:-1]).all())


def _unevenness(dates: Dates) -> float:
    steps = np.diff(np.unique(dates[:1000])).astype(float)
    return float(steps.max() / steps.min()) if steps.size else 1.0


def read_dates(cells: pa.Array, blame: Blame) -> tuple[Dates, list[str]]:
    """The dates of a column, and remarks. Rival readings must agree on the order of the rows."""
    encoded = cells.dictionary_encode()  # stacked series repeat their dates, so each is read once
    cells, rows = encoded.dictionary, np.asarray(encoded.indices)
    if "q" in cells[0].as_py().lower():
        for quarter in range(4):
            month = f"-{3 * quarter + 1:02}"
            cells = pc.replace_substring_regex(cells, f"[- ]?[qQ]{quarter + 1}$", month)
    if not (shaped := matches(cells, DATE)[rows]).all():
        raise blame(int(shaped.argmin()), f"is not a date. {_MEND}, or remove the row")
    if pc.max(cells).as_py()[0].isalpha():  # letters sort after digits
        cells = pc.replace_substring_regex(cells, f"(?i)^{_WEEKDAY}", "")
    text = pc.ascii_upper(cells).to_pandas()
    sample = text.iloc[rows[:: 1 + len(rows) // 500]]
    orders = [order for order in _ORDERS if not np.isnat(_parse(sample, order)).any()]
    tried = {order: _parse(text, order)[rows] for order in orders or _ORDERS}
    readings = {order: dates for order, dates in tried.items() if not np.isnat(dates).any()}
    if not readings:
        best = min(map(np.isnat, tried.values()), key=np.count_nonzero)
        raise blame(int(best.argmax()), f"is not a date like the others. {_MEND}")
    short_years = all("%y" in (_format(text.iloc[0], order) or "") for order in readings)
    if short_years:  # almost any such date also reads year first, so the rows' order must tell
        readings = {k: dates for k, dates in readings.items() if _monotone(dates)} or readings
    order = min(readings, key=lambda order: _unevenness(readings[order]))
    dates, remarks = readings.pop(order), []
    if short_years and not _monotone(dates) and np.ptp(dates) > np.timedelta64(50 * 365, "D"):
        raise blame(0, f"leaves the century, and so the order of the rows, in doubt. {_MEND}")
    for other, rival in readings.items():
        ways = f"{_ORDERS[order] or 'year first'} or {_ORDERS[other] or 'month first'}"
        if (moved := np.argsort(dates, kind="stable") != np.argsort(rival, kind="stable")).any():
            fault = f"could be {ways}, and the two order the rows differently. {_MEND}"
            raise blame(int((moved & (dates != rival)).argmax()), fault)
        remarks = [f"The dates could be {ways}; both give one order, and the former is shown."]
    if (zoned := matches(cells, _ZONE)[rows]).any():
        if not zoned.all():
            raise blame(int(zoned.argmin()), "lacks the time zone of other rows. Add it")
        remarks.append("Converted the times to UTC.")
    return dates, remarks


def coded_dates(name: str, values: Floats, blame: Blame) -> tuple[Dates, str] | None:
    """The dates that a column of numbers stands for and their code, or None for plain numbers.

    Valid yyyymmdd speaks for itself, as do six months of yyyymm. The rest need a telling name.
    """
    timely = names_dates(name) or name.lower() in ("time", "day", "month", "year", "period", "ts")
    known = values[~np.isnan(values)]
    low, high = known.min(), known.max()
    whole = low >= 1800 and high < 2200 * 10**4 and not (known % 1).any()
    for code, spelling, scale in (("yyyymmdd", "%Y%m%d", 10**4), ("yyyymm", "%Y%m", 100)):
        inside = whole and 1800 * scale <= low and high < 2200 * scale
        if inside and (timely or code == "yyyymmdd" or len(np.unique(known)) >= 6):
            digits = np.nan_to_num(values).astype(int).astype(str)
            dates = to_dates(pd.to_datetime(digits, format=spelling, errors="coerce"))
            if not np.isnat(dates).any():
                return dates, code
            if names_dates(name):
                raise blame(int(np.isnat(dates).argmax()), f"is not a date as {code}. {_MEND}")
    if not timely:
        return None
    if whole and high < 2200 and name.lower() != "time":
        distinct = len(np.unique(known)) == len(known)  # else months or days stand beside it
        return (to_dates((values - 1970).astype("M8[Y]")), "years") if distinct else None
    if names_dates(name) and low >= 10_000 and high < 80_000:
        return to_dates(np.round((values - 25_569) * 864e5).astype("M8[ms]")), "spreadsheet days"
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 * per_second <= low and high < 5e9 * per_second:
            return to_dates(np.round(values * (1e6 / per_second)).astype("M8[us]")), "Unix time"
    return None
