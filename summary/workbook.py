"""A summary as an Excel workbook: the findings in words and charts, then a sheet for each table."""

import io
from datetime import datetime
from typing import Any

import pandas as pd
from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from .digest import headline, sections
from .files import utf8
from .findings import Findings
from .phrases import label, phrase
from .rows import SEPARATOR, fitted, kept_columns, looks_like_formula
from .sums import SHARES
from .wording import UNNAMED, theme_name

SHEET_ROWS = 1_048_575  # below the header. A longer table goes on in another sheet.
OVERVIEW_LINES = 5
CHARTED_PRODUCTS = 10
OPINION_COLUMNS = (
    *("product", "theme", "kind", "target", "aspect", "opinion", "rivals", "context"),
    *("speaker", "time", "likes", "score", "reference"),
)
_PRODUCT_COLUMNS = ("product", "winner", "loser", "rivals")
_PROSE_COLUMNS = ("spellings", "aspects", "quote", "quote_1", "quote_2", "quote_3", "context")
_COLOURS = {"positive": "#2A7AB0", "negative": "#D9622B", "other": "#A6A6A6"}  # apart for the colour-blind too
_NUMBER_FORMATS = {"score": "0.00", **dict.fromkeys(SHARES, "0%")}
_PERIOD_FORMATS = {"month": "yyyy-mm", "year": "yyyy"}
# Widths are in Latin characters, and heights in points.
_TEXT_WIDTH = 110
_PROSE_WIDTH = 55
_LINE_HEIGHT = 15


def workbook_bytes(summary: Findings, title: str | None = None) -> bytes:
    """The workbook, in the language of most opinions. The same summary always gives the same bytes."""
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # in place of the clock's time
        writer = _Writer(book, summary.tally.language)
        writer.overview(summary, title)
        kept = list(kept_columns(summary.tally.kept).values())
        for name, table in summary.tables.items():
            if name == "opinions":
                users = [utf8(column).decode() for column in kept]
                writer.table(name, table.loc[:, [*OPINION_COLUMNS, *users]], users)
            elif len(table) or name in ("products", "names"):
                writer.table(name, table, [])
    return content.getvalue()


