"""The checkpoint and lock beside an output: overwriting, other programs, and file systems."""

import contextlib
import errno
import os
import sqlite3
import threading
from pathlib import Path
from unittest import mock

import pytest
from own_study import prepare, run, write

import mixcover as mc
from mixcover.experiments.running import checkpoint, runner

pytestmark = pytest.mark.filterwarnings("ignore::mixcover.StudyWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    prepare(tmp_path, monkeypatch)


@pytest.fixture
def stopped(monkeypatch):
    """Run, but stop just before the result is saved."""
    write("0.1", "", "W", monkeypatch)

    def stopped(**options):
        with mock.patch.object(runner, "save", side_effect=EOFError), pytest.raises(EOFError):
            run(**options)

    return stopped


def test_overwrite_starts_afresh_and_its_run_resumes_without_it(stopped):
    run(seed=5)
    stopped(overwrite=True)
    assert run().encoding["reused"] == 1
    stopped(reps=500)
    assert "reused" not in run(reps=500, overwrite=True).encoding
    stopped(overwrite=True)
    Path("out.nc").write_text("put here since")
    with pytest.raises(mc.InputError, match="not a mixcover result"):
        run()


def test_an_unfinished_extension_can_be_given_up(stopped):
    run()
    stopped(reps=500)
    with pytest.raises(mc.InputError, match=r"delete it to go on from out\.nc alone"):
        run()
    Path("out.nc.checkpoint").unlink()
    assert run().encoding["reused"] == 1


@pytest.mark.parametrize("lock", ["BEGIN", "BEGIN EXCLUSIVE"])
def test_a_checkpoint_that_another_program_holds_is_waited_for(stopped, lock):
    stopped()
    other = sqlite3.connect("out.nc.checkpoint", check_same_thread=False)
    other.execute(lock).execute("SELECT * FROM rows").fetchall()
    impatient = mock.patch.object(checkpoint, "BUSY_SECONDS", 0.01)
    with impatient, pytest.raises(mc.InputError, match="busy: another program"):
        run()
    threading.Timer(0.5, other.close).start()
    assert run().encoding["reused"] == 1


def test_no_file_is_deleted_while_it_is_open(stopped, monkeypatch):
    """Windows would refuse."""
    opened, connect, unlink = {}, sqlite3.connect, Path.unlink

    def remembered(path, **options):
        opened[connection := connect(path, **options)] = path
        return connection

    def as_on_windows(path, **options):
        for connection in (c for c, file in opened.items() if file == path):
            with contextlib.suppress(sqlite3.ProgrammingError):
                connection.cursor()
                pytest.fail(f"{path} is still open")
        unlink(path, **options)

    monkeypatch.setattr(sqlite3, "connect", remembered)
    monkeypatch.setattr(Path, "unlink", as_on_windows)
    Path("out.nc.checkpoint").write_bytes(b"not a database" * 99)
    with pytest.raises(mc.InputError, match="damaged"):
        run()
    run(overwrite=True)
    with pytest.raises(mc.InputError, match="seed was"):
        run(seed=3)
    assert not list(Path().glob("*.checkpoint*"))


def refusing(code):
    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    return refuse


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_with_no_flock_works_or_is_named(code, monkeypatch):
    write("0.1", "", "W", monkeypatch)
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refusing(code))
    if code == errno.ENOSYS:
        assert (run().reps == 400).all()
    else:
        with pytest.raises(mc.InputError, match="cannot lock files"):
            run()


def test_an_unwritable_folder_is_named(monkeypatch):
    write("0.1", "", "W", monkeypatch)
    monkeypatch.setattr(os, "open", refusing(errno.EACCES))
    with pytest.raises(mc.InputError, match=r"cannot write .*(Permission denied|not writable)"):
        run()
