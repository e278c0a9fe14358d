"""CSV and its kin, one row at a time. A stray quote costs one line at most."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, TextIO

from ..dialogues.dialogue import InputError
from ..dialogues.dialogue_json import MAX_CHARACTERS
from .cells import is_filled
from .columns import Columns
from .headers import HEADER_ROWS, Header, check_header, find_header, is_total, named_rows
from .records import BadRecord, NoComments, Record, Table

# The first never occurs in text: under a header of one column, a comma is part of the comment.
_SEPARATORS = "\x1f,\t;|"
_PROBED_LINES = 100

Line = tuple[int, str]


def csv_records(file: TextIO, columns: Columns, table: Table) -> Iterator[Record | BadRecord]:
    """The rows below the header. The separator is the one under which the header has most known names.

    Args:
        table: gains the header and any notes.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    top = list(islice(file, HEADER_ROWS))
    split = {mark: [_split(line, mark, skipinitialspace=True) for line in top] for mark in _SEPARATORS}
    headers = {mark: header for mark, rows in split.items() if (header := find_header(rows, columns))}
    if not headers:
        raise NoComments("it is empty")
    separator = max(headers, key=lambda mark: (len(headers[mark].roles), -headers[mark].row, len(headers[mark].names)))
    header = headers[separator]
    table.header = header.names
    check_header(header, split[separator], table.notes)
    spaced = top[header.row].count(f"{separator} ") >= max(1, sum(map(is_filled, header.names)) - 1)
    lines = islice(enumerate(chain(top, file), 1), header.row + 1, None)
    return named_rows(_Rows(lines, separator, spaced, header), header, table.notes)


def _split(line: str, separator: str, **options: Any) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, **options), [])
    except csv.Error:
        return []


class _Rows:
    """Each row's place and cells. The lines that a stray quote swallowed are read again."""

    def __init__(self, lines: Iterator[Line], separator: str, spaced: bool, header: Header) -> None:
        self._lines, self._separator, self._spaced = lines, separator, spaced
        self._width = len(header.names)
        text = header.roles.get("text")
        self._fewest = header.names.index(text) + 1 if text else 1
        self._again: deque[Line] = deque()
        self._taken: list[Line] = []  # the lines of the row being read

    def __iter__(self) -> Iterator[tuple[str, list[str]] | BadRecord]:
        while True:
            reader = csv.reader(self._feed(), delimiter=self._separator, skipinitialspace=self._spaced, strict=True)
            try:
                for cells in reader:
                    if len(self._taken) > 1 and self._swallowed_rows():
                        yield self._first_line_alone(is_row=True)
                        break
                    yield self._checked(f"line {self._taken[0][0]}", cells)
                    self._taken.clear()
                else:
                    return
            except csv.Error as error:
                if "field limit" in str(error) and not self._swallowed_rows():
                    yield self._past_long_cell()
                else:
                    yield self._first_line_alone(is_row=self._separator == "\t")

    def _feed(self) -> Iterator[str]:
        while line := self._again.popleft() if self._again else next(self._lines, None):
            self._taken.append(line)
            yield line[1]

    def _checked(self, place: str, cells: list[str]) -> tuple[str, list[str]] | BadRecord:
        if self._fewest <= len(cells) <= self._width:
            return place, cells
        lacks_text = len(cells) < self._fewest and any(map(is_filled, cells)) and not is_total(cells)
        if lacks_text or any(map(is_filled, cells[self._width :])):
            hint = f"put quotes around a cell that holds {self._separator!r} or a line break"
            return BadRecord(place, f"the header has {self._width} cells and this row has {len(cells)}; {hint}")
        return place, cells

    def _as_typed(self, line: str) -> list[str]:
        return _split(line, self._separator, skipinitialspace=self._spaced, quoting=csv.QUOTE_NONE)

    def _swallowed_rows(self) -> bool:
        """Whether the lines of a quoted cell are rows themselves, as between `"Best phone` and `a 6.1"`."""
        lines = [line for _, line in self._taken[:_PROBED_LINES] if line.strip()]
        if self._width < 2 or len(lines) < 2 or lines[1].count(self._separator) != self._width - 1:
            return False
        rows = [self._as_typed(line) for line in lines]
        if any(len(row) != self._width for row in rows):
            return False
        # A column of ids or dates runs on through them. A numbered list in a comment starts again from 1.
        for column in zip(*rows, strict=True):
            if all(cell.isdecimal() and len(cell) < 30 for cell in column):
                if self._width > 2 or self._separator == "\t" or int(column[1]) > max(1, int(column[0])):
                    return True
            elif len({re.sub(r"\d+", "0", cell) for cell in column}) == 1 and re.search(r"\d", column[0]):
                return True
        return self._separator == "\t" and len(rows) > 2

    def _first_line_alone(self, is_row: bool) -> tuple[str, list[str]] | BadRecord:
        """The first line taken, with its quotes as text if `is_row` or if it reads like: "Best" phone ever."""
        number, line = self._taken[0]
        self._again.extendleft(reversed(self._taken[1:]))
        self._taken.clear()
        cells = self._as_typed(line)
        fits = len(cells) == self._width and sum('"' in cell for cell in cells) == 1
        if fits and (is_row or line.count('"') % 2 == 0):
            return f"line {number}", cells
        return BadRecord(f"line {number}", 'a quoted cell is not closed properly; write a quote inside one as ""')

    def _past_long_cell(self) -> BadRecord:
        """Read on to the end of a row with a cell over the limit, keeping none of it."""
        number = self._taken[0][0]
        cause = f"a cell has more than {MAX_CHARACTERS:,} characters, which is the limit"
        quotes = sum(line.count('"') for _, line in self._taken)
        is_quoted = len(self._taken) > 1 or re.search(f'(^|{re.escape(self._separator)} ?)"', self._taken[0][1])
        rest = self._feed()
        while is_quoted and quotes % 2:
            self._taken.clear()
            line = next(rest, None)
            if line is None:
                raise InputError(f"line {number}: {cause}, and its quote is never closed")
            quotes += line.count('"')
        self._taken.clear()
        return BadRecord(f"line {number}", cause)
