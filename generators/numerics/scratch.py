"""Reusable buffers: fresh pages cost more than the arithmetic done on them."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_LINE = 64


def aligned(size: int) -> NDArray[np.uint8]:
    """So many bytes, from the start of a cache line, so that no SIMD register straddles two."""
    buffer = np.empty(size + _LINE, np.uint8)
    start = -buffer.ctypes.data % _LINE
    return buffer[start : start + size]


class Scratch:
    """Named buffers for one thread. An array is valid until its name is asked for again."""

    def __init__(self) -> None:
        self._buffers: dict[str, NDArray[np.uint8]] = {}

    def array(self, name: str, shape: tuple[int, ...], dtype: DTypeLike = float) -> NDArray[Any]:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if name not in self._buffers or self._buffers[name].size < size:
            self._buffers[name] = aligned(size)
        return self._buffers[name][:size].view(dtype).reshape(shape)

    def holds(self, array: NDArray[Any]) -> bool:
        """Whether ``array`` lies in a buffer, and so will be written over."""
        return any(np.may_share_memory(array, buffer) for buffer in self._buffers.values())
