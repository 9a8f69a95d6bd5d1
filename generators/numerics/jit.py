"""How every numba kernel is compiled. numba is loaded when a kernel first runs."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

F = TypeVar("F", bound=Callable[..., Any])

_LOADING = threading.Lock()


@contextlib.contextmanager
def _jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is left to the user's own functions. As plain Python, ours would be a
    thousand times slower, and their integers would follow other rules.
    """
    from numba.core import compiler_lock, config

    with compiler_lock.global_compiler_lock:
        config.reload_config()  # or else compiling would, and undo this
        settings = vars(config)
        chosen, settings["DISABLE_JIT"] = settings["DISABLE_JIT"], False
        try:
            yield
        finally:
            settings["DISABLE_JIT"] = chosen


class _Waiting:
    """A kernel whose file has not yet run any. Kernels call each other, so all load together."""

    def __init__(self, function: Callable[..., Any], fastmath: set[str]) -> None:
        self.function, self.fastmath = function, fastmath

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._ready(*arguments, **keywords)

    @functools.cached_property
    def _ready(self) -> Any:
        names = self.function.__globals__
        with _LOADING:
            waiting = {name: k for name, k in list(names.items()) if isinstance(k, _Waiting)}
            names.update({name: kernel.compiled for name, kernel in waiting.items()})
            return self.compiled

    @functools.cached_property
    def compiled(self) -> Any:
        import numba

        from . import lanes_code  # noqa: F401 (importing it teaches numba)
        from .kernel_cache import KernelCache

        options: Any = {"nogil": True, "error_model": "numpy", "fastmath": self.fastmath}
        with _jit_enabled():
            compiled: Any = numba.njit(**options)(self.function)
        compiled.compile = _jit_enabled()(compiled.compile)
        compiled._cache = KernelCache(self.function, sorted(self.fastmath))
        return compiled


def kernel(function: F) -> F:
    """Compile on first use, release the GIL, and cache on disk.

    The cache watches the kernel's own file, the numbers that it imports by name, and ``lanes``.
    So a kernel may call only kernels of that file, and the functions of ``lanes``.
    """
    return cast(F, _Waiting(function, {"contract"}))


def summing_kernel(function: F) -> F:
    """A ``kernel`` that may reorder its sums, so that they run in SIMD lanes."""
    return cast(F, _Waiting(function, {"contract", "reassoc", "nsz"}))


def for_reading(given: ArrayLike) -> NDArray[np.float64]:
    """Contiguous, read-only floats: one type of array, so that a kernel is compiled once."""
    values = np.ascontiguousarray(given, dtype=float).view()
    values.flags.writeable = False
    return values
