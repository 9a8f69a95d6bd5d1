import json
import os
import signal
import sqlite3
import sys

import numpy as np
import pytest
import xarray as xr
from commands import MIXCOVER, checkpointed, mixcover, started, until

import mixcover as mc
from mixcover.experiments.results.storage import save
from mixcover.experiments.study import study as study_module

BOUNDS = """
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
WIDTH = 0.05


def spread(losses):
    return WIDTH + losses.std(axis=1) / 100


def mine(losses, rng):
    with (HERE / "seen").open("a") as log:
        log.write(f"{losses.shape[1]} {len(losses)}\\n")
    if (HERE / "slow").exists():
        time.sleep(0.1)
    centre = losses.mean(axis=1) + rng.normal(0, 0.01, len(losses))
    return centre - spread(losses), centre + spread(losses)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(BOUNDS)
    return tmp_path


@pytest.fixture
def write(folder):
    def write(
        n=(100, 200), phi=(0.5, 0.7, 0.9), bounds=("naive", "mine.py:mine"), reps=1000, seed=1
    ):
        lines = [
            f"{k} = {json.dumps(v)}"
            for k, v in {"n": n, "bounds": bounds, "reps": reps, "seed": seed}.items()
        ]
        lines += ["exact = false", "[[process]]", 'kind = "ar"', f"sweep.phi = {list(phi)}"]
        (folder / "study.toml").write_text("\n".join(lines))
        return "study.toml"

    return write


def seen(folder):
    """The replicates that the user's bound has been shown since the last call."""
    log = folder / "seen"
    count = (
        sum(int(line.split()[1]) for line in log.read_text().splitlines()) if log.exists() else 0
    )
    log.unlink(missing_ok=True)
    return count


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_saved_result_loads_whole_and_a_rerun_computes_next_to_nothing(write, folder):
    result = mc.run(write(), "out.nc")
    xr.testing.assert_identical(mc.load("out.nc"), result)
    xr.testing.assert_identical(xr.load_dataset("out.nc", engine="h5netcdf"), result)
    seen(folder)
    xr.testing.assert_identical(mc.run(write(), "out.nc"), result)
    assert seen(folder) <= 0.02 * 6000  # to check that it behaves the same
    assert not list(folder.glob("*.checkpoint*"))


@pytest.mark.parametrize(
    ("more", "fresh"),
    [
        ({"reps": 1500}, 6 * 768),  # a bound that takes rng sees whole batches of 256
        ({"phi": (0.1, 0.5, 0.7, 0.9)}, 2 * 1024),
        ({"n": (50, 200, 100)}, 3 * 1024),
        ({"bounds": ("ess", "mine.py:mine", "naive", "normal")}, 0),
    ],
)
def test_an_extension_computes_only_what_is_new(write, folder, more, fresh):
    mc.run(write(), "out.nc")
    seen(folder)
    extended = mc.run(write(**more), "out.nc")
    assert 0 < seen(folder) - fresh <= 0.04 * 6000
    xr.testing.assert_identical(extended, mc.run(write(**more)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"phi": (0.5, 0.7, 0.8)}, "phi was 0.9 and is now 0.8"),
        ({"phi": (0.5, 0.7)}, r"AR\(0.9\), X > 0 is no longer"),
        ({"seed": 2}, "seed was 1 and is now 2"),
        ({"reps": 10}, "reps was 1,000"),
        ({"n": (100,)}, "n = 200 is no longer"),
        ({"bounds": ("naive",)}, "bound mine is no longer"),
    ],
)
def test_a_change_that_would_lose_results_is_refused(write, folder, change, message):
    mc.run(write(), "out.nc")
    before = (folder / "out.nc").read_bytes()
    with pytest.raises(mc.InputError, match=message):
        mc.run(write(**change), "out.nc")
    assert (folder / "out.nc").read_bytes() == before
    xr.testing.assert_identical(
        mc.run(write(**change), "out.nc", overwrite=True), mc.run(write(**change))
    )


@pytest.mark.parametrize("change", [("0.01", "0.02"), ("/ 100", "/ 50"), ("= 0.05", "= 0.06")])
def test_an_edited_bound_helper_or_constant_is_refused(write, folder, change):
    mc.run(write(), "out.nc")
    edit(folder / "mine.py", *change)
    with pytest.raises(mc.InputError, match="code or data of mine has changed"):
        mc.run(write(), "out.nc")


