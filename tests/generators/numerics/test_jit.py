"""No fault in the cache of compiled kernels stops a run, or changes a number."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import mixcover as mc
from mixcover.generators.numerics.jit import kernel

FACTOR = 2


def doubled(x):
    return FACTOR * x


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    numba.config.reload_config()
    yield tmp_path / "cache"
    monkeypatch.undo()
    numba.config.reload_config()


def was_loaded(value=21):
    """Run the kernel as a new process would, and say whether it came from the cache."""
    fresh = kernel(doubled)
    assert fresh(value) == 2 * value
    return bool(fresh.compiled.stats.cache_hits)


def test_each_signature_is_compiled_once(cache):
    assert [was_loaded(x) for x in (21, 21, 0.25, 0.25, 21)] == [False, True, False, True, True]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:500] + bytes(64) + data[564:],
    ],
    ids=["empty", "cut short", "zeroed"],
)
def test_a_damaged_file_is_compiled_again_and_mended(cache, damage):
    was_loaded()
    [file] = cache.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [was_loaded(), was_loaded()] == [False, True]


def test_a_cache_that_cannot_be_written_is_done_without(cache, monkeypatch):
    cache.write_text("a file where the folder should be")
    assert [was_loaded(), was_loaded()] == [False, False]
    cache.unlink()

    def full(self, data):
        self.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert not was_loaded()
    assert not list(cache.iterdir())


def test_a_number_from_another_file_is_not_stale(cache, monkeypatch):
    was_loaded()
    monkeypatch.setitem(globals(), "FACTOR", 3)
    assert kernel(doubled)(21) == 63


def test_another_cpus_code_is_never_loaded(cache, monkeypatch):
    was_loaded()
    [first] = cache.iterdir()
    codegen = type(kernel(doubled).compiled.targetctx.codegen())
    monkeypatch.setattr(codegen, "magic_tuple", lambda self: ("x86_64", "another", "+sse2"))
    assert not was_loaded()
    [second] = set(cache.iterdir()) - {first}
    second.write_bytes(first.read_bytes())
    assert not was_loaded()


def test_numba_disable_jit_changes_no_count():
    study = (
        "mc.coverage([mc.AR(0.9), mc.Overlap(5), mc.Refresh(0.9)], ['naive', 'normal'], n=40, "
        "reps=60, delta=0.5, exact=False).misses.values.tolist()"
    )
    printed = subprocess.check_output(
        [
            sys.executable,
            "-W",
            "error::RuntimeWarning",
            "-c",
            f"import mixcover as mc; print({study})",
        ],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        text=True,
    )
    expected = eval(study, {"mc": mc})
    assert (printed.strip(), np.min(expected) > 0) == (str(expected), True)


def test_a_cached_kernel_runs_without_the_compiler(cache, tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import sys, numpy as np\n"
        "from mixcover.generators.numerics.jit import kernel\n"
        "@kernel\n"
        "def ones(n): return np.ones(n)\n"
        "print(ones(3).sum(), 'numba.np.polynomial.polynomial_core' in sys.modules)"
    )
    runs = [subprocess.check_output([sys.executable, script], text=True) for _ in range(2)]
    assert runs == ["3.0 True\n", "3.0 False\n"]
