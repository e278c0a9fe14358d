"""Finds the comments in a JSON value, wherever they lie, and the replies that each of them holds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple

from ..dialogues.dialogue import InputError
from .cells import is_prose
from .columns import Columns, Layout, column_option, listed, plain, plain_names
from .sites import NO_SITE, TYPED_LISTS, Site

FIELD_DEPTH = 4  # of a field in its comment
SEARCH_DEPTH = 12  # of the first comment in what wraps it
REPLY_LIKE = re.compile(r"(?i)repl(y|ies)|comments|child|answers|responses|回复|评论")
LIST_KEY = "list_key"  # the column that a user can name to get the keys in {"Pixel 9": [...], "iPhone 15": [...]}

_REPLIES = frozenset({"replies", "children", "comments"})
_LISTS = _REPLIES.union(plain_names("data items hits messages posts tweets reviews results list comment_list videos"))
# Keys whose objects have texts that are no comments. They are entered only if the user's path leads there.
NO_COMMENTS = re.compile(
    r"(?i)error|warning|^(meta|notice|quads)$|parent|quot|histor|revision|related|suggested|translat|attachment|embed"
)
_STATUS = frozenset(plain_names("code errno status_code retcode success ok ttl"))
_PAYLOAD = frozenset({"data", "result", "results", "response"})
_PAGE = re.compile(r"(page|batch|part|chunk)\d+|第\d+页")


class Kind(Enum):
    COMMENT = auto()  # it has a text
    POST = auto()  # it has a title or a post's text, and no comment's
    DIALOGUE = auto()
    WRAPPER = auto()  # anything else, which may hold any of these
    NO_OBJECT = auto()


@dataclass(slots=True)
class Node:
    """A row, or an object of a JSON file.

    Attributes:
        fields: its values by path, such as `author.name`, without the lists of objects.
        lists: its lists of objects by path.
        path: where in its record the list lies that holds it, or its topmost ancestor.
        group: the key of that list, if it says something about what it holds, as a product's name does.
    """

    value: Any
    kind: Kind
    fields: dict[str, Any]
    lists: dict[str, list[Any]]
    layout: Layout
    path: str
    group: str = ""

    def get(self, role: str) -> Any:
        path = self.layout.paths.get(role)
        return path and self.fields[path]


class _Branch(NamedTuple):
    """A key of a wrapper, its objects, and the first comment found in or below them."""

    key: str
    path: str
    objects: list[Any]
    first: Node


def is_dialogue(value: dict[str, Any]) -> bool:
    return isinstance(value.get("turns"), list) or isinstance(value.get("sentences"), list)


def flatten(value: dict[str, Any]) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """An object's `fields` and `lists`, as in `Node`."""
    fields, lists = {}, {}
    pending = [("", value, 1)]
    for prefix, holder, depth in pending:
        for key, item in holder.items():
            if not isinstance(item, dict | list):
                fields[prefix + key] = item
            elif key == "text" and _is_in_pieces(item):
                fields[prefix + key] = "".join(each if isinstance(each, str) else each["text"] for each in item)
            elif key in TYPED_LISTS:
                pending += [(f"{key}.{each.get('type')}.", each, FIELD_DEPTH) for each in _typed(item, depth)]
            elif isinstance(item, dict) and plain(key) not in _REPLIES:
                if depth < FIELD_DEPTH:
                    pending.append((f"{prefix}{key}.", item, depth + 1))
            elif (objects := _objects(key, item)) or not item:
                lists[prefix + key] = objects
            else:
                fields[prefix + key] = item
    return fields, lists


