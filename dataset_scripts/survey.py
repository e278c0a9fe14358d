"""Lets the values in a table's first records decide what its names leave open."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice
from typing import Any

from ..dialogues.dialogue import InputError
from .cells import NO_PARENT, as_count, as_id, is_number, is_prose
from .columns import Columns, listed, plain
from .nesting import NO_COMMENTS, SEARCH_DEPTH, Finder, Kind, Node, flatten, join
from .records import NoComments
from .sites import NO_SITE
from .times import readings

SAMPLE = 1000  # records, and comments in them
_MOST_NAMES = 300  # whose values are looked at

_SUITS: dict[str, Callable[[str], object]] = {
    "text": lambda value: not is_number(value),
    "author": bool,
    "time": readings,
    "likes": lambda value: as_count(value) is not None,
}
_TEXT_LIKE = re.compile(r"(?i)text|comment|review|content|body|message|feedback|评论|评价|内容")
_NO_TEXT = re.compile(
    r"(?i)desc|context|bio|sign|profile|name|title|address|location|tag|error|简介|签名|名称|标题|地址"
)
_PARENT_LIKE = re.compile(r"(?i)parent|(repl|respon|answer)\w*?.?(to|id)|父|上级|回复.*id")
_COUNT_LIKE = re.compile(r"(?i)count|num|total|level|depth|rat(e|ing)|star|score|rank|user|author|数|分|级别|用户")


def survey(records: list[dict[str, Any]], columns: Columns, notes: list[str]) -> Columns:
    """The columns to read a table by.

    Args:
        records: its first records that are objects.
        columns: the user's choices.
        notes: gains any doubt that is no reason to stop.

    Raises:
        NoComments: if nothing in them can be told to be the text.
        InputError: if several lists could be the comments, or several columns the reply link.
    """
    lists = _all_lists(records)
    columns = _within_their_lists(columns, lists)
    columns = replace(columns, useless=_useless(_sample(records, columns)))
    nodes = _sample(records, columns)
    if not any(_has_words(node) for node in nodes):
        columns = _with_text(columns, lists, nodes)
        nodes = _sample(records, columns)
    comments = [node for node in nodes if node.kind is Kind.COMMENT]
    learned = _links(comments, columns, notes) | _shared_title(comments)
    return replace(columns, learned={**columns.learned, **learned})


def _sample(records: list[dict[str, Any]], columns: Columns) -> list[Node]:
    return list(islice(chain.from_iterable(map(Finder(columns).walk, records)), SAMPLE))


def _cell(value: Any) -> str:
    return "" if isinstance(value, list | dict | bytes) else as_id(value)


def _commonest(rows: Iterable[dict[str, Any]]) -> list[str]:
    return [name for name, _ in Counter(chain.from_iterable(rows)).most_common(_MOST_NAMES)]


def _all_lists(records: list[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    """The fields of the first objects in every list, by the list's path. The records themselves are under ""."""
    found: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    pending = [("", record, 0) for record in records]
    for path, value, depth in pending:
        if isinstance(value, dict) and len(found[path]) < SAMPLE and depth < SEARCH_DEPTH:
            fields, lists = flatten(value)
            found[path].append(fields)
            for key, objects in lists.items():
                pending += [(join(path, key), each, depth + 1) for each in objects[:SAMPLE]]
    return found


def _within_their_lists(columns: Columns, lists: dict[str, list[dict[str, Any]]]) -> Columns:
    """The user's names without the paths of the lists that they lie in: `data.rows.said` as `said`."""
    present = {plain(name) for rows in lists.values() for fields in rows for name in fields}
    chosen, home = dict(columns.chosen), None
    for role, name in columns.chosen.items():
        for path in sorted(filter(None, lists), key=len):
            if name.startswith(f"{path}.") and plain(name) not in present:
                chosen[role] = name.removeprefix(f"{path}.")
                home = path if role == "text" else home
    absent = [role for role, name in chosen.items() if plain(name) not in present]
    return replace(columns, chosen=chosen, home=home, lenient=absent)


def _useless(nodes: list[Node]) -> set[tuple[str, str]]:
    """Each role with the names whose values never suit it, such as an empty `text` or a `time` of "10:05"."""
    useless = set()
    for name in _commonest(node.fields for node in nodes):
        values = list(islice(filter(None, (_cell(node.fields.get(name)) for node in nodes)), 20))
        for role, suits in _SUITS.items():
            if not any(map(suits, values[:3] if role == "time" else values)):
                useless.add((role, name))
    return useless


def _has_words(node: Node) -> bool:
    text = _cell(node.get("text"))
    return node.kind is Kind.DIALOGUE or bool(_cell(node.get("post_text"))) or bool(text and not is_number(text))


def _with_text(columns: Columns, lists: dict[str, list[dict[str, Any]]], nodes: list[Node]) -> Columns:
    """Take the one column of prose for the text, if its name or its neighbours show that these are comments."""
    if any(node.layout.site is not NO_SITE for node in nodes) or ("text" in columns.chosen and nodes):
        return columns
    prose, safe = [], []
    for path, rows in lists.items():
        layout = columns.layout(tuple(dict.fromkeys(chain.from_iterable(rows))))
        has_neighbours = bool(layout.paths.keys() & {"id", "parent_id", "author", "time"})
        for name in _commonest(rows):
            if name in layout.paths.values() or not _holds_prose([_cell(row.get(name)) for row in rows]):
                continue
            prose.append(join(path, name))
            is_other = _NO_TEXT.search(name) or NO_COMMENTS.search(path)
            if not is_other and (_TEXT_LIKE.search(name) or (has_neighbours and "." not in name)):
                safe.append((path, name))
    if len(safe) == 1 and "text" not in columns.chosen:
        return replace(columns, learned={"text": safe[0][1]}, home=safe[0][0] or None)
    if nodes and not safe:  # titles alone, or comments that are all empty
        return columns
    if prose and "text" not in columns.chosen:
        first = join(*safe[0]) if safe else prose[0]
        raise NoComments(
            f"no 'text' column; the comments may be {listed(prose)}: choose, as in {_option('text', first)}"
        )
    names = (join(path, name) for path, rows in lists.items() for fields in rows for name in fields)
    raise NoComments(columns.no_text(dict.fromkeys(names)))


