"""From the paths that a user gives to tables of records."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from ..dialogues.dialogue import InputError
from .binary_tables import parquet_table, xlsx_tables
from .cells import is_prose
from .columns import Columns
from .csv_files import csv_records
from .frames import frame_rows
from .json_files import json_records
from .nesting import is_dialogue
from .records import BadRecord, Record, Table
from .text_files import COMPRESSED, content_suffix, detect_encoding, open_text

_JSON = (".json", ".jsonl", ".ndjson")
_CSV = (".csv", ".tsv")
_XLSX = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".pq")
TABLE_SUFFIXES = (*_CSV, *_XLSX, *_PARQUET)
_UNSUPPORTED = {
    **dict.fromkeys((".zip", ".7z", ".rar", ".tar", ".tgz"), "it is an archive; unpack it, and give the folder"),
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), "this kind of workbook cannot be read; save it as .xlsx"),
}


class Source(NamedTuple):
    """A file to read. One that was found in a folder need not hold comments."""

    path: Path
    in_folder: bool


def find_sources(paths: Iterable[Path]) -> list[Source]:
    """The given files and those in the given folders, each once."""
    sources: dict[Path, Source] = {}
    for path in paths:
        # Path.is_dir and Path.is_file raise for a folder that may not be entered.
        if os.path.isdir(path):  # noqa: PTH112
            found = [Source(file, True) for file in _files_in(path)]
            if not found:
                raise InputError(f"{path}: the folder holds no JSON, CSV, xlsx or Parquet file")
        elif os.path.isfile(path):  # noqa: PTH113
            found = [Source(path, False)]
        else:
            cause = "it is a pipe or a device, not a file" if os.path.exists(path) else "there is no such file"  # noqa: PTH110
            raise InputError(f"{path}: {cause}")
        for source in found:
            sources.setdefault(source.path.resolve(), source)
    if not sources:
        raise InputError("no file was given")
    return list(sources.values())


def is_read_in_folders(path: Path) -> bool:
    """Whether a file of this name is read when its folder is. `~$` starts the lock file of an open workbook."""
    is_known = content_suffix(path) in (*_JSON, *TABLE_SUFFIXES) or path.suffix.lower() in COMPRESSED
    return is_known and not path.name.startswith((".", "~$"))


def tables(path: Path, columns: Columns, encoding: str | None) -> Iterator[Table]:
    """The tables of a file. Each must be read before the next is asked for."""
    suffix = content_suffix(path)
    if suffix in _UNSUPPORTED:
        raise InputError(_UNSUPPORTED[suffix])
    if suffix in _XLSX + _PARQUET:
        if path.suffix.lower() in COMPRESSED:
            raise InputError("a workbook or a Parquet file cannot be read while it is compressed; unpack it first")
        yield from xlsx_tables(path, columns) if suffix in _XLSX else [parquet_table(path)]
        return
    encoding = encoding or detect_encoding(path)
    with open_text(path, encoding=encoding) as file:
        start = next(filter(None, (block.strip("\ufeff \t\n") for block in iter(lambda: file.read(4096), ""))), "")
    if start and (suffix in _JSON or (suffix not in _CSV and start[0] in "[{")):
        yield Table(_as_rows(json_records(path, encoding), columns), encoding=encoding)
        return
    table = Table((), encoding=encoding)
    table.records = _csv_records(path, columns, table)
    yield table


def _csv_records(path: Path, columns: Columns, table: Table) -> Iterator[Record | BadRecord]:
    with open_text(path, newline="", encoding=table.encoding) as file:
        yield from csv_records(file, columns, table)


def _files_in(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    for holder, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for name in sorted(names):
            path = Path(holder, name)
            if is_read_in_folders(path) and path.is_file():
                yield path


def _as_rows(records: Iterator[Record | BadRecord], columns: Columns) -> Iterator[Record | BadRecord]:
    """The records, with the objects of a page in an array of pages, and the rows of a table that pandas saved."""
    first = list(islice(records, 2))
    is_alone = len(first) == 1
    for record in chain(first, records):
        value = record.value if isinstance(record, Record) else None
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            yield from (Record(record.place, item) for item in value)
        elif isinstance(value, dict) and is_alone and _is_grouped_texts(value, columns):
            yield Record(record.place, {key: [{"text": text} for text in texts] for key, texts in value.items()})
        elif isinstance(value, dict) and (rows := frame_rows(value, columns, is_alone)):
            yield from (Record(f"row {label}", row) for label, row in rows)
        else:
            yield record


def _is_grouped_texts(value: dict[str, Any], columns: Columns) -> bool:
    """Whether an object is like `{"Pixel 9": ["I love its camera"], "iPhone 15": [...]}`, whose keys are no columns."""
    for texts in value.values():
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            return False
        if texts and not any(map(is_prose, texts)):
            return False
    return len(value) > 1 and not is_dialogue(value) and not columns.layout(tuple(value)).paths
