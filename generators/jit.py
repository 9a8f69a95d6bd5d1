"""How every numba kernel is compiled."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import platformdirs

F = TypeVar("F", bound=Callable[..., Any])


def _compile(function: F, fastmath: set[str]) -> F:
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    # By default numba caches beside the source. An uninstall leaves those files, and Python then
    # takes their folder for the package, ahead of an editable install.
    settings: Any = numba.config
    chosen = settings.CACHE_DIR
    settings.CACHE_DIR = chosen or platformdirs.user_cache_dir("mixcover")
    try:
        with contextlib.suppress(RuntimeError):  # With no writable folder, compile in each process.
            compiled.enable_caching()
    finally:
        settings.CACHE_DIR = chosen
    return cast(F, compiled)


def kernel(function: F) -> F:
    """Compile on first use, release the GIL, and cache on disk.

    The cache watches the kernel's own file alone, so a kernel may call only kernels of that file.
    """
    return _compile(function, {"contract"})


def summing_kernel(function: F) -> F:
    """A ``kernel`` that may reorder its sums, so that they run in SIMD lanes."""
    return _compile(function, {"contract", "reassoc", "nsz"})
