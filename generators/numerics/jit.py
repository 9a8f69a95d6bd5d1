"""How every numba kernel is compiled. numba is loaded when a kernel first runs."""

import contextlib
import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_LOADING = threading.Lock()


class _Waiting:
    """A kernel whose file has not yet run any. Kernels call each other, so all load together."""

    def __init__(self, function: Callable[..., Any], fastmath: set[str]) -> None:
        self.function, self.fastmath = function, fastmath

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        names = self.function.__globals__
        with _LOADING:
            waiting = {name: k for name, k in list(names.items()) if isinstance(k, _Waiting)}
            names.update({name: kernel.compiled for name, kernel in waiting.items()})
            compiled = self.compiled
        return compiled(*arguments, **keywords)

    @functools.cached_property
    def compiled(self) -> Any:
        import numba
        import platformdirs

        options: Any = {"nogil": True, "error_model": "numpy", "fastmath": self.fastmath}
        compiled = numba.njit(**options)(self.function)
        # By default numba caches beside the source. An uninstall leaves those files, and Python
        # then takes their folder for the package, ahead of an editable install.
        settings: Any = numba.config
        chosen = settings.CACHE_DIR
        settings.CACHE_DIR = chosen or platformdirs.user_cache_dir("mixcover")
        with contextlib.suppress(RuntimeError):  # With no writable folder, compile in each process.
            compiled.enable_caching()
        settings.CACHE_DIR = chosen
        return compiled


def kernel(function: F) -> F:
    """Compile on first use, release the GIL, and cache on disk.

    The cache watches the kernel's own file alone, so a kernel may call only kernels of that file.
    """
    return cast(F, _Waiting(function, {"contract"}))


def summing_kernel(function: F) -> F:
    """A ``kernel`` that may reorder its sums, so that they run in SIMD lanes."""
    return cast(F, _Waiting(function, {"contract", "reassoc", "nsz"}))
