"""Writing a summary's files."""

import os
import stat
import sys
from contextlib import suppress
from os import PathLike
from pathlib import Path

from ..dialogues.dialogue import InputError


def utf8(text: str) -> bytes:
    """Half an emoji, which exports that cut text often hold, has no UTF-8 form; it is written as JSON escapes it."""
    return text.encode(errors="backslashreplace")


def save_file(path: str | PathLike[str], content: bytes) -> None:
    """Write a file whole or not at all. One that is replaced keeps its permissions.

    Raises:
        InputError: for a path that cannot hold a file.
    """
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"{path}: its folder does not exist")
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: it is not a file")
    # The draft has one name for each target, so one that a killed job left goes with the next.
    draft = target.with_name(f".{target.name}.part")
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    try:
        draft.unlink(missing_ok=True)
        _write_new(draft, content, mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _write_new(path: Path, content: bytes, mode: int | None) -> None:
    """Where the system allows, the file has no name until it is complete: a kill leaves no comments lying around."""
    permissions = 0o666 if mode is None else mode
    descriptor = None
    if sys.platform == "linux" and Path("/proc/self/fd").is_dir():
        with suppress(OSError):  # not every file system has nameless files
            descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, permissions)
    if descriptor is None:
        path.touch(permissions, exist_ok=False)
        path.write_bytes(content)
    else:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor, follow_symlinks=True)
    if mode is not None:
        path.chmod(mode)
