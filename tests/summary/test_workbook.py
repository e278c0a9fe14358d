import io

import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.escape import unescape
from threads import complaint, random_threads, says, thread

from dmca.summary import workbook
from dmca.summary.tables import summarize


def opened(summary, title=None):
    return openpyxl.load_workbook(io.BytesIO(workbook.workbook_bytes(summary, title)))


def test_sheets_hold_the_frames():
    summary = summarize(random_threads(0))
    book = opened(summary)
    assert book.sheetnames[0] == "Overview" and len(book["Overview"]._charts) == 2
    for (name, frame), sheet in zip(summary.tables.items(), book.worksheets[1:], strict=True):
        header, *rows = sheet.values
        for title, cells in zip(header, zip(*rows, strict=True), strict=True):
            expected = [None if pd.isna(value) else value for value in frame[title.lower().replace(" ", "_")]]
            if "share" in title.lower():
                expected = pytest.approx(expected)
            assert list(cells) == expected, (name, title)


@pytest.mark.parametrize(
    "text", ["=1+1", "@SUM(A1)", "{=A1}", "007", "1e5", "https://example.com", "<r><t>a</r>", "a\0b", "a_x0041_"]
)
def test_users_text_stays_text(text):
    comment = says(text, theme=text, aspect=text, speaker=text, metadata={text: text})
    book = opened(summarize([thread(comment)]), title=text)
    same = []
    for sheet in book:
        for row in sheet.iter_rows():
            assert not any(cell.data_type == "f" or cell.hyperlink for cell in row)
            same += [cell for cell in row if cell.data_type == "s" and text in (cell.value, unescape(cell.value))]
    assert len(same) == 15


def test_half_an_emoji_and_huge_cells_are_written():
    comment = says("cut \ud83d", speaker="x" * 40_000, likes=10**30, metadata={"\ud83d": "\ud83d"})
    book = opened(summarize([thread(comment)]), title="\ud83d")
    assert book["Products"]["A2"].value == "cut \\ud83d" and book["Opinions"]["I2"].value == "x" * 16_000 + "…"


def test_chinese_comments_get_a_chinese_workbook():
    book = opened(
        summarize([complaint("星河7太贵了", "星河7", "太贵了", "price"), complaint("难吃", None, "难吃", "taste")])
    )
    rows = [row[:3] for row in book["抱怨"].values]
    assert rows[0] == ("产品", "主题", "人数") and set(rows[1:]) == {("星河7", "价格", 1), ("（未指明）", "口味", 1)}
    assert ("星河7，价格：1 人。“星河7太贵了”",) in book["概览"].values


def test_a_table_too_long_for_a_sheet_goes_on(monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 2)
    book = opened(summarize([thread(*[says("Orla")] * 3)]))
    assert (book["Opinions"].max_row, book["Opinions 2"].max_row) == (3, 2)
