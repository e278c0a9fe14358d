"""Finds the reply link in a table whose names do not give it: a column whose values are other rows' ids."""

import re
from collections.abc import Iterator

from ..dialogues.dialogue import InputError
from .cells import NO_PARENT, as_sample, is_number
from .columns import Columns, column_option, commonest_names, listed
from .nesting import Node
from .sites import NO_SITE

_PARENT_LIKE = re.compile(r"(?i)parent|(repl|respon|answer)\w*?.?(to|id)|父|上级|回复.*id")
_COUNT_LIKE = re.compile(r"(?i)count|num|total|level|depth|rat(e|ing)|star|score|rank|user|author|数|分|级别|用户")
_PRODUCT_LIKE = re.compile(r"(?i)(?<![a-z])asin|asins?$|sku|product|商品|产品")  # a variant has a parent too


def find_links(nodes: list[Node], columns: Columns, notes: list[str]) -> dict[str, str]:
    """The id and parent columns, where the values of one are those of the other."""
    if any(node.layout.site is not NO_SITE for node in nodes) or "" in map(columns.chosen.get, ("id", "parent_id")):
        return {}
    named = {role: path for node in nodes for role, path in node.layout.paths.items()}
    names = dict.fromkeys([*commonest_names(node.fields for node in nodes), *named.values()])
    values = {name: [as_sample(node.fields.get(name)) for node in nodes] for name in names}
    free = [name for name in names if name not in named.values() and not _PRODUCT_LIKE.search(name)]
    own, parent = named.get("id"), named.get("parent_id")
    if own and parent and ("id" in columns.chosen or _share_found(values[parent], values[own]) > 0):
        return {}
    texts = [as_sample(node.get("text")) for node in nodes]
    ids = [own] if own and not parent else [name for name in free if _could_be_ids(values[name], texts)]
    parents = [parent] if parent else [name for name in free if not _COUNT_LIKE.search(name) or "parent" in name]
    found: dict[tuple[str, ...], tuple[str, str]] = {}  # columns that hold the same links count once
    for id_name, parent_name in _pairs(ids, parents, values):
        if parent or _PARENT_LIKE.search(parent_name) or _is_no_accident(values[parent_name], values[id_name]):
            found.setdefault(tuple(values[parent_name]), (id_name, parent_name))
        elif own and _points_back(values[parent_name], values[own]):
            notes.append(f"if {parent_name!r} holds each reply's parent, add {column_option('parent_id', parent_name)}")
    if len(found) > 1:
        candidates = [parent_name for _, parent_name in found.values()]
        raise InputError(
            f"a reply's parent may be in any of {listed(candidates)}; choose one, as in "
            f"{column_option('parent_id', candidates[0])}, or none: --column parent_id="
        )
    return dict(zip(("id", "parent_id"), next(iter(found.values()), ()), strict=False))


def _could_be_ids(values: list[str], texts: list[str]) -> bool:
    """Whether each value stands for one comment. A few rows may be there twice, as where pages overlap."""
    if len(set(zip(values, texts, strict=True))) > len(set(values)):
        return False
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
    if not are_small:
        return True
    return "" in parents and "0" not in parents and _points_back(parents, ids) and _lie_near(parents, ids)


def _lie_near(parents: list[str], ids: list[str]) -> bool:
    """Whether most replies are nearer their parent than it is to the top. A count of 1, 2 or 3 points to the top."""
    row_of: dict[str, int] = {}
    near = 0
    for row, (parent, own) in enumerate(zip(parents, ids, strict=True), 1):
        near += 2 * row_of.get(parent, 0) >= row
        row_of[own] = row
    return 2 * near >= len(_replies(parents, ids))


def _points_back(parents: list[str], ids: list[str]) -> bool:
    earlier: set[str] = set()
    for parent, own in zip(parents, ids, strict=True):
        if parent not in earlier and parent.lower() not in NO_PARENT:
            return False
        earlier.add(own)
    return True
