"""Comparing the output that a page shows with what was printed, and bringing it up to date."""

import difflib
import math
import re
from decimal import Decimal
from itertools import groupby

CUT = "..."
DECIMAL = re.compile(r"(\d+\.\d+(?:e[-+]?\d+)?)")
DURATION = re.compile(r"\b\d[\d,.]* (?:ms|s|min|h|seconds?|minutes?|hours?)\b")


def lines_of(text):
    return [line.rstrip() for line in text.strip("\n").splitlines()]


def agrees(shown, printed):
    """Whether ``shown`` is all of ``printed``, with a line of ``...`` for any lines left out."""
    actual = lines_of(printed)
    positions = {0}  # every place in the output that the lines so far can have reached
    for line in lines_of(shown):
        if line.strip() == CUT:
            positions = set(range(min(positions), len(actual) + 1))
        else:
            positions = {i + 1 for i in positions if i < len(actual) and _same(line, actual[i])}
        if not positions:
            return False
    return len(actual) in positions and bool(_excerpts(shown))


def refreshed(shown, printed):
    """What to show of ``printed``: the lines most like those of ``shown``, or else all of it."""
    if agrees(shown, printed):
        return shown
    old, actual = lines_of(shown), lines_of(printed)
    excerpts = _excerpts(shown)
    kept, start = set(), 0
    for excerpt in excerpts:
        opens = excerpt is excerpts[0] and old[0].strip() != CUT
        closes = excerpt is excerpts[-1] and old[-1].strip() != CUT
        first = 0 if opens else _nearest(excerpt[0], actual, start, start)
        if first is None:
            continue
        expected = min(first + len(excerpt), len(actual)) - 1
        last = len(actual) - 1 if closes else _nearest(excerpt[-1], actual, first, expected)
        start = (expected if last is None else last) + 1
        kept.update(range(first, start))
    lines = []
    for keep, rows in groupby(range(len(actual)), key=lambda row: row in kept or not kept):
        lines += [actual[row] for row in rows] if keep else [CUT]
    return "".join(f"{line}\n" for line in lines)


def _excerpts(shown):
    """The runs of lines between the cuts, without blank lines at their ends."""
    runs = groupby(lines_of(shown), key=lambda line: line.strip() == CUT)
    return [lines for cut, run in runs if not cut and (lines := lines_of("\n".join(run)))]


def _nearest(line, actual, start, expected):
    """The row from ``start`` on that is most like ``line``. A tie goes to the nearest one."""
    likeness = {
        row: difflib.SequenceMatcher(None, _words(line), _words(actual[row])).ratio()
        for row in range(start, len(actual))
    }
    alike = [row for row in likeness if likeness[row] > 0.6]
    return max(alike, key=lambda row: (likeness[row], -abs(row - expected)), default=None)


def _words(line):
    return " ".join(DURATION.sub("DURATION", line).split())


def _same(shown, printed):
    ours, theirs = DECIMAL.split(_words(shown)), DECIMAL.split(_words(printed))
    return ours[::2] == theirs[::2] and all(map(_close, ours[1::2], theirs[1::2]))


def _close(shown, printed):
    """Processors round differently, so the last of three or more digits may be off by one."""
    ours, theirs = Decimal(shown), Decimal(printed)
    _, digits, exponent = ours.as_tuple()
    allowed = Decimal(1).scaleb(exponent) if len(digits) >= 3 else 0
    return abs(ours - theirs) <= allowed or math.isclose(ours, theirs, rel_tol=1e-9)
