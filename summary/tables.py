"""`dmca.summarize`: the answers as data frames."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ..dialogues.dialogue import InputError
from . import sums
from .counting import count_opinions
from .digest import digest
from .files import save_file, utf8
from .findings import Findings
from .names import Names
from .rows import COLUMNS, SUMMARY_COLUMNS, csv_header, csv_rows, kept_columns
from .workbook import workbook_bytes

_WHOLE = {*sums.SUMS, "likes", "people_against", "quads", "person"}
_WHOLE.update(column for column in COLUMNS if column.endswith(("_turn", "_start", "_end")))
_FRACTIONS = {*sums.SHARES, "score"}


class Summary(Findings):
    """What people say, as the pandas frames of `Findings`, such as `products`. Printing it gives a short digest."""

    def save(self, path: str | PathLike[str], title: str | None = None) -> None:
        """Write the workbook, or the counted opinions. A file at `path` is replaced only by a complete one.

        Args:
            path: ends in .xlsx for the workbook, or in .csv for the opinions.
            title: the heading of the workbook's first sheet.
        """
        save_file(path, summary_bytes(self, Path(path), title))

    def __repr__(self) -> str:
        return digest(self)


def summarize(dialogues: Iterable[Any], names: Names = None) -> Summary:
    """Count what people say about each product.

    Args:
        dialogues: each with its turns and quads: labelled ones, the lines of `dmca extract --include-dialogue`, or
            pairs of a dialogue and the quads that a pipeline found in it.
        names: the path of a names file, or a mapping from a name to its product. An empty product drops the name.

    Raises:
        InputError: for a dialogue without turns or quads, or a names file that cannot be used.

    Example:
        >>> words = {"target": {"turn": 0, "start": 0, "end": 7}, "opinion": {"turn": 0, "start": 8, "end": 13}}
        >>> dialogue = {"turns": [{"text": "Pixel 9 rocks"}], "quads": [{**words, "sentiment": "pos"}]}
        >>> summarize([dialogue]).products[["product", "people", "praise"]]
           product  people  praise
        0  Pixel 9       1       1
    """
    tally = count_opinions(dialogues, names)
    period = sums.choose_period(tally)
    rows = {
        "products": sums.product_rows(tally),
        "themes": sums.theme_rows(tally),
        "complaints": sums.verdict_rows(tally, "complaint"),
        "praise": sums.verdict_rows(tally, "praise"),
        "most_liked": sums.most_liked_rows(tally),
        "comparisons": sums.comparison_rows(tally),
        "timeline": sums.timeline_rows(tally, period),
        "trends": sums.trend_rows(tally, period),
        "names": sums.name_rows(tally),
    }
    frames = {name: _frame(own, sums.COLUMNS[name]) for name, own in rows.items()}
    kept = kept_columns(tally.kept)
    columns = [*COLUMNS, *kept.values(), *SUMMARY_COLUMNS]
    opinions = _frame(sums.full_opinion_rows(tally, kept), columns, as_text=kept.values())
    return Summary(**frames, opinions=opinions, period=period, tally=tally)


def check_suffix(path: Path) -> None:
    """Refuse a name under which no summary can be saved."""
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise InputError(f"{path}: the summary's name must end in .xlsx, or in .csv for the opinions alone")


def summary_bytes(summary: Summary, path: Path, title: str | None) -> bytes:
    """The content of a file of that name. The same summary always gives the same bytes."""
    check_suffix(path)
    if path.suffix.lower() == ".xlsx":
        return workbook_bytes(summary, title)
    kept = kept_columns(summary.tally.kept)
    columns = [*COLUMNS, *kept.values(), "product"]
    return csv_header(columns) + csv_rows(sums.opinion_rows(summary.tally, kept), columns)


def _frame(rows: Iterable[sums.Row], columns: Sequence[str], as_text: Iterable[str] = ()) -> pd.DataFrame:
    """A frame whose columns have the same types whatever it holds. Those in `as_text` are the user's own."""
    rows, as_text = list(rows), set(as_text)
    series = {}
    for column in columns:
        values = [row.get(column) for row in rows]
        kind = None if column in as_text else column
        if kind in _WHOLE:
            series[column] = pd.Series(values, dtype=_number_type(values))
        elif kind in _FRACTIONS:
            series[column] = pd.Series(values, dtype="float64")
        elif kind == "period":
            series[column] = pd.Series(values, dtype="datetime64[s]")
        else:
            series[utf8(column).decode()] = _text_series(values)
    return pd.DataFrame(series)


def _number_type(values: list[int | None]) -> str:
    """The type for whole numbers, unless one is too large for it, as an id that was taken for likes can be."""
    if any(value and abs(value) >= 2**63 for value in values):
        return "float64"
    return "Int64" if None in values else "int64"


def _text_series(values: list[str | None]) -> pd.Series:
    try:
        return pd.Series(values, dtype="string[pyarrow]")
    except UnicodeEncodeError:  # half an emoji
        return pd.Series([text and utf8(text).decode() for text in values], dtype="string[pyarrow]")
