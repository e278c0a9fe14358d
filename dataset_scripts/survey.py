"""Lets the values in a table's first records decide what its names leave open."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, groupby, islice
from typing import Any

from .cells import as_count, as_sample, is_number, is_prose
from .columns import NAMES, POST_ROLES, Columns, column_option, commonest_names, listed, plain, plain_names
from .links import find_links
from .nesting import NO_COMMENTS, SEARCH_DEPTH, Finder, Kind, Node, flatten, join
from .records import NoComments
from .sites import NO_SITE
from .times import readings

SAMPLE = 1000  # records, and comments in them

_SUITS: dict[str, Callable[[str], object]] = {
    "text": lambda value: not is_number(value),
    "author": bool,
    "time": readings,
    "likes": lambda value: as_count(value) is not None,
}
_TEXT_LIKE = re.compile(r"(?i)text|comment|review|content|body|message|feedback|评论|评价|内容")
_ANSWER = re.compile(r"(?i)reply|回复")  # such as a shop's, beside the review
_NO_TEXT = re.compile(
    r"(?i)desc|context|bio|sign|profile|name|title|address|location|tag|error|简介|签名|名称|标题|地址"
)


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
    nodes = _sample(records, columns)
    columns = _without_the_posts_columns(replace(columns, useless=_useless(nodes)), nodes)
    nodes = _sample(records, columns)
    if not any(_has_words(node) for node in nodes):
        columns = _with_text(columns, lists, nodes)
        nodes = _sample(records, columns)
    comments = [node for node in nodes if node.kind is Kind.COMMENT]
    if "time" not in columns.chosen and (name := _unknown_time(comments)):
        notes.append(f"if {name!r} holds each comment's time, add {column_option('time', name)}")
    learned = find_links(comments, columns, notes) | _shared_title(comments)
    columns = replace(columns, learned={**columns.learned, **learned})
    of_posts = _posts_time_and_likes(_sample(records, columns), columns, notes)
    return replace(columns, learned={**columns.learned, **of_posts})


def _sample(records: list[dict[str, Any]], columns: Columns) -> list[Node]:
    return list(islice(chain.from_iterable(map(Finder(columns).walk, records)), SAMPLE))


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
    for name in commonest_names(node.fields for node in nodes):
        values = list(islice(filter(None, (as_sample(node.fields.get(name)) for node in nodes)), 20))
        for role, suits in _SUITS.items():
            if not any(map(suits, values[:3] if role == "time" else values)):
                useless.add((role, name))
    return useless


def _without_the_posts_columns(columns: Columns, nodes: list[Node]) -> Columns:
    """A table that joins posts to their comments may have two texts and two authors. The post's are repeated."""
    rows = [node.fields for node in nodes if node.kind is Kind.COMMENT]
    texts, authors = _known_columns(rows, "text"), _known_columns(rows, "author")
    said = {name: values for name, values in texts.items() if _holds_prose(values) and not _ANSWER.search(name)}
    post_texts = _repeated(said)
    of_posts = {("text", name) for name in post_texts} | {("author", name) for name in _repeated(authors)}
    learned = {"post_text": post_texts[0]} if post_texts else {}
    return replace(columns, useless={*columns.useless, *of_posts}, learned=learned)


def _posts_time_and_likes(nodes: list[Node], columns: Columns, notes: list[str]) -> dict[str, str]:
    """Where rows repeat their post, a time or likes that never changes within a post is that post's."""
    posts: defaultdict[tuple[str, ...], list[Node]] = defaultdict(list)
    for node in nodes:
        title, body = as_sample(node.get("title")), as_sample(node.get("post_text"))
        if as_sample(node.get("text")) and (title or body):
            posts[as_sample(node.get("conversation_id")), title, body].append(node)
    joined = list(chain.from_iterable(posts.values()))
    if not joined or 3 * len(posts) > 2 * len(joined):  # too few comments share a post to tell
        return {}
    learned = {}
    for role, post_role in POST_ROLES.items():
        name = joined[0].layout.paths.get(role)
        if not name or role in columns.chosen or _TEXT_LIKE.search(name):
            continue
        values = [{as_sample(node.fields.get(name)) for node in rows} for rows in posts.values()]
        is_filled = any(each - {"", "0"} for each in values)
        if is_filled and all(len(each) == 1 for each in values):
            learned[post_role] = name
            notes.append(f"{name!r} is read as the post's; if it is each comment's, add {column_option(role, name)}")
    return learned


