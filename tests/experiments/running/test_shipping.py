"""What is packed must run where none of the user's files can be imported."""

import shutil
import sys

import numpy as np
import pytest

import mixcover as mc
from mixcover.experiments.running.shipping import Packer, unpack
from mixcover.experiments.study.user_code import Files

HELPERS = {
    "near.py": "WIDTH = 0.25\ndef width(): return WIDTH",
    "chained.py": "def width():\n    from near import width\n    return width()",
    "hen.py": "import egg\nWIDTH = 0.25\ndef width(): return egg.width()",
    "egg.py": "import hen\ndef width(): return hen.WIDTH",
    "box/__init__.py": "def width():\n    from .inner import WIDTH\n    return WIDTH",
    "box/inner.py": "WIDTH = 0.25",
    "bare/inner.py": "WIDTH = 0.25",
    "fast.py": "import numba\n@numba.vectorize\ndef half(x): return x / 2",
    "locked.py": "import threading\nLOCK = threading.Lock()",
}
BODIES = {
    "import": "def f():\n    import near\n    return near.width()",
    "from": "def f():\n    from near import width as w\n    return w()",
    "in a helper": "import chained\ndef f(): return chained.width()",
    "in an inner function": "def f():\n  def g():\n    import near\n    return near.WIDTH\n"
    "  return g()",
    "in a method": "class C:\n  def g(self):\n    import near\n    return near.WIDTH\nf = C().g",
    "cycle": "import hen\ndef f(): return hen.width()",
    "relative": "def f():\n    import box\n    return box.width()",
    "dotted": "def f():\n    import box.inner as inner\n    return inner.WIDTH",
    "late submodule": "import box\ndef g():\n    from box import inner\n    return inner.WIDTH\n"
    "def f(): return box and g()",
    "no __init__": "def f():\n    from bare import inner\n    return inner.WIDTH",
    "no __init__, at the top": "import bare.inner\ndef f(): return bare.inner.WIDTH",
    "optional": "def f():\n    try:\n        import no_such_module\n    except ImportError:\n"
    "        import near\n    return near.WIDTH",
    "changed in memory": "import near\nnear.EXTRA = 0.25\ndef f():\n    import near\n"
    "    return near.EXTRA",
    "enum": "import enum\nclass W(enum.Enum):\n    A = 0.25\ndef f(): return W.A.value",
    "dataclass": "import dataclasses\n@dataclasses.dataclass(frozen=True)\nclass W:\n"
    "    a: float\ndef f(): return dataclasses.replace(W(1), a=0.25).a",
    "cached property": "import functools\nclass W:\n    @functools.cached_property\n"
    "    def a(self): return 0.25\ndef f(): return W().a",
    "njit": "import numba\n@numba.njit\ndef g(x): return abs(x)\ndef f(): return g(-0.25)",
    "vectorize": "from fast import half\ndef f(): return half(0.5)",
    "library": "def f():\n    from scipy.stats import norm\n    return norm.cdf(0) / 2",
}
NAMES = {name.partition("/")[0].removesuffix(".py") for name in HELPERS}


def sent(value):
    packer = Packer(value)
    return packer.name, packer.common, packer.pack(value)


def packed(folder, body, **helpers):
    """The function ``f`` of ``body``. Its files and modules are gone afterwards."""
    for name, text in (HELPERS | {"mine.py": body} | helpers).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    try:
        return sent(Files(folder).load("mine.py:f"))
    finally:
        shutil.rmtree(folder)
        for name in [name for name in sys.modules if name.partition(".")[0] in NAMES]:
            del sys.modules[name]


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_a_function_brings_its_helpers(body, tmp_path):
    assert unpack(*packed(tmp_path / "code", body))() == 0.25
    assert not NAMES & sys.modules.keys()


def test_two_studies_on_one_worker_keep_their_own_helpers(tmp_path):
    first = packed(tmp_path / "a", BODIES["from"])
    second = packed(tmp_path / "b", BODIES["from"], **{"near.py": "def width(): return 0.5"})
    assert [f() for f in [unpack(*first), unpack(*second)]] == [0.25, 0.5]


def test_libraries_go_by_name():
    assert unpack(*sent([np, np.linalg.norm, mc.AR])) == [np, np.linalg.norm, mc.AR]


def test_what_cannot_be_sent_is_named(tmp_path):
    with pytest.raises(mc.InputError, match=r"cannot be sent to workers.*lock"):
        packed(tmp_path / "code", "from locked import LOCK\ndef f(): return LOCK")


def test_what_is_common_is_packed_and_opened_once():
    table = np.arange(100_000.0)
    packer = Packer(lambda: table)
    tasks = [packer.pack(lambda k=k: (k, table)) for k in range(2)]
    assert max(map(len, tasks)) < 2000
    (_, first), (k, second) = (unpack(packer.name, packer.common, task)() for task in tasks)
    assert (k, first is second, first is table, first.sum()) == (1, True, False, table.sum())


def test_a_library_in_dist_packages_is_not_sent(tmp_path, monkeypatch):
    """As SciPy is on Debian. This one could not be sent, for its lock."""
    (folder := tmp_path / "dist-packages").mkdir()
    (folder / "debians.py").write_text(HELPERS["locked.py"] + "\ndef f(): return LOCK.locked()")
    monkeypatch.syspath_prepend(folder)
    body = "import debians\ndef f():\n    from debians import f\n    return f(), debians.f()"
    assert unpack(*packed(tmp_path / "code", body))() == (False, False)


def test_a_worker_in_this_process_leaves_the_users_class_alone():
    class Mine:
        def method(self):
            return 1

    method = Mine.method
    assert unpack(*sent(Mine())).method() == 1
    assert Mine.method is method
