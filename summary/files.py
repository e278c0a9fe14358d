"""Writing a summary's files."""

import shutil
import tempfile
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
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".dmca-") as folder:
        draft = Path(folder, "draft")
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
