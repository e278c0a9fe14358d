"""Checks on single JSON values, which both forms of a dialogue share."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from .dialogue import InputError


def is_int(value: Any) -> bool:
    """Whether a `value` is an integer. In Python true and false would pass as one."""
    return isinstance(value, int) and not isinstance(value, bool)


def whole(value: Any) -> Any:
    """A whole number as an int, and any other `value` as it is: a table turns a column with blanks into 0.0, 1.0."""
    if isinstance(value, Real) and not isinstance(value, int) and value % 1 == 0:
        return int(float(value))
    return value


def list_at(record: Mapping[str, Any], key: str) -> list[Any]:
    """The list that a `record` must have under a `key`."""
    value = record.get(key)
    if not isinstance(value, list | tuple):
        raise InputError(f'"{key}" must be a list')
    return list(value)
