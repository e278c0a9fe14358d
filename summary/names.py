"""The names file, in which users merge, rename and drop products. It wins over the guess."""

import csv
import io
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from ..dataset_scripts.text_files import open_text
from ..dialogues.dialogue import InputError
from .products import product_name
from .rows import as_typed
from .spelling import folded, one_line, spelling_key

Names = str | PathLike[str] | Mapping[str, str | None] | None
_Table = list[tuple[int, list[str]]]  # rows, each with its number

DROPPED = ""  # the product of a name that is left out
LARGEST_FILE = 50_000_000  # characters of CSV: about a million names
_HEADERS = (("name", "product"), ("名称", "产品"))
_SEPARATORS = ",;\t|"


def load_names(names: Names) -> dict[str, str]:
    """Each listed name with its product.

    Args:
        names: a mapping, or the path of a CSV file or workbook with the columns `name` and `product`.

    Raises:
        InputError: naming the file, the row and the cause.
    """
    if names is None:
        return {}
    if isinstance(names, Mapping):
        return {_text(name): _text(product) for name, product in names.items()}
    if not isinstance(names, str | PathLike):
        raise InputError(f"names must be a path or a mapping from name to product, not {type(names).__name__}")
    path = Path(names)
    try:
        tables = _sheets(path) if path.suffix.lower() == ".xlsx" else _csv_tables(path)
        for table in tables:
            if (listed := _read_table(table)) is not None:
                return listed
        raise InputError('it needs a header row with the columns "name" and "product"')
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except csv.Error:
        raise InputError(f'{path}: a quoted cell is not closed properly; write a quote inside one as ""') from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def assign_products(groups: Iterable[Counter[str]], listed: Mapping[str, str]) -> dict[str, str]:
    """The product of every target, or `DROPPED`.

    Args:
        groups: the guess, from `group_targets`.
        listed: from `load_names`. A listed name goes where its row says, in any case and spacing. The others of its
            group stay together. They follow the row of the name that the group is shown under, unless that drops it.
    """
    by_key: dict[str, str] = {}
    usual: dict[str, str] = {}  # the first spelling of each product
    for name, product in listed.items():
        by_key.setdefault(spelling_key(name), product)
        usual.setdefault(spelling_key(product), product)

    products = {}
    for group in groups:
        unlisted = Counter[str]()
        for text, count in group.items():
            product = listed.get(one_line(text), by_key.get(spelling_key(text)))
            if product is None:
                unlisted[text] = count
            else:
                products[text] = usual[spelling_key(product)]
        if not unlisted:
            continue
        # A row such as "AA,American Airlines" also claims the group that has American Airlines in it.
        claimed = [key for key in sorted(map(spelling_key, unlisted)) if key in usual]
        shown = product_name(group)
        renamed = listed.get(shown) or by_key.get(spelling_key(shown))
        if renamed and spelling_key(renamed) != spelling_key(shown):
            claimed.insert(0, spelling_key(renamed))
        elif renamed:
            claimed.append(spelling_key(renamed))
        products.update(dict.fromkeys(unlisted, usual[claimed[0]] if claimed else product_name(unlisted)))
    return products


def _text(value: Any) -> str:
    """A cell of a sheet or a frame, where an empty one is None or NaN."""
    return "" if pd.isna(value) else one_line(str(value))


def _read_table(table: _Table) -> dict[str, str] | None:
    """The names below the header, or None if there is no header."""
    for index, (_, cells) in enumerate(table):
        titles = [folded(cell).strip() for cell in cells]
        for name, product in _HEADERS:
            if name in titles and product in titles:
                return _read_rows(table[index + 1 :], cells, titles.index(name), titles.index(product))
    return None


def _read_rows(rows: _Table, header: Sequence[str], name_at: int, product_at: int) -> dict[str, str]:
    listed: dict[str, str] = {}
    for number, cells in rows:
        if not "".join(cells).strip() or cells == header:
            continue
        if len(cells) <= max(name_at, product_at) or "".join(cells[len(header) :]).strip():
            raise InputError(
                f"row {number}: the header has {len(header)} cells and this row has {len(cells)}; "
                "end a name to drop with a separator, and put quotes around one that holds a separator"
            )
        name, product = one_line(as_typed(cells[name_at])), one_line(as_typed(cells[product_at]))
        if not name:
            raise InputError(f"row {number}: it has no name")
        if listed.setdefault(name, product) != product:
            raise InputError(f"row {number}: {name!r} is listed as both {listed[name]!r} and {product!r}")
    return listed


def _csv_tables(path: Path) -> Iterable[_Table]:
    """The file as each separator that its header could have divides it."""
    with open_text(path, newline="") as file:
        text = file.read(LARGEST_FILE + 1)
    if len(text) > LARGEST_FILE:
        raise InputError(f"it has over {LARGEST_FILE:,} characters, which is too many for a list of names")
    lines = list(io.StringIO(text, newline=""))
    for separator in _SEPARATORS:
        for start, line in enumerate(lines[:50]):
            first = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if _read_table([(start, first)]) is not None:
                rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
                yield list(enumerate(rows, start + 1))


def _sheets(path: Path) -> Iterable[_Table]:
    """A workbook's sheets, the last first: that is where a summary has its names."""
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about styles, which are not read
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except (BadZipFile, KeyError, ValueError):
            raise InputError("it is damaged, has a password, or is not an xlsx workbook") from None
        for sheet in reversed(book.worksheets):
            table = []
            for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
                table.append((number, list(map(_text, row))))
            yield table