def join(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


class Finder:
    """Tells what each object of a table is, and which others it holds."""

    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        self._for_replies = replace(columns, lenient=tuple(columns.chosen))  # which may have names of their own

    def node(self, value: Any, path: str = "", site: Site = NO_SITE, is_reply: bool = False) -> Node:
        if not isinstance(value, dict) or is_dialogue(value):
            kind = Kind.DIALOGUE if isinstance(value, dict) else Kind.NO_OBJECT
            return Node(value, kind, {}, {}, self.columns.layout(()), path)
        fields, lists = flatten(value)
        layout = self.columns.layout(tuple(fields), site)
        if is_reply and "text" not in layout.paths:
            layout = self._for_replies.layout(layout.names, site)
        node = Node(value, Kind.WRAPPER, fields, lists, layout, path)
        if "text" in layout.paths and not _is_envelope(node):
            node.kind = Kind.COMMENT
        elif layout.paths.keys() & {"title", "heading", "post_text"}:
            node.kind = Kind.POST
        elif value.get("deleted") is True:
            node.kind = Kind.COMMENT
        return node

    def members(self, node: Node) -> list[Node]:
        """The replies of a comment, or what a post or a wrapper holds.

        Raises:
            InputError: if it holds several lists that could be the comments.
        """
        site = node.layout.site
        if node.kind is Kind.COMMENT:
            return [self._member(item, node.path, site, node.group, is_reply=True) for item in self._replies(node)]
        branches = self._chosen(list(self._branches(node, SEARCH_DEPTH)))
        are_groups = _are_groups(node, branches)
        members = []
        for branch in branches:
            group = branch.key if are_groups else node.group
            members += [self._member(item, branch.path, site, group) for item in branch.objects]
        return members

    def walk(self, value: Any) -> Iterator[Node]:
        """Every comment and post of a record."""
        pending = [self.node(value)]
        while pending:
            node = pending.pop()
            if node.kind is not Kind.WRAPPER and node.kind is not Kind.NO_OBJECT:
                yield node
            pending += reversed(self.members(node))

    def _member(self, value: Any, path: str, site: Site, group: str, is_reply: bool = False) -> Node:
        """The node of an object, which has its group as a field if the user asked for that."""
        if group and isinstance(value, dict) and LIST_KEY in (*self.columns.chosen.values(), *self.columns.keep):
            value = {LIST_KEY: group} | value
        node = self.node(value, path, site, is_reply)
        node.group = group
        return node

    def _replies(self, node: Node) -> Iterator[Any]:
        for path, objects in node.lists.items():
            if not objects or NO_COMMENTS.search(path):
                continue
            first = self._first(objects, node.path, node.layout.site, SEARCH_DEPTH, is_reply=True)
            if first is None:
                # Slack lists only who replied and when. Replies with words, under unknown names, must be reported.
                are_replies = plain(path) in _REPLIES and any(map(_has_prose, objects))
            elif REPLY_LIKE.search(path):
                are_replies = first.kind is Kind.COMMENT
            else:
                are_replies = "author" in first.layout.paths and _form(first) == _form(node)
            if are_replies:
                yield from objects

    def _branches(self, node: Node, depth: int) -> Iterator[_Branch]:
        if node.kind not in (Kind.WRAPPER, Kind.POST) or not depth:
            return
        # In {"post": {"title": ...}, "comments": [...]}, the post has been read as this node's own fields.
        own = {node.layout.paths.get(role, "").partition(".")[0] for role in ("title", "heading", "post_text")}
        entries = list(node.value.items())
        for key, item in entries:
            path = join(node.path, key)
            is_chosen = f"{self.columns.home}.".startswith(f"{path}.")
            if not isinstance(item, dict | list) or (NO_COMMENTS.search(key) and not is_chosen):
                continue
            if key in own and isinstance(item, dict):
                entries += [(f"{key}.{inner}", each) for inner, each in item.items()]
                continue
            objects = _objects(key, item)
            if first := self._first(objects, path, node.layout.site, depth - 1):
                yield _Branch(key, path, objects, first)

    def _first(self, objects: list[Any], path: str, site: Site, depth: int, is_reply: bool = False) -> Node | None:
        """The first comment, post or dialogue among some objects, or below them."""
        for item in objects:
            node = self.node(item, path, site, is_reply)
            is_home = is_reply or not self.columns.home or f"{path}.".startswith(f"{self.columns.home}.")
            if node.kind in (Kind.COMMENT, Kind.DIALOGUE) and is_home:
                return node
            below = [branch.first for branch in self._branches(node, depth)]
            if below:
                return max(below, key=_has_list_name)
            # Links, images and polls have titles too.
            if node.kind is Kind.POST and (_has_list_name(node) or "post_text" in node.layout.paths):
                return node
        return None

    def _chosen(self, branches: list[_Branch]) -> list[_Branch]:
        """The branches that are named as comments are, or else look most like them, and any others of their form."""
        if len(branches) < 2:
            return branches
        named = [branch for branch in branches if _has_list_name(branch.first)]
        signed = [branch for branch in branches if branch.first.layout.paths.keys() & {"author", "parent_id"}]
        likely = named or signed or branches
        texts = {branch.first.layout.paths.get("text") for branch in likely} - {None}
        if not named and len(texts) > 1:
            paths = [join(branch.first.path, branch.first.layout.paths.get("text", "")) for branch in likely]
            example = column_option("text", paths[0])
            raise InputError(f"the comments may be any of {listed(paths)}; choose one, as in {example}")
        forms = {_form(branch.first) for branch in likely}
        return [branch for branch in branches if _form(branch.first) in forms]


def is_empty_page(node: Node) -> bool:
    """Whether a wrapper without comments is one that could have held some, as the last page of an API is."""
    if _is_envelope(node):
        return True
    if node.layout.paths.keys() & {"id", "author"}:
        return False
    places = (_LISTS - {"replies"}) | {"meta"}
    return any(plain(key) in places and (isinstance(item, dict) or not item) for key, item in node.value.items())


def _are_groups(node: Node, branches: list[_Branch]) -> bool:
    """Whether an object's keys tell its lists of comments apart, and do not just wrap them as `data` or `page1` do."""
    for branch in branches:
        name = plain(branch.key)
        is_wrapper = name in _LISTS or name in _PAYLOAD or _PAGE.fullmatch(name) or REPLY_LIKE.search(name)
        is_one_comment = branch.first.value is node.value.get(branch.key)
        if is_wrapper or is_one_comment or branch.first.kind is Kind.DIALOGUE:
            return False
    return len(branches) > 1 or any(" " in branch.key for branch in branches)


def _is_envelope(node: Node) -> bool:
    """Whether an object's `message` is an API's word on how the request went."""
    paths = node.layout.paths
    if paths.get("text", "").lower() != "message" or "author" in paths or "parent_id" in paths:
        return False
    keys = {plain(key) for key in node.value} - {"message"}
    says_ok = node.get("text") in ("ok", "OK", "success", "Success", "0", "")
    if any(node.lists.values()) and (keys & _STATUS or (says_ok and "id" not in paths)):
        return True
    only_status = keys <= _STATUS and isinstance(node.value.get("code"), int)
    return "id" not in paths and bool(keys & _PAYLOAD or only_status)


def _has_prose(value: Any) -> bool:
    cells = flatten(value)[0].values() if isinstance(value, dict) else ()
    return any(isinstance(cell, str) and is_prose(cell) for cell in cells)


def _has_list_name(node: Node) -> bool:
    return plain(node.path.rpartition(".")[2]) in _LISTS


def _form(node: Node) -> tuple[Any, ...]:
    return node.kind, node.layout.paths.get("text"), node.layout.paths.get("id")


def _is_in_pieces(item: Any) -> bool:
    """Whether a text is a list of its plain and its marked parts: `["So ", {"type": "bold", "text": "loud"}]`."""
    if not isinstance(item, list):
        return False
    marked = [each for each in item if not isinstance(each, str)]
    return bool(marked) and all(isinstance(each, dict) and isinstance(each.get("text"), str) for each in marked)


def _typed(item: Any, depth: int) -> list[dict[str, Any]]:
    if depth > 1 or not isinstance(item, list):
        return []
    return [each for each in item if isinstance(each, dict) and isinstance(each.get("type"), str)]


def _objects(key: str, item: dict[str, Any] | list[Any]) -> list[Any]:
    """The objects under a key. A list of ids or tags has none, and a list of pages has those of its pages."""
    if isinstance(item, dict):
        return [item]
    if plain(key) in _REPLIES | {"reviews"} and any(isinstance(each, str) and is_prose(each) for each in item):
        return [{"text": each} if isinstance(each, str) else each for each in item]
    objects = []
    for each in item:
        objects += each if isinstance(each, list) else [each]
    if any(isinstance(each, dict) for each in objects):
        return [each for each in objects if each is not None and not isinstance(each, str | int)]
    return []
