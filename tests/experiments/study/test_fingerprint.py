"""The check of a function's own code and settings, which sees edits on rare paths."""

import functools
import subprocess
import sys

import numpy as np
import pytest

from mixcover.experiments.study import fingerprint
from mixcover.experiments.study.fingerprint import register, same_code
from mixcover.experiments.study.user_code import Files, is_users_file

CODE = '''
import dataclasses, functools, threading
import numpy as np
from scipy.stats import norm

@dataclasses.dataclass
class Scale:
    factor: float = 2.5
    shared = 11
    def __post_init__(self):
        self.calls, self.seen, self.lazy, self.law = 0, [], None, norm(0, 1)
    @property
    def doubled(self): return self.factor * 4
    @functools.cached_property
    def derived(self): return 17
    def __call__(self, n):
        self.calls += 1
        self.seen.append(n)
        self.lazy = self.law.ppf(0.9)
        return self.doubled + self.derived

def make(offset, table, rates, settings, scale):
    lock, count, cache, named = threading.Lock(), 0, {}, {}
    @functools.cache
    def bound(n, power=0.5, *, last=3):
        """Its docstring."""
        nonlocal count
        count += 1
        cache[n] = named["z"] = table[0] + rates[0] + settings["cut"]
        with lock:
            return scale(n) + offset + ("a" in {"a", "b", "c"}) if n < 10**9 else power
    return bound

bound = make(7, np.arange(3.0), [1e-6], {"cut": 99}, Scale())
'''


@pytest.fixture
def load(tmp_path):
    def load(code):
        (folder := tmp_path / str(len(list(tmp_path.iterdir())))).mkdir()
        (folder / "mine.py").write_text(code)
        return Files(folder).load("mine.py:bound")

    return load


def named(value):
    return register(value, {})


@pytest.fixture(params=["this Python", "another Python"])
def stored(request, load):
    name = named(load(CODE))
    return name if request.param == "this Python" else "py30-0-" + name.split("-", 2)[2]


@pytest.mark.parametrize(
    "edit",
    [
        ("n < 10", "n <= 10"), ("else power", "else -power"), ("2.5", "3.5"), ("* 4", "* 5"),
        ("arange(3.0)", "arange(4.0)"), ("make(7", "make(8"), ("=0.5", "=1"), ('"c"', '"d"'),
        ("last=3", "last=4"), ("1e-6", "1e-7"), ("99", "98"), ("= 11", "= 12"), ("17", "18"),
    ],
)  # fmt: skip
def test_an_edit_of_its_own_code_or_settings_is_seen(load, stored, edit):
    assert not same_code(stored, named(load(CODE.replace(*edit))))


@pytest.mark.parametrize(
    "edit",
    [
        ("import numpy", "# moved down\nimport numpy"), ("count += 1", "count += 1  # a comment"),
        ('"""Its docstring."""', ""), ("2.5", "2.5000000000000004"),
        ("arange(3.0)", "arange(3.0) * (1 - 2e-16)"), ("scale(n) + ", "scale( n )  +  "),
    ],
)  # fmt: skip
def test_comments_layout_and_last_bits_are_not_edits(load, stored, edit):
    assert same_code(stored, named(load(CODE.replace(*edit))))


def test_what_calls_leave_behind_is_no_edit(load):
    before = named(bound := load(CODE))
    bound(5)
    assert named(bound) != before
    assert same_code(before, named(bound))


def test_another_interpreter_agrees(load, tmp_path):
    bound = load(CODE)
    script = (
        f"from {fingerprint.__name__} import register; from {Files.__module__} import Files; "
        "print(register(Files().load('0/mine.py:bound'), {}))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=tmp_path)
    assert printed.strip() == named(bound)


def test_objects_are_told_apart_even_if_nothing_shows_a_difference(load):
    known, first, second = {}, load(CODE), load(CODE)
    assert len({register(each, known) for each in (first, second, first)}) == 2
    assert len({named(functools.partial(np.round, decimals=d)) for d in (1, 1, 2)}) == 2


def test_installed_code_is_not_the_users(tmp_path):
    assert is_users_file(str(tmp_path / "scipy/stats.py"))
    for folder in ("site-packages", "dist-packages"):
        assert not is_users_file(str(tmp_path / folder / "scipy/stats.py"))
