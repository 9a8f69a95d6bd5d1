"""The one error that users see, and the checks on numbers that raise it."""

import difflib
import functools
import inspect
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]
P = ParamSpec("P")
R = TypeVar("R")


class InputError(ValueError):
    """The input is at fault. The message names the cause and the mend.

    It is a ``ValueError``. The command prints its message, and exits with the code 2.

    Examples
    --------
    >>> import mixcover as mc
    >>> try:
    ...     mc.calculate(1000, delta=5)
    ... except mc.InputError as error:
    ...     print(error)
    delta must be strictly between 0 and 1, not 5.0
    """


def is_number(value: Any) -> bool:
    """Whether ``value`` is a real number, which a bool is not."""
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _finite(value: Any) -> bool:
    return abs(value if isinstance(value, int) else float(value)) < 1e308


def _show(limit: float) -> str:
    return f"{limit:,}" if isinstance(limit, int) and limit < 10**15 else f"{limit:g}"


def _within(name: str, value: float, low: float, high: float, strict: bool) -> None:
    if low < value < high if strict else low <= value <= high:
        return
    if high == math.inf:
        span = f"{'above' if strict else 'at least'} {_show(low)}"
    else:
        span = f"{'strictly ' if strict else ''}between {_show(low)} and {_show(high)}"
    raise InputError(f"{name} must be {span}, not {value}")


def number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, strict: bool = False
) -> float:
    """``value`` as a finite float from ``low`` to ``high``; ``strict`` leaves out the ends."""
    if not is_number(value) or not _finite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    _within(name, float(value), low, high, strict)
    return float(value) + 0.0  # -0.0 and 0.0 must hash alike


def whole(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    """``value`` as an integer from ``low`` to ``high``. A float such as 1e6 is accepted."""
    if not is_number(value) or not _finite(value) or value % 1 != 0:
        raise InputError(f"{name} must be a whole number, not {value!r}")
    _within(name, int(value), low, high, strict=False)
    return int(value)


def array(name: str, value: Any, ndim: int = 1) -> Floats:
    """``value`` as a non-empty array of finite floats with ``ndim`` axes."""
    shape = "a list of numbers" if ndim == 1 else "a list of equally long rows of numbers"
    try:
        found = np.asarray(value)
    except ValueError:
        raise InputError(f"{name} must be {shape}") from None
    if found.dtype.kind not in "iuf" or found.ndim != ndim or not found.size:
        raise InputError(f"{name} must be {shape}, not {str(value)[:60]!r}")
    if not np.isfinite(found).all():
        raise InputError(f"{name} must hold finite numbers only")
    floats: Floats = found.astype(float) + 0.0
    return floats


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among ``known``, with the nearest one as a hint."""
    names = list(known)
    near = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return InputError(f"unknown {what} {name!r}.{hint} Choose from: {', '.join(names) or 'none'}")


def suggesting_keywords(function: Callable[P, R]) -> Callable[P, R]:
    """Answer a mistyped keyword with the nearest one, for a function that has many."""
    known = inspect.signature(function).parameters

    @functools.wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> R:
        for name in (name for name in keywords if name not in known):
            raise TypeError(f"{function.__name__}() got an {unknown('keyword', name, known)}")
        return function(*arguments, **keywords)

    return checked


def listed(values: Any) -> list[Any]:
    """One value or many, as a list."""
    if isinstance(values, np.ndarray):
        return list(np.atleast_1d(values).tolist())
    many = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    return list(values) if many else [values]
