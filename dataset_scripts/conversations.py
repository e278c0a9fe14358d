"""Sorts comments, given in any order, into conversations. They wait on disk, so only one conversation is in memory."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ..dialogues.dialogue import InputError
from .records import UNNAMED, Comment, Post

# `source` is the number of a row's table. Ids are unique in a conversation or, without one, in a table: its `scope`.
_TABLES = f"""
PRAGMA journal_mode = OFF;
CREATE TABLE comments (
    n INTEGER PRIMARY KEY, source, scope, {", ".join(Comment._fields)}, UNIQUE (key, conversation, scope));
CREATE TABLE links (n INTEGER PRIMARY KEY, above INTEGER);
CREATE TABLE roots (n INTEGER PRIMARY KEY, root INTEGER);
CREATE TABLE names (name PRIMARY KEY, uses) WITHOUT ROWID;
CREATE TABLE contents (digest PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE authors (name PRIMARY KEY) WITHOUT ROWID;
"""
_INSERT = f"INSERT OR IGNORE INTO comments VALUES (NULL, ?, ?{', ?' * len(Comment._fields)})"
_BY_START = "CREATE INDEX IF NOT EXISTS by_start ON comments (key, substr(text, 1, 20)) WHERE conversation = ''"
_ELSEWHERE = """
SELECT 1 FROM comments INDEXED BY by_start WHERE key = :key AND substr(text, 1, 20) = substr(:text, 1, 20)
    AND conversation = '' AND text = :text AND author IS :author AND parent = :parent AND title = :title
"""
# A table holds posts if it has one row for each name, and comments of another shape belong to one of those names.
_POST_SHAPES = f"""
SELECT shape FROM comments WHERE post = {Post.MAYBE} GROUP BY shape
HAVING count(DISTINCT post_of) = count(DISTINCT post_of || ' ' || text) ORDER BY min(n)
"""
_HAS_COMMENTS = f"""
SELECT 1 FROM comments WHERE post <= {Post.MAYBE} AND shape != :shape
    AND conversation IN (SELECT post_of FROM comments WHERE post = {Post.MAYBE} AND shape = :shape)
"""
# A post often names no conversation, a reply may leave it out, and a parent may be in another file.
_LINK = f"""
INSERT INTO links SELECT n, CASE WHEN parent != '' THEN coalesce(
    (SELECT n FROM comments WHERE key = c.parent AND conversation = c.conversation AND scope = c.scope),
    (SELECT n FROM comments WHERE key = c.parent AND conversation = ''
        AND (source = c.source OR c.parent NOT IN ('0', '-1'))
        AND (post <= {Post.MAYBE} OR c.conversation IN ('', post_of))),
    (SELECT CASE count(*) WHEN 1 THEN min(n) END FROM (SELECT n FROM comments WHERE key = c.parent LIMIT 2)
     WHERE c.conversation = '' AND (c.parent NOT IN ('0', '-1') OR c.source = 0)),
    (SELECT n FROM comments WHERE key = c.holder AND conversation = c.conversation AND scope = c.scope)) END
FROM comments c
"""
_DESCEND = """
INSERT INTO roots WITH RECURSIVE tree (n, root) AS (
    SELECT n, n FROM links WHERE above IS ? UNION ALL SELECT links.n, root FROM tree JOIN links ON above = tree.n)
SELECT * FROM tree
"""
_NEXT_ROOTLESS = "SELECT n FROM links WHERE n > ? AND n NOT IN (SELECT n FROM roots) ORDER BY n LIMIT 1"
# A tree is a dialogue of its own if it has no conversation, or one with too many comments.
_GROUP = f"""
WITH trees AS (
    SELECT root, max(CASE WHEN post > {Post.MAYBE} THEN post_of ELSE conversation END) AS name, min(n) AS first,
        count(*) AS size
    FROM roots JOIN comments USING (n) GROUP BY root),
sized AS (
    SELECT *, name != '' AND sum(size) OVER same <= ? AS whole, min(first) OVER same AS earliest
    FROM trees WINDOW same AS (PARTITION BY name))
SELECT CASE WHEN whole THEN earliest ELSE first END AS position, whole, name, n,
    CASE WHEN n != root THEN above END AS above,
    source, place, record, parent, id, author, text, topic, time, likes, metadata, post, title
FROM sized JOIN roots USING (root) JOIN links USING (n) JOIN comments USING (n) ORDER BY position, n
"""
_POST = f"SELECT * FROM comments WHERE post > {Post.MAYBE} AND post_of = ? ORDER BY post DESC, n"


class Conversation(NamedTuple):
    """The rows of a dialogue, in the files' order. A tree of a conversation that was too large has its `post` apart."""

    name: str
    rows: list[sqlite3.Row]
    post: sqlite3.Row | None


class Cycle(NamedTuple):
    """The comment that was left out to break a cycle."""

    row: sqlite3.Row
    cause: str


class ConversationStore:
    """The comments and dialogue names of one pass, in a temporary database that SQLite itself deletes."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.row_factory = sqlite3.Row
        self._db.executescript(_TABLES)

    def close(self) -> None:
        self._db.close()

    def add(self, comment: Comment, source: int, files: Sequence[object]) -> bool:
        """Store a comment. False if it repeats an earlier one.

        Args:
            source: the number of its table.
            files: the file of each table, for the error.

        Raises:
            InputError: if a different comment has its id.
        """
        scope = 0 if comment.conversation else source
        if scope:
            self._db.execute(_BY_START)
            if self._db.execute(_ELSEWHERE, comment._asdict()).fetchone():
                return False
        if self._db.execute(_INSERT, (source, scope, *comment)).rowcount:
            return True
        if comment.post == Post.TITLE:
            return False
        query = "SELECT * FROM comments WHERE key = ? AND conversation = ? AND scope = ?"
        first = self._one(query, comment.key, comment.conversation, scope)
        for field in ("text", "author", "parent"):
            if first[field] != getattr(comment, field):
                file = "" if files[first["source"]] == files[source] else f"{files[first['source']]}, "
                raise InputError(
                    f"comment {comment.id!r} has the id of the one at {file}{first['place']}, but another {field}; "
                    "if these ids are the posts', name their column in --column conversation_id=NAME, "
                    "or else do without ids: --column id="
                )
        return False

    def conversations(self, most_turns: int) -> Iterator[Conversation | Cycle]:
        """After the last `add`: the conversations in order of first appearance."""
        self._db.execute("CREATE INDEX by_conversation ON comments (conversation) WHERE conversation != ''")
        self._find_posts()
        self._db.execute(_LINK)
        self._db.execute("CREATE INDEX by_above ON links (above)")
        self._db.execute(_DESCEND, (None,))
        yield from self._break_cycles()
        self._db.execute("CREATE INDEX by_root ON roots (root)")
        for _, group in groupby(self._db.execute(_GROUP, (most_turns,)), key=lambda row: row["position"]):
            rows = list(group)
            name, whole = rows[0]["name"], rows[0]["whole"]
            post = self._one(_POST, name) if name and not whole else None
            if not whole or name.startswith(UNNAMED):
                name = self._tree_name(next(row for row in rows if row["above"] is None))
            yield Conversation(name, rows, post)

    def tables_of_posts(self) -> list[int]:
        """After `conversations`: the tables whose rows the comments of another showed to be posts."""
        query = f"SELECT DISTINCT source FROM comments WHERE post > {Post.MAYBE} AND shape != ''"
        return [row["source"] for row in self._db.execute(query)]

    def is_new(self, digest: str) -> bool:
        return bool(self._db.execute("INSERT OR IGNORE INTO contents VALUES (?)", (digest,)).rowcount)

    def new_authors(self, names: Iterable[str]) -> int:
        """How many of these have not been seen before."""
        return self._db.executemany("INSERT OR IGNORE INTO authors VALUES (?)", zip(names)).rowcount

    def unique_name(self, name: str) -> str:
        """`name` the first time, then `name#2`, `name#3` and so on."""
        unique = name
        while not self._db.execute("INSERT OR IGNORE INTO names VALUES (?, 1)", (unique,)).rowcount:
            self._db.execute("UPDATE names SET uses = uses + 1 WHERE name = ?", (name,))
            unique = f"{name}#{self._one('SELECT uses FROM names WHERE name = ?', name)['uses']}"
        return unique

    def _one(self, query: str, *values: int | str) -> sqlite3.Row:
        return self._db.execute(query, values).fetchone()

    def _find_posts(self) -> None:
        if self._one("SELECT count(DISTINCT shape) FROM comments")[0] > 1:
            for shape in map(dict, self._db.execute(_POST_SHAPES).fetchall()):
                if self._db.execute(_HAS_COMMENTS, shape).fetchone():
                    self._db.execute(f"UPDATE comments SET post = {Post.YES} WHERE shape = :shape", shape)
        self._db.execute(f"CREATE INDEX by_post ON comments (post_of) WHERE post > {Post.MAYBE}")

    def _tree_name(self, root: sqlite3.Row) -> str:
        """The root's id or number, unless a conversation has that name and so the better right to it."""
        name = root["id"] or str(root["record"])
        taken = self._one("SELECT 1 FROM comments WHERE conversation = ? AND conversation != ''", name)
        return f"{name}#2" if taken else name

    def _break_cycles(self) -> Iterator[Cycle]:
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
            yield Cycle(row, f"{where}the replies above comment {row['id']!r} form a cycle")