class _Writer:
    """Adds sheets to a workbook."""

    def __init__(self, book: Workbook, language: str) -> None:
        self.book, self.language = book, language
        self._formats: dict[tuple[tuple[str, Any], ...], Format] = {}

    def overview(self, summary: Findings, title: str | None) -> None:
        sheet = self.book.add_worksheet(label("overview", self.language))
        sheet.hide_gridlines(2)
        sheet.set_column(0, 0, _TEXT_WIDTH)
        self._fit_to_page(sheet)
        heading = {"bold": True, "font_size": 12, "bottom": 1}
        lines: list[tuple[str, dict[str, Any]]] = [
            (title or phrase("title", self.language), {"bold": True, "font_size": 16}),
            (headline(summary, self.language), {}),
        ]
        notes = phrase("notes heading", self.language), phrase("notes", self.language).split("\n")
        for name, sentences in [*sections(summary, self.language, OVERVIEW_LINES), notes]:
            lines += [("", {}), (name, heading)]
            lines += [(sentence, {"text_wrap": True}) for sentence in sentences]
        for row, (text, style) in enumerate(lines):
            whole = utf8(text).decode()
            self._text(sheet, row, 0, whole, style)
            sheet.set_row(row, style.get("font_size", 0) * 1.6 or _height(whole, _TEXT_WIDTH))

        if len(summary.products):
            chart = self._chart("products", summary.products.head(CHARTED_PRODUCTS), "bar")
            chart.set_title({"name": phrase("products chart", self.language), "name_font": {"size": 12}})
            chart.set_y_axis({"reverse": True})
            sheet.insert_chart("C2", chart, {"object_position": 3})
        if summary.period and len(summary.timeline) > 1:
            chart = self._chart("timeline", summary.timeline, "column")
            name = phrase("timeline chart", self.language, period=phrase(summary.period, self.language))
            chart.set_title({"name": name, "name_font": {"size": 12}})
            chart.set_x_axis({"text_axis": True, "num_format": _PERIOD_FORMATS.get(summary.period, "yyyy-mm-dd")})
            sheet.insert_chart("C2", chart, {"object_position": 3, "y_offset": 380})

    def table(self, name: str, table: pd.DataFrame, users: list[str]) -> None:
        """A table with a fixed header and filters. The columns in `users` are the user's own, and stay as they are."""
        for part, start in enumerate(range(0, max(1, len(table)), SHEET_ROWS), 1):
            sheet = self.book.add_worksheet(label(name, self.language) + f" {part}" * (part > 1))
            rows = table.iloc[start : start + SHEET_ROWS]
            for index, column in enumerate(table.columns):
                is_users = column in users
                title = column if is_users else label(column, self.language)
                side = "left" if table[column].dtype == "string" else "center"
                self._text(sheet, 0, index, title, {"bold": True, "bg_color": "#E8EEF4", "bottom": 1, "align": side})
                values = rows[column].astype(object).where(rows[column].notna(), None).tolist()
                self._column(sheet, index, "" if is_users else column, title, values, wrap=name != "opinions")
            if name != "opinions":
                self._fit_rows(sheet, rows)
            sheet.freeze_panes(1, 1)
            sheet.autofilter(0, 0, len(rows), len(table.columns) - 1)
            sheet.repeat_rows(0)
            self._fit_to_page(sheet)

    def _column(self, sheet: Worksheet, index: int, column: str, title: str, values: list[Any], wrap: bool) -> None:
        is_prose = column in _PROSE_COLUMNS
        text = {"num_format": "@", "text_wrap": wrap and is_prose}  # so a name such as 007 can be edited
        number = self._format({"num_format": _NUMBER_FORMATS.get(column, "#,##0"), "align": "right", "indent": 2})
        day = self._format({"num_format": "yyyy-mm-dd", "align": "center"})
        plain = self._format(text)
        for row, value in enumerate(values, 1):
            if value is None:
                continue
            if isinstance(value, str):
                self._text(sheet, row, index, self._worded(column, value), text, plain)
            elif not isinstance(value, datetime):
                sheet.write_number(row, index, value, number)
            elif value.year >= 1900:
                sheet.write_datetime(row, index, value, day)
            else:
                sheet.write_string(row, index, value.isoformat()[:10], plain)  # before Excel's calendar

        texts = [value for value in values[:200] if isinstance(value, str)]
        widest = max([10, _width(title) + 2, *map(_width, texts)])
        sheet.set_column(index, index, _PROSE_WIDTH if is_prose else min(widest + 2, 30), plain if texts else None)

    @staticmethod
    def _fit_rows(sheet: Worksheet, table: pd.DataFrame) -> None:
        """Make room for wrapped text, which not every program does by itself."""
        prose = [table[column].fillna("").tolist() for column in table.columns if column in _PROSE_COLUMNS]
        for row, texts in enumerate(zip(*prose, strict=True), 1):
            height = _height(max(texts, key=_width), _PROSE_WIDTH)
            if height > _LINE_HEIGHT:
                sheet.set_row(row, height)

    def _worded(self, column: str, text: str) -> str:
        """A frame's text in the workbook's language."""
        if column == "theme":
            return theme_name(text, self.language)
        if column == "kind" and self.language != "en":
            return label(text, self.language)
        if column in _PRODUCT_COLUMNS and UNNAMED["en"] in text:
            names = text.split(SEPARATOR)
            return SEPARATOR.join(UNNAMED[self.language] if name == UNNAMED["en"] else name for name in names)
        return text

    def _text(
        self, sheet: Worksheet, row: int, column: int, text: str, style: dict[str, Any], known: Format | None = None
    ) -> None:
        """Write a text so that it stays one. `known` is the format of `style`, for a caller that has it."""
        text = fitted(text)
        if not text:
            return
        if looks_like_formula(text):
            known = self._format({**style, "quote_prefix": True})  # it stays text when the cell is edited, too
        cell_format = known or self._format(style)
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter takes such a string for its own markup, and would write it unescaped.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], cell_format)
        else:
            sheet.write_string(row, column, text, cell_format)

    def _format(self, style: dict[str, Any]) -> Format:
        key = tuple(style.items())
        if key not in self._formats:
            self._formats[key] = self.book.add_format({"valign": "top", **style})
        return self._formats[key]

    def _chart(self, name: str, table: pd.DataFrame, kind: str) -> Any:
        """Stacked sentiments, drawn from the first rows of a table's sheet."""
        chart: Any = self.book.add_chart({"type": kind, "subtype": "stacked"})
        sheet = label(name, self.language)
        for column, colour in _COLOURS.items():
            index = list(table.columns).index(column)
            series = {
                "name": label(column, self.language),
                "categories": [sheet, 1, 0, len(table), 0],
                "values": [sheet, 1, index, len(table), index],
                "fill": {"color": colour},
                "gap": 40,
            }
            chart.add_series(series)
        chart.set_legend({"position": "bottom"})
        chart.set_size({"width": 560, "height": 360})
        return chart

    @staticmethod
    def _fit_to_page(sheet: Worksheet) -> None:
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)


def _height(text: str, width: int) -> int:
    """The height of a text that is wrapped in a column, up to the most that a row can have."""
    return min(400, _LINE_HEIGHT * (1 + _width(text) // width))


def _width(text: str) -> int:
    """About how many Latin characters a text is as wide as: a Chinese one has three bytes, and the width of two."""
    return (len(text) + len(text.encode())) // 2