def _known_columns(rows: list[dict[str, Any]], role: str) -> dict[str, list[str]]:
    """The filled cells of each column that all rows have, and that has a name for this role."""
    found = {}
    for name in commonest_names(rows):
        if plain(name) in plain_names(NAMES[role]) and all(name in row for row in rows):
            cells = [as_sample(row[name]) for row in rows]
            found[name] = list(filter(None, cells))
    return found


def _repeated(columns: dict[str, list[str]]) -> list[str]:
    """The columns that repeat a third of their values or more, where another varies that much more."""
    variety = {name: len(set(values)) for name, values in columns.items()}
    most = max(variety.values(), default=0)
    return [name for name, values in columns.items() if 0 < 3 * variety[name] <= 2 * min(most, len(values))]


def _has_words(node: Node) -> bool:
    text = as_sample(node.get("text"))
    return node.kind is Kind.DIALOGUE or bool(as_sample(node.get("post_text"))) or bool(text and not is_number(text))


def _with_text(columns: Columns, lists: dict[str, list[dict[str, Any]]], nodes: list[Node]) -> Columns:
    """Take the one column of prose for the text, if its name or its neighbours show that these are comments."""
    if any(node.layout.site is not NO_SITE for node in nodes) or ("text" in columns.chosen and nodes):
        return columns
    prose, safe = [], []
    for path, rows in lists.items():
        layout = columns.layout(tuple(dict.fromkeys(chain.from_iterable(rows))))
        has_neighbours = bool(layout.paths.keys() & {"id", "parent_id", "author", "time"})
        for name in commonest_names(rows):
            if name in layout.paths.values() or not _holds_prose([as_sample(row.get(name)) for row in rows]):
                continue
            prose.append(join(path, name))
            is_other = _NO_TEXT.search(name) or NO_COMMENTS.search(path)
            if not is_other and (_TEXT_LIKE.search(name) or (has_neighbours and "." not in name)):
                safe.append((path, name))
    if len(safe) == 1 and "text" not in columns.chosen:
        return replace(columns, learned={**columns.learned, "text": safe[0][1]}, home=safe[0][0] or None)
    if nodes and not safe:  # titles alone, or comments that are all empty
        return columns
    if prose and "text" not in columns.chosen:
        first = join(*safe[0]) if safe else prose[0]
        raise NoComments(
            f"no 'text' column; the comments may be {listed(prose)}: choose, as in {column_option('text', first)}"
        )
    names = (join(path, name) for path, rows in lists.items() for fields in rows for name in fields)
    raise NoComments(columns.no_text(dict.fromkeys(names)))


def _holds_prose(values: list[str]) -> bool:
    filled = list(filter(None, values))
    prose = [value for value in filled if is_prose(value)]
    return bool(prose) and 3 * len(prose) >= len(filled) and not readings(prose[0])


def _unknown_time(nodes: list[Node]) -> str | None:
    """A column of dates, where no name gives the time. It may as well hold birthdays, so it is only pointed out."""
    if not nodes or any("time" in node.layout.paths for node in nodes):
        return None
    for name, value in nodes[0].fields.items():
        text = as_sample(value)
        if name not in nodes[0].layout.paths.values() and not text.replace(".", "", 1).isdecimal() and readings(text):
            return name
    return None


def _shared_title(nodes: list[Node]) -> dict[str, str]:
    """A `title` column is the post's if the comments of a conversation share it. A review's own title is not."""
    titled = [node for node in nodes if as_sample(node.get("heading")) and "title" not in node.layout.paths]
    if not titled:
        return {}
    titles = [as_sample(node.get("heading")) for node in titled]
    conversations = [as_sample(node.get("conversation_id")) for node in titled]
    if all(conversations):
        count = len(set(conversations))
        are_comments = (
            len({as_sample(node.get("conversation_id")) for node in nodes}) < len(nodes)
            or "id" in titled[0].layout.paths
        )
        shared = are_comments and len(set(zip(conversations, titles, strict=True))) <= count * 1.1
    else:
        runs = sum(1 for _ in groupby(titles))
        shared = runs == len(set(titles)) and 2 * runs <= len(titles)
    return {"title": titled[0].layout.paths["heading"]} if shared else {}
