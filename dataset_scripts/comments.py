"""From a record to comments: the habits of Reddit, Hacker News, YouTube, ConvoKit, MediaCrawler and spreadsheets."""

import hashlib
import math
import re
from collections.abc import Iterator, Mapping
from html.parser import HTMLParser
from typing import Any, NamedTuple

from ..dialogues.dialogue import InputError
from .columns import Columns, plain
from .records import BadRecord, Record

# Ways to write "no parent". A comment that really has such an id, as 0 often is, still gets its replies.
NO_PARENT = frozenset({"", "0", "-1", "-", "null", "none", "nan", "na", "n/a", "#n/a", "<na>", "\\n", "root"})
_DELETED = ("[deleted]", "[removed]")
_NESTED = ("replies", "children", "comments")


class Comment(NamedTuple):
    """A comment not yet placed in its tree. Replies give its `key` as their `parent`; `id` is as the user wrote it."""

    place: str
    record: int
    conversation: str
    key: str
    parent: str
    id: str | None
    author: str | None
    text: str
    topic: str


class CommentParser:
    """Finds the comments in the records of one file."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._names: dict[str, None] = {}
        self._count = 0

    def parse(self, record: Record, number: int) -> Iterator[Comment | BadRecord]:
        """The comment that a record is, and those nested in it, each before its replies."""
        pending: list[tuple[Any, Comment | None, bool]] = [(record.value, None, False)]
        while pending:
            node, above, html = pending.pop()
            if not isinstance(node, Mapping):
                yield BadRecord(record.place, f"a nested comment must be an object, not {type(node).__name__}")
                continue
            if node.get("kind") == "more":  # Reddit's stub for comments that it did not send
                continue
            cells = {plain(name): value for name, value in node.items()}
            roles = self._columns.find(cells)
            html = html or _is_hacker_news(cells)
            nested = _nested(cells, _NESTED)
            try:
                if "text" in roles or ("title" in cells and (html or nested)) or cells.get("deleted") is True:
                    self._names |= dict.fromkeys(node)
                    above = self._comment(record.place, number, cells, roles, above, html)
                    yield above
                elif _is_wrapper(cells, roles):
                    nested = _nested(cells, (*_NESTED, "data"))
                else:
                    raise InputError(self._neither(node))
            except InputError as error:
                above = None
                yield BadRecord(record.place, str(error))
            pending += ((item, above, html) for item in reversed(nested))

    def _neither(self, node: Mapping[str, Any]) -> str:
        if "turns" in node or "sentences" in node:
            return 'a dialogue must stand at the top level of the file, with a list as its "turns" or "sentences"'
        return f'it has no "turns", and {self._columns.no_text(node)}'

    def check_columns(self) -> None:
        """Once the file is read: refuse it if no comment had a column that the user named."""
        if self._names:
            self._columns.require_chosen(self._names)

    def _comment(
        self, place: str, number: int, cells: dict[str, Any], roles: dict[str, str], above: Comment | None, html: bool
    ) -> Comment:
        values = {role: cells[name] for role, name in roles.items()}
        conversation, own, parent = (_id(values.get(role), role) for role in ("conversation_id", "id", "parent_id"))
        if roles.get("id") == "cid" and "parent_id" not in roles:  # a YouTube reply is PARENT.REPLY
            parent = own.rpartition(".")[0]
        conversation, key, parent = (re.sub(r"^t[13]_", "", name) for name in (conversation, own, parent))
        if parent == key:  # Weibo's top-level comments
            parent = ""
        if above:
            conversation = conversation or above.conversation
            parent = above.key if parent.lower() in NO_PARENT else parent
        author = _name(values.get("author"), "author")
        text = _body(cells, roles.get("text"), html, is_root=parent.lower() in NO_PARENT)
        self._count += 1
        if not key:  # the space keeps these apart from ids
            row = (parent, [cell for cell in cells.values() if not isinstance(cell, list | Mapping)])
            # Two people can write the same words, so without an id only a row with an author can be a repeat.
            key = f" {digest(row) if author else self._count}"
        return Comment(
            place,
            number,
            conversation,
            key,
            parent,
            own or None,
            author,
            text,
            _name(values.get("topic"), "topic") or "",
        )


def digest(value: Any) -> str:
    return hashlib.blake2b(repr(value).encode(), digest_size=16).hexdigest()


def whole_characters(text: str) -> str:
    """Replace the half of an emoji that JSON can hold and UTF-8 cannot. Offsets stay as they are."""
    return re.sub(r"[\ud800-\udfff]", "\ufffd", text)


def _is_hacker_news(cells: Mapping[str, Any]) -> bool:
    return "storyid" in cells or (cells.get("type") in ("story", "comment") and ("children" in cells or "by" in cells))


def _is_wrapper(cells: Mapping[str, Any], roles: Mapping[str, str]) -> bool:
    """Whether an object without text only holds comments, as Reddit's listings and YouTube's downloads do."""
    names = ("comments",) if roles.keys() - {"conversation_id"} else ("comments", "data", "children")
    return any(isinstance(cells.get(name), list | Mapping) for name in names)


def _nested(cells: Mapping[str, Any], names: tuple[str, ...]) -> list[Any]:
    found = []
    for name in names:
        if isinstance(value := cells.get(name), Mapping):
            found.append(value)
        elif isinstance(value, list):  # flat exports list only the ids of a comment's replies
            found += (item for item in value if name in ("comments", "data") or not isinstance(item, str | int))
    return found


def _string(value: Any, role: str) -> str:
    if isinstance(value, list | Mapping | bytes):
        raise InputError(f"its {role} must be a string, not {type(value).__name__}")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return whole_characters(str(value))


def _id(value: Any, role: str) -> str:
    name = _string(value, role).strip()
    whole = re.fullmatch(r"(-?\d{1,20})\.0", name)  # pandas writes a column of integers with gaps this way
    if re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+", name) or (whole and int(whole[1]) >= 2**53):
        raise InputError(
            f"its {role} {name} was rounded, as spreadsheets round long numbers, and may stand for several; "
            f"use the original export, or do without the column: --column {role}="
        )
    return whole[1] if whole else name


def _name(value: Any, role: str) -> str | None:
    if isinstance(value, Mapping):
        value = next((value[key] for key in ("name", "username", "screen_name", "id") if value.get(key)), None)
    name = _string(value, role).strip()
    return None if name in ("", *_DELETED) else name


def _body(cells: Mapping[str, Any], column: str | None, html: bool, is_root: bool) -> str:
    def read(name: str | None) -> str:
        text = _string(cells.get(name) if name else None, "text")
        return "" if text.strip() in _DELETED else text

    text = _without_markup(read(column)) if html else read(column)
    if column == "selftext" or (is_root and "selftext" in cells and not text):
        text = read("selftext")
    elif not (is_root and (html or any(isinstance(cells.get(name), list) for name in _NESTED))):
        return text  # not a post: a title beside a comment is its post's, repeated on every row
    return "\n\n".join(filter(None, (read("title"), text)))


class _Markup(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        if self.parts:
            self.parts.append({"p": "\n\n", "pre": "\n\n", "br": "\n"}.get(tag, ""))

    def handle_data(self, data: str) -> None:
        self.parts.append(data)


def _without_markup(html: str) -> str:
    parser = _Markup()
    parser.feed(html.replace("<![", "&lt;!["))  # which older Pythons raise an AssertionError for
    parser.close()
    return "".join(parser.parts)
