"""A comment's time, likes and kept columns."""

import json
from datetime import datetime

import pytest
from reading import as_csv, as_xlsx, notes
from reading import read as read

from dmca.dataset_scripts.cells import as_count
from dmca.dataset_scripts.times import readings
from dmca.dialogues.dialogue import InputError

FORMS = {
    "2025-01-03": "2025-01-03|2025/1/3|2025.01.03|2025年1月3日|20250103|45660|3.1.2025|Jan 3, 2025|"
    "3 January 2025|03-Jan-25|Reviewed in the United States on January 3, 2025|２０２５－０１－０３|"
    "2025-01-03 北京|2025-01-03·广东",
    "2025-01-03T18:00:00": "2025-01-03 18:00|2025/1/3 18:00:00|2025年1月3日 下午6:00|2025年01月03日 18时00分|45660.75|"
    "20250103180000|Friday, January 3, 2025 6:00 PM|2025-01-03T18:00:00.123|2025年01月03日 18:00 来自北京",
    "2025-01-03T18:00:00+00:00": "1735927200|1735927200.0|1735927200123|2025-01-03T18:00:00Z|2025-01-03 18:00:00 UTC",
    "2025-01-03T18:00:00+08:00": "Fri Jan 03 18:00:00 +0800 2025|2025-01-03 18:00:00 GMT+8",
    None: "2 days ago|3天前|Jan 3|01-03|10:05|2025|2025-13-01|May|12|1e400|0000-00-00 00:00:00|"
    "0001-01-01T00:00:00|1970-01-01 08:00:00|9999-12-31|1900/1/1",
}


@pytest.mark.parametrize(("text", "time"), [(text, time) for time, texts in FORMS.items() for text in texts.split("|")])
def test_a_date_in_any_form(text, time):
    assert readings(text) == ({"": time} if time else {})


@pytest.mark.parametrize(
    ("cells", "order", "times"),
    [
        (["1/2/2025", "1/13/2025 9:05 PM"], None, ["2025-01-02", "2025-01-13T21:05:00"]),
        (["1/2/25", "13/1/25"], None, ["2025-02-01", "2025-01-13"]),
        (["1/2/2025", "3/3/2025"], None, [None, "2025-03-03"]),
        (["1/2/2025", "13/1/2025", "1/13/2025"], None, [None, "2025-01-13", "2025-01-13"]),
        (["25-01-02"], None, [None]),
        (["25-01-02"], "ymd", ["2025-01-02"]),
        (["1/2/2025"], "dmy", ["2025-02-01"]),
        (["1/2/2025", "13/1/2025"], "mdy", ["2025-02-01", "2025-01-13"]),
    ],
)
def test_the_order_of_a_date_comes_from_its_column_or_is_asked_for(read, cells, order, times):
    dialogues = read("t.csv", as_csv([["date", "text"], *([cell, "a"] for cell in cells)]), date_order=order)
    assert [dialogue.turns[0].time for dialogue in dialogues] == times
    assert ("--date-order" in notes(dialogues) and repr(cells[0]) in notes(dialogues)) == (None in times)


COUNTS = {
    1200: "1200|1,200|1.200|1 200|1.2k|1,2 K|1200.0|1.20E+03|1,200.00|1.2千|1200 likes|１２００",
    12000: "1.2万|1.2w|1.2萬|1.2万+|赞(12000)",
    3_000_000: "3M|3,000,000|30,00,000",
    -4: "-4|−4",
    0: "0|赞",
    None: "many|4.5|1.2.3|true|1e999",
}


@pytest.mark.parametrize(("text", "count"), [(text, n) for n, texts in COUNTS.items() for text in texts.split("|")])
def test_likes_in_any_form(text, count):
    assert as_count(text) == count


def test_an_unreadable_time_or_count_is_named_and_the_comment_kept(read):
    rows = [
        ["time", "date", "likes", "text"],
        ["10:05", datetime(2025, 1, 3, 9), "1.2万", "a"],
        ["", "昨天", "n/a", "b"],
    ]
    dialogues = read("t.xlsx", as_xlsx(rows))
    assert [(d.turns[0].time, d.turns[0].likes) for d in dialogues] == [("2025-01-03T09:00:00", 12000), (None, None)]
    assert notes(dialogues).endswith("values of 'date' that are not whole dates are left out (1, such as '昨天')")


def test_dates_under_an_unknown_name_are_pointed_out(read):
    table = "Written on,number,text\n2025-01-03,45660,a\n"
    dialogues = read("t.csv", table)
    assert [dialogue.turns[0].time for dialogue in dialogues] == [None]
    assert notes(dialogues).endswith('add --column "time=Written on"')
    for choice, time in ("Written on", "2025-01-03"), ("", None):
        dialogues = read("t.csv", table, columns={"time": choice})
        assert [dialogue.turns[0].time for dialogue in dialogues] == [time] and not notes(dialogues)


def test_stars_are_not_likes(read):
    (dialogue,) = read("t.csv", "score,content\n5,a\n")
    assert dialogue.turns[0].likes is None
    (dialogue,) = read("t.csv", "score,content\n5,a\n", columns={"likes": "score"})
    assert dialogue.turns[0].likes == 5


def test_only_kept_columns_are_carried(read):
    table = "Star Rating,email,text\n5,a@example.com,a\n,b@example.com,b\n"
    assert [d.turns[0].metadata for d in read("t.csv", table)] == [None, None]
    assert [d.turns[0].metadata for d in read("t.csv", table, keep=["star_rating"])] == [{"star_rating": "5"}, None]
    nested = json.dumps({"text": "a", "shop": {"city": "Oslo"}, "tags": ["x", "y"]})
    (dialogue,) = read("t.json", nested, keep=["shop.city", "tags"])
    assert dialogue.turns[0].metadata == {"shop.city": "Oslo", "tags": "x, y"}
    with pytest.raises(InputError, match="no column 'stars' to keep; found .'Star Rating'"):
        list(read("t.csv", table, keep="stars"))


def test_keep_chooses_among_a_dialogues_own_values(read):
    turn = {"text": "a", "stars": 5, "metadata": {"shop": "A", "email": "x"}, "time": "2025/1/3", "likes": "1k"}
    record = json.dumps({"brand": "B", "turns": [turn]})
    for keep, metadata in (
        (None, turn["metadata"]),
        ([], None),
        (["shop", "stars", "brand"], {"shop": "A", "stars": "5", "brand": "B"}),
    ):
        (found,) = next(iter(read("d.json", record, keep=keep))).turns
        assert (found.metadata, found.time, found.likes) == (metadata, "2025-01-03", 1000)
