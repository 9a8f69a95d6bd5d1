"""Which files may be replaced, and writing one so that it is either whole or untouched."""

import functools
import glob
import hashlib
import os
import uuid
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ...generators.checks import InputError

MEND = "Choose another output, or replace it with --overwrite (overwrite=True in Python)"
CREATOR = "made by mixcover"
_COMMENTS = dict.fromkeys((".html", ".svg", ".md"), "\n<!-- {} -->\n")
_COMMENTS |= {".tex": "% {}\n", ".pdf": "% {}\n", ".toml": "\n# {}\n"}
_ENDINGS = {".pdf": b"startxref", ".png": b"\0\0\0\0IEND"}
_LARGEST = 2**31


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


def claim(path: str | os.PathLike[str], is_ours: Callable[[Path], bool], overwrite: bool) -> Path:
    """Where to write ``path``, if it is free, empty, ours to replace, or given up by the user.

    ``is_ours`` may raise ``InputError`` to say why not.
    """
    target = writable(path)
    try:
        if target.exists() and target.stat().st_size and not (overwrite or is_ours(target)):
            raise InputError(f"{path} holds something else")
    except (InputError, OSError) as error:
        raise InputError(f"{error}. {MEND}") from error
    return target


def spare(inputs: Iterable[Any], *outputs: Any) -> None:
    """Refuse outputs that are inputs, or each other, even with ``overwrite``. None is no file."""
    taken = [resolved(path) for path in inputs if path is not None]
    for path in filter(None, outputs):
        target = resolved(path)
        files = filter(Path.exists, taken)
        if target in taken or (target.exists() and any(map(target.samefile, files))):
            raise InputError(f"{path} is an input or another output. Name another file to write")
        taken.append(target)


def _seal(data: bytes, form: str) -> bytes:
    """A comment with a digest of the rest, by which an edited file is no longer ours."""
    mark = f"{CREATOR} {hashlib.sha256(data).hexdigest()[:12]}"
    if form != ".png":
        return _COMMENTS.get(form, "").format(mark).encode()
    chunk = b"tEXtComment\0" + mark.encode()
    return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)


def _cut(data: bytes, form: str) -> tuple[bytes, bytes]:
    """What goes before a seal, and the ending that must stay after it."""
    at = max(data.rfind(_ENDINGS.get(form, b"")), 0)
    return data[:at], data[at:]


def _is_earlier_output(form: str, data: bytes, target: Path) -> bool:
    """A CSV file has no room for a seal, so it is ours only if it would stay as it is."""
    if target.stat().st_size > _LARGEST or (old := target.read_bytes()) == data:
        return target.stat().st_size == len(data)
    (head, ending), size = _cut(old, form), len(_seal(b"", form))
    return size > 0 and head[-size:] == _seal(head[:-size] + ending, form)


def claim_output(
    path: str | os.PathLike[str], form: str, overwrite: bool, data: bytes = b""
) -> None:
    """Refuse to replace anything but an unedited page, figure, table or study that we wrote."""
    claim(path, functools.partial(_is_earlier_output, form, data), overwrite)


def write_output(
    path: str | os.PathLike[str], content: str | bytes, form: str, *, overwrite: bool
) -> None:
    """Write a file of this ``form``, such as ".html", marked as ours."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    claim_output(path, form, overwrite, data)
    head, ending = _cut(data, form)
    write_atomically(path, head, _seal(data, form), ending)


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
