"""From a record to its comments and posts."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ..dialogues.dialogue import InputError
from ..dialogues.dialogue_json import MAX_TURN_CHARACTERS
from .cells import NO_PARENT, NO_VALUE, as_count, as_id, as_sample, as_text, digest, is_rounded
from .columns import plain
from .markup import by_its_looks, from_html
from .nesting import LIST_KEY, REPLY_LIKE, Finder, Kind, Node, is_empty_page
from .read_summary import TableSummary
from .records import UNNAMED, BadRecord, Comment, Post, Record
from .sites import DELETED, ID_PREFIXES, PEOPLE
from .times import TimeColumn

_GROUPS_LEFT_OUT = (
    f"add --column topic={LIST_KEY} if they are products, --column conversation_id={LIST_KEY} if they are threads, "
    f"or --keep {LIST_KEY}: the keys that group these comments are left out"
)


class _Above(NamedTuple):
    """What the objects around a comment say about it."""

    conversation: str = ""
    key: str = ""
    is_post: bool = False
    people: Mapping[str, str] = {}
    topic: str = ""
    kept: Mapping[str, str] = {}


class CommentParser:
    """Reads the comments in the records of one table."""

    def __init__(self, finder: Finder, times: TimeColumn, summary: TableSummary) -> None:
        self._finder, self._times, self._summary = finder, times, summary
        self._made_up = 0
        self._shapes: dict[str, str] = {}
        self._latest_title: tuple[str, str, str] | None = None

    def parse(self, record: Record, number: int) -> Iterator[Comment | Record | BadRecord]:
        """The comments and posts of a record, each before its replies. A dialogue in it is given as a `Record`."""
        pending = [(self._finder.node(record.value), _Above())]
        while pending:
            node, above = pending.pop()
            members: list[Node] = []
            try:
                members = self._finder.members(node)
                if node.kind is Kind.DIALOGUE:
                    yield Record(record.place, node.value)
                elif node.kind is Kind.NO_OBJECT:
                    raise InputError(f"a nested comment must be an object, not {type(node.value).__name__}")
                elif node.kind is Kind.WRAPPER or (node.kind is Kind.POST and _is_export(node, members)):
                    above = self._wrapper(node, members, above)
                elif not _is_event(node):
                    comment = self._comment(Comment(record.place, number, "", ""), node, members, above)
                    comment, title = self._under_title(comment, node)
                    yield from (title, comment) if title else (comment,)
                    above = _below(comment, above)
            except InputError as error:
                above = above._replace(key="")
                yield BadRecord(record.place, str(error))
            for member in reversed(members):
                pending.append((member, above))

    def _wrapper(self, node: Node, members: list[Node], above: _Above) -> _Above:
        lacks_text = "author" in node.layout.paths and bool(node.lists.keys() & {"replies", "children"})
        if lacks_text or not (members or is_empty_page(node)):
            if "turns" in node.value or "sentences" in node.value:
                raise InputError('a dialogue must have a list as its "turns" or "sentences"')
            raise InputError(f'it has no "turns", and {self._finder.columns.no_text([*node.fields, *node.lists])}')
        path, id_key, name_key = PEOPLE
        people = {}
        for person in node.lists.get(path, ()):
            with suppress(InputError, KeyError, TypeError):
                people[as_id(person[id_key])] = as_text(person[name_key])
        conversation = self._id(node, "conversation_id")
        if not conversation and node.lists.keys() & {"comments", "messages", "utterances"}:
            conversation = self._id(node, "id")
        if conversation and not above.is_post:
            paths = node.layout.paths
            self._summary.take("conversation_id", paths.get("conversation_id") or paths["id"])
            above = above._replace(conversation=conversation)
        topic, kept = as_sample(node.get("topic")), _kept(node)
        if topic:
            self._summary.take("topic", node.layout.paths["topic"])
        for name in kept:
            self._summary.take("keep", node.layout.kept[name])
        return above._replace(people=people or above.people, topic=topic or above.topic, kept={**above.kept, **kept})

    def _comment(self, comment: Comment, node: Node, members: list[Node], above: _Above) -> Comment:
        self._summary.count(node.layout)
        if node.group and LIST_KEY not in node.fields:
            self._summary.doubt(_GROUPS_LEFT_OUT, node.group)
        site = node.layout.site
        own, parent = self._id(node, "id"), self._id(node, "parent_id")
        if site.parent_in_id and "parent_id" not in node.layout.paths:
            parent = own.rpartition(site.parent_in_id)[0]
        conversation, key, parent = map(_unprefixed, (self._id(node, "conversation_id"), own, parent))
        if parent == key:  # as Weibo and Slack write a top-level comment
            parent = ""
        if parent.lower() in NO_PARENT and above.key:
            parent = above.key
        author = as_text(node.get("author"), "author").strip()
        kept = {**above.kept, **_kept(node)}
        comment = Comment(
            comment.place,
            comment.record,
            above.conversation if above.is_post else conversation or above.conversation,
            key,
            parent,
            above.key,
            own or None,
            None if not author or author in DELETED else above.people.get(author, author),
            self._text(node, "text"),
            as_text(node.get("topic"), "topic").strip() or above.topic,
            self._note(node, "time"),
            self._note(node, "likes"),
            json.dumps(kept) if kept else None,
        )
        if parent.lower() in NO_PARENT:
            comment = self._as_post(comment, node, members, above)
        if not comment.key:
            comment = comment._replace(key=self._made_up_key(comment, node))
        return comment

    def _as_post(self, comment: Comment, node: Node, members: list[Node], above: _Above) -> Comment:
        """A comment without a parent, marked if it is or may be a post."""
        site, paths = node.layout.site, node.layout.paths
        if comment.id and comment.id == site.opening and comment.conversation:
            return comment._replace(post=Post.YES.value, post_of=comment.conversation)
        name = comment.conversation or comment.key
        # A comment needs two ids, its own and its conversation's, and a post needs one.
        has_one_id = not (comment.conversation and comment.key) or comment.conversation == comment.key
        if above.is_post or not (has_one_id or node.kind is Kind.POST):
            return comment
        title = self._text(node, "heading") or self._text(node, "title")
        body = self._text(node, "post_text")
        is_titled = bool(self._text(node, "heading")) and (site.titles_mark_posts or bool(members))
        # In a table of posts and comments together, a post's row has no comment.
        mixes_rows = "post_text" in paths if comment.conversation else "title" not in paths
        is_bare = mixes_rows and not comment.text and bool(title or body)
        if node.kind is Kind.POST or is_titled or is_bare or _holds_its_comments(comment, node, members):
            name = name or _shared_conversation(members) or UNNAMED + digest((comment.place, title, body, comment.text))
            if self._text(node, "heading"):
                self._summary.take("title", paths["heading"])
            text = comment.text or body
            post = Post.YES if text or comment.author else Post.TITLE
            return comment._replace(
                conversation="" if has_one_id else name,
                key=comment.key or name,
                id=comment.id or (None if name.startswith(UNNAMED) else name),
                text=text,
                title=title,
                time=comment.time or self._note(node, "post_time"),
                likes=self._note(node, "post_likes") if comment.likes is None else comment.likes,
                post=post.value,
                post_of=name,
            )
        if name and not paths.keys() & {"parent_id", "title"} and not _is_named_comment(paths.get("text", "comment")):
            shape = self._shapes.get(node.path) or self._shapes.setdefault(node.path, digest(node.layout.names)[:8])
            return comment._replace(title=title, post=Post.MAYBE.value, post_of=name, shape=shape)
        return comment

    def _under_title(self, comment: Comment, node: Node) -> tuple[Comment, Comment | None]:
        """A comment in the conversation of the post whose title its row repeats, and that post if it is news."""
        if comment.post > Post.MAYBE or not ("title" in node.layout.paths or "post_text" in node.layout.paths):
            return comment, None
        title, body = self._text(node, "title"), self._text(node, "post_text")
        if not (title or body):
            return comment, None
        name = comment.conversation or UNNAMED + digest((title, body))
        comment = comment._replace(conversation=name, post=Post.NO.value)
        if self._latest_title == (name, title, body):
            return comment, None
        self._latest_title = name, title, body
        post = Comment(comment.place, comment.record, name, f"{UNNAMED}title", text=body, title=title)
        time, likes = self._note(node, "post_time"), self._note(node, "post_likes")
        return comment, post._replace(time=time, likes=likes, post=Post.TITLE.value, post_of=name)

    def _made_up_key(self, comment: Comment, node: Node) -> str:
        """Two people can write the same words, so without an id only a row with an author can be a repeat."""
        if comment.author:
            cells = [cell for cell in node.fields.values() if not isinstance(cell, list)]
            return UNNAMED + digest((comment.parent, cells))
        self._made_up += 1
        return f"{UNNAMED}{self._summary.number} {self._made_up}"

    def _id(self, node: Node, role: str) -> str:
        name = as_id(node.get(role), role)
        if not is_rounded(name):
            return name
        if role == "parent_id":
            raise InputError(
                f"its parent_id {name} was rounded, as spreadsheets round long numbers, and may stand for several; "
                "use the original export, or do without reply links: --column parent_id="
            )
        self._summary.doubt("ids that a spreadsheet rounded are not used", name)
        return ""

    def _text(self, node: Node, role: str) -> str:
        text = as_text(node.get(role), role)
        if not text:
            return ""
        if len(text) > MAX_TURN_CHARACTERS:
            raise InputError(f"its {role} has {len(text):,} characters; the limit is {MAX_TURN_CHARACTERS:,}")
        if text.strip() in DELETED or any(_is_set(node.fields[flag]) for flag in node.layout.deleted):
            return ""
        plain_text = node.layout.site.plain_text or by_its_looks
        if plain_text is from_html and role in ("title", "heading"):  # such sites send their titles as text
            return text
        cleaned = plain_text(text)
        self._summary.had_markup |= cleaned != text
        self._summary.had_text |= role in ("text", "post_text")
        return cleaned

    def _note(self, node: Node, role: str) -> Any:
        """A row's time or likes. One that cannot be read is left out and counted, and the comment is kept."""
        value = node.get(role)
        if value is None:
            return None
        text = "a list" if isinstance(value, list | bytes) else as_text(value).strip()
        if text.lower() in NO_VALUE:
            return None
        is_time = role in ("time", "post_time")
        found = self._times.read(text) if is_time else as_count(text)
        if found is None:
            kind = "whole dates" if is_time else "counts"
            self._summary.doubt(f"values of {node.layout.paths[role]!r} that are not {kind} are left out", text)
        return found