def _holds_prose(values: list[str]) -> bool:
    filled = list(filter(None, values))
    prose = [value for value in filled if is_prose(value)]
    return bool(prose) and 3 * len(prose) >= len(filled) and not readings(prose[0])


def _option(role: str, name: str) -> str:
    choice = f"{role}={name}"
    return f"--column {choice}" if re.fullmatch(r"[\w.=-]+", choice) else f'--column "{choice}"'


def _links(nodes: list[Node], columns: Columns, notes: list[str]) -> dict[str, str]:
    """The id and parent columns, where the values of one are those of the other."""
    if any(node.layout.site is not NO_SITE for node in nodes) or "" in map(columns.chosen.get, ("id", "parent_id")):
        return {}
    named = {role: path for node in nodes for role, path in node.layout.paths.items()}
    names = dict.fromkeys([*_commonest(node.fields for node in nodes), *named.values()])
    values = {name: [_cell(node.fields.get(name)) for node in nodes] for name in names}
    free = [name for name in names if name not in named.values()]
    own, parent = named.get("id"), named.get("parent_id")
    if own and parent and ("id" in columns.chosen or _share_found(values[parent], values[own]) > 0):
        return {}
    ids = [own] if own and not parent else [name for name in free if _could_be_ids(values[name])]
    parents = [parent] if parent else [name for name in free if not _COUNT_LIKE.search(name) or "parent" in name]
    found: dict[tuple[str, ...], tuple[str, str]] = {}  # columns that hold the same links count once
    for id_name, parent_name in _pairs(ids, parents, values):
        if parent or _PARENT_LIKE.search(parent_name) or _is_no_accident(values[parent_name], values[id_name]):
            found.setdefault(tuple(values[parent_name]), (id_name, parent_name))
        elif own and _points_back(values[parent_name], values[own]):
            notes.append(f"if {parent_name!r} holds each reply's parent, add {_option('parent_id', parent_name)}")
    if len(found) > 1:
        candidates = [parent_name for _, parent_name in found.values()]
        raise InputError(
            f"a reply's parent may be in any of {listed(candidates)}; choose one, as in "
            f"{_option('parent_id', candidates[0])}, or none: --column parent_id="
        )
    return dict(zip(("id", "parent_id"), next(iter(found.values()), ()), strict=False))


def _could_be_ids(values: list[str]) -> bool:
    return all(values) and 10 * len(set(values)) > 9 * len(values) and not any(" " in value for value in values)


def _pairs(ids: list[str], parents: list[str], values: dict[str, list[str]]) -> Iterator[tuple[str, str]]:
    for id_name in ids[:10]:
        for parent_name in parents:
            if parent_name != id_name and _share_found(values[parent_name], values[id_name]) >= 0.5:
                yield id_name, parent_name


def _replies(parents: list[str], ids: list[str]) -> list[str]:
    return [
        parent for parent, own in zip(parents, ids, strict=True) if parent != own and parent.lower() not in NO_PARENT
    ]


def _share_found(parents: list[str], ids: list[str]) -> float:
    """The share of the replies whose parent is among the ids."""
    replies, known = _replies(parents, ids), set(ids)
    return sum(parent in known for parent in replies) / max(1, len(replies))


def _is_no_accident(parents: list[str], ids: list[str]) -> bool:
    """Small numbers, such as stars, are among the ids 1, 2, 3 by accident. Links are blank at roots, and point back."""
    replies = _replies(parents, ids)
    if len(replies) == len(parents):
        return False
    are_small = all(is_number(parent) and len(parent) < 6 for parent in replies)
    return not are_small or ("" in parents and "0" not in parents and _points_back(parents, ids))


def _points_back(parents: list[str], ids: list[str]) -> bool:
    earlier: set[str] = set()
    for parent, own in zip(parents, ids, strict=True):
        if parent not in earlier and parent.lower() not in NO_PARENT:
            return False
        earlier.add(own)
    return True


def _shared_title(nodes: list[Node]) -> dict[str, str]:
    """A `title` column is the post's if the comments of a conversation share it. A review's own title is not."""
    titled = [node for node in nodes if _cell(node.get("heading")) and "title" not in node.layout.paths]
    if not titled:
        return {}
    titles = [_cell(node.get("heading")) for node in titled]
    conversations = [_cell(node.get("conversation_id")) for node in titled]
    if all(conversations):
        count = len(set(conversations))
        are_comments = (
            len({_cell(node.get("conversation_id")) for node in nodes}) < len(nodes) or "id" in titled[0].layout.paths
        )
        shared = are_comments and len(set(zip(conversations, titles, strict=True))) <= count * 1.1
    else:
        runs = sum(1 for _ in groupby(titles))
        shared = runs == len(set(titles)) and 2 * runs <= len(titles)
    return {"title": titled[0].layout.paths["heading"]} if shared else {}