def test_comments_and_new_functions_are_not_edits(write, folder):
    mc.run(write(), "out.nc")
    edit(folder / "mine.py", "def mine", "def other(n):\n    return 0.1\n\n# a comment\ndef mine")
    seen(folder)
    result = mc.run(write(bounds=("naive", "mine.py:mine", "mine.py:other")), "out.nc")
    assert (result.reps == 1000).all()
    assert seen(folder) <= 0.02 * 6000  # to check that it behaves the same


def test_a_bound_that_failed_can_be_mended(write, folder):
    edit(folder / "mine.py", "    centre =", "    assert losses.shape[1] < 200\n    centre =")
    failed = mixcover("run", write(), "-o", "out.nc")
    assert failed.code == 1
    assert "mine failed on AR(0.5), X > 0 at n = 200 and in 2 more cells" in failed.err
    assert "mine.py, line" in failed.err
    (folder / "mine.py").write_text(BOUNDS)
    xr.testing.assert_identical(mc.run(write(), "out.nc"), mc.run(write()))


def test_a_passing_failure_keeps_the_counts_that_were_saved(write, folder):
    edit(
        folder / "mine.py",
        "    centre =",
        '    assert not (HERE / "broken").exists()\n    centre =',
    )
    mc.run(write(), "out.nc")
    (folder / "broken").touch()
    assert mixcover("run", write(reps=1100), "-o", "out.nc").code == 1
    failed = mc.load("out.nc").isel(bound=1)
    assert (failed.verdict == "inconclusive").all()
    assert failed.coverage.isnull().all()
    (folder / "broken").unlink()
    again = mc.run(write(reps=1100), "out.nc")
    xr.testing.assert_identical(again, mc.run(write(reps=1100)))
    assert again.encoding["reused"] > 0.5  # more than the other bound's share


@pytest.mark.parametrize(
    "code",
    [
        "from beside import WIDTH\ndef f(n): return WIDTH",
        "def f(n):\n import beside\n return beside.WIDTH",
    ],
)
def test_each_study_imports_its_own_neighbours_afresh(write, folder, code):
    for name, width in (("a", 0.25), ("b", 0.125)):
        (folder / name).mkdir()
        (folder / name / "mine.py").write_text(code)
        (folder / name / "beside.py").write_text(f"WIDTH = {width}")
        study = (folder / write(bounds=["mine.py:f"], reps=1)).rename(folder / name / "study.toml")
        assert (mc.run(study, f"{name}.nc").half_width == width).all()
    edit(folder / "b/beside.py", "0.125", "0.5")
    with pytest.raises(mc.InputError, match="has changed"):
        mc.run(study, "b.nc")


def test_another_stream_version_is_refused(write, monkeypatch):
    mc.run(write(), "out.nc")
    monkeypatch.setattr(study_module, "STREAM_VERSION", 99)
    with pytest.raises(mc.InputError, match="random-stream version"):
        mc.run(write(), "out.nc")


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_stopped_run_resumes_to_the_same_result(write, folder, stop):
    study = write(reps=8192)
    (folder / "slow").touch()
    with started([*MIXCOVER, "run", study, "-o", "out.nc", "--overwrite", "--workers", 2]) as run:
        until(lambda: checkpointed("out.nc"))
        second = mixcover("run", study, "-o", "out.nc")
        assert (second.code, "another run is writing" in second.err) == (2, True)
        run.send_signal(getattr(signal, stop))
        assert "Traceback" not in run.communicate()[1]
    (folder / "slow").unlink()
    assert not (folder / "out.nc").exists()
    with pytest.raises(mc.InputError, match=r"unfinished run.*phi was 0.5 and is now 0.6"):
        mc.run(write(reps=8192, phi=(0.6, 0.7, 0.9)), "out.nc")
    seen(folder)
    resumed = mc.run(write(reps=8192), "out.nc")
    assert 0 < resumed.encoding["reused"] < 1
    assert seen(folder) < (1.05 - resumed.encoding["reused"]) * 6 * 8192
    xr.testing.assert_identical(resumed, mc.run(study))


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
@pytest.mark.parametrize("room", [9000, 30_000])
def test_a_full_disk_loses_nothing(write, folder, room):
    """With little room the checkpoint cannot be written, and with more, the result."""
    import resource

    first = mc.run(write(), "out.nc")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    study = write(reps=2000)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(mc.InputError, match="cannot write"):
            mc.run(study, "out.nc")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    xr.testing.assert_identical(mc.load("out.nc"), first)
    assert not list(folder.glob(".*partial"))
    xr.testing.assert_identical(mc.run(study, "out.nc"), mc.run(study))


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be replaced there")
def test_a_notebook_that_holds_the_file_open_is_not_harmed(write):
    first = mc.run(write(), "out.nc")
    with xr.open_dataset("out.nc", engine="h5netcdf") as held:
        mc.run(write(reps=2000), "out.nc")
        np.testing.assert_array_equal(held.misses, first.misses)
    assert (mc.load("out.nc").reps == 2000).all()


