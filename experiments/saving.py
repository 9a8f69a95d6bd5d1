"""Writing a file so that it is either whole or untouched."""

import contextlib
import glob
import os
import uuid
from pathlib import Path

from ..generators.checks import InputError


def resolved(path: str | os.PathLike[str]) -> Path:
    """``path`` with ~ and links followed as far as they lead. pathlib's own methods can raise."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def writable(path: str | os.PathLike[str]) -> Path:
    """Where to write ``path``, with links followed and its folder made."""
    target = resolved(path)
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"cannot write {path}: it is not a plain file. Name a file to write")
        target.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    return target


def remove_partials(target: Path) -> None:
    """Delete what a killed write of ``target`` left behind. Nobody else may be writing it."""
    for partial in target.parent.glob(f".{glob.escape(target.name)}.{'?' * 8}.partial"):
        partial.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str, opening: str) -> None:
    """Write ``text``, but over no file that does not start with ``opening`` as it does."""
    target, start = writable(path), opening.encode()
    with contextlib.suppress(OSError), target.open("rb") as file:
        if file.read(len(start)) not in (b"", start):
            raise InputError(f"{path} holds something else. Delete it, or name another file")
    write_atomically(path, text.encode(errors="replace"))


def write_atomically(path: str | os.PathLike[str], *parts: bytes | memoryview) -> None:
    """Replace ``path`` in one step. Whoever holds the old file open keeps reading the old file."""
    target = writable(path)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("xb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)
