"""What a pass over the input understood, in numbers and in words."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from .columns import NAMES, Layout, listed

_MOST_NAMES = 500
_MOST_LINES = 10


@dataclass
class TableSummary:
    """How one file, or one sheet of a workbook, was read.

    Attributes:
        number: its place among the tables of the pass, from 0.
        rows: the comments and posts found in it.
        columns: the names taken for each role. JSON can have several.
        names: all the names met.
        heading: the name of a title that is read only if its rows turn out to be posts.
        notes: what was passed over or left in doubt.
    """

    number: int
    path: Path
    sheet: str | None = None
    encoding: str | None = None
    notes: list[str] = field(default_factory=list)
    rows: int = 0
    dialogues: int = 0
    columns: dict[str, list[str]] = field(default_factory=dict)
    names: dict[str, None] = field(default_factory=dict)
    sites: dict[str, None] = field(default_factory=dict)
    heading: str = ""
    had_text: bool = False
    had_markup: bool = False
    _doubts: Counter[str] = field(default_factory=Counter, repr=False)
    _examples: dict[str, str] = field(default_factory=dict, repr=False)
    _latest: Layout | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        return f"{self.path}, sheet {self.sheet!r}" if self.sheet else str(self.path)

    @property
    def unused(self) -> list[str]:
        used = {name for names in self.columns.values() for name in names}
        return [name for name in self.names if name and name not in used]

    def count(self, layout: Layout) -> None:
        """Record a comment or a post of this layout."""
        self.rows += 1
        if layout is self._latest:
            return
        self._latest = layout
        if len(self.names) < _MOST_NAMES:
            self.names |= dict.fromkeys(layout.names)
        if layout.site.name:
            self.sites[layout.site.name] = None
        for role, name in layout.paths.items():
            if role == "heading":
                self.heading = name
            else:
                self.take(role, name)
        for name in layout.kept:
            self.take("keep", layout.kept[name])

    def take(self, role: str, name: str) -> None:
        """Record that a name fills a role."""
        if name not in self.columns.setdefault(role, []):
            self.columns[role].append(name)

    def doubt(self, what: str, example: str, count: int = 1) -> None:
        """Count values that were left out. `what` says which and why."""
        self._doubts[what] += count
        self._examples.setdefault(what, example[:40])

    def reading(self) -> str:
        """The encoding, the site and the column of each role."""
        parts = [part for part in (self.encoding, *self.sites) if part]
        if self.dialogues:
            parts.append("dialogues")
        roles = [f"{role}={'|'.join(self.columns[role])}" for role in (*NAMES, "keep") if role in self.columns]
        if roles:
            parts.append(", ".join(roles))
        if self.had_markup:
            parts.append("markup turned into text")
        return "; ".join(parts)

    def all_notes(self) -> list[str]:
        doubts = [f"{what} ({count:,}, such as {self._examples[what]!r})" for what, count in self._doubts.items()]
        return [*dict.fromkeys(self.notes), *doubts]


@dataclass
class ReadSummary:
    """What a pass over the input has met so far. As a string it is one line; `lines` says more.

    Attributes:
        comments: turns given out, not counting topics.
        repeats: comments left out because they stood in the input before.
        orphans: comments whose parent is absent, each of which starts a thread.
        bad_records: records passed to `on_error`.
        replies: comments that answer a comment or a post.
        authors: different authors.
        tables: how each file or sheet was read.
    """

    comments: int = 0
    repeats: int = 0
    orphans: int = 0
    bad_records: int = 0
    conversations: int = 0
    replies: int = 0
    authors: int = 0
    tables: list[TableSummary] = field(default_factory=list)

    def __str__(self) -> str:
        return "; ".join([f"{_count(self.comments, 'comment')} read", *self._losses()])

    def lines(self, unused: bool = False) -> list[str]:
        """How each table was read, the notes on it, and the counts. Tables that were read alike share a line.

        Args:
            unused: whether to list the columns that were not read.
        """
        alike: dict[str, list[TableSummary]] = {}
        for table in self.tables:
            if table.rows or table.dialogues:
                alike.setdefault(table.reading(), []).append(table)
        lines = []
        for reading, tables in list(alike.items())[:_MOST_LINES]:
            others = f" and {len(tables) - 1:,} more" if len(tables) > 1 else ""
            lines.append(f"{tables[0].name}{others}: {reading}")
            names = dict.fromkeys(name for table in tables for name in table.unused)
            if unused and names:
                lines.append(f"  not used: {listed(names, most=60)}")
        if len(alike) > _MOST_LINES:
            lines.append(f"... and files read in {len(alike) - _MOST_LINES:,} other ways")
        notes = [f"note: {table.name}: {note}" for table in self.tables for note in table.all_notes()]
        lines += notes[:_MOST_LINES]
        if len(notes) > _MOST_LINES:
            lines.append(f"... and {_count(len(notes) - _MOST_LINES, 'more note')}")
        replies = _count(self.replies, "reply", "replies")
        counts = f"{_count(self.conversations, 'conversation')}, {replies}, {_count(self.authors, 'author')}"
        return [*lines, "; ".join([f"{_count(self.comments, 'comment')} read: {counts}", *self._losses()]) + "."]

    def _losses(self) -> list[str]:
        parts = []
        if self.repeats:
            parts.append(f"{_count(self.repeats, 'repeat')} left out")
        if self.orphans:
            parts.append(f"{_count(self.orphans, 'comment')} whose parent is absent started a thread")
        if self.bad_records:
            parts.append(f"{_count(self.bad_records, 'bad record')} skipped")
        return parts


def _count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
