"""Compiled kernels on disk. No fault here can stop a run: the kernel is compiled again.

numba's own cache shares one index among signatures and CPUs, and writes it with no lock or
checksum. So a kill leaves a file that raises, and two machines can load each other's code. Here a
file is named by all that its code depends on, and is used only if it is whole.
"""

import contextlib
import hashlib
import inspect
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, compiler, serialize
from numba.core.runtime.nrt import rtsys

_CHECKSUM = 32
_LANES = [
    hashlib.sha256(Path(__file__).with_name(name).read_bytes()).hexdigest()
    for name in ("lanes.py", "lanes_code.py")
]


class KernelCache(caching.NullCache):
    """It takes the place of a numba dispatcher's cache."""

    def __init__(self, function: Callable[..., Any], options: object) -> None:
        self.function, self.options = function, options

    def _file(self, signature: Any, codegen: Any) -> Path:
        function, settings = self.function, vars(numba.config)
        depends_on = (
            Path(inspect.getfile(function)).read_bytes(),
            _LANES,
            # numba compiles in the numbers that the file imports, too
            [pair for pair in function.__globals__.items() if isinstance(pair[1], int | float)],
            function.__module__,
            function.__code__.co_code,
            self.options,
            str(signature),
            codegen.magic_tuple(),  # the CPU and its features
            sys.version,
            numba.__version__,
            settings["BOUNDSCHECK"],
        )
        digest = hashlib.sha256(repr(depends_on).encode()).hexdigest()[:24]
        folder = settings["CACHE_DIR"] or platformdirs.user_cache_dir("mixcover")
        return Path(folder, f"{function.__name__}-{digest}.kernel")

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with contextlib.suppress(Exception):
            # numba's own cache loads the whole compiler here. Compiled code needs only this part.
            rtsys.initialize(target_context)
            file = self._file(sig, target_context.codegen())
            data = file.read_bytes()
            if data[:_CHECKSUM] == _checksum(file, body := data[_CHECKSUM:]):
                return compiler.CompileResult._rebuild(target_context, *pickle.loads(body))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        with contextlib.suppress(Exception):
            if cres.library.has_dynamic_globals:  # addresses that hold only in this process
                return
            file, body = self._file(sig, cres.codegen), serialize.dumps(cres._reduce())
            file.parent.mkdir(parents=True, exist_ok=True)
            partial = file.with_suffix(f".{uuid.uuid4().hex}")
            try:
                partial.write_bytes(_checksum(file, body) + body)
                partial.replace(file)
            finally:
                partial.unlink(missing_ok=True)


def _checksum(file: Path, body: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + body).digest()
