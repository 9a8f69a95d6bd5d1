"""A run's hold on its output: the lock, the checkpoint, and the results already there."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import filelock

from ..generators.checks import InputError
from .changes import conflict
from .ledger import DamagedError, Ledger
from .saving import remove_partials, writable
from .storage import load_rows
from .study import Study, key_of

_MEND = "Choose another output, or replace it with --overwrite (overwrite=True in Python)"


@contextlib.contextmanager
def open_ledger(
    study: Study, output: str | os.PathLike[str] | None, overwrite: bool
) -> Iterator[Ledger]:
    """A ledger that holds whatever of ``study`` is already stored for ``output``.

    The checkpoint is deleted when the block ends without an error.
    """
    if output is None:
        with contextlib.closing(Ledger()) as ledger:
            yield ledger
        return
    target = writable(output)
    if target.suffix.lower() in (".py", ".toml"):
        raise InputError(f"a result is a netCDF file, such as result.nc, and not {output}")
    checkpoint = target.with_name(f"{target.name}.checkpoint")
    with _locked(target), contextlib.closing(Ledger()) as saved:
        remove_partials(target)
        if target.exists() and not overwrite:
            try:
                saved.put(list(load_rows(target)))
            except InputError as error:
                raise InputError(f"{error}. {_MEND}") from error
            _require_extension(saved, study, f"{output} holds results")
        ledger = _resumed(checkpoint, study, overwrite)
        try:
            if ledger.study is None:
                ledger.put(saved.rows())
            _forget_dropped(ledger, study)
            ledger.study = study.spec
            yield ledger
        except BaseException:
            with contextlib.suppress(InputError):
                if not ledger.cell_keys():
                    _delete(checkpoint)
            raise
        finally:
            ledger.close()
        _delete(checkpoint)


@contextlib.contextmanager
def _locked(target: Path) -> Iterator[None]:
    lock = filelock.FileLock(target.with_name(f".{target.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"another run is writing {target}. Wait, or choose another output"
        ) from None
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def _delete(checkpoint: Path) -> None:
    checkpoint.unlink(missing_ok=True)
    checkpoint.with_name(f"{checkpoint.name}-journal").unlink(missing_ok=True)


def _resumed(checkpoint: Path, study: Study, overwrite: bool) -> Ledger:
    """Even with ``overwrite``, a checkpoint of this study is kept: the same command resumes."""
    mend = "Undo the change to resume it, or delete that file to give it up, or use --overwrite"
    try:
        with contextlib.closing(Ledger(checkpoint)) as ledger:
            _require_extension(ledger, study, f"{checkpoint} holds an unfinished run", mend)
    except (DamagedError, _ChangedError):
        if not overwrite:
            raise
        _delete(checkpoint)
    return Ledger(checkpoint)


class _ChangedError(InputError):
    """The study has changed in a way that would discard or mix results."""


def _require_extension(ledger: Ledger, study: Study, holder: str, mend: str = _MEND) -> None:
    if (stored := ledger.study) is None or conflict(stored, study.spec, set()) is None:
        return
    records = (item for key in ledger.cell_keys() for item in ledger.read(key).items())
    failed = {column.partition("|")[0] for column, record in records if record.failed}
    if change := conflict(stored, study.spec, failed):
        raise _ChangedError(f"{holder} of a different study: {change}. {mend}")


def _forget_dropped(ledger: Ledger, study: Study) -> None:
    """Delete the records of bounds that failed and have since been mended or removed."""
    if (stored := ledger.study) is None or conflict(stored, study.spec, set()) is None:
        return
    dropped = {key_of(e["spec"]) for e in stored["bounds"] + stored["measures"]}
    dropped -= {*study.bound_keys, *study.measure_keys}
    cells = {key: ledger.read(key).items() for key in ledger.cell_keys()}
    ledger.write(
        {
            key: {c: r for c, r in items if c.partition("|")[0] not in dropped}
            for key, items in cells.items()
        }
    )
