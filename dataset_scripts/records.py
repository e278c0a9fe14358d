"""What every kind of file is read into: tables of records, and then comments."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from ..dialogues.dialogue import InputError

UNNAMED = " "  # starts a key or a conversation's name that was made up; no id does, since ids are stripped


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


class Post(IntEnum):
    """Whether a row is its conversation's post."""

    NO = 0
    MAYBE = 1  # it is if the comments of another table name it as their conversation
    TITLE = 2  # a title alone, which gives way to the post itself
    YES = 3


class Comment(NamedTuple):
    """A comment or a post, not yet placed in its tree.

    Attributes:
        record: the number of its record, which names a dialogue that has no other name.
        key: what its replies give as their `parent`. `id` is as the user wrote it.
        holder: the key of the comment that it was nested in, which stands in for an absent parent.
        post_of: the conversation whose post it is, or may be.
        shape: tells the rows of a table of posts from those of a table of comments.
        title: goes before its text if it is a post.
        metadata: the kept columns, as JSON.
    """

    place: str
    record: int
    conversation: str
    key: str
    parent: str = ""
    holder: str = ""
    id: str | None = None
    author: str | None = None
    text: str = ""
    topic: str = ""
    time: str | None = None
    likes: int | None = None
    metadata: str | None = None
    post: int = Post.NO.value
    post_of: str = ""
    shape: str = ""
    title: str = ""
