"""The rows of a table that was saved as one JSON object, as `DataFrame.to_json` and `to_dict` lay it out."""

from collections.abc import Iterable
from typing import Any

from .columns import Columns
from .nesting import NO_COMMENTS, flatten, is_dialogue

Row = dict[str, Any]


def frame_rows(value: dict[str, Any], columns: Columns, is_alone: bool) -> list[tuple[str, Row]]:
    """Each row with its label, or nothing if the object is no table.

    Labels that do more than count the rows may be the comments' ids, so they become the column `index`.

    Args:
        is_alone: whether it is its file's only record. Among others, an object of lists is one record like them.
    """
    if not value or is_dialogue(value):
        return []
    if all(isinstance(part, dict) for part in value.values()):
        rows = _from_objects(value, columns)
    elif is_alone and all(isinstance(part, list) for part in value.values()):
        rows = _from_split(value) if {"columns", "data"} <= value.keys() else _from_lists(value, columns)
    else:
        return []
    if all(label == str(number) for number, (label, _) in enumerate(rows)):
        return rows
    return [(label, {"index": label} | row) for label, row in rows]


def _from_split(value: dict[str, list[Any]]) -> list[tuple[str, Row]]:
    """`{"columns": ["id", "text"], "index": [0], "data": [[7, "loud"]]}`"""
    names, data = [str(name) for name in value["columns"]], value["data"]
    labels = value.get("index", range(len(data)))
    if len(labels) != len(data) or not all(isinstance(cells, list) and len(cells) == len(names) for cells in data):
        return []
    return [(str(label), dict(zip(names, cells, strict=True))) for label, cells in zip(labels, data, strict=True)]


def _from_lists(value: dict[str, list[Any]], columns: Columns) -> list[tuple[str, Row]]:
    """`{"id": [7], "text": ["loud"]}`"""
    if len({len(column) for column in value.values()}) > 1:
        return []
    text = _text_name(value, columns)
    if any(flatten({text: value[text]} if text else value)[1].values()):  # these are lists of comments, not of cells
        return []
    rows = zip(*value.values(), strict=True)
    return [(str(number), dict(zip(value, cells, strict=True))) for number, cells in enumerate(rows)]


def _from_objects(value: dict[str, Row], columns: Columns) -> list[tuple[str, Row]]:
    """By column, `{"text": {"0": "loud"}}`, or by row, `{"0": {"text": "loud"}}`."""
    first = next(iter(value.values()))
    if any(part.keys() != first.keys() for part in value.values()):
        return []
    by_column = [(label, {name: column[label] for name, column in value.items()}) for label in first]
    if _are_numbers(first):
        holds_objects = all(isinstance(cell, dict) for _, row in by_column for cell in row.values())
        return [] if holds_objects else by_column
    if _are_numbers(value):
        wraps_comments = any(flatten(first)[1].values()) and not _text_name(first, columns)
        return [] if wraps_comments else list(value.items())
    # The labels are words, so only the name of the text shows which way the table lies.
    if _text_name(flatten(value)[0], columns):  # one comment, such as {"content": {"message": "loud"}}
        return []
    if _text_name(first, columns):
        return list(value.items()) if len(value) > 1 and not any(map(NO_COMMENTS.search, value)) else []
    return by_column if _text_name(value, columns) and len(first) > 1 else []


def _are_numbers(labels: Iterable[str]) -> bool:
    return all(label.isdecimal() for label in labels)


def _text_name(names: Iterable[str], columns: Columns) -> str | None:
    return columns.layout(tuple(names)).paths.get("text")
