"""xlsx and Parquet files, one row at a time."""

import re
import warnings
import zlib
from collections.abc import Iterator
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from ..dialogues.dialogue import InputError
from .cells import is_filled
from .columns import Columns
from .headers import HEADER_ROWS, Header, check_header, find_header, named_rows
from .records import BadRecord, Record, Table

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_BLOCK = 1 << 20


def xlsx_tables(path: Path, columns: Columns) -> Iterator[Table]:
    """A table for each visible sheet that is not empty."""
    for title, rows in _sheets(path):
        top = list(islice(rows, HEADER_ROWS))
        if header := find_header(top, columns):
            table = Table((), header.names, title)
            table.records = _sheet_records(table, top, rows, header)
            yield table


def parquet_table(path: Path) -> Table:
    table = Table(())
    table.records = _parquet_records(path, table.notes)
    return table


def _sheet_records(
    table: Table, top: list[list[Any]], rest: Iterator[list[Any]], header: Header
) -> Iterator[Record | BadRecord]:
    check_header(header, top, table.notes)
    rows = islice(enumerate(chain(top, rest), 1), header.row + 1, None)
    placed = ((f"sheet {table.sheet!r}, row {number}", cells) for number, cells in rows)
    yield from named_rows(placed, header, table.notes)


def _parquet_records(path: Path, notes: list[str]) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            parquet = pyarrow.parquet.ParquetFile(file)
            names = parquet.schema_arrow.names
            no_links = "turns" in names and "reply_to: null" in str(parquet.schema_arrow.field("turns").type)
            batches = (zip(*map(_values, batch.columns), strict=True) for batch in parquet.iter_batches(1024))
            for number, cells in enumerate(chain.from_iterable(batches), 1):
                row = dict(zip(names, cells, strict=True))
                _mend_absent_links(row, no_links, notes)
                yield Record(f"row {number}", row)
    except pyarrow.ArrowException:
        raise InputError("it is damaged, or not a Parquet file") from None


def _values(column: Any) -> list[Any]:
    """A column's values. A date that Python cannot hold costs its own cell only."""
    try:
        return column.to_pylist()
    except (OverflowError, ValueError):
        if len(column) == 1:
            return ["out of range"]
        half = len(column) // 2
        return _values(column[:half]) + _values(column[half:])


def _mend_absent_links(row: dict[str, Any], no_links: bool, notes: list[str]) -> None:
    """In Parquet an absent `reply_to`, which means the turn before, looks like a null, which starts a thread."""
    turns = row.get("turns")
    if not isinstance(turns, list) or len(turns) < 2:
        return
    if not all(isinstance(turn, dict) and turn.get("reply_to", 0) is None for turn in turns):
        return
    if no_links:
        for turn in turns:
            del turn["reply_to"]
    reading = "answers the one before" if no_links else "starts a thread"
    note = (
        f"Parquet cannot tell an absent reply_to from a null one: where a dialogue has no other, each turn {reading}; "
        "JSON Lines keeps the two apart"
    )
    if note not in notes:
        notes.append(note)


def _sheets(path: Path) -> Iterator[tuple[str, Iterator[list[Any]]]]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    def value(result: Any, typed: Any) -> Any:
        # A script that writes the comment "=) nice" makes it a formula, which has no stored result.
        cell = typed if result is None else result
        if isinstance(cell, int) and abs(cell) >= 2**53:
            return float(cell)  # which is what a spreadsheet holds, however many digits the file shows
        if isinstance(cell, datetime) and cell.time() == time.min:
            return cell.date()  # a workbook holds a date as its midnight
        return unescape(cell) if isinstance(cell, str) else cell

    def rows(*sheets: Any) -> Iterator[list[Any]]:
        for sheet in sheets:
            sheet.reset_dimensions()  # some writers state too small a size
        try:
            both = zip(*(sheet.iter_rows(values_only=True) for sheet in sheets), strict=True)
            cells = (list(map(value, results, typed)) for results, typed in both)
            yield from _filled_down(cells, _merged_cells(sheets[0]))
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


def _merged_cells(sheet: Any) -> dict[tuple[int, int], int]:
    """The last row of each merged cell, by its first row and column. openpyxl gives them only for a sheet in memory."""
    from openpyxl.utils import column_index_from_string

    merged, text = {}, b""
    with sheet._get_source() as source:
        while block := source.read(_BLOCK):
            text = text[-100:] + block  # a tag may lie across two blocks
            for letters, first, last in _MERGED.findall(text):
                merged[int(first), column_index_from_string(letters.decode())] = int(last)
    return merged


def _filled_down(rows: Iterator[list[Any]], merged: dict[tuple[int, int], int]) -> Iterator[list[Any]]:
    """The rows, with a cell that is merged over several, such as a product beside its reviews, in each of them."""
    above: dict[int, tuple[int, Any]] = {}  # by column: the last row of a merged cell, and its value
    for number, cells in enumerate(rows, 1):
        if any(map(is_filled, cells)):
            for column, (last, value) in above.items():
                if number <= last:
                    cells += [None] * (column - len(cells))
                    cells[column - 1] = value
        for column, value in enumerate(cells, 1):
            if (number, column) in merged:
                above[column] = merged[number, column], value
        yield cells
