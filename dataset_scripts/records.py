"""What every kind of file is read into."""

from pathlib import Path
from typing import Any, NamedTuple, TextIO


class Record(NamedTuple):
    """A row or a JSON value. `place` finds it in its file, as in "line 7"."""

    place: str
    value: Any


class BadRecord(NamedTuple):
    """A record that cannot be used, although the rest of its file can."""

    place: str
    cause: str


def open_text(path: Path, newline: str | None = None) -> TextIO:
    return path.open(encoding="utf-8-sig", newline=newline)
