"""CSV, xlsx and Parquet files, one row at a time."""

import csv
import warnings
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

from ..dialogues.dialogue import InputError
from ..dialogues.dialogue_json import MAX_CHARACTERS
from .columns import Columns, plain
from .records import BadRecord, Record, open_text

HEADER_ROWS = 50  # how far down the header may be
# The first never occurs in text: under a header of one column, a comma is part of the comment.
_SEPARATORS = "\x1f,\t;|"


class _Header(NamedTuple):
    row: int
    names: list[str]
    roles: dict[str, str]


def csv_records(path: Path, columns: Columns) -> Iterator[Record | BadRecord]:
    """The rows below the header. The separator is the one under which the header has most known names."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    with open_text(path, newline="") as file:
        top = list(islice(file, HEADER_ROWS))
        split = {mark: [_split(line, mark, skipinitialspace=True) for line in top] for mark in _SEPARATORS}
        headers = {mark: header for mark, rows in split.items() if (header := _find_header(rows, columns))}
        if not headers:
            raise InputError(columns.no_text(max(map(_first_filled, split.values()), key=len)))
        separator, header = max(headers.items(), key=lambda item: (len(item[1].roles), -item[1].row))
        _check_header(header, columns)
        spaced = top[header.row].count(f"{separator} ") >= max(1, sum(map(_filled, header.names)) - 1)
        lines = islice(enumerate(chain(top, file), 1), header.row + 1, None)
        text_at = [plain(name) for name in header.names].index(header.roles["text"])
        width = len(header.names)
        for place, cells in _csv_rows(lines, separator, spaced, width):
            if cells is None:
                yield BadRecord(place, 'a quoted cell is not closed properly; write a quote inside one as ""')
            elif not _is_data(cells, header):
                continue
            elif len(cells) <= text_at or any(map(_filled, cells[width:])):
                hint = f"put quotes around a cell that holds {separator!r} or a line break"
                yield BadRecord(place, f"the header has {width} cells and this row has {len(cells)}; {hint}")
            else:
                yield Record(place, _named(cells, header))


def xlsx_records(path: Path, columns: Columns) -> Iterator[Record]:
    """The rows of every visible sheet that has a text column."""
    first_row, found = [], False
    for title, rows in _sheets(path):
        top = list(islice(rows, HEADER_ROWS))
        first_row = first_row or _first_filled(top)
        if header := _find_header(top, columns):
            found = True
            _check_header(header, columns)
            for number, cells in islice(enumerate(chain(top, rows), 1), header.row + 1, None):
                if _is_data(cells, header):
                    yield Record(f"sheet {title!r}, row {number}", _named(cells, header))
    if not found:
        raise InputError(columns.no_text(first_row))


def parquet_records(path: Path, columns: Columns) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            table = pyarrow.parquet.ParquetFile(file)
            names = table.schema_arrow.names
            if "text" not in columns.find(names) and not {"turns", "sentences"}.intersection(names):
                raise InputError(columns.no_text(names))
            rows = chain.from_iterable(batch.to_pylist() for batch in table.iter_batches(batch_size=1024))
            for number, row in enumerate(rows, 1):
                yield Record(f"row {number}", row)
    except pyarrow.ArrowException:
        raise InputError("it is damaged, or not a Parquet file") from None


def _filled(cell: Any) -> bool:
    return cell is not None and bool(str(cell).strip())


def _first_filled(rows: Iterable[Sequence[Any]]) -> Sequence[Any]:
    return next((row for row in rows if any(map(_filled, row))), [])


def _find_header(rows: Sequence[Sequence[Any]], columns: Columns) -> _Header | None:
    """The row with a text column and most other known names, so that titles above it are passed over."""
    named = ([cell if isinstance(cell, str) and len(cell) < 500 else "" for cell in row] for row in rows)
    headers = (_Header(row, names, columns.find(names)) for row, names in enumerate(named))
    return max((header for header in headers if "text" in header.roles), key=lambda h: len(h.roles), default=None)


def _check_header(header: _Header, columns: Columns) -> None:
    columns.require_chosen(header.names)
    for name in header.roles.values():
        if len(same := [other for other in header.names if plain(other) == name]) > 1:
            raise InputError(f"{len(same)} columns are named {same[0]!r}; rename those that should not be read")


def _is_data(cells: Sequence[Any], header: _Header) -> bool:
    """False for an empty row, and for the header again, as files joined end to end have it."""
    repeated = len(cells) == len(header.names) and all(
        str(cell or "").lstrip("\ufeff") == name for cell, name in zip(cells, header.names, strict=True)
    )
    return any(map(_filled, cells)) and not repeated


def _named(cells: Sequence[Any], header: _Header) -> dict[str, Any]:
    return dict.fromkeys(header.names) | dict(zip(header.names, cells, strict=False))


def _split(line: str, separator: str, **options: Any) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, **options), [])
    except csv.Error:
        return []


def _csv_rows(
    lines: Iterator[tuple[int, str]], separator: str, spaced: bool, width: int
) -> Iterator[tuple[str, list[str] | None]]:
    """Each row's place and cells. A stray quote costs one line, given as None; what it swallowed is read again."""
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, None):
            taken.append(line)
            yield line[1]

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=spaced, strict=True):
                yield f"line {taken[0][0]}", cells
                taken.clear()
            return
        except csv.Error:
            number, line = taken[0]
            again.extendleft(reversed(taken[1:]))
            taken.clear()
            # A comment typed as: "Best" phone ever
            cells = _split(line, separator, skipinitialspace=spaced, quoting=csv.QUOTE_NONE)
            as_typed = len(cells) == width and sum('"' in cell for cell in cells) == 1 and line.count('"') % 2 == 0
            yield f"line {number}", cells if as_typed else None


def _sheets(path: Path) -> Iterator[tuple[str, Iterator[list[Any]]]]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    def value(result: Any, typed: Any) -> Any:
        # A script that writes the comment "=) nice" makes it a formula, which has no stored result.
        cell = typed if result is None else result
        if isinstance(cell, int) and abs(cell) >= 2**53:
            return float(cell)  # which is what a spreadsheet holds, however many digits the file shows
        return unescape(cell) if isinstance(cell, str) else cell

    def rows(*sheets: Any) -> Iterator[list[Any]]:
        for sheet in sheets:
            sheet.reset_dimensions()  # some writers state too small a size
        try:
            for results, typed in zip(*(sheet.iter_rows(values_only=True) for sheet in sheets), strict=True):
                yield list(map(value, results, typed))
        except damage:
            raise damaged from None

    damage = (BadZipFile, zlib.error, KeyError, SyntaxError, TypeError, ValueError)
    damaged = InputError("it is damaged, has a password, or is not an xlsx workbook")
    with path.open("rb") as file:
        try:
            with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
                books = [openpyxl.load_workbook(file, read_only=True, data_only=only) for only in (True, False)]
        except damage:
            raise damaged from None
        for results, typed in zip(*(book.worksheets for book in books), strict=True):
            if results.sheet_state == "visible":
                yield results.title, rows(results, typed)
