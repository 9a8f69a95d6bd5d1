"""A run's hold on its output: the lock, the checkpoint, and the results already there."""

import contextlib
import errno
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

import filelock

from ...generators.checks import InputError
from ..output.atomic import claim, remove_partials, writable
from ..results.storage import STUDY_PACKAGES, load_rows, versions
from ..study.study import Study
from .checkpoint import NO_LOCKS, Checkpoint
from .reuse import ChangedError, carry_over

_LOCKLESS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@contextlib.contextmanager
def open_checkpoint(
    study: Study, output: str | os.PathLike[str] | None, overwrite: bool
) -> Iterator[Checkpoint]:
    """A checkpoint that holds whatever of ``study`` is stored for ``output`` and is still true.

    With ``overwrite`` it starts empty. It is deleted when the block ends without an error.
    """
    if output is None:
        with contextlib.closing(Checkpoint()) as checkpoint:
            yield checkpoint
        return
    target = writable(output)
    if target.suffix.lower() in (".py", ".toml"):
        raise InputError(f"a result is a netCDF file, such as result.nc, and not {output}")
    file = target.with_name(f"{target.name}.checkpoint")
    with _locked(target):
        remove_partials(target)
        if overwrite:
            _delete(file)
        unused = not file.exists()
        try:
            with contextlib.closing(Checkpoint(file)) as checkpoint:
                try:
                    _resume(checkpoint, study, output, overwrite)
                    yield checkpoint
                except BaseException:
                    with contextlib.suppress(InputError):
                        unused = not checkpoint.cell_keys()
                    raise
            unused = True
        finally:
            if unused:  # Windows cannot delete an open file. One that is left does no harm.
                with contextlib.suppress(InputError):
                    _delete(file)


def _resume(
    checkpoint: Checkpoint, study: Study, output: str | os.PathLike[str], overwrite: bool
) -> None:
    """Leave in ``checkpoint`` what may be used of it, or else of ``output``."""
    present, earlier = _digest(writable(output)), checkpoint.study
    with contextlib.closing(Checkpoint()) as kept:

        def extends(path: Path) -> bool:
            nonlocal earlier
            with contextlib.closing(Checkpoint()) as saved:
                saved.put(list(load_rows(path)))
                _carry(saved, study, kept, f"{output} holds results")
                earlier = earlier or saved.study
            return True

        # An unfinished run has already taken in the file that it replaces, or was told not to.
        claim(output, extends, overwrite or (earlier or {}).get("replaces") == present)
        if checkpoint.study is not None:
            kept.put([], alone=True)
            kept.reused = 0
            back = f"delete it to go on from {output} alone, " if present else ""
            is_old = "versions" not in checkpoint.study
            first = "Finish it with mixcover 0.1.0" if is_old else "Undo the change to resume it"
            mend = f". {first}, {back}or start afresh with --overwrite"
            _carry(checkpoint, study, kept, f"{checkpoint.path} holds an unfinished run", mend)
        checkpoint.reused = kept.reused
        now = json.loads(versions(*STUDY_PACKAGES))
        before = (earlier or {}).get("versions", []) if checkpoint.reused else []
        used = [*(each for each in before if each != now), now]
        kept.study = study.spec | {"versions": used, "replaces": present}
        checkpoint.put(kept.rows(), alone=True)


def _carry(stored: Checkpoint, study: Study, kept: Checkpoint, holder: str, mend: str = "") -> None:
    try:
        carry_over(stored, study, kept)
    except ChangedError as change:
        raise InputError(f"{holder} that this study cannot go on from: {change}{mend}") from None


def _digest(target: Path) -> str:
    try:
        with target.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


@contextlib.contextmanager
def _locked(target: Path) -> Iterator[None]:
    lock = filelock.FileLock(path := target.with_name(f".{target.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        if not path.exists():  # On Windows, no permission looks like a lock that is held.
            raise InputError(f"cannot write {target}: its folder is not writable") from None
        raise InputError(
            f"another run is writing {target}. Wait, or choose another output. If there is no "
            f"such run, delete {path}"
        ) from None
    except OSError as error:
        cause = NO_LOCKS if error.errno in _LOCKLESS else f"{error.strerror}. Choose another output"
        raise InputError(f"cannot write {target}: {cause}") from error
    try:
        yield
    finally:
        lock.release()


def _delete(file: Path) -> None:
    try:
        file.unlink(missing_ok=True)
        file.with_name(f"{file.name}-journal").unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot delete {file}: {error.strerror}. Close any program that has it open"
        ) from error