def test_damage_is_an_error_and_never_a_wrong_number(write, folder):
    result = mc.run(write(), "out.nc")
    data, damaged = (folder / "out.nc").read_bytes(), folder / "damaged.nc"
    for at in np.random.default_rng(0).integers(len(data) - 60, size=30):
        for broken in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            damaged.write_bytes(broken)
            with pytest.raises(mc.InputError, match="damaged"):
                mc.load(damaged)
    with pytest.raises(mc.InputError, match=r"damaged.*--overwrite"):
        mc.run(write(), damaged)
    xr.testing.assert_identical(mc.run(write(), damaged, overwrite=True), result)


@pytest.mark.parametrize("how", ["bytes", "row"])
def test_a_damaged_checkpoint_is_an_error(write, folder, how):
    if how == "bytes":
        (folder / "out.nc.checkpoint").write_bytes(b"not a database" * 99)
    else:
        db = sqlite3.connect("out.nc.checkpoint")
        db.executescript("CREATE TABLE rows (key, value); INSERT INTO rows VALUES ('study', x'00')")
        db.close()
    with pytest.raises(mc.InputError, match=r"checkpoint .* is damaged"):
        mc.run(write(), "out.nc")
    assert (mc.run(write(), "out.nc", overwrite=True).reps == 1000).all()


def test_other_files_are_neither_read_as_results_nor_replaced(write, folder):
    result = mc.run(write())
    xr.Dataset({"x": 1}).to_netcdf("other.nc", engine="h5netcdf")
    save(result.assign_attrs(format_version=999), "newer.nc")
    result.to_netcdf("copy.nc", engine="h5netcdf")
    xr.testing.assert_identical(mc.load("copy.nc"), result)
    for name, message in [
        ("other.nc", "not a mixcover result"),
        ("newer.nc", "newer mixcover"),
        ("copy.nc", "without the tallies"),
        ("seen", "not netCDF"),
    ]:
        before = (folder / name).read_bytes()
        with pytest.raises(mc.InputError, match=message):
            mc.run(write(), name)
        assert (folder / name).read_bytes() == before


def test_any_replicate_can_be_replayed():
    paths = []

    def spy(losses):
        paths.extend(losses)
        return 0.0, 1.0

    stream = mc.Losses(mc.AR([0.5, 0.3]), mc.NormalCdf())
    result = mc.coverage(stream, ["naive", spy], n=3000, reps=400, workers=1, output="out.nc")
    for replicate in (0, 73, 399):
        np.testing.assert_array_equal(mc.replay("out.nc", 0, 3000, replicate), paths[replicate])
    naive = result.sel(bound="naive").squeeze()
    printed = mixcover(
        "replay",
        "out.nc",
        "--process",
        stream.label,
        "--n",
        3000,
        "--replicate",
        naive.first_miss.item(),
    )
    assert abs(np.array(printed.out.split()[1:], float).mean() - 0.5) > naive.half_width
    with pytest.raises(mc.InputError, match="replicate must be between 0 and 399"):
        mc.replay(result, 0, 3000, 400)


def test_replay_needs_the_users_code_to_be_handed_over():
    stream = mc.Losses(mc.AR(0.5), lambda x: abs(x) > 1)
    result = mc.coverage(stream, "naive", n=50, reps=10)
    assert mc.replay(result, 0, 50, 3, code=stream).shape == (50,)
    with pytest.raises(mc.InputError, match="your own code"):
        mc.replay(result, 0, 50, 3)
    with pytest.raises(mc.InputError, match="not the code"):
        mc.replay(result, 0, 50, 3, code=mc.Losses(mc.AR(0.5), lambda x: abs(x) > 2))
