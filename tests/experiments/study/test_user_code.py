import dataclasses
import functools
import subprocess
import sys

import numpy as np
import pytest

from mixcover.experiments.study.fingerprint import Fingerprint

CODE = """
import dataclasses, functools, threading
import numpy as np
TABLE, NAMES, LOCK = np.arange(3), {"a", "b", "c"}, threading.Lock()

@functools.cache
def cached(n): return n + 1

def recursive(n): return recursive(n - 1) if n else 10

@dataclasses.dataclass
class Scale:
    factor: float = 2.5
    @property
    def doubled(self): return self.factor * 4

def make(offset):
    def bound(n, power=0.5):
        with LOCK:
            return cached(n) + recursive(2) + Scale().doubled + TABLE[0] + offset + ("a" in NAMES)
    return bound

bound = make(7)
"""


def digest(code):
    scope = {"__name__": "__main__"}
    exec(code, scope)
    return Fingerprint(scope["bound"]).digest


@pytest.mark.parametrize(
    "edit",
    [
        ("n + 1", "n + 2"), ("else 10", "else 11"), ("2.5", "3.5"), ("* 4", "* 5"),
        ("arange(3)", "arange(4)"), ("make(7)", "make(8)"), ("=0.5", "=1"), ('"c"', '"d"'),
    ],
)  # fmt: skip
def test_an_edit_anywhere_that_the_bound_reaches_is_seen(edit):
    assert digest(CODE) == digest("# moved down\n" + CODE) != digest(CODE.replace(*edit))


def test_another_interpreter_agrees():
    script = (
        CODE
        + "from mixcover.experiments.study.fingerprint import *; print(Fingerprint(bound).digest)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == digest(
        CODE
    )


def test_partial_arguments_count():
    assert (
        len({Fingerprint(functools.partial(np.round, decimals=d)).digest for d in (1, 1, 2)}) == 2
    )


def test_state_counts_wherever_it_is_kept():
    @dataclasses.dataclass
    class Settings:
        @functools.cached_property
        def derived(self):
            return 1

    settings = Settings()
    before = Fingerprint(settings).digest
    assert (settings.derived, Fingerprint(settings).digest) == (1, before)
    settings.extra = 2
    assert Fingerprint(settings).digest != before
    wrapped = [functools.update_wrapper(functools.partial(digest, code=c), digest) for c in "ab"]
    assert Fingerprint(wrapped[0]).digest != Fingerprint(wrapped[1]).digest
