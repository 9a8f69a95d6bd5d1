"""A run's hold on its output: the lock, the checkpoint, and the results already there."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import filelock

from ...generators.checks import InputError
from ..output.atomic import claim, remove_partials, writable
from ..results.storage import load_rows
from ..study.changes import conflict
from ..study.study import Study
from ..study.tables import key_of
from .checkpoint import Checkpoint, DamagedError


@contextlib.contextmanager
def open_checkpoint(
    study: Study, output: str | os.PathLike[str] | None, overwrite: bool
) -> Iterator[Checkpoint]:
    """A checkpoint that holds whatever of ``study`` is already stored for ``output``.

    The checkpoint is deleted when the block ends without an error.
    """
    if output is None:
        with contextlib.closing(Checkpoint()) as checkpoint:
            yield checkpoint
        return
    target = writable(output)
    if target.suffix.lower() in (".py", ".toml"):
        raise InputError(f"a result is a netCDF file, such as result.nc, and not {output}")
    file = target.with_name(f"{target.name}.checkpoint")
    with _locked(target), contextlib.closing(Checkpoint()) as saved:
        remove_partials(target)

        def extends(path: Path) -> bool:
            saved.put(list(load_rows(path)))
            _require_extension(saved, study, f"{output} holds results")
            return True

        claim(output, extends, overwrite)
        checkpoint = _resumed(file, study, overwrite)
        try:
            if checkpoint.study is None:
                checkpoint.put(saved.rows())
            _forget_dropped(checkpoint, study)
            checkpoint.study = study.spec
            yield checkpoint
        except BaseException:
            with contextlib.suppress(InputError):
                if not checkpoint.cell_keys():
                    _delete(file)
            raise
        finally:
            checkpoint.close()
        _delete(file)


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


def _delete(file: Path) -> None:
    file.unlink(missing_ok=True)
    file.with_name(f"{file.name}-journal").unlink(missing_ok=True)


def _resumed(file: Path, study: Study, overwrite: bool) -> Checkpoint:
    """Even with ``overwrite``, a checkpoint of this study is kept: the same command resumes."""
    mend = ". Undo the change to resume it, or delete that file to give it up, or use --overwrite"
    try:
        with contextlib.closing(Checkpoint(file)) as checkpoint:
            _require_extension(checkpoint, study, f"{file} holds an unfinished run", mend)
    except (DamagedError, _ChangedError):
        if not overwrite:
            raise
        _delete(file)
    return Checkpoint(file)


class _ChangedError(InputError):
    """The study has changed in a way that would discard or mix results."""


def _require_extension(checkpoint: Checkpoint, study: Study, holder: str, mend: str = "") -> None:
    if (stored := checkpoint.study) is None or conflict(stored, study.spec, set()) is None:
        return
    records = (item for key in checkpoint.cell_keys() for item in checkpoint.read(key).items())
    failed = {column.partition("|")[0] for column, record in records if record.status == "failed"}
    if change := conflict(stored, study.spec, failed):
        raise _ChangedError(f"{holder} of a different study: {change}{mend}")


def _forget_dropped(checkpoint: Checkpoint, study: Study) -> None:
    """Delete the records of bounds that failed and have since been mended or removed."""
    if (stored := checkpoint.study) is None or conflict(stored, study.spec, set()) is None:
        return
    dropped = {key_of(e["spec"]) for e in stored["bounds"] + stored["measures"]}
    dropped -= {*study.bound_keys, *study.measure_keys}
    cells = {key: checkpoint.read(key).items() for key in checkpoint.cell_keys()}
    checkpoint.write(
        {
            key: {c: r for c, r in items if c.partition("|")[0] not in dropped}
            for key, items in cells.items()
        }
    )
