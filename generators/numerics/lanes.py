"""Eight numbers at a time in a kernel, in the SIMD registers of whatever CPU it runs on.

Each step of a recursion waits for the one before it, so the compiler cannot widen one by itself.
These functions put eight paths side by side. They exist only inside kernels, and ``lanes_code.py``
says how they are compiled.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

from ..checks import Floats

WIDTH = 8

Lanes: TypeAlias = Any
"""``WIDTH`` numbers. They take + - * / < >= and ``abs``, with each other or with a number."""
Block: TypeAlias = Any
"""``WIDTH`` rows of ``WIDTH`` paths. ``block[t]`` has row t of every path, and can be set."""


def full(value: float) -> Lanes:
    """``value`` in every lane."""


def load(array: Floats, start: int) -> Lanes:
    """The next ``WIDTH`` entries of a flat array."""


def load_words(words: NDArray[Any], start: int) -> Lanes:
    """The same of unsigned words. They take >> and ^, and arithmetic makes floats."""


def store(array: Floats, start: int, values: Lanes) -> None:
    """The reverse of ``load``."""


def pairs(table: Floats, words: NDArray[Any], start: int, mask: int) -> Any:
    """``table[k]`` and ``table[k + 1]``, for k = ``word & mask`` of the next ``WIDTH`` words."""


def fused(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """a b + c, rounded once where the CPU can. The operators are never fused."""


def sqrt(values: Lanes) -> Lanes:
    """The square root of each."""


def delayed(before: Lanes, values: Lanes) -> Any:
    """Entry k is ``values`` moved up by k lanes, with the last k lanes of ``before`` moved in."""


def where(condition: Lanes, if_true: Lanes, if_false: Lanes) -> Lanes:
    """As ``np.where``."""


def bits(condition: Lanes) -> Any:
    """A byte whose bit k is set if ``condition`` holds in lane k."""


def lowest_bit(word: Any) -> Any:
    """The place of the lowest bit that is set."""


def read(paths: Floats, first: int, start: int) -> Block:
    """The rows from ``start`` on, of the paths from ``first`` on. Each path is contiguous.

    Rows past the end are 0, and the last path stands in for any beyond it.
    """


def write(block: Block, threshold: float, out: NDArray[Any], first: int, start: int) -> None:
    """The reverse of ``read``. An array of bools gets whether each value is above ``threshold``."""
