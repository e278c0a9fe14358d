"""Sorts comments, given in any order, into conversations. They wait on disk, so only one conversation is in memory."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ..dialogues.dialogue import InputError, Turn
from .comments import NO_PARENT, Comment
from .records import BadRecord

_TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE comments (
    n INTEGER PRIMARY KEY, place, record, conversation, key, parent, id, author, text, topic,
    UNIQUE (key, conversation));
CREATE INDEX by_conversation ON comments (conversation);
CREATE TABLE links (n INTEGER PRIMARY KEY, above INTEGER);
CREATE INDEX by_above ON links (above);
CREATE TABLE roots (n INTEGER PRIMARY KEY, root INTEGER);
CREATE INDEX by_root ON roots (root);
CREATE TABLE names (name PRIMARY KEY, uses);
CREATE TABLE contents (digest PRIMARY KEY);
"""
# Ids need only be unique in their conversation. A post often names no conversation, and a reply may leave it out.
_LINK = """
INSERT INTO links SELECT n, coalesce(
    (SELECT n FROM comments WHERE key = c.parent AND conversation = c.conversation),
    (SELECT n FROM comments WHERE key = c.parent AND conversation = ''),
    (SELECT CASE count(*) WHEN 1 THEN min(n) END
     FROM (SELECT n FROM comments WHERE key = c.parent LIMIT 2) WHERE c.conversation = ''))
FROM comments c
"""
_DESCEND = """
INSERT INTO roots WITH RECURSIVE tree (n, root) AS (
    SELECT n, n FROM links WHERE above IS ? UNION ALL SELECT links.n, root FROM tree JOIN links ON above = tree.n)
SELECT * FROM tree
"""
_NEXT_ROOTLESS = "SELECT n FROM links WHERE n > ? AND n NOT IN (SELECT n FROM roots) ORDER BY n LIMIT 1"
# A tree is a dialogue of its own if it has no conversation, or one with too many comments.
_GROUP = """
WITH trees AS (
    SELECT root, max(conversation) AS conversation, min(n) AS first, count(*) AS size
    FROM roots JOIN comments USING (n) GROUP BY root),
sized AS (
    SELECT *, conversation != '' AND sum(size) OVER same <= ? AS whole, min(first) OVER same AS earliest
    FROM trees WINDOW same AS (PARTITION BY conversation))
SELECT CASE WHEN whole THEN earliest ELSE first END AS position, CASE WHEN whole THEN sized.conversation END AS name,
    n, CASE WHEN n != root THEN above END AS above, place, record, parent, id, author, text, topic
FROM sized JOIN roots USING (root) JOIN links USING (n) JOIN comments USING (n) ORDER BY position, n
"""


class Conversation(NamedTuple):
    place: str
    name: str
    turns: list[Turn]
    topics: int  # the leading turns, which are no comments
    orphans: int


class ConversationStore:
    """The comments and dialogue names of one pass over a file, in a temporary database that SQLite itself deletes."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.row_factory = sqlite3.Row
        self._db.executescript(_TABLES)

    def close(self) -> None:
        self._db.close()

    def add(self, comment: Comment) -> bool:
        """Store a comment. False if it repeats an earlier one.

        Raises:
            InputError: if a different comment has its id.
        """
        if self._db.execute(
            "INSERT OR IGNORE INTO comments VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", comment
        ).rowcount:
            return True
        first = self._one(
            "SELECT * FROM comments WHERE key = ? AND conversation = ?", comment.key, comment.conversation
        )
        for field in ("text", "author", "parent"):
            if first[field] != getattr(comment, field):
                raise InputError(
                    f"comment {comment.id!r} has the id of the one at {first['place']}, but another {field}"
                )
        return False

    def conversations(self, most_turns: int) -> Iterator[Conversation | BadRecord]:
        """After the last `add`: the conversations in order of first appearance, their turns in the file's order."""
        self._db.execute(_LINK)
        self._db.execute(_DESCEND, (None,))
        yield from self._break_cycles()
        for _, group in groupby(self._db.execute(_GROUP, (most_turns,)), key=lambda row: row["position"]):
            rows = list(group)
            roots = [row for row in rows if row["above"] is None]
            topics = list(dict.fromkeys(root["topic"] for root in roots if root["topic"]))
            index = {key: at for at, key in enumerate([*topics, *(row["n"] for row in rows)])}
            turns = [Turn(r["text"], r["author"], index.get(r["above"] or r["topic"]), r["id"]) for r in rows]
            yield Conversation(
                rows[0]["place"],
                rows[0]["name"] or self._tree_name(roots[0]),
                [*(Turn(topic, topic=True) for topic in topics), *turns],
                len(topics),
                sum(root["parent"].lower() not in NO_PARENT for root in roots),
            )

    def is_new(self, digest: str) -> bool:
        return bool(self._db.execute("INSERT OR IGNORE INTO contents VALUES (?)", (digest,)).rowcount)

    def unique_name(self, name: str) -> str:
        """`name` the first time, then `name#2`, `name#3` and so on."""
        unique = name
        while not self._db.execute("INSERT OR IGNORE INTO names VALUES (?, 1)", (unique,)).rowcount:
            self._db.execute("UPDATE names SET uses = uses + 1 WHERE name = ?", (name,))
            unique = f"{name}#{self._one('SELECT uses FROM names WHERE name = ?', name)['uses']}"
        return unique

    def _one(self, query: str, *values: int | str) -> sqlite3.Row:
        return self._db.execute(query, values).fetchone()

    def _tree_name(self, root: sqlite3.Row) -> str:
        """The root's id or number, unless a conversation has that name and so the better right to it."""
        name = root["id"] or str(root["record"])
        return f"{name}#2" if self._one("SELECT 1 FROM comments WHERE conversation = ?", name) else name

    def _break_cycles(self) -> Iterator[BadRecord]:
        """Leave out one comment of each cycle. Its replies start threads."""
        start = 0
        while rootless := self._one(_NEXT_ROOTLESS, start):
            start = n = rootless["n"]
            seen = set()
            while n not in seen:
                seen.add(n)
                n = self._one("SELECT above FROM links WHERE n = ?", n)["above"]
            self._db.execute("DELETE FROM links WHERE n = ?", (n,))
            self._db.execute(_DESCEND, (n,))
            row = self._one("SELECT * FROM comments WHERE n = ?", n)
            where = f"conversation {row['conversation']!r}: " if row["conversation"] else ""
            yield BadRecord(row["place"], f"{where}the replies above comment {row['id']!r} form a cycle")