def _below(comment: Comment, above: _Above) -> _Above:
    if comment.post > Post.MAYBE:
        return above._replace(conversation=comment.post_of, key="", is_post=True)
    return above._replace(conversation=comment.conversation, key=comment.key)


def _unprefixed(name: str) -> str:
    return name[3:] if name.startswith(ID_PREFIXES) else name


def _is_set(flag: Any) -> bool:
    return not isinstance(flag, list | bytes) and as_text(flag).strip().lower() not in NO_PARENT | {"false", "no"}


def _is_event(node: Node) -> bool:
    path = node.layout.event
    return bool(path) and as_text(node.fields[path], path) in node.layout.site.events[1].split()


def _is_named_comment(path: str) -> bool:
    return bool(REPLY_LIKE.search(path)) or plain(path).startswith(("comment", "review"))


def _holds_its_comments(comment: Comment, node: Node, members: list[Node]) -> bool:
    """Whether an object with `comments` is their post, which shows in their having other fields than it has."""
    if "comments" not in node.lists or not members or comment.conversation or "parent_id" in node.layout.paths:
        return False
    return members[0].layout.names != node.layout.names


def _conversations(members: list[Node]) -> set[str]:
    return {_unprefixed(as_id(member.get("conversation_id"), "conversation_id")) for member in members} - {""}


def _shared_conversation(members: list[Node]) -> str:
    names = _conversations(members)
    return names.pop() if len(names) == 1 else ""


def _is_export(node: Node, members: list[Node]) -> bool:
    """Whether a title is that of a whole export, which holds many conversations, and so no post's."""
    return len(_conversations(members)) > 1 or any(member.kind in (Kind.POST, Kind.DIALOGUE) for member in members)


def _kept(node: Node) -> dict[str, str]:
    kept = {}
    for name, path in node.layout.kept.items():
        value = node.fields[path]
        parts = value if isinstance(value, list) else [value]
        if text := ", ".join(as_text(part, name).strip() for part in parts):
            kept[name] = text
    return kept
