"""Finds the header of a CSV file or a sheet, and names the cells of the rows below it."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ..dialogues.dialogue import InputError
from .cells import is_filled, is_number, is_prose
from .columns import Columns, listed
from .nesting import REPLY_LIKE
from .records import BadRecord, NoComments, Record

HEADER_ROWS = 50  # how far down the header may be

_TOTAL = re.compile(r"(?i)\s*((grand |sub)?totals?|sum|[合总總小][计計]|汇总)\s*[:：]?\s*")
_UNIT = re.compile(r"\s*(-+|[(（\[](?!deleted|removed).*[)）\]])\s*")
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+")


class Header(NamedTuple):
    """A table's header. `row` counts from 0, and `roles` holds the name that fills each role that is recognised."""

    row: int
    names: list[str]
    roles: dict[str, str]


def find_header(rows: Sequence[Sequence[Any]], columns: Columns) -> Header | None:
    """The row with most known names, so that titles above it are passed over; or else the first of full width."""
    columns = replace(columns, lenient=tuple(columns.chosen))
    best = None
    for at, row in enumerate(rows):
        names = ["" if cell is None else str(cell)[:500].strip() for cell in row]
        roles = columns.layout(tuple(names)).paths
        if len(roles) > len(best.roles if best else ()) and not _is_data(rows, at, names, roles):
            best = Header(at, names, roles)
    widest = max(range(len(rows)), key=lambda at: _width(rows[at]), default=None)
    if best or widest is None or not _width(rows[widest]):
        return best
    return Header(widest, [str(cell).strip() if is_filled(cell) else "" for cell in rows[widest]], {})


def check_header(header: Header, rows: Sequence[Sequence[Any]], notes: list[str]) -> None:
    """Refuse a header that is a row of data or is ambiguous, and note any rows above it."""
    if not header.roles and any(map(_looks_like_data, header.names)):
        raise NoComments(
            f"it has no header: its first row is {listed(header.names)}; add a line above it that names the columns, "
            'with "text" for the comments'
        )
    for name in header.roles.values():
        same = [other for other in header.names if other.casefold() == name.casefold()]
        if len(same) > 1:
            raise InputError(f"{len(same)} columns are named {same[0]!r}; rename those that should not be read")
    above = sum(1 for row in rows[: header.row] if _width(row))
    if above:
        notes.append(f"the header is row {header.row + 1}; what stands above it is passed over")


def named_rows(
    rows: Iterable[tuple[str, Sequence[Any]] | BadRecord], header: Header, notes: list[str]
) -> Iterator[Record | BadRecord]:
    """The rows that hold data, as objects: not the empty ones, the header again, or a row of units or totals."""
    names = header.names
    reply_columns = [name for name in names if REPLY_LIKE.search(name) and name not in header.roles.values()]
    for at, row in enumerate(rows):
        if isinstance(row, BadRecord):
            yield row
            continue
        place, cells = row
        first = next(filter(is_filled, cells), None)
        if first is None or _is_header_again(cells, names):
            continue
        if _is_total(first, cells):
            notes.append(f"{place.rpartition(', ')[2]} holds totals, and is passed over")
            continue
        if at == 0 and _is_units(cells, header):
            continue
        value: dict[str, Any] = dict.fromkeys(names)
        value.update(zip(names, cells, strict=False))
        for name in reply_columns:
            try:
                value[name] = _unpacked(value[name])
            except InputError as error:
                yield BadRecord(place, f"the replies in {name!r} {error}")
        yield Record(place, value)


def is_total(cells: Sequence[Any]) -> bool:
    return _is_total(next(filter(is_filled, cells), None), cells)


def _is_total(first: Any, cells: Sequence[Any]) -> bool:
    if not (isinstance(first, str) and _TOTAL.fullmatch(first)) or len(cells) < 2:
        return False
    others = [str(cell) for cell in cells if is_filled(cell)][1:]
    return all(is_number(cell) or cell.startswith("=") for cell in others)


def _is_units(cells: Sequence[Any], header: Header) -> bool:
    """Whether a row is all dashes or remarks in brackets, such as "(count)", and has no text."""
    filled = {name: str(cell) for name, cell in zip(header.names, cells, strict=False) if is_filled(cell)}
    text = header.roles.get("text")
    return bool(text) and text not in filled and all(map(_UNIT.fullmatch, filled.values()))


def _width(row: Sequence[Any]) -> int:
    return sum(map(is_filled, row))


def _looks_like_data(cell: str) -> bool:
    return is_number(cell) or is_prose(cell) or bool(_DATE.match(cell)) or cell.startswith("http")


def _is_data(rows: Sequence[Sequence[Any]], at: int, names: list[str], roles: dict[str, str]) -> bool:
    """Whether a row only happens to hold known names, as the cell "comment" of a `type` column is one."""
    has_data = any(_looks_like_data(name) for name in names if name not in roles.values())
    above = _width(rows[at - 1]) if at else 0
    if above >= max(2, _width(names)) and (len(roles) == 1 or has_data):
        return True  # it goes on from a row as full as itself
    column = names.index(next(iter(roles.values())))
    below = [row for row in rows[at + 1 :] if len(row) > column and not _is_header_again(row, names)]
    return has_data and len(roles) <= 2 and any(row[column] == names[column] for row in below)


def _is_header_again(cells: Sequence[Any], names: list[str]) -> bool:
    """As files joined end to end have it."""
    if len(cells) < len(names) or not str(cells[0] or "").rstrip().endswith(names[0]):
        return False
    return all(str(cell or "").strip("\ufeff \t") == name for cell, name in zip(cells, names, strict=False))


def _unpacked(cell: Any) -> Any:
    """A cell that holds a list of objects, in JSON or as pandas writes one, as that list."""
    if not isinstance(cell, str) or not re.match(r"\s*\[\s*\{", cell):
        return cell
    try:
        return json.loads(cell, strict=False)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(cell.strip())))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise InputError("are broken JSON, as in a cell that was cut short") from None
