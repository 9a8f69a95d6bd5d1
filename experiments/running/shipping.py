"""Sending users' functions and processes to workers that cannot import them."""

import functools
import io
import sys
import threading
from typing import Any

import cloudpickle

from ...generators.checks import InputError
from ..study.user_code import is_users

_PICKLING = threading.Lock()
_CACHED = type(functools.cache(id))


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """cloudpickle would send only the name of a function under ``functools.cache``."""
        if isinstance(value, _CACHED) and is_users(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


class Shipment:
    """A value for a task. Threads use it as it is. A cluster gets bytes, with the user's
    ``modules`` pickled by value, that are opened inside the task: a failure there is an error that
    reaches the user, where a failure while a worker reads its messages would hang the run.
    """

    def __init__(self, value: Any, modules: frozenset[str] = frozenset(), packed: bool = False):
        self._value, self._modules, self._packed = value, modules, packed

    def packed(self) -> "Shipment":
        with _PICKLING:
            registered = cloudpickle.list_registry_pickle_by_value()
            ours = [sys.modules[m] for m in self._modules - registered if m in sys.modules]
            for module in ours:
                cloudpickle.register_pickle_by_value(module)
            try:
                _Pickler(buffer := io.BytesIO()).dump(self._value)
                return Shipment(buffer.getvalue(), packed=True)
            except Exception as error:
                raise InputError(
                    f"a bound or process cannot be sent to workers: {error}"
                ) from error
            finally:
                for module in ours:
                    cloudpickle.unregister_pickle_by_value(module)

    def open(self) -> Any:
        try:
            return cloudpickle.loads(self._value) if self._packed else self._value
        except Exception as error:
            raise InputError(
                f"a worker cannot load a bound or process: {error!r}. Install what it imports there"
            ) from error
