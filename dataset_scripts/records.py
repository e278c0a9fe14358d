"""What every kind of file is read into."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..dialogues.dialogue import InputError
from .text_files import open_text as open_text


class Record(NamedTuple):
    """A row or a JSON value. `place` finds it in its file, as in "line 7"."""

    place: str
    value: Any


class BadRecord(NamedTuple):
    """A record that cannot be used, although the rest of its file can."""

    place: str
    cause: str


@dataclass
class Table:
    """The records of a file, or of one sheet of a workbook.

    Attributes:
        header: the names of the columns; None for JSON, where each record has its own.
        notes: what the user should know about how it was read. Reading the records may add to them.
    """

    records: Iterable[Record | BadRecord]
    header: list[str] | None = None
    sheet: str | None = None
    encoding: str | None = None
    notes: list[str] = field(default_factory=list)


class NoComments(InputError):
    """A table in which nothing is recognised as comments. In a folder or a workbook, others may hold them."""
